# SPDX-License-Identifier: GPL-2.0
"""Buffers of any shape through real LNet, by the module in tests/caller."""
import collections
import itertools
from typing import NamedTuple

CONTROL = "/sys/kernel/debug/o2ib_caller"
MIB = 1 << 20
SMALL = 3976
WHOLE, ONE_GAP, RAGGED = range(3)
_ids = itertools.count(1)


class Buffer(NamedTuple):
    length: int
    offset: int = 0
    layout: int = WHOLE
    gpu: bool = False


class Move(NamedTuple):
    """The target's buffer starts `skip` bytes into its list of pages."""
    op: str
    caller: Buffer
    target: Buffer
    skip: int = 0

    @property
    def length(self):
        return min(self.caller.length, self.target.length)


class Stream(NamedTuple):
    """A burst of so many calls in each period, until "stream stop"."""
    get: bool
    length: int
    burst: int
    period_ms: int
    portal: int = 56

    def serve(self):
        return f"echo stream {self.portal} > {CONTROL}"

    def send(self, nid):
        return (f"echo stream {self.portal} {nid} {self.get:d} {self.length} "
                f"{self.burst} {self.period_ms} > {CONTROL}")


class Outcome(NamedTuple):
    """Right means that the bytes moved are, and no other byte has changed."""
    status: int
    moved: int
    right: bool


def start(*nodes, patience=60):
    for node in nodes:
        node.run(f"modprobe o2ib_caller patience={patience}")


def rpc(node, command):
    node.run(f"echo rpc {command} > {CONTROL}", timeout=300)


def rpc_report(node):
    """How the RPCs have ended since the last report."""
    lines = node.run("cat /sys/kernel/debug/o2ib_rpcs").stdout.splitlines()
    return collections.Counter({name: int(count)
                                for name, count in map(str.split, lines)})


def both_ways(caller, target=None):
    return [Move(op, caller, target or caller) for op in ("put", "get")]


def _begin(node, peer, ends):
    node.run(f"cat > /tmp/moves && cat /tmp/moves > {CONTROL}", input="".join(
        f"{peer} {number} {sink:d} {buffer.gpu:d} {buffer.length} "
        f"{buffer.offset} {skip} {buffer.layout}\n"
        for number, sink, buffer, skip in ends), timeout=300)


def _report(node):
    *lines, gpu = node.run(f"cat {CONTROL}", timeout=300).stdout.splitlines()
    assert gpu.split()[-1] == "0", "GPU memory is still mapped"
    return [Outcome(int(status), int(moved), verdict == "right")
            for _, status, moved, verdict in map(str.split, lines)]


def gpu_mappings(node):
    return int(node.run(f"cat {CONTROL}").stdout.split()[-2])


def begin(caller, target, nid, moves):
    numbered = list(zip(_ids, moves))
    _begin(target, "-", [(number, move.op == "put", move.target, move.skip)
                         for number, move in numbered])
    _begin(caller, nid, [(number, move.op == "get", move.caller, move.skip)
                         for number, move in numbered])


def finish(caller, target):
    """The outcome of each move, at the caller and at the target."""
    return list(zip(_report(caller), _report(target), strict=True))


def run(caller, target, nid, moves):
    begin(caller, target, nid, moves)
    return finish(caller, target)


def put_from_a_dying_task(caller, target, nid, length):
    """Its outcome at the caller and at the target."""
    number = next(_ids)
    _begin(target, "-", [(number, True, Buffer(length), 0)])
    caller.run(f"(exec 3> {CONTROL}; "
               f"echo at exit {nid} {number} 0 0 {length} 0 0 0 >&3)")
    return _report(caller) + _report(target)


def prove(caller, target, nid, moves):
    for first in range(0, len(moves), 1000):
        batch = moves[first:first + 1000]
        for move, outcomes in zip(batch, run(caller, target, nid, batch),
                                  strict=True):
            assert outcomes == (Outcome(0, move.length, True),) * 2, \
                (move, outcomes)


def _random_length(dice):
    """Mostly short, so that many go in little time."""
    kind = dice.randrange(200)
    if not kind:
        return MIB - dice.randrange(3)
    if kind < 3:
        return dice.randrange(MIB)
    if kind < 30:
        return dice.choice([1, SMALL, 4096, 8192]) + dice.randrange(-1, 2)
    return dice.randrange(1024 << dice.randrange(7))


def random_move(dice):
    def buffer(length):
        # LNet takes 257 pages only as a range, which can have no gap.
        ragged = length < MIB - 20000 and not dice.randrange(3)
        return Buffer(length, dice.choice([0, *[dice.randrange(4096)] * 3]),
                      RAGGED if ragged else WHOLE)

    length = _random_length(dice)
    other = dice.choice([length, length, _random_length(dice)])
    return Move(dice.choice(["put", "get"]), buffer(length), buffer(other),
                dice.choice([0, 0, 0, dice.randrange(12288)]))
