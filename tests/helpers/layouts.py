# SPDX-License-Identifier: GPL-2.0
"""What each kind of Lustre package leaves on a node, taken from a built tree.

Nothing of Lustre's is built here: every file is a copy.
"""
import shutil

import pytest

from labkit.kernel import get_kernel
from labkit.lustre import find_tree

VERSION = "2.17.0"
HEADERS = ("include", "libcfs/include", "lnet/include", "lustre/include/uapi")


def built_tree():
    return find_tree(get_kernel("6.12").release, VERSION) or pytest.skip(
        f"no Lustre {VERSION} tree is built for the 6.12 kernel")


def copy(names, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copy(built_tree() / name, folder)
    return folder


def source(folder):
    """Unbuilt and not configured, as far as this driver's build reads it."""
    tree = built_tree()
    for name in HEADERS:
        shutil.copytree(tree / name, folder / name)
    copy(tree.glob("lnet/lnet/*.c"), folder / "lnet/lnet")
    return copy(["LUSTRE-VERSION-FILE"], folder)


def configure(folder):
    return copy(["config.h", "config.log"], folder)


def dkms(image, name, keeps):
    """Returns the source, and the folder of its build."""
    folder = source(image.root / f"usr/src/{name}-{VERSION}")
    builds = image.root / "var/lib/dkms" / name / VERSION
    built = builds / image.release / "x86_64"
    copy(["lnet/lnet/lnet.ko"], built / "module")
    (builds / "source").symlink_to(f"/usr/src/{folder.name}")
    return folder, copy(["config.h", "Module.symvers"] * keeps, built)


def development_package(image, whole):
    """2.16's has every header, and 2.17's lacks some. Returns the folder of
    its headers, and that of its config.h."""
    folder = image.root / f"usr/src/lustre-{VERSION}"
    for name in "lnet/include", "libcfs/include", *["include"] * whole:
        shutil.copytree(built_tree() / name, folder, dirs_exist_ok=True)
    return folder, copy(["config.h", "Module.symvers"],
                        folder / "x86_64/default")
