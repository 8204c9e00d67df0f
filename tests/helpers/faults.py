# SPDX-License-Identifier: GPL-2.0
"""Allocations that fail on request, in the debug kernel."""
import contextlib

FAILSLAB = "/sys/kernel/debug/failslab"


def _extent(node, function, module):
    lines = node.run(f"grep -F '[{module}]' /proc/kallsyms | sort | "
                     f"grep -wA1 '[tT] {function}'").stdout.splitlines()
    return [f"0x{line.split()[0]}" for line in lines[:2]]


@contextlib.contextmanager
def no_memory_in(node, function, module="ko2iblnd"):
    """Every slab allocation fails, if it is made under this function."""
    start, end = _extent(node, function, module)
    node.run(f"cd {FAILSLAB} && echo {start} > require-start && "
             f"echo {end} > require-end && echo 32 > stacktrace-depth && "
             "echo 0 > verbose && echo -1 > times && echo 0 > space && "
             "echo N > ignore-gfp-wait && echo 100 > probability")
    try:
        yield
    finally:
        node.run(f"cd {FAILSLAB} && echo 0 > probability && "
                 "echo 0 > require-start && echo Y > ignore-gfp-wait && "
                 "echo 0xffffffffffffffff > require-end")
