# SPDX-License-Identifier: GPL-2.0
"""A guest kernel, and the part of its modules that guests get."""
import functools
import lzma
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from .host import KIT, LabError, cached, call, digest

BOOT_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p")

# Our modules change with every build, so depmod runs at every "up". Over all
# of a Debian kernel's compressed modules it would take longer than the boot.
WANTED = tuple("kernel/" + prefix for prefix in """
    arch/x86/crypto/crc crypto/ lib/ drivers/virtio/ drivers/char/virtio
    drivers/infiniband/core/ drivers/infiniband/sw/ drivers/block/loop
    drivers/block/brd drivers/net/virtio drivers/net/bonding/ drivers/net/veth
    drivers/net/dummy drivers/net/macvlan drivers/net/ifb drivers/net/tun
    net/9p/ net/sched/ net/8021q/ net/bridge/bridge net/sunrpc/
    net/ipv4/udp net/ipv4/inet_diag net/ipv4/tcp_diag net/netfilter/nf_tables
    fs/9p/ fs/overlayfs/ fs/configfs/ fs/quota/ fs/ext4/ fs/fuse/
    """.split())


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _adopt(tree: Path) -> Path:
    """A folder like those of get-kernel, for a tree that someone has built."""
    image = tree / "arch/x86/boot/bzImage"
    built = image, tree / "Module.symvers", tree / "modules.order"
    for path in built:
        if not path.exists():
            raise LabError(f"{tree} is not a built x86-64 kernel tree: it "
                           f"has no {path.relative_to(tree)}")
    release = (tree / "include/config/kernel.release").read_text().strip()

    def fill(folder: Path) -> None:
        call("make", "-s", "-C", tree, f"INSTALL_MOD_PATH={folder}",
             "INSTALL_MOD_STRIP=1", "DEPMOD=true", "modules_install")
        call("depmod", "-b", folder, release)
        (folder / "modules").symlink_to(f"lib/modules/{release}")
        (folder / "vmlinuz").symlink_to(image)
        (folder / "build").symlink_to(tree)
        (folder / "release").write_text(release)

    key = digest(str(tree), [path.stat().st_mtime_ns for path in built])
    return cached(f"kernel-{key}", fill)


class Kernel:
    def __init__(self, name: str) -> None:
        self.folder = _adopt(Path(name)) if os.path.isabs(name) \
            else Path(call(KIT / "get-kernel", name))
        self.image = self.folder / "vmlinuz"
        self.kdir = self.folder / "build"
        self.release = (self.folder / "release").read_text().strip()

    @functools.cached_property
    def _depends(self) -> dict[str, list[str]]:
        lines = (self.folder / "modules/modules.dep").read_text().splitlines()
        return {path: rest.split() for path, _, rest
                in (line.partition(":") for line in lines)}

    def _load_order(self, paths: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(
            needed for path in paths
            for needed in (*reversed(self._depends[path]), path)))

    def _unpack(self, folder: Path) -> None:
        source = self.folder / "modules"
        (folder / "kernel").mkdir()
        for path in self._load_order(
                path for path in self._depends if path.startswith(WANTED)):
            data = (source / path).read_bytes()
            if path.endswith(".xz"):
                data = lzma.decompress(data)
            (folder / "kernel" / f"{_stem(path)}.ko").write_bytes(data)
        for name in ("builtin", "builtin.modinfo", "order"):
            # EL8 has no builtin.modinfo.
            if (source / f"modules.{name}").exists():
                shutil.copy(source / f"modules.{name}", folder)

    @functools.cached_property
    def modules(self) -> Path:
        """Uncompressed, which also spares an emulated CPU the work."""
        key = digest(WANTED, self.image.stat().st_mtime_ns)
        return cached(f"modules-{self.release}-{key}", self._unpack)

    def boot_modules(self) -> list[Path]:
        """What reaches the host's files, in the order it must load."""
        return [self.modules / "kernel" / f"{_stem(path)}.ko"
                for path in self._load_order(
                    path for path in self._depends
                    if _stem(path) in BOOT_MODULES)]


@functools.cache
def get_kernel(name: str) -> Kernel:
    return Kernel(name)
