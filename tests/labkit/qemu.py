# SPDX-License-Identifier: GPL-2.0
"""QEMU's command line, its monitor, and the choice of accelerator."""
import functools
import json
import os
import subprocess
from pathlib import Path
from typing import Any

from . import initramfs
from .arch import Arch
from .config import Config
from .host import (CHECKOUT, LabError, boot_id, cached, call, connect,
                   helper, program)
from .kernel import Kernel

PORTS = 16
# One for events, and HCA_VECTORS.
ADAPTER_VECTORS = 9

# The emulator translates a program again whenever its addresses change.
KERNEL_ARGUMENTS = ("loglevel=5 panic=-1 nokaslr norandmaps mitigations=off "
                    "cryptomgr.notests printk.devkmsg=on random.trust_cpu=on "
                    "rcupdate.rcu_cpu_stall_timeout=60 "
                    "rcupdate.rcu_expedited=1 "
                    "watchdog_thresh=30 oops=panic kunit.enable=1 "
                    "lockdep.lock_stat=0")


def _machine(arch: Arch, image: Path, kvm: bool,
             arguments: str = "") -> list[str]:
    return [program(arch.qemu), "-nodefaults", "-no-user-config",
            *arch.machine,
            "-display", "none", "-no-reboot", "-kernel", str(image),
            "-append",
            f"{arch.kernel_arguments} {KERNEL_ARGUMENTS} {arguments}",
            *(("-accel", "kvm", "-cpu", "host") if kvm else ("-accel", "tcg"))]


def _probe_kvm(arch: Arch, kernel: Kernel, folder: Path) -> None:
    archive = folder / "initramfs"
    initramfs.minimal(arch, b"#!/lab/busybox sh\necho kvm works\n"
                      b"/lab/busybox reboot -f\n").write(archive)
    argv = _machine(arch, kernel.image, True) + [
        "-m", "512", "-initrd", str(archive), "-serial", "stdio"]
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL,
                              capture_output=True, timeout=6)
        if b"kvm works" in done.stdout:
            (folder / "works").touch()
    except subprocess.TimeoutExpired:
        pass
    archive.unlink()


def kvm_works(arch: Arch, kernel: Kernel) -> bool:
    """Some nested hosts offer /dev/kvm, and then guests hang under it."""
    if arch.foreign or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    answer = cached(f"kvm-{boot_id()}",
                    lambda folder: _probe_kvm(arch, kernel, folder))
    return (answer / "works").exists()


@functools.cache
def tsc_khz() -> int:
    return int(call(helper("tsc")))


def _clock(arch: Arch) -> str:
    """On a busy host a guest measures its counter's rate wrongly, and its
    clock then runs several times too fast."""
    return "" if arch.foreign else f"tsc_early_khz={tsc_khz()}"


def _share(tag: str, path: Path, options: str) -> list[str]:
    escaped = str(path).replace(",", ",,")
    return ["-virtfs", f"local,mount_tag={tag},path={escaped},"
            f"security_model=none,multidevs=remap{options}"]


def _profiler(name: str) -> list[str]:
    plugin = str(helper("profiler", ("gcc", "-shared", "-fPIC")))
    return ["-plugin", f"{plugin.replace(',', ',,')},counts={name}.profile"]


def _memory(config: Config, files: list[int]) -> list[str]:
    argv = []
    cpus = config.cpus // config.numa
    for node in range(config.numa if files or config.numa > 1 else 0):
        kind = f"file,share=on,mem-path=/proc/self/fd/{files[node]}" \
            if files else "ram"
        argv += ["-object", f"memory-backend-{kind},id=memory{node},"
                 f"size={config.memory // config.numa}M"]
        argv += ["-machine", "memory-backend=memory0"] if config.numa == 1 \
            else ["-numa", f"node,memdev=memory{node},"
                  f"cpus={node * cpus}-{(node + 1) * cpus - 1}"]
    return argv


def command_line(config: Config, number: int, kernel: Kernel, shared: Path,
                 cables: list[int], adapters: list[int],
                 memory: list[int]) -> list[str]:
    """File names are relative to the lab, to keep the sockets' short."""
    name = f"node{number}"
    arch = config.target(number).arch
    kvm = not config.counted and kvm_works(arch, kernel)
    clock = "" if kvm or config.counted else _clock(arch)
    argv = _machine(arch, kernel.image, kvm, f"{clock} {config.arguments}") + [
        *(("-icount", "shift=2") if config.counted else ()),
        *(() if kvm or config.counted else arch.cpu),
        *(_profiler(name) if config.profiled else ()),
        "-name", name, "-m", str(config.memory), "-smp",
        f"{config.cpus},sockets={config.numa}", *_memory(config, memory),
        "-initrd", f"{name}.initramfs",
        "-chardev", f"file,id=console,path={name}.console,append=on",
        "-serial", "chardev:console",
        "-qmp", f"unix:{name}.qmp,server=on,wait=off",
        "-device", f"virtio-serial-pci,max_ports={PORTS + 1}",
        *_share("host", Path("/"), ",readonly=on"),
        *_share("checkout", CHECKOUT, ",readonly=on"),
        *_share("shared", shared, "")]
    for port in range(PORTS):
        argv += ["-chardev", f"socket,id=port{port},path={name}.port{port},"
                 "server=on,wait=off",
                 "-device", f"virtserialport,chardev=port{port}"]
    for link, cable in enumerate(cables, 1):
        argv += ["-netdev", f"socket,id=cable{link},fd={cable}",
                 "-device", f"virtio-net-pci,id=eth{link},netdev=cable{link},"
                 f"mac=52:54:00:00:{link:02x}:{number:02x},romfile=,"
                 "rx_queue_size=1024"]
    for link, adapter in enumerate(adapters, 1):
        argv += ["-chardev", f"socket,id=adapter{link},fd={adapter}",
                 "-device", f"ivshmem-doorbell,chardev=adapter{link},"
                 f"vectors={ADAPTER_VECTORS}"]
    return argv


def monitor(path: Path, command: str, **arguments: object) -> Any:
    with connect(path) as client, client.makefile("rw") as stream:
        client.settimeout(300)
        for request in ({"execute": "qmp_capabilities"},
                        {"execute": command, "arguments": arguments}):
            print(json.dumps(request), file=stream, flush=True)
            for reply in map(json.loads, stream):
                if "error" in reply:
                    raise LabError(f"QEMU: {reply['error']['desc']}")
                if "return" in reply:
                    break
            else:
                raise LabError(f"QEMU ended during {command}")
    return reply["return"]
