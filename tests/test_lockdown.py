# SPDX-License-Identifier: GPL-2.0
"""Signed modules, kernel lockdown, and modules without BTF."""
import pytest

from helpers import load, status, top
from helpers.image import Image, run
from labkit import host, modules
from labkit.kernel import get_kernel

pytestmark = pytest.mark.soak
NAMES = ("ko2iblnd_trace", "ko2iblnd", "ko2iblnd_load")


@pytest.fixture
def signed(tmp_path):
    """The debug kernel trusts its build's key, which plays the site's."""
    certs = get_kernel("debug").kdir / "certs"
    images = [Image.scratch(tmp_path / name, "debug")
              for name in ("unsigned", "signed")]
    # As a site builds it, without the fault points.
    words = "install", "LUSTRE=", "O2IB_TEST_MODULES=", f"KMOD={tmp_path}/kmod"
    images[0].make(*words)
    images[1].make(*words, f"SIGN_KEY={certs}/signing_key.pem",
                   f"SIGN_CERT={certs}/signing_key.x509")
    return images


@pytest.mark.lab(kernel="debug", nodes=1, lustre=False)
def test_only_the_signed_modules_load_where_that_is_enforced(signed,
                                                             spent_lab):
    node = spent_lab[1]
    node.run("echo 1 > /sys/module/module/parameters/sig_enforce")

    def attempts(image):
        return [node.run(command, check=False) for command in (
            f"{host.CHECKOUT}/lnd/compat/check-fit install "
            f"/host{image.next()} ''",
            f"modprobe -d /host{image.root} -a {' '.join(NAMES)}")]

    check, modprobe = attempts(signed[0])
    assert check.returncode and "is not signed" in check.stderr
    assert "Key was rejected" in modprobe.stderr
    assert [each.stderr for each in attempts(signed[1])] == ["", ""]
    node.run("o2ibctl load --listen eth1")
    assert status.interfaces(node)


@pytest.mark.lab(lustre=False)
def test_the_answers_survive_lockdown_and_the_lack_of_btf(spent_lab):
    client, server = spent_lab
    built, _ = modules.locate(spent_lab.config.target(1))
    client.run("modprobe rdma_cm")
    if spent_lab.config.strict:
        client.run("modprobe o2ib_strict")
    for name in NAMES:
        run("objcopy", "--strip-debug", "--remove-section=.BTF*",
            next(built.rglob(f"{name}.ko")), spent_lab.shared / f"{name}.ko")
        client.run(f"insmod /shared/{name}.ko && "
                   f"[ ! -e /sys/kernel/btf/{name} ]")
    client.run("mount -t securityfs securityfs /sys/kernel/security")
    top.listen(server)

    for done, level in enumerate(("none", "integrity", "confidentiality"), 1):
        if level != "none":
            client.run(f"echo {level} > /sys/kernel/security/lockdown")
        watcher = top.Top(client)
        load.run(client, server, "--op put --size 64K --count 5")
        report = watcher.until(
            lambda each: each["overall"]["totals"]["sent_messages"] >= 5)
        watcher.stop()
        if level == "confidentiality":
            assert "lockdown" in report["bpf_unavailable"]
        else:
            assert report["bpf_unavailable"] is None
        assert status.counters(client)["sent_messages"] == 5 * done

    server.run("o2ibctl load --stop")
    client.run(load.command(server, "--op put --size 8 --count 1"),
               check=False)
    assert status.recorded(client, "--kind conn_reject")
    answer = status.ask(client, f"why {top.nid(server)}")
    assert "no_listener" in [cause["name"] for cause in answer["causes"]]
    assert any(each["event"] for each in answer["evidence"])
    client.run("rmmod ko2iblnd_load ko2iblnd ko2iblnd_trace")
    # The lab cannot reset a node that is locked down.
    client.kill()
