# SPDX-License-Identifier: GPL-2.0
"""Which threads and CPUs do the work, and whose memory they use."""
import re

import pytest

from helpers import adapters, caller, lnet, load, lst
from helpers.lnet import nid
from helpers.probes import probing
from helpers.status import ask, counters
from helpers.wait import until

# Node 1's partition 0 has CPUs 0 and 1, and partition 1 has 2 and 3.
# The debug kernel lacks X86_64_ACPI_NUMA, and so sees one node.
two_sockets = pytest.mark.lab(adapter=True, cpus=4, numa=2, stock=[2],
                              lustre="2.17", kernel="6.12")
COMPLETION = "o2iblnd:o2ib_cq_completion"
UPCALLS = {"lnet_parse": "", "lnet_finalize": ""}
MOVES = 4 * caller.both_ways(caller.Buffer(65536))


def start(lab, **params):
    """With node 1's interface in the partition that its adapter is not in."""
    lab[1].run(f"modprobe ko2iblnd {lnet.options(params)} && "
               "lnetctl lnet configure && "
               "lnetctl net add --net o2ib --if eth1 --cpt [1]")
    lnet.start(lab[2])
    return lab


@adapters.on_both_devices
def test_every_device_is_served_by_the_same_threads(lab):
    load.pair(*lab)
    with probing(lab[1], COMPLETION, "o2iblnd:o2ib_msg_done") as hits:
        load.shapes(*lab, 20)
    assert {(hit.task, hit.name) for hit in hits} == {
        ("o2ib_sd_00_00", "o2ib_cq_completion"),
        ("o2ib_sd_00_00", "o2ib_msg_done")}


@two_sockets
def test_work_stays_in_its_partition_wherever_the_interrupts_land(lab):
    lab[1].adapter().reload(vectors=1)
    ours, stock = start(lab)
    caller.start(*lab)
    with probing(ours, COMPLETION, o2ib_completed="", **UPCALLS) as hits:
        caller.prove(ours, stock, nid(stock), MOVES)
        caller.prove(stock, ours, nid(ours), MOVES)

    def cpus(name):
        return {hit.cpu for hit in hits if hit.name == name}

    assert cpus("o2ib_completed") == {0}
    for name in "o2ib_cq_completion", *UPCALLS:
        assert cpus(name) and cpus(name) <= {2, 3}, name


@two_sockets
def test_vectors_are_chosen_by_where_they_are_seen_to_interrupt(lab):
    lab[1].adapter().reload(reverse=1)
    ours, stock = start(lab, conns_per_peer=2)

    def vectors():
        ours.run("lctl --net o2ib disconnect")
        until(lambda: not ask(ours, "conns")["connections"], "still connected")
        assert lnet.ping(ours, nid(stock))
        until(lambda: len(lnet.conns(ours)) == 2, "not connected twice")
        assert all(lnet.ping(ours, nid(stock)) for _ in range(2))
        return {row["vector"] for row in ask(ours, "conns")["connections"]}

    assert vectors() == {2, 3}
    assert vectors() == {0, 1}


@two_sockets
@pytest.mark.parametrize("nscheds, threads", [(0, 2), (1, 1)])
def test_one_connection_uses_as_many_threads_as_there_are(lab, nscheds,
                                                          threads):
    lab[1].adapter().reload(vectors=1)
    ours, stock = start(lab, nscheds=nscheds)
    session = lst.Session(stock, nid(stock), ours, nid(ours))
    with probing(ours, lnet_parse="") as hits:
        session.finish(session.start("brw write size=64K", loops=50))
    session.check()
    session.end()
    assert counters(ours)["connections_opened"] == 1
    assert {hit.task for hit in hits if hit.task.startswith("o2ib")} == \
        {f"o2ib_sd_01_0{number}" for number in range(threads)}


@two_sockets
@pytest.mark.loads_lnet
def test_there_are_as_many_threads_as_stock_has(lab):
    def threads(node, nscheds):
        lnet.start(node, nscheds=nscheds)
        names = node.run("cat /proc/[0-9]*/comm", check=False).stdout
        lnet.stop(node)
        return sorted(re.findall(r"(?:o2ib|kiblnd)_sd_(\d+)_", names))

    for node in lab:
        node.run("modprobe libcfs cpu_npartitions=1 cpu_pattern=")
    for nscheds, count in (0, 2), (3, 3), (100, 4):
        assert [threads(node, nscheds) for node in lab] == [["00"] * count] * 2


@two_sockets
def test_a_connections_memory_is_from_its_partitions_node(lab):
    ours, stock = start(lab, conns_per_peer=32)

    def slab_kib():
        text = ours.run("cat /sys/devices/system/node/node?/meminfo").stdout
        return [int(kib) for kib in re.findall(r"SUnreclaim: +(\d+)", text)]

    before = slab_kib()
    assert lnet.ping(ours, nid(stock))
    until(lambda: len(lnet.conns(ours)) == 32, "not every connection opened")
    near_adapter, own = (now - then for now, then in zip(slab_kib(), before))
    pool, = ask(ours, "pools")["pools"]
    buffers_kib = 4 * (pool["send_buffers"] + pool["receive_buffers"])
    assert own > 0.9 * buffers_kib > near_adapter


def tasks_in_upcalls(node):
    return node.run("for stack in $(grep -ls o2ib_caller /proc/[0-9]*/stack); "
                    "do cat ${stack%stack}comm; done").stdout.split()


@pytest.mark.lab(adapter="preferred", lustre="2.17")
@pytest.mark.parametrize("blocked", [1, 2], ids=["caller", "target"])
def test_upcalls_that_block_hold_up_no_other_message(lab, blocked):
    client, server = lab
    node = lab[blocked]
    moves = caller.both_ways(caller.Buffer(8)) + MOVES[:2]
    lnet.start_all(lab)
    caller.start(client, server)
    caller.prove(client, server, nid(server), moves)
    threads = set(node.run("pgrep -l o2ib_sd_").stdout.split()[1::2])
    blocking = "/sys/module/o2ib_caller/parameters/blocking"
    node.run(f"echo Y > {blocking}")
    try:
        caller.begin(client, server, nid(server), moves)
        until(lambda: len(tasks_in_upcalls(node)) == len(moves),
              lambda: f"only {tasks_in_upcalls(node)} are in an upcall")
        assert threads < set(tasks_in_upcalls(node))
        assert lnet.ping(client, nid(server))
        assert lnet.ping(server, nid(client))
    finally:
        node.run(f"echo N > {blocking}")
    assert caller.finish(client, server) == [
        (caller.Outcome(0, move.length, True),) * 2 for move in moves]
