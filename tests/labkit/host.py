# SPDX-License-Identifier: GPL-2.0
"""The host's side: folders, programs, sockets and the cache."""
import contextlib
import fcntl
import hashlib
import os
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

KIT = Path(__file__).resolve().parent
CHECKOUT = KIT.parent.parent
CACHE = Path(
    os.environ.get("O2IB_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    / "ko2iblnd").resolve()

PACKAGES = {"qemu-system-x86_64": "qemu-system-x86", "depmod": "kmod",
            "busybox": "busybox-static", "strip": "binutils",
            "rdma": "iproute2", "qemu-system-ppc64": "qemu-system-ppc",
            "powerpc64le-linux-gnu-gcc": "gcc-powerpc64le-linux-gnu"}


class LabError(Exception):
    """The lab could not do what was asked. The first line says why."""


def program(name: str) -> str:
    path = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    found = shutil.which(name, path=path)
    if not found:
        raise LabError(f"{name} is missing; install the package "
                       f"{PACKAGES.get(name, name)}")
    return found


def call(name: str | Path, *args: str | Path) -> str:
    """Run a program for its output. Its progress and errors go to stderr."""
    # A calling make's job server does not reach through Python.
    env = {key: value for key, value in os.environ.items()
           if key not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    done = subprocess.run([program(str(name)), *args], cwd=CHECKOUT, env=env,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          text=True)
    if done.returncode:
        words = " ".join(map(str, (name, *args)))
        raise LabError(f"'{words}' failed with status {done.returncode}")
    return done.stdout.strip()


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def lab_folder() -> Path:
    default = CACHE / "labs" / f"{CHECKOUT.name}-{digest(str(CHECKOUT))}"
    return Path(os.environ.get("O2IB_LAB_DIR") or default).resolve()


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """A cache folder that is complete if it exists."""
    folder = CACHE / "labkit" / name
    with locked(folder.with_name(".lock")):
        if not folder.exists():
            partial = folder.with_name(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def helper(name: str, compiler: tuple[str, ...] = ("gcc",)) -> Path:
    """One of the lab's C programs, compiled on first use."""
    source = KIT / f"{name}.c"
    key = digest(source.read_bytes(), compiler)
    return cached(f"{name}-{key}", lambda folder: call(
        *compiler, "-O2", "-Wall", "-Wextra", "-o", folder / name,
        source)) / name


@contextlib.contextmanager
def short_path(path: Path) -> Iterator[str]:
    """A name for path that fits in a socket address, however deep it is."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def connect(path: Path) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as client, short_path(path) as name:
        client.connect(name)
        return client.dup()
