# SPDX-License-Identifier: GPL-2.0
"""The tools, while generic netlink's lock, RTNL and LNet's are held."""
import contextlib
import json

import pytest

from helpers import lnet
from helpers.bundles import members
from helpers.lnet import nid
from helpers.wait import until

pytestmark = pytest.mark.lab(lustre="2.17", adapter="preferred")
HUNG = "/proc/sys/kernel/hung_task_timeout_secs"
BLOCKED = "s blocked in the kernel"
LISTINGS = {"status": "interfaces", "peers": "peers", "conns": "connections",
            "pools": "pools"}


@contextlib.contextmanager
def held(node, options=""):
    usual = node.run(f"cat {HUNG}; echo 0 > {HUNG}; "
                     f"modprobe o2ib_locks {options}").stdout.strip()
    try:
        yield
    finally:
        node.run(f"rmmod o2ib_locks && echo {usual} > {HUNG}")


def side_by_side(node, commands):
    """Each goes through a pipe, which a stuck child must not hold open."""
    runs = {name: node.spawn(f"set -o pipefail; {command} | cat")
            for name, command in commands.items()}
    return {name: run.wait(120, check=False) for name, run in runs.items()}


def connect(lab):
    for node in lab:
        lnet.start(node)
    assert lnet.ping(lab[1], nid(lab[2]))


def ask_everything(lab):
    return side_by_side(lab[1], {
        **{name: f"o2ibctl {name} --json" for name in LISTINGS},
        "doctor": "o2ibctl doctor --json",
        "export": "o2ibctl export --textfile -",
        "why": f"o2ibctl why {nid(lab[2])}",
        "top": "o2ibtop --json --count 2 --interval 0.1",
        "counters": "o2ibtop --no-bpf --json --count 1 --interval 0.1",
        "bundle": "o2ibctl bundle /shared/stuck.tgz"})


def stuck_findings(result):
    return [each["finding"] for each in json.loads(result.stdout)["findings"]
            if (each["check"], each["level"]) == ("stuck", "problem")]


def test_the_counters_need_none_of_the_locks(lab):
    lab[1].run("o2ibctl load --listen eth1")
    with held(lab[1]):
        status = json.loads(lab[1].run("o2ibctl status --json").stdout)
    assert [each["nid"] for each in status["interfaces"]] == \
        [nid(lab[1], "o2ib999")]


@pytest.mark.soak
def test_every_tool_answers(lab):
    connect(lab)
    with held(lab[1]):
        said = ask_everything(lab)
    assert [name for name in said if said[name].returncode] == ["doctor"]
    for name, key in LISTINGS.items():
        assert json.loads(said[name].stdout)[key], name
    assert "lustre_o2ib_driver_up 1" in said["export"].stdout
    finding, = stuck_findings(said["doctor"])
    assert "ports and addresses" in finding and BLOCKED in finding
    bundle = members(lab.shared / "stuck.tgz")
    assert nid(lab[2]) in bundle["conns.json"]
    assert "parameters/peer_credits: 8" in bundle["settings.txt"]
    assert BLOCKED in bundle["lnet.yaml.error"]


@pytest.mark.soak
def test_every_tool_gives_up_if_netlink_is_shut(lab):
    node = lab[1]
    connect(lab)
    with held(node, "registering=1"):
        until(lambda: "genl_register" in node.run(
            "cat /proc/*/wchan", check=False).stdout, "no family waits")
        exporter = node.spawn("exec o2ibctl export --textfile /tmp/stuck.prom "
                              "--interval 1")
        said = ask_everything(lab)
        assert node.run("pgrep -cf '^o2ibctl export .*stuck.prom'").stdout \
            == "2\n"
    for name in *LISTINGS, "export", "counters":
        assert said[name].returncode == 1 and BLOCKED in said[name].stderr
    assert "lustre_o2ib_driver_up 0" in said["export"].stdout
    assert "netlink is blocked" in " ".join(said["why"].stdout.split())
    assert said["top"].returncode == 0
    assert len(stuck_findings(said["doctor"])) == 2
    bundle = members(lab.shared / "stuck.tgz")
    assert BLOCKED in bundle["status.json.error"]
    assert nid(lab[2]) in bundle["recording.jsonl"]
    until(lambda: "driver_up 1" in node.run("cat /tmp/stuck.prom").stdout,
          "the exporter does not recover")
    exporter.kill()
    node.run("rm /tmp/stuck.prom*")
