# SPDX-License-Identifier: GPL-2.0
"""Guests with several CPUs: the rate, where the work runs, and the locks."""
import re
import time
from argparse import Namespace
from collections.abc import Callable

from helpers.crowd import Crowd
from labkit import Config, Lab, LabError, Node

from . import meters
from .cases import CASES
from .connections import reset
from .meters import Meter, Totals
from .operations import Samples
from .servers import SERVER_CONNS
from .setups import boot, has_stock, running, say

CPUS = 4
CONNS = (1, 4)
# The server is the sink of a write, so it takes regions.
BUSY = ("ping-8", "write-64K")
OUR_LOCKS = re.compile(r"&(conn|iface|listener|lane|sched|blocks|pool->cqs|"
                       r"spares)(->|\.)lock|(&pool->regions|devices|"
                       r"&pool->buffers|&srq->receives|listeners|scheds|"
                       r"&iface->census|pulse|waiting)_lock")


def rates(chosen: Namespace) -> Samples:
    setups = [name for name in chosen.setups
              if name in ("stock", "new")]
    results: Samples = {}
    with boot(chosen, Config(cpus=2), any(map(has_stock, setups))) as lab:
        for conns in CONNS:
            for setup in setups:
                say(setup, f"2 CPUs, conns_per_peer={conns}")
                with running(lab, setup, conns) as traffic:
                    meter = meters.cost(traffic.nodes, counted=False)
                    for case in BUSY:
                        row = results.setdefault(f"{case} x{conns}", {})
                        row[setup] = traffic.measure(
                            CASES[case], meter, chosen.seconds, chosen.repeats)
    return results


def busy(lab: Lab, conns: int, meter_for: Callable[[Node], Meter],
         seconds: float) -> Totals:
    """What the server's meter shows of a connection kept full, or of many."""
    client, server = lab
    server.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    crowd = Crowd(client, server, conns, lanes=8 if conns == 1 else 1)
    crowd.connected()
    meter = meter_for(server)
    before = meter()
    crowd.start(max(conns, 8))
    time.sleep(seconds)
    crowd.stop()
    after = meter()
    reset(lab.nodes)
    return {name: total - before.get(name, 0) for name, total in after.items()}


def spread(chosen: Namespace) -> dict[str, Totals]:
    results = {}
    with boot(chosen, Config(cpus=CPUS, profiled=True)) as lab:
        for conns in 1, SERVER_CONNS:
            say(f"spread, {conns} connections")
            counts = busy(lab, conns, lambda node: meters.owners([node], True),
                          chosen.seconds * chosen.repeats)
            results[str(conns)] = {f"cpu{cpu}": counts[f"driver {cpu}"]
                                   for cpu in range(CPUS)}
    return results


def lock_counts(node: Node) -> dict[str, Totals]:
    found: dict[str, Totals] = {}
    text = node.run("grep -E '_?lock(#[0-9]+)?:' /proc/lock_stat").stdout
    for line in text.splitlines():
        name, _, figures = line.strip().rpartition(":")
        if OUR_LOCKS.match(name):
            words = figures.split()
            found[name] = {"taken": int(words[7]), "contended": int(words[1])}
    return found


def lock_meter(node: Node) -> Meter:
    node.run("echo 1 > /proc/sys/kernel/lock_stat")
    return lambda: {f"{name} {kind}": count
                    for name, counts in lock_counts(node).items()
                    for kind, count in counts.items()}


def locks(chosen: Namespace) -> dict[str, dict[str, Totals]]:
    """At the server, on the debug kernel."""
    results: dict[str, dict[str, Totals]] = {}
    with boot(chosen, Config(kernel="debug", cpus=CPUS)) as lab:
        for conns in 1, SERVER_CONNS:
            say(f"locks, {conns} connections")
            row = results[f"x{conns}"] = {}
            for key, count in busy(lab, conns, lock_meter,
                                   2 * chosen.seconds).items():
                name, kind = key.rsplit(" ", 1)
                row.setdefault(name, {})[kind] = count
            if not any(name.startswith("&conn->lock") for name in row):
                raise LabError("/proc/lock_stat lacks the connection's lock")
    return results
