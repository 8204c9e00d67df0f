# SPDX-License-Identifier: GPL-2.0
"""The lab's adapter itself, held to the rules of the verbs."""
import re
import subprocess

import pytest

from helpers import adapters, load, strict
from helpers.probes import probing
from helpers.status import ask
from helpers.wait import until
from labkit import Config, LabError
from labkit.host import CHECKOUT

pytestmark = pytest.mark.lab(adapter=True)
SMALL = "--op put --size 8 --count 1"
REFUSED = "success, remote access error, untouched"

# What each trial of tests/adapter/rules must show.
RULES = {
    "send": "success, success, intact",
    "write": "success, success, intact",
    "past the end": REFUSED,
    "before the start": REFUSED,
    "stale key": REFUSED,
    "no right": REFUSED,
    "local invalidate": "success, success, remote access error",
    "remote invalidate": "success, success, its key, remote access error",
    "not ready": "RNR retry counter exceeded",
    "not ready for ever": "nothing, success",
    "flush": "WR flushed, transport retry counter exceeded, WR flushed",
    "CQ overrun": "CQ error",
    "shared receives":
        "in order, in order, intact, SRQ limit reached, last WQE reached"}
# Soft-RoCE lacks these, forgives them, or gives statuses of its own.
HARDWARE_RULES = {
    "too long": "remote invalid request error, local length error",
    "local key": "local protection error",
    "other domain": "memory bind operation error",
    "registered twice": "success, memory bind operation error",
    "gaps": "success, success, intact, intact",
    "full queues": "full, full, success, room"}


def trials(node):
    seen = len(node.console())
    node.run(f"modprobe o2ib_rules address={node.address} && rmmod o2ib_rules")
    until(lambda: "rule shared receives" in node.console()[seen:],
          "the console lacks the last rule")
    return dict(re.findall(r"rule (.*?): (.*)", node.console()[seen:]))


def test_it_keeps_the_rules(lab):
    assert trials(lab[1]) == RULES | HARDWARE_RULES


@pytest.mark.lab(adapter=False)
def test_soft_roce_reads_the_rules_alike(lab):
    seen = trials(lab[1])
    assert {name: seen[name] for name in RULES} == RULES


@pytest.mark.soak
@pytest.mark.parametrize("model, differences", [
    ("hfi1", {}),
    ("bnxt_re", {"remote invalidate":
                 "success, success, another key, remote access error"}),
    ("irdma", {"shared receives": "unsupported"})])
def test_a_model_differs_only_by_its_quirks(lab, model, differences):
    lab[1].adapter().reload(model=model)
    assert trials(lab[1]) == \
        RULES | HARDWARE_RULES | {"gaps": "unsupported"} | differences


def test_queues_take_the_memory_that_those_of_mlx5_do(lab):
    """At depth 8: 67 sends of 448 bytes, rounded up to a power of 2."""
    client, server = lab
    load.pair(client, server)
    load.run(client, server, SMALL)
    server.run("o2ibctl load --listen eth1 --net 1")
    with probing(client, hca_buffer_create="size=$arg3:u64") as hits:
        load.run(client, server, f"{SMALL} --net 1")
    assert "size=32768" in " ".join(hit.text for hit in hits)


def test_it_delays_and_loses_traffic_on_command(lab):
    client, server = lab
    load.pair(client, server)
    load.run(client, server, SMALL)
    before = client.adapter().counters()["local_ack_timeout_err"]

    server.adapter().set(delay=300)
    assert load.run(client, server, SMALL)["elapsed_seconds"] >= 0.6
    server.adapter().set(delay=0, loss=100)
    assert not strict.attempt(client, server, SMALL)
    # One try, and the driver's five retries.
    assert client.adapter().counters()["local_ack_timeout_err"] == before + 6
    peer, = ask(client, "peers")["peers"]
    assert peer["last_close"] == "transport_error"


@pytest.mark.soak
def test_a_message_whose_acknowledgement_is_lost_arrives_once(lab):
    client, server = lab
    load.pair(client, server, retry_count=7)
    load.run(client, server, SMALL)
    server.adapter().set(loss=3)
    until(lambda: load.run(client, server, "--op put --size 8K --count 20")
          and server.adapter().counters()["duplicate_request"],
          "no acknowledgement was lost", 300)


def test_a_port_drops_on_command_and_counts_that(lab):
    node = lab[1]
    port = "/sys/class/infiniband/hca0/ports/1"

    def read():
        return node.run(f"cat {port}/state {port}/counters/link_downed") \
            .stdout.split()[1:]

    state, drops = read()
    done = subprocess.run([CHECKOUT / "tests/lab", "adapter", "1",
                           "port=down"])
    assert (done.returncode, state) == (0, "ACTIVE")
    assert read() == ["DOWN", str(int(drops) + 1)]


def test_a_bad_setting_is_named(lab):
    for name, value, cause in (
            ("loss", 101, "0 to 100"), ("delay", "-1", "0 to 60000"),
            ("delay", "1.5", "0 to 60000"), ("port", "off", "up or down"),
            ("speed", 1, "there is only"), ("port", "up now", "NAME=VALUE")):
        with pytest.raises(LabError, match=cause):
            lab[1].adapter().ask(name, value)


def test_what_cannot_have_an_adapter_is_refused():
    for needs in ({"kernel": "6.1"}, {"ppc64le": [2]},
                  {"arguments": "o2ib_strict.on=1"}):
        with pytest.raises(LabError, match="the adapter needs"):
            Config(adapter=True, **needs)
    with pytest.raises(LabError, match="cannot share 3 CPUs"):
        Config(cpus=3, numa=2)


@adapters.forced
def test_it_reaches_memory_through_bounce_buffers(lab):
    load.pair(*lab)
    with probing(lab[1], "swiotlb:swiotlb_bounced") as bounces:
        load.shapes(*lab, 100)
    assert len(bounces) > 100


@pytest.mark.lab(memory=4096, numa=2, cpus=2)
@pytest.mark.soak
def test_it_reaches_memory_above_the_pci_hole(lab):
    load.pair(*lab)
    lab[1].run("taskset 2 "
               + load.command(lab[2], "--op put --size 1M --count 20"))
    load.shapes(*lab, 100)
