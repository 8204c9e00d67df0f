# SPDX-License-Identifier: GPL-2.0
"""What a lab is made of."""
import os
from dataclasses import dataclass, replace
from pathlib import Path

from .arch import PPC64LE, X86, Arch
from .host import LabError

KERNELS = ("6.12", "6.1", "newest", "debug")
ADAPTER_KERNELS = ("6.12", "debug")
SUBNETS = {1: "192.0.2", 2: "198.51.100"}
LIMITS = {"nodes": (1, 16), "cpus": (1, 8), "links": (1, 2),
          "memory": (256, 1 << 20), "numa": (1, 2)}


@dataclass(frozen=True)
class Target:
    """What a node's modules and tools are built for."""
    arch: Arch
    kernel: str
    lustre: str | None
    # On request: a build for the debug kernel always has strict mode.
    strict: bool = False
    ofed: str = ""


@dataclass(frozen=True)
class Config:
    # One of KERNELS, or the path of a built kernel tree.
    kernel: str = os.environ.get("O2IB_LAB_KERNEL", "6.12")
    # The path of a vendor's RDMA stack that is built for that kernel.
    ofed: str = ""
    nodes: int = 2
    cpus: int = 1
    links: int = 1
    memory: int = 2048
    # NUMA nodes, which share the CPUs and the memory equally.
    numa: int = 1
    # Whether each link has the lab's adapter in place of Soft-RoCE.
    adapter: bool = False
    stock: tuple[int, ...] = ()
    ppc64le: tuple[int, ...] = ()
    # Whether QEMU counts each guest's instructions, which is slower.
    counted: bool = False
    # Whether it also counts them by address.
    profiled: bool = False
    # Whether guests cache the checkout: programs start sooner, but what is
    # edited or rebuilt after the boot may not show.
    frozen: bool = False
    # For the kernel's command line, from which modprobe also takes options.
    arguments: str = os.environ.get("O2IB_LAB_ARGUMENTS", "")
    # A tree's path. None is the build's default, and "" is no Lustre.
    lustre: str | None = None
    ppc64le_lustre: str | None = None

    def __post_init__(self) -> None:
        if self.kernel not in KERNELS and not os.path.isabs(self.kernel):
            raise LabError(f"kernel must be one of {', '.join(KERNELS)}, or "
                           "a built kernel tree")
        for name, (low, high) in LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise LabError(f"{name} must be from {low} to {high}")
        for name in "stock", "ppc64le":
            numbers = tuple(sorted(set(getattr(self, name))))
            object.__setattr__(self, name, numbers)
            for number in numbers:
                if not 1 <= number <= self.nodes:
                    raise LabError(f"{name} node {number} is not one of the "
                                   f"{self.nodes} nodes")
        if self.cpus % self.numa or self.memory % self.numa:
            raise LabError(f"{self.numa} NUMA nodes cannot share "
                           f"{self.cpus} CPUs and {self.memory} MiB equally")
        if self.adapter and not self.can_have_adapter:
            raise LabError("the adapter needs x86 nodes on the kernel "
                           f"{' or '.join(ADAPTER_KERNELS)}, its own RDMA "
                           "stack, and no strict mode")

    @property
    def strict(self) -> bool:
        return "o2ib_strict." in self.arguments

    @property
    def can_have_adapter(self) -> bool:
        return self.kernel in ADAPTER_KERNELS and not self.ppc64le \
            and not self.strict and not self.ofed

    def target(self, number: int) -> Target:
        if number not in self.ppc64le:
            # Strict mode is written for 6.12. Other kernels run without.
            return Target(X86, self.kernel, self.lustre,
                          self.strict and self.kernel == "6.12", self.ofed)
        tree = self.ppc64le_lustre
        if tree is None and self.lustre == "":
            tree = ""
        return Target(PPC64LE, "6.12-ppc64le", tree)

    def targets(self) -> dict[Target, list[int]]:
        """Each with the numbers of its nodes."""
        found: dict[Target, list[int]] = {}
        for number in range(1, self.nodes + 1):
            found.setdefault(self.target(number), []).append(number)
        return found

    def with_tree(self, arch: Arch, tree: Path | None) -> "Config":
        name = {X86: "lustre", PPC64LE: "ppc64le_lustre"}[arch]
        return replace(self, **{name: str(tree or "")})


def address(node: int, link: int = 1) -> str:
    return f"{SUBNETS[link]}.{node}"
