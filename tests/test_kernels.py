# SPDX-License-Identifier: GPL-2.0
"""Debian's kernels, from the oldest to the newest. "make soak" also runs
the load tests on 6.1 and the newest."""
import pytest

from helpers.image import make, run

pytestmark = pytest.mark.soak
MACHINES = {"": "X86-64", "-arm64": "AArch64", "-ppc64le": "PowerPC64"}
# Debian no longer has 5.10 for ppc64le.
KERNELS = [(version, arch) for version in ("5.10", "6.1", "6.12", "newest")
           for arch in MACHINES if version + arch != "5.10-ppc64le"]


@pytest.mark.parametrize("version, arch", KERNELS, ids=map("".join, KERNELS))
def test_it_builds_without_a_warning(version, arch, tmp_path, monkeypatch):
    monkeypatch.delenv("O2IB_TEST_MODULES")
    # Debug information takes a third of the time, and draws no warning.
    said = make("modules", f"KMOD={tmp_path}", "LUSTRE=", "OFED=",
                "KCFLAGS=-g0", "CONFIG_DEBUG_INFO_BTF_MODULES=",
                kernel=version + arch).stdout
    assert said == ""
    header = run("readelf", "-h", tmp_path / "lnd/ko2iblnd.ko").stdout
    assert MACHINES[arch] in header
