# SPDX-License-Identifier: GPL-2.0
"""The commands that README.md shows, as it shows them."""
import re

import pytest

from helpers.image import Booted, Image, run
from helpers.newcomer import (drivers, lustre_tree, main_job, ping_over_lnet,
                              tree_mount)
from labkit import host

# Each block's commands. A new block needs a test here.
TRY, INSTALL, ROLL_BACK = (
    [line.partition("#")[0].strip().removeprefix("sudo ")
     for line in block.splitlines()]
    for block in re.findall(r"^```sh\n(.*?)^```",
                            (host.CHECKOUT / "README.md").read_text(),
                            re.M | re.S))
NEXT_VERSION = "99.0"


def test_each_target_that_it_names_exists():
    text = (host.CHECKOUT / "README.md").read_text()
    targets = set(re.findall(r"(?:`|^|sudo )make ([a-z]+)", text, re.M))
    rules = run("make", "-pq", "help", check=False).stdout
    assert len(targets) > 5
    assert targets <= set(re.findall(r"^(\w+):", rules, re.M))


@pytest.mark.soak
def test_trying_it_without_lustre():
    demo, test = TRY
    assert "every byte was right" in run("sh", "-c", demo).stdout
    # The rest of that target is what runs beside this test.
    said = run("sh", "-c", f"{test} ARGS='-k each_target_that'").stdout
    assert said.endswith("1 passed, 0 failed, 0 skipped\n")


@pytest.fixture
def stages(tmp_path):
    """A clean Debian, once installed from a git URL and once upgraded.

    Make runs on the host, inside the image: an emulated CPU would take half
    an hour. What is cloned is the last commit.
    """
    origin = tmp_path / "origin"
    run("git", "clone", "-q", host.CHECKOUT, origin)
    image = Image.clean(tmp_path / "node", "builder")
    image.add_lustre(lustre_tree())
    mounts = {origin: "/tmp/origin", **tree_mount()}
    image.enter("git clone -q file:///tmp/origin /root/ko2iblnd", mounts)
    before = image.files()

    def make(block, first="true"):
        image.enter("\n".join((
            f"cd /root/ko2iblnd; {first}",
            f"export KDIR=/lib/modules/{image.release}/build",
            *(line for line in block if line.startswith("make")))), mounts)

    make(INSTALL)
    first = image.copy(tmp_path / "first")

    version = origin / "trace/version.h"
    version.write_text(re.sub('".*"', f'"{NEXT_VERSION}"',
                              version.read_text()))
    run("git", "-C", origin, "-c", "user.name=Test", "-c",
        "user.email=test@example.invalid", "commit", "-qam", "Release")
    make(INSTALL, "git pull -q")
    second = image.copy(tmp_path / "second")

    make(ROLL_BACK)
    assert image.files() == before
    return first, second


@pytest.mark.soak
def test_on_a_lustre_node(stages, spent_lab):
    node, peer = spent_lab
    switch, watch = (line for line in INSTALL if not line.startswith("make"))
    back, = (line for line in ROLL_BACK if not line.startswith("make"))

    system = Booted(node, stages[0])
    assert drivers(system.run(switch).stdout) == ("o2ib", "o2ib")
    top = system.spawn(watch)
    top.read_until("all peers", timeout=60)
    main_job(system, peer)
    top.read_until(peer.address, timeout=60)

    system = Booted(node, stages[1])
    # A tracer pins the old modules, which is found before any is unloaded.
    assert "stop it first" in system.run(switch, check=False).stderr
    top.kill()
    said = system.run("o2ib-switch").stdout
    assert f"next:   o2ib {NEXT_VERSION}" in said and "--reload" in said
    assert f"loaded: o2ib {NEXT_VERSION}" in system.run(switch).stdout
    main_job(system, peer)

    if lustre_tree():
        assert drivers(system.run(back).stdout) == ("stock", "stock")
        ping_over_lnet(system, peer)
