# SPDX-License-Identifier: GPL-2.0
"""The questions of docs/troubleshooting.md that the listings answer."""
import errno
import re
import signal

import pytest

from helpers import faults, lnet, load, strict
from helpers.status import ask, recorded
from helpers.wait import until
from peer import load as script
from peer.wire import End, Terms, Type, nid_text

pytest_plugins = ["peer.rig"]


def nid(node):
    return f"{node.address}@o2ib999"


def shown(node, command):
    """What the operator sees. pytest -s prints it, for the guide."""
    text = node.run(f"o2ibctl {command}").stdout
    print(f"\n# o2ibctl {command}\n{text}", end="")
    return text


def table(text):
    """The first row of a table, by its column's titles."""
    titles, row = (re.split(r"  +", line.strip())
                   for line in text.splitlines()[:2])
    return dict(zip(titles, row, strict=True))


def only(node, command, key):
    row, = ask(node, command)[key]
    return row


def test_what_was_negotiated_and_what_it_takes(lab):
    client, server = lab
    load.pair(client, server, peer_credits=16,
              client_params={"peer_credits": 32, "tos": 96})
    load.run(client, server, "--op get --size 64K --count 1")
    ours, theirs = (only(node, "conns", "connections") for node in lab)
    for conn, node in (ours, client), (theirs, server):
        assert conn.items() >= {
            "state": "open", "dialled": node is client, "version": 0x12,
            "depth": 16, "frags": 257, "mtu": 4096, "tos": 96,
            "device": "rxe0", "port": 1}.items()
        assert f"lqpn {conn['qp_num']} rqpn {conn['peer_qp_num']} " in \
            node.run("rdma resource show qp").stdout
    assert table(shown(client, "conns")).items() >= {
        "PEER": nid(server), "DEPTH": "16", "VERSION": "0x12",
        "PEER QP": str(theirs["qp_num"])}.items()
    assert ask(client, "conns 192.0.2.[2-4]")["connections"]
    assert shown(client, "conns 192.0.2.[3-4]") == "no connections match\n"

    # Its 34 receives and 16 sends, of 4 KiB each, are the pools'.
    report = ask(client, "pools --clients 20000")
    assert ours["shared_receives"] and 0 < ours["memory_bytes"] < 3 * 4096
    assert report["memory"][0]["worst_buffer_bytes_estimate"] == 50 * 4096
    each = ours["memory_bytes"] + ours["queue_bytes_estimate"]
    assert [(row["connections"], row["total_bytes"])
            for row in report["memory"]] == \
        [(1, each), (1, each), (20000, 20000 * each)]
    device, = report["devices"]
    assert (device["connections"], device["regions"]) == \
        (len(load.resources(client, "cq")), len(load.resources(client, "mr")))
    assert device["max_qps"] > 1000
    assert "projected" in shown(client, "pools")


def test_which_credit_is_missing(rig):
    rig.start()
    rig.listen()

    def starved(kind):
        """And with the completions in, which the peer does not wait for."""
        return until(lambda: [
            conn for conn in ask(rig.driver, "conns")["connections"]
            if conn["short_of"] == kind and conn["queued_messages"] == 4
            and conn["oldest_stage"] != "wire"],
            f"never short of a {kind}")[0]

    run = rig.load("put", 8, count=12, concurrency=12)
    link = rig.call().accept()
    link.hoarding = True
    sent = [link.receive() for _ in range(8)]
    conn = starved("send_credit")
    assert (conn["send_credits"], conn["reserved_credits"],
            conn["oldest_stage"]) == (0, 8, "credit")
    assert table(shown(rig.driver, "conns --view credits"))["SHORT OF"] == \
        "send_credit"
    link.hoarding = False
    answered = 0
    while answered < 12:
        if sent and link.credits:
            link.send(Type.IMMEDIATE, header=script.answer(
                sent.pop(0).header, script.Lnet.ACK))
            answered += 1
        elif (message := link.receive()).type == Type.IMMEDIATE:
            sent.append(message)
    run.expect()
    counters = only(rig.driver, "peers", "peers")["counters"]
    assert counters["credit_wait_ns"] >= conn["short_for_seconds"] * 1e9 > 0

    # Credits come back, but the answers that free the receives do not.
    rig.load("put", 8192, count=12, concurrency=12)
    requests = 0
    while requests < 8:
        requests += link.receive().type == Type.PUT_REQ
    link.send(Type.NOOP, credits=8)
    conn = starved("reserved_credit")
    assert (conn["send_credits"], conn["reserved_credits"],
            conn["oldest_stage"]) == (8, 0, "peer")


def test_a_storm_and_a_restart_are_put_to_their_peers(rig):
    rig.start()
    stormy, restarted = rig.stranger(), rig.stranger()
    for _ in range(5):
        rig.refused(rig.hello(stormy, terms=Terms(64)))
        link = rig.connect(rig.hello(stormy))
        script.expect_ack(link, script.send_small_put(link, 100))
        rig.hang_up(link)
    before, after = 1798000000 * 10**6, 1798003600 * 10**6
    for stamp in before, after:
        link = rig.connect(rig.hello(End(restarted.nid, stamp)))
        script.probe(link)
        rig.hang_up(link)

    first, second = ask(rig.driver, "peers")["peers"]
    assert (first["peer_nid"], first["connections"], first["last_reject"],
            first["previous_stamp"]) == \
        (nid_text(stormy.nid), 0, "MSG_QUEUE_SIZE", None)
    assert first["counters"].items() >= {
        "connect_attempts": 5, "connections_opened": 5, "rejects_sent": 5,
        "received_bytes": 500, "peer_restarts": 0}.items()
    assert (second["previous_stamp"], second["stamp"],
            second["counters"]["peer_restarts"]) == (before, after, 1)
    assert table(shown(rig.driver, "peers --view connects"))["REJ OUT"] == "5"
    assert table(shown(rig.driver, f"peers {second['peer_nid']} --view "
                       "restarts"))["STARTED"] == "2026-12-23 05:26:40"
    event, = recorded(rig.driver, "--kind peer_restart")
    assert (event["old_stamp"], event["new_stamp"]) == (before, after)

    # Nothing listens here, so the driver's own attempts fail and back off.
    rig.driver.run(f"for i in 1 2 3 4; do o2ibctl load {rig.node.address} "
                   "--op put --size 8; done; true")
    dialled = only(rig.driver, f"peers {rig.node.address}", "peers")
    assert (dialled["setbacks"], dialled["last_reject"],
            dialled["counters"]["connect_failures"],
            dialled["counters"]["rejects_received"]) == \
        (4, "NO_LISTENER", 4, 4)


def test_many_peers_are_each_listed_once(rig):
    """More than one netlink message holds."""
    rig.start()
    nids = []
    for _ in range(100):
        hello = rig.hello(rig.stranger(), terms=Terms(64))
        rig.refused(hello)
        nids.append(nid_text(hello.src.nid))
    # A request that is not believed makes no peer.
    rig.set(require_privileged_port=1)
    rig.refused(rig.hello(rig.stranger()), port=2000)
    assert [peer["peer_nid"] for peer in ask(rig.driver, "peers")["peers"]] \
        == nids


def test_a_fabric_that_drops_shows_beside_its_peers(lab):
    client, server = lab
    load.pair(client, server)
    # Added under load, a qdisc drops packets in a way that kills the QP.
    client.run("tc qdisc add dev eth1 root netem")
    load.busy(client, server, "put")

    def losses():
        report = ask(client, "conns --view fabric")
        return report["connections"] and sum(
            counter["in_sample"] for counter in report["port_counters"]
            if counter["meaning"] == "loss")

    conn = only(client, "conns --view fabric", "connections")
    assert conn["sends_acked_in_sample"] and conn["qp_num"]
    client.run("tc qdisc change dev eth1 root netem loss 2%")
    until(losses, "no loss counter rose")
    text = shown(client, "conns --view fabric")
    assert re.search(rf"{nid(server)} +\d+  rxe0 +1 +{conn['qp_num']} ", text)


def test_health_has_its_cause_and_links_their_times(lab):
    client, server = lab
    load.pair(client, server)
    load.run(client, server, "--op put --size 64K --count 2")
    server.run("o2ibctl load --stop")
    put = f"! o2ibctl load {server.address} --op put --size 8"
    until(lambda: not ask(client, "conns")["connections"], "still connected")
    client.run(put)
    for up in False, True:
        client.link("eth1", up=up)
        until(lambda: only(client, "status", "interfaces")["up"] == up,
              "the link has not changed")
        if not up:
            client.run(put)

    iface = only(client, "status", "interfaces")
    assert [each["change"] for each in iface["link_changes"]] == \
        ["started", "up", "no_carrier", "up"]
    assert [(each["health"], each["cause"], each["messages"])
            for each in iface["recorded_failures"]] == \
        [("REMOTE_DROPPED", "rejected", 1), ("LOCAL_DROPPED", "link_down", 1)]
    assert iface["counters"].items() >= {
        "sent_bytes": 2 << 16, "link_downs": 1, "health_local_dropped": 1,
        "health_remote_dropped": 1}.items()
    assert "1 failed as LOCAL_DROPPED, by link_down" in shown(client, "status")


def test_pools_are_counted_across_reconnects(lab):
    client, server = lab
    load.pair(client, server, peer_credits=64)
    load.run(client, server, "--op get --size 64K --count 96 --concurrency 48")
    until(lambda: len(load.resources(client, "mr")) == 64, "no growth")
    pool = only(client, "pools", "pools")
    assert pool["regions"] == 64 and 24 < pool["peak_in_use"] <= 48
    assert (pool["regions_in_use"], pool["growth_failures"]) == (0, 0)
    assert table(shown(client, "pools"))["SIZE"] == str(pool["regions"])

    server.run("o2ibctl load --stop")
    until(lambda: not ask(client, "conns")["connections"], "still connected")
    assert only(client, "pools", "pools").items() >= {
        "regions": 0, "regions_added": pool["regions"],
        "regions_removed": pool["regions"], "waits": pool["waits"]}.items()


@pytest.mark.lab(kernel="debug")
@pytest.mark.soak
def test_a_pool_that_cannot_grow_says_so(lab):
    client, server = lab
    load.pair(client, server)
    with faults.no_memory_in(client, "o2ib_pool_grow_work"):
        run = client.spawn(
            load.command(server, "--op get --size 8K --count 1"))
        until(lambda: [conn for conn in ask(client, "conns")["connections"]
                       if conn["short_of"] == "region"], "no shortage")
        pool = only(client, "pools", "pools")
        assert pool["growth_failures"] and pool["waiting_connections"] == 1
    run.wait()


def test_why_a_registration_failed(lab):
    client, server = lab
    load.pair(client, server, client_params={"max_region_pages": 16})
    strict.stop_merging(client)
    client.run("! " + load.command(server, "--op get --size 128K"))
    event, = recorded(client, "--kind fastreg_fail")
    assert event.items() >= {
        "peer": nid(server), "length": 128 << 10, "offset": 0,
        "misfit": "too_many_pages", "error": -errno.EINVAL}.items()
    # Pages that happen to be adjacent are one entry.
    assert event["mapped"] < event["asked"] <= 32 and event["mapped"] <= 16
    assert f"asked={event['asked']} mapped={event['mapped']}" in \
        shown(client, "trace --recorded --kind fastreg_fail")


@pytest.mark.lab(adapter=True)
def test_starved_completion_handling_shows(lab):
    client, server = lab
    load.pair(client, server)
    run = load.busy(client, server, "put")
    before = only(server, "conns", "connections")
    assert (before["vector"], before["cpu"]) == (0, 0) and before["wakeups"]

    server.run("chrt -f 50 bash -c 't=${EPOCHREALTIME/./}; "
               "while ((${EPOCHREALTIME/./} < t + 900000)); do :; done'")
    until(lambda: only(server, "conns", "connections")[
        "longest_delay_seconds"] > 0.2, "the delay does not show")
    after = only(server, "conns", "connections")
    assert after["completions"] >= after["wakeups"] > before["wakeups"]
    assert table(shown(server, "conns --view cq"))["CPU"] == "0"
    assert run.poll() is None


def test_a_tracer_shows_as_a_holder(lab):
    lab[1].run("modprobe ko2iblnd")
    tracer = lab[1].spawn("exec o2ibctl trace --kind conn_open,conn_close")
    tracer.readline(stderr=True)
    assert "used by ko2iblnd; held by 2 attached" in shown(lab[1], "status")
    lab[1].run("rmmod ko2iblnd")
    tracer.send_signal(signal.SIGINT)
    tracer.wait()


@pytest.mark.lab(lustre="2.17")
def test_what_keeps_a_net_from_going(lab):
    node, other = lab
    lnet.start_all(lab)
    assert lnet.ping(other, lnet.nid(node))
    node.run("lctl net_delay add -s '*@o2ib' -d '*@o2ib' -r 1 -l 600 -m GET")
    other.spawn(f"lnetctl ping --timeout 3 {lnet.nid(node)}")
    until(lambda: only(node, "status", "interfaces")["obstacles"], "not held")
    deleting = node.spawn("lnetctl net del --net o2ib")
    until(lambda: "o2ib" not in node.run("cat /sys/kernel/debug/lnet/nis")
          .stdout, "the net is not being deleted")

    conn, = only(node, "status", "interfaces")["obstacles"]
    assert (conn["peer_nid"], conn["held_receives"]) == (lnet.nid(other), 1)
    assert "the layer above has held 1 of its" in shown(node, "status")
    assert deleting.poll() is None
    node.run("lctl net_delay del -a")
    deleting.wait()


def test_each_refusal_is_one_line_of_advice(lab):
    def check(command, status, advice):
        result = lab[1].run(command, check=False)
        assert (result.returncode, result.stdout) == (status, ""), command
        assert result.stderr.count("\n") == 1 and advice in result.stderr

    for words in "peers", "conns", "pools", "trace", "dump -":
        check(f"o2ibctl {words}", 1, "modprobe ko2iblnd")
    lab[1].run("modprobe ko2iblnd")
    nobody = "setpriv --reuid=65534"
    for words in "trace", "trace --recorded", "dump -", "bundle -":
        check(f"{nobody} o2ibctl {words}", 1, "as root")
    assert lab[1].run(f"{nobody} o2ibctl peers").stdout == "no peers\n"
