# SPDX-License-Identifier: GPL-2.0
"""What a new user does once the driver is installed on a booted image."""
from labkit.kernel import get_kernel
from labkit.lustre import find_tree

from . import lnet, load


def lustre_tree():
    """The one that the lab's default kernel gets, or None."""
    return find_tree(get_kernel("6.12").release)


def tree_mount():
    """Gives an image that tree."""
    tree = lustre_tree()
    return {tree: str(tree)} if tree else {}


def drivers(said):
    """The first words that o2ib-switch gave for loaded and next."""
    lines = dict(line.split()[:2] for line in said.splitlines()
                 if line.startswith(("loaded:", "next:")))
    return lines["loaded:"], lines["next:"].rstrip(",")


def ping_over_lnet(system, peer):
    """With whichever driver is loaded."""
    for node in system.node, peer:
        node.run("lnetctl net show --net o2ib | grep -q @o2ib || { "
                 "lnetctl lnet configure; "
                 "lnetctl net add --net o2ib --if eth1; }")
    assert lnet.ping(system.node, lnet.nid(peer))
    # The image has no lctl, with which lustre_rmmod would do this.
    system.node.run("lnetctl lnet unconfigure")


def main_job(system, peer):
    """Verified traffic both ways from the installed tools, and LNet's own."""
    peer.run("modprobe ko2iblnd && o2ibctl load --stop && "
             "o2ibctl load --listen eth1")
    for op in "put", "get":
        report = load.run(system, peer, f"--op {op} --size 1M --count 2")
        assert report["bytes"] == 2 << 20
    if lustre_tree():
        ping_over_lnet(system, peer)
