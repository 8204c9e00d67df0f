# SPDX-License-Identifier: GPL-2.0
"""The load module's protocol over a Link, as its client and as its server."""
import errno
import itertools
import struct
from typing import Any, NamedTuple

from .link import Link
from .process import Process
from .wire import (IMMEDIATE_MAX, Descriptor, Frag, Header, Lnet, Message,
                   Type)

NET = 999
MAGIC = 0x64616f6c
VERIFY = 1
_ARGS = "<IIIIQQI4x"
_MASK = 2**64 - 1

# Each half of these differs from the other, so a cut or a swab shows.
_serials = itertools.count(0x0102030405060708)
BASE = 0x1122334455660000
GUARD = 0x5a
NOWHERE = Descriptor(0, (Frag(4096, 0),))


def pattern(seed: int, size: int) -> bytes:
    words = [(seed + index) * 0x9e3779b97f4a7c15 & _MASK
             for index in range(size // 8 + 1)]
    return struct.pack(f"<{len(words)}Q",
                       *(word ^ word >> 29 for word in words))[:size]


class Args(NamedTuple):
    """The free part of the LNet header. The size is the server's buffer's."""
    magic: int
    flags: int
    size: int
    offset: int
    seed: int
    id: int
    error: int

    @property
    def data(self) -> bytes:
        return pattern(self.seed, self.size)


def args_of(header: Header) -> Args:
    return Args(*struct.unpack(_ARGS, header.rest))


def request(link: Link, kind: Lnet, size: int, offset: int = 0,
            length: int | None = None, magic: int = MAGIC) -> Header:
    serial = next(_serials)
    if length is None:
        length = size if kind == Lnet.PUT else 0
    return Header(link.remote.nid, link.local.nid, 12345, 54321, kind, length,
                  struct.pack(_ARGS, magic, VERIFY, size, offset, serial * 7,
                              serial, 0))


def unmatched(link: Link, kind: Lnet, length: int = 0) -> Header:
    return request(link, kind, 0, length=length, magic=0)


def answer(header: Header, kind: Lnet, error: int = 0) -> Header:
    args = args_of(header)._replace(error=error)
    return header._replace(dst_nid=header.src_nid, src_nid=header.dst_nid,
                           type=kind, rest=struct.pack(_ARGS, *args),
                           length=args.size if kind == Lnet.REPLY else 0)


class Sink:
    """Fragments of the peer's arena, given as (length, offset)."""

    def __init__(self, process: Process, *pieces: tuple[int, int],
                 base: int = BASE) -> None:
        self._process = process
        self._pieces = pieces
        self._span = max(map(sum, pieces)) + 64
        process.fill(self._span, GUARD)
        self.descriptor = Descriptor(process.expose(base), tuple(
            Frag(length, base + offset) for length, offset in pieces))

    def check(self, data: bytes) -> None:
        """The fragments must start with data, and nothing else be touched."""
        wanted = bytearray([GUARD]) * self._span
        for length, offset in self._pieces:
            piece, data = data[:length], data[length:]
            wanted[offset:offset + len(piece)] = piece
        assert not data
        found = self._process.load(self._span)
        wrong = [at for at in range(self._span) if found[at] != wanted[at]] \
            if found != wanted else []
        assert not len(wrong), f"wrong bytes from {wrong[0]} to {wrong[-1]}"


def probe(link: Link, **wanted: Any) -> Message:
    """A GET that matches nothing. Its answer needs no credit, and comes after
    all that earlier messages have caused, so it also shows a silence."""
    cookie = next(_serials)
    link.send(Type.GET_REQ, header=unmatched(link, Lnet.GET), cookie=cookie,
              sink=NOWHERE)
    return link.expect(Type.GET_DONE, cookie=cookie, status=-errno.ENODATA,
                       **wanted)


def send_dropped(link: Link, count: int = 1) -> None:
    """Messages that cost a credit each and get no answer."""
    for _ in range(count):
        link.send(Type.IMMEDIATE, header=unmatched(link, Lnet.PUT))


def send_small_put(link: Link, size: int = 0, offset: int = 0) -> Header:
    header = request(link, Lnet.PUT, size, offset)
    link.send(Type.IMMEDIATE, header=header, payload=args_of(header).data)
    return header


def expect_ack(link: Link, header: Header, error: int = 0,
               **wanted: Any) -> None:
    link.expect(Type.IMMEDIATE, header=answer(header, Lnet.ACK, error),
                **wanted)


def begin_put(link: Link, size: int, offset: int = 0,
              length: int | None = None) -> tuple[Header, Message]:
    """Make the driver a PUT's sink. Returns the header and the PUT_ACK."""
    header = request(link, Lnet.PUT, size, offset, length)
    cookie = next(_serials)
    link.send(Type.PUT_REQ, header=header, cookie=cookie)
    ack = link.expect(Type.PUT_ACK, cookie=cookie)
    assert ack.sink.total == size
    return header, ack


def finish_put(link: Link, header: Header, ack: Message) -> None:
    link.write(ack.sink, args_of(header).data)
    link.send(Type.PUT_DONE, cookie=ack.sink_cookie, status=ack.sink.total)
    expect_ack(link, header)


def begin_reply(link: Link, size: int, offset: int = 0) -> Message:
    """Make the driver a PUT's source, with a large REPLY. Returns PUT_REQ."""
    header = request(link, Lnet.GET, size, offset)
    link.send(Type.IMMEDIATE, header=header)
    return link.expect(Type.PUT_REQ, header=answer(header, Lnet.REPLY))


def take_put(link: Link, put_req: Message, sink: Sink, status: int) -> None:
    cookie = next(_serials)
    link.send(Type.PUT_ACK, cookie=put_req.cookie, sink_cookie=cookie,
              sink=sink.descriptor)
    link.expect(Type.PUT_DONE, cookie=cookie, status=status)
    sink.check(args_of(put_req.header).data[:max(status, 0)])


def get(link: Link, size: int, sink: Sink, status: int,
        offset: int = 0) -> None:
    header = request(link, Lnet.GET, size, offset)
    cookie = next(_serials)
    link.send(Type.GET_REQ, header=header, cookie=cookie, sink=sink.descriptor)
    link.expect(Type.GET_DONE, cookie=cookie, status=status)
    sink.check(args_of(header).data[:max(status, 0)])


def exercise(link: Link, size: int = 9000) -> None:
    """Every kind of transfer that the driver can be asked for."""
    expect_ack(link, send_small_put(link, 100))
    finish_put(link, *begin_put(link, size))
    pieces = (1000, size), (size - 1000, 3)
    get(link, size, Sink(link.process, *pieces), size)
    take_put(link, begin_reply(link, size), Sink(link.process, *pieces), size)


def serve(link: Link, message: Message | None = None) -> Message:
    """Answer one operation of "o2ibctl load". Returns its first message."""
    message = message or link.receive()
    header = message.header
    args = args_of(header)
    assert (header.src_nid, header.dst_nid, args.magic) == \
        (link.remote.nid, link.local.nid, MAGIC)
    assert (message.type == Type.IMMEDIATE) == (args.size <= IMMEDIATE_MAX)

    if message.type == Type.GET_REQ:
        assert message.sink.total == args.size
        link.write(message.sink, args.data)
        link.send(Type.GET_DONE, cookie=message.cookie, status=args.size)
    elif header.type == Lnet.GET:
        link.send(Type.IMMEDIATE, header=answer(header, Lnet.REPLY),
                  payload=args.data)
    else:
        assert header.length == args.size
        if message.type == Type.PUT_REQ:
            take_put(link, message, Sink(link.process, (args.size, 1)),
                     args.size)
        else:
            assert message.payload == args.data
        link.send(Type.IMMEDIATE, header=answer(header, Lnet.ACK))
    return message
