# SPDX-License-Identifier: GPL-2.0
"""o2ibtop with many peers: sorted, filtered, and driven by keys in tmux."""
import random
import re

import pytest

from helpers.clock import IdleClock
from helpers.top import Terminal, Top, frame, once
from peer import load as scripted
from peer import wire

pytest_plugins = ["peer.rig"]

NID = r"^10\.\S+@o2ib999"


def crowd(rig, count, depth=8, timeout=120):
    """Strangers that call, and hang up. Returns their NIDs."""
    ends = [rig.stranger() for _ in range(count)]
    result = rig.node.run(
        f"o2ib-crowd {rig.driver.address} {wire.SERVICE}", timeout,
        input=b"".join(bytes(rig.hello(end, terms=wire.Terms(depth)))
                       for end in ends))
    assert f"{count} {'accepted' if depth == 8 else 'rejected'}" \
        in result.stdout
    return [wire.nid_text(end.nid) for end in ends]


def talkers(rig, *counts):
    """Strangers that stay connected, having sent so many messages each."""
    links = [rig.connect() for _ in counts]
    for link, count in zip(links, counts):
        for _ in range(count):
            scripted.probe(link)
    return links, [wire.nid_text(link.local.nid) for link in links]


def rows(screen):
    return re.findall(NID, screen, re.M)


def nids(report, key="peers"):
    return [each["peer_nid"] for each in report[key]]


@pytest.mark.soak
def test_flags_sort_and_filter(rig):
    rig.start()
    _, (a, b, c) = talkers(rig, 1, 1, 1)
    flags = "--no-bpf --view conns"
    assert rows(frame(rig.driver, f"{flags} --sort conn")) == [c, b, a]
    assert nids(once(rig.driver, f"{flags} --sort age --reverse "
                     "--filter '10.1.0.[1,3]'"), "connections") == [c, a]
    assert "none matches" in frame(rig.driver, f"{flags} --filter '*@o2ib1'")


@pytest.mark.soak
def test_lost_events_show_and_the_totals_stay_exact(rig):
    rig.start()
    top = Top(rig.driver, "--max-peers 2")
    text = rig.driver.spawn("exec o2ibtop --max-peers 2 --interval 0.2")
    text.read_until("REJECTS")
    crowd(rig, 5)
    last = top.until(
        lambda each: each["overall"]["totals"]["abnormal_closes"] == 5)
    assert len(last["peers"]) == 2
    assert last["lost_events"]["map_full"] >= 3
    text.read_until("; raise --max-peers", timeout=30)


def test_keys(rig):
    rig.start()
    screen = Terminal(rig.driver, "--view peers --interval 0.5")
    names = crowd(rig, 30)
    screen.shows("30 peers", "PEER 1/30")

    screen.press(">", "r")
    first = screen.shows("Sorted by peer, reversed", rf"TREND\n{names[-1]} ")
    assert rows(first) == names[::-1][:19]
    screen.press("r", "NPage", "Down")
    screen.until(lambda text: "PEER 21/30" in text and
                 rows(text) == names[2:21])
    assert screen.selected() == names[20]
    screen.press("/", "10.1.0.[3-4,99", "BSpace", "]", "Enter")
    screen.until(lambda text: rows(text) == [names[2], names[3], names[8]])

    screen.press("Home", "Down", "Enter")
    screen.shows(f"^{names[3]}: 0 connections", "^STAGE", "^Latency")
    screen.press("?")
    screen.shows("^KEYS", "^handler")
    screen.press("q")
    screen.shows("ended with 0")


@pytest.mark.soak
def test_pause_and_the_selection_hold_still(rig):
    rig.start()
    screen = Terminal(rig.driver, "--interval 0.3 --sort errors")
    names = crowd(rig, 3)
    screen.until(lambda text: rows(text)[:3] == names and
                 "abnormal closes 3" in text)
    screen.press("Down", "p")
    screen.shows("PAUSED")
    # The first sight of that word may be of a screen that is half drawn.
    with IdleClock(rig.driver) as clock:
        clock.sleep(0.3)
    paused = screen.capture()
    assert screen.selected() == names[1]

    stranger = wire.End(wire.nid("10.1.0.3", scripted.NET), 1)
    rig.answered(rig.hello(stranger))[0].close()
    rig.traced("o2ib_conn_close", 2, peer=names[2])
    with IdleClock(rig.driver) as clock:
        clock.sleep(1)
    assert screen.capture() == paused
    screen.press("p")
    screen.until(lambda text: rows(text)[:3] == [names[2], *names[:2]])
    assert screen.selected() == names[1]


@pytest.mark.soak
def test_every_view_fits_and_outlives_the_driver(rig):
    headers = ("BYTES/s +MEAN +P99 ERRORS", "HEARD TREND", "STAGE +MSG/s",
               "VECTOR CPU", "PEAK", "EVENT +WHAT", "OFFERED/ALLOWED")
    rig.start()
    screen = Terminal(rig.driver, "--interval 0.5")
    _, (talker,) = talkers(rig, 3)
    screen.shows("^Messages/s .*▇")
    crowd(rig, 25, depth=64)
    for number, header in enumerate(headers, 1):
        screen.press(str(number))
        text = screen.shows(header, r"^q quit.*pause\n\Z")
        assert text.count("\n") == 24
    screen.shows("REJECTS 1/25", "depth 64/8")

    screen.press("3")
    screen.resize(150, 10)
    screen.shows(rf"^{talker} .* rxe0 +192.0.2.2@o2ib999$", r"^q quit.*\n\Z")
    rig.driver.run("rmmod ko2iblnd_load ko2iblnd")
    screen.shows("The driver is not loaded", "no connections")
    rig.start()
    _, (talker,) = talkers(rig, 1)
    screen.until(lambda text: talker in text and "not loaded" not in text)


@pytest.mark.soak
def test_charts_are_ascii_outside_utf8_and_no_color_holds(rig):
    rig.start()
    screen = Terminal(rig.driver, "--interval 0.3", "LC_ALL=C NO_COLOR=1")
    _, (talker,) = talkers(rig, 3)
    assert screen.shows("^Messages/s .*#").isascii()
    assert not re.search(r"\x1b\[[\d;]*[34][0-8]m", screen.capture("-e"))
    assert screen.selected() == talker


@pytest.mark.soak
def test_no_keys_at_any_size_do_harm(rig):
    keys = [*"1234567<>rpz?/gG*[.0", "Up", "Down", "NPage", "PPage", "Enter",
            "Enter", "Escape", "Tab", "BSpace", "é"]
    chance = random.Random(1)
    rig.start()
    screen = Terminal(rig.driver, "--interval 0.2")
    talkers(rig, 2, 3)
    crowd(rig, 20)
    crowd(rig, 5, depth=64)
    for size in (1, 1), (300, 3), (7, 50), (30, 8), (80, 24):
        screen.resize(*size)
        screen.press(*chance.choices(keys, k=80))
    screen.press("C-u", "Enter", "Enter", "C-u", "Enter", "7", "?")
    screen.shows("^KEYS")
    screen.press("q")
    screen.shows("ended with 0")


@pytest.mark.soak
def test_ten_thousand_peers(rig):
    rig.start()
    rig.driver.run("echo > /sys/kernel/tracing/set_event")
    screen = Terminal(rig.driver, "--sort peer")
    screen.press("p")
    names = crowd(rig, 10000, timeout=900)
    screen.press("p")
    screen.shows("10000 peers", "PEER 1/10000", "closes 10.0k", timeout=60)
    assert "Lost" not in screen.capture()

    screen.press("End")
    screen.shows("PEER 10000/10000", f"^{names[-1]} ")
    screen.press("2", "/", "10.1.[7,30].[1-2]", "Enter")
    screen.until(lambda text: "TREND" in text and rows(text) == [
        f"10.1.{third}.{fourth}@o2ib999"
        for third in (7, 30) for fourth in (1, 2)])
    screen.press("Enter")
    screen.shows("^10.1.7.1@o2ib999: 0 connections")

    status = rig.driver.run("cat /proc/$(pidof o2ibtop)/{status,fdinfo/*}")
    peak, = re.findall(r"VmHWM:\s+(\d+) kB", status.stdout)
    maps = re.findall(r"map_type:[^/]*?memlock:\s+(\d+)", status.stdout)
    print(f"peak {peak} KiB, maps {sum(map(int, maps))} bytes")
    assert int(peak) < 64 << 10
    assert 0 < sum(map(int, maps)) < 16 << 20
