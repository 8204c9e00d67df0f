# SPDX-License-Identifier: GPL-2.0
"""Guests with two CPUs: the rate, where completions run, and the locks."""
import re
from argparse import Namespace

from labkit import Config, LabError, Node

from . import meters
from .cases import CASES
from .meters import Totals
from .operations import Samples
from .setups import boot, has_stock, running, say

TRACING = "/sys/kernel/tracing"
CONNS = (1, 4)
# The server is the sink of a write, so it takes regions.
BUSY = ("ping-8", "write-64K")
OUR_LOCKS = re.compile(r"&(conn|iface|listener|lane|sched|blocks)->lock|"
                       r"(&pool->regions|devices|listeners)_lock")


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


def completions_by_cpu(node: Node) -> Totals:
    counts = re.findall(r"^(?:entries|overrun): (\d+)", node.run(
        f"cat {TRACING}/per_cpu/cpu[01]/stats").stdout, re.M)
    return {f"cpu{cpu}": int(counts[2 * cpu]) + int(counts[2 * cpu + 1])
            for cpu in (0, 1)}


def lock_counts(node: Node) -> dict[str, Totals]:
    found: dict[str, Totals] = {}
    text = node.run("grep -E '_?lock(#[0-9]+)?:' /proc/lock_stat").stdout
    for line in text.splitlines():
        name, _, figures = line.strip().rpartition(":")
        if OUR_LOCKS.match(name):
            words = figures.split()
            found[name] = {"taken": int(words[7]), "contended": int(words[1])}
    if not any(name.startswith("&conn->lock") for name in found):
        raise LabError("/proc/lock_stat does not show the connection's lock")
    return found


def locks(chosen: Namespace) -> dict[str, dict[str, Totals]]:
    """At the server, on the debug kernel."""
    results = {}
    with boot(chosen, Config(kernel="debug", cpus=2)) as lab:
        server = lab[2]
        for conns in CONNS:
            say(f"locks, conns_per_peer={conns}")
            with running(lab, "new", conns) as traffic:
                server.run(f"cd {TRACING}; : > trace; "
                           "echo 1 > events/o2iblnd/o2ib_cq_completion/enable;"
                           "echo 0 > /proc/lock_stat; "
                           "echo 1 > /proc/sys/kernel/lock_stat")
                for case in BUSY:
                    traffic.measure(CASES[case], dict, 2 * chosen.seconds, 1)
                server.run("echo 0 > /proc/sys/kernel/lock_stat")
                results[f"x{conns}"] = {
                    "completions": completions_by_cpu(server),
                    **lock_counts(server)}
    return results
