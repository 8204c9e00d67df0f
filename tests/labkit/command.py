# SPDX-License-Identifier: GPL-2.0
"""A command running in a guest, and its result."""
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass

from .channel import Channel
from .host import LabError

TIMEOUT = 120.0


def _text(data: bytes | bytearray) -> str:
    return data.decode(errors="replace")


@dataclass
class Result:
    node: int
    args: str
    returncode: int | None
    stdout: str
    stderr: str

    def describe(self, what: str) -> str:
        text = f"node {self.node}: {what}: {self.args}"
        for name in ("stdout", "stderr"):
            if output := getattr(self, name).rstrip():
                text += f"\n--- {name} ---\n{output[-20000:]}"
        return text

    def check_returncode(self) -> None:
        if self.returncode:
            raise CommandFailed(self, f"exit status {self.returncode}")


class CommandFailed(LabError):
    def __init__(self, result: Result, what: str) -> None:
        super().__init__(result.describe(what))
        self.result = result


class CommandTimeout(CommandFailed):
    pass


class Command:
    """Output is collected as it comes, so the guest never waits for a test."""

    def __init__(self, node: int, args: str, channel: Channel) -> None:
        self.node = node
        self.args = args
        self.returncode: int | None = None
        self._channel = channel
        self._output = {b"O": bytearray(), b"E": bytearray()}
        self._read = {b"O": 0, b"E": 0}
        self._ended = False
        self._changed = threading.Condition()
        threading.Thread(target=self._collect, daemon=True).start()

    def __enter__(self) -> "Command":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _collect(self) -> None:
        try:
            for kind, payload in self._channel.frames():
                if kind == b"X":
                    self.returncode = int(payload)
                    break
                with self._changed:
                    self._output[kind] += payload
                    self._changed.notify_all()
        finally:
            self._channel.close()
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _await(self, ready: Callable[[], bool], timeout: float | None,
               what: str) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: ready() or self._ended,
                                          timeout):
                raise CommandTimeout(self.result(),
                                     f"no {what} in {timeout:g} s")
            if not ready():
                why = "lost the node" if self.returncode is None \
                    else f"exit status {self.returncode} with no {what}"
                raise CommandFailed(self.result(), why)

    def result(self) -> Result:
        """All the output so far, including lines that were already read."""
        with self._changed:
            return Result(self.node, self.args, self.returncode,
                          *map(_text, self._output.values()))

    def write(self, data: str | bytes) -> None:
        self._channel.send(b"I", data.encode() if isinstance(data, str)
                           else data)

    def writeline(self, line: str) -> None:
        self.write(line + "\n")

    def close_stdin(self) -> None:
        self._channel.send(b"C")

    def _take(self, text: bytes, timeout: float | None, stderr: bool) -> str:
        kind = b"E" if stderr else b"O"
        output, start = self._output[kind], self._read[kind]
        self._await(lambda: output.find(text, start) >= 0, timeout,
                    "line" if text == b"\n" else repr(_text(text)))
        self._read[kind] = output.find(text, start) + len(text)
        return _text(output[start:self._read[kind]])

    def readline(self, timeout: float | None = TIMEOUT,
                 stderr: bool = False) -> str:
        """The next line, without its end."""
        return self._take(b"\n", timeout, stderr).rstrip("\r\n")

    def read_until(self, text: str, timeout: float | None = TIMEOUT,
                   stderr: bool = False) -> str:
        """Unread output, up to and including text."""
        return self._take(text.encode(), timeout, stderr)

    def poll(self) -> int | None:
        return self.returncode

    def wait(self, timeout: float | None = TIMEOUT,
             check: bool = True) -> Result:
        self._await(lambda: self._ended and self.returncode is not None,
                    timeout, "exit")
        result = self.result()
        if check:
            result.check_returncode()
        return result

    def send_signal(self, number: int) -> None:
        """Signal the command and everything it has started."""
        self._channel.send(b"S", b"%d" % number)

    def kill(self) -> None:
        if self._ended:
            return
        self.send_signal(signal.SIGKILL)
        with self._changed:
            # A process stuck in the kernel never reports its end.
            if not self._changed.wait_for(lambda: self._ended, 5):
                self._channel.hang_up()
                self._changed.wait_for(lambda: self._ended)
