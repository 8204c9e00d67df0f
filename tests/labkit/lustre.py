# SPDX-License-Identifier: GPL-2.0
"""Finds built Lustre trees, and the modules and programs in them."""
import os
import re
from pathlib import Path

from .host import CHECKOUT, call

STOCK = "ko2iblnd.ko"
PROGRAMS = {"lnetctl", "lctl", "lst", "lfs", "mount.lustre", "lustre_rmmod",
            "mount.lustre_tgt", "mkfs.lustre", "l_getidentity", "routerstat"}


def version(tree: Path) -> str:
    try:
        return (tree / "LUSTRE-VERSION-FILE").read_text().split()[-1]
    except FileNotFoundError:
        return ""


def _rdma_stack(tree: Path) -> str:
    """The vendor's that the tree was configured for, or nothing."""
    found = re.search(r"--with-o2ib=(/[^\s']+)",
                      (tree / "config.log").read_text(errors="replace")) \
        if (tree / "config.log").exists() else None
    return os.path.realpath(found[1]) if found else ""


def find_tree(release: str, wanted: str = "", ofed: str = "") -> Path | None:
    """The first tree for a kernel and an RDMA stack with `wanted` as its
    version or name."""
    pattern = re.compile(rf"(lustre-)?{re.escape(wanted)}(?!\d)")
    # In an empty root, so that the host's own Lustre has no say.
    found = call(CHECKOUT / "lnd/compat/find-lustre", release, "/nonexistent")
    for tree in (Path(line.split()[0]) for line in found.splitlines()):
        if _rdma_stack(tree) == (ofed and os.path.realpath(ofed)) and (
                not wanted
                or any(map(pattern.match, (tree.name, version(tree))))):
            return tree
    return None


class Contents:
    """What a guest needs from a tree, each by the name it is installed as."""

    def __init__(self, tree: Path, ofed: bool = False) -> None:
        self._ofed = ofed
        self.modules: dict[str, Path] = {}
        self.programs: dict[str, Path] = {}
        self.libraries: dict[str, Path] = {}
        for top in ("libcfs", "lnet", "lustre", "ldiskfs", "lib"):
            # Top down, so a real binary in .libs replaces its wrapper.
            for folder, subfolders, names in os.walk(tree / top):
                subfolders.sort()
                for name in names:
                    self._add(Path(folder), name)

    def _add(self, folder: Path, name: str) -> None:
        if name.endswith(".ko"):
            if (folder / name).exists():
                # A tree may hold a driver for each RDMA stack.
                native = "in-kernel" in folder.name + name
                key = name.removeprefix("in-kernel-")
                if native != self._ofed or key not in self.modules:
                    self.modules[key] = folder / name
        elif name in PROGRAMS:
            if os.access(folder / name, os.X_OK) \
                    and folder.name != "bash-completion":
                self.programs[name] = folder / name
        elif re.fullmatch(r"lib.*\.so\.\d+", name):
            self.libraries[name] = folder / name
