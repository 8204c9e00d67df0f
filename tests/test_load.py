# SPDX-License-Identifier: GPL-2.0
"""The engine between two nodes, driven by the load module."""
import json
import random
from collections import Counter

import pytest

from helpers import load
from helpers.adapters import on_both_devices
from helpers.events import Events
from helpers.status import counters
from helpers.wait import until

pytestmark = pytest.mark.lab(adapter="preferred")
MIB = 1 << 20


@on_both_devices
def test_every_shape_arrives_intact(lab):
    rng = random.Random(1)
    shapes = [(0, 0), (1, 4095), (3976, 3000), (3977, 0), (4096, 1),
              (MIB, 0), (MIB, 2049),
              *((rng.randrange(1 << 17), rng.randrange(4096))
                for _ in range(5))]
    load.pair(*lab)
    for op in "put", "get":
        for size, offset in shapes:
            report = load.run(*lab, f"--op {op} --size {size} "
                              f"--offset {offset} --count 2")
            assert report["bytes"] == 2 * size
    for size in 3000, 70000:
        for op in "put", "get":
            load.run(*lab, f"--op {op} --size {size} --offset 2000 --gap "
                     "--count 2")


def test_only_a_bulk_sink_registers_and_only_once(lab):
    load.pair(*lab)
    load.run(*lab, "--op put --size 0 --count 1")
    for shape, sends, sink in (("put --size 3976", (5, 5), None),
                               ("get --size 3976", (5, 5), None),
                               ("put --size 64K", (10, 10), 2),
                               ("get --size 64K", (5, 5), 1)):
        events = [Events(node, "o2ib_cq_completion", "o2ib_mr_pool_use")
                  for node in lab]
        load.run(*lab, f"--op {shape} --count 5")
        for node, recorded, expected in zip(lab, events, sends):
            def posted():
                return Counter(
                    event["opcode"]
                    for event in recorded.read("o2ib_cq_completion")
                    if event["opcode"] != "RECV"
                    and event["msg_type"] != "NOOP")

            regions = 5 if node.number == sink else 0
            wanted = Counter(SEND=expected)
            until(lambda: posted() == wanted, lambda: f"{shape}: {posted()}")
            assert len(recorded.read("o2ib_mr_pool_use")) == 2 * regions
    for node in lab:
        counted = counters(node)
        assert (counted["registrations"], counted["remote_invalidations"],
                counted["local_invalidations"]) == (5, 5, 0)


def test_a_pool_grows_silently_shrinks_and_ends_empty(lab):
    client, server = lab
    load.pair(client, server, peer_credits=64, pool_idle=1)
    events = Events(client, "o2ib_mr_pool_grow", "o2ib_mr_pool_shrink")
    # The rest of the kernel speaks when it likes.
    dmesg = "dmesg | grep -iE 'o2ib|lnet|rxe|hca|infiniband'"
    log = client.run(dmesg).stdout

    load.run(client, server, "--op get --size 8K --concurrency 64 --count 200")
    events.wait("o2ib_mr_pool_grow", size=64)
    events.wait("o2ib_mr_pool_shrink", size=32)
    until(lambda: len(load.resources(client, "mr")) == 32, "regions are left")
    assert client.run(dmesg).stdout == log

    client.run("o2ibctl load --stop")
    assert events.read("o2ib_mr_pool_shrink", size=0, in_use=0)
    for kind in "mr", "qp", "cq", "cm_id":
        assert load.resources(client, kind) == []


@pytest.mark.soak
def test_both_ends_dial_at_once_with_unequal_depths(lab):
    load.pair(lab[1], lab[2], {"peer_credits": 255, "conns_per_peer": 2})
    for _ in range(4):
        for node in lab:
            node.run("o2ibctl load --stop && o2ibctl load --listen eth1")
        runs = [node.spawn(load.command(other, "--op put --size 8K --count 9 "
                                        "--concurrency 9"))
                for node, other in (lab, lab.nodes[::-1])]
        assert [json.loads(run.wait(60).stdout)["operations"]
                for run in runs] == [9, 9]


@pytest.mark.parametrize("op", [pytest.param("put", marks=pytest.mark.soak),
                                "get"])
@pytest.mark.lab(kernel="debug")
def test_the_server_stops_or_loses_its_device_under_load(lab, op):
    client, server = lab
    load.pair(client, server, timeout=10)

    run = load.busy(client, server, op)
    server.run("o2ibctl load --stop")
    load.failure_of(run)
    server.run("o2ibctl load --listen eth1")

    run = load.busy(client, server, op)
    server.remove_device(timeout=30)
    load.failure_of(run)
    server.add_device()
    until(lambda: load.resources(server, "cm_id"), "it does not listen again")
    load.run(client, server, f"--op {op} --size 128K --count 4")


def test_a_dead_peer_fails_its_messages_and_delays_no_unload(lab):
    client, server = lab
    load.pair(client, server, timeout=10)
    run = load.busy(client, server, "put")
    events = Events(client, "o2ib_conn_close")
    server.link("eth1", up=False)
    load.failure_of(run)
    assert events.wait("o2ib_conn_close", was_open=1)["cause"] in (
        "transport_error", "timeout")
    # The connection manager alone would wait over a minute for the peer.
    client.run("rmmod ko2iblnd_load ko2iblnd", timeout=30)
