# SPDX-License-Identifier: GPL-2.0
"""A node with 4K pages and one with 64K pages (LU-7650)."""
import pytest

from helpers import lnet, load
from helpers.events import Events
from helpers.wait import until

pytestmark = pytest.mark.lab(ppc64le=[2], lustre=False)
MIB = 1 << 20
SHALLOW = {"map_on_demand": 256, "peer_credits": 8}
DEEP = {"map_on_demand": 16, "peer_credits": 32}
# Aligned for both nodes, for the 4K node only, and for neither. The last
# leaves one byte in the first page of either.
OFFSETS = (0, 4096, 8, 65535)


def test_the_page_sizes_differ(lab):
    assert [node.run("getconf PAGESIZE").stdout for node in lab] == \
        ["4096\n", "65536\n"]


@pytest.mark.parametrize("client_params, server_params", [
    pytest.param(SHALLOW, DEEP, id="shallow"),
    pytest.param(DEEP, SHALLOW, id="deep")])
@pytest.mark.parametrize("client, server", [
    pytest.param(1, 2, id="4K-dials"), pytest.param(2, 1, id="64K-dials")])
def test_a_mebibyte_moves_both_ways(lab, client, server, client_params,
                                    server_params):
    client, server = lab[client], lab[server]
    load.pair(client, server, client_params, **server_params)
    events = Events(client, "o2ib_conn_open", "o2ib_conn_close")

    for op in "put", "get":
        for offset in OFFSETS:
            report = load.run(client, server, f"--op {op} --size 1M "
                              f"--offset {offset} --count 2")
            assert report["bytes"] == 2 * MIB

    # One connection carried it all.
    opened, = events.read("o2ib_conn_open", dialled=1)
    assert opened["depth"] == SHALLOW["peer_credits"]
    assert events.read()[-1] == opened


@pytest.mark.lab(stock=[1], lustre="2.17")
def test_stock_pings_lnet_on_64k_pages(lab):
    stock, ours = lab
    lnet.start(stock)
    ours.run("modprobe lnet 'networks=o2ib(eth1)' config_on_load=1")
    # LNet comes up in a thread of its own.
    until(lambda: load.resources(ours, "cm_id"), "it does not listen")

    assert lnet.ping(stock, lnet.nid(ours))
    assert load.resources(ours, "qp")
