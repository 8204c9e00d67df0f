# SPDX-License-Identifier: GPL-2.0
"""The trace events: their reference, their readers, and o2ibctl trace."""
import json
import re
import signal

import pytest

from helpers import load
from helpers.events import TRACEFS, Events
from helpers.status import recorded
from labkit import host

REFERENCE = host.CHECKOUT / "docs" / "events.md"
STAGES = ("connection", "credit", "region", "send_queue", "wire", "peer",
          "invalidate", "handler")


def documented():
    """Each event's fields, from the rows of the reference's tables."""
    events = {}
    for names, fields in re.findall(r"^\| (`o2ib_.*?) \|.*\| (.*) \|$",
                                    REFERENCE.read_text(), re.M):
        listed = set(re.findall(r"`(\w+)`", fields))
        if fields.startswith("C"):
            listed |= {"local", "peer", "conn"}
        events |= dict.fromkeys(re.findall(r"`(\w+)`", names), listed)
    return events


def test_the_reference_is_the_kernels_own_list(lab):
    formats = lab[1].run("modprobe ko2iblnd_trace && "
                         f"cat {TRACEFS}/events/o2iblnd/*/format").stdout
    found = {}
    for text in formats.split("name: ")[1:]:
        fields = set(re.findall(r"field:.* (\w+)(?:\[\d+\])?;\toffset", text))
        found[text.split()[0]] = {name for name in fields if not re.fullmatch(
            r"common_\w+|\w+_name", name)}
    assert found == documented()
    assert "%p" not in formats and "*" not in formats
    assert {f"o2ib_{name}" for name in
            lab[1].run("o2ibctl trace --list").stdout.split()} == set(found)


def test_a_message_is_followed_through_its_stages(lab):
    client, server = lab
    events = [Events(node, "o2ib_msg_stage", "o2ib_msg_done", "o2ib_conn_step")
              for node in lab]
    load.pair(client, server)
    load.run(client, server, "--op get --size 8K --count 1")
    assert [(each["step"], each["cause"], each["device"])
            for each in events[0].read("o2ib_conn_step")] == \
        [(step, "none", "rxe0") for step in ("address", "route", "handshake")]

    client.run("tc qdisc add dev eth1 root netem delay 30ms")
    for each in events:
        each.clear()
    load.run(client, server, "--op put --size 8K --count 1")
    put = events[0].wait("o2ib_msg_done", msg_type="PUT_REQ")
    stages = [each["stage"] for each in events[0].read("o2ib_msg_stage")]
    # The answer may overtake the completion of its request.
    assert [stage for stage in stages if stage != "peer"] == \
        ["send_queue", "wire", "send_queue", "wire", "handler"]
    assert put["wire_ns"] >= 60e6 and put["connection_ns"] == 0
    assert put["duration_ns"] == sum(put[f"{name}_ns"] for name in STAGES)
    sink = events[1].wait("o2ib_msg_done", msg_type="PUT_ACK")
    assert (sink["cookie"], sink["bytes"]) == (put["cookie"], 8192)


@pytest.mark.soak
def test_trace_cmd_and_perf_print_every_event(lab):
    client, server = lab
    load.pair(client, server, client_params={"peer_credits": 32})
    work = ("bash -c '" + load.command(server, "--op get --size 8K --count 2")
            + "; o2ibctl load --stop' >&2")
    for command in (
            f"trace-cmd record -e o2iblnd {work} && trace-cmd report",
            f"perf record -o data -a -N -B -e 'o2iblnd:*' {work} && "
            "perf script -i data"):
        text = client.run(f"cd /tmp && {command}", timeout=400).stdout
        assert "FAILED TO PARSE" not in text
        assert re.search(r"o2ib_conn_reject: .*peer=192\.0\.2\.2@o2ib999 .*"
                         r"reason=MSG_QUEUE_SIZE .* depth=32/8", text)
        assert re.search(r"o2ib_msg_done: .*msg_type=GET_REQ bytes=8192", text)
        assert re.search(r"o2ib_conn_close: .*cause=shutdown .*"
                         r"closer=this_node", text)


class Tracer:
    def __init__(self, node, flags):
        self.command = node.spawn(f"exec o2ibctl trace --json {flags}")
        assert "attached" in self.command.readline(stderr=True)

    def stop(self):
        self.command.send_signal(signal.SIGINT)
        return [json.loads(line)
                for line in self.command.wait().stdout.splitlines()]


def test_the_stream_is_filtered_by_peer_kind_and_slowness(lab):
    client, server = lab
    load.pair(client, server)
    plain, chosen, others, slow = (Tracer(client, flags) for flags in (
        "", "--peer '192.0.2.[2-3]@o2ib999' --kind 'conn_o*,msg_done'",
        "--peer 192.0.2.20 --kind 'conn_*,msg_done'",
        "--slower 700ms --kind msg_done"))
    load.run(client, server, "--op put --size 8 --count 3")
    server.run("tc qdisc add dev eth1 root netem delay 700ms")
    load.run(client, server, "--op put --size 9 --count 1")

    # The kernel has learnt not to pass this peer on.
    assert len(re.findall(r"key: ?\d|key:\s+02 02", client.run(
        "bpftool map dump name unwanted").stdout.replace('"', ""))) == 1
    assert others.stop() == []
    assert {each["event"] for each in plain.stop()} == {
        "o2ib_link_change", "o2ib_conn_step", "o2ib_conn_open",
        "o2ib_mr_pool_grow"}
    assert [(each["event"], each.get("bytes")) for each in chosen.stop()] == \
        [("o2ib_conn_open", None), *[("o2ib_msg_done", 8)] * 3,
         ("o2ib_msg_done", 9)]
    event, = slow.stop()
    assert event["bytes"] == 9

    kept = recorded(client, "--slower 700ms --kind msg_done")[-1]
    for key in "unix_ns", "monotonic_ns":
        assert event.pop(key) == pytest.approx(kept.pop(key), abs=1e9)
    assert event == kept


@pytest.mark.soak
def test_a_reader_that_lags_is_told_what_it_lost(lab):
    client, server = lab
    load.pair(client, server)
    tracer = Tracer(client, "--kind msg_stage")
    tracer.command.send_signal(signal.SIGSTOP)
    # Strict mode holds each completion for up to 30 ms.
    load.run(client, server, "--op put --size 8 --count 7000 --concurrency 1",
             timeout=400)
    tracer.command.send_signal(signal.SIGCONT)
    events = tracer.stop()
    lost = sum(each["count"] for each in events if each["event"] == "lost")
    seen = sum(each["event"] != "lost" for each in events)
    # Three stages each, and the first also waits for its connection.
    assert lost and lost + seen == 3 * 7000 + 2
