# SPDX-License-Identifier: GPL-2.0
"""The driver's judgement of a path, on modelled traffic. No lab is needed."""
import collections
import random
import subprocess

import pytest

from labkit import host

Window = collections.namedtuple("Window", "second pace alone ack usual")
MIB = 1 << 20


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    program = tmp_path_factory.mktemp("pace") / "pace"
    host.call("cc", "-I.", "-fsanitize=undefined", "-fno-sanitize-recover",
              "-o", program, "tests/doubles/pace_main.c", "lnd/proto/pace.c")

    def run(*conns, slow_ms=20, origin=0, peers=range(64)):
        """For each connection's sends, its windows."""
        sends = sorted((acked, conn, posted, rest)
                       for conn, each in enumerate(conns)
                       for posted, acked, *rest in each)
        text = subprocess.run(
            [program, str(slow_ms)], text=True, check=True,
            capture_output=True, input="".join(
                f"{conn} {peers[conn]} {(posted + origin) % 2**32} "
                f"{(acked + origin) % 2**32} {size} {flying} {halted}\n"
                for acked, conn, posted, (size, flying, halted) in sends))
        windows = [[] for _ in conns]
        for conn, at, pace, *rest in map(str.split, text.stdout.splitlines()):
            windows[int(conn)].append(Window(
                (int(at) - origin) % 2**32 / 1000, pace, *map(int, rest)))
        return windows
    return run


def sends(seconds=60, size=64, depth=1, pause=10, rate=10**7,
          delay=lambda now: 1, stall=lambda now: 0, halted=0):
    """A closed loop on one queue. The rate is in bytes a millisecond."""
    acks, free = collections.deque([0] * depth), 0
    while (posted := acks.popleft() + pause) < seconds * 1000:
        flying = size * (1 + sum(ack > posted for ack in acks))
        free = max(free, posted) + size // rate + stall(posted)
        acks.append(max([free + delay(posted), *acks]))
        yield posted, acks[-1], size, flying, halted


def between(start, end, during, otherwise=0):
    return lambda now: during() if start <= now / 1000 < end else otherwise


def lossy(dice, start=10, end=40):
    return between(start, end, lambda: 540 * (dice.random() < 0.03))


def paces(windows):
    return [window.pace for before, window in zip([None, *windows], windows)
            if not before or before.pace != window.pace]


def when(windows, pace):
    return [window.second for window in windows if window.pace == pace]


def test_a_delay_is_found_with_its_past_and_its_end(judge):
    slow, other = judge(sends(delay=between(10, 30, lambda: 150, 1)), sends())
    assert paces(slow) == ["steady", "slow", "steady"]
    assert 13 <= when(slow, "slow")[0] < 15 and when(slow, "slow")[-1] < 33
    middle = next(window for window in slow if window.second > 20)
    assert (middle.ack // 10**6, middle.usual // 10**6) == (150, 1)
    assert middle.alone and not slow[-1].alone
    assert paces(other) == ["steady"]


def test_a_queue_does_not_hide_a_path_that_holds_each_send_up(judge):
    held = list(sends(depth=8, stall=between(10, 60, lambda: 150)))
    windows, = judge([(*times, size, MIB * 8, halted)
                      for *times, size, _, halted in held])
    assert paces(windows) == ["steady", "slow"]


def test_an_idle_client_is_judged_by_its_pings(judge):
    windows, = judge(sends(300, pause=25000,
                           delay=between(90, 300, lambda: 150, 1)))
    assert paces(windows) == ["steady", "slow"]


def test_the_parameter_allows_a_long_path_or_anything(judge):
    path = list(sends(delay=lambda now: 60))
    assert paces(judge(path)[0]) == ["steady", "slow"]
    assert paces(judge(path, slow_ms=80)[0]) == ["steady"]
    worse = sends(delay=lambda now: 900, stall=lossy(random.Random(1)))
    assert paces(judge(worse, slow_ms=0)[0]) == ["steady"]


def test_loss_is_told_from_a_node_that_stands_still(judge):
    for halted, pace in (0, "stalling"), (1, "starved"):
        windows, _ = judge(sends(70, stall=lossy(random.Random(1)),
                                 halted=halted), sends(70, size=MIB))
        assert paces(windows) == ["steady", pace, "steady"]
        assert any(window.alone for window in windows) != halted


def test_one_halt_is_one_stall_however_many_sends_were_out(judge):
    queued = sends(depth=8, stall=between(10, 60, lambda: 540))
    windows, = judge([
        (posted, acked, *sizes, (acked - 12000) * (posted < 12000 < acked))
        for posted, acked, *sizes, _ in queued])
    assert "stalling" in paces(windows) and "starved" not in paces(windows)


def test_heavy_loss_is_no_slow_path_and_a_very_slow_path_is(judge):
    dice = random.Random(1)
    heavy = between(5, 60, lambda: 1080 * (dice.random() < 0.5))
    assert paces(judge(sends(stall=heavy))[0]) == ["steady", "stalling"]
    assert paces(judge(sends(delay=between(5, 60, lambda: 700, 1)))[0]) == \
        ["steady", "stalling", "slow"]


def test_heavy_loss_after_a_rest_is_no_slow_path_either(judge):
    pings = [(at, at + 1, 64, 64, 0) for at in (0, 25000)]
    loss = [(at, at + 1080, 64, 64, 0) for at in range(50000, 58000, 1100)]
    assert paces(judge(pings + loss)[0]) == ["steady", "stalling"]


def test_a_long_path_still_shows_its_stalls(judge):
    windows, = judge(sends(stall=lossy(random.Random(1))), slow_ms=900)
    assert "stalling" in paces(windows)


def test_old_stalls_do_not_return_as_the_ticks_wrap(judge):
    first = list(sends(200, stall=lossy(random.Random(1))))
    again = [(posted + 2**32, acked + 2**32, *rest)
             for posted, acked, *rest in sends()]
    assert paces(judge(first + again)[0]) == ["steady", "stalling", "steady"]


def test_one_stall_counts_once_however_many_sends_it_holds(judge):
    twice = iter([5000, 9000, 10**9])
    due = [next(twice)]

    def stall(now):
        if now < due[0]:
            return 0
        due[0] = next(twice)
        return 2000
    assert paces(judge(sends(depth=32, stall=stall))[0]) == ["steady"]


def test_a_full_port_is_no_fault(judge):
    """Down to a 5,000th of 100 Gb/s, with noise on some acknowledgements."""
    dice = random.Random(1)
    for _ in range(30):
        windows, = judge(sends(
            15, size=dice.choice([64, 4096, 1 << 16, MIB]),
            depth=dice.choice([1, 8, 64]), pause=dice.randrange(5, 50),
            rate=dice.choice([2500, 10**4, 10**6]),
            delay=lambda now: dice.choice([1, 1, 1, 1, 5, 10, 15, 30])))
        assert paces(windows) == ["steady"]


def test_nobody_is_alone_when_the_fault_is_this_nodes_link(judge):
    dice = random.Random(2)
    for _ in range(30):
        start = dice.uniform(5, 15)
        fault = {"delay": between(start, 60, lambda: 150, 1)} \
            if dice.random() < 0.5 else {"stall": lossy(dice, start, 60)}
        peers = judge(*(sends(pause=dice.choice([10, 20, 700]), **fault)
                        for _ in range(dice.randrange(1, 6))))
        assert not any(window.alone for each in peers for window in each)


def slow_sends():
    return sends(20, delay=between(5, 20, lambda: 150, 1))


def test_a_peer_has_one_vote_however_many_connections(judge):
    dice = random.Random(4)
    for _ in range(30):
        sick, well = dice.randint(1, 4), dice.randint(1, 4)
        peers = [peer for peer in range(sick + well)
                 for _ in range(dice.choice([1, 1, 2, 4]))]
        windows = judge(*(slow_sends() if peer < sick else sends(20)
                          for peer in peers), peers=peers)
        assert [each[-1].alone for each in windows] == \
            [peer < sick <= well for peer in peers], (sick, peers)


def test_a_peer_with_one_slow_connection_of_two_clears_nobody(judge):
    """As when one of a switch's two uplinks is bad."""
    windows = judge(slow_sends(), slow_sends(), sends(20), sends(20),
                    peers=[0, 1, 0, 1])
    assert [each[-1].pace for each in windows[:2]] == ["slow", "slow"]
    assert not any(window.alone for each in windows for window in each)


def breaking(each, times):
    return [*each, *((at, at, 0, 0, 0) for at in times)]


def test_a_peer_whose_connections_break_clears_nobody(judge):
    """This node's link loses packets. One peer stalls, and the other's
    connections end before any stall does."""
    dice = random.Random(5)
    for _ in range(30):
        every = dice.randrange(1500, 12000)
        windows, _ = judge(
            sends(size=MIB, stall=lossy(dice, 10, 60)),
            breaking(sends(size=MIB), range(10000, 60000, every)),
            origin=2**32 - dice.randrange(60000))
        assert windows[-1].pace == "stalling"
        assert not any(window.alone for window in windows), every


def test_a_break_counts_for_as_long_as_a_stall(judge):
    windows, _ = judge(sends(40, delay=between(5, 40, lambda: 150, 1)),
                       breaking(sends(40), [4000]))
    assert 19 < min(each.second for each in windows if each.alone) < 26


@pytest.mark.parametrize("others, alone", [(4, False), (40, True)])
def test_a_crowd_of_small_messages_is_one_of_peers(judge, others, alone):
    windows, *_ = judge(sends(40, stall=lossy(random.Random(1))),
                        *(sends(40, pause=50) for _ in range(40)),
                        peers=[63, *(n % others for n in range(40))])
    assert any(window.alone for window in windows) == alone


@pytest.mark.parametrize("stalled, spared, alone", [
    (64, 64, False), (MIB, 64, False), (MIB, 1 << 16, False),
    (MIB, MIB // 2, True), (64, 1 << 16, True)])
def test_only_traffic_that_loss_would_stall_clears_this_nodes_link(
        judge, stalled, spared, alone):
    windows, _ = judge(sends(size=stalled, stall=lossy(random.Random(1))),
                       sends(size=spared))
    assert any(window.alone for window in windows) == alone


def test_the_victim_is_found_among_bystanders_wherever_the_ticks_wrap(judge):
    dice = random.Random(3)
    for _ in range(30):
        pace, fault = dice.choice([
            ("slow", {"delay": between(10, 60, lambda: 100, 1)}),
            ("stalling", {"stall": lossy(dice, 10, 60)})])
        victim, *others = judge(
            sends(size=dice.choice([64, 4096]), **fault),
            *(sends(pause=dice.randrange(10, 60), size=MIB)
              for _ in range(dice.randrange(1, 5))),
            origin=2**32 - dice.randrange(60000))
        assert (victim[-1].pace, victim[-1].alone) == (pace, 1)
        assert all(paces(each) == ["steady"] for each in others)
