# SPDX-License-Identifier: GPL-2.0
"""Drives peer.c, which moves bytes and knows nothing of their meaning."""
import contextlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple, SupportsBytes

from labkit.node import Node

PATIENCE = 30
# Enough for a depth of 16.
RECEIVES = 34
RNR_RETRIES = 6
RNR_FOR_EVER = 7

SUCCESS = 0
REMOTE_ACCESS_ERROR = 10
CONSUMER_REJECT = 28


def _hex(data: SupportsBytes) -> str:
    return bytes(data).hex() or "-"


class News(NamedTuple):
    """A line of output. The time is the guest's, in seconds."""
    time: float
    word: str
    values: list[str]

    @property
    def data(self) -> bytes:
        return bytes.fromhex(self.values[-1].strip("-"))

    @property
    def numbers(self) -> list[int]:
        """Those that come before the data."""
        return [int(value) for value in self.values[:-1]]


class Parameters(NamedTuple):
    """What the other end gave the connection manager."""
    port: int
    responder_resources: int
    initiator_depth: int
    flow_control: int
    retry_count: int
    rnr_retry_count: int


class Process:
    def __init__(self, node: Node) -> None:
        self._command = node.spawn("exec o2ib-peer")
        self._queues: dict[object, deque[News]] = defaultdict(deque)
        self._held: list[str] | None = None

    def _read(self) -> None:
        if not (line := self._command.readline(PATIENCE)):
            return
        time, number, word, *values = line.split()
        queue: object = int(number)
        if word == "request":
            queue, values = word, [number, *values]
        elif word in ("sent", "written", "established"):
            # These come in no fixed order with the messages.
            queue = queue, word
        self._queues[queue].append(News(int(time) / 1000, word, values))

    def take(self, queue: object) -> News:
        while not self._queues[queue]:
            self._read()
        return self._queues[queue].popleft()

    def ask(self, *words: object) -> News:
        line = " ".join(map(str, words))
        if self._held is not None:
            self._held.append(line)
            return News(0, "ok", [])
        self._command.writeline(line)
        return self.take(0)

    @contextlib.contextmanager
    def at_once(self) -> Iterator[None]:
        """Run commands that have no result with no pause between them."""
        self._held = held = []
        try:
            yield
        finally:
            self._held = None
        self._command.writeline("\n".join(held))
        for _ in held:
            self.take(0)

    def now(self) -> float:
        return self.ask("load", 0, 0).time

    def first_with_news(self, channels: Sequence["Channel"]) -> int:
        while True:
            for index, channel in enumerate(channels):
                if self._queues[channel.number]:
                    return index
            self._read()

    def listen(self, port: int) -> None:
        self.ask("listen", "0.0.0.0", port)

    def connect(self, source: tuple[str, int], target: tuple[str, int],
                data: SupportsBytes, receives: int = RECEIVES,
                rnr_retries: int = RNR_RETRIES) -> "Channel":
        number, = self.ask("connect", *source, *target, receives, rnr_retries,
                           _hex(data)).values
        return Channel(self, int(number))

    def request(self) -> tuple["Channel", News]:
        """The next call to the listener."""
        time, word, (number, *values) = self.take("request")
        return Channel(self, int(number)), News(time, word, values)

    @property
    def requests_waiting(self) -> int:
        self.now()
        return len(self._queues["request"])

    def expose(self, address: int) -> int:
        """A key under which the arena starts at this address."""
        return int(self.ask("expose", address).values[0])

    def store(self, data: bytes) -> None:
        self.ask("store", _hex(data))

    def fill(self, length: int, byte: int) -> None:
        self.ask("fill", 0, length, byte)

    def load(self, length: int) -> bytes:
        return self.ask("load", 0, length).data


class Channel:
    """One connection, or an attempt at one."""

    def __init__(self, process: Process, number: int) -> None:
        self.process = process
        self.number = number

    def _ask(self, command: str, *words: object) -> News:
        return self.process.ask(command, self.number, *words)

    def next(self) -> News:
        return self.process.take(self.number)

    def expect(self, word: str) -> News:
        news = self.next()
        assert news.word == word, f"wanted {word}, got {news}"
        return news

    def establish(self) -> None:
        self._ask("establish")

    def accept(self, data: SupportsBytes, receives: int = RECEIVES) -> None:
        self._ask("accept", receives, RNR_RETRIES, _hex(data))

    def reject(self, data: SupportsBytes) -> float:
        """Returns the time just before."""
        time = self._ask("reject", _hex(data)).time
        self.close()
        return time

    def close(self) -> None:
        self._ask("close")

    def forget(self) -> None:
        self._ask("forget")

    def send(self, data: SupportsBytes, invalidate: int = 0) -> float:
        """Returns the time just before."""
        return self._ask("send", invalidate, _hex(data)).time

    def write(self, offset: int, length: int, key: int, address: int) -> int:
        """Write from the arena, and return the completion's status."""
        self._ask("write", offset, length, key, address)
        return int(self.process.take((self.number, "written")).values[0])
