# SPDX-License-Identifier: GPL-2.0
"""A malformed message closes its own connection, and the trace says why."""
import errno
import random

import pytest

from peer import load, wire
from peer.load import NOWHERE, Sink
from peer.rig import case, pick
from peer.wire import (BIG, LITTLE, OLD_VERSION, Descriptor, End, Frag, Lnet,
                       Terms, Type)

pytest_plugins = ["peer.rig"]
pytestmark = pytest.mark.lab(kernel="debug")

SEED = 8874
MUTATIONS = 200


def check_trace(rig, faults):
    """Each of these, as (case, fault), closed a connection; nothing else."""
    reports = rig.traced("o2ib_bad_message", len(faults))
    closes = rig.traced("o2ib_conn_close", len(faults), was_open=1)
    for (name, fault), report, close in zip(faults, reports, closes):
        assert fault in (None, report["fault"]), (name, report)
        assert pick(close, "conn", "cause", "error") == \
            (report["conn"], "bad_message", -errno.EPROTO), name
    return reports


def bad_messages(link):
    """(name, fault, bytes) for messages that are bad whatever came before."""
    def noop(**fields):
        return link.message(Type.NOOP, **fields)

    def carrying(kind, lnet, length=0, **fields):
        return link.message(kind, header=load.unmatched(link, lnet, length),
                            **{"sink": NOWHERE, **fields})

    def get(*frags, **fields):
        return carrying(Type.GET_REQ, Lnet.GET, sink=Descriptor(1, frags),
                        **fields)

    def other(end, nid=0, stamp=0):
        return End(end.nid ^ nid, end.stamp ^ stamp)

    one = Frag(1, 0)
    table = {
        "too_short": {
            f"{size} bytes": bytes(noop())[:size] for size in (0, 5, 47)},
        "bad_magic": {"reserved": noop(magic=wire.FUTURE_MAGIC)},
        "bad_version": {"0x10": noop(version=0x10),
                        "0x112": noop(version=0x112)},
        "bad_length": {
            "more than came": noop(nob=49),
            "2**32 - 1": noop(nob=2**32 - 1),
            "0": noop(nob=0),
            **{f"short {kind.name}": carrying(kind, lnet, nob=size - 1)
               for kind, lnet, size in (
                   (Type.IMMEDIATE, Lnet.ACK, 120),
                   (Type.PUT_REQ, Lnet.PUT, 128),
                   (Type.GET_REQ, Lnet.GET, 136),
                   (Type.PUT_ACK, Lnet.ACK, 72),
                   (Type.PUT_DONE, Lnet.ACK, 60))},
            "payload missing": carrying(Type.IMMEDIATE, Lnet.PUT, 11,
                                        payload=bytes(10))},
        "bad_checksum": {"wrong": noop(checksum=noop().summed().checksum ^ 2)},
        "bad_type": {
            "0": link.message(0), "0xd8": link.message(0xd8),
            "CONNREQ": link.message(Type.CONNREQ),
            "CONNACK": link.message(Type.CONNACK)},
        "wrong_nid": {
            "any": noop(src=End(wire.ANY_NID, link.local.stamp)),
            "source": noop(src=other(link.local, nid=1 << 32)),
            "destination": noop(dst=other(link.remote, nid=1))},
        "wrong_stamp": {
            "source": noop(src=other(link.local, stamp=1 << 63)),
            "destination": noop(dst=End(link.remote.nid, 0))},
        "bad_descriptor": {
            "no fragment": get(),
            "258 fragments": get(*[one] * 258),
            "beyond the message": get(one, one, nob=159),
            "lengths overflow": get(Frag(2**32 - 1, 0), one),
            "address wraps": get(Frag(2, 2**64 - 1)),
            "PUT_ACK": link.message(Type.PUT_ACK)},
        "bad_lnet_header": {
            "GET in PUT_REQ": carrying(Type.PUT_REQ, Lnet.GET),
            "ACK in PUT_REQ": carrying(Type.PUT_REQ, Lnet.ACK),
            "PUT in GET_REQ": carrying(Type.GET_REQ, Lnet.PUT),
            "unknown type": carrying(Type.IMMEDIATE, 4),
            "GET with payload": carrying(Type.IMMEDIATE, Lnet.GET, 1,
                                         payload=b"x"),
            "over 1 MiB": carrying(Type.PUT_REQ, Lnet.PUT,
                                   wire.PAYLOAD_MAX + 1),
            "refused by its user": link.message(
                Type.IMMEDIATE,
                header=load.request(link, Lnet.GET, wire.PAYLOAD_MAX + 1))},
        "too_many_credits": {"1": noop(credits=1), "255": noop(credits=255)},
        "unknown_cookie": {
            kind.name: link.message(kind, cookie=cookie, sink=NOWHERE)
            for kind, cookie in ((Type.PUT_ACK, 0), (Type.PUT_NAK, 1 << 16),
                                 (Type.PUT_DONE, 0xffff),
                                 (Type.GET_DONE, 2**64 - 1))},
    }
    return [(name, fault, bytes(message)) for fault, rows in table.items()
            for name, message in rows.items()]


@pytest.mark.parametrize("order", [LITTLE, BIG], ids=["little", "big"])
def test_bad_in_itself(rig, order):
    rig.start(timeout=600)
    hello = rig.hello(terms=Terms(4), order=order)
    # Of the same peer, and with a transfer open throughout.
    sibling = rig.connect(hello)
    put = load.begin_put(sibling, 5000)
    cases = bad_messages(sibling)
    for name, fault, data in cases:
        with case((fault, name)):
            link = rig.connect(hello, receives=1)
            link.channel.send(data)
            link.expect_close()
            load.probe(sibling)
    load.finish_put(sibling, *put)

    reports = check_trace(rig, [row[:2] for row in cases])
    assert [report["length"] for report in reports] == \
        [len(data) for _, _, data in cases]
    assert reports[-1]["msg_type"] == "GET_DONE"


def repeated_put_ack(rig, link):
    put = load.begin_reply(link, 5000)
    sink = Sink(rig.peer, (5000, 0))
    load.take_put(link, put, sink, 5000)
    link.send(Type.PUT_ACK, cookie=put.cookie, sink=sink.descriptor)


def repeated_put_done(rig, link):
    header, ack = load.begin_put(link, 5000)
    load.finish_put(link, header, ack)
    # The first one's place has a new occupant.
    load.begin_put(link, 5000)
    link.send(Type.PUT_DONE, cookie=ack.sink_cookie, status=5000)


def get_done_for_a_put(rig, link):
    link.send(Type.GET_DONE, cookie=load.begin_put(link, 5000)[1].sink_cookie)


def put_done_to_the_source(rig, link):
    link.send(Type.PUT_DONE, cookie=load.begin_reply(link, 5000).cookie)


def put_ack_to_the_sink(rig, link):
    link.send(Type.PUT_ACK, cookie=load.begin_put(link, 5000)[1].sink_cookie,
              sink=NOWHERE)


def cookie_of_another_connection(rig, link):
    other = rig.connect()
    header, ack = load.begin_put(other, 5000)
    link.send(Type.PUT_DONE, cookie=ack.sink_cookie, status=5000)
    load.finish_put(other, header, ack)


def put_done_above_the_sink(rig, link):
    link.send(Type.PUT_DONE, cookie=load.begin_put(link, 5000)[1].sink_cookie,
              status=5001)


def credit_returned_twice(rig, link):
    load.expect_ack(link, load.send_small_put(link))
    link.send(Type.NOOP, credits=2)


def sent_without_credit(rig, link):
    for _ in range(link.depth):
        load.begin_put(link, 5000)
    assert not link.credits
    link.channel.send(link.message(Type.IMMEDIATE))


def oversize_send(rig, link):
    # A failed receive that overtakes ESTABLISHED would end it before it opens.
    load.probe(link)
    link.channel.send(bytes(link.message(Type.NOOP))
                      .ljust(wire.MESSAGE_MAX + 1, b"\0"))


def test_bad_in_its_place(rig):
    rig.start()
    bystander = rig.connect()
    cases = [
        (repeated_put_ack, "unknown_cookie"),
        (repeated_put_done, "unknown_cookie"),
        (get_done_for_a_put, "unknown_cookie"),
        (put_done_to_the_source, "unknown_cookie"),
        (put_ack_to_the_sink, "unknown_cookie"),
        (cookie_of_another_connection, "unknown_cookie"),
        (put_done_above_the_sink, "bad_byte_count"),
        (credit_returned_twice, "too_many_credits"),
        (sent_without_credit, "sent_without_credit"),
        (oversize_send, "bad_length"),
    ]
    faults = [(provoke.__name__, fault) for provoke, fault in cases]
    for provoke, _ in cases:
        with case(provoke.__name__):
            link = rig.connect()
            provoke(rig, link)
            link.expect_close()
            load.probe(bystander)

    faults.append(("a NOOP of 0x11 needs a credit", "sent_without_credit"))
    with case(faults[-1]):
        link = rig.connect(rig.hello(rig.stranger(), version=OLD_VERSION))
        for _ in range(link.depth):
            load.begin_put(link, 5000)
        link.channel.send(link.message(Type.NOOP))
        link.expect_close()

    faults.append(("GET_DONE above the sink", "bad_byte_count"))
    with case(faults[-1]):
        link = rig.connect(rig.hello())
        load.probe(link)
        run = rig.load("get", 5000)
        link.send(Type.GET_DONE, cookie=link.expect(Type.GET_REQ).cookie,
                  status=5001)
        link.expect_close()
        run.expect(errno.ECONNABORTED)

    faults.append(("nothing after it is acted on", "bad_magic"))
    with case(faults[-1]):
        link = rig.connect(rig.hello())
        rig.listen()
        with rig.peer.at_once():
            link.send(Type.NOOP, magic=0)
            load.send_small_put(link)
        link.expect_close()

    load.exercise(bystander)
    check_trace(rig, faults)
    assert not rig.peer.requests_waiting


def mutant(link, dice):
    """A message that would match nothing, with a few bytes changed."""
    kind, lnet, length = dice.choice([
        (Type.NOOP, Lnet.ACK, 0), (Type.IMMEDIATE, Lnet.PUT, 16),
        (Type.IMMEDIATE, Lnet.GET, 0), (Type.PUT_REQ, Lnet.REPLY, 5000),
        (Type.GET_REQ, Lnet.GET, 0), (Type.GET_REQ, Lnet.GET, 0)])
    data = bytearray(bytes(link.message(
        kind, header=wire.Header(type=lnet, length=length), payload=bytes(16),
        sink=Descriptor(1, (Frag(2**31, 2**64 - 2**32), Frag(9, 0))),
        order=dice.choice([LITTLE, BIG]))))
    # Most changes to the NIDs and stamps, or to what nobody reads, are alike.
    telling = [at for at in (*range(4, 12), *range(72, 80), *range(132, 160))
               if at < len(data)]
    for _ in range(dice.randint(1, 2)):
        at = dice.choice(dice.choice([telling, range(len(data))]))
        data[at] = dice.choice([0, 0xff, data[at] ^ 1 << dice.randrange(8),
                                (data[at] + 1) % 256])
    if not dice.randrange(10):
        return bytes(data[:dice.randrange(len(data))])
    return bytes(data) + dice.randbytes(dice.choice([0, 0, 12, 500]))


def test_mutations(rig):
    """The driver takes exactly the messages that the model takes."""
    rig.start()
    dice = random.Random(SEED)
    bystander = rig.connect()
    hello = rig.hello(terms=Terms(8))
    link = rig.connect(hello)
    faults = []
    for index in range(MUTATIONS):
        data = mutant(link, dice)
        with case((index, data.hex())):
            link.channel.send(data)
            try:
                message = link.judge(data)
                wire.require(message.type < Type.PUT_NAK or
                             message.type == Type.GET_REQ, "answers nothing")
            except wire.Malformed:
                faults.append((data.hex(), None))
                link.expect_close()
                link = rig.connect(hello)
                continue
            link.count_sent(message)
            if message.type == Type.PUT_REQ:
                link.expect(Type.PUT_NAK, cookie=message.cookie, status=0)
            elif message.type == Type.GET_REQ:
                link.expect(Type.GET_DONE, cookie=message.cookie,
                            status=-errno.ENODATA)
            load.probe(link)
            assert link.credits == link.depth
    assert MUTATIONS / 4 < len(faults) < MUTATIONS * 3 / 4
    load.exercise(bystander)
    check_trace(rig, faults)
