# SPDX-License-Identifier: GPL-2.0
"""What connections cost: their memory, and making many."""
import re
import time
from argparse import Namespace
from collections.abc import Sequence

from helpers import lnet
from helpers.wait import until
from labkit import Config, Lab, Node

from . import meters
from .meters import Reader, Totals
from .setups import PAIRS, boot, say
from .traffic import per_operation

DRIVERS = ("stock", "new")
MEASURED_CONNS, MEASURED_NETS = 125, 2
# A peer has at most 127 connections, so many are spread over nets.
STORM_NETS, STORM_CONNS = 8, 125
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


def connect(client: Node, server: Node, nets: Sequence[int],
            depth: int) -> int:
    """The server's bytes for the connections of these nets."""
    for node in client, server:
        node.run(" && ".join(net_add(net, MEASURED_CONNS, depth)
                             for net in nets))
    before = spare_bytes(server)
    ready = Reader(server, READY)
    for net in nets:
        goal = int(ready()[0]) + MEASURED_CONNS
        lnet.ping(client, f"{server.address}@o2ib{net}", timeout=120)
        until(lambda: int(ready()[0]) >= goal, "not every connection opened",
              timeout=120)
    return before - spare_bytes(server)


def memory_of(client: Node, server: Node) -> Totals:
    client.run("modprobe ko2iblnd")
    used = {"module": growth(server, "modprobe ko2iblnd"),
            "interface": growth(server, net_add(1, 1))}
    # The first connections fill the reserves that all of them share.
    used["first_125_connections"] = connect(client, server, [2], 8)
    for depth in 8, 32:
        nets = range(depth, depth + MEASURED_NETS)
        used[f"connection_at_depth_{depth}"] = \
            connect(client, server, nets, depth) / len(nets) / MEASURED_CONNS
    return used


def memory(chosen: Namespace) -> dict[str, Totals]:
    """Bytes, at the server."""
    results = {}
    with boot(chosen, Config(memory=3072), stock=True) as lab:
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
