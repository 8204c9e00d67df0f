# SPDX-License-Identifier: GPL-2.0
"""Finding a vendor's RDMA stack, and refusing the wrong one."""
from pathlib import Path

import pytest

from helpers import sites
from helpers.image import Image, run
from helpers.newcomer import lustre_tree
from labkit import host

pytestmark = pytest.mark.soak


@pytest.fixture(scope="module")
def doca():
    sites.need(sites.DOCA)
    return Path(sites.DOCA).resolve()


@pytest.fixture
def vendor(doca, tmp_path):
    """An image with DOCA installed, behind a link."""
    image = Image.scratch(tmp_path / "vendor")
    image.add("updates/dkms", doca.rglob("*.ko"))
    link = image.root / "usr/src/ofa_kernel/x86_64" / image.release
    link.parent.mkdir(parents=True)
    link.symlink_to(doca)
    return image


def test_the_default_headers_count_only_with_a_vendors_core(vendor, doca):
    def found():
        return run(host.CHECKOUT / "lnd/compat/find-ofed", vendor.release,
                   vendor.root).stdout.strip()

    link, = vendor.root.glob("usr/src/ofa_kernel/x86_64/*")
    link.rename(link.parent.with_name("default"))
    assert found() == str(doca)
    run("rm", "-r", vendor.modules / "updates")
    vendor.depmod()
    assert found() == ""


def test_a_mismatch_with_the_kernels_stack_fails_it(vendor, doca, tmp_path):
    plain = Image.scratch(tmp_path / "plain")
    for image, headers, built in ((vendor, "", "the kernel's own RDMA stack"),
                                  (plain, doca, f"stack in {doca}")):
        words = "modules", "LUSTRE=", f"OFED={headers}"
        done = image.make(*words, check=False)
        assert done.returncode, done.stdout
        assert f"{built}, but the kernel will load {image.next('ib_core')}" \
            in done.stdout
        assert built in image.make(*words, "MISMATCH=warn").stdout


def test_a_mismatch_with_lustres_stack_fails_the_build(vendor):
    if not lustre_tree():
        pytest.skip("no Lustre tree is built for the 6.12 kernel")
    done = vendor.make("modules", f"LUSTRE={lustre_tree()}", check=False)
    assert done.returncode and \
        f"but the Lustre in {lustre_tree()} is built for one" in done.stdout


def test_it_is_found_and_gives_way_when_it_goes(vendor, doca):
    stock = vendor.add_lustre(None)
    vendor.make("install-driver", "LUSTRE=")
    assert run("modinfo", "-F", "ofed", vendor.next()).stdout == f"{doca}\n"

    run("rm", "-r", vendor.modules / "updates/dkms")
    vendor.depmod()
    done = vendor.switch("refresh", check=False)
    assert done.returncode and "but the kernel will load" in done.stdout
    assert vendor.next() == stock
