# SPDX-License-Identifier: GPL-2.0
"""What follows every test: reset the nodes, and look for damage."""
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from .console import complaint
from .host import LabError
from .lab import Lab
from .leaks import LeakHunt
from .node import Node

RESET_TIMEOUT = 180
SHOWN = 30000


def reset(node: Node, keep_lnet: bool = True) -> None:
    node.end_commands()
    for interface in node.addresses:
        node.link(interface, up=True)
    for adapter in node.adapters.values():
        adapter.calm()
    node.run("/lab/reset" + " --keep-lnet" * keep_lnet, timeout=RESET_TIMEOUT)
    for adapter in node.adapters.values():
        adapter.restore()


class Checkup:
    """Each run() answers for the time since the one before, or the boot."""

    def __init__(self, lab: Lab, hunt: LeakHunt) -> None:
        self._lab = lab
        self._hunt = hunt
        self._seen = {node: 0 for node in lab}

    def _examine(self, test: str, last: bool, node: Node) -> list[str]:
        problems = []
        # After a splat the reset may only hang, and the lab is replaced.
        if node.running and not complaint(node.console()[self._seen[node]:]):
            try:
                reset(node, keep_lnet=not last)
                if node.kernel == "debug":
                    self._hunt.test_ended(test, node)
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

    def run(self, test: str, last: bool) -> list[str]:
        """Reset every node, and return what is wrong."""
        pool = ThreadPoolExecutor(len(self._lab))
        try:
            examine = partial(self._examine, test, last)
            return sum(pool.map(examine, self._lab), [])
        finally:
            # Ctrl-C must not wait for a node that hangs.
            pool.shutdown(wait=False)
