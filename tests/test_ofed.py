# SPDX-License-Identifier: GPL-2.0
"""Building for a vendor's RDMA stack, played by a stand-in."""
import pytest

from helpers import load, ofed
from helpers.image import Image, run
from helpers.newcomer import lustre_tree
from labkit import host

pytestmark = pytest.mark.soak


@pytest.fixture(scope="module")
def stand_in():
    return ofed.stand_in()


@pytest.fixture
def vendor(stand_in, tmp_path):
    """An image with the stand-in installed as DOCA is, behind a link."""
    image = Image.scratch(tmp_path / "vendor")
    image.add("updates/dkms", ofed.modules(stand_in))
    link = image.root / "usr/src/ofa_kernel/x86_64" / image.release
    link.parent.mkdir(parents=True)
    link.symlink_to(stand_in)
    return image


def test_the_default_headers_count_only_with_a_vendors_core(vendor, stand_in):
    def found():
        return run(host.CHECKOUT / "lnd/compat/find-ofed", vendor.release,
                   vendor.root).stdout.strip()

    link, = vendor.root.glob("usr/src/ofa_kernel/x86_64/*")
    link.rename(link.parent.with_name("default"))
    assert found() == str(stand_in)
    run("rm", "-r", vendor.modules / "updates")
    vendor.depmod()
    assert found() == ""


def test_a_mismatch_with_the_kernels_stack_fails_the_build(vendor, stand_in,
                                                           tmp_path):
    plain = Image.scratch(tmp_path / "plain")
    for image, headers, built in ((vendor, "", "the kernel's own RDMA stack"),
                                  (plain, stand_in, f"stack in {stand_in}")):
        words = "modules", "LUSTRE=", f"OFED={headers}"
        done = image.make(*words, check=False)
        assert done.returncode, done.stdout
        assert f"{built}, but the kernel will load {image.next('ib_core')}" \
            in done.stdout
        assert built in image.make(*words, "MISMATCH=warn").stdout


def test_a_mismatch_with_lustres_stack_fails_the_build(vendor):
    if not lustre_tree():
        pytest.skip("no Lustre tree is built for the 6.12 kernel")
    done = vendor.make("modules", check=False)
    assert done.returncode and \
        f"but the Lustre in {lustre_tree()} is built for one" in done.stdout


@pytest.fixture
def installed(vendor):
    vendor.make("install", "LUSTRE=")
    # The vendor's prefix was compiled in.
    assert run("modinfo", "-F", "stand_in", vendor.next()).stdout
    return vendor


@pytest.mark.lab(lustre=False)
def test_it_is_found_and_carries_traffic(installed, spent_lab):
    client, server = spent_lab
    modprobe = f"modprobe -d /host{installed.root}"
    client.run("rdma link delete rxe0 && rmmod rdma_ucm rdma_cm iw_cm ib_cm "
               "rdma_rxe ib_uverbs ib_core && "
               "modprobe -a udp_tunnel ip6_udp_tunnel && "
               f"{modprobe} -a rdma_cm rdma_rxe && "
               "rdma link add rxe0 type rxe netdev eth1")
    # What the check at build time spares a site.
    assert client.run("modprobe ko2iblnd", check=False).returncode
    assert "disagrees about version of symbol" in client.run("dmesg").stdout

    client.run(f"{modprobe} ko2iblnd && {modprobe} ko2iblnd_load")
    server.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    load.shapes(client, server, 20)
