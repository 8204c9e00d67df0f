# SPDX-License-Identifier: GPL-2.0
"""The lab's adapter, from outside. See docs/dev/adapter.md."""
import contextlib
import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .config import Config
from .host import CHECKOUT, LabError, cached, call, connect, digest

if TYPE_CHECKING:
    from .node import Node

SOURCE = CHECKOUT / "tests/adapter"
CALM = {"delay": 0, "loss": 0, "region_delay": 0, "recv_status": 0,
        "lose_handshake": 0}


def program() -> Path:
    """The process that does the adapters' work, compiled on first use."""
    files = [SOURCE / "abi.h", *sorted(SOURCE.glob("host/*"))]
    key = digest([path.read_bytes() for path in files])
    return cached(f"adapter-{key}", lambda folder: call(
        "gcc", "-O2", "-Wall", "-Wextra", "-D_GNU_SOURCE", "-o",
        folder / "adapter", *SOURCE.glob("host/*.c"))) / "adapter"


@contextlib.contextmanager
def guest_memory(config: Config) -> Iterator[list[int]]:
    """A file for each NUMA node, if an adapter must reach it."""
    with contextlib.ExitStack() as stack:
        files = []
        for _ in range(config.numa if config.adapter else 0):
            files.append(os.memfd_create("guest"))
            stack.callback(os.close, files[-1])
            os.ftruncate(files[-1], config.memory // config.numa << 20)
        yield files


class Adapter:
    def __init__(self, folder: Path, link: int, node: "Node") -> None:
        self.name = f"hca{link - 1}"
        self._socket = folder / f"adapter{link}.socket"
        self._node = node
        self._changed = False

    def plug(self, memory: list[int]) -> socket.socket:
        """The connection for QEMU."""
        client = connect(self._socket)
        socket.send_fds(client, [f"{self._node.number} plug 0".encode()],
                        memory)
        return client

    def ask(self, name: str, value: object) -> None:
        setting = f"{name}={value}"
        if not re.fullmatch(r"\w{1,31}=[\w.-]{1,31}", setting, re.ASCII):
            raise LabError(f"{setting!r} is not NAME=VALUE")
        self._changed |= name == "fatal"
        with connect(self._socket) as client:
            client.send(f"{self._node.number} {name} {value}".encode())
            answer = client.recv(4096).decode()
        if answer != "ok":
            raise LabError(answer or "the adapter's process has ended")

    def set(self, **settings: object) -> None:
        for name, value in settings.items():
            self.ask(name, value)

    def calm(self) -> None:
        self.set(**CALM)

    def reload(self, **parameters: object) -> None:
        """Remove the node's adapters, and add them with these parameters."""
        self._changed = bool(parameters)
        self._node.run("rmmod o2ib_adapter && modprobe o2ib_adapter "
                       + " ".join(f"{name}={value}"
                                  for name, value in parameters.items()))

    def restore(self) -> None:
        """Undo a death, or other parameters."""
        if self._changed:
            self.reload()

    def counters(self) -> dict[str, int]:
        lines = self._node.run(
            f"cd /sys/class/infiniband/{self.name}/ports/1/hw_counters && "
            "for name in *; do read -r value < $name; echo $name $value; done"
        ).stdout.splitlines()
        return {name: int(value) for name, value in map(str.split, lines)}
