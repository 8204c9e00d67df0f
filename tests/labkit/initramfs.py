# SPDX-License-Identifier: GPL-2.0
"""A guest's first file system: guest-init, and links into the host's."""
import os
import shlex
import stat
from collections.abc import Iterable
from pathlib import Path

from .arch import Arch
from .config import SUBNETS, Config, address
from .host import CACHE, CHECKOUT, KIT
from .kernel import Kernel
from .lustre import Contents

# The guest's own. Every other top-level folder is the host's.
PRIVATE = ("dev", "proc", "sys", "tmp", "run", "mnt", "lib", "sbin", "host",
           "lab", "shared")
COVERED = ("/tmp", "/run", "/mnt", "/var/tmp", "/dev/shm")
# What a guest of another architecture cannot take from the host.
PROGRAMS = ("/etc", "/usr/bin", "/usr/lib", "/usr/lib64")


class Archive:
    """A cpio archive in the kernel's format. A later entry wins."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, bytes]] = {}

    def _add(self, name: str, mode: int, data: bytes) -> None:
        if "/" in name:
            self.folder(name.rpartition("/")[0])
        self._entries[name] = (mode, data)

    def folder(self, name: str) -> None:
        self._add(name, stat.S_IFDIR | 0o755, b"")

    def file(self, name: str, data: bytes) -> None:
        self._add(name, stat.S_IFREG | 0o755, data)

    def link(self, name: str, target: str | Path) -> None:
        self._add(name, stat.S_IFLNK | 0o777, os.fsencode(target))

    def write(self, path: Path) -> None:
        out = bytearray()
        entries = [*self._entries.items(), ("TRAILER!!!", (0, b""))]
        for inode, (name, (mode, data)) in enumerate(entries, 1):
            label = os.fsencode(name) + b"\0"
            fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0,
                      len(label), 0)
            for part in (b"070701" + b"%08x" * 13 % fields + label, data):
                out += part
                out += bytes(-len(out) % 4)
        path.write_bytes(out)


def minimal(arch: Arch, init: bytes) -> Archive:
    archive = Archive()
    archive.file("lab/busybox", arch.busybox.read_bytes())
    archive.file("init", init)
    return archive


def _mirror_host(archive: Archive, root: Path) -> list[str]:
    """Add the host's top level, and return the folders to be bound."""
    bound = []
    for name in PRIVATE:
        archive.folder(name)
    for path in sorted(Path("/").iterdir()):
        if path.name in PRIVATE:
            continue
        if path.is_symlink():
            archive.link(path.name, path.readlink())
        elif path.is_dir() and os.access(path, os.X_OK):
            archive.folder(path.name)
            bound.append(str(path))
    for name in os.listdir(root / "lib"):
        if name != "modules":
            archive.link(f"lib/{name}", f"/usr/lib/{name}")
    for path in (root / "usr/sbin").iterdir():
        archive.link(f"sbin/{path.name}", f"/host{path}")
    return bound


def _expose(folders: Iterable[str], root: str = "") -> str:
    return "".join(shlex.join(("expose", root + name, name)) + "\n"
                   for name in folders)


def write(path: Path, config: Config, number: int, kernel: Kernel,
          modules: Path, lustre: Contents | None) -> None:
    arch, tree = config.target(number).arch, config.target(number).lustre
    archive = minimal(arch, (KIT / "guest-init").read_bytes())
    for name in "agent", "unconfigure":
        archive.file(f"lab/{name}", arch.helper(name).read_bytes())
    archive.file("lab/reset", (KIT / "guest-reset").read_bytes())
    for index, module in enumerate(kernel.boot_modules()):
        archive.file(f"lab/boot/{index:02}-{module.name}", module.read_bytes())
    settings = _expose(_mirror_host(archive, arch.root))
    if arch.foreign:
        settings += _expose(PROGRAMS, str(arch.root))
    archive.link(f"lib/modules/{kernel.release}", modules)

    values = {"export LAB_NODE": number, "links": config.links,
              "adapter": int(config.adapter),
              "cache": "loose" if config.frozen else "mmap",
              "checkout": CHECKOUT, "tools": CHECKOUT / arch.build / "bin"}
    values |= {f"address{link}": address(number, link) for link in SUBNETS}
    needed = [CACHE, path.parent]
    if lustre and tree:
        needed.append(Path(tree).resolve())
        # mount.lustre looks for its plugins there.
        values["export LUSTRE"] = f"{needed[-1]}/lustre"
        # lnetctl calls this for each new interface, to rewrite the routes.
        archive.link("sbin/ksocklnd-config", "/bin/true")
        for name, target in lustre.programs.items():
            archive.link(f"sbin/{name}", target.resolve())
        for name, target in lustre.libraries.items():
            archive.link(f"lib/{name}", target.resolve())
    for name, value in values.items():
        settings += f"{name}={shlex.quote(str(value))}\n"
    hidden = [str(folder) for folder in needed
              if any(map(folder.is_relative_to, COVERED))]
    settings += f"expose_hidden() {{\n:\n{_expose(hidden)}}}\n"
    archive.file("lab/settings", settings.encode())
    archive.write(path)
