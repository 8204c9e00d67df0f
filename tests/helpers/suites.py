# SPDX-License-Identifier: GPL-2.0
"""Lustre's own test scripts, run from its tree."""
import re
from pathlib import Path

from labkit import host, lustre

from .lnet import nid

HERE = host.CHECKOUT / "tests/suites"
CONFIG = "/tmp/lab.sh"
SETTINGS = """
NETTYPE=o2ib FSTYPE=wbcfs FAIL_ON_ERROR=false LOAD_MODULES_REMOTE=true
PDSH='pdsh -S -w' PATH={here}:$PATH
# No such file is in the tree, so modprobe loads the node's own driver.
LNETLND=none/ko2iblnd
MODOPTS_LNET='networks=o2ib(eth1)'
udevadm() {{ :; }}
RUNAS_ID=65534 MGSNID={mgs}
mds_HOST={servers[0]}
ost_HOST={servers[1]} ost2_HOST={servers[2]}
. {tree}/lustre/tests/cfg/local.sh
"""


def name(node):
    return f"node{node.number}"


def prepare(nodes, tree):
    """The first is the client, and the others are its servers."""
    hosts = "".join(f"{node.address} {name(node)}\n" for node in nodes)
    servers = 3 * [name(node) for node in nodes[1:]]
    # libtool's wrappers are slow to start, and the guests have the libraries.
    binds = "".join(
        f" && mount --bind {path} {path.parent.parent / path.name}"
        for path in lustre.Contents(tree).programs.values()
        if path.parent.name == ".libs")
    for node in nodes:
        node.run(f"cat > {CONFIG}", input=SETTINGS.format(
            here=HERE, tree=tree, servers=servers, mgs=nid(nodes[1])))
        node.run("mount -o remount,rw / && mkdir /run/etc /run/work && "
                 "mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,"
                 "workdir=/run/work etc /etc && mkdir -p /etc/udev/rules.d && "
                 f"cat > /etc/hosts{binds}",
                 input="127.0.0.1 localhost\n" + hosts)
        node.spawn(["/usr/bin/python3", "-S", str(HERE / "shell.py"),
                    node.addresses["eth2"]]).readline(timeout=60)


def run(lab, nodes, script, tests):
    """The verdict of each test that ran, and the script's output."""
    tree = Path(lab.config.lustre)
    log = f"{name(nodes[0])}.log"
    prepare(nodes, tree)
    nodes[0].run(f"cd /tmp && CONFIG={CONFIG} ONLY='{' '.join(tests)}' bash "
                 f"{tree}/lustre/tests/{script} > /shared/{log} 2>&1",
                 timeout=600 + 120 * len(tests), check=False)
    text = (lab.shared / log).read_text(errors="replace")
    found = re.findall(r"^(PASS|FAIL|SKIP) (\w+) \(", text, re.M)
    return {test: verdict for verdict, test in found}, text
