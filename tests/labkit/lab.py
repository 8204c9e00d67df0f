# SPDX-License-Identifier: GPL-2.0
"""A set of guests, whose state is a folder, so any process can use it."""
import contextlib
import dataclasses
import json
import shutil
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import adapter, host, initramfs, modules
from .config import Config, Target
from .daemon import Daemon
from .host import LabError
from .kernel import get_kernel
from .lustre import STOCK, Contents
from .node import Node


def _state(folder: Path | None) -> Path:
    # A subfolder, since "up" empties it and the folder may be the user's.
    return (folder or host.lab_folder()).resolve() / "o2ib-lab"


def _daemons(state: Path) -> list[Daemon]:
    return [Daemon(state, record.stem)
            for record in sorted(state.glob("*.pid"), reverse=True)]


def _stop(state: Path) -> None:
    for daemon in _daemons(state):
        daemon.kill()


def _prepare_nodes(state: Path, config: Config, target: Target,
                   numbers: list[int]) -> Path | None:
    """Write what these nodes boot from, and return their Lustre tree."""
    kernel = get_kernel(target.kernel)
    built, tree = modules.locate(target)
    contents = Contents(tree, bool(target.ofed)) if tree else None
    folder = state / Path(target.kernel).name
    ours = modules.snapshot_ours(built, folder / "built", target.arch)
    lustre = modules.snapshot_lustre(contents.modules, kernel, target.arch) \
        if contents else []
    ofed = modules.snapshot_ofed(target.ofed, target.arch)
    layouts: dict[bool, Path] = {}
    for number in numbers:
        stock = number in config.stock
        if stock and not (contents and STOCK in contents.modules):
            raise LabError("a stock node needs a Lustre tree with ko2iblnd "
                           f"built for {kernel.release}")
        if stock not in layouts:
            layouts[stock] = modules.lay_out(
                folder / ("stock" if stock else "ours"), kernel, ours, lustre,
                ofed, stock)
        initramfs.write(state / f"node{number}.initramfs",
                        config.with_tree(target.arch, tree), number, kernel,
                        layouts[stock], contents)
    return tree


def _save(state: Path, config: Config) -> None:
    (state / "config.json").write_text(json.dumps(dataclasses.asdict(config)))


def _prepare(state: Path, config: Config) -> None:
    shutil.rmtree(state, ignore_errors=True)
    state.mkdir(mode=0o700)
    (state / "shared").mkdir()
    for target, numbers in config.targets().items():
        config = config.with_tree(
            target.arch, _prepare_nodes(state, config, target, numbers))
    _save(state, config)


def _serve(state: Path, name: str, program: Path, argument: int) -> None:
    with socket.socket(socket.AF_UNIX) as listener, \
            host.short_path(state / f"{name}.socket") as path:
        listener.bind(path)
        listener.listen()
        Daemon(state, name).start([str(program), str(argument)],
                                  listener.fileno())


class Lab:
    """Lab() attaches to the lab that is up; Lab.up() starts one."""

    def __init__(self, folder: Path | None = None) -> None:
        state = _state(folder)
        try:
            self.config = Config(
                **json.loads((state / "config.json").read_text()))
        except FileNotFoundError:
            raise LabError("no lab is up; run 'tests/lab up'") from None
        self.folder = state.parent
        # The guests have it as /shared.
        self.shared = state / "shared"
        self.nodes = [Node(state, self.config, number)
                      for number in range(1, self.config.nodes + 1)]

    @classmethod
    def up(cls, config: Config = Config(), folder: Path | None = None,
           build: bool = True) -> "Lab":
        state = _state(folder)
        with host.locked(state.with_suffix(".lock")):
            if any(daemon.pid() for daemon in _daemons(state)):
                raise LabError("a lab is already up; run 'tests/lab down'")
            for target in config.targets():
                target.arch.require()
            for target in config.targets() if build else ():
                modules.build(target)
            _prepare(state, config)
            lab = cls(folder)
            try:
                for link in range(1, config.links + 1):
                    _serve(state, f"link{link}", host.helper("segment"),
                           config.nodes)
                    if config.adapter:
                        _serve(state, f"adapter{link}", adapter.program(),
                               link)
                with contextlib.ExitStack() as boots:
                    for node in lab:
                        boots.enter_context(node.booting())
            except BaseException:
                _stop(state)
                raise
        return lab

    @staticmethod
    def stop(folder: Path | None = None) -> None:
        """End the folder's lab, if there is one. Its consoles stay."""
        state = _state(folder)
        with host.locked(state.with_suffix(".lock")):
            _stop(state)

    def use_soft_roce(self) -> None:
        """Leave the adapters unused from now on. No node can start again."""
        self.config = dataclasses.replace(self.config, adapter=False)
        _save(_state(self.folder), self.config)
        with ThreadPoolExecutor() as threads:
            list(threads.map(Node.use_soft_roce, self))

    def down(self) -> None:
        self.stop(self.folder)

    @property
    def is_up(self) -> bool:
        return any(daemon.pid() for daemon in _daemons(_state(self.folder)))

    def __getitem__(self, number: int) -> Node:
        if not 1 <= number <= len(self.nodes):
            raise LabError(f"no node {number}; the lab has {len(self.nodes)}")
        return self.nodes[number - 1]

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.down()
