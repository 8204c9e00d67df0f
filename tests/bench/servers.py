# SPDX-License-Identifier: GPL-2.0
"""One node's own cost: a server with many connections, and a router."""
import math
import time
from argparse import Namespace
from statistics import median

from helpers.crowd import PER_NODE, Crowd
from labkit import Config, Lab, Node, host

from . import meters
from .cases import CASES
from .connections import reset, spare_bytes
from .meters import Totals
from .operations import Samples
from .setups import PAIRS, boot, say
from .traffic import Lst, per_operation, sample

SERVER_CONNS = 1000
# Of a crowd's RPCs. The pools grow in the first few, and the last three count.
ROUNDS = 8
# Connections, and the MiB of a guest for them.
CROWDS = {4000: 2048, 20_000: 2048, 100_000: 8192}
# The most in a second. A busy guest runs 30 million or more.
IDLE_INSTRUCTIONS = 10_000_000
# Client, router and server. Nodes 1 to 3 have this driver.
ROUTES = {"stock": (4, 5, 6), "new": (1, 2, 3), "new-to-stock": (4, 2, 6)}
TOOLS = {"status": "o2ibctl status", "peers": "o2ibctl peers",
         "scrape": "o2ibctl export --textfile - --peers 250000",
         "o2ibtop": "o2ibtop --view conns --count 2 --interval 0.1"}
PEAK_KIB = ("/usr/bin/python3 -Sc 'import os, sys; "
            "_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], "
            "sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_OPEN, 1, "
            "os.devnull, os.O_WRONLY, 0)]), 0); print(used.ru_maxrss); "
            "sys.exit(bool(status))' ")


def server(chosen: Namespace) -> Samples:
    """The clients are bare verbs, which talk as stock does."""
    results = {}
    config = Config(counted=True, profiled=True, memory=3072)
    with boot(chosen, config, stock=True) as lab:
        for setup in "stock", "new":
            say(setup, f"a server with {SERVER_CONNS} connections")
            client, node = (lab[number] for number in PAIRS[setup])
            traffic = Lst(client, node)
            node.run("lnetctl set discovery 0")
            # The server gets its buffers with a test, which need not run.
            traffic.session.lst(
                "add_batch idle", "add_test --batch idle --from clients "
                f"--to servers --concurrency {SERVER_CONNS} ping")
            crowd = Crowd(client, node, SERVER_CONNS, "lst")
            crowd.connected()
            crowd.start(SERVER_CONNS)
            results[setup] = sample(
                meters.both(meters.cost([node]), meters.owners([node])),
                lambda: crowd.state()["answered"],
                3 * chosen.seconds, chosen.repeats)
            crowd.stop()
            for each in client, node:
                each.kill()
    return {f"ping-{SERVER_CONNS}": results}


def router(chosen: Namespace) -> Samples:
    config = Config(counted=True, nodes=6, links=2, stock=(4, 5, 6),
                    adapter=chosen.adapter)
    results: Samples = {}
    with Lab.up(config, host.lab_folder() / "bench") as lab:
        for setup, numbers in ROUTES.items():
            client, node, far = (lab[number] for number in numbers)
            traffic = Lst(client, far, node)
            meter = meters.cost([node])
            for case in "read-1M", "write-1M":
                say(setup, "a router,", case)
                results.setdefault(case, {})[setup] = traffic.measure(
                    CASES[case], meter, chosen.seconds, chosen.repeats)
            traffic.end()
            reset([node])
    return results


def tool_costs(node: Node) -> Totals:
    costs = {}
    for name, command in TOOLS.items():
        before = node.instructions()
        costs[f"{name}_KiB"] = int(
            node.run(PEAK_KIB + command, timeout=1800).stdout)
        costs[f"{name}_instructions"] = node.instructions() - before
    return costs


def round_of(crowd: Crowd, meter: meters.Meter, at_once: int) -> float:
    total = max(at_once, 20_000)
    start = meter()
    crowd.run(at_once, total)
    return per_operation(start, meter(), total)["instructions"]


def outwait_repeats(node: Node) -> None:
    """Its kernel can be minutes behind with repeated handshake packets."""
    before = 0
    while (now := node.instructions()) > before + IDLE_INSTRUCTIONS:
        before = now
        time.sleep(1)


def nodes_for(clients: int) -> int:
    return math.ceil(clients / PER_NODE)


def crowd_of(lab: Lab, count: int) -> Totals:
    node, *others = lab
    clients = others[:nodes_for(count)]
    node.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    free, meter = spare_bytes(node), meters.cost([node])
    start = meter()
    crowd = Crowd(clients, node, count)
    state = crowd.connected()
    seconds = meter()["seconds"] - start["seconds"]
    outwait_repeats(node)
    dialled = per_operation(start, meter(), count)
    say(f"{count} connections are open")
    totals = {"connections": count, "redials": state["redials"],
              "most_calling_at_one_time": crowd.most_calling,
              "seconds_to_connect": seconds,
              "instructions_to_connect_one": dialled["instructions"],
              "bytes_for_one": (free - spare_bytes(node)) / count}
    for name, at_once in ("8_at_once", 8), ("all_at_once", count):
        costs = [round_of(crowd, meter, at_once) for _ in range(ROUNDS)]
        totals[f"instructions_for_an_RPC_{name}"] = median(costs[-3:])
        totals[f"the_same_in_the_dearest_round_{name}"] = max(costs)
    state = crowd.state()
    totals["bytes_for_one_after_that"] = (free - spare_bytes(node)) / count
    totals["messages_lost"] = state["sent"] - state["answered"]
    totals["connections_lost"] = state["lost"]
    return totals | tool_costs(node)


def crowd(chosen: Namespace) -> dict[str, Totals]:
    """Each sends a request as it opens."""
    config = Config(counted=True, memory=CROWDS[chosen.crowd],
                    nodes=1 + nodes_for(chosen.crowd))
    with boot(chosen, config) as lab:
        few = crowd_of(lab, SERVER_CONNS)
        reset(lab.nodes)
        return {"few": few, "many": crowd_of(lab, chosen.crowd)}
