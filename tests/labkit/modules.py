# SPDX-License-Identifier: GPL-2.0
"""Builds the project, and lays out /lib/modules for the guests."""
import os
import shlex
from pathlib import Path

from .arch import Arch
from .config import ADAPTER_KERNELS, Target
from .host import CHECKOUT, LabError, cached, call, digest
from .kernel import Kernel, get_kernel
from .lustre import STOCK, find_tree

# They use nothing of this driver, so a stock node has them too.
NEUTRAL = ("o2ib_caller.ko", "o2ib_adapter.ko", "o2ib_crowd.ko")


def _make(target: Target, *words: str, spare_time: bool = False) -> str:
    # Debian's headers name their own compiler, a cross compiler too.
    # The host's own RDMA stack has no say.
    variables = [f"KDIR={get_kernel(target.kernel).kdir}",
                 f"OFED={target.ofed}", "MISMATCH=warn"]
    tree = target.lustre
    if tree is None:
        tree = str(find_tree(get_kernel(target.kernel).release,
                             ofed=target.ofed) or "")
    variables.append(f"LUSTRE={tree}")
    if target.strict:
        variables.append("O2IB_STRICT=1")
    if target.kernel in ADAPTER_KERNELS and not target.ofed:
        variables.append("O2IB_ADAPTER=1")
    runner = [CHECKOUT / "tests/spare-time"] if spare_time else []
    return call(*runner, "make", "-s", *words, *variables)


def build(target: Target, spare_time: bool = False) -> None:
    if os.environ.get("O2IB_LAB_NO_BUILD") == "1":
        return
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    arch = target.arch
    _make(target, jobs, "modules", spare_time=spare_time)
    # On its own, since Kbuild would inherit the compiler.
    cross = [f"CC={shlex.join(arch.compiler)}"] if arch.foreign else []
    _make(target, jobs, *arch.tools, f"TOOLS_BUILD={arch.build}", *cross,
          spare_time=spare_time)


def locate(target: Target) -> tuple[Path, Path | None]:
    """The folder of our modules, and the Lustre tree they are built for."""
    paths = dict(line.split("=", 1)
                 for line in _make(target, "module-paths").splitlines())
    tree = Path(paths["lustre"]) if paths["lustre"] else None
    return Path(paths["modules"]), tree


def _copy(modules: dict[str, Path], folder: Path, arch: Arch) -> None:
    for name, path in modules.items():
        call(f"{arch.prefix}strip", "--strip-debug", "-o", folder / name, path)


def _snapshot(name: str, modules: dict[str, Path], arch: Arch) -> list[Path]:
    key = digest(sorted((str(path), path.stat().st_mtime_ns)
                        for path in modules.values()))
    copies = cached(f"{name}-{key}",
                    lambda folder: _copy(modules, folder, arch))
    return sorted(copies.iterdir())


def snapshot_ours(built: Path, folder: Path, arch: Arch) -> list[Path]:
    folder.mkdir(parents=True)
    _copy({path.name: path for path in built.rglob("*.ko")}, folder, arch)
    return sorted(folder.iterdir())


def snapshot_lustre(modules: dict[str, Path], kernel: Kernel,
                    arch: Arch) -> list[Path]:
    if "lnet.ko" not in modules:
        raise LabError("the Lustre tree has no lnet.ko; is it built?")
    magic = call("modinfo", "-F", "vermagic", modules["lnet.ko"]).split()[0]
    if magic != kernel.release:
        raise LabError(f"the Lustre tree is built for {magic}, "
                       f"not {kernel.release}")
    return _snapshot("lustre", modules, arch)


def snapshot_ofed(ofed: str, arch: Arch) -> list[Path]:
    if not ofed:
        return []
    modules = {path.name: path for path in sorted(Path(ofed).rglob("*.ko"))}
    # A vendor ships only a dummy, which has no dependency.
    if "rdma_rxe.ko" not in modules or "ib_core" not in call(
            "modinfo", "-F", "depends", modules["rdma_rxe.ko"]):
        raise LabError(f"{ofed} has no Soft-RoCE that is built for its core")
    return _snapshot("ofed", modules, arch)


def lay_out(root: Path, kernel: Kernel, ours: list[Path], lustre: list[Path],
            ofed: list[Path], stock: bool) -> Path:
    """Make a module folder with one of the two drivers, and return it."""
    folder = root / "lib/modules" / kernel.release
    (folder / "extra").mkdir(parents=True)
    for path in kernel.modules.iterdir():
        (folder / path.name).symlink_to(path)
    extra = lustre + [path for path in ours if path.name in NEUTRAL] \
        if stock else ours + [path for path in lustre if path.name != STOCK]
    for path in extra:
        (folder / "extra" / path.name).symlink_to(path)
    # depmod puts this folder before the kernel's own.
    for path in ofed:
        (folder / "updates").mkdir(exist_ok=True)
        (folder / "updates" / path.name).symlink_to(path)
    call("depmod", "-b", root, kernel.release)
    return folder
