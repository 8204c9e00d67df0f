# SPDX-License-Identifier: GPL-2.0
"""A guest's first file system: guest-init, and links into the host's."""
import os
import shlex
import stat
from pathlib import Path

from .config import SUBNETS, Config, address
from .host import CACHE, CHECKOUT, KIT, helper, program
from .kernel import Kernel
from .lustre import Contents

# The guest's own. Every other top-level folder is the host's.
PRIVATE = ("dev", "proc", "sys", "tmp", "run", "mnt", "lib", "sbin", "host",
           "lab", "shared")
COVERED = ("/tmp", "/run", "/mnt", "/var/tmp", "/dev/shm")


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


def minimal(init: bytes) -> Archive:
    archive = Archive()
    archive.file("lab/busybox", Path(program("busybox")).read_bytes())
    archive.file("init", init)
    return archive


def _mirror_host(archive: Archive) -> list[str]:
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
    for name in os.listdir("/lib"):
        if name != "modules":
            archive.link(f"lib/{name}", f"/usr/lib/{name}")
    for name in os.listdir("/usr/sbin"):
        archive.link(f"sbin/{name}", f"/host/usr/sbin/{name}")
    return bound


def _expose(folders: list[str]) -> str:
    return "".join(f"expose {shlex.quote(name)}\n" for name in folders)


def write(path: Path, config: Config, number: int, kernel: Kernel,
          modules: Path, lustre: Contents | None) -> None:
    archive = minimal((KIT / "guest-init").read_bytes())
    archive.file("lab/agent", helper("agent").read_bytes())
    archive.file("lab/reset", (KIT / "guest-reset").read_bytes())
    for index, module in enumerate(kernel.boot_modules()):
        archive.file(f"lab/boot/{index:02}-{module.name}", module.read_bytes())
    settings = _expose(_mirror_host(archive))
    archive.link(f"lib/modules/{kernel.release}", modules)

    values = {"export LAB_NODE": number, "links": config.links,
              "checkout": CHECKOUT}
    values |= {f"address{link}": address(number, link) for link in SUBNETS}
    needed = [CACHE, path.parent]
    if lustre and config.lustre:
        needed.append(Path(config.lustre).resolve())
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
