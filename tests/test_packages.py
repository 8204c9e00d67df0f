# SPDX-License-Identifier: GPL-2.0
"""The packages, on a newly installed Debian."""
import shutil

import pytest

from helpers.image import Booted, Image, run
from helpers.newcomer import (drivers, lustre_tree, main_job, ping_over_lnet,
                              tree_mount)
from helpers.packages import (build, change_version, from_other_source,
                              install, pack)

pytestmark = pytest.mark.soak


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    return tmp_path_factory.mktemp("packages")


@pytest.fixture(scope="module")
def debs(shelf):
    return {revision: build("deb", shelf, revision) for revision in (1, 2)}


def test_lintian_reports_no_error(debs):
    assert debs[1].keys() == {"tools", "common", "dkms", "modules"}
    print(run("lintian", "--fail-on", "error", *debs[1].values()).stdout)


@pytest.fixture
def bare(tmp_path):
    image = Image.clean(tmp_path / "bare", "bare")
    image.add_lustre(lustre_tree())
    return image


def test_prebuilt_packages_on_a_node_with_no_compiler(debs, shelf, bare,
                                                      spent_lab):
    shutil.copytree(shelf, spent_lab.shared, dirs_exist_ok=True)
    system, peer = Booted(spent_lab[1], bare), spent_lab[2]
    assert system.run("command -v cc gcc clang", check=False).stdout == ""

    # The tools stand alone.
    peer.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    system.run(install(debs[1], "tools"))
    # It shakes hands, and then fails for want of an LNet there.
    assert "this driver, stamp" in system.run(
        f"o2ibctl ping {peer.address}@o2ib999", check=False).stdout

    system.run(install(debs[1], "common modules"), timeout=300)
    # Options reach the driver even when it is loaded as a dependency.
    system.run("echo options ko2iblnd peer_credits=24 > /etc/modprobe.d/x.conf"
               "; modprobe ko2iblnd_load; rm /etc/modprobe.d/x.conf; "
               "grep -x 24 /sys/module/ko2iblnd/parameters/peer_credits")
    main_job(system, peer)

    assert drivers(system.run("o2ib-switch stock").stdout) == ("o2ib", "stock")
    if lustre_tree():
        said = system.run("o2ib-switch --reload").stdout
        assert drivers(said) == ("stock", "stock")
        ping_over_lnet(system, peer)

    system.run(install(debs[2], "tools common modules"), timeout=300)
    assert drivers(system.run("o2ib-switch").stdout)[1] == "stock"
    said = system.run("o2ib-switch o2ib --reload").stdout
    assert drivers(said) == ("o2ib", "o2ib")
    main_job(system, peer)

    system.run("dpkg --remove ko2iblnd-{tools,common,modules-$(uname -r)}",
               timeout=300)
    assert system.changes() == []


@pytest.mark.lab(lustre=True)
def test_lustres_hook_and_a_change_that_no_package_made(debs, shelf, bare,
                                                        spent_lab):
    node, peer = spent_lab
    peer.run("modprobe ko2iblnd")
    for name, folder in (("conf/ko2iblnd.conf", "etc/modprobe.d"),
                         ("scripts/ko2iblnd-probe", "usr/sbin")):
        (bare.root / folder).mkdir(exist_ok=True)
        shutil.copy(lustre_tree() / "lustre" / name, bare.root / folder)
    bare.enter(install(debs[1], "common modules"), {shelf: "/tmp/shared"})
    system = Booted(node, bare)

    def load(words="ko2iblnd"):
        """Which driver that gives, and whether with Omni-Path's options."""
        said = system.run(
            f"modprobe {words}; o2ib-switch || true; cat /sys/"
            "module/ko2iblnd/parameters/{peer_credits,conns_per_peer}",
            timeout=300).stdout
        return drivers(said)[0], said.split()[-2:] == ["32", "4"]

    assert load() == ("o2ib", False)
    # The hook goes by the device's name.
    node.run("rmmod ko2iblnd && rdma dev set rxe0 name hfi1_0")
    assert load() == ("o2ib", True)
    assert "unknown parameter" not in node.console()
    ping_over_lnet(system, peer)

    # The recorder stays loaded, as it does after lustre_rmmod.
    node.run("rmmod ko2iblnd")
    stale = bare.next()
    change_version(stale, "lnet_finalize", "--dump-modversions",
                   copy=spent_lab.shared / "stale.ko")
    system.run(f"cp /tmp/shared/stale.ko /{stale.relative_to(bare.root)}")
    modules = f"{system.root}/usr/lib/modules"
    node.run(f"mount --bind -o ro {modules} {modules}")
    assert load() == ("stock", True)
    for step in "true", f"umount {modules}":
        node.run(f"rmmod ko2iblnd && {step}")
        assert load("--ignore-install ko2iblnd-opa ntx=777") == ("stock", True)
        assert node.run("cat /sys/module/ko2iblnd/parameters/ntx").stdout \
            == "777\n"
    assert "no longer fits" in node.console()
    ping_over_lnet(system, peer)


def test_a_new_lustre_package_puts_stock_back(debs, shelf, bare, tmp_path):
    if not lustre_tree():
        pytest.skip("no Lustre tree is built for the 6.12 kernel")
    mounts = {shelf: "/tmp/shared"}
    stock, lnet = bare.next(), bare.next("lnet")
    bare.enter(install(debs[1], "common modules"), mounts)
    assert bare.next() != stock

    package = tmp_path / "package"
    newer = package / lnet.relative_to(bare.root / "usr")
    newer.parent.mkdir(parents=True)
    newer.write_bytes(from_other_source(lnet))
    pack(package, "newer", bare.root / "tmp/newer.deb")
    assert "another build of Lustre" in bare.enter(
        "dpkg -i /tmp/newer.deb").stdout
    assert bare.next() == stock

    done = bare.enter(install(debs[2], "modules"), mounts, check=False)
    assert done.returncode and "another build of Lustre" in done.stdout
    assert bare.next() == stock


@pytest.fixture
def builder(tmp_path):
    image = Image.clean(tmp_path / "builder", "builder")
    # Where Lustre's own DKMS package puts it, and DKMS puts ours.
    image.add_lustre(lustre_tree(), "updates/dkms")
    return image


@pytest.fixture
def built_by_dkms(debs, shelf, builder, tmp_path):
    """The compiler runs on the host. Returns a copy of the working stage."""
    mounts = {shelf: "/tmp/shared", **tree_mount()}
    builder.enter("true", mounts)
    before, stock = builder.files(), builder.next()
    settings = builder.root / "etc/default/ko2iblnd-dkms"

    def is_skipped(command):
        settings.write_text("LUSTRE=/nowhere\n")
        said = builder.enter(command, mounts).stdout
        assert "will run Lustre's own driver" in said and "/nowhere" in said
        assert builder.next() == stock
        settings.unlink()

    is_skipped(install(debs[1], "tools common dkms"))
    builder.enter(install(debs[2], "tools common dkms"), mounts)
    assert builder.next().name == "o2ib-ko2iblnd.ko"
    assert [name for name, _ in before.items() - builder.files().items()
            if "/modules." not in name] == []
    working = builder.copy(tmp_path / "working")

    is_skipped(install(debs[1], "dkms"))
    builder.enter("dpkg --remove ko2iblnd-{tools,common,dkms}")
    assert builder.files() == before
    return working


def test_dkms_never_harms_stock(built_by_dkms, spent_lab):
    system = Booted(spent_lab[1], built_by_dkms)
    main_job(system, spent_lab[2])
    assert drivers(system.run("o2ib-switch").stdout) == ("o2ib", "o2ib")
    system.run("dpkg --remove ko2iblnd-dkms", timeout=300)
    assert drivers(system.run("o2ib-switch").stdout) == ("o2ib", "stock")


def test_dkms_builds_on_the_node_itself(debs, shelf, builder, spent_lab):
    shutil.copytree(shelf, spent_lab.shared, dirs_exist_ok=True)
    system = Booted(spent_lab[1], builder, tree_mount())
    system.run(install(debs[1], "tools common dkms"), timeout=7200)
    main_job(system, spent_lab[2])


def test_rpm_packages_install_upgrade_and_go(shelf, tmp_path):
    rpms = {revision: build("rpm", shelf, revision) for revision in (1, 2)}
    assert rpms[1].keys() == {"tools", "common", "dkms", "modules"}
    assert "libbpf.so" in run("rpm", "-qpR", rpms[1]["tools"]).stdout
    assert "/dkms.conf" in run("rpm", "-qpl", rpms[1]["dkms"]).stdout
    image = Image.clean(tmp_path / "bare", "bare")
    stock = image.add_lustre(lustre_tree()).resolve()
    before = image.files()

    def rpm(*words):
        # Debian's packages are not in RPM's database.
        run("unshare", "--map-root-user", "--mount", "sh", "-c",
            'for each in dev proc; do mount --rbind /$each "$0/$each"; done; '
            'exec rpm --root "$0" --dbpath /var/lib/rpm --nodeps "$@"',
            image.root, *words)

    for revision in 1, 2:
        rpm("-U", *(rpms[revision][part]
                    for part in ("tools", "common", "modules")))
        assert image.next().name == "o2ib-ko2iblnd.ko"
    image.enter("o2ibctl --help; o2ib-switch stock")
    assert image.next() == stock
    image.enter("o2ib-switch o2ib")
    rpm("-e", f"ko2iblnd-modules-{image.release}", "ko2iblnd-common",
        "ko2iblnd-tools")
    assert image.files() == before
