# SPDX-License-Identifier: GPL-2.0
"""A stand-in for a vendor's OFED: Debian's RDMA core, built out of tree.

Its struct ib_device has one more member, so a driver built with the kernel's
headers would misread it, and every symbol that takes one has a new version.
"""
import os
import shutil

from labkit import host
from labkit.kernel import get_kernel

MODULES = ("ib_core", "ib_cm", "iw_cm", "rdma_cm", "ib_uverbs", "rdma_rxe")
SOURCES = ("drivers/infiniband/core", "drivers/infiniband/sw/rxe")
KBUILD = f"""\
NOSTDINC_FLAGS += -I$(M)/include -I$(M)/include/uapi
subdir-ccflags-y := -g0
obj-m := {" ".join(name + "/" for name in SOURCES)}
"""


def build(source, kdir, folder):
    for name in *SOURCES, "include/rdma", "include/uapi/rdma":
        shutil.copytree(source / name, folder / name, ignore=(
            shutil.ignore_patterns(".*", "*.[oa]", "*.ko", "*.mod*",
                                   "*.gcno", "modules.order")))
    verbs = folder / "include/rdma/ib_verbs.h"
    before, start, after = verbs.read_text().partition("struct ib_device {\n")
    assert start
    verbs.write_text(f"{before}{start}\tu64 stand_in[8];\n{after}")
    # A vendor's prefix, which brings in the kernel's headers before ours.
    (folder / "include/linux").mkdir()
    (folder / "include/linux/compat-2.6.h").write_text(
        '#include <linux/module.h>\nMODULE_INFO(stand_in, "1");\n')
    (folder / "Kbuild").write_text(KBUILD)
    host.call("make", "-s", f"-j{os.cpu_count()}", "-C", kdir, f"M={folder}",
              "CONFIG_INFINIBAND_USER_MAD=", "CONFIG_DEBUG_INFO_BTF_MODULES=",
              "modules")


def stand_in():
    """Its folder, which is laid out as MOFED's headers are."""
    kernel = get_kernel("6.12")
    folder = host.CACHE / "ofed" / kernel.release
    with host.locked(folder.with_name(".lock")):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            # The debug kernel's folder is Debian's source, unpacked.
            build(get_kernel("debug").kdir, kernel.kdir, folder)
            (folder / "complete").touch()
    return folder


def modules(folder):
    return [next(folder.rglob(f"{name}.ko")) for name in MODULES]
