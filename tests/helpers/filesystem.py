# SPDX-License-Identifier: GPL-2.0
"""A Lustre file system, with its server in memory."""
import contextlib
from pathlib import Path

import pytest

from .lnet import nid
from .wait import until


def serve(server, tree):
    if not list(Path(tree).glob("lustre/*/osd_wbcfs.ko")):
        pytest.skip("this Lustre tree was built without its server")
    for kind in "MDT", "OST":
        server.run(
            f"mkdir -p /mnt/{kind} && LUSTRE={tree}/lustre "
            f"OSD_WBC_TGT_TYPE={kind} OSD_WBC_FSNAME=lab OSD_WBC_INDEX=0 "
            f"OSD_WBC_MGS_NID={nid(server)} OSD_WBC_PRIMARY_MDT=1 "
            f"mount -t lustre lustre-wbcfs /mnt/{kind}")
    # A bulk whose acknowledgement is lost would hold its RPC for 100 s.
    server.run("lctl set_param mdt.*.identity_upcall=NONE bulk_timeout=10")


def mount(client, server):
    client.run("modprobe lustre")
    # A client that comes before the MDT has reached the OST waits for 25 s.
    until(lambda: server.run("lctl get_param -n osp.*OST*.prealloc_status",
                             check=False).stdout == "0\n",
          "the MDT does not reach the OST", timeout=300, pause=0.5)
    client.run(f"mkdir -p /mnt/fs && mount -t lustre {nid(server)}:/lab "
               "/mnt/fs", timeout=300)


def hog(node, leave_mib):
    """A process that holds the rest of the node's memory."""
    process = node.spawn(["python3", "-c", f"""if True:
        import mmap, re, sys
        free = re.search("Available: *(.*) kB", open("/proc/meminfo").read())
        memory = mmap.mmap(-1, (int(free[1]) << 10) - ({leave_mib} << 20),
                           mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
        print(flush=True)
        sys.stdin.read()"""])
    process.readline(timeout=600)
    return process


@contextlib.contextmanager
def nothing_available(node):
    """So the kernel says, as it keeps back what is free. Nothing fails."""
    path = "/proc/sys/vm/watermark_scale_factor"
    before = node.run(f"cat {path} && echo 3000 > {path}").stdout.strip()
    try:
        process = hog(node, -100)
        assert node.run("grep 'MemAvailable: *0 kB' /proc/meminfo")
        yield
        process.kill()
    finally:
        node.run(f"echo {before} > {path}")
