# SPDX-License-Identifier: GPL-2.0
"""A node with 4K pages and one with 64K pages (LU-7650)."""
import pytest

from helpers import caller, lnet, load
from helpers.events import Events

pytestmark = pytest.mark.lab(ppc64le=[2])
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
    pytest.param(DEEP, SHALLOW, id="deep", marks=pytest.mark.soak)])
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


@pytest.mark.soak
def test_random_shapes(lab):
    load.pair(*lab)
    load.shapes(*lab, 300)


@pytest.mark.lab(stock=[1], lustre="2.17")
@pytest.mark.parametrize("stock_dials, stock_params, our_params", [
    pytest.param(True, DEEP, SHALLOW, id="stock-dials"),
    pytest.param(False, SHALLOW, DEEP, id="64K-dials")])
def test_a_mebibyte_moves_to_and_from_stock(lab, stock_dials, stock_params,
                                            our_params):
    stock, ours = lab
    lnet.start(stock, **stock_params)
    ours.run("modprobe lnet 'networks=o2ib(eth1)' && "
             f"modprobe ko2iblnd {lnet.options(our_params)}")
    caller.start(stock, ours)
    events = Events(ours, "o2ib_conn_open")

    client, server = (stock, ours) if stock_dials else (ours, stock)
    caller.prove(client, server, lnet.nid(server), [
        move for here, there in zip(OFFSETS, (0, 0, 65535, 8))
        for move in caller.both_ways(caller.Buffer(MIB, here),
                                     caller.Buffer(MIB, there))])
    opened, = events.read()
    assert (opened["dialled"], opened["depth"]) == (not stock_dials, 8)
