# SPDX-License-Identifier: GPL-2.0
"""The kinds of machine that a guest can be."""
import functools
from dataclasses import dataclass
from pathlib import Path

from .host import KIT, call, helper, program


@dataclass(frozen=True)
class Arch:
    qemu: str
    machine: tuple[str, ...]
    kernel_arguments: str
    # The make targets for the guest's tools, and the folder they are built in.
    tools: tuple[str, ...]
    build: str
    # Debian's name for it and its compiler's prefix, unless it is the host's.
    foreign: str = ""
    prefix: str = ""
    # The CPU to emulate, except where instructions are counted.
    cpu: tuple[str, ...] = ()

    @functools.cached_property
    def root(self) -> Path:
        """Holds the guest's programs, and the libraries to link against."""
        if not self.foreign:
            return Path("/")
        return Path(call(KIT / "get-root", self.foreign)) / "root"

    @property
    def compiler(self) -> tuple[str, ...]:
        return f"{self.prefix}gcc", f"--sysroot={self.root}"

    @property
    def busybox(self) -> Path:
        return self.root / "bin/busybox"

    def helper(self, name: str) -> Path:
        return helper(name, self.compiler)

    def require(self) -> None:
        """Name a missing package before anything is fetched or built."""
        for name in self.qemu, f"{self.prefix}gcc", "busybox", "rdma":
            program(name)


X86 = Arch(
    qemu="qemu-system-x86_64",
    # The default machine computes its interrupt routing in ACPI bytecode,
    # which takes the debug kernel 25 s for each PCI device.
    machine=("-machine", "q35,sata=off,smbus=off"),
    # An emulated CPU can be off the host's for long, which upsets timer
    # checks. The other CPUs start after the boot: QEMU 7.2 lets them trap on
    # breakpoints that the kernel has set and removed while patching itself.
    kernel_arguments="console=ttyS0 no_timer_check tsc=reliable maxcpus=1",
    tools=("tools",), build="build",
    # QEMU 7.2's CMPXCHG16B can leave an earlier operand in the flags, the trap
    # flag among them. With RDRAND the random pool is ready at boot. The kernel
    # patches itself at that moment, and a CPU busy in the same code can trap.
    cpu=("-cpu", "qemu64,-cx16,+rdrand"))

PPC64LE = Arch(
    qemu="qemu-system-ppc64",
    # QEMU's own small firmware starts at once. SLOF takes many seconds.
    # The capabilities turned off are those that emulation lacks. Setting a
    # firmware variable formats the NVRAM, of which the kernel would warn.
    machine=("-machine", "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,"
             "cap-ibs=broken,cap-ccf-assist=off", "-cpu", "power9",
             "-prom-env", "auto-boot?=true"),
    kernel_arguments="console=hvc0",
    tools=("build/ppc64le/bin/o2ibctl",), build="build/ppc64le",
    foreign="ppc64el", prefix="powerpc64le-linux-gnu-")
