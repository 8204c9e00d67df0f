# SPDX-License-Identifier: GPL-2.0
"""Building on a node whose Lustre came in packages. No guest is needed."""
import re
import shutil

import pytest

from helpers import layouts
from helpers.image import Image, run
from helpers.layouts import VERSION

soak = pytest.mark.soak
QUICKLY = "O2IB_TEST_MODULES=", "KCFLAGS=-g0", "CONFIG_DEBUG_INFO_BTF_MODULES="


@pytest.fixture(scope="module")
def with_modules(tmp_path_factory):
    image = Image.scratch(tmp_path_factory.mktemp("modules"))
    image.add_lustre(layouts.built_tree(), more=["obdclass.ko"])
    return image


@pytest.fixture
def node(with_modules, tmp_path):
    """Lustre's modules are installed, and nothing else of it."""
    return with_modules.copy(tmp_path / "root")


def chosen(node, *words):
    said = node.make_alone("module-paths", *words).stdout
    paths = dict(line.split("=") for line in said.splitlines())
    return paths["lustre"], paths["lustre_obj"]


def refusal(node, *words):
    before = node.files()
    done = node.make_alone("install-driver", f"KMOD={node.root}-kmod",
                           *QUICKLY, *words, check=False)
    assert done.returncode and node.files() == before, done.stdout
    return " ".join(done.stdout.split())


def dkms_rpm(node):
    return layouts.dkms(node, "lustre-client", keeps=True)


def kmod_2_16(node):
    return layouts.development_package(node, whole=True)


def kmod_2_17(node):
    _, built = layouts.development_package(node, whole=False)
    return layouts.source(node.root / "usr/src/lustre-source"), built


def kmod_2_15(node):
    return [layouts.configure(
        layouts.source(node.root / f"usr/src/lustre-{VERSION}"))] * 2


def errata_kernel(node):
    """Lustre was built for an earlier kernel, and is linked to this one."""
    folders = dkms_rpm(node)
    earlier = node.release.replace("6.12", "6.11")
    for module in (*folders[1].glob("module/*"),
                   *node.modules.glob("updates/kernel/net/lustre/*")):
        data = module.read_bytes()
        module.unlink()
        module.write_bytes(data.replace(f"vermagic={node.release}".encode(),
                                        f"vermagic={earlier}".encode()))
    first = node.modules.with_name(earlier) / "extra"
    first.parent.mkdir()
    (node.modules / "updates/kernel/net/lustre").rename(first)
    (node.modules / "weak-updates").mkdir()
    for module in first.iterdir():
        (node.modules / "weak-updates" / module.name).symlink_to(module)
    node.depmod()
    built = folders[1].parent.rename(folders[1].parent.with_name(earlier))
    return folders[0], built / "x86_64"


KINDS = pytest.mark.parametrize("kind", [
    dkms_rpm, kmod_2_15, kmod_2_16, kmod_2_17, errata_kernel])


@KINDS
def test_what_it_needs_is_found(node, kind):
    folders = tuple(map(str, kind(node)))
    assert chosen(node) == folders
    assert chosen(node, f"LUSTRE={folders[0]}") == folders
    assert chosen(node, f"LUSTRE_OBJ={folders[1]}") == folders
    assert chosen(node, "LUSTRE=") == ("", "")


@soak
@KINDS
def test_it_builds_and_is_chosen(node, kind):
    kind(node)
    node.make_alone("install-driver", f"KMOD={node.root}-kmod", *QUICKLY)
    assert node.next().name == "o2ib-ko2iblnd.ko"
    assert "lnet" in run("modinfo", "-F", "depends", node.next()).stdout
    assert not (node.root / "usr/local/bin").exists()


def test_dkmss_link_to_another_kernels_files_is_passed_over(node):
    folders = tuple(map(str, dkms_rpm(node)))
    linked, _ = layouts.development_package(node, whole=True)
    linked.rename(linked.with_name("lustre"))
    assert chosen(node) == folders


@soak
def test_a_package_is_made_with_no_module_symvers(node):
    kmod_2_15(node)
    said = node.make_alone("deb", "PACKAGES=modules", *QUICKLY,
                           f"KMOD={node.root}-kmod").stdout
    deb, = re.findall("build/packages/.*", said)
    assert "o2ib-ko2iblnd.ko" in run("dpkg", "-c", deb).stdout


def test_what_is_missing_is_named_with_its_step(node):
    said = refusal(node)
    assert f"Lustre {VERSION} is installed" in said
    assert f"tar -xzf lustre-{VERSION}.tar.gz -C /usr/src" in said

    source, _ = layouts.dkms(node, "lustre-client-modules", keeps=False)
    said = refusal(node)
    assert "its config.h for that kernel is missing" in said
    assert f"cp -a {source} " in said and "./configure" in said

    shutil.rmtree(source)
    layouts.development_package(node, whole=False)
    said = refusal(node)
    assert "some of its headers are missing" in said and "tar -xzf" in said


def edit(path, old, new):
    text = path.read_text()
    assert re.search(old, text)
    path.write_text(re.sub(old, new, text, count=1))


@pytest.mark.parametrize("name, old, new", [
    ("config.h", f'STRING "{VERSION}"', 'STRING "2.17.1"'),
    ("Module.symvers", r"0x\w+(?=\tlnet_finalize)", "0x12345678")])
def test_another_builds_files_are_passed_over(node, name, old, new):
    _, built = dkms_rpm(node)
    edit(built / name, old, new)
    assert chosen(node) == ("", "")


@pytest.mark.parametrize("name, old, new, symbol", [
    pytest.param("lnet/include/lnet/lib-types.h", "struct lnet_ni {",
                 r"\g<0> int added;", "lnet_finalize", id="headers"),
    pytest.param("lnet/include/lnet/lib-types.h", "struct lnet {",
                 r"\g<0> int added;", "the_lnet", id="global", marks=soak),
    pytest.param("lnet/include/lnet/lib-lnet.h", "struct lnet_inetdev {",
                 r"\g<0> int added;", "lnet_inet_enumerate", id="interface",
                 marks=soak),
    # It compiles, and moves the fields of every structure with a mutex.
    pytest.param("config.h", "^", "#define CONFIG_DEBUG_MUTEXES 1\n",
                 "lnet_finalize", id="config", marks=soak)])
def test_other_structures_are_never_chosen(node, name, old, new, symbol):
    source, built = dkms_rpm(node)
    edit((built if name == "config.h" else source) / name, old, new)
    assert f"other structures than LNet was built with: {symbol} differs" \
        in refusal(node)


@soak
def test_a_config_for_another_kernel_is_refused(node):
    _, built = dkms_rpm(node)
    (built / "config.h").write_text("".join(
        line for line in (built / "config.h").open() if " HAVE_" not in line))
    assert f"do not compile with {built}/config.h" in refusal(node)
