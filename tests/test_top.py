# SPDX-License-Identifier: GPL-2.0
"""o2ibtop, against traffic from o2ibctl load."""
import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers.top import NOTHING_LOST, Top, frame, listen, load, nid, once
from helpers.wait import until
from labkit import host

# The most that fits in one message.
SMALL = 3976
COLOUR = re.compile(r"\x1b\[3[1-6]m")
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
LEAVE_SCREEN = "\x1b[?1049l"


def totals(messages, payload):
    """Each argument is (sent, received)."""
    return {"sent_messages": messages[0], "received_messages": messages[1],
            "sent_bytes": payload[0], "received_bytes": payload[1],
            "failed_completions": 0, "bad_messages": 0,
            "registration_failures": 0, "abnormal_closes": 0}


def check_totals(top, peer, expected):
    # A send can complete after its answer has ended the run.
    top.until(lambda report: all(report["overall"]["totals"][key] >= value
                                 for key, value in expected.items()))
    reports = top.stop()
    last = reports[-1]
    assert last["overall"]["totals"] == expected
    assert [(each["peer_nid"], each["totals"]) for each in last["peers"]] \
        == [(nid(peer), expected)]
    assert last["lost_events"] == NOTHING_LOST
    for key, total in expected.items():
        assert sum(each["overall"]["per_second"][key]
                   * each["interval_seconds"] for each in reports) \
            == pytest.approx(total, rel=0.01), key
    return reports


def check_exchange(lab, op, size, count):
    server, client = lab[1], lab[2]
    tops = Top(client), Top(server)
    listen(server)
    load(client, server,
         f"--op {op} --size {size} --count {count} --concurrency 4")
    messages = count, count if op == "put" or size <= SMALL else 0
    payload = (count * size, 0) if op == "put" else (0, count * size)
    check_totals(tops[0], server, totals(messages, payload))
    check_totals(tops[1], client, totals(messages[::-1], payload[::-1]))


@pytest.mark.parametrize("op", ["put", "get"])
@pytest.mark.parametrize("size, count",
                         [(SMALL, 500), (SMALL + 1, 200), (1 << 20, 12)])
def test_totals_equal_what_was_sent(lab, op, size, count):
    check_exchange(lab, op, size, count)


@pytest.mark.lab(kernel="debug", cpus=2)
@pytest.mark.soak
def test_needs_no_btf(lab):
    lab[1].run("test ! -e /sys/kernel/btf/vmlinux")
    check_exchange(lab, "put", 65536, 50)


def test_each_bulk_is_timed_once(lab):
    listen(lab[1])
    top = Top(lab[2])
    started = time.monotonic()
    load(lab[2], lab[1], "--op get --size 64K --count 40")
    took = time.monotonic() - started
    latencies = [report["overall"]["latency"] for report in top.stop()]
    assert latencies[0] \
        == {"samples": 0, "mean_seconds": None, "p99_seconds": None}
    timed = [each for each in latencies if each["samples"]]
    assert sum(each["samples"] for each in timed) == 40
    assert 0 < sum(each["samples"] * each["mean_seconds"]
                   for each in timed) < took


def test_latency_shows_a_slow_link(lab):
    listen(lab[1])
    load(lab[2], lab[1], "--op get --size 4K --count 1")
    lab[2].run("tc qdisc add dev eth1 root netem delay 40ms")
    top = Top(lab[2])
    load(lab[2], lab[1], "--op get --size 4K --count 1")
    latency, = [report["overall"]["latency"] for report in top.stop()
                if report["overall"]["latency"]["samples"]]
    mean = latency["mean_seconds"]
    assert mean >= 0.04
    assert 0.99 * mean <= latency["p99_seconds"] <= 2 * mean


def test_reject_shows_at_both_ends(lab):
    server, client = lab[1], lab[2]
    tops = {"sent": (Top(server), client), "received": (Top(client), server)}
    listen(server)
    client.run("modprobe ko2iblnd peer_credits=32")
    load(client, server, "--op put --size 8 --count 1")
    for direction, (top, peer) in tops.items():
        reject, = top.stop()[-1]["rejects"]
        assert (reject["peer_nid"], reject["direction"], reject["reason"],
                reject["offered"]["queue_depth"],
                reject["allowed"]["queue_depth"], reject["count"]) \
            == (nid(peer), direction, "MSG_QUEUE_SIZE", 32, 8, 1)


def test_failed_connection_is_an_error_and_a_stop_is_not(lab):
    top = Top(lab[2])
    listen(lab[1])
    load(lab[2], lab[1], "--op put --size 8 --count 1")
    lab[2].run("o2ibctl load --stop")
    lab[1].run("o2ibctl load --stop")
    assert top.stop()[-1]["overall"]["totals"] == totals((1, 1), (8, 0))

    top = Top(lab[2])
    lab[2].run(f"! o2ibctl load {lab[1].address} --op put --size 8")
    last = top.until(lambda each: each["overall"]["totals"]["abnormal_closes"])
    assert [each["reason"] for each in last["rejects"]] == ["NO_LISTENER"]


def test_unequal_credits_are_no_error_and_repeats_are_one_row(lab):
    server, client = lab[1], lab[2]
    client.run("modprobe ko2iblnd peer_credits=32")
    client.run("for each in 1 2 3 4 5; do ! o2ibctl load "
               f"{server.address} --op put --size 8; done")
    tops = [Top(client, flags) for flags in ("", "--no-bpf")]
    listen(server)
    load(client, server, "--op put --size 8 --count 1")
    for top in tops:
        assert top.stop()[-1]["overall"]["totals"] == totals((1, 1), (8, 0))
    rows = [line.split(None, 2)[2] for line in frame(
        client, "--view errors --no-bpf").splitlines() if " conn_" in line]
    assert [" ".join(each.split()[:3]) for each in rows] == [
        "conn_reject received MSG_QUEUE_SIZE,", "conn_close 5x rejected,",
        "conn_reject 5x received"]


def test_flushes_are_not_failed_completions(lab):
    listen(lab[1])
    lab[2].run("modprobe ko2iblnd shared_receives=0")
    load(lab[2], lab[1], "--op put --size 8 --count 1")
    top = Top(lab[2])
    lab[2].run("tc qdisc add dev eth1 root netem loss 100%")
    lab[2].run(f"! o2ibctl load {lab[1].address} --op put --size 8")
    top.until(lambda each: each["overall"]["totals"]["abnormal_closes"])
    assert top.stop()[-1]["overall"]["totals"]["failed_completions"] == 1


def test_failed_registration_is_an_error(lab):
    listen(lab[1])
    top = Top(lab[2])
    lab[2].run("modprobe ko2iblnd max_region_pages=4 && "
               f"! o2ibctl load {lab[1].address} --op get --size 64K")
    assert top.stop()[-1]["overall"]["totals"]["registration_failures"] == 1


def test_pool_growth_shows(lab):
    listen(lab[1], "peer_credits=32")
    lab[2].run("modprobe ko2iblnd peer_credits=32")
    load(lab[2], lab[1], "--op get --size 64K --count 1")
    top = Top(lab[2])
    load(lab[2], lab[1], "--op get --size 64K --count 200 --concurrency 32")
    pool, = top.until(lambda report: any(
        each["regions_added"] for each in report["pools"]))["pools"]
    assert pool["device"] == "rxe0"
    assert pool["regions"] > 32

    lab[2].run("o2ibctl load --stop && rmmod ko2iblnd_load ko2iblnd")
    pool, = top.stop()[-1]["pools"]
    assert (pool["regions"], pool["regions_in_use"]) == (0, 0)
    assert pool["regions_removed"] == pool["regions_added"] + 32


def test_survives_a_driver_reload(lab):
    listen(lab[1])
    top = Top(lab[2])
    load(lab[2], lab[1], "--op get --size 8K --count 10")
    lab[2].run("rmmod ko2iblnd_load ko2iblnd")
    load(lab[2], lab[1], "--op get --size 8K --count 10")
    check_totals(top, lab[1], totals((20, 0), (0, 20 * 8192)))


def test_pipe_gets_plain_frames(lab):
    listen(lab[1])
    lab[2].run("modprobe ko2iblnd peer_credits=32")
    top = lab[2].spawn("exec o2ibtop --interval 0.2")
    top.read_until("REJECTS")
    load(lab[2], lab[1], "--op get --size 64K --count 4")
    top.read_until("MSG_QUEUE_SIZE")
    top.send_signal(signal.SIGTERM)
    text = top.wait().stdout
    assert re.search(
        rf"^{nid(lab[1])} +received MSG_QUEUE_SIZE depth 32/8 +1 ", text, re.M)
    assert all(line.isprintable() and len(line) <= 80
               for line in text.split("\n"))


def test_count_limits_the_updates(lab):
    lab[1].run("modprobe ko2iblnd_trace")
    top = "o2ibtop --interval 0.05 --count 3"
    assert lab[1].run(top).stdout.count("all peers") == 3
    assert lab[1].run(f"{top} --json").stdout.count("\n") == 3


def test_a_signal_brings_a_last_object(lab):
    lab[1].run("modprobe ko2iblnd_trace")
    for number in signal.SIGINT, signal.SIGTERM:
        top = lab[1].spawn("echo $$; exec o2ibtop --json --interval 3600")
        wchan = f"cat /proc/{top.readline()}/wchan"
        until(lambda: "poll" in lab[1].run(wchan).stdout, "it does not wait")
        top.send_signal(number)
        assert json.loads(top.readline())["peers"] == []
        top.wait()


def open_screen(node, environment=""):
    node.run("modprobe ko2iblnd_trace")
    top = node.spawn(f"tty; {environment} exec o2ibtop --interval 3600",
                     tty=(24, 80, "xterm"))
    return top, top.readline(), top.read_until("quit")


def test_screen_follows_a_resize_and_quits_on_q(lab):
    top, tty, first = open_screen(lab[1])
    assert COLOUR.search(first)
    assert "ERRORS" in first and "RECEIVED" not in first
    lab[1].run(f"stty -F {tty} cols 120")
    top.read_until("RECEIVED", timeout=30)
    top.write("q")
    assert LEAVE_SCREEN in top.wait(timeout=30).stdout


def test_screen_honours_no_color_and_is_restored_on_a_signal(lab):
    top, _, first = open_screen(lab[1], "NO_COLOR=1")
    assert not COLOUR.search(first)
    top.send_signal(signal.SIGTERM)
    assert LEAVE_SCREEN in top.wait(timeout=30).stdout


def refused(result, status, advice):
    assert (result.returncode, result.stdout) == (status, ""), result
    assert result.stderr.count("\n") == 1 and advice in result.stderr


def test_each_refusal_is_one_line_of_advice(lab):
    def check(command, advice):
        refused(lab[1].run(command, check=False), 1, advice)

    check("o2ibtop", "modprobe ko2iblnd_trace")
    lab[1].run("modprobe ko2iblnd_trace")
    check(f"{NOBODY} o2ibtop", "modprobe ko2iblnd'")
    check("o2ibtop --json --interval 0.1 > /dev/full", "cannot write")


@pytest.fixture(scope="module")
def on_host():
    host.call("make", "-s", "tools")
    program = Path(__file__).parents[1] / "build/bin/o2ibtop"
    return lambda flags: subprocess.run(
        [program, *flags.split()], capture_output=True, text=True, timeout=30)


@pytest.mark.parametrize("flags, advice", [
    *((flags, "o2ibtop --help") for flags in (
        "--jsn", "-x", "extra", "--interval", "--interval 0", "--interval nan",
        "--interval 1s", "--count 0", "--count -1")),
    ("--view cq", "overview, peers, conns, cqs, pools, errors, rejects"),
    ("--sort delay", "sent-total, received-total, not 'delay'"),
    ("--sort p99 --view conns", "device, local, not 'p99'"),
    ("--peer 192.0.2.*", "one NID"),
    ("--peer 192.0.2.1@o2ib --view conns", "leave out --view"),
    ("--filter 192.0.2.[1-", "a pattern such as"),
    ("--filter " + "1." * 60, "a pattern such as"),
    ("--max-peers 1048577", "1 to 1048576"),
])
def test_wrong_usage_is_one_line_of_advice(on_host, flags, advice):
    refused(on_host(flags), 2, advice)


def test_help_has_examples_and_the_manual_has_each_flag(on_host):
    usage = on_host("--help").stdout
    assert "Examples:" in usage
    manual = (Path(__file__).parents[1] / "docs/o2ibtop.md").read_text()
    assert not [flag for flag in re.findall(r"--[a-z-]+", usage)
                if f"`{flag}" not in manual]


def test_without_bpf_it_says_why_and_runs_on_the_counters(lab):
    server, client = lab[1], lab[2]
    listen(server)
    client.run("modprobe ko2iblnd")
    load(client, server, "--op get --size 8K --count 7")
    top = Top(client, runner=NOBODY)
    load(client, server, "--op get --size 8K --count 10")
    top.until(lambda each: each["overall"]["totals"]["sent_messages"] == 10)
    # The new driver's counters pass the old one's before they are next read.
    top.command.send_signal(signal.SIGSTOP)
    client.run("rmmod ko2iblnd_load ko2iblnd")
    load(client, server, "--op get --size 8K --count 30")
    top.command.send_signal(signal.SIGCONT)
    last = check_totals(top, server, totals((40, 0), (0, 40 * 8192)))[-1]
    assert "as root" in last["bpf_unavailable"]
    assert "as root" in top.command.result().stderr
    assert [each["device"] for each in last["pools"]] == ["rxe0"]

    text = client.run(f"{NOBODY} o2ibtop --count 1 --interval 0.1 "
                      "--view errors").stdout
    assert "Counters only: not allowed to use BPF; run this as root" in text
    assert "not allowed to read the flight recorder" in text


def test_views_show_the_drivers_state(lab):
    server, client = lab[1], lab[2]
    listen(server)
    client.run("modprobe ko2iblnd peer_credits=32")
    load(client, server, "--op get --size 64K --count 20")
    peer = nid(server)

    idle, = once(client, "--view peers")["peers"]
    assert (idle["peer_nid"], idle["state"]["connections"],
            idle["totals"]["sent_messages"]) == (peer, 1, 0)
    assert re.search(rf"^{peer} +\d+ open +8 +0 +- - ",
                     frame(client, "--view conns --no-bpf"), re.M)
    pool, = once(client, "--view pools --no-bpf")["driver_pools"]
    assert (pool["device"], pool["peak_in_use"]) == ("rxe0", 1)
    top = client.spawn("exec o2ibtop --view pools")
    top.read_until("POSTED", timeout=60)
    # Its maps have room for 16,384 besides the peer that is known.
    assert "max_entries:\t16385\n" in client.run(
        "cat /proc/$(pidof o2ibtop)/fdinfo/*").stdout
    errors = frame(client, "--view errors --no-bpf")
    assert re.search(rf"^[\d:]+ {peer} conn_reject received MSG_QUEUE_SIZE, "
                     "depth 32/8$", errors, re.M)
    assert "conn_open" not in errors and "link_change" not in errors

    # Rates are of each interval, and those cannot outlast the run.
    started = time.monotonic()
    top = Top(client, "--view cqs --no-bpf")
    load(client, server, "--op put --size 8 --count 200")
    conns = [each["connections"][0] for each in top.stop()]
    took = time.monotonic() - started
    assert conns[-1]["completions"] - conns[0]["completions"] >= 399
    gains = [(now["completions"] - then["completions"],
              now["per_second"]["completions"])
             for then, now in zip(conns, conns[1:])]
    assert all(bool(gain) == bool(rate) for gain, rate in gains)
    spans = [gain / rate for gain, rate in gains if gain]
    assert sum(spans) < took
    assert conns[0]["per_second"]["completions"] == 0
    assert max(conn["mean_batch"] or 0 for conn in conns) >= 1
