# SPDX-License-Identifier: GPL-2.0
"""A node's root in a folder, to install into: scratch, or a clean Debian."""
import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from labkit import host
from labkit.kernel import get_kernel
from labkit.lustre import STOCK, Contents

# The RDMA core, and what it and LNet need.
NEEDED = ("ib_core", "ib_cm", "iw_cm", "rdma_cm", "configfs", "sunrpc")
# What the package managers keep for themselves.
RECORDS = ("var/log", "var/cache", "var/lib/dpkg", "var/lib/rpm", "tmp", "run",
           "var/lib/dkms/mok.", "root", "etc/ld.so.cache")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def run(*words, check=True, **options):
    """Both outputs are in stdout."""
    env = {key: value for key, value in os.environ.items()
           if key not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    env["PATH"] += ":/usr/sbin:/sbin"
    done = subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, cwd=host.CHECKOUT, env=env, **options)
    assert not (check and done.returncode), f"{words}:\n{done.stdout}"
    return done


def make(*words, kernel="6.12", check=True):
    return run("make", "-s", f"-j{os.cpu_count()}",
               f"KDIR={get_kernel(kernel).kdir}", *words, check=check)


class Image:
    def __init__(self, root, kernel="6.12"):
        self.root = root
        self.kernel = kernel
        self.release = get_kernel(kernel).release
        self.modules = root / "lib/modules" / self.release

    @classmethod
    def scratch(cls, root, kernel="6.12"):
        """Only a few of the kernel's modules."""
        image = cls(root, kernel)
        source = get_kernel(kernel).modules
        (image.modules / "kernel").mkdir(parents=True, exist_ok=True)
        for path in source.glob("modules.*"):
            shutil.copy(path, image.modules)
        image.add("kernel", (path for path in source.glob("kernel/*")
                             if path.stem in NEEDED))
        return image

    @classmethod
    def clean(cls, root, system):
        """A newly installed Debian; see labkit/get-clean."""
        source = host.call(host.KIT / "get-clean", system)
        run("cp", "-a", "--reflink=auto", f"{source}/root", root)
        return cls.scratch(root)

    def add(self, folder, modules):
        (self.modules / folder).mkdir(parents=True, exist_ok=True)
        for path in modules:
            shutil.copy(path, self.modules / folder)
        self.depmod()

    def add_lustre(self, tree, folder="updates/kernel/net/lustre", more=()):
        """Returns stock's file. With no tree, another module plays stock."""
        target = self.modules / folder
        target.mkdir(parents=True, exist_ok=True)
        if tree:
            contents = Contents(tree)
            for name in "libcfs.ko", "lnet.ko", STOCK, *more:
                run("strip", "--strip-debug", "-o", target / name,
                    contents.modules[name])
            if (self.root / "usr/sbin").exists():
                shutil.copy(contents.programs["lustre_rmmod"],
                            self.root / "usr/sbin")
        else:
            shutil.copy(get_kernel("6.12").modules / "kernel/dummy.ko",
                        target / STOCK)
        self.depmod()
        return target / STOCK

    def depmod(self):
        run("depmod", "-b", self.root, "-C", self.root / "lib/depmod.d",
            self.release)

    def copy(self, root):
        """It shares the files, so they may be replaced but not edited."""
        run("cp", "-al", self.root, root)
        return Image(root, self.kernel)

    def make(self, *words, check=True):
        return make(f"DESTDIR={self.root}", *words, kernel=self.kernel,
                    check=check)

    def make_alone(self, *words, check=True):
        """The host's own /usr/src is out of sight."""
        (self.root / "usr/src").mkdir(parents=True, exist_ok=True)
        return run("unshare", "--map-root-user", "--mount", "sh", "-c",
                   'mount -t tmpfs none /usr/src && exec "$@"', "-",
                   "make", "-s", f"-j{os.cpu_count()}", *words,
                   f"KDIR={get_kernel(self.kernel).kdir}",
                   f"DESTDIR={self.root}", check=check)

    def switch(self, *words, check=True):
        return run(self.root / "usr/local/sbin/o2ib-switch", "--root",
                   self.root, *words, check=check)

    def next(self, name="ko2iblnd"):
        """The file that modprobe would load, asked of kmod itself."""
        return Path(run("modinfo", "-b", self.root, "-k", self.release,
                        "-n", name).stdout.strip()).resolve()

    def files(self):
        """Every file and link, and each folder that names this project."""
        found = {}
        for folder, folders, names in os.walk(self.root):
            for name in folders + names:
                path = Path(folder, name)
                key = str(path.relative_to(self.root))
                if key.startswith(RECORDS):
                    continue
                if path.is_symlink():
                    found[key] = path.readlink()
                elif path.is_dir():
                    if "o2ib" in name:
                        found[key] = "folder"
                elif "lib/modules/" in key:
                    found[key] = hashlib.sha256(path.read_bytes()).hexdigest()
                else:
                    found[key] = path.stat().st_size
        return found

    def enter(self, command, mounts={}, check=True):
        """Run a command inside it, on the host, in namespaces of its own."""
        script = ""
        for source, target in {"/dev": "/dev", "/proc": "/proc",
                               **mounts}.items():
            folder = self.root / target.lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            script += shlex.join(
                ("mount", "--rbind", str(source), str(folder))) + " && "
        script += shlex.join(("exec", "chroot", str(self.root), "env", "-i",
                              f"PATH={PATH}", "HOME=/root", "bash", "-ec",
                              command))
        return run("unshare", "--map-root-user", "--mount", "--net",
                   "sh", "-c", script, check=check)


class Booted:
    """A lab node whose root is an image. Its changes stay in the guest."""

    def __init__(self, node, image, mounts={}):
        self.node = node
        self._lower = f"/host{image.root}"
        self._work = work = f"/mnt/{image.root.name}"
        self.root = f"{work}/root"
        mounts = {"/dev": "/dev", "/proc": "/proc", "/sys": "/sys",
                  "/shared": "/tmp/shared", **mounts}
        node.run(f"mkdir -p {work}/{{upper,work,root}} && cd {work} && "
                 f"mount -t overlay -o lowerdir={self._lower},upperdir=upper,"
                 "workdir=work overlay root" + "".join(
                     f" && mkdir -p root{target} && "
                     f"mount --rbind {source} root{target}"
                     for source, target in mounts.items()))

    def _inside(self, command):
        return ["chroot", self.root, "/usr/bin/env", "-i",
                f"PATH={PATH}", "HOME=/root", "bash", "-ec", command]

    def run(self, command, **options):
        return self.node.run(self._inside(command), **options)

    def spawn(self, command, **options):
        return self.node.spawn(self._inside(command), **options)

    def changes(self):
        """What differs from the image."""
        names = self.node.run(
            f"cd {self._work}/upper && find . -mindepth 1 -printf '%P\\n' | "
            f"while read -r name; do old={self._lower}/$name; "
            '[[ -d $name && -d $old ]] || cmp -s "$name" "$old" || '
            'echo "$name"; done').stdout.splitlines()
        return [name for name in names if not name.startswith(RECORDS)]
