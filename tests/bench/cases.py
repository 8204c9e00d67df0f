# SPDX-License-Identifier: GPL-2.0
"""The operations that are measured, as each kind of traffic makes them."""
from typing import NamedTuple


class Case(NamedTuple):
    size: int
    concurrency: int
    lst: str
    load: str
    # Scripts for tests/floor: the exchanges that lst and the load module make.
    lst_floor: str
    load_floor: str

    def seconds(self, usual: float) -> float:
        """Large operations are few, so their samples are longer."""
        return usual * (3 if self.size >= 1 << 20 else 1)


CASES = {f"ping-{lanes}": Case(0, lanes, "ping", "--op put --size 160",
                               "sS", "sS") for lanes in (1, 8)}
for name, size in ("4K", 4 << 10), ("64K", 64 << 10), ("1M", 1 << 20):
    CASES[f"read-{name}"] = Case(size, 8, f"brw read size={name}",
                                 f"--op get --size {name}", "sSrWS", "rW")
    CASES[f"write-{name}"] = Case(size, 8, f"brw write size={name}",
                                  f"--op put --size {name}", "sRwS", "sRwS")
