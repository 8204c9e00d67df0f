# SPDX-License-Identifier: GPL-2.0
"""A connection that holds each of the driver's messages to the protocol."""
from dataclasses import replace
from typing import Any

from . import wire
from .process import SUCCESS, Channel
from .wire import Descriptor, End, Message, Order, Type, require


class Link:
    def __init__(self, channel: Channel, local: End, remote: End,
                 version: int, depth: int, order: Order) -> None:
        self.channel = channel
        self.process = channel.process
        self.local = local
        self.remote = remote
        self.version = version
        self.depth = depth
        self.order = order
        self.credits = depth
        self.driver_credits = depth
        self.owed = 0
        # Whether to keep owed credits until a test returns them by number.
        self.hoarding = False
        # Whether the driver's messages should have checksums.
        self.summing = False
        # NOOPs to pass over: each later call from this NID may cause one.
        self.doubts = 0
        self.sent_at = self.heard_at = 0.0

    def _costs_credit(self, kind: int) -> bool:
        return kind in (Type.IMMEDIATE, Type.PUT_REQ, Type.GET_REQ) or \
            (kind == Type.NOOP and self.version == wire.OLD_VERSION)

    def _check(self, message: Message, src: End, dst: End, held: int) -> None:
        require((message.src, message.dst) == (src, dst),
                f"not of this connection: {message}")
        require(held + message.credits <= self.depth,
                f"{message.credits} credits returned with {held} held")
        require(message.type not in (Type.CONNREQ, Type.CONNACK), "a hello")

    def judge(self, data: bytes) -> Message:
        """Read our own message as the driver should, or raise Malformed."""
        message = wire.decode(data)
        self._check(message, self.local, self.remote, self.driver_credits)
        return message

    def message(self, kind: int, **fields: Any) -> Message:
        return replace(Message(kind, self.local, self.remote, self.version,
                               order=self.order), **fields)

    def count_sent(self, message: Message) -> None:
        self.owed += (message.type == Type.PUT_NAK) - message.credits
        self.driver_credits += message.credits
        self.credits -= self._costs_credit(message.type)
        assert self.credits >= 0, "the driver has kept all our credits"

    def post(self, message: Message, invalidate: int = 0) -> None:
        self.count_sent(message)
        self.sent_at = self.channel.send(message, invalidate)

    def send(self, kind: int, invalidate: int = 0, **fields: Any) -> None:
        if not self.hoarding:
            fields.setdefault("credits", self.owed + (kind == Type.PUT_NAK))
        self.post(self.message(kind, **fields), invalidate)

    def accept(self, data: bytes) -> Message:
        message = wire.decode(data)
        assert bytes(message) == data, "surplus bytes"
        assert message.version == self.version
        assert bool(message.checksum) == self.summing
        self._check(message, self.remote, self.local, self.credits)
        self.credits += message.credits

        costs = self._costs_credit(message.type)
        self.driver_credits -= costs
        assert self.driver_credits >= 0, f"sent without credit: {message}"
        if costs and self.version == wire.OLD_VERSION \
                and not self.driver_credits:
            assert message.type == Type.NOOP and message.credits, \
                f"the last credit went on {message}"
        self.owed += message.type == Type.PUT_DONE or \
            (costs and message.type != Type.PUT_REQ)
        return message

    def receive(self) -> Message:
        news = self.channel.expect("message")
        self.heard_at = news.time
        message = self.accept(news.data)
        if message.type == Type.NOOP and self.doubts:
            self.doubts -= 1
            return self.receive()
        return message

    def expect(self, kind: Type, **fields: Any) -> Message:
        """The very next message, which must have these values."""
        message = self.receive()
        assert message.type == kind
        assert {name: getattr(message, name) for name in fields} == fields
        return message

    def write(self, sink: Descriptor, data: bytes) -> None:
        """Write to the driver's sink, which is always one fragment."""
        (length, address), = sink.frags
        assert len(data) <= length
        self.process.store(data)
        assert self.channel.write(0, len(data), sink.key, address) == SUCCESS

    def expect_close(self) -> None:
        """The driver must disconnect, and send nothing first."""
        self.heard_at = self.channel.expect("disconnected").time
        self.close()

    def close(self) -> None:
        self.channel.close()
