# SPDX-License-Identifier: GPL-2.0
"""Buffers of any shape through real LNet, to this driver and to stock."""
import errno
import random

import pytest

from helpers import adapters, caller, lnet
from helpers.caller import (MIB, ONE_GAP, RAGGED, SMALL, Buffer, Move, Outcome,
                            both_ways)
from helpers.events import Events
from helpers.lnet import nid
from helpers.status import counters

pytestmark = pytest.mark.lab(lustre="2.17", adapter="preferred")
with_stock = pytest.mark.lab(stock=[2])


@pytest.fixture
def pair(lab):
    adapters.without_gap_regions(lab)
    lnet.start_all(lab)
    caller.start(*lab)
    return lab


def prove(source, target, moves):
    caller.prove(source, target, nid(target), moves)


@pytest.mark.parametrize("count", [
    500, pytest.param(10000, marks=pytest.mark.soak),
    pytest.param(300, marks=[pytest.mark.soak,
                             pytest.mark.lab(kernel="debug")])])
def test_random_shapes(pair, count):
    dice = random.Random(count)
    prove(*pair, [caller.random_move(dice) for _ in range(count)])
    for node in pair:
        assert counters(node)["sink_copies"] > count / 50


def test_an_unaligned_buffer_needs_no_copy(pair):
    """LU-15092, LU-9500 and LU-20326."""
    moves = [move for length in (0, SMALL, SMALL + 1, 4097, MIB)
             for ours, theirs in ((8, 0), (0, 2048), (4095, 1))
             for move in both_ways(Buffer(length, ours),
                                   Buffer(length, theirs))]
    prove(*pair, moves)
    for node in pair:
        counted = counters(node)
        assert (counted["registrations"], counted["sink_copies"]) == (9, 0)


@with_stock
def test_gaps_and_257_pages_toward_stock(pair):
    """LU-9983 and LU-20399. Stock itself cannot move a gap."""
    ours, stock = pair
    events = Events(ours, "o2ib_sink_copy")
    shapes = [Buffer(MIB, 2049), Buffer(3000, 2000, ONE_GAP),
              Buffer(70000, 100, ONE_GAP), Buffer(300000, 0, RAGGED)]
    for shape in shapes:
        plain = Buffer(shape.length, 8)
        prove(ours, stock, both_ways(shape, plain))
        prove(stock, ours, both_ways(plain, shape))

    counted = counters(ours)
    assert (counted["sink_copies"], counted["sink_copy_bytes"]) == (4, 740000)
    assert len(events.read(misfit="gap")) == 4
    assert len(events.read(length=70000, gap_at=4096 - 100 - 8)) == 2


@with_stock
def test_a_short_reply_is_never_lost_in_silence(pair):
    ours, stock = pair
    events = Events(ours, "o2ib_bad_message")
    short = Move("get", Buffer(8192), Buffer(5000))
    prove(stock, ours, [short])

    (asked, _), = caller.run(ours, stock, nid(stock), [short])
    assert asked == Outcome(-errno.EIO, -1, True)
    events.wait("o2ib_bad_message", fault="reply_not_written", length=5000)
    # Only that GET has failed, and a short reply in a message is sound.
    prove(ours, stock, [Move("get", Buffer(3000), Buffer(2000)),
                        Move("get", Buffer(8192), Buffer(8192)),
                        Move("put", Buffer(8192), Buffer(5000))])
    assert counters(ours)["connections_opened"] == 1


@pytest.mark.parametrize("gpu_at_both", [
    pytest.param(True, id="new",
                 marks=[pytest.mark.lab(kernel="debug"), pytest.mark.soak]),
    pytest.param(False, marks=with_stock, id="stock")])
def test_the_cpu_never_touches_gpu_memory(pair, gpu_at_both):
    node, other = pair
    shapes = [(1, 0), (SMALL, 100), (4097, 4095), (70000, 8), (MIB, 0)]
    for length, offset in shapes:
        gpu = Buffer(length, offset, gpu=True)
        far = Buffer(length, gpu=gpu_at_both)
        prove(node, other, both_ways(gpu, far))
        prove(other, node, [Move("get", far, gpu)])
    prove(other, node, [Move("put", Buffer(5000), Buffer(5000, gpu=True))])
    prove(node, other, [Move("put", Buffer(50000, 0, RAGGED, gpu=True),
                             Buffer(50000))])

    assert caller.gpu_mappings(node) == 3 * len(shapes) + 2
    counted = counters(node)
    assert counted["sources_direct"] == 2 * len(shapes) + 1
    assert not counted["sources_rw"] and not counted["sink_copies"]


def test_what_only_the_cpu_could_put_in_a_gpu_fails(pair):
    node, other = pair
    events = Events(node, "o2ib_fastreg_fail")
    for each in pair:
        each.run("echo 2 > /sys/module/o2ib_caller/parameters/patience")

    gappy = Move("get", Buffer(9000, 0, ONE_GAP, gpu=True), Buffer(9000))
    (sink, _), = caller.run(node, other, nid(other), [gappy])
    assert sink == Outcome(-errno.EINVAL, -1, True)
    events.wait("o2ib_fastreg_fail", misfit="gap", gap_at=4088, mapped=1)

    inline = Move("put", Buffer(100), Buffer(100, gpu=True))
    (_, sink), = caller.run(other, node, nid(node), [inline])
    assert sink == Outcome(-errno.EOPNOTSUPP, -1, True)
    assert counters(node)["connections_opened"] == 1
