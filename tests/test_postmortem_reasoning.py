# SPDX-License-Identifier: GPL-2.0
"""What "o2ibctl postmortem" concludes from the whole stack and all nodes."""
import io
import json
import random
import tarfile

import pytest

from helpers.logs import (A, B, C, T0, added, causes, central, costs, event,
                          incident, lnet, log, loses, lustre, recording,
                          report, request, run, save, stock)
from labkit import host

LOGS = host.CHECKOUT / "tests/samples/logs"
BUNDLES = host.CHECKOUT / "tests/samples/bundles"
SERVER = "192.0.2.21@o2ib"
ROUTER = "192.0.2.254@o2ib"
FAR = ["198.51.100.21@o2ib1", "198.51.100.22@o2ib1"]
PORT = "mlx5_core 0000:3b:00.0 ens1:"
OTHER_PORT = "mlx5_core 0000:3b:00.1 ens2:"


def times_out(peer: str, at: float, state: str = "010") -> list:
    return [(at, stock(f"Timed out tx: active_txs(WSQ:{state}), 17 seconds")),
            (at, stock(f"Timed out RDMA with {peer} (32): c: 6, oc: 0"))]


def lost(target: str, nid: str) -> str:
    return (f"Lustre: {target}-osc-ffff9a00: Connection to {target} (at {nid})"
            " was lost; in progress operations using this service will wait")


def restored(target: str, nid: str) -> str:
    return (f"Lustre: {target}-osc-ffff9a00: Connection restored to {nid} "
            f"(at {nid})")


def blamed(**nodes: list) -> list[tuple]:
    return [(each["suspect_node"] or each["suspect"], *causes(each))
            for each in report("-", stdin=central(nodes))["incidents"]]


@pytest.mark.parametrize("name, cause, suspect, words", [
    ("own-cable-out", "link_down", "cn011", "14:19:40"),
    ("own-firmware-fault", "adapter_failed", "cn011", "14:19:40"),
    ("router-down", "peer_unreachable", ROUTER,
     f"{FAR[0]} and {FAR[1]} are behind the router {ROUTER}"),
    ("sent-delay-blames-server", "request_not_sent", None, "did not leave"),
    ("no-matching-interface", "interface_missing", "stdin", "missing or down"),
    ("symbol-mismatch", "module_mismatch", "cn011", "another RDMA stack"),
    ("oops-in-driver", "crash", "stdin", "under kiblnd_map_tx()"),
    ("cannot-create-cq", "out_of_resources", "stdin", "Can't create CQ"),
    ("health-recovery-failed", "peer_unreachable", SERVER, "recovery ping"),
    ("bulk-errors", "transfer_failed", None, "oss01 and 192.0.2.11@o2ib"),
    ("failover-recovery", "peer_unreachable", SERVER,
     "fsa-OST0002 came back on 192.0.2.22@o2ib at 2026-10-06 14:24:00"),
    ("lbug-location-dropped", "crash", "oss01",
     "in ptlrpc_send_reply(), niobuf.c:550"),
    ("ipv6-nid", "peer_unreachable", "2001:db8::21@o2ib", "Look at 2001:db8"),
])
def test_a_sample(name, cause, suspect, words):
    args, stdin = ("--year", 2026, "-"), (LOGS / f"{name}.log").read_bytes()
    whole = report(*args, stdin=stdin)
    [found] = whole["incidents"]
    assert causes(found) == [cause]
    assert (found["suspect_node"] or found["suspect"]) == suspect
    assert (whole["outcome"], whole["understood_share"]) == ("incidents", 1)
    assert words in " ".join(run(*args, stdin=stdin).stdout.split())


def test_a_log_does_not_show_that_all_peers_were_lost():
    found = incident(LOGS / "server-loses-three-clients.log")
    assert found["suspect_node"] is None
    assert found["text"]["title"].startswith("oss01 has trouble with 3 peers")
    assert "a rack, a switch or a job" in found["text"]["next_step"]


def test_trouble_between_two_that_lost_a_third_leaves_it_the_suspect():
    """Stock's next use of a flushed region breaks a healthy connection."""
    stale = [(T0 + 12, stock(f"Tx -> {B} cookie 0x4 sending 1 waiting 0: "
                             "failed 5")),
             (T0 + 12, stock(f"Closing conn to {B}: error -5(waiting)"))]
    assert blamed(a=[(T0 - 999, added(A)), *loses(C, T0), *stale],
                  b=[(T0 - 999, added(B)), *loses(C, T0 + 1)]) == [
        (C, "peer_unreachable")]


@pytest.mark.parametrize("count", range(2, 6))
def test_of_nodes_that_all_lose_each_other_none_is_the_suspect(count):
    nids = [f"192.0.2.{n + 1}@o2ib" for n in range(count)]
    found = blamed(**{f"n{n}": [(T0 - 999, added(own)), *(
        line for at, peer in enumerate(nids) if peer != own
        for line in loses(peer, T0 + 3 * at))] for n, own in enumerate(nids)})
    assert [suspect for suspect, *_ in found] == [None]


def test_a_server_that_loses_clients_is_no_suspect_among_quiet_nodes():
    quiet = {f"c{n}": [(T0 - 99, added(f"10.0.0.{n}@o2ib"))] for n in range(9)}
    lines = loses(B, T0) + loses(C, T0 + 1)
    evicts = (T0 + 99, f"Lustre: fs-OST0000: haven't heard from client a (at "
              f"{B}) in 227 seconds.")
    assert blamed(n=lines, **quiet) == [("n", "peer_unreachable")]
    assert blamed(n=lines + [evicts], **quiet) == [(None, "peer_unreachable")]


DOWN, UP = f"{PORT} Link down", f"{PORT} Link up"
OWN, PEER = ("n", "link_down"), (B, "peer_unreachable")
FIRMWARE = "mlx4_core 0000:05:00.0: Internal error detected:"


@pytest.mark.parametrize("own, expected", [
    ({-20: DOWN}, [OWN]),
    ({-250: DOWN}, [OWN]),
    ({-20: DOWN, -15: UP}, [OWN]),
    ({-200: DOWN, -195: UP}, [OWN, PEER]),
    ({-200: DOWN, -195: f"{OTHER_PORT} Link up"}, [OWN]),
    ({-9000: DOWN}, [OWN, PEER]),
    ({-100: DOWN, -90: added(A)}, [PEER]),
    ({-9001: "mlx5_core 0000:3b:00.0: firmware version: 20.31.1014",
      -9000: DOWN}, [PEER]),
    ({-100: DOWN, -99: "bond0: (slave ens1): link status definitely down, "
      "disabling slave"}, [OWN, PEER]),
    ({-20: "bond0: (slave ib0): link status definitely down, disabling slave"},
     [(None, "link_down", "peer_unreachable")]),
    ({-20: "infiniband mlx5_0: dump_cqe:273:(pid 0): dump error cqe"},
     [(None, "local_error", "peer_unreachable")]),
    ({-20: "infiniband mlx5_0: dump_cqe:272:(pid 0): WC error: 4, Message: "
      "local protection error"}, [("n", "local_error")]),
    ({200: DOWN}, [PEER, OWN]),
    ({20: FIRMWARE}, [("n", "adapter_failed")]),
    ({-5: "watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [kiblnd_sd:9]"},
     [("n", "cpu_lockup")]),
    ({-5: "watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [a.out:9]"},
     [(None, "cpu_lockup", "peer_unreachable")]),
    ({30: lnet(f"local NI ({A}) recovery failed with -110")},
     [(None, "interface_unhealthy", "peer_unreachable")]),
    ({-5: lnet("Invalid module parameter value for 'lnet_retry_count'")},
     [("n", "bad_setting"), PEER]),
    ({-5: "Memory cgroup out of memory: Killed process 7 (a.out)"}, [PEER]),
    ({125: "INFO: task dd:77 blocked for more than 120 seconds."}, [PEER]),
])
def test_a_node_s_own_evidence_comes_before_its_peer(own, expected):
    lines = [(T0 + after, text) for after, text in own.items()]
    assert blamed(n=lines + loses(B, T0)) == expected


def test_a_link_explains_for_as_long_as_it_is_missed():
    again = [line for n in range(1, 9) for line in loses(B, T0 + 250 * n)]
    assert blamed(n=[(T0, DOWN), *again, *loses(C, T0 + 2000)]) == [OWN]
    assert blamed(n=[(T0, DOWN), *again, *loses(C, T0 + 9000)]) == [
        OWN, (C, "peer_unreachable")]


@pytest.mark.parametrize("text, cause", [
    (DOWN, "link_down"), (FIRMWARE, "adapter_failed"),
    ("Out of memory: Killed process 7 (a.out)", "out_of_memory"),
    ("rcu: INFO: rcu_sched self-detected stall on CPU", "cpu_lockup"),
    ("kernel BUG at mm/slub.c:305!", "crash")])
def test_the_peer_s_log_says_why_it_fell_silent(text, cause):
    for before in 9, 110 if cause in ("out_of_memory", "cpu_lockup") else 250:
        assert blamed(n=loses(B, T0), oss=[(T0 - 999, added(B)),
                                           (T0 - before, text)]
                      ) == [("oss", cause)]


def test_two_nodes_that_lose_each_other_are_both_alive():
    found = incident("-", stdin=central({
        "a": [(T0 - 999, added(A)), *loses(B, T0)],
        "b": [(T0 - 999, added(B)), *loses(A, T0 + 5)]}))
    assert found["suspect"] is None
    assert "b was not down" in found["text"]["cause"]


def test_the_peer_s_log_shows_that_it_had_the_message():
    waits = times_out(B, T0, "100")
    had_it = lnet(f"Dropping delayed PUT from 12345-{A} portal 28 match 1")
    own = [(T0 - 999, added(A))]
    assert blamed(a=own + waits, b=[(T0 - 999, added(B))]) == [
        ("b", "peer_stalled", "peer_unreachable")]
    for line in (T0 - 1, had_it), (T0 + 30, stock(f"PUT_NACK from {C}")):
        assert blamed(a=own + waits, b=[(T0 - 999, added(B)), line]) == [
            ("b", "peer_stalled")]


@pytest.mark.parametrize("why, server, expected", [
    ("timed out for slow reply", None,
     (None, "above_the_driver", "not_recorded")),
    ("timed out for sent delay", None, (None, "request_not_sent")),
    ("failed due to network error", None, (None, "transfer_failed")),
    ("timed out for slow reply", "Lustre: ll_ost00_003: service thread pid 31 "
     "was inactive for 200.2 seconds.", ("oss", "server_slow")),
    ("timed out for slow reply", lustre(
        "@@@ Request took longer than estimated (20/9s); client may timeout  "
        f"req@ff x1/t0(0) o4->5d1a@{A}:0/0"), ("oss", "server_slow")),
    ("timed out for slow reply", lustre(
        f"@@@ timeout on bulk WRITE after 9+0s  req@ff x1 o4->5d@{A}:0/0"),
     (None, "transfer_failed")),
])
def test_the_kinds_of_failed_request(why, server, expected):
    assert blamed(n=[(T0 - 999, added(A)), (T0, request(why, B))],
                  oss=[(T0 - 999, added(B)),
                       *([(T0 + 9, server)] if server else [])]) == [expected]


def test_the_jobs_and_targets_that_were_hit():
    found = incident("-", stdin=log([
        *loses(B, T0), *((T0 + 11, request("timed out for slow reply", B,
                                           job=job))
                         for job in ("4711", "kworker.0", "", "dd.0", "4711")),
        (T0 + 12, lost("fs-OST0002", B)), (T0 + 13, lost("fs-OST000a", B)),
        (T0 + 99, restored("fs-OST0002", B))]).encode())
    assert found["jobs"] == ["4711", "dd.0"]
    assert [(each["name"], each["back_on"], each["moved"])
            for each in found["targets"]] == [("fs-OST0002", B, False),
                                              ("fs-OST000a", None, False)]
    assert "Jobs hit: 4711 and dd.0." in found["text"]["consequences"]


def test_a_failover_is_one_incident_with_the_new_server_s_log():
    found = incident("-", stdin=central({
        "n": [(T0 - 999, added(A)), *loses(B, T0),
              (T0 + 1, lost("fs-OST0002", B)),
              (T0 + 500, restored("fs-OST0002", C))],
        "oss2": [(T0 - 999, added(C)),
                 (T0 + 50, "LustreError: 137-5: fs-OST0002_UUID: not available"
                  f" for connect from {A} (no target)."),
                 (T0 + 400, "Lustre: fs-OST0002: Will be in recovery for at "
                  "least 5:00, or until 9 clients reconnect"),
                 (T0 + 499, "Lustre: fs-OST0002: Recovery over after 1:39, of "
                  "9 clients 9 recovered and 0 were evicted.")]}))
    assert (found["suspect"], causes(found)) == (B, ["peer_unreachable"])
    assert found["targets"] == [{
        "name": "fs-OST0002", "lost_on": B, "lost_time": T0 + 1, "back_on": C,
        "back_time": T0 + 500, "moved": True}]


@pytest.mark.parametrize("after, text, count", [
    (9, "LustreError: 11-0: fs-MDT0000-mdc-ff: operation obd_ping to node "
     f"{C} failed: rc = -107", 1),
    (700, request("timed out for slow reply", C), 2)])
def test_other_trouble_does_not_clear_a_peer_that_is_gone(after, text, count):
    lines = [line for n in range(9) for line in loses(B, T0 + 100 * n)]
    found = blamed(n=[*lines, (T0 + after, text)])
    assert (found[0], len(found)) == (PEER, count)


@pytest.mark.parametrize("far", [FAR, ["10.9.0.1@tcp", "10.9.0.2@tcp"]])
@pytest.mark.parametrize("route_line", [True, False])
@pytest.mark.parametrize("clients", [1, 5])
def test_servers_behind_a_router_are_not_blamed(far, route_line, clients):
    lines = [*loses(ROUTER, T0), (T0 + 3, lost("fs-OST0001", far[0])),
             (T0 + 20, lnet(f"peer NI ({far[0]}) recovery failed with -110")),
             (T0 + 125, request("timed out for sent delay", far[1]))]
    if route_line:
        lines += [(T0 + 11, lnet(f"route to {far[0].split('@')[1]} through "
                                 f"{ROUTER} has gone from up to down"))]
    found = incident("-", stdin=central({f"c{n}": lines
                                         for n in range(clients)}))
    assert (found["suspect"], found["behind_router"]) == (ROUTER, far)
    assert ("are behind the router" in found["text"]["affected"]) == route_line


def test_a_node_to_which_there_is_no_route_is_not_blamed():
    lines = [(T0 + 1, lnet(f"no route to {FAR[0]} from <?>"))]
    assert blamed(c1=lines, c2=lines) == [(None, "no_route")]


def test_a_route_that_goes_down_and_comes_back():
    route = f"route to o2ib1 through {ROUTER} has gone from"
    found = incident("-", stdin=log([(T0, lnet(f"{route} up to down")), (
        T0 + 60, lnet(f"{route} down to up"))]).encode())
    assert (causes(found), found["suspect"], found["recovered"]) == (
        ["router_down"], ROUTER, True)


@pytest.mark.parametrize("texts, outcome, words", [
    ([added(A), "Lustre: Mounted fs-client"], "clear", "No incident was"),
    ([added(A), "ib0: mtu > 2044 will cause multicast packet drops."],
     "clear", "See the 1 warning below"),
    ([stock(f"PUT_NACK from {B}", tag="LNet")], "clear", "Nothing is shown"),
    ([stock("ib0: failover in progress")], "unexplained", "failover in"),
    ([stock("Of tomorrow")], "unexplained", "cannot explain"),
    ([lnet("Of tomorrow")], "unexplained", "cannot explain"),
    ([added(A), lustre("Of tomorrow")], "unexplained", ":2: Of tomorrow"),
    ([f"{PORT} Tomorrow has failed"], "unexplained", "Tomorrow has failed"),
    (["usb 1-1: new device"], "unreadable", "could not be read"),
    ([], "unreadable", "could not be read"),
    ([stock(f"{B}: ADDR ERROR -110"), lustre("Of tomorrow")], "incidents",
     "1 error in the logs could not be explained"),
])
def test_the_headline(texts, outcome, words):
    stdin = log((T0, text) for text in texts).encode()
    whole = json.loads(run("--json", "-", stdin=stdin).stdout)
    text = run("-", stdin=stdin).stdout
    assert whole["outcome"] == outcome
    assert " ".join(text.split()).startswith(whole["headline"])
    assert words in text and ("No incident" in text) == (
        outcome == "clear" and "PUT_NACK" not in text)


def test_an_unknown_error_is_an_incident_and_lowers_the_share():
    stdin = log([(T0, added(A)), (T0 + 9, lnet(f"{B} is new"))]).encode()
    whole = report("-", stdin=stdin)
    [found] = whole["incidents"]
    assert (causes(found), found["suspect"], found["first"]["peer"]) == (
        ["unexplained"], None, B)
    assert whole["understood_share"] == .5
    assert "1 of the 2 that matter are understood (50%)" in run(
        "-", stdin=stdin).stdout


def test_an_input_that_was_not_read_spoils_the_all_clear(tmp_path):
    good = save(tmp_path, good=log([(T0, added(A))]))
    for files in [*good, tmp_path / "none"], [tmp_path / "none"]:
        done = run("--json", *files)
        assert (done.returncode, json.loads(done.stdout)["outcome"]) == (
            1, "unreadable")


def bundles(name: str) -> list:
    return sorted(BUNDLES.glob(f"{name}-?.tar.gz"))


def test_bundles_of_a_connection_that_loss_broke():
    found = incident(*bundles("loss"))
    assert (causes(found), found["suspect"]) == (["packet_loss"], None)
    assert found["text"]["cause"].count("completer_retry_err (loss)") == 2
    alone = incident(bundles("loss")[0])
    assert {"packet_loss", "error_at_peer"} <= set(causes(alone))


def test_a_peer_whose_record_is_there_is_not_asked_for_it(tmp_path):
    def end(local, peer, cause, at):
        return [event("conn_open", T0, local, peer),
                event("conn_close", at, local, peer, cause=cause, was_open=1,
                      aborted=2, first_status="SUCCESS")]

    found = incident(*save(
        tmp_path,
        a=recording("a", end(A, B, "peer_closed", T0 + 9), taken=T0 + 99),
        b=recording("b", end(B, A, "transport_error", T0 + 9), taken=T0 + 99)))
    assert (causes(found), found["suspect"]) == (["connection_broke"], None)


@pytest.mark.parametrize("step", [-600, 600])
def test_a_clock_that_is_stepped_leaves_a_recording_in_order(step):
    events = [
        event("conn_open", T0, A, B),
        event("conn_error", T0 + 100, A, B, opcode="SEND", bytes=128,
              status="RETRY_EXC_ERR"),
        event("conn_step", T0 + 108, A, B, cause="address_unresolved")]
    right = report("-", stdin=recording("a", events).encode())
    events[-1]["unix_ns"] += step * 10**9
    whole = report("-", stdin=recording("a", events).encode())
    assert [(causes(each), each["recovered"], each["start"])
            for each in whole["incidents"]] == [
        (["peer_unreachable"], False, T0 + 100 + step)]
    assert "was stepped" in " ".join(whole["caveats"])
    assert "was stepped" not in " ".join(right["caveats"])


def test_bundles_of_an_mtu_that_fell():
    found = incident(*bundles("mtu"))
    assert (causes(found), found["suspect"]) == (["mtu_mismatch"], A)
    for words in "from 4096 to 1024", "eth1 has MTU 1500":
        assert words in found["text"]["cause"]
    alone = incident(bundles("mtu")[1])
    assert (causes(alone), alone["suspect"]) == (["mtu_mismatch"], None)


def test_bundles_of_an_eviction():
    whole = report("--before-eviction", 30, *bundles("evict"))
    [found] = whole["incidents"]
    assert (causes(found), found["suspect"]) == (["link_down"], A)
    assert found["recovered"] and "One pair" in found["text"]["affected"]
    assert found["start"] == found["first"]["time"]
    steps = {step["kind"]: step["count"] for step in found["course"]}
    assert steps["evicted"] == costs(found)["evictions"] == 1
    assert not [each for each in whole["timeline"]
                if each["kind"] == "delivered"
                and C in (each["local"], each["peer"])]
    assert whole["incidents_found"] == 2


def flap(local: str, at: float) -> list:
    return [event("link_change", at, local, change="no_carrier"),
            event("conn_close", at, local, B, cause="link_down", was_open=1)]


@pytest.mark.parametrize("earlier", [
    flap(C, T0 - 119),
    [event("conn_step", T0 - 119, C, B, cause="address_unresolved")],
    [event("conn_reject", T0 - 119, A, B, reason="NO_LISTENER")],
    [event("timeout", T0 - 119, A, B, stage="peer"),
     event("conn_open", T0 - 110, A, B)],
])
def test_a_fault_takes_in_nothing_from_before_it(earlier, tmp_path):
    events = earlier + [flap(A, T0)[0], event(
        "conn_step", T0 + 9, B, A, cause="address_unresolved")]
    found = report(*save(tmp_path, **{
        f"n{n}": recording(f"n{n}", [e for e in events if e["local"] == nid])
        for n, nid in enumerate([A, B, C])}))["incidents"]
    assert [each["start"] for each in found] == [T0 - 119, T0]
    assert (found[1]["suspect"], found[1]["end"]) == (A, T0 + 9)


def bundle_of(**members: str) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, text in members.items():
            info = tarfile.TarInfo("o2ib-bundle/" + name)
            info.size = len(text.encode())
            tar.addfile(info, io.BytesIO(text.encode()))
    return data.getvalue()


@pytest.mark.parametrize("conn, before, cause, suspect", [
    ({"held_for_seconds": 9}, [], "local_stall", A),
    ({"oldest_age_seconds": 9, "oldest_stage": "peer", "silent_seconds": 1},
     [], "peer_stalled", B),
    ({"state": "handshake", "age_seconds": 9},
     [event("conn_error", T0 + 10, A, B, status="RETRY_EXC_ERR")],
     "peer_unreachable", B)])
def test_what_was_stuck_when_a_bundle_was_taken(conn, before, cause, suspect):
    found = incident("-", stdin=bundle_of(**{
        "recording.jsonl": recording("a", [event("conn_open", T0, A, B),
                                           *before], taken=T0 + 20),
        "conns.json": json.dumps({"connections": [
            {"nid": A, "peer_nid": B, "conn": 1, **conn}]})}))
    assert (causes(found), found["suspect"]) == ([cause], suspect)


def test_a_member_with_too_many_parts_is_not_parsed():
    rows = '{"connections": [' + "{}," * 200_000 + "{}]}"
    assert "too many parts" in run("-", stdin=bundle_of(**{
        "kernel.log": log(loses(B, T0)), "conns.json": rows})).stderr


def test_a_stock_node_s_bundle_gives_its_debug_log_and_its_nid():
    whole = report("-", stdin=bundle_of(**{
        "kernel.log": log([(T0, "Lustre: Mounted fs-client")], "n"),
        "lustre-debug.log": log(loses(B, T0), envelope="dk"),
        "lnet.yaml": f"net:\n    - nid: 0@lo\n    - nid: {A}\n"}))
    assert [(node["name"], node["nids"]) for node in whole["nodes"]] == [
        ("n", [A])]
    assert whole["incidents"][0]["first"]["kind"] == "retries_exceeded"


@pytest.mark.parametrize("text", [
    "", "[]", "null", '{"findings": 7}',
    '{"findings": [7, null, {"level": 1}]}',
    '{"findings": [{"level": "problem", "finding": "\\u001b[2J\\u202e"}]}',
    "/sys/class/infiniband/: 1\n/sys/class/infiniband/a/symbol_error: -1"])
def test_a_bundle_s_odd_members_stop_nothing(text):
    done = run("-", stdin=bundle_of(**{"kernel.log": log(loses(B, T0))}, **{
        name: text for name in ("doctor.json", "status.json", "conns.json",
                                "peers.json", "ports.txt", "lnet.yaml")}))
    assert done.returncode == 0 and "Incident 1" in done.stdout
    assert "\x1b" not in done.stdout


FAULTS = {DOWN: "link_down", FIRMWARE: "adapter_failed",
          "hfi1 0000:81:00.0: hfi1_0: 8051: Link down": "link_down",
          "bond0: now running without any active interface!": "link_down",
          "Oops: 0002 [#1] SMP": "crash"}
NOISE = ["usb 1-1: new device", "Lustre: Mounted fs-client",
         "Memory cgroup out of memory: Killed process 7 (a.out)",
         "pcieport 0000:00:01.0: AER: Corrected error received: 0000:01:00.0",
         lnet("'lnet_recovery_interval' has been deprecated", tag="LNet")]


@pytest.mark.parametrize("seed", range(25))
def test_a_node_s_fault_is_found_whoever_saw_what(seed):
    """Its peers are never blamed, whatever else the logs hold."""
    rng = random.Random(seed)
    fault = rng.choice(list(FAULTS))
    nodes = {"n": [(T0 - 999, added(A)), (T0, fault)]}
    for n in range(rng.randint(1, 6)):
        nid = f"10.0.0.{n + 1}@o2ib"
        nodes[f"p{n}"] = [(T0 - 999, added(nid))]
        for name, peer in rng.sample([("n", nid), (f"p{n}", A)],
                                     rng.randint(1, 2)):
            at = T0 + rng.uniform(1, 100)
            nodes[name] += rng.choice([
                loses(peer, at), times_out(peer, at),
                [(at, request("timed out for sent delay", peer))],
                [(at, lnet(f"peer NI ({peer}) recovery failed with -110"))]])
    for lines in nodes.values():
        lines += [(T0 + rng.uniform(-200, 200), text)
                  for text in rng.choices(NOISE, k=rng.randrange(50))]
    assert blamed(**nodes) == [("n", FAULTS[fault])]


def test_the_server_that_takes_over_has_no_trouble_with_the_old_one():
    target, spare = "fs-OST0002", "192.0.2.22@o2ib"
    client = [*times_out(SERVER, T0), (T0 + 1, lost(target, SERVER)),
              (T0 + 190, restored(target, spare))]
    found = incident("-", stdin=central({
        "cn1": client, "cn2": client, "cn3": client,
        "oss2": [(T0 + 150, f"Lustre: {target}: Will be in recovery for at "
                  "least 5:00, or until 3 clients reconnect")]}))
    assert found["suspect"] == SERVER
    assert len(found["affected"]) == 3 and "oss2" not in str(found["affected"])
    assert "old server is at 2026-12-25 04:00:01" in found["text"]["outcome"]


@pytest.mark.parametrize("back, recovered", [("fs-OST0001", True),
                                             ("fs-OST0002", False)])
def test_an_eviction_ends_when_its_target_is_restored(back, recovered):
    found = incident("-", stdin=central({"cn1": [
        (T0, "LustreError: 167-0: fs-OST0001-osc-ffff9a00: This client was "
         "evicted by fs-OST0001; in progress operations using this service "
         "will fail."),
        (T0 + 5, restored(back, SERVER))]}))
    assert found["recovered"] == recovered
    assert found["first"]["peer"] == (SERVER if recovered else None)


@pytest.mark.parametrize("line, cause", [
    ("hfi1 0000:18:00.0: hfi1_0: logical state changed to PORT_DOWN (0x1)",
     "link_down"),
    ("bnxt_en 0000:41:00.0 ens2f0np0: NIC Link is Down", "link_down"),
    ("ice 0000:41:00.0 ens2f0: NIC Link is Down", "link_down"),
    ("mlx5_core 0000:3b:00.0: poll_health:819:(pid 0): Fatal error 3 detected",
     "adapter_failed")])
def test_a_quoted_fault_of_an_adapter_clears_the_peer(line, cause):
    text = log([(T0, line), *times_out(SERVER, T0 + 20)], "cn1", "short-iso")
    found = incident("-", stdin="".join(
        f"> {each}\n" for each in text.splitlines()).encode())
    assert (found["suspect_node"], causes(found)) == ("cn1", [cause])
