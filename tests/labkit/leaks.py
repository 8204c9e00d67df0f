# SPDX-License-Identifier: GPL-2.0
"""kmemleak, whose scans are slow: one serves several tests."""
import re
import time
from concurrent.futures import ThreadPoolExecutor

from .host import LabError
from .node import Node

KMEMLEAK = "/sys/kernel/debug/kmemleak"
# kmemleak reports no object younger than 5 s.
LEAK_AGE = 5.2
# What Lustre 2.17's ptlrpc loses on any driver: the sysfs path of each
# service, and the reference count that its module makes as it loads. Frames
# of a module that has gone are bare addresses, so they are only counted.
LUSTRES_OWN = re.compile(
    r"  /fs/lustre/(?s:.*)\n +kobject_get_path\+|"
    r"\n +percpu_ref_init\+(.*\n){3} +do_one_initcall\+")


def entries(report: str) -> list[str]:
    """The lost objects of a report, but for Lustre's own."""
    return [entry
            for entry in re.split(r"(?m)^(?=unreferenced object)", report)[1:]
            if not LUSTRES_OWN.search(entry)]


def _scan(node: Node) -> str:
    return node.run(f"echo scan > {KMEMLEAK} && cat {KMEMLEAK}").stdout


def _leaks(node: Node) -> list[str]:
    """kmemleak's entry for each object that is newly lost."""
    old_enough = time.monotonic() + LEAK_AGE
    # A first scan only takes checksums: an object that has changed since the
    # scan before is taken to be in use.
    _scan(node)
    time.sleep(max(0, old_enough - time.monotonic()))
    # A pointer in transit can hide from one scan. A leak stays.
    report = _scan(node) and _scan(node)
    node.run(f"echo clear > {KMEMLEAK}")
    return entries(report)


class LeakHunt:
    """Puts each leak down to the test during which it was allocated."""

    def __init__(self) -> None:
        # By node and test, the node's jiffies when the test was over.
        self._ends: dict[Node, dict[str, int]] = {}

    def awaits(self, test: str) -> bool:
        """Whether the test has ended since the last scan."""
        return any(test in ends for ends in self._ends.values())

    def test_ended(self, test: str, node: Node) -> None:
        line = node.run("grep -m1 ^jiffies: /proc/timer_list").stdout
        self._ends.setdefault(node, {})[test] = int(line.split()[1])

    def _blame(self, node: Node) -> list[tuple[str, str]]:
        ends = self._ends[node]
        last = list(ends)[-1]
        try:
            lost = _leaks(node)
        except (LabError, OSError) as error:
            return [(last, f"{node} could not be scanned for leaks: {error}")]

        def culprit(entry: str) -> str:
            born = int(re.findall(r"jiffies (\d+)", entry)[0])
            return next((test for test in ends if born <= ends[test]), last)

        return [(culprit(entry), f"{node} leaked memory:\n{entry}")
                for entry in lost]

    def scan(self) -> list[tuple[str, str]]:
        """Each problem, with the test that caused it."""
        pool = ThreadPoolExecutor()
        try:
            return sum(pool.map(self._blame, list(self._ends)), [])
        finally:
            self._ends = {}
            # Ctrl-C must not wait for a node that hangs.
            pool.shutdown(wait=False)
