# SPDX-License-Identifier: GPL-2.0
"""One guest."""
import contextlib
import os
import shlex
import socket
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import qemu
from .adapter import Adapter, guest_memory
from .channel import Channel
from .command import TIMEOUT, Command, Result
from .config import Config, address
from .daemon import Daemon
from .host import LabError, connect
from .kernel import get_kernel
from .profile import Profile

BOOT_TIMEOUT = 300

Words = str | Sequence[object]
# Rows, columns and TERM.
Terminal = tuple[int, int, str]


def _shell(command: Words) -> str:
    return command if isinstance(command, str) \
        else shlex.join(map(str, command))


class Node:
    def __init__(self, folder: Path, config: Config, number: int) -> None:
        self.number = number
        self.stock = number in config.stock
        self.kernel = config.target(number).kernel
        self.address = address(number)
        self.addresses = {f"eth{link}": address(number, link)
                          for link in range(1, config.links + 1)}
        # The RDMA device on eth1.
        self.device = "hca0" if config.adapter else "rxe0"
        self.adapters = {name: Adapter(folder, link, self) for link, name
                         in enumerate(self.addresses, 1) if config.adapter}
        self._folder = folder
        self._config = config
        self._qemu = Daemon(folder, f"node{number}")
        self._commands: list[Command] = []

    def __repr__(self) -> str:
        return f"node {self.number}"

    def _file(self, suffix: str) -> Path:
        return self._folder / f"node{self.number}.{suffix}"

    @property
    def running(self) -> bool:
        return self._qemu.pid() is not None

    def _require_running(self) -> None:
        if not self.running:
            raise LabError(f"{self} is not running")

    def console(self) -> str:
        """Everything printed since the lab came up, across restarts."""
        try:
            return self._file("console").read_bytes() \
                .decode(errors="replace").replace("\r", "")
        except FileNotFoundError:
            return ""

    @contextlib.contextmanager
    def booting(self) -> Iterator[None]:
        """Power on at entry, and wait at exit, so that boots can overlap."""
        if self.running:
            raise LabError(f"{self} is already running")
        self._file("killed").unlink(missing_ok=True)
        seen = len(self.console())
        with contextlib.ExitStack() as stack:
            controls, cables = [], []
            for link in range(1, self._config.links + 1):
                control = stack.enter_context(
                    connect(self._folder / f"link{link}.socket"))
                control.send(bytes([self.number]))
                controls.append(control)
                cables += socket.recv_fds(control, 1, 1)[1]
                stack.callback(os.close, cables[-1])
            memory = stack.enter_context(guest_memory(self._config))
            adapters = [stack.enter_context(adapter.plug(memory)).fileno()
                        for adapter in self.adapters.values()]
            argv = qemu.command_line(
                self._config, self.number, get_kernel(self.kernel),
                self._folder / "shared", cables, adapters, memory)
            try:
                self._qemu.start(argv, pass_fds=cables + adapters + memory
                                 + [c.fileno() for c in controls])
                yield
                self._await_agent(seen)
                for control in controls:
                    control.send(b"+")
                self.run("true")
            except BaseException:
                self.kill()
                raise

    def _await_agent(self, seen: int) -> None:
        deadline = time.monotonic() + BOOT_TIMEOUT
        while "lab: ready" not in self.console()[seen:]:
            if not self.running or time.monotonic() > deadline:
                said = self._qemu.log.read_text().strip().splitlines()
                raise LabError(f"{self} did not boot: " + (
                    said[-1] if said else f"see {self._file('console')}"))
            time.sleep(0.05)

    def start(self) -> None:
        with self.booting():
            pass

    def kill(self) -> None:
        """Power off at once."""
        if self.running:
            self._file("killed").touch()
        self._qemu.kill()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        qemu.monitor(self._file("qmp"), "stop")
        try:
            yield
        finally:
            qemu.monitor(self._file("qmp"), "cont")

    @property
    def crashed(self) -> bool:
        return not self.running and not self._file("killed").exists()

    def _require_interface(self, interface: str) -> None:
        if interface not in self.addresses:
            raise LabError(f"{self} has no {interface}, only "
                           + " and ".join(self.addresses))
        self._require_running()

    def link(self, interface: str, up: bool) -> None:
        """Plug or pull a cable."""
        self._require_interface(interface)
        qemu.monitor(self._file("qmp"), "set_link", name=interface, up=up)
        if self.adapters:
            self.adapters[interface].set(port="up" if up else "down")

    def adapter(self, interface: str = "eth1") -> Adapter:
        self._require_interface(interface)
        if not self.adapters:
            raise LabError("this lab has no adapter; see 'up --adapter'")
        return self.adapters[interface]

    def remove_device(self, timeout: float = TIMEOUT) -> None:
        """Take the RDMA device of eth1 away, or with it every adapter."""
        self.run("rmmod o2ib_adapter" if self.adapters
                 else "rdma link delete rxe0", timeout)

    def add_device(self) -> None:
        self.run("modprobe o2ib_adapter" if self.adapters
                 else "rdma link add rxe0 type rxe netdev eth1")

    def use_soft_roce(self) -> None:
        self.run("rmmod o2ib_adapter")
        for index, interface in enumerate(self.addresses):
            self.run(f"rdma link add rxe{index} type rxe netdev {interface}")
        self.device, self.adapters = "rxe0", {}

    def instructions(self) -> int:
        """Since it was powered on, in a lab that is counted."""
        return qemu.monitor(self._file("qmp"), "query-replay")["icount"]

    def profile(self) -> Profile:
        """Its instructions, in a lab that is profiled."""
        return Profile(self._file("profile"))

    def panic(self) -> None:
        """Crash the kernel, and leave the machine on for dump_memory()."""
        seen = len(self.console())
        self.spawn("echo 0 > /proc/sys/kernel/panic; "
                   "echo '<0>lab: a panic is wanted' > /dev/kmsg; "
                   "echo c > /proc/sysrq-trigger")
        deadline = time.monotonic() + TIMEOUT
        while "end Kernel panic" not in self.console()[seen:]:
            if time.monotonic() > deadline:
                raise LabError(f"{self} did not panic")
            time.sleep(0.1)

    def dump_memory(self, path: Path, kind: str) -> None:
        """As "elf", or as "kdump-zlib", which comes flattened."""
        qemu.monitor(self._file("qmp"), "dump-guest-memory", paging=False,
                     protocol=f"file:{path}", format=kind)

    def open(self, command: Words, tty: Terminal | None = None) -> Channel:
        """Start a command, and leave its frames to the caller."""
        self._require_running()
        channel = Channel([self._file(f"port{port}")
                           for port in range(qemu.PORTS)])
        rows, columns, term = tty or (0, 0, "-")
        channel.send(b"R", os.fsencode(
            f"{rows} {columns} {term} {_shell(command)}"))
        return channel

    def spawn(self, command: Words, tty: Terminal | None = None) -> Command:
        started = Command(self.number, _shell(command),
                          self.open(command, tty))
        self._commands.append(started)
        return started

    def run(self, command: Words, timeout: float | None = TIMEOUT,
            check: bool = True, input: str | bytes = b"") -> Result:
        __tracebackhide__ = True
        with Command(self.number, _shell(command),
                     self.open(command)) as running:
            if input:
                running.write(input)
            running.close_stdin()
            return running.wait(timeout, check)

    def unload_lnet(self) -> None:
        """It may have stayed loaded since the test before."""
        self.run("[ ! -e /sys/module/libcfs ] || /lab/reset")

    def end_commands(self) -> None:
        while self._commands:
            self._commands.pop().kill()
