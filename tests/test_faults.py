# SPDX-License-Identifier: GPL-2.0
"""Each call that can fail does, and each event comes in each state.

Node 1 has the faults, and both are in strict mode. Its ledger and kmemleak
find what is left afterwards.
"""
import itertools
import re
import time

import pytest

from helpers import strict
from helpers.wait import until
from labkit.host import CHECKOUT
from peer import load, wire
from peer.process import Process

pytest_plugins = ["peer.rig"]
pytestmark = pytest.mark.lab(kernel="debug")

# It bounds the wait for an answer that a fault has lost.
DRIVER = "modprobe ko2iblnd timeout=2 peer_credits=16"
LISTEN = "o2ibctl load --listen eth1"
RESTART = f"o2ibctl load --stop && {LISTEN}"
SMALL = "--op put --size 100 --count 1"
RESUMES_S = 30


@pytest.fixture
def nodes(lab):
    strict.start(*lab)
    lab[2].run(f"{DRIVER} && {LISTEN}")
    yield lab.nodes
    lab[1].run("o2ibctl load --stop", check=False)
    until(lambda: not lab[1].run(
        "rdma resource show cm_id; rdma resource show qp | grep ko2iblnd",
        check=False).stdout, "an id or a QP is left")


def sweep(node, work, undo=None):
    """Repeat the work, with one new fault each time, until it has none.

    Nothing is reset after work that failed. So the next fault is reached, and
    the sweep ends, only if the driver has recovered by itself.
    """
    deadline = time.monotonic() + RESUMES_S
    while True:
        strict.put(node, "fail_next", "Y")
        worked = work()
        if strict.get(node, "fail_next") == "N":
            deadline = time.monotonic() + RESUMES_S
            if worked and undo:
                undo()
        elif worked:
            strict.put(node, "fail_next", "N")
            return
        assert time.monotonic() < deadline, node.console()[-2000:]


def call_and_never_confirm(caller, node, port):
    ends = (wire.End(wire.nid("10.1.0.1", load.NET), 1),
            wire.End(wire.nid(node.address, load.NET), 0))
    return Process(caller).connect(
        (caller.address, port), (node.address, wire.SERVICE),
        wire.Message(wire.Type.CONNREQ, *ends)).next().word == "response"


def only_while_blocked():
    """The one point that needs a blocked upcall, which only LNet makes."""
    lines = (CHECKOUT / "lnd/engine/core/sched.c").read_text().splitlines()
    number, = (n for n, line in enumerate(lines, 1) if "GFP_NOWAIT" in line)
    return f"sched.c:{number}:alloc"


def test_a_short_sweep(lab, nodes):
    """The calls of one GET: dialling, the pool, the sink and the request."""
    node, other = nodes
    seen = len(node.console())
    node.run(f"{DRIVER} && {LISTEN}")
    sweep(node, lambda: strict.attempt(node, other,
                                       "--op get --size 12K --count 1"),
          lambda: node.run(RESTART))
    failed = re.findall(strict.SITE, node.console()[seen:])
    assert {site.rpartition(":")[2] for site in failed} >= {
        "alloc", "insert", "id", "bind", "rdma_resolve_addr",
        "rdma_resolve_route", "rdma_connect", "cq", "srq", "qp", "mr", "map",
        "fill", "post", "post_shared", "post_in_part", "flush", "bad_key"}


@pytest.mark.soak
def test_every_fault_point(peer_program, lab, nodes):
    node, other = nodes
    seen = len(node.console())
    # Privileged ones, which the driver accepts.
    ports = itertools.count(512)

    def works(command):
        return lambda: node.run(command, check=False).returncode == 0

    def sends(shape):
        return lambda: strict.attempt(node, other, shape)

    def serves(shape):
        return lambda: strict.attempt(other, node, shape)

    def restart():
        node.run(RESTART)

    def stops_unconfirmed():
        node.run(LISTEN)
        accepted = call_and_never_confirm(other, node, next(ports))
        return works("o2ibctl load --stop")() and accepted

    sweep(node, works(DRIVER), lambda: node.run("rmmod ko2iblnd"))
    sweep(node, works(f"{LISTEN} && sleep 0.2"),
          lambda: node.run("o2ibctl load --stop"))
    sweep(node, sends(SMALL), restart)
    restart()
    sweep(node, serves(SMALL), restart)
    sweep(node, lambda: not strict.attempt(other, node, f"{SMALL} --net 5"))
    for writer in "rw", "direct":
        node.run(f"echo {writer} > /sys/module/ko2iblnd/parameters/writer")
        sweep(node, sends("--op put --size 80K --count 1"))
    sweep(node, serves("--op get --size 80K --count 1"))
    sweep(node, serves("--op put --size 80K --count 2"))
    sweep(node, sends("--op get --size 12K --gap --count 1"))
    sweep(node, sends("--op get --size 5K --count 16 --concurrency 16"))
    sweep(node, works("o2ibctl status"))
    # With several connections a shared queue has a limit to set.
    for params in "conns_per_peer=3", "shared_receives=0":
        node.run("rmmod ko2iblnd_load ko2iblnd && "
                 f"{DRIVER} {params} && {LISTEN}")
        sweep(node, sends(SMALL), restart)
        sweep(node, lambda: sends(SMALL)() and works("o2ibctl load --stop")())
    sweep(node, stops_unconfirmed)

    failed = re.findall(strict.SITE, node.console()[seen:])
    print(f"{len(failed)} faults at {len(set(failed))} points")
    # The drain's probe is no registration, so it has no key to refuse.
    points = {point for point in strict.fault_points(lab)
              if not re.fullmatch(r"cq\.c:\d+:bad_key", point)}
    assert set(failed) == points - {only_while_blocked()}


@pytest.mark.parametrize("role, states", [
    pytest.param("dialler", "open", id="open"),
    pytest.param("dialler", "address route queues handshake closing drained",
                 id="dialler", marks=pytest.mark.soak),
    pytest.param("acceptor", "queues handshake", id="acceptor",
                 marks=pytest.mark.soak)])
def test_every_event_in_every_state(nodes, role, states):
    """Each connection gets one event, so many are made at once."""
    node, other = nodes
    client, server = nodes if role == "dialler" else nodes[::-1]
    client.run("rmmod ko2iblnd_load ko2iblnd", check=False)
    client.run("modprobe ko2iblnd timeout=3 conns_per_peer=7")
    server.run(f"{DRIVER} && {LISTEN}")
    shape = "--op get --size 5K --count 48 --concurrency 8"

    for state in states.split():
        seen = len(node.console())
        strict.put(node, "events_in", state)
        for _ in range(21):
            strict.attempt(client, server, shape)
            until(lambda: strict.attempt(client, server, SMALL),
                  f"no traffic after an event in {state}", RESUMES_S)
            client.run("o2ibctl load --stop")
            if strict.get(node, "events_in") == "none":
                break
        events = set(re.findall(f"event in {state}: (.*)",
                                node.console()[seen:]))
        assert len(events) == (16 if state in ("address", "route") else 21)
