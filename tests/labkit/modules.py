# SPDX-License-Identifier: GPL-2.0
"""Builds the project, and lays out /lib/modules for the guests."""
import os
from pathlib import Path

from .config import Config
from .host import LabError, cached, call, digest
from .kernel import Kernel, get_kernel
from .lustre import STOCK


def _make(config: Config, *words: str) -> str:
    variables = [f"KDIR={get_kernel(config.kernel).kdir}"]
    if config.lustre is not None:
        variables.append(f"LUSTRE={config.lustre}")
    return call("make", "-s", *words, *variables)


def build(config: Config) -> None:
    if os.environ.get("O2IB_LAB_NO_BUILD") != "1":
        _make(config, f"-j{len(os.sched_getaffinity(0))}", "modules", "tools")


def locate(config: Config) -> tuple[Path, Path | None]:
    """The folder of our modules, and the Lustre tree they are built for."""
    paths = dict(line.split("=", 1)
                 for line in _make(config, "module-paths").splitlines())
    tree = Path(paths["lustre"]) if paths["lustre"] else None
    return Path(paths["modules"]), tree


def _copy(modules: dict[str, Path], folder: Path) -> None:
    for name, path in modules.items():
        call("strip", "--strip-debug", "-o", folder / name, path)


def snapshot_ours(built: Path, folder: Path) -> list[Path]:
    folder.mkdir()
    _copy({path.name: path for path in built.rglob("*.ko")}, folder)
    return sorted(folder.iterdir())


def snapshot_lustre(modules: dict[str, Path], kernel: Kernel) -> list[Path]:
    if "lnet.ko" not in modules:
        raise LabError("the Lustre tree has no lnet.ko; is it built?")
    magic = call("modinfo", "-F", "vermagic", modules["lnet.ko"]).split()[0]
    if magic != kernel.release:
        raise LabError(f"the Lustre tree is built for {magic}, "
                       f"not {kernel.release}")
    key = digest(sorted((str(path), path.stat().st_mtime_ns)
                        for path in modules.values()))
    return sorted(cached(f"lustre-{key}",
                         lambda folder: _copy(modules, folder)).iterdir())


def lay_out(root: Path, kernel: Kernel, ours: list[Path], lustre: list[Path],
            stock: bool) -> Path:
    """Make a module folder with one of the two drivers, and return it."""
    folder = root / "lib/modules" / kernel.release
    (folder / "extra").mkdir(parents=True)
    for path in kernel.modules.iterdir():
        (folder / path.name).symlink_to(path)
    extra = lustre if stock else \
        ours + [path for path in lustre if path.name != STOCK]
    for path in extra:
        (folder / "extra" / path.name).symlink_to(path)
    call("depmod", "-b", root, kernel.release)
    return folder
