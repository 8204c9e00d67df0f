# SPDX-License-Identifier: GPL-2.0
"""Connecting, in both roles, against the scripted peer."""
import errno
import ipaddress
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from helpers.clock import within
from helpers.incidents import DATAGRAM, losing_sends
from helpers.wait import until
from peer import load, wire
from peer.process import Parameters
from peer.rig import STAMP, case, pick
from peer.wire import (BIG, OLD_VERSION, VERSION, End, Message, Reason, Reject,
                       Terms, Type, nid_text)

pytest_plugins = ["peer.rig"]

RACES_MAX = 20
CONNS_MAX = 256
ALIASES_MAX = 1024
ATTEMPTS_MAX = 33
CONNACK_REPEATED_SECONDS = 75
VOUCHED_SECONDS = 44
BACKLOG_PORT = 986
CM_RECEIVED = "/sys/class/infiniband/rxe0/ports/1/cm_rx_msgs"

# After the first few, allocations of 4 KiB fail until a line is read.
FAIL_ALLOCATIONS = """set -e
cd /sys/kernel/debug/failslab
echo 0 > verbose; echo -1 > times; echo 16384 > space
echo N > ignore-gfp-wait; echo Y > cache-filter
echo 1 > /sys/kernel/slab/kmalloc-4k/failslab; echo 100 > probability
echo failing; read
echo 0 > probability; echo 0 > /sys/kernel/slab/kmalloc-4k/failslab
echo Y > ignore-gfp-wait; echo N > cache-filter
"""


def test_the_model_agrees_with_stock():
    hello = Message(Type.CONNREQ,
                    End(wire.nid("10.0.0.1", 0), 0x0102030405060708),
                    End(wire.nid("10.0.0.2", 0), 0))
    assert bytes(hello) == bytes.fromhex(
        "911be90b1200c000 3800000000000000 0100000a00000500 0807060504030201"
        "0200000a00000500 0000000000000000 0800010100100000")
    assert hello.summed().checksum == 0x71e605a1
    assert hello.summed(signed=True).checksum == 0xd06605a0

    # Captured from Lustre 2.17.0.
    assert wire.decode_reject(bytes.fromhex(
        "911be90b120007009dc4cc1e6d6306000800010100100000")) == \
        Reject(Reason.MSG_QUEUE_SIZE, 0x6636d1eccc49d, Terms(8))
    captured = bytes.fromhex(
        "911be90b1200d4015400000000000000020200c0000005009dc4cc1e6d630600"
        "010200c000000500ce3ebf1e6d63060003000000000000000200000000000000"
        "0b05000001000000002000000000c05677433dff")
    ack = wire.decode(captured)
    assert (ack.type, ack.credits, ack.cookie, ack.sink_cookie, ack.sink.key,
            ack.sink.total) == (Type.PUT_ACK, 1, 3, 2, 0x50b, 8192)
    assert bytes(ack) == captured


def test_acceptor_rejects(rig):
    rig.start(peer_credits=16)
    ours = rig.connect().remote
    unread = Reject(Reason.FATAL)
    elsewhere = End(wire.nid(rig.driver.address, 1), 0)
    stale = End(ours.nid, ours.stamp + 1)

    def known(reason, depth=16, version=VERSION):
        return Reject(reason, ours.stamp, Terms(depth), version)

    fatal, old_fatal = known(Reason.FATAL), known(Reason.FATAL, 8, OLD_VERSION)
    too_deep, frags = known(Reason.MSG_QUEUE_SIZE), known(Reason.RDMA_FRAGS)
    old = {"version": OLD_VERSION}
    cases = [
        (dict(magic=0), unread, "bad_magic"),
        (dict(magic=wire.FUTURE_MAGIC), unread, "bad_magic"),
        (dict(version=0x10), unread, "bad_version"),
        (dict(version=0x13), unread, "bad_version"),
        (dict(nob=55), unread, "bad_length"),
        (dict(nob=57), unread, "bad_length"),
        (dict(checksum=1), unread, "bad_checksum"),
        (dict(type=0xc2), unread, "bad_type"),
        (dict(src=End(wire.ANY_NID, STAMP)), unread, "wrong_nid"),
        (dict(dst=elsewhere), unread, "wrong_nid"),
        (dict(dst=elsewhere, **old), unread, "wrong_nid"),
        (dict(dst=stale), known(Reason.CONN_STALE), "wrong_stamp"),
        (dict(dst=stale, **old), known(Reason.CONN_STALE, 8), "wrong_stamp"),
        (dict(src=End(rig.nid + (1 << 32), STAMP)), fatal, "wrong_nid"),
        (dict(type=Type.CONNACK), fatal, "bad_type"),
        (dict(type=Type.NOOP), fatal, "bad_type"),
        (dict(terms=Terms(17)), too_deep, "queue_depth"),
        (dict(terms=Terms(17), order=BIG), too_deep, "queue_depth"),
        (dict(terms=Terms(0x108)), too_deep, "queue_depth"),
        (dict(terms=Terms(3)), too_deep, "queue_depth"),
        (dict(terms=Terms(0)), too_deep, "queue_depth"),
        (dict(terms=Terms(9), **old), old_fatal, "queue_depth"),
        (dict(terms=Terms(8, 258)), frags, "max_frags"),
        (dict(terms=Terms(8, 0)), frags, "max_frags"),
        (dict(terms=Terms(8, 258), **old), old_fatal, "max_frags"),
        (dict(terms=Terms(8, 257, 4097)), fatal, "message_size"),
        # With several faults, the first test that holds decides.
        (dict(dst=stale, type=Type.CONNACK), known(Reason.CONN_STALE),
         "wrong_stamp"),
        (dict(terms=Terms(17, 258, 4097)), too_deep, "queue_depth"),
        (dict(terms=Terms(8, 258, 4097)), frags, "max_frags"),
    ]
    for fields, reject, _ in cases:
        with case(fields):
            assert rig.refused(rig.hello(**fields)) == reject

    events = rig.traced("o2ib_conn_reject", len(cases))
    for event, (fields, reject, fault) in zip(events, cases):
        assert pick(event, "sent", "reason", "fault") == \
            (1, reject.reason.name, fault), fields
    event = next(each for each in events if each["fault"] == "queue_depth")
    assert pick(event, "peer", "version", "depth", "frags", "msg_size") == \
        (nid_text(rig.nid), "0x12/0x12", "17/16", "257/257", "4096/4096")

    with case("no private data"):
        assert rig.refused(b"") == unread
    with case("require_privileged_port"):
        assert rig.refused(rig.hello(), port=1024) == unread
        rig.traced("o2ib_conn_reject", 1, fault="unprivileged_port")
        load.probe(rig.connect(port=1023))
        rig.set(use_privileged_port=0)
        load.probe(rig.connect(port=1024))
        rig.set(require_privileged_port=1)
        assert rig.refused(rig.hello(), port=1024) == unread
        rig.set(require_privileged_port=0, use_privileged_port=1)
        load.probe(rig.connect(port=1024))


@pytest.mark.lab(kernel="debug")
def test_acceptor_out_of_resources(rig):
    rig.start()
    hello = rig.hello(terms=Terms(4))
    first = rig.connect(hello)
    reject = Reject(Reason.NO_RESOURCES, first.remote.stamp, Terms(8))

    # One shell does it all, as no program can start meanwhile.
    shell = rig.driver.spawn(FAIL_ALLOCATIONS)
    shell.readline()
    try:
        assert rig.refused(hello) == reject
    finally:
        shell.writeline("")
        shell.wait()
    rig.traced("o2ib_conn_close", 1, cause="no_resources")
    load.probe(first)
    load.probe(rig.connect())


def test_a_peer_cannot_open_connections_without_end(rig):
    rig.start()
    hello = rig.hello(terms=Terms(4))
    first = rig.connect(hello)
    for _ in range(CONNS_MAX - 1):
        rig.connect(hello, receives=1)
    assert rig.refused(hello) == \
        Reject(Reason.NO_RESOURCES, first.remote.stamp, Terms(8))
    rig.traced("o2ib_conn_reject", 1, fault="too_many_connections")
    load.probe(first)
    load.probe(rig.connect())


@pytest.mark.soak
def test_a_host_cannot_claim_nids_without_end(rig):
    rig.start()

    def hello():
        return rig.hello(rig.stranger(), terms=Terms(4))

    first = rig.connect(hello())
    for _ in range(ALIASES_MAX - 1):
        rig.connect(hello(), receives=1)
    assert rig.refused(hello()).reason == Reason.NO_RESOURCES
    rig.traced("o2ib_conn_reject", 1, fault="too_many_connections")
    load.probe(rig.connect(rig.hello()))
    rig.hang_up(first)
    load.probe(rig.connect())


def test_acceptor_accepts(rig):
    rig.start(peer_credits=255, retry_count=3)
    link, ack, parameters = rig.answered(rig.hello(rig.stranger()))
    assert not ack.checksum
    # A reply has no retry count, and a shared queue is waited for without end.
    assert parameters == Parameters(wire.SERVICE, 0, 0, 1, 0, 7)
    with case("a message before the confirmation"):
        load.probe(link)

    def hello(**fields):
        return rig.hello(rig.stranger(), **fields)

    cases = [
        hello(terms=Terms(4)),
        hello(terms=Terms(255)),
        hello(terms=Terms(8, 256)),
        hello(terms=Terms(8, 32)),
        hello(terms=Terms(8, 257, 1024)),
        hello(dst=link.remote),
        hello(version=OLD_VERSION),
        hello(order=BIG, terms=Terms(16, 256)),
        hello(order=BIG, version=OLD_VERSION),
        hello().summed(),
        hello().summed(signed=True),
        hello(order=BIG).summed(signed=True),
    ]
    for each in cases:
        with case(each):
            load.exercise(rig.connect(each))
    events = rig.traced("o2ib_conn_open", len(cases) + 1)[1:]
    for event, each in zip(events, cases):
        assert pick(event, "peer", "dialled", "version", "depth", "frags") == \
            (nid_text(each.src.nid), 0, hex(each.version), *each.terms[:2])
    assert not rig.events.read("o2ib_conn_close")


def test_a_restarted_peer_loses_its_old_connections(rig):
    rig.start()
    bystander = rig.connect()
    before = rig.hello()
    restarted = rig.hello(End(rig.nid, STAMP + 1))
    downgraded = replace(restarted, version=OLD_VERSION)
    links = [rig.connect(before), rig.connect(before)]
    for hello in restarted, downgraded:
        with case(hello):
            for link in links:
                load.probe(link)
            assert rig.refused(hello) == Reject(
                Reason.CONN_STALE, bystander.remote.stamp, Terms(8),
                hello.version)
            for link in links:
                link.expect_close()
            links = [rig.connect(replace(hello, dst=bystander.remote))]
    load.probe(links[0])
    load.probe(bystander)
    rig.traced("o2ib_conn_reject", 2, fault="peer_restarted")
    for event in rig.traced("o2ib_conn_close", 3):
        assert pick(event, "cause", "error") == \
            ("peer_restarted", -errno.ESTALE)

    with case("the driver learns it from a CONNACK"):
        rig.start(conns_per_peer=2)
        rig.listen()
        run = rig.load()
        first, second = rig.call(), rig.call()
        old = first.accept()
        load.serve(old)
        run.expect()
        new = second.accept(second.ack(STAMP + 1))
        old.expect_close()
        load.probe(new)


def test_a_new_call_puts_older_connections_in_doubt(rig):
    """The peer may have closed them while its link was down."""
    rig.start(timeout=5)
    kept = rig.connect(rig.hello())
    rig.traced("o2ib_conn_open", 1)
    lost = rig.connect(rig.hello())
    rig.traced("o2ib_conn_open", 2)
    kept.doubts = 0
    kept.expect(Type.NOOP)
    rig.hang_up(kept)

    lost.channel.forget()
    new = rig.connect(rig.hello())
    for _ in range(4):
        load.expect_ack(new, load.send_small_put(new))
    # Soft-RoCE takes the peer's 7 retries to mean no limit.
    closed, = rig.traced("o2ib_conn_close", 1, cause="timeout")
    assert closed["aborted"] == 0


@pytest.fixture
def aliases(rig):
    """More addresses for the peer, named by how they rank with the driver's.

    Lustre 2.15 compares NIDs, and later versions a hash in which the last
    octet weighs most.
    """
    added = {"higher": "192.0.2.3", "lower NID, higher hash": "10.0.0.3",
             "higher NID, lower hash": "198.51.100.1"}

    def change(verb):
        for node, what in (rig.node, "address"), (rig.driver, "route"):
            node.run("ip -batch -", input="".join(
                f"{what} {verb} {address}/32 dev eth1\n"
                for address in added.values()))

    def have_gids():
        gids = rig.node.run("cat /sys/class/infiniband/rxe0/ports/1/gids/?",
                            check=False).stdout
        return all(ipaddress.ip_address(f"::ffff:{address}").exploded in gids
                   for address in added.values())

    change("add")
    until(have_gids, "the new addresses have no GIDs")
    yield added
    change("del")


def test_races(rig, aliases):
    rig.start(timeout=240)
    rig.listen()

    with case("lower by both rules"):
        run = rig.load()
        held = rig.call()
        for _ in range(RACES_MAX):
            assert rig.refused(rig.hello()) == Reject(
                Reason.CONN_RACE, held.request.src.stamp, Terms(8))
        link = rig.connect(rig.hello())
        load.serve(link)
        run.expect()
        # The driver's own attempt goes on, and makes a second connection.
        load.probe(held.accept())
        load.probe(link)

    for name, address in aliases.items():
        with case(name):
            run = rig.load(to=address)
            held = rig.call()
            link = rig.connect(rig.hello(End(held.request.dst.nid, STAMP)))
            held.channel.reject(Reject(Reason.CONN_RACE, STAMP, Terms(8)))
            load.serve(link)
            run.expect()
    rig.traced("o2ib_conn_close", len(aliases), cause="rejected")
    rig.traced("o2ib_conn_reject", RACES_MAX, sent=1)
    assert not rig.peer.requests_waiting, "a needless retry"


def test_receives_of_its_own_are_waited_for_as_set(rig):
    rig.start(shared_receives=0, rnr_retry_count=4)
    link, _, parameters = rig.answered(rig.hello(rig.stranger()))
    assert parameters.rnr_retry_count == 4
    load.exercise(link)


def test_initiator_connects(rig):
    rig.start(peer_credits=16)
    with case("no listener"):
        rig.load().expect(errno.EHOSTUNREACH)
        rig.traced("o2ib_conn_reject", 1, sent=0, reason="NO_LISTENER",
                   cm_status=8)
    rig.listen()

    with case("the defaults"):
        run = rig.load()
        call = rig.call()
        stamp = call.request.src.stamp
        assert stamp
        assert call.request == Message(
            Type.CONNREQ, End(rig.driver_nid, stamp), End(rig.nid, 0),
            terms=Terms(16, 257, 4096), credits=wire.FEATURES)
        assert call.parameters == Parameters(1023, 0, 0, 1, 5, 7)
        load.serve(call.accept())
        run.expect()

    acks = [dict(terms=Terms(4)), dict(terms=Terms(16, 32)),
            dict(terms=Terms(8, 256, 1024)),
            dict(terms=Terms(8, 256), order=BIG)]
    for net, fields in enumerate(acks, 1):
        with case(fields):
            depth, frags, _ = fields["terms"]
            run = rig.load(net=net, count=depth + 1, concurrency=depth + 1)
            call = rig.call()
            assert call.request.src.stamp != stamp
            link = call.accept(call.ack(**fields).summed(signed=net % 2))
            link.hoarding = True
            puts = [link.expect(Type.IMMEDIATE) for _ in range(depth)]
            load.probe(link)
            link.send(Type.NOOP, credits=1)
            puts.append(link.expect(Type.IMMEDIATE))
            for put in puts:
                load.serve(link, put)
                load.probe(link)
            run.expect(operations=depth + 1)
            rig.traced("o2ib_conn_open", 1, peer=nid_text(link.local.nid),
                       dialled=1, depth=depth, frags=frags)

    with case("a message right behind the CONNACK"):
        run = rig.load(net=10)
        call = rig.call()
        with rig.peer.at_once():
            link = call.accept()
            link.send(Type.GET_REQ, header=load.unmatched(link, wire.Lnet.GET),
                      sink=load.NOWHERE)
        early = sorted((link.receive(), link.receive()),
                       key=lambda message: message.type)
        assert (early[1].type, early[1].status) == \
            (Type.GET_DONE, -errno.ENODATA)
        load.serve(link, early[0])
        run.expect()

    with case("other parameters"):
        rig.set(use_privileged_port=0, retry_count=2, cksum=1)
        run = rig.load(net=11)
        call = rig.call()
        assert call.parameters.port >= 1024
        assert call.parameters[1:] == (0, 0, 1, 2, 7)
        assert call.request.checksum
        link = call.accept()
        link.summing = True
        load.serve(link)
        run.expect()


def refusal(reason, depth=16, frags=257, **fields):
    return Reject(reason, STAMP, Terms(depth, frags), **fields)


def offer_of(call):
    return call.request.version, call.request.terms, call.request.dst.stamp


def test_initiator_retries(rig):
    rig.start(peer_credits=16)
    rig.listen()
    old = {"version": OLD_VERSION}
    as_old = (OLD_VERSION, Terms(8), 0)
    # Each reject, and the version, terms and stamp of the request after it.
    cases = [
        [(refusal(Reason.CONN_RACE), (VERSION, Terms(16), STAMP))],
        [(refusal(Reason.CONN_STALE), (VERSION, Terms(16), STAMP))],
        [(refusal(Reason.CONN_RACE, magic=wire.FUTURE_MAGIC),
          (VERSION, Terms(16), STAMP))],
        [(bytes(refusal(Reason.CONN_RACE))[:7], (VERSION, Terms(16), 0))],
        [(refusal(Reason.MSG_QUEUE_SIZE, 4), (VERSION, Terms(4), STAMP))],
        [(refusal(Reason.RDMA_FRAGS, 8, 256),
          (VERSION, Terms(16, 256), STAMP))],
        [(refusal(Reason.MSG_QUEUE_SIZE, 8, 32, order=BIG),
          (VERSION, Terms(8), STAMP)),
         (refusal(Reason.RDMA_FRAGS, 8, 32, order=BIG),
          (VERSION, Terms(8, 32), STAMP)),
         (refusal(Reason.CONN_RACE, 8, 32), (VERSION, Terms(8, 32), STAMP))],
        [(refusal(Reason.FATAL, **old), as_old)],
        [(refusal(Reason.CONN_UNCOMPAT, **old), as_old),
         (refusal(Reason.CONN_STALE, **old), as_old)],
        [(refusal(Reason.CONN_UNCOMPAT, **old), as_old),
         (refusal(Reason.CONN_UNCOMPAT), (VERSION, Terms(16), STAMP))],
    ]
    for net, steps in enumerate(cases, 1):
        with case(steps):
            run = rig.load("get", 5000, net=net)
            call = rig.call()
            for record, wanted in steps:
                call.channel.reject(record)
                call = rig.call()
                assert offer_of(call) == wanted
            load.serve(call.accept())
            run.expect()
    rig.traced("o2ib_conn_reject", 1, sent=0, reason="MSG_QUEUE_SIZE",
               cm_status=28, depth="16/4", frags="257/257")

    with case("a reconnect remembers the depth, until the peer restarts"):
        for stamp, record, offers in (
                (STAMP, refusal(Reason.MSG_QUEUE_SIZE, 8),
                 [(16, 0), (8, STAMP)]),
                (STAMP, None, [(8, STAMP)]),
                (1, Reject(Reason.CONN_STALE, 1, Terms(16)),
                 [(8, STAMP), (16, 1)])):
            run = rig.load()
            calls = [rig.call()]
            if record:
                calls[0].channel.reject(record)
                calls.append(rig.call())
            assert list(map(offer_of, calls)) == \
                [(VERSION, Terms(depth), known) for depth, known in offers]
            link = calls[-1].accept(calls[-1].ack(stamp))
            load.serve(link)
            run.expect()
            rig.hang_up(link)


def test_initiator_gives_up(rig):
    rig.start(peer_credits=16)
    rig.listen()
    old_fatal = refusal(Reason.FATAL, version=OLD_VERSION)
    # The rejects, and what the trace calls the last.
    cases = [
        *(([refusal(reason)], reason.name) for reason in (
            Reason.NO_RESOURCES, Reason.FATAL, Reason.CONN_UNCOMPAT,
            Reason.RDMA_FRAGS, Reason.MSG_QUEUE_SIZE, Reason.INVALID_SRV_ID,
            Reason.EARLY)),
        ([refusal(Reason.MSG_QUEUE_SIZE, 32)], "MSG_QUEUE_SIZE"),
        ([refusal(Reason.MSG_QUEUE_SIZE, 3)], "MSG_QUEUE_SIZE"),
        ([refusal(Reason.MSG_QUEUE_SIZE, 8, version=OLD_VERSION)],
         "MSG_QUEUE_SIZE"),
        ([refusal(Reason.RDMA_FRAGS, 16, 0)], "RDMA_FRAGS"),
        ([old_fatal, old_fatal], "FATAL"),
        ([refusal(200)], "0xc8"),
        ([refusal(Reason.CONN_RACE, magic=1)], "UNREADABLE"),
        ([refusal(Reason.CONN_RACE, version=0x13)], "UNREADABLE"),
        ([b""], "UNREADABLE"),
    ]
    for net, (records, _) in enumerate(cases, 1):
        with case(records):
            run = rig.load(net=net)
            for record in records:
                rig.call().channel.reject(record)
            run.expect(errno.ECONNREFUSED)
            assert not rig.peer.requests_waiting
    events = rig.traced("o2ib_conn_reject", len(cases) + 1, sent=0)
    last = {event["peer"]: event["reason"] for event in events}
    assert list(last.values()) == [name for _, name in cases]


def test_initiator_refuses_a_bad_connack(rig):
    rig.start(peer_credits=16)
    rig.listen()
    cases = [
        (lambda ack: b"", "bad_magic"),
        (lambda ack: replace(ack, version=0x13), "bad_version"),
        (lambda ack: replace(ack, version=OLD_VERSION, terms=Terms(8)),
         "bad_version"),
        (lambda ack: replace(ack, nob=55), "bad_length"),
        (lambda ack: replace(ack, nob=197), "bad_length"),
        (lambda ack: replace(ack, checksum=1), "bad_checksum"),
        (lambda ack: replace(ack, type=Type.CONNREQ), "bad_type"),
        (lambda ack: replace(ack, dst=ack.dst._replace(nid=1)), "wrong_nid"),
        (lambda ack: replace(ack, dst=ack.dst._replace(stamp=0)),
         "wrong_stamp"),
        (lambda ack: replace(ack, terms=Terms(17)), "queue_depth"),
        (lambda ack: replace(ack, terms=Terms(3)), "queue_depth"),
        (lambda ack: replace(ack, terms=Terms(8, 258)), "max_frags"),
        (lambda ack: replace(ack, terms=Terms(8, 0)), "max_frags"),
        (lambda ack: replace(ack, terms=Terms(8, 257, 4097)), "message_size"),
    ]
    for index, (spoil, fault) in enumerate(cases):
        with case((index, fault)):
            run = rig.load()
            call = rig.call()
            call.channel.accept(spoil(call.ack()))
            call.channel.expect("disconnected")
            call.channel.close()
            run.expect(errno.EPROTO)
    events = rig.traced("o2ib_bad_message", len(cases))
    assert [event["fault"] for event in events] == [row[1] for row in cases]
    rig.traced("o2ib_conn_close", len(cases), cause="bad_message", was_open=0)


def test_no_handshake_lasts_for_ever(lab, rig):
    rig.start(timeout=240)
    rig.listen()

    with case("retries are paced and bounded"):
        run = rig.load()
        record = Reject(Reason.CONN_RACE, STAMP, Terms(8))
        rejected_at = rig.call().channel.reject(record)
        # The pauses add up to 7 s.
        with within(lab, 11, "the retries"):
            for attempt in range(1, ATTEMPTS_MAX):
                call = rig.call()
                pause = min(0.002 * 2**attempt, 0.256)
                # Less a tick of the driver's clock.
                assert call.time - rejected_at >= pause - 0.005, attempt
                rejected_at = call.channel.reject(record)
        run.expect(errno.ECONNREFUSED)
        assert not rig.peer.requests_waiting

    with case("no answer, and no confirmation"):
        rig.set(timeout=5)
        rig.answered(rig.hello(rig.stranger()))
        start = rig.peer.now()
        run = rig.load()
        rig.call()
        with within(lab, 9, "an unanswered call"):
            run.expect(errno.ETIMEDOUT)
        assert rig.peer.now() - start >= 4.99
        rig.traced("o2ib_conn_close", 2, cause="handshake_unanswered",
                   error=-errno.ETIMEDOUT, was_open=0)

    with case("the next message tries again"):
        rig.set(timeout=240)
        run = rig.load()
        load.serve(rig.call().accept())
        run.expect()


def endings(rig):
    """The rejects and the disconnects that have reached the peer."""
    counts = rig.node.run(f"cd {CM_RECEIVED} && cat rej dreq").stdout
    return [int(count) for count in counts.split()]


def test_a_peer_that_may_be_connected_is_never_rejected(rig):
    """Lustre 2.15 and 2.16 panic at a reject that follows ESTABLISHED."""
    @contextmanager
    def confirmation_lost(name):
        with case(name):
            link, _, _ = rig.answered(rig.hello(rig.stranger()))
            rejects, disconnects = before = endings(rig)
            yield link
            until(lambda: endings(rig) != before, "the peer was not told")
            assert endings(rig) == [rejects, disconnects + 1]

    rig.start(timeout=5)
    with confirmation_lost("the handshake runs out of time"):
        rig.traced("o2ib_conn_close", 1, cause="handshake_unanswered")
    with confirmation_lost("a bad message") as link:
        load.probe(link)
        link.channel.send(b"nonsense")
    with confirmation_lost("the driver stops"):
        rig.driver.run("rmmod ko2iblnd_load ko2iblnd", timeout=10)


@pytest.mark.soak
@pytest.mark.lab(kernel="6.12")
def test_a_connection_that_works_needs_no_confirmation(rig):
    """In a storm of calls, that can wait for minutes in the kernel's queue."""
    rig.start(keepalive=0)
    link, _, _ = rig.answered(rig.hello(rig.stranger()))
    load.probe(link)
    # Or the peer's kernel would ask for more time.
    with losing_sends(rig.node, "100%", DATAGRAM):
        time.sleep(CONNACK_REPEATED_SECONDS + 10)
    assert rig.events.read("o2ib_conn_close") == []
    load.probe(link)
    rig.driver.run("rmmod ko2iblnd_load ko2iblnd", timeout=10)


@contextmanager
def confirmations_in_a_backlog(rig, count):
    """Connections that work, while the driver's kernel reads no handshake."""
    rig.start(keepalive=0)
    links = [rig.answered(rig.hello(rig.stranger()))[0] for _ in range(count)]
    rig.driver.run("modprobe o2ib_backlog")
    try:
        rig.peer.connect((rig.node.address, 0),
                         (rig.driver.address, BACKLOG_PORT), rig.hello())
        until(lambda: "Y" in rig.driver.run(
            "cat /sys/module/o2ib_backlog/parameters/held").stdout,
            "the call did not come")
        for link in links:
            link.channel.establish()
            load.probe(link)
        yield links
    finally:
        rig.driver.run("rmmod o2ib_backlog")


@pytest.mark.soak
@pytest.mark.lab(kernel="6.12")
def test_a_backlog_that_clears_holds_no_closed_connection(rig, lab):
    with confirmations_in_a_backlog(rig, 1) as (link,):
        time.sleep(VOUCHED_SECONDS)
        with within(lab, 5, "the end of its messages"):
            link.channel.send(b"nonsense")
            rig.traced("o2ib_conn_close", 1)
    with within(lab, 5, "unloading"):
        rig.driver.run("rmmod ko2iblnd_load ko2iblnd")


@pytest.mark.soak
@pytest.mark.lab(kernel="6.12")
def test_a_backlog_holds_no_disconnect_past_the_last_connack(rig, lab):
    with confirmations_in_a_backlog(rig, 3) as (early, late, last):
        rejects, disconnects = endings(rig)
        time.sleep(VOUCHED_SECONDS)
        early.channel.send(b"nonsense")
        time.sleep(CONNACK_REPEATED_SECONDS - VOUCHED_SECONDS)
        assert endings(rig) == [rejects, disconnects + 1]

        with within(lab, 5, "telling the peer"):
            late.channel.send(b"nonsense")
            late.expect_close()
        load.probe(last)
        with within(lab, 5, "unloading"):
            rig.driver.run("rmmod ko2iblnd_load ko2iblnd")
        last.expect_close()
        assert endings(rig)[0] == rejects


def test_an_address_is_sought_again_when_arp_gives_up(rig):
    """Else a link that returned just then would go unnoticed for 5 s."""
    rig.start()
    rig.listen()
    deaf = "/proc/sys/net/ipv4/conf/eth1/arp_ignore"
    probes = "/proc/sys/net/ipv4/neigh/eth1/mcast_solicit"
    rig.node.run(f"echo 8 > {deaf}")
    rig.driver.run(f"echo 1 > {probes} && ip neighbour flush dev eth1")
    monitor = rig.driver.spawn("echo; exec ip monitor neigh dev eth1")
    try:
        monitor.readline(timeout=30)
        rig.load()
        monitor.read_until("FAILED", timeout=30)
    finally:
        rig.node.run(f"echo 0 > {deaf}")
        rig.driver.run(f"echo 3 > {probes}")
    rig.call()
    assert not rig.events.read("o2ib_conn_close")


def test_an_attempt_ends_with_its_link(rig):
    """Left alone, it would wait minutes for an answer."""
    rig.start(timeout=240)
    rig.listen()
    link = rig.connect()
    run = rig.load()
    rig.call()
    rig.driver.link("eth1", up=False)
    run.expect(errno.ENETDOWN)
    rig.driver.link("eth1", up=True)
    # The open connection has outlived the flap.
    rig.traced("o2ib_conn_close", 1)
    rig.traced("o2ib_conn_close", 1, cause="link_down", was_open=0)
    rig.hang_up(link)
