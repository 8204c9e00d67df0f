# SPDX-License-Identifier: GPL-2.0
"""A mounted Lustre file system, with its server in memory."""
from pathlib import Path

import pytest

from helpers import lnet
from helpers.events import Events
from helpers.lnet import nid

FIO = ("fio --minimal --directory=/mnt/fs --size=6M --verify=crc32c "
       "--verify_fatal=1 --verify_state_save=0 --end_fsync=1 --invalidate=1 ")
JOBS = ("--name=buffered{} --rw=write --bs=1M "
        "--name=direct{} --rw=randwrite --bsrange=4k-1M --direct=1 ")
FORGET = ("sync && lctl set_param -n ldlm.namespaces.*.lru_size=clear && "
          "echo 3 > /proc/sys/vm/drop_caches")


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


def work(client, name):
    """Write, forget what is cached, and read every byte back."""
    jobs = JOBS.format(name, name)
    client.run(f"{FIO} --do_verify=0 {jobs} && mkdir /mnt/fs/{name} && "
               f"tar -C /mnt/fs/{name} -xf /tmp/tree.tar && {FORGET} && "
               f"{FIO} --verify_only {jobs} && "
               f"diff -r lnd /mnt/fs/{name}/lnd", timeout=600)


@pytest.mark.parametrize("client, server", [
    pytest.param(client, server, id=name, marks=[
        pytest.mark.lab(lustre="2.17", stock=stock),
        *[pytest.mark.soak] * (name != "new-on-stock")])
    for name, client, server, stock in (("new-on-new", 1, 2, []),
                                        ("new-on-stock", 1, 2, [2]),
                                        ("stock-on-new", 2, 1, [2]))])
def test_no_byte_differs_even_as_connections_break(lab, client, server):
    client, server = lab[client], lab[server]
    for node in lab:
        lnet.start(node)
    serve(server, lab.config.lustre)
    client.run("tar -cf /tmp/tree.tar lnd && mkdir -p /mnt/fs && "
               f"mount -t lustre {nid(server)}:/lab /mnt/fs", timeout=300)
    work(client, "calm")

    events = Events(lab[1], "o2ib_conn_close")
    breakers = [node.spawn(f"while sleep {pause}; do lctl --net o2ib "
                           f"disconnect {nid(other)}; done")
                for node, other, pause in ((client, server, 2),
                                           (server, client, 3))]
    work(client, "broken")
    for breaker in breakers:
        breaker.kill()
    assert len(events.read(was_open=1)) >= 3
    client.run("umount /mnt/fs")
