# SPDX-License-Identifier: GPL-2.0
"""The pairs of nodes that take turns. Nodes 1 and 2 have this driver."""
import contextlib
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

from labkit import Config, Lab, host, modules

from .traffic import Floor, Load, Lst, Traffic

PAIRS = {"stock": (3, 4), "new": (1, 2), "new-to-stock": (1, 4),
         "floor": (1, 2), "no-recorder": (1, 2), "o2ibtop": (1, 2)}
# These show the cost of watching, which only a small RPC can.
WATCHED = ("no-recorder", "o2ibtop")


def have_lustre() -> bool:
    return modules.locate(Config().target(1))[1] is not None


def has_stock(setup: str) -> bool:
    return max(PAIRS[setup]) > 2


def say(*words: object) -> None:
    print("bench:", *words, file=sys.stderr, flush=True)


def boot(chosen: Namespace, config: Config, stock: bool = False) -> Lab:
    config = replace(config, adapter=chosen.adapter)
    if stock:
        config = replace(config, nodes=4, stock=(3, 4))
    return Lab.up(config, host.lab_folder() / "bench")


@contextlib.contextmanager
def running(lab: Lab, setup: str, conns: int = 1) -> Iterator[Traffic]:
    nodes = [lab[number] for number in PAIRS[setup]]
    lustre = bool(lab.config.lustre)
    traffic: Traffic
    if setup == "floor":
        traffic = Floor(*nodes, lustre)
    else:
        for node in nodes:
            if setup == "no-recorder":
                node.run("modprobe ko2iblnd_trace recorder_kib=0")
            node.run(f"modprobe ko2iblnd conns_per_peer={conns}")
        traffic = Lst(*nodes) if lustre else Load(*nodes)
    for node in nodes if setup == "o2ibtop" else ():
        node.spawn("exec o2ibtop").read_until("all peers", timeout=120)
    yield traffic
    traffic.end()
