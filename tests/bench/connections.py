# SPDX-License-Identifier: GPL-2.0
"""What connections cost: their memory, making many, and holding many."""
import json
import re
import time
from argparse import Namespace

from helpers import lnet, status
from helpers.wait import until
from labkit import Config, Lab, LabError, Node

from . import meters
from .cases import CASES
from .meters import Reader, Totals
from .setups import PAIRS, boot, say
from .traffic import per_operation

DRIVERS = ("stock", "new")
MEASURED_CONNS = 64
# A peer has at most 127 connections, so a crowd is spread over nets.
STORM_NETS, STORM_CONNS = 8, 125
CROWD_NETS, CROWD_CONNS = 40, 100
FEW_CONNS = 10
STALL_SECONDS = 60
# The last packet of a handshake.
READY = "/sys/class/infiniband/*/ports/1/cm_rx_msgs/rtu"


def spare_bytes(node: Node) -> int:
    """Free pages, those on the CPUs' own lists, and caches."""
    text = node.run("cat /proc/meminfo /proc/zoneinfo").stdout
    kib = re.findall(r"^(?:MemFree|Cached|SReclaimable): +(\d+)", text, re.M)
    pages = re.findall(r"^ +count: +(\d+)", text, re.M)
    return 1024 * sum(map(int, kib)) + 4096 * sum(map(int, pages))


def growth(node: Node, command: str) -> int:
    before = spare_bytes(node)
    node.run(command)
    return before - spare_bytes(node)


def pair(lab: Lab, driver: str) -> list[Node]:
    """With LNet up, and no discovery to merge the nets."""
    nodes = [lab[number] for number in PAIRS[driver]]
    for node in nodes:
        node.run("modprobe lnet && modprobe rdma_cm && "
                 "lnetctl lnet configure && lnetctl set discovery 0")
    return nodes


def net_add(net: int, conns: int, depth: int = 8) -> str:
    return (f"lnetctl net add --net o2ib{net} --if eth1 "
            f"--conns-per-peer {conns} --peer-credits {depth}")


def reset(nodes: list[Node]) -> None:
    for node in nodes:
        node.end_commands()
        node.run("/lab/reset", timeout=900)


def memory_of(client: Node, server: Node) -> Totals:
    client.run("modprobe ko2iblnd")
    used = {"module": growth(server, "modprobe ko2iblnd"),
            "interface": growth(server, net_add(1, 1))}
    for depth in 8, 32:
        for node in client, server:
            node.run(net_add(depth, MEASURED_CONNS, depth))
        before = spare_bytes(server)
        lnet.ping(client, f"{server.address}@o2ib{depth}", timeout=120)
        until(lambda: len(lnet.conns(server, f"o2ib{depth}")) ==
              MEASURED_CONNS, "not every connection opened", timeout=120)
        used[f"connection_at_depth_{depth}"] = \
            (before - spare_bytes(server)) / MEASURED_CONNS
    return used


def memory(chosen: Namespace) -> dict[str, Totals]:
    """Bytes, at the server."""
    results = {}
    with boot(chosen, Config(), stock=True) as lab:
        for driver in DRIVERS:
            say(driver, "memory")
            nodes = pair(lab, driver)
            results[driver] = memory_of(*nodes)
            reset(nodes)
    return results


def storm_of(client: Node, server: Node) -> Totals:
    nets = range(1, STORM_NETS + 1)
    for node in client, server:
        node.run(" && ".join(["modprobe ko2iblnd", *(
            net_add(net, STORM_CONNS) for net in nets)]))
    ready = Reader(server, READY)
    meter = meters.cost((client, server))
    first, before = int(ready()[0]), meter()
    for net in nets:
        client.spawn(f"lnetctl ping --timeout 600 {server.address}@o2ib{net}")

    opened, after = 0, before
    while opened < STORM_NETS * STORM_CONNS and \
            time.monotonic() < after["seconds"] + STALL_SECONDS:
        time.sleep(0.5)
        if (now := int(ready()[0]) - first) > opened:
            opened, after = now, meter()
    return {"opened": opened, **per_operation(before, after, 1)}


def storm(chosen: Namespace) -> dict[str, Totals]:
    """Dial 1,000 at once. Stock's queues need more than 2 GiB."""
    results = {}
    for driver in DRIVERS:
        say(driver, "storm")
        with boot(chosen, Config(counted=True, memory=3072),
                  stock=True) as lab:
            results[driver] = storm_of(*pair(lab, driver))
    return results


def crowd_of(lab: Lab, nets: int, conns: int, chosen: Namespace) -> Totals:
    client, server = lab
    run = (f"o2ibctl load {server.address} {CASES['ping-8'].load} --json "
           "--concurrency 8")
    for node in lab:
        node.run(f"modprobe ko2iblnd conns_per_peer={conns}")
    server.run("modprobe ko2iblnd_load")
    before = spare_bytes(server)
    ready = Reader(server, READY)
    first = int(ready()[0])
    for net in range(1, nets + 1):
        server.run(f"o2ibctl load --listen eth1 --net {net}")
        client.run(f"{run} --net {net} --count 1")
        until(lambda: int(ready()[0]) - first >= net * conns,
              "not every connection opened", timeout=120)
        client.run(f"{run} --net {net} --count {2 * conns} --verify")
    used = before - spare_bytes(server)

    meter, costs = meters.cost(lab.nodes), []
    for turn in range(chosen.repeats):
        start = meter()
        report = json.loads(client.run(
            f"{run} --net {turn % nets + 1} --count 4000", timeout=600).stdout)
        costs.append(per_operation(start, meter(), report["operations"]))
    rows = status.ask(server, "conns")["connections"]
    if len(rows) != nets * conns:
        raise LabError(f"{len(rows)} of {nets * conns} connections are left")
    return {"connections": len(rows), "bytes": used,
            "with_traffic": sum(row["counters"]["received_messages"] > 0
                                for row in rows),
            "instructions": sorted(cost["instructions"]
                                   for cost in costs)[len(costs) // 2]}


def crowd(chosen: Namespace) -> dict[str, Totals]:
    """A small message's cost on a 2 GiB guest with few, and with many."""
    with boot(chosen, Config(counted=True)) as lab:
        say("few connections")
        few = crowd_of(lab, 1, FEW_CONNS, chosen)
        reset(lab.nodes)
        say("many connections")
        return {"few": few,
                "many": crowd_of(lab, CROWD_NETS, CROWD_CONNS, chosen)}
