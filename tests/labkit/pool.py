# SPDX-License-Identifier: GPL-2.0
"""Turns a test's needs into a lab, reusing the last one where it can."""
import fcntl
import os
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import modules
from .checkup import Checkup
from .config import Config, Target
from .host import LabError
from .kernel import get_kernel
from .lab import Lab
from .leaks import LeakHunt
from .lustre import find_tree

# Most often the default tree too, so that tests which name it share its labs.
USUAL_TREE = "2.17"


class Unavailable(LabError):
    """This host lacks something optional that a test needs."""


def _with_device(adapter: bool | str = False, **needs: Any) -> Config:
    """A test that says "preferred" also runs on Soft-RoCE."""
    config = Config(frozen=True, **needs)
    if adapter == "preferred":
        adapter = os.environ.get("O2IB_LAB_SOFT_ROCE") != "1"
    return replace(config, adapter=bool(adapter) and config.can_have_adapter)


def resolve(lustre: bool | str | None = None, **needs: Any) -> Config:
    """The Config for the arguments of a "lab" mark."""
    for name in "kernel", "ofed":
        path = needs.get(name, "")
        if os.path.isabs(path) and not os.path.exists(path):
            raise Unavailable(f"{path} is not built; see docs/dev/lab.md")
    config = _with_device(**needs)
    if needs.get("adapter") is True and not config.adapter:
        raise Unavailable("this kernel or mode cannot have the lab's adapter")
    wanted = lustre if isinstance(lustre, str) else ""
    for target, numbers in config.targets().items():
        target.arch.require()
        release = get_kernel(target.kernel).release
        tree = None if lustre is False \
            else find_tree(release, wanted, target.ofed)
        stock = lustre is not False and set(numbers) & set(config.stock)
        if not tree and (lustre or stock):
            name = f"Lustre {wanted}".strip()
            raise Unavailable(f"no {name} tree is built for {release}"
                              + (target.ofed and f" and {target.ofed}"))
        config = config.with_tree(target.arch, tree)
    return config


def order(lustre: bool | str | None = None, **needs: Any) -> str:
    """Equal for needs that share a lab, and found without fetching kernels."""
    tree = "" if lustre in (None, True, USUAL_TREE) else str(lustre)
    config = _with_device(lustre=tree, **needs)
    device = "adapter" if config.adapter else "soft-roce"
    return f"{replace(config, adapter=False)} {device}"


class Pool:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._lab: Lab | None = None
        self.spent = False
        self.hunt = LeakHunt()
        self.leaks: list[tuple[str, str]] = []
        self._builder = ThreadPoolExecutor(1)
        self._builds: dict[Target, Future[None]] = {}
        self._lock = (folder / "pool.lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LabError(f"another test run is using {folder}; "
                           "set O2IB_LAB_DIR") from None

    def prepare(self, config: Config) -> None:
        """Queue its builds. The first is waited for, as a test may run make
        too. The others make way for the guests."""
        for target in config.targets():
            if target not in self._builds:
                first = not self._builds
                self._builds[target] = self._builder.submit(
                    modules.build, target, spare_time=not first)
                if first:
                    wait([self._builds[target]])

    def acquire(self, config: Config) -> Lab:
        if self._lab and all(node.running for node in self._lab):
            # It saves a boot and a leak scan, which take over a minute.
            if config.kernel == "debug" and self._lab.config.adapter \
                    and replace(self._lab.config, adapter=False) == config:
                self._lab.use_soft_roce()
            if self._lab.config == config:
                return self._lab
        self.discard()
        self.prepare(config)
        for target in config.targets():
            self._builds[target].result()
        self._lab = Lab.up(config, self._folder, build=False)
        self._checkup = Checkup(self._lab, self.hunt)
        return self._lab

    def release(self, test: str, last: bool) -> list[str]:
        """Make the lab ready for the next test, and return what is wrong."""
        problems = self._checkup.run(test, last or self.spent)
        if problems or self.spent:
            self.discard()
        return problems

    def scan(self) -> None:
        """Add to self.leaks what the tests since the last scan have lost."""
        self.leaks += self.hunt.scan()

    def discard(self, scan: bool = True) -> None:
        try:
            if scan:
                self.scan()
        finally:
            self._lab = None
            self.spent = False
            Lab.stop(self._folder)

    def close(self, scan: bool) -> None:
        self._builder.shutdown(wait=False, cancel_futures=True)
        self.discard(scan)
