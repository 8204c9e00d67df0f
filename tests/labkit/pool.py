# SPDX-License-Identifier: GPL-2.0
"""Turns a test's needs into a lab, reusing the last one where it can."""
import fcntl
from pathlib import Path
from typing import Any

from . import modules
from .checkup import Checkup
from .config import Config
from .host import LabError
from .kernel import get_kernel
from .lab import Lab
from .lustre import find_tree


class Unavailable(LabError):
    """This host lacks something optional that a test needs."""


def resolve(lustre: bool | str | None = None, **needs: Any) -> Config:
    """The Config for the arguments of a "lab" mark."""
    config = Config(**needs)
    if lustre is False:
        return Config(lustre="", **needs)
    wanted = lustre if isinstance(lustre, str) else ""
    release = get_kernel(config.kernel).release
    tree = find_tree(release, wanted)
    if not tree and (lustre or config.stock):
        name = f"Lustre {wanted}".strip()
        raise Unavailable(f"no {name} tree is built for {release}")
    return Config(lustre=str(tree or ""), **needs)


def order(lustre: bool | str | None = None, **needs: Any) -> str:
    """Equal for needs that share a lab, and found without fetching kernels."""
    tree = "" if lustre is None or lustre is True else str(lustre)
    return repr(Config(lustre=tree, **needs))


class Pool:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._lab: Lab | None = None
        self._built: set[tuple[str, str | None]] = set()
        self._failed: dict[Config, LabError] = {}
        self._lock = (folder / "pool.lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LabError(f"another test run is using {folder}; "
                           "set O2IB_LAB_DIR") from None

    def acquire(self, config: Config) -> Lab:
        if config in self._failed:
            raise LabError(f"as before, {self._failed[config]}")
        if self._lab and self._lab.config == config \
                and all(node.running for node in self._lab):
            return self._lab
        self.discard()
        build = (config.kernel, config.lustre)
        if build not in self._built:
            try:
                modules.build(config)
            except LabError as error:
                self._failed[config] = error
                raise
            self._built.add(build)
        self._lab = Lab.up(config, self._folder, build=False)
        self._checkup = Checkup(self._lab)
        return self._lab

    def release(self) -> list[str]:
        """Make the lab ready for the next test, and return what is wrong."""
        problems = self._checkup.run()
        if problems:
            self.discard()
        return problems

    def discard(self) -> None:
        self._lab = None
        Lab.stop(self._folder)
