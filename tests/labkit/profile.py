# SPDX-License-Identifier: GPL-2.0
"""The file that profiler.c keeps for a guest."""
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

RANGES, CPUS, OWNERS = 127, 8, 8
BY_OWNER = 24 * (1 + RANGES)
SLOTS = BY_OWNER + 8 * CPUS * OWNERS


class Profile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def by_address(self) -> Iterator[tuple[int, int]]:
        slots = struct.iter_unpack("QQ", self.path.read_bytes()[SLOTS:])
        return (slot for slot in slots if slot[1])

    def by_owner(self) -> list[tuple[int, ...]]:
        """For each CPU."""
        with self.path.open("rb") as file:
            return list(struct.iter_unpack(f"{OWNERS}Q",
                                           file.read(SLOTS)[BY_OWNER:]))

    def set_owners(self, ranges: Sequence[tuple[int, int, int]]) -> None:
        """Each is a start, an end and a number below OWNERS."""
        assert len(ranges) <= RANGES
        with self.path.open("r+b", buffering=0) as file:
            edition, = struct.unpack("Q16x", file.read(24))
            file.write(b"".join(struct.pack("QQQ", *each) for each in ranges)
                       .ljust(24 * RANGES, b"\0"))
            file.seek(0)
            file.write(struct.pack("Q", edition + 1))
