# SPDX-License-Identifier: GPL-2.0
"""Totals that only rise, each added up over both nodes."""
import bisect
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence

from labkit import Node

Totals = dict[str, float]
Meter = Callable[[], Totals]

# A work request starts with the pointer to the next. Sync makes it speak.
VERBS = ("doorbells", "work_requests", "registrations", "completions", "polls")
VERB_PROBES = """
kprobe:rxe_post_send {
    @doorbells++;
    $wr = arg1;
    unroll(20) { if ($wr) { @work_requests++; $wr = *(uint64 *)$wr; } }
}
kprobe:rxe_map_mr_sg { @registrations++; }
kprobe:rxe_cq_post { @completions++; }
kprobe:rxe_poll_cq { @polls++; }
kprobe:ksys_sync { printf("%s\\n", %s); }
BEGIN { printf("ready\\n"); }
""" % ("%ld " * len(VERBS), ", ".join(f"@{verb}" for verb in VERBS))


class Reader:
    """Reads a guest's file again and again. A fork would cost 20 RPCs."""

    def __init__(self, node: Node, path: str, start: str = "") -> None:
        self.shell = node.spawn(
            f"while read -r; do mapfile -t lines < {path}; "
            f'for l in "${{lines[@]}}"; do [[ $l != {start}* ]] || echo $l; '
            "done; done")

    def __call__(self) -> list[str]:
        self.shell.writeline("")
        return self.shell.readline().split()


def cost(nodes: Sequence[Node], counted: bool = True) -> Meter:
    readers = [Reader(node, "/proc/stat", "ctxt") for node in nodes]

    def read() -> Totals:
        totals = {"seconds": time.monotonic()}
        if counted:
            totals["instructions"] = sum(n.instructions() for n in nodes)
        totals["switches"] = sum(int(reader()[1]) for reader in readers)
        return totals
    return read


def both(one: Meter, other: Meter) -> Meter:
    return lambda: one() | other()


def verbs(nodes: Sequence[Node]) -> Meter:
    """The probes cost instructions, so they get samples of their own."""
    tracers = [node.spawn(["bpftrace", "-q", "-B", "line", "-e", VERB_PROBES])
               for node in nodes]
    for tracer in tracers:
        tracer.read_until("ready\n", timeout=300)
    pokes = [node.spawn(["/usr/bin/python3", "-Sc",
                         "import os\nwhile os.read(0, 1): os.sync()"])
             for node in nodes]

    def read() -> Totals:
        for poke in pokes:
            poke.writeline("")
        rows = [map(int, tracer.readline().split()) for tracer in tracers]
        return dict(zip(VERBS, map(sum, zip(*rows))))
    return read


def adapter_verbs(nodes: Sequence[Node]) -> Meter:
    """The adapter counts these itself. It cannot see a poll."""
    names = (*VERBS[:-1], "interrupts")
    readers = {name: [Reader(node, f"/sys/class/infiniband/{node.device}"
                             f"/ports/1/hw_counters/{name}") for node in nodes]
               for name in names}
    return lambda: {name: sum(int(reader()[0]) for reader in readers[name])
                    for name in names}


class Symbols:
    def __init__(self, node: Node) -> None:
        found = [(0, "user space")]
        for line in node.run("cat /proc/kallsyms").stdout.splitlines():
            address, kind, name, *module = line.split()
            if kind in "tTwW":
                found.append((int(address, 16), " ".join([name, *module])))
        self.starts, self.names = zip(*sorted(found))

    def ranges(self, pattern: str) -> list[tuple[int, int]]:
        """The stretches of code whose names match."""
        found: list[tuple[int, int]] = []
        for start, end, name in zip(self.starts, self.starts[1:], self.names):
            if not re.search(pattern, name):
                continue
            if found and found[-1][1] == start:
                start = found.pop()[0]
            found.append((start, end))
        return found

    def name(self, address: int) -> str:
        return self.names[bisect.bisect(self.starts, address) - 1]


def functions(nodes: Sequence[Node]) -> Meter:
    """Instructions by function, with a module's name in brackets."""
    tables = [Symbols(node) for node in nodes]

    def read() -> Totals:
        totals: Counter[str] = Counter()
        profiles = [node.profile().by_address() for node in nodes]
        for profile, symbols in zip(profiles, tables):
            for address, count in profile:
                totals[symbols.name(address)] += count
        return dict(totals)
    return read


# Other kernel code works for whichever of these ran last on its CPU.
OWNERS = {
    "rest": r"^(asm_(common_interrupt|sysvec_)|irq_entries_start|do_idle$|"
            r"entry_SYSCALL_64$)|\[(rdma_|ib_|o2ib_adapter|o2ib_floor)",
    "lnet": r"\[(lnet|libcfs|lnet_selftest|ko2iblnd_load)\]",
    "driver": r"\[(in_kernel_)?ko2iblnd(_trace)?\]"}


def owners(nodes: Sequence[Node], by_cpu: bool = False) -> Meter:
    """Instructions by whom they ran for, or by CPU."""
    for node in nodes:
        symbols = Symbols(node)
        node.profile().set_owners([
            (*stretch, owner) for owner, pattern in enumerate(OWNERS.values())
            for stretch in symbols.ranges(pattern)])

    def read() -> Totals:
        totals: Counter[str] = Counter()
        for node in nodes:
            for cpu, counts in enumerate(node.profile().by_owner()):
                for owner, count in zip(OWNERS, counts):
                    totals[f"{owner} {cpu}" if by_cpu else owner] += count
        return dict(totals)
    return read
