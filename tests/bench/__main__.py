# SPDX-License-Identifier: GPL-2.0
import argparse
import json
import os
import signal
import sys
from typing import Any

from labkit import LabError, host

from . import chart, connections, cpus, hosts, operations, report, servers
from .setups import PAIRS, has_stock, have_lustre, say

RESULTS = host.CHECKOUT / "build" / "bench.json"
PARTS = {"cost": (operations.cost, report.cost),
         "verbs": (operations.verbs, report.verbs),
         "memory": (connections.memory, report.memory),
         "profile": (operations.profile, report.profile),
         "storm": (connections.storm, report.storm),
         "shares": (operations.shares, report.shares),
         "server": (servers.server, report.server),
         "router": (servers.router, report.alone),
         "crowd": (servers.crowd, report.crowd),
         "spread": (cpus.spread, report.spread_over),
         "cpus": (cpus.rates, report.rates),
         "locks": (cpus.locks, report.locks)}
USUAL_PARTS = ["cost", "verbs", "memory"]
NEED_LUSTRE = ("memory", "storm", "server", "router")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="make bench ARGS=", description="This driver beside stock, in "
        "the lab. Without Lustre, the load module beside bare verbs.")
    parser.add_argument("--adapter", action="store_true",
                        help="use the lab's adapter, whose own work is not "
                        "counted, in place of Soft-RoCE")
    parser.add_argument("--parts", nargs="+", choices=PARTS,
                        default=USUAL_PARTS,
                        help=f"default: {' '.join(USUAL_PARTS)}")
    parser.add_argument("--setups", nargs="+", choices=PAIRS,
                        default=list(PAIRS))
    parser.add_argument("--crowd", type=int, choices=servers.CROWDS,
                        default=20_000, help="connections of the part 'crowd'")
    hosts.add_options(parser)
    chosen = parser.parse_args()
    hosts.check_options(parser, chosen)
    return chosen


def save(results: dict[str, Any]) -> None:
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    cost = results.get("cost")
    if cost and all("stock" in setups for setups in cost.values()):
        RESULTS.with_suffix(".svg").write_text(
            chart.draw(cost, results["device"]))


def run(chosen: argparse.Namespace) -> None:
    lustre = have_lustre()
    if not lustre:
        say("there is no Lustre tree, so stock is left out")
        chosen.setups = [name for name in chosen.setups if not has_stock(name)]
        chosen.parts = [p for p in chosen.parts if p not in NEED_LUSTRE]
    if not chosen.setups or not chosen.parts:
        raise LabError("nothing that was asked for can run without Lustre")
    results: dict[str, Any] = {
        "traffic": "lst" if lustre else "load",
        "device": "the lab's adapter" if chosen.adapter else "Soft-RoCE"}
    for part in chosen.parts:
        measure, show = PARTS[part]
        results[part] = measure(chosen)
        save(results)
        show(results[part])
        sys.stdout.flush()


def main() -> None:
    chosen = options()
    if chosen.hosts:
        sys.exit(hosts.act(chosen))
    os.environ["O2IB_TEST_MODULES"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run(chosen)
    except LabError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


main()
