# SPDX-License-Identifier: GPL-2.0
"""lnetctl and lctl say and do the same here as on the stock node beside."""
import re

import pytest

from helpers import lnet
from helpers.lnet import nid
from helpers.status import interfaces
from helpers.wait import until

pytestmark = pytest.mark.lab(stock=[2], lustre="2.17", adapter="preferred")
VERSIONS = [
    pytest.param(id=version, marks=pytest.mark.lab(lustre=version,
                                                   kernel=kernel))
    for version, kernel in (("2.15", "6.1"), ("2.16", "6.1"),
                            ("2.17", "6.12"), ("master", "6.12"))]
TUNED = """net:
    - net type: o2ib1
      local NI(s):
        - interfaces:
              0: eth1
          tunables:
              peer_timeout: 90
              peer_credits: 32
              peer_buffer_credits: 4
              credits: 512
          lnd tunables:
              peercredits_hiw: 20
              concurrent_sends: 48
              fmr_pool_size: 1024
              fmr_flush_trigger: 256
              fmr_cache: 1
              ntx: 600
              conns_per_peer: 2
              tos: 32
"""


def both(lab, command, **how):
    """Run it on both nodes, which must agree but for their addresses."""
    results = [node.run(command.replace("SELF", node.address), check=False,
                        **how) for node in lab]
    ours, stock = (
        (result.returncode == 0, result.stdout.replace(node.address, "SELF"))
        for node, result in zip(lab, results))
    assert ours == stock, (command, results[0].stderr, results[1].stderr)
    return ours[1] if ours[0] else None


@pytest.mark.parametrize((), VERSIONS)
def test_show_export_and_import_match_stock(lab):
    show = "lnetctl net show -v"
    both(lab, "modprobe ko2iblnd peer_credits_hiw=6 ntx=700 && "
         "lnetctl lnet configure && lnetctl net add --net o2ib --if eth1")
    assert "peercredits_hiw: 6" in both(lab, show)
    assert both(lab, "cat > /tmp/tuned && lnetctl import /tmp/tuned",
                input=TUNED) is not None
    # Which of the others lnetctl passes on depends on its version.
    assert "conns_per_peer: 2" in both(lab, show)
    both(lab, "lnetctl net set --net o2ib --conns-per-peer 5")
    both(lab, show)

    saved = both(lab, "lnetctl export --backup | tee /tmp/saved")
    assert "o2ib1" in saved
    both(lab, "lnetctl net del --net o2ib && lnetctl net del --net o2ib1")
    assert "o2ib" not in both(lab, show)
    if both(lab, "lnetctl import /tmp/saved") is None:
        # 2.17's lnetctl cannot read this line of its own.
        both(lab, "grep -v map_on_demand /tmp/saved | lnetctl import")
    # How much else comes back depends on lnetctl, as it does for stock.
    assert "nid: SELF@o2ib\n" in both(lab, show)


@pytest.mark.lab(lustre="2.15", kernel="6.1")
def test_a_net_with_no_credits_is_refused(lab):
    """This LNet passes the value on, and stops the node if it gets back 0."""
    ours, _ = lab
    lnet.start(ours, [])
    add = "lnetctl net add --net o2ib --if eth1 --peer-credits 8 --credits"
    assert ours.run(f"{add} -2", check=False).returncode
    assert "credits=-2 is outside its range" in ours.run("dmesg").stdout
    ours.run(f"{add} 1")


def test_the_timeout_shown_is_the_one_in_force(lab):
    lnet.start_all(lab, timeout=20)
    assert "timeout: 20" in both(lab, "lnetctl net show -v")
    for seconds, shown in (33, 33), (0, 49):
        assert f" timeout: {shown}\n" in both(
            lab, f"lnetctl net set --net o2ib --lnd-timeout {seconds} && "
            "lnetctl net show -v")


@pytest.mark.loads_lnet
def test_every_way_to_choose_an_interface(lab):
    ours, stock = lab
    for node in lab:
        node.run(f"ip address add 192.0.2.10{node.number}/24 dev eth1 "
                 "label eth1:a")
    try:
        # Stock 2.17 makes a broken NID from ipif_name.
        for way, nodes in (("networks=o2ib(eth1)", lab),
                           ("networks=o2ib", [ours]),
                           ('ip2nets="o2ib(eth1) 192.0.2.*"', lab)):
            for node in nodes:
                assert node.run(
                    f"modprobe lnet '{way}' && "
                    "modprobe ko2iblnd ipif_name=eth1 && "
                    "lnetctl lnet configure --all && lctl list_nids"
                ).stdout == f"{nid(node)}\n", way
                node.run("lnetctl lnet unconfigure && rmmod ko2iblnd lnet")

        # LNet loads the driver by itself.
        both(lab, "modprobe lnet && lnetctl lnet configure")
        for way in ("--net o2ib2 --if eth1", "--net o2ib3 --if eth1:a",
                    "--ip2net 'o2ib4(eth1) 192.0.2.*'"):
            assert both(lab, f"lnetctl net add {way}") is not None, way
        # Stock also wants ipif_name to match.
        ours.run(f"lnetctl net add --nid {nid(ours, 'o2ib1')}")
        assert len(interfaces(ours)) == 4
        for wrong in "o2ib2 --if eth1", "o2ib5 --if eth9", "o2ib5 --if lo":
            for node in lab:
                assert node.run(f"lnetctl net add --net {wrong}",
                                check=False).returncode, wrong

        # They share a listener, which outlives any one of them.
        ours.run("lnetctl set discovery 0 && lnetctl net del --net o2ib1")
        stock.run("lnetctl set discovery 0")
        for target in "192.0.2.1@o2ib2", "192.0.2.101@o2ib3":
            assert lnet.ping(stock, target)
        assert lnet.ping(ours, "192.0.2.2@o2ib4")
        assert not lnet.ping(stock, "192.0.2.1@o2ib1", timeout=3)
    finally:
        for node in lab:
            node.run("lnetctl lnet unconfigure; "
                     f"ip address del 192.0.2.10{node.number}/24 dev eth1")


def test_lctl_lists_and_ends_peers_and_connections(lab):
    ours, stock = lab
    lnet.start_all(lab)

    def lctl(node, command, **how):
        return node.run(f"lctl --net o2ib {command}", **how)

    for ending in (f"disconnect {nid(stock)}", "disconnect",
                   f"del_peer {nid(stock)}"):
        assert lnet.ping(ours, nid(stock))
        for node, other in (ours, stock), (stock, ours):
            assert re.fullmatch(rf"{nid(other)} +\[\d+\]\n",
                                lctl(node, "peer_list").stdout)
            assert [line.split() for line in lnet.conns(node)] == [
                [nid(other), "mtu", "4096"]]
        ours.run(f"dmesg -C; lnetctl debug peer --nid {nid(stock)}")
        assert "open: version 0x12, depth 8" in ours.run("dmesg").stdout

        lctl(ours, ending)
        until(lambda: not any("@" in lctl(node, "peer_list").stdout
                              for node in lab), f"{ending} left a peer")

    for command in "disconnect", "del_peer":
        both(lab, f"lctl --net o2ib {command} 192.0.2.99@o2ib 2>&1")
