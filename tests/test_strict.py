# SPDX-License-Identifier: GPL-2.0
"""Soft-RoCE made as unforgiving as hardware. A broken rule prints "BUG"."""
import re

import pytest

from helpers import load, planted, strict
from helpers.events import Events
from helpers.status import ask, counters
from helpers.wait import until

pytestmark = pytest.mark.lab(kernel="debug")


@pytest.mark.parametrize("adapter, count", [
    ("bnxt_re", 30),
    *(pytest.param(name, 100, marks=pytest.mark.soak)
      for name in ("mlx5", "mlx4", "hfi1", "irdma", "x722", "siw"))])
def test_any_buffer_moves_with_no_io_to_allocate(lab, adapter, count):
    strict.start(*lab, adapter=adapter)
    load.pair(*lab)
    lab[1].run("o2ibctl load --listen eth1")
    for node in lab:
        strict.put(node, "no_io", "Y")
    for seed, writer in enumerate(("rw", "direct")):
        for node in lab:
            node.run(f"echo {writer} > /sys/module/ko2iblnd/parameters/writer")
        load.shapes(*lab, count, seed)
    for node in lab:
        strict.put(node, "no_io", "N")
        assert counters(node)["registrations"]


SMALL = "--op put --size 8 --count 1"


def disconnected(client, server, **params):
    """The client knows the server, and has neither connection nor pool."""
    strict.start(client, server)
    load.pair(client, server, **params)
    client.run("o2ibctl load --listen eth1")
    load.run(client, server, SMALL)
    server.run("o2ibctl load --stop && o2ibctl load --listen eth1")
    until(lambda: not ask(client, "conns")["connections"], "it stays open")


def test_a_node_dials_with_no_memory_and_no_worker(lab):
    client, server = lab
    disconnected(client, server, timeout=20)
    with strict.switched_on(client, "no_memory", "no_workers"):
        load.run(client, server, "--op put --size 8 --count 100")


def test_failed_attempts_use_up_no_reserve(lab):
    client, server = lab
    disconnected(client, server, timeout=20)
    server.run("o2ibctl load --stop")
    events = Events(client, "o2ib_conn_close")
    with strict.switched_on(client, "no_memory", "no_workers"):
        while len(events.read()) < 2 * 8:
            assert not strict.attempt(client, server, SMALL)
        server.run("o2ibctl load --listen eth1")
        load.run(client, server, SMALL)


def test_the_reserve_is_rationed_and_not_for_callers(lab):
    client, server = lab
    disconnected(client, server, conns_per_peer=12)
    events = Events(client, "o2ib_conn_open")
    with strict.switched_on(client, "no_memory"):
        assert not strict.attempt(server, client, SMALL)
        load.run(client, server, SMALL)
        until(lambda: len(events.read()) >= 8, "not 8 connections")
        load.run(client, server, "--op put --size 8 --seconds 3")
        assert len(events.read()) == 8


@pytest.mark.soak
@pytest.mark.lab(cpus=2, links=2)
def test_a_preempted_sender_holds_up_no_other_connection(lab):
    client, server = lab
    strict.start(*lab)
    load.pair(*lab)
    client.run("o2ibctl load --listen eth1")
    server.run("o2ibctl load --listen eth2")
    second_rail = f"o2ibctl load {server.addresses['eth2']} {SMALL}"
    client.run(second_rail)
    load.run(client, server, SMALL)

    strict.put(client, "hold_post", 1)
    try:
        runs = [client.spawn(load.command(server, SMALL))]
        until(lambda: strict.get(client, "hold_post") == "2", "no send")
        runs.append(server.spawn(load.command(client, SMALL)))
        until(lambda: re.search("^D.* o2ib_sd", client.run(
            "ps -eo stat,comm").stdout, re.M), "no thread waits for the lock")
        client.run(second_rail, timeout=30)
    finally:
        strict.put(client, "hold_post", 0)
    for run in runs:
        run.wait()


def test_a_reading_that_fails_is_no_empty_list(lab):
    client, server = lab
    disconnected(client, server)
    with strict.switched_on(client, "no_memory"):
        result = client.run("o2ibctl peers --json", check=False)
    assert result.returncode == 1 and "cannot read" in result.stderr


def gets_through(node, other, traffic):
    if traffic == "cut":
        run = node.spawn(load.command(
            other, "--op get --size 128K --concurrency 8 --seconds 600"))
        node.run("until o2ibctl status --json | "
                 "grep -q '\"registrations\": *[1-9][0-9]'; do :; done")
        other.run("o2ibctl load --stop && o2ibctl load --listen eth1")
        load.failure_of(run)
        return True
    # Half of the connections are established late.
    if traffic == "accept":
        return all(strict.attempt(other, node, "--op put --size 0 --count 1")
                   and other.run("o2ibctl load --stop && "
                                 "o2ibctl load --listen eth1")
                   for _ in range(6))
    # A planted bug may well corrupt data, which fails the command.
    return node.run(load.command(other, {
        "get": "--op get --size 12K --count 60",
        "put": "--op put --size 1M --count 4",
        "one": "--op get --size 12K --count 1"}[traffic]),
        check=False).returncode == 0


def try_driver(node, other, module, number, traffic):
    """Whether traffic got through, and what strict mode caught."""
    seen = len(node.console())
    strict.start(node, adapter="siw", planted=1, merge=int(traffic != "put"))
    node.run(f"insmod {module} bug={number} timeout=5 && "
             "o2ibctl load --listen eth1")
    strict.put(node, "no_io", int(traffic == "put"))
    worked = gets_through(node, other, traffic)
    node.run("rmmod ko2iblnd_load ko2iblnd o2ib_strict")
    return worked, re.findall("caught: (.*)", node.console()[seen:])


@pytest.mark.lab(lustre=False)
@pytest.mark.soak
def test_each_planted_bug_is_caught(lab):
    node, other = lab
    module = planted.build(lab.config.target(1))
    node.run("modprobe ko2iblnd_trace")
    other.run("modprobe ko2iblnd timeout=5 && o2ibctl load --listen eth1")

    for traffic in sorted({bug.traffic for bug in planted.BUGS}):
        assert try_driver(node, other, module, 0, traffic) == (True, [])
    missed = {}
    for number, bug in enumerate(planted.BUGS, 1):
        worked, caught = try_driver(node, other, module, number, bug.traffic)
        print(bug.name, worked, caught[:1])
        if bug.verdict not in "\n".join(caught) if bug.verdict else worked:
            missed[bug.name] = caught
    assert missed == {}
