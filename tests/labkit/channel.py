# SPDX-License-Identifier: GPL-2.0
"""One command's connection to a guest's agent. agent.c has the protocol."""
import contextlib
import fcntl
import os
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

from .host import LabError, connect

START, END, ESCAPE = b"\xf5", b"\xf6", b"\xf7"
ESCAPED = [(byte, ESCAPE + bytes([byte[0] ^ 0x80]))
           for byte in (ESCAPE, START, END)]


def _claim(ports: list[Path]) -> tuple[Path, int]:
    for port in ports:
        lock = os.open(f"{port}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return port, lock
        except BlockingIOError:
            os.close(lock)
    raise LabError(f"a node runs at most {len(ports)} commands at once")


class Channel:
    def __init__(self, ports: list[Path]) -> None:
        self._id = os.urandom(4).hex().encode()
        self._sending = threading.RLock()
        port, self._lock = _claim(ports)
        try:
            self._socket = connect(port)
        except OSError:
            os.close(self._lock)
            raise

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        for byte, escaped in ESCAPED:
            payload = payload.replace(byte, escaped)
        # If the node has died, the reader reports it.
        with self._sending, contextlib.suppress(OSError):
            self._socket.sendall(START + kind + self._id + payload + END)

    def frames(self) -> Iterator[tuple[bytes, bytes]]:
        """This command's frames, until the connection ends."""
        rest = b""
        with contextlib.suppress(ConnectionError):
            while data := self._socket.recv(1 << 16):
                *frames, rest = (rest + data).split(END)
                for frame in frames:
                    frame = frame.rpartition(START)[2]
                    for byte, escaped in reversed(ESCAPED):
                        frame = frame.replace(escaped, byte)
                    if frame[1:9] == self._id:
                        yield frame[:1], frame[9:]

    def hang_up(self) -> None:
        """End frames(), from any thread. The agent ends the command."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        with self._sending:
            self._socket.close()
        os.close(self._lock)
