# SPDX-License-Identifier: GPL-2.0
"""What a lab is made of."""
from dataclasses import dataclass

from .host import LabError

KERNELS = ("6.12", "6.1", "debug")
SUBNETS = {1: "192.0.2", 2: "198.51.100"}
LIMITS = {"nodes": (1, 16), "cpus": (1, 8), "links": (1, 2),
          "memory": (256, 1 << 20)}


@dataclass(frozen=True)
class Config:
    kernel: str = "6.12"
    nodes: int = 2
    cpus: int = 1
    links: int = 1
    memory: int = 2048
    stock: tuple[int, ...] = ()
    # A tree's path. None is the build's default, and "" is no Lustre.
    lustre: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "stock", tuple(sorted(set(self.stock))))
        if self.kernel not in KERNELS:
            raise LabError(f"kernel must be one of {', '.join(KERNELS)}")
        for name, (low, high) in LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise LabError(f"{name} must be from {low} to {high}")
        for number in self.stock:
            if not 1 <= number <= self.nodes:
                raise LabError(f"stock node {number} is not one of the "
                               f"{self.nodes} nodes")


def address(node: int, link: int = 1) -> str:
    return f"{SUBNETS[link]}.{node}"
