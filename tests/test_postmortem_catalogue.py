# SPDX-License-Identifier: GPL-2.0
"""What "o2ibctl postmortem" makes of each message of the whole stack."""
import random
import re
from pathlib import Path

import pytest

from helpers import sources
from helpers.logs import (A, B, ENVELOPES, T0, added, causes, incident, lnet,
                          log, lustre, report, request, run, stock)
from labkit import host

TREES = sorted(path.parents[2]
               for path in Path("/usr/src").glob("lustre*/lnet/klnds/o2iblnd"))
MLX5 = "mlx5_core 0000:3b:00.0"
HFI1 = "hfi1 0000:81:00.0: hfi1_0:"

KERNEL = {
    "link_down": [
        f"{MLX5}: Port module event: module 0, Cable unplugged",
        f"{MLX5}: Port module event[error]: module 0, Cable error, Bad or "
        "shorted cable/module", f"{MLX5} ens1f0np0: Link down",
        f"{MLX5} mlx5_0: Port: 1 Link DOWN", "mlx4_en: eth2: Link Down",
        "mlx4_core 0000:05:00.0: Bad cable detected on port 1",
        f"{HFI1} 8051: Link down", f"{HFI1} handle_qsfp_int: QSFP module "
        "removed", "bnxt_en 0000:41:00.0 ens2f0np0: NIC Link is Down",
        "ice 0001:17:00.0 ens785f0: NIC Link is Down",
        "bond0: now running without any active interface!",
        "bonding: bond0: now running without any active interface !"],
    "adapter_failed": [
        f"{MLX5}: poll_health:835:(pid 0): Fatal error 3 detected",
        f"{MLX5}: print_health_info:431:(pid 0): Health issue observed, "
        "firmware internal error, severity(3) ERROR:",
        f"{MLX5}: wait_func:1137:(pid 7): CREATE_QP(0x500) timeout. Will "
        "cause a leak of a command resource",
        f"{MLX5}: AER: PCIe Bus Error: severity=Uncorrected (Fatal), "
        "type=Transaction Layer, (Receiver ID)",
        "mlx4_core 0000:05:00.0: Internal error detected:",
        "mlx4_core 0000:05:00.0: command 0x49 timed out (go bit not cleared)",
        f"{HFI1} 8051 host command 4 timeout",
        "bnxt_en 0000:41:00.0: QPLIB: __wait_for_resp: FW STALL Detected. "
        "cmdq[0x1]=0x3 waited (40001 > 40000) msec active 1",
        "bnxt_en 0000:41:00.0 eth0: Detected firmware fatal condition, "
        "initiating reset",
        "infiniband rocep23s0: critical PE Error, GLPE_CRITERR=0x00000011"],
    "adapter_error": [
        f"{MLX5}: mlx5_eq_async_int:9:(pid 0): CQ error on CQN 0x4, syndrome "
        "0x1", f"{MLX5}: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0010 "
        "address=0x0 flags=0x0020]", "ib0: transmit timeout: latency 9 msecs",
        "NETDEV WATCHDOG: ib0 (mlx5_core): transmit queue 1 timed out"],
    "completion_error": [
        "infiniband mlx5_0: dump_cqe:273:(pid 0): dump error cqe",
        "mlx5_warn:mlx5_0:dump_cqe:257:(pid 0): dump error cqe",
        "ibp59s0: failed send event (status=4, wrid=1 vend_err 0x53)",
        "infiniband irdma0: abnormal ae_id = 0x50a bool qp=1 qp_id = 4"],
    "remote_error": ["infiniband mlx5_0: dump_cqe:272:(pid 0): WC error: 10, "
                     "Message: remote access error"],
    "subnet_query_failed": [
        "ib0: multicast join failed for ff12:401b:ffff::ffff, status -110"],
    "pci_error": ["pcieport 0000:3a:00.0: AER: Uncorrected (Fatal) error "
                  "received: 0000:3b:00.0"],
    "crash": [
        "BUG: kernel NULL pointer dereference, address: 0000000000000008",
        "Unable to handle kernel paging request at virtual address 00ff",
        "BUG: Unable to handle kernel data access on read at 0x00ff",
        "general protection fault, probably for non-canonical address 0xdead:"
        " 0000 [#1] SMP", "kernel BUG at mm/slub.c:305!",
        "Internal error: Oops: 96000004 [#1] SMP", "Oops: 0002 [#1] SMP PTI",
        "Oops: Kernel access of bad area, sig: 11 [#1]",
        "Kernel panic - not syncing: Fatal exception"],
    "lockup": [
        "watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [kiblnd_sd_00:9]",
        "NMI watchdog: Watchdog detected hard LOCKUP on cpu 4",
        "watchdog: CPU 8 self-detected hard LOCKUP @ spin+0x1/0x2"],
    "cpu_stalled": [
        "NMI watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [a.out:9]",
        "rcu: INFO: rcu_sched self-detected stall on CPU",
        "INFO: rcu_preempt detected stalls on CPUs/tasks:"],
    "task_hung": ["INFO: task dd:77 blocked for more than 120 seconds."],
    "out_of_memory": ["Out of memory: Killed process 77 (a.out) total-vm:9kB",
                      "kiblnd_sd_00_01: page allocation failure: order:4"],
    "kernel_warning": [
        "WARNING: CPU: 1 PID: 9 at drivers/infiniband/core/cq.c:310 "
        "ib_free_cq+0x10/0x40 [ib_core]",
        "BUG: scheduling while atomic: kiblnd_connd/99/0x00000002"],
    "module_mismatch": [
        "ko2iblnd: no symbol version for rdma_connect",
        "lnet: Unknown symbol cfs_cpt_number (err -2)",
        "rdma_cm: disagrees about version of symbol ib_send_cm_req"],
    "warning": [
        f"{MLX5}: AER: PCIe Bus Error: severity=Corrected, type=Physical",
        f"{MLX5}: mlx5_cmd_check:7:(pid 9): ACCESS_REG(0x805) op_mod(0x1) "
        "failed, status bad parameter(0x3), syndrome (0x6c4d48)",
        "Memory cgroup out of memory: Killed process 77 (a.out)",
        "WARNING: CPU: 1 PID: 9 at fs/xfs/a.c:3 xfs_a+0x1/0x2 [xfs]",
        "kworker/0:1: page allocation failure: order:4"],
}

LUSTRE = {
    "recovery_ping_failed": [lnet(f"peer NI ({B}) recovery failed with -113")],
    "peer_in_recovery": [f"LNet: 1 peer NIs in recovery (showing 1): {B}"],
    "message_dropped": [
        lnet(f"Dropping message for 12345-{B}: peer not alive"),
        lnet(f"msg {A}->{B} exceeded retry count 3"),
        lnet(f"Response timed out: md = ffff8801: nid = {B}")],
    "route_down": [lnet(f"route to tcp1 through {B} has gone from up to down"),
                   lnet(f"Failed to discover router {B}")],
    "route_up": [lnet(f"route to o2ib1 through {B} has gone from down to up")],
    "no_route": [lnet(f"no route to {B} from <?>"),
                 lnet(f"{B}, src 10.0.0.1@tcp: Dropping message for 7@kfi "
                      "(routing not enabled)")],
    "peer_heard": [lnet(f"Dropping PUT from 12345-{B} portal 4 match 1 offset "
                        "0 length 192: 4"),
                   f"Lustre: fs-OST0000: Client 5d1a (at {B}) reconnecting"],
    "request_not_sent": [request("timed out for sent delay", B)],
    "request_network_error": [request("failed due to network error", B)],
    "request_failed": [request("timed out for slow reply", B)],
    "request_refused": ["LustreError: 11-0: fs-OST0000-osc-ff: operation "
                        f"ost_write to node {B} failed: rc = -107"],
    "target_unavailable": ["LustreError: 137-5: fs-OST0001_UUID: not available"
                           f" for connect from {B} (no target). If you are"],
    "bulk_failed": [lustre("@@@ timeout on bulk READ after 100+0s  req@ff x1/"
                           f"t0(0) o3->5d1a@{B}:0/0 lens 488/432")],
    "bad_checksum": ["LustreError: 168-f: fs-OST0000: BAD WRITE CHECKSUM: "
                     f"from 12345-{B} inode [0x2:0x1:0x0]"],
    "service_slow": [lustre(f"@@@ Dropping timed-out request from 12345-{B}: "
                            "deadline 6/1s ago")],
    "evicted": [lustre(f"### client (nid {B}) failed to reply to blocking AST "
                       "(req@ff x1 status 0 rc -110), evict it ns: filter")],
}


def events(texts: list[str], envelope: str) -> list[dict]:
    """The one event of each line. They are too far apart to interact."""
    lines = [(T0 + 1000 * n, text) for n, text in enumerate(texts)]
    whole = report("--timeline", "--year", 2026, "-",
                   stdin=log(lines, "n1", envelope).encode())
    assert (whole["understood_share"], len(whole["nodes"])) == (1, 1)
    assert [each["line"] - 1 for each in whole["timeline"]] == list(
        range(len(texts)))
    return whole["timeline"]


@pytest.mark.parametrize("part", sources.PARTS)
@pytest.mark.parametrize("tree", TREES or [pytest.param(
    None, marks=pytest.mark.skip(reason="no Lustre source"))], ids=str)
def test_every_error_in_the_source_is_understood(tree, part):
    every = sources.messages(tree, part)
    assert len(every) > 150
    assert sources.unknown(every + [stock("Of tomorrow")]) == [
        stock("Of tomorrow")]


@pytest.mark.parametrize("envelope", sorted(set(ENVELOPES) - {"dk"}))
def test_each_message_of_the_kernel(envelope):
    cases = [(kind, text) for kind in KERNEL for text in KERNEL[kind]]
    for (kind, text), each in zip(cases, events([c[1] for c in cases],
                                                envelope)):
        assert each["kind"] == kind, text


@pytest.mark.parametrize("form", ["{}", "n1: {}", "n1: [ 900.5] {}"])
def test_a_message_of_the_kernel_needs_no_envelope(form):
    for kind, texts in KERNEL.items():
        text = texts[len(form) % len(texts)]
        whole = report("--timeline", "-",
                       stdin=f"Hello,\n{form.format(text)}\n".encode())
        assert [(each["kind"], each["node"]) for each in whole["timeline"]] \
            == [(kind, "stdin" if form == "{}" else "n1")], text


def test_each_message_of_lnet_and_lustre():
    cases = [(kind, text) for kind in LUSTRE for text in LUSTRE[kind]]
    for (kind, text), each in zip(cases, events([c[1] for c in cases],
                                                "syslog")):
        assert (each["kind"], each["peer"]) == (kind, B), text


def test_a_line_is_found_wherever_it_lies_in_the_file():
    """The search for the kernel's lines looks only at every fifth byte."""
    texts = [text for each in KERNEL.values() for text in each]
    stdin = "".join(log([(T0 + 100 * (5 * n + shift), text)]) + "other\n" * 80
                    + "x" * shift + "\n"
                    for n, text in enumerate(texts) for shift in range(5))
    assert report("-", stdin=stdin.encode())["events"] == 5 * len(texts)


def test_every_shape_of_the_kernel_has_enough_to_be_found_by():
    path = host.CHECKOUT / "tools/postmortem/catalogue/kernel.c"
    shapes = re.findall(r'\{ "(.*?)",',
                        path.read_text().split("kernel_chapter")[0])
    assert [shape for shape in shapes if shape[0] == "*" or max(
        map(len, re.split(r"%.|\*", shape))) < 8] == ["Oops: *[#%d]"]


def test_a_program_does_not_speak_for_the_kernel():
    stdin = log([(T0, added(A))], envelope="syslog") + "".join(
        f"Dec 25 04:01:00 node {tag} {text}\n"
        for tag in ("myjob[7]:", "logger:")
        for texts in KERNEL.values() for text in texts
        if not text.startswith(("ko2iblnd", "Kernel panic")))
    assert report("-", stdin=stdin.encode())["events"] == 1


def test_a_module_that_is_not_ours_is_no_incident():
    stdin = log([(T0, added(A)), (T0 + 1, "nvidia: Unknown symbol a (err -2)"),
                 (T0 + 2, "Loading of unsigned module is rejected")])
    assert report("-", stdin=stdin.encode())["outcome"] == "clear"
    stdin += log([(T0 + 2, lnet("Can't load LND o2ib, module ko2iblnd"))])
    assert causes(incident("-", stdin=stdin.encode())) == ["module_not_loaded"]


TRACES = {
    "x86": ["BUG: unable to handle page fault for address: 00ff",
            "Oops: 0000 [#1] SMP", "Modules linked in: lnet(OE) ko2iblnd(OE)",
            "RIP: 0010:sg_next+0x3/0x30", *["RAX: 0000 RBX: 0000"] * 20,
            "Call Trace:", " <TASK>", " ? lnet_parse+0x1/0x2 [lnet]",
            " kiblnd_map_tx.isra.0+0x100/0x400 [ko2iblnd]",
            " lnet_ni_send+0x50/0xd0 [lnet]", "RIP: 0010:idle+0x1/0x2"],
    "EL7": ["BUG: unable to handle kernel NULL pointer dereference at 08",
            "IP: [<ffffffff8139a0c3>] sg_next+0x3/0x30", "Call Trace:",
            " [<ffffffffc0b1>] ? lnet_parse+0x1/0x2 [lnet]",
            " [<ffffffffc0a1>] kiblnd_map_tx+0x100/0x400 [ko2iblnd]"],
    "arm64": ["Unable to handle kernel NULL pointer dereference at virtual "
              "address 08", "Internal error: Oops: 96000004 [#1] SMP",
              "pc : sg_next+0x3/0x30", "Call trace:", " sg_next+0x3/0x30",
              " kiblnd_map_tx+0x100/0x400 [ko2iblnd]"],
    "ppc64": ["BUG: Kernel NULL pointer dereference on read at 0x08",
              "Oops: Kernel access of bad area, sig: 11 [#1]",
              "NIP [c0000000007a] sg_next+0x3/0x30", "Call Trace:",
              "[c000003fe] [c0080001a] lnet_a+0x1/0x2 [lnet] (unreliable)",
              "[c000003ff] [c0080001b] kiblnd_map_tx+0x100/0x400 [ko2iblnd]"],
}


@pytest.mark.parametrize("envelope", ["dmesg", "syslog", "conman", None])
@pytest.mark.parametrize("machine", TRACES)
def test_the_place_of_a_crash(machine, envelope):
    texts = TRACES[machine] + ["Kernel panic - not syncing: Fatal exception"]
    stdin = log(((T0, text) for text in texts), envelope=envelope) \
        if envelope else "\n".join(texts) + "\n"
    found = incident("-", stdin=stdin.encode())
    assert found["place"] == {"function": "sg_next", "file": None,
                              "under": "kiblnd_map_tx", "module": "ko2iblnd"}
    assert [(step["kind"], step["count"]) for step in found["course"]] == [
        ("crash", 1)]


def test_the_traces_of_two_hosts_stay_apart():
    other = ["kernel BUG at mm/slub.c:305!", "RIP: 0010:kfree+0x1/0x2",
             "Call Trace:", " ldlm_lock_put+0x1/0x2 [ptlrpc]", "CR2: 0"]
    stdin = "".join(log([(T0, a)], "a") + log([(T0, b)], "b")
                    for a, b in zip(TRACES["EL7"], other))
    assert [(each["suspect_node"], *each["place"].values())
            for each in report("-", stdin=stdin.encode())["incidents"]] == [
        ("a", "sg_next", None, "kiblnd_map_tx", "ko2iblnd"),
        ("b", "kfree", "mm/slub.c:305", "ldlm_lock_put", "ptlrpc")]


@pytest.mark.parametrize("head, frame, expected", [
    ("WARNING: CPU: 1 PID: 9 at lib/list_debug.c:29 list_add+0x1/0x2",
     "kiblnd_launch_tx+0x1/0x2 [ko2iblnd]", ["kernel_warning"]),
    ("WARNING: CPU: 1 PID: 9 at lib/list_debug.c:29 list_add+0x1/0x2",
     "nv_open+0x1/0x2 [nvidia]", []),
    ("BUG: sleeping function called from invalid context",
     "? lnet_net_lock+0x1/0x2 [lnet]", ["kernel_warning"]),
    (KERNEL["task_hung"][0], "ptlrpc_set_wait+0x1/0x2 [ptlrpc]",
     ["task_hung"]),
    (KERNEL["task_hung"][0], "nfs_wait+0x1/0x2 [nfs]", []),
    ("a.out invoked oom-killer: gfp_mask=0xcc0", "out_of_memory+0x1/0x2",
     ["out_of_memory"]),
    ("a.out invoked oom-killer: gfp_mask=0xcc0",
     "mem_cgroup_out_of_memory+0x1/0x2", []),
    ("...", "kiblnd_launch_tx+0x1/0x2 [ko2iblnd]", ["unexplained"]),
])
def test_a_trace_tells_whether_it_is_ours(head, frame, expected):
    stdin = log((T0, text) for text in (added(A), head, "Call Trace:",
                                        " schedule+0x1/0x2", f" {frame}"))
    assert [name for each in report("-", stdin=stdin.encode())["incidents"]
            for name in causes(each)] == expected


@pytest.mark.parametrize("nid", ["2001:db8::21@o2ib3", "fe80::a:1@tcp",
                                 "198.51.100.7@tcp1", "2051@kfi", "17@gni4"])
def test_a_nid_of_any_net(nid):
    texts = [request("timed out for sent delay", nid, f"MGC{nid}"),
             lnet(f"Dropping message for 12345-{nid}: peer not alive")]
    assert [each["peer"] for each in events(texts, "syslog")] == [nid] * 2


@pytest.mark.parametrize("seed", range(5))
def test_no_error_of_the_driver_or_lnet_gets_the_all_clear(seed):
    """Whether its words are known, unknown, or known and cut short."""
    rng = random.Random(seed)
    known = [f"PUT_NACK from {B}", "ib0: failover in progress", "Bad checksum",
             f"{B}: ESTABLISHED (ignored): 0",
             "Unexpected event: 9, status: 0",
             f"Can't accept conn from {B} on NA (ib0): bad dst nid {A}"]
    for _ in range(8):
        text = rng.choice(known)
        text = rng.choice([text, text[:rng.randrange(3, len(text))], "".join(
            rng.choices("abcdefgh :%*", k=30)) + "x"])
        line = rng.choice([stock, lnet])(text)
        stdin = log([(T0, added(A)), (T0 + 9, line)],
                    envelope=rng.choice(["dmesg", "syslog"])).encode()
        assert report("-", stdin=stdin)["outcome"] != "clear", text
        assert "No incident" not in run("-", stdin=stdin).stdout
