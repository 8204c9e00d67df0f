# SPDX-License-Identifier: GPL-2.0
"""What follows every test: reset the nodes, and look for damage."""
import time
from concurrent.futures import ThreadPoolExecutor

from .console import complaint
from .host import LabError
from .lab import Lab
from .node import Node

KMEMLEAK = "/sys/kernel/debug/kmemleak"
# kmemleak reports no object younger than 5 s.
LEAK_AGE = 5.2
RESET_TIMEOUT = 180
SHOWN = 30000


def _scan(node: Node) -> str:
    return node.run(f"echo scan > {KMEMLEAK} && cat {KMEMLEAK}").stdout


def leaks(node: Node) -> str:
    """kmemleak's report on all that was allocated until now."""
    old_enough = time.monotonic() + LEAK_AGE
    # A first scan only takes checksums: an object that has changed since the
    # scan before is taken to be in use.
    _scan(node)
    time.sleep(max(0, old_enough - time.monotonic()))
    # A pointer in transit can hide from one scan. A leak stays.
    return _scan(node) and _scan(node)


def reset(node: Node) -> None:
    node.end_commands()
    for interface in node.addresses:
        node.link(interface, up=True)
    node.run("/lab/reset", timeout=RESET_TIMEOUT)


class Checkup:
    """Each run() answers for the time since the one before, or the boot."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._seen = {node: 0 for node in lab}

    def _examine(self, node: Node) -> list[str]:
        problems = []
        # After a splat the reset may only hang, and the lab is replaced.
        if node.running and not complaint(node.console()[self._seen[node]:]):
            try:
                reset(node)
                if node.kernel == "debug" and (report := leaks(node)):
                    problems.append(f"{node} leaked memory:\n{report[:SHOWN]}")
            except (LabError, OSError) as error:
                problems.append(f"{node} could not be reset: {error}")
        if node.crashed:
            problems.append(f"{node} stopped by itself")

        text = node.console()[self._seen[node]:]
        self._seen[node] += len(text)
        if line := complaint(text):
            problems.insert(0, f"{node}'s kernel complained: {line}")
            # However much came before, the splat itself must be shown.
            text = text[max(0, text.index(line) - SHOWN // 4):][:SHOWN]
        if problems and text:
            problems.append(f"--- console of {node} ---\n{text[-SHOWN:]}")
        return problems

    def run(self) -> list[str]:
        """Reset every node, and return what is wrong."""
        pool = ThreadPoolExecutor(len(self._lab))
        try:
            return sum(pool.map(self._examine, self._lab), [])
        finally:
            # Ctrl-C must not wait for a node that hangs.
            pool.shutdown(wait=False)
