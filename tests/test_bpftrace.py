# SPDX-License-Identifier: GPL-2.0
"""The shipped bpftrace one-liners and scripts see their events."""
import re
import shlex
import signal
from pathlib import Path

import pytest

from helpers import load, strict
from helpers.wait import until

BPF = Path(__file__).parents[1] / "bpf"
EVENTS = (BPF.parent / "docs/events.md").read_text()
PROBE = re.compile(r"tracepoint:o2iblnd:(\w+)")
PEER = "192.0.2.2"

# What each must print. A one-liner goes by its event, and a script by name.
OF_BULK = {
    "o2ib_cq_completion": [rf"@bytes\[{PEER}\]: {64 * 65536}"],
    "o2ib_mr_pool_grow": ["rxe0 grew by 32 to 64"],
    "o2ib_mr_pool_shrink": [r"rxe0 shrank by \d+ to 32"],
    # 16 of 32, or fewer: pages that happen to be adjacent are one entry.
    "o2ib_fastreg_fail": [rf"{PEER}: 131072 bytes, (1[0-6]|\d) of "
                          r"(?!\1 )(3[0-2]|[12]?\d) entries mapped, "
                          "misfit too_many_pages, status SUCCESS"],
    "o2ib_conn_reject": [f"{PEER}: MSG_QUEUE_SIZE, depth 64 against 32"],
}
OF_TROUBLE = {
    "o2ib_msg_done": [rf"@wire_us\[{PEER}\]", r"\[128K, 256K\) +[1-9]"],
    "o2ib_conn_wait": [rf"@waited_us\[{PEER}, send_credit\]: [1-9]"],
    "o2ib_conn_close": [rf"@closes\[{PEER}, peer, peer_closed\]: 1"],
    "o2ib_conn_step": [rf"@failures\[{PEER}, handshake, rejected\]: [1-9]"],
    "o2ib_msg_fail": [rf"@failed\[{PEER}, [A-Z_]+, transport_error\]: 1"],
    "o2ib_peer_restart": [rf"{PEER} restarted, \d+ s after"],
    "o2ib_link_change": ["192.0.2.1: started", "192.0.2.1: stopped"],
    "slow-messages.bt": [
        rf"{PEER} IMMEDIATE of 77 bytes, OK: .* wire 1\d{{5}},"],
    "connections.bt": [rf"{PEER} conn \d+ dialled: depth 8, .* on rxe0",
                       "closed: peer_closed, by peer, after"],
    "first-errors.bt": ["RETRY_EXC_ERR on SEND IMMEDIATE",
                        "IMMEDIATE timed out in stage wire"],
    "sizes.bt": [rf"@done_bytes\[{PEER}\]",
                 rf"@failed_bytes\[{PEER}, wire\]: *\n\[2K, 4K\) +2 "],
}


def programs():
    """Each one's command, and its source."""
    lines = (BPF / "one-liners.txt").read_text().splitlines()
    return [(PROBE.search(line)[1], line, line)
            for line in lines if line.startswith("bpftrace")] + \
        [(path.name, path, path.read_text()) for path in BPF.glob("*.bt")]


def joined(chosen):
    """One-liners as one program, as each start takes a guest many seconds."""
    words = [shlex.split(command) for _, command, _ in chosen]
    assert {tuple(each[:-1]) for each in words} == {("bpftrace", "-e")}
    return shlex.join(["bpftrace", "-e", " ".join(each[-1] for each in words)])


def attach(node, wanted, together=False):
    return attach_all(node, [each for each in programs() if each[0] in wanted],
                      together)


def attach_all(node, chosen, together=False):
    def holders():
        return int(node.run("cat /sys/module/ko2iblnd_trace/refcnt").stdout)

    def attached():
        for tracer in tracers.values():
            assert tracer.poll() is None, tracer.result()
        return holders() >= probes

    probes = holders() + sum(len(PROBE.findall(text)) for *_, text in chosen)
    if together:
        tracers = dict.fromkeys((name for name, *_ in chosen),
                                node.spawn(f"exec {joined(chosen)}"))
    else:
        tracers = {name: node.spawn(f"exec {command}")
                   for name, command, _ in chosen}
    until(attached, "bpftrace has not attached", timeout=300, pause=1)
    return tracers


def stop(tracer):
    """bpftrace 0.17 notes a SIGINT at any time, but acts on it only when its
    epoll_wait() is next interrupted. A stop does that. A second SIGINT could
    end it before it has printed its maps."""
    def ended():
        tracer.send_signal(signal.SIGSTOP)
        tracer.send_signal(signal.SIGCONT)
        return tracer.poll() is not None

    tracer.send_signal(signal.SIGINT)
    until(ended, "bpftrace has not ended", timeout=60)
    return tracer.wait(60).stdout


def check(tracers, wanted):
    seen = {name: stop(tracer) for name, tracer in tracers.items()}
    missing = [f"{name} printed no {pattern!r}:\n{seen[name]}"
               for name, patterns in wanted.items() for pattern in patterns
               if not re.search(pattern, seen[name])]
    assert not missing, "\n".join(missing)


def test_each_program_has_a_test():
    assert sorted(name for name, *_ in programs()) \
        == sorted([*OF_BULK, *OF_TROUBLE])


@pytest.mark.parametrize("together", [
    True, pytest.param(False, marks=pytest.mark.soak)])
def test_bulk_traffic_is_seen(lab, together):
    client, server = lab
    load.pair(client, server, peer_credits=32, client_params={
        "peer_credits": 64, "pool_idle": 1, "max_region_pages": 16})
    strict.stop_merging(client)
    tracers = attach(client, OF_BULK, together)

    load.run(client, server, "--op get --size 64K --concurrency 32 --count 64")
    assert client.run(load.command(server, "--op get --size 128K"),
                      check=False).returncode == 1
    until(lambda: len(load.resources(client, "mr")) == 32, "no shrink")
    check(tracers, OF_BULK)


@pytest.mark.soak
def test_trouble_is_seen(lab):
    def put(size=8):
        return client.run(load.command(
            server, f"--op put --size {size} --count 1"),
            check=False).returncode == 0

    def netem(fault):
        client.run(f"tc qdisc replace dev eth1 root netem {fault}")

    client, server = lab
    load.pair(client, server)
    tracers = attach(client, OF_TROUBLE)

    load.run(client, server, "--op put --size 8 --concurrency 64 --count 256")
    netem("delay 140ms")
    assert put(77)
    netem("delay 0ms")

    server.run("o2ibctl load --stop")
    assert not put()
    server.run("o2ibctl load --listen eth1")
    until(put, "no new connection")

    netem("loss 100%")
    assert not put(3000)
    netem("delay 0ms")
    # With this many retries, the driver gives up before the adapter does.
    client.run("cd /sys/module/ko2iblnd/parameters && "
               "echo 7 > retry_count && echo 1 > timeout")
    until(put, "no new connection")
    netem("loss 100%")
    assert not put(3000)
    netem("delay 0ms")
    client.run("o2ibctl load --stop")
    check(tracers, OF_TROUBLE)


def test_the_manual_gives_each_fields_type():
    rows = dict(re.findall(r"^\| (.*`(?:[us]\d\d|char\[\])`) \| (.*) \|$",
                           EVENTS, re.M))
    kinds = {"NID, a `u64`": "NID", "`u64`": "U64", "`s32`": "S32",
             "String, a `char[]`": "DEVICE", "Code, a `u32`": "CODE"}
    fields = re.findall(r"\bF\((\w+), (\w+), (?!member)", (
        BPF.parent / "trace/o2ib_fields.h").read_text())
    assert len(fields) > 100

    def documented(name):
        for title, kind in kinds.items():
            listed, _, endings = rows[title].partition(" end")
            if f"`{name}`" in listed or \
                    name.endswith(tuple(re.findall(r"`(\w+)`", endings))):
                return kind
        return "U32"

    assert [(kind, name) for kind, name in fields
            if documented(name) != kind.replace("X32", "U32")] == []


@pytest.mark.soak
def test_the_manuals_examples_print_what_it_shows(lab):
    client, server = lab
    examples = re.findall(r"^# (bpftrace .*)\n(.*)", EVENTS, re.M)
    assert len(examples) == EVENTS.count("bpftrace -e") >= 5
    elsewhere = examples[-2][0].replace("0xc0000202", "0xc0000203")
    load.pair(client, server)
    tracers = attach_all(client, [
        (command, command, command)
        for command in (elsewhere, *dict(examples))])
    load.run(client, server, "--op put --size 8K --count 64")
    for command, shown in examples:
        assert shown in stop(tracers[command]).splitlines(), command
    assert not re.search("@bytes: [1-9]", stop(tracers[elsewhere]))

    wrong = client.run("bpftrace -e 'tracepoint:o2iblnd:o2ib_conn_error "
                       "{ print(str(args->status_name)); exit(); }'",
                       check=False)
    assert wrong.returncode and "str()" in wrong.stderr
