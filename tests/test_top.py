# SPDX-License-Identifier: GPL-2.0
"""o2ibtop, against traffic from o2ibctl load."""
import json
import re
import signal
import time

import pytest

# The most that fits in one message.
SMALL = 3976
NOTHING_LOST = {"map_full": 0, "unreadable": 0, "missed": 0}
COLOUR = re.compile(r"\x1b\[3[1-6]m")
LEAVE_SCREEN = "\x1b[?1049l"


class Top:
    """o2ibtop --json on a node, already counting."""

    def __init__(self, node):
        node.run("modprobe ko2iblnd_trace")
        self.command = node.spawn("exec o2ibtop --json --interval 0.2")
        self.command.readline()

    def until(self, wanted, timeout=60):
        deadline = time.monotonic() + timeout
        while not wanted(report := json.loads(self.command.readline())):
            assert time.monotonic() < deadline, report
        return report

    def stop(self):
        """Every report, the last made after this call."""
        self.command.send_signal(signal.SIGINT)
        lines = self.command.wait().stdout.splitlines()
        return [json.loads(line) for line in lines]


def nid(node):
    return f"{node.address}@o2ib999"


def listen(node, parameters=""):
    node.run(f"modprobe ko2iblnd {parameters} && o2ibctl load --listen eth1")


def load(client, server, arguments):
    client.run(f"o2ibctl load {server.address} --verify {arguments}")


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


def test_flushes_are_not_failed_completions(lab):
    listen(lab[1])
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
    assert pool["regions"] > 8

    lab[2].run("o2ibctl load --stop && rmmod ko2iblnd_load ko2iblnd")
    pool, = top.stop()[-1]["pools"]
    assert (pool["regions"], pool["regions_in_use"]) == (0, 0)
    assert pool["regions_removed"] == pool["regions_added"] + 8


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
    for name in ("INT", "TERM"):
        result = lab[1].run(f"timeout --preserve-status -s {name} 5 "
                            "o2ibtop --json --interval 3600")
        assert json.loads(result.stdout)["peers"] == []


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


def test_each_refusal_is_one_line_of_advice(lab):
    def check(command, status, advice):
        result = lab[1].run(command, check=False)
        assert (result.returncode, result.stdout) == (status, ""), command
        assert result.stderr.count("\n") == 1 and advice in result.stderr

    for flags in ("--jsn", "-x", "extra", "--interval", "--interval 0",
                  "--interval nan", "--interval 1s", "--count 0",
                  "--count -1"):
        check(f"o2ibtop {flags}", 2, "o2ibtop --help")
    check("o2ibtop", 1, "modprobe ko2iblnd_trace")
    lab[1].run("modprobe ko2iblnd_trace")
    check("setpriv --bounding-set=-all o2ibtop", 1, "as root")
    check("o2ibtop --json > /dev/full", 1, "cannot write")
    assert "Examples:" in lab[1].run("o2ibtop --help").stdout
