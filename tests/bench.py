# SPDX-License-Identifier: GPL-2.0
"""What "make bench" runs. See docs/performance.md."""
import argparse
import json
import signal
import statistics
import sys
import time
from typing import NamedTuple

from helpers import lnet, load, lst
from labkit import Config, Lab, LabError, host, modules

RESULTS = host.CHECKOUT / "build" / "bench.json"
# An lst RPC carries this much besides its bulk.
RPC_BYTES = 320


class Case(NamedTuple):
    lst: str
    load: str
    concurrency: int


CASES = {
    "ping-1": Case("ping", "--op put --size 160", 1),
    "ping-8": Case("ping", "--op put --size 160", 8),
    **{f"{way}-{size}": Case(f"brw {way} size={size}",
                             f"--op {op} --size {size}", 8)
       for size in ("4K", "64K", "1M")
       for way, op in (("read", "get"), ("write", "put"))}}
SETUPS = ("stock", "new", "no-recorder", "o2ibtop")


class Pair:
    """Two nodes, set up for one way of running."""

    def __init__(self, lab, setup):
        self.nodes = [node for node in lab if node.stock == (setup == "stock")]
        self.lustre = bool(lab.config.lustre)
        self.setup = setup

    def __enter__(self):
        client, server = self.nodes
        for node in self.nodes:
            if self.setup == "no-recorder":
                node.run("modprobe ko2iblnd_trace recorder_kib=0")
            if self.lustre:
                lnet.start(node)
        if self.lustre:
            self.session = lst.Session(client, lnet.nid(client), server,
                                       lnet.nid(server))
            # Reading the count must cost next to nothing itself.
            self.counter = server.spawn(
                "while read; do read -r line < /sys/kernel/debug/lnet/stats; "
                "echo $line; done")
        else:
            load.pair(client, server)
        for node in self.nodes if self.setup == "o2ibtop" else ():
            node.spawn("exec o2ibtop").read_until("all peers", timeout=120)
        return self

    def __exit__(self, kind, *_):
        if kind:
            return
        if self.lustre:
            self.session.check()
            self.session.end()
        for node in self.nodes:
            node.end_commands()
            node.run("/lab/reset")

    def instructions(self):
        return sum(node.instructions() for node in self.nodes)

    def mark(self, case):
        self.counter.writeline("")
        sent, received = map(int, self.counter.readline().split()[7:9])
        return (self.instructions(),
                (sent + received) / (lst.size_of(case.lst) + RPC_BYTES))

    def by_lst(self, case, seconds, repeats):
        batch = self.session.start(case.lst, concurrency=case.concurrency)
        time.sleep(1)
        marks = [self.mark(case)]
        for _ in range(repeats):
            time.sleep(seconds)
            marks.append(self.mark(case))
        self.session.stop(batch)
        self.session.finish(batch)
        return [(after[0] - before[0]) / (after[1] - before[1])
                for before, after in zip(marks, marks[1:])]

    def by_load(self, case, seconds):
        client, server = self.nodes
        before = self.instructions()
        report = json.loads(client.run(
            f"o2ibctl load {server.address} {case.load} --json --seconds "
            f"{seconds} --concurrency {case.concurrency}", timeout=600).stdout)
        return (self.instructions() - before) / report["operations"]

    def measure(self, case, seconds, repeats):
        if self.lustre:
            return self.by_lst(case, seconds, repeats)
        return [self.by_load(case, seconds) for _ in range(repeats)]


def show(results):
    print(f"{'case':<10} {'setup':<12} {'instructions':>12} {'spread':>7} "
          f"{'to stock':>9} {'to new':>7}")
    for case, setups in results.items():
        medians = {name: statistics.median(samples)
                   for name, samples in setups.items()}
        for name, samples in setups.items():
            ratios = [f"{medians[name] / medians[base]:.3f}"
                      if base in medians else "-" for base in ("stock", "new")]
            print(f"{case:<10} {name:<12} {medians[name]:>12,.0f} "
                  f"{(max(samples) - min(samples)) / medians[name]:>7.1%} "
                  f"{ratios[0]:>9} {ratios[1]:>7}")


def options():
    parser = argparse.ArgumentParser(
        prog="make bench ARGS=", description="Guest instructions for each "
        "operation, both nodes added. Without Lustre, of the load module.")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=SETUPS)
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    return parser.parse_args()


def run(chosen, folder):
    config = Config(counted=True)
    _, tree = modules.locate(config.target(1))
    setups = [name for name in chosen.setups if tree or name != "stock"]
    if "stock" in setups:
        config = Config(counted=True, nodes=4, stock=(3, 4))
    results = {case: {} for case in chosen.cases}
    with Lab.up(config, folder) as lab:
        for setup in setups:
            with Pair(lab, setup) as pair:
                for case in chosen.cases:
                    print(f"{setup}: {case}", file=sys.stderr, flush=True)
                    results[case][setup] = pair.measure(
                        CASES[case], chosen.seconds, chosen.repeats)
    return {"traffic": "lst" if tree else "load",
            "instructions_per_operation": results}


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        report = run(options(), host.lab_folder() / "bench")
    except LabError as error:
        sys.exit(f"bench: {error}")
    RESULTS.write_text(json.dumps(report, indent=1) + "\n")
    show(report["instructions_per_operation"])


if __name__ == "__main__":
    main()
