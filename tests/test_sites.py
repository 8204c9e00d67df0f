# SPDX-License-Identifier: GPL-2.0
"""The kernels, RDMA stacks and Lustres of sites, against stock on the same."""
import pytest

from helpers import lnet, lst, sites
from helpers.image import make, run
from helpers.lnet import nid
from helpers.status import ask
from helpers.top import NOTHING_LOST, Top
from helpers.wait import until

pytestmark = pytest.mark.soak
SITES = {"el8": dict(kernel=sites.EL8, lustre="2.15"),
         "el9": dict(kernel=sites.EL9, lustre="2.15"),
         "el9-mofed": dict(kernel=sites.EL9, lustre="2.15",
                           ofed=sites.MOFED_24_10),
         "doca": dict(kernel="6.12", lustre="2.17", ofed=sites.DOCA)}


@pytest.fixture(params=[
    pytest.param(needs, id=name, marks=pytest.mark.lab(stock=[2], **needs))
    for name, needs in SITES.items()])
def pair(request, lab):
    """This driver's node and stock's, with LNet up."""
    lnet.start_all(lab)
    for node in lab:
        loaded = node.run("lsmod").stdout
        assert ("ko2iblnd_trace" in loaded) != node.stock
        assert ("mlx_compat" in loaded) == ("ofed" in request.param)
    ours, stock = lab
    ours.run(f"lnetctl discover {nid(stock)}")
    return ours, stock


def test_lst_both_ways_watched_and_then_an_unload(pair):
    ours, stock = pair
    top = Top(ours)
    for client, server in pair, pair[::-1]:
        lst.prove(client, nid(client), server, nid(server))
    report = top.stop()[-1]
    assert report["lost_events"] == NOTHING_LOST
    peer, = (each for each in report["peers"]
             if each["peer_nid"] == nid(stock))
    assert min(peer["totals"]["sent_bytes"],
               peer["totals"]["received_bytes"]) > 16 << 20
    assert ask(ours, f"why {nid(stock)}")["outcome"] == "healthy"

    lnet.stop(ours)
    assert "ko2iblnd " not in ours.run("lsmod").stdout


def test_a_link_is_lost_under_load_and_returns(pair):
    ours, stock = pair
    session = lst.Session(ours, nid(ours), stock, nid(stock))
    batch = session.start("brw write size=1M check=full")
    until(lambda: lst.moved(ours) > 4 << 20, "nothing moves")

    ours.link("eth1", up=False)
    until(lambda: "link_down" in [
        cause["name"] for cause in ask(ours, f"why {nid(stock)}")["causes"]],
        "the link is not blamed")
    # LNet connects to its own interface meanwhile.
    until(lambda: nid(stock) not in "".join(lnet.conns(ours)),
          "the connection stays", timeout=90)
    ours.link("eth1", up=True)
    until(lambda: lnet.ping(ours, nid(stock), 5), "no way back", timeout=120)
    # Stock answers on its old connection too, until that times out.
    until(lambda: len(lnet.conns(stock)) == 1 and not any(
        lnet.ask(stock, "stats show")["statistics"][name]
        for name in ("msgs_alloc", "rst_alloc")), "stock waits", timeout=120)
    session.lst(f"stop --force {batch}", "end_session")
    lst.prove(stock, nid(stock), ours, nid(ours), lst.BULK[-1:])


@pytest.mark.parametrize("kernel, ofed", [
    (sites.EL8, ""), (sites.EL9, ""), (sites.EL8, sites.MOFED_5_8),
    (sites.EL9, sites.MOFED_24_10), ("6.12", sites.DOCA)],
    ids=["el8", "el9", "mofed-5.8", "mofed-24.10", "doca"])
def test_it_builds_without_a_warning(kernel, ofed, tmp_path, monkeypatch):
    sites.need(kernel, ofed)
    monkeypatch.delenv("O2IB_TEST_MODULES")
    assert make("modules", f"KMOD={tmp_path}", "LUSTRE=", f"OFED={ofed}",
                "KCFLAGS=-g0", "CONFIG_DEBUG_INFO_BTF_MODULES=",
                kernel=kernel).stdout == ""
    needs = run("modinfo", "-F", "depends", tmp_path / "lnd/ko2iblnd.ko")
    assert ("mlx_compat" in needs.stdout) == bool(ofed)
