# SPDX-License-Identifier: GPL-2.0
"""Joins a guest command to this process's own streams and terminal."""
import contextlib
import os
import shutil
import signal
import sys
import termios
import threading
import tty
from collections.abc import Iterator

from .channel import Channel
from .host import LabError
from .node import Node, Words


def _size() -> tuple[int, int]:
    columns, rows = shutil.get_terminal_size()
    return rows, columns


@contextlib.contextmanager
def _terminal(channel: Channel) -> Iterator[None]:
    signal.signal(signal.SIGWINCH,
                  lambda *_: channel.send(b"W", b"%d %d" % _size()))
    with contextlib.ExitStack() as stack:
        if os.isatty(0):
            stack.callback(termios.tcsetattr, 0, termios.TCSADRAIN,
                           termios.tcgetattr(0))
            tty.setraw(0)
        yield


def _pass_input(channel: Channel, close: bool) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(0, 1 << 14):
            channel.send(b"I", data)
    if close:
        channel.send(b"C")


def relay(node: Node, command: Words, pty: bool, stdin: bool) -> int:
    term = os.environ.get("TERM") or "xterm"
    channel = node.open(command, (*_size(), term) if pty else None)
    with _terminal(channel) if pty else contextlib.nullcontext():
        try:
            if pty or stdin:
                threading.Thread(target=_pass_input, daemon=True,
                                 args=(channel, stdin)).start()
            else:
                channel.send(b"C")
            for kind, payload in channel.frames():
                if kind == b"X":
                    return int(payload)
                stream = sys.stdout if kind == b"O" else sys.stderr
                stream.buffer.write(payload)
                stream.buffer.flush()
        except BaseException:
            # Sooner than the agent would, once it is sure that we are gone.
            channel.send(b"S", b"%d" % signal.SIGKILL)
            raise
    raise LabError(f"{node} stopped while the command ran")
