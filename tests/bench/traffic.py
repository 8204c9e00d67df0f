# SPDX-License-Identifier: GPL-2.0
"""Steady traffic between two nodes, and what each operation of it costs."""
import json
import time
from collections.abc import Callable

from helpers import lnet, load, lst
from helpers.wait import until
from labkit import LabError, Node

from .cases import Case
from .meters import Meter, Reader, Totals

# An lst RPC carries this much besides its bulk.
RPC_BYTES = 320
FLOOR = "/sys/module/o2ib_floor/parameters"


def per_operation(before: Totals, after: Totals, operations: float) -> Totals:
    if operations <= 0:
        raise LabError("the traffic stood still for a whole sample")
    return {name: (total - before.get(name, 0)) / operations
            for name, total in after.items()}


def sample(meter: Meter, done: Callable[[], float], seconds: float,
           repeats: int) -> list[Totals]:
    time.sleep(1)
    marks = [(done(), meter())]
    for _ in range(repeats):
        time.sleep(seconds)
        marks.append((done(), meter()))
    return [per_operation(before, after, last - first)
            for (first, before), (last, after) in zip(marks, marks[1:])]


class Traffic:
    def __init__(self, client: Node, server: Node) -> None:
        self.client = client
        self.server = server
        self.nodes = client, server

    def measure(self, case: Case, meter: Meter, seconds: float,
                repeats: int) -> list[Totals]:
        raise NotImplementedError

    def end(self) -> None:
        for node in self.nodes:
            node.end_commands()
            node.run("/lab/reset")


class Lst(Traffic):
    def __init__(self, client: Node, server: Node,
                 router: Node | None = None) -> None:
        super().__init__(client, server)
        target = lnet.nid(server)
        if router:
            target = lnet.route(client, router, server, ("o2ib", "eth1"),
                                ("o2ib1", "eth2"))
        else:
            lnet.start_all(self.nodes)
        self.session = lst.Session(client, lnet.nid(client), server, target)
        self.stats = Reader(server, "/sys/kernel/debug/lnet/stats")

    def measure(self, case: Case, meter: Meter, seconds: float,
                repeats: int) -> list[Totals]:
        def done() -> float:
            return sum(map(int, self.stats()[7:9])) / (case.size + RPC_BYTES)

        batch = self.session.start(case.lst, concurrency=case.concurrency)
        samples = sample(meter, done, case.seconds(seconds), repeats)
        self.session.stop(batch)
        self.session.finish(batch)
        return samples

    def end(self) -> None:
        self.session.check()
        self.session.end()
        super().end()


class Load(Traffic):
    def __init__(self, client: Node, server: Node) -> None:
        super().__init__(client, server)
        load.pair(client, server)

    def measure(self, case: Case, meter: Meter, seconds: float,
                repeats: int) -> list[Totals]:
        samples = []
        for _ in range(repeats):
            before = meter()
            report = json.loads(self.client.run(
                f"o2ibctl load {self.server.address} {case.load} --json "
                "--no-verify "
                f"--seconds {round(case.seconds(seconds))} "
                f"--concurrency {case.concurrency}", timeout=600).stdout)
            samples.append(
                per_operation(before, meter(), report["operations"]))
        return samples


class Floor(Traffic):
    def __init__(self, client: Node, server: Node, like_lst: bool) -> None:
        super().__init__(client, server)
        self.like_lst = like_lst
        self.count = Reader(client, f"{FLOOR}/operations")

    def load(self, case: Case) -> None:
        script = case.lst_floor if self.like_lst else case.load_floor
        for node in self.server, self.client:
            node.run(f"modprobe o2ib_floor address={self.server.address} "
                     f"server={int(node is self.server)} script={script} "
                     f"size={case.size or 1} lanes={case.concurrency}")
        until(self.done, "the floor's traffic did not start")

    def done(self) -> int:
        return int(self.count()[0])

    def measure(self, case: Case, meter: Meter, seconds: float,
                repeats: int) -> list[Totals]:
        self.load(case)
        samples = sample(meter, self.done, case.seconds(seconds), repeats)
        for node in self.nodes:
            if int(node.run(f"cat {FLOOR}/errors").stdout):
                raise LabError(f"the floor had errors on {node}")
        for node in self.nodes:
            node.run("rmmod o2ib_floor")
        return samples
