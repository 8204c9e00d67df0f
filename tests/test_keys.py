# SPDX-License-Identifier: GPL-2.0
"""What a sink's key allows, and how it dies, against the scripted peer."""
from helpers.status import counters
from peer import load, wire
from peer.process import REMOTE_ACCESS_ERROR
from peer.rig import case
from peer.wire import Type

pytest_plugins = ["peer.rig"]


def test_keys_reach_only_what_is_exposed(rig):
    rig.start()

    def refused(link, sink, offset=0, length=1):
        (_, address), = sink.frags
        assert link.channel.write(0, length, sink.key, address + offset) == \
            REMOTE_ACCESS_ERROR
        link.expect_close()

    with case("after PUT_DONE"):
        link = rig.connect()
        header, ack = load.begin_put(link, 5000)
        load.finish_put(link, header, ack)
        refused(link, ack.sink)

    with case("after GET_DONE"):
        link = rig.connect(rig.hello())
        load.probe(link)
        run = rig.load("get", 5000)
        get = load.serve(link)
        run.expect()
        refused(link, get.sink)

    with case("when its region is in use again, whose pages stay unchanged"):
        link, other = rig.connect(), rig.connect()
        header, ack = load.begin_put(link, 5000)
        load.finish_put(link, header, ack)
        header, again = load.begin_put(other, 5000)
        assert again.sink.key >> 8 == ack.sink.key >> 8, "another region"
        other.write(again.sink, load.args_of(header).data)
        rig.peer.fill(5000, 0)
        refused(link, again.sink._replace(key=ack.sink.key), length=5000)
        other.send(Type.PUT_DONE, cookie=again.sink_cookie, status=5000)
        load.expect_ack(other, header)

    with case("on another connection, once its own has closed"):
        link = rig.connect()
        _, ack = load.begin_put(link, 5000)
        rig.hang_up(link)
        refused(rig.connect(), ack.sink)

    for offset, length in (-1, 1), (0, 5001):
        with case(("outside the sink", offset, length)):
            link = rig.connect()
            refused(link, load.begin_put(link, 5000, 100)[1].sink, offset,
                    length)
    rig.traced("o2ib_conn_close", 6, cause="transport_error")


def test_a_region_caught_in_a_flush_is_never_reused(rig):
    rig.start(peer_credits=16)
    # It keeps the pool alive.
    link = rig.connect(rig.hello(terms=wire.Terms(16)))
    doomed = rig.connect()
    caught = {load.begin_put(doomed, 5000)[1].sink.key >> 8 for _ in range(3)}
    rig.hang_up(doomed)
    later = {load.begin_put(link, 5000)[1].sink.key >> 8 for _ in range(16)}
    assert (len(caught), len(later), caught & later) == (3, 16, set())


def test_a_peer_may_invalidate_only_the_key_that_it_has_finished(rig):
    rig.start()

    def extended():
        return rig.connect(rig.hello(rig.stranger(), credits=wire.FEATURES))

    link = extended()
    header, ack = load.begin_put(link, 5000)
    link.write(ack.sink, load.args_of(header).data)
    link.send(Type.PUT_DONE, ack.sink.key, cookie=ack.sink_cookie, status=5000)
    load.expect_ack(link, header)
    load.finish_put(link, *load.begin_put(link, 5000))
    counted = counters(rig.driver)
    assert (counted["remote_invalidations"],
            counted["local_invalidations"]) == (1, 1)

    for kind in Type.PUT_DONE, Type.NOOP:
        with case(kind):
            link = extended()
            first, second = (load.begin_put(link, 5000)[1] for _ in range(2))
            link.send(kind, second.sink.key, cookie=first.sink_cookie)
            link.expect_close()
    rig.traced("o2ib_bad_message", 2, fault="wrong_key_invalidated")
    load.exercise(rig.connect())
