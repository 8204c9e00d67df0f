# SPDX-License-Identifier: GPL-2.0
"""The same buffers on other devices' limits, and by either writer."""
import errno
import json

import pytest

from helpers import adapters, faults, load, strict
from helpers.events import Events
from helpers.status import counters
from helpers.wait import until

pytestmark = pytest.mark.lab(adapter="preferred")
debug = pytest.mark.lab(kernel="debug")


@pytest.mark.soak
def test_ten_thousand_random_shapes(lab):
    adapters.without_gap_regions(lab)
    load.pair(*lab)
    load.shapes(*lab, 10000)
    for node in lab:
        counted = counters(node)
        assert counted["registrations"] > counted["sink_copies"] > 200


@debug
@pytest.mark.soak
def test_random_shapes_by_each_writer(lab):
    load.pair(*lab)
    lab[1].run("o2ibctl load --listen eth1")
    for writer in "rw", "direct":
        for node in lab:
            node.run(f"echo {writer} > /sys/module/ko2iblnd/parameters/writer")
        before = [counters(node) for node in lab]
        load.shapes(*lab, 200)
        for node, then in zip(lab, before):
            used = [name for name, count in counters(node).items()
                    if name.startswith("sources_") and count > then[name]]
            forced = "force_mr=1" in lab.config.arguments
            assert used == [f"sources_{'direct' if forced else writer}"]


@adapters.forced
def test_force_mr(lab):
    load.pair(*lab, writer="rw")
    load.shapes(*lab, 200)
    for node in lab:
        assert counters(node)["sources_direct"]


@pytest.mark.parametrize("pages, sge", [
    *(pytest.param(pages, sge, id=name, marks=pytest.mark.soak)
      for name, pages, sge in (("mlx", 511, 30), ("bnxt_re", 512, 6),
                               ("irdma", 262144, 13), ("X722", 262144, 3))),
    pytest.param(256, 1, id="least")])
def test_a_devices_limits(lab, pages, sge):
    adapters.without_gap_regions(lab)
    load.pair(*lab, max_region_pages=pages, max_send_sge=sge)
    for writer in "rw", "direct":
        for node in lab:
            node.run(f"echo {writer} > /sys/module/ko2iblnd/parameters/writer")
        load.shapes(*lab, 60, seed=sge)
        before = counters(lab[1])["sink_copies"]
        load.run(*lab, "--op get --size 1M --offset 8 --count 4 "
                 "--concurrency 4")
        assert counters(lab[1])["sink_copies"] - before == 4 * (pages < 257)


@debug
def test_a_failed_registration_costs_one_message(lab):
    """LU-20400 and LU-16349."""
    client, server = lab
    adapters.without_gap_regions(lab)
    load.pair(client, server, max_region_pages=4)
    load.run(client, server, "--op get --size 8K --count 1")
    for op, sink in ("get", client), ("put", server):
        strict.stop_merging(sink)
        events = Events(sink, "o2ib_fastreg_fail", "o2ib_mr_pool_grow",
                        "o2ib_conn_close")
        for _ in range(3):
            report = json.loads(client.run(load.command(
                server, f"--op {op} --size 64K --offset 24 --concurrency 6 "
                "--count 6"), check=False).stdout)
            assert (report["failed"], report["errno"]) == (6, errno.EINVAL)
        load.run(client, server, f"--op {op} --size 16K --count 8")

        other = server if sink is client else client
        assert events.read() == events.read(
            "o2ib_fastreg_fail", peer=f"{other.address}@o2ib999", length=65536,
            offset=24, misfit="too_many_pages")
        assert all(event["mapped"] < event["asked"] <= 17
                   for event in events.read())
        assert len(events.read()) == 18
        assert counters(sink)["registration_failures"] == 18
        assert len(load.resources(sink, "mr")) == 16


@debug
@pytest.mark.soak
def test_a_pool_that_cannot_grow_fails_nothing(lab):
    """LU-7054."""
    client, server = lab
    load.pair(client, server, peer_credits=64)
    many = "--op get --size 8K --concurrency 64 --count 128"
    load.run(client, server, "--op get --size 8K --count 1")
    events = Events(client, "o2ib_mr_pool_grow")
    with faults.no_memory_in(client, "o2ib_pool_grow_work"):
        load.run(client, server, many)
        assert events.read() == []
    load.run(client, server, many)
    until(events.read, "the pool does not grow once it can")
