# SPDX-License-Identifier: GPL-2.0
"""The o2ib wire format, from its description and not from lnd/proto."""
import ipaddress
import struct
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal, NamedTuple

Order = Literal["<", ">"]
LITTLE: Order = "<"
BIG: Order = ">"

MAGIC = 0x0be91b91
FUTURE_MAGIC = 0x45726963
VERSION = 0x12
OLD_VERSION = 0x11
SERVICE = 987
ANY_NID = 2**64 - 1
MESSAGE_MAX = 4096
IMMEDIATE_MAX = 3976
PAYLOAD_MAX = 1 << 20
FRAGS_MAX = 257
# In the credits byte of a hello: the tag, and each extension.
FEATURES = 0xa3

_COMMON = "IHBBIIQQQQ"
_TERMS = "HHI"


class Type(IntEnum):
    CONNREQ = 0xc0
    CONNACK = 0xc1
    NOOP = 0xd0
    IMMEDIATE = 0xd1
    PUT_REQ = 0xd2
    PUT_NAK = 0xd3
    PUT_ACK = 0xd4
    PUT_DONE = 0xd5
    GET_REQ = 0xd6
    GET_DONE = 0xd7


class Lnet(IntEnum):
    ACK = 0
    PUT = 1
    GET = 2
    REPLY = 3


class Reason(IntEnum):
    CONN_RACE = 1
    NO_RESOURCES = 2
    FATAL = 3
    CONN_UNCOMPAT = 4
    CONN_STALE = 5
    RDMA_FRAGS = 6
    MSG_QUEUE_SIZE = 7
    INVALID_SRV_ID = 8
    EARLY = 9


# The fields that follow the common header, in wire order.
_BODY: dict[int, tuple[str, ...]] = {
    Type.CONNREQ: ("terms",),
    Type.CONNACK: ("terms",),
    Type.NOOP: (),
    Type.IMMEDIATE: ("header", "payload"),
    Type.PUT_REQ: ("header", "cookie"),
    Type.PUT_NAK: ("cookie", "status"),
    Type.PUT_ACK: ("cookie", "sink_cookie", "sink"),
    Type.PUT_DONE: ("cookie", "status"),
    Type.GET_REQ: ("header", "cookie", "sink"),
    Type.GET_DONE: ("cookie", "status"),
}
_CARRIES = {
    Type.IMMEDIATE: tuple(Lnet),
    Type.PUT_REQ: (Lnet.PUT, Lnet.REPLY),
    Type.GET_REQ: (Lnet.GET,),
}


class Malformed(AssertionError):
    pass


def require(sound: object, what: str) -> None:
    if not sound:
        raise Malformed(what)


def nid(address: str, net: int) -> int:
    return 5 << 48 | net << 32 | int(ipaddress.IPv4Address(address))


def nid_text(number: int) -> str:
    address = ipaddress.IPv4Address(number & 0xffffffff)
    return f"{address}@o2ib{number >> 32 & 0xffff}"


def checksum(data: bytes, signed: bool = False) -> int:
    total = 0
    for byte in data[:12] + bytes(4) + data[16:]:
        if signed and byte >= 0x80:
            byte -= 0x100
        total = ((total << 1 | total >> 31) + byte) & 0xffffffff
    return total or 1


class End(NamedTuple):
    nid: int
    stamp: int


class Terms(NamedTuple):
    depth: int = 8
    frags: int = FRAGS_MAX
    size: int = MESSAGE_MAX


class Frag(NamedTuple):
    length: int
    address: int


class Descriptor(NamedTuple):
    key: int = 0
    frags: tuple[Frag, ...] = ()

    @property
    def total(self) -> int:
        return sum(frag.length for frag in self.frags)


class Header(NamedTuple):
    """LNet's, which is little-endian whoever sends it."""
    dst_nid: int = 0
    src_nid: int = 0
    dst_pid: int = 0
    src_pid: int = 0
    type: int = Lnet.ACK
    length: int = 0
    rest: bytes = bytes(40)


_HEADER = "<QQIIII40s"


@dataclass(frozen=True)
class Message:
    type: int
    src: End
    dst: End
    version: int = VERSION
    credits: int = 0
    terms: Terms = Terms()
    header: Header = Header()
    payload: bytes = b""
    cookie: int = 0
    sink_cookie: int = 0
    status: int = 0
    sink: Descriptor = Descriptor()
    order: Order = LITTLE
    magic: int = MAGIC
    checksum: int = 0
    # What the header claims, if that is not to be the true length.
    nob: int | None = None

    def _field(self, name: str) -> bytes:
        if name == "terms":
            return struct.pack(self.order + _TERMS, *self.terms)
        if name == "header":
            return struct.pack(_HEADER, *self.header)
        if name == "payload":
            return self.payload
        if name == "status":
            return struct.pack(self.order + "i", self.status)
        if name == "sink":
            key, frags = self.sink
            return struct.pack(self.order + "II" + "IQ" * len(frags), key,
                               len(frags), *sum(frags, ()))
        # Cookies are never swabbed.
        return struct.pack("<Q", getattr(self, name))

    def __bytes__(self) -> bytes:
        body = b"".join(map(self._field, _BODY.get(self.type, ())))
        return struct.pack(
            self.order + _COMMON, self.magic, self.version, self.type,
            self.credits, 48 + len(body) if self.nob is None else self.nob,
            self.checksum, *self.src, *self.dst) + body

    def summed(self, signed: bool = False) -> "Message":
        return replace(self, checksum=checksum(bytes(self), signed))


class _Reader:
    def __init__(self, data: bytes, order: Order) -> None:
        self._data = data
        self._order = order
        self._header = Header()

    def take(self, layout: str) -> tuple:
        if layout[0] != "<":
            layout = self._order + layout
        size = struct.calcsize(layout)
        require(size <= len(self._data), "too short for its type")
        taken, self._data = self._data[:size], self._data[size:]
        return struct.unpack(layout, taken)

    def _descriptor(self) -> Descriptor:
        key, count = self.take("II")
        require(1 <= count <= FRAGS_MAX, f"{count} fragments")
        sink = Descriptor(key, tuple(Frag(*self.take("IQ"))
                                     for _ in range(count)))
        require(sink.total < 2**32 and all(sum(frag) <= 2**64
                                           for frag in sink.frags),
                "the fragments overflow")
        return sink

    def field(self, name: str) -> object:
        if name == "terms":
            return Terms(*self.take(_TERMS))
        if name == "header":
            self._header = Header(*self.take(_HEADER))
            return self._header
        if name == "payload":
            return self.take(f"{self._header.length}s")[0]
        if name == "sink":
            return self._descriptor()
        return self.take("i" if name == "status" else "<Q")[0]


def _order_of(data: bytes) -> Order:
    for order in (LITTLE, BIG):
        if data[:4] == struct.pack(order + "I", MAGIC):
            return order
    raise Malformed(f"magic {data[:4].hex()}")


def decode(data: bytes) -> Message:
    """Raises Malformed for what no connection could take."""
    order = _order_of(data)
    _, version, kind, credits, nob, total, *ends = \
        _Reader(data, order).take(_COMMON)
    require(version in (VERSION, OLD_VERSION), f"version {version:#x}")
    require(48 <= nob <= len(data), f"claims {nob} bytes of {len(data)}")
    data = data[:nob]
    require(not total or total in (checksum(data), checksum(data, True)),
            "checksum")
    require(kind in _BODY, f"type {kind:#x}")

    body = _Reader(data[48:], order)
    message = Message(Type(kind), End(*ends[:2]), End(*ends[2:]), version,
                      credits, order=order, checksum=total,
                      **{name: body.field(name) for name in _BODY[kind]})
    if kind in _CARRIES:
        header = message.header
        require(header.type in _CARRIES[kind], "the two headers disagree")
        has_payload = header.type in (Lnet.PUT, Lnet.REPLY)
        require(header.length <= PAYLOAD_MAX * has_payload, "payload length")
    return message


@dataclass(frozen=True)
class Reject:
    reason: int
    stamp: int = 0
    terms: Terms = Terms(0, 0)
    version: int = VERSION
    order: Order = LITTLE
    magic: int = MAGIC

    def __bytes__(self) -> bytes:
        return struct.pack(self.order + "IHBxQ" + _TERMS, self.magic,
                           self.version, self.reason, self.stamp, *self.terms)


def decode_reject(data: bytes) -> Reject:
    order = _order_of(data)
    _, version, reason, stamp, *terms = \
        _Reader(data, order).take("IHBxQ" + _TERMS)
    return Reject(Reason(reason), stamp, Terms(*terms), version, order)
