# SPDX-License-Identifier: GPL-2.0
"""o2ibctl ping."""
import json
import random
import re
import socket
import struct
import subprocess

import pytest

from helpers import lnet, load
from helpers.lnet import nid
from helpers.wait import until
from labkit import host
from peer import wire
from peer.process import Process
from peer.rig import STAMP, Call, case
from peer.wire import (BIG, LITTLE, OLD_VERSION, End, Message, Reason, Reject,
                       Terms, Type)

pytest_plugins = ["peer.rig"]

UP, DOWN = 0x15aac0de, 0xdeadface
UNPRIVILEGED = "setpriv --bounding-set=-all"
mixed = pytest.mark.lab(stock=[2], lustre="2.17")
either_driver = pytest.mark.parametrize("here, there", [(1, 2), (2, 1)],
                                        ids=["to-stock", "to-ours"])


def outcome(result):
    """The report. A failure must also have its status and its one line."""
    report = json.loads(result.stdout)
    assert (result.returncode, result.stderr) == (
        (0, "") if report["ok"] else
        (1, f"o2ibctl ping: {report['failed_step']} step: "
            f"{report['error']}\n"))
    return report


def ping(node, arguments, prefix=""):
    return outcome(node.run(f"{prefix} o2ibctl ping --json {arguments}",
                            check=False))


def reasons(report):
    return [reject["reason"] for reject in report["rejects"]]


def answer(short=(), long=(), order=LITTLE, features=0x1f):
    """LNet's answer, of (NID, status) and (type, net, address, status)."""
    tail = b"".join(struct.pack(order + "I", status) +
                    struct.pack(">BBH", len(address) - 4, kind, net) +
                    address + bytes(-len(address) % 4)
                    for kind, net, address, status in long)
    size = 32 + 16 * len(short) + len(tail) if long else 0
    return struct.pack(order + "IIIIQII", 0x70696e67,
                       features | 0x20 * bool(long), 12345, 1 + len(short),
                       9 << 48, 1, size) + \
        b"".join(struct.pack(order + "QII", *entry, 0)
                 for entry in short) + tail


@pytest.fixture(scope="module")
def decode(tmp_path_factory):
    program = tmp_path_factory.mktemp("ping") / "decode"
    host.call("gcc", "-D_GNU_SOURCE", "-I.", "-Itools", "-o", program,
              "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
              "tests/doubles/ping_info_main.c", "tools/o2ibctl/ping/info.c",
              "tools/common/format.c",
              "tools/common/nid.c", "tools/common/cli.c")
    return lambda *answers: subprocess.run(
        [program], input="".join(each.hex() + "\n" for each in answers),
        stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


SHORT = [(wire.nid("192.0.2.2", 0), UP), (wire.nid("10.0.0.1", 7), DOWN),
         (2 << 48 | 0x0a000001, 5), (16 << 48 | 3 << 32 | 77, UP),
         (200 << 48 | 0x1b5b306d, UP)]
LONG = [(2, 1, socket.inet_pton(socket.AF_INET6, "2001:db8::1"), UP),
        (18, 0, b"\1\2\3\4\5\6", DOWN)]


@pytest.mark.parametrize("order", [LITTLE, BIG])
def test_every_kind_of_nid_is_read(decode, order):
    assert decode(answer(SHORT, LONG, order), answer(order=order),
                  answer(SHORT[:1], order=order, features=1)) == [
        "192.0.2.2@o2ib=up 10.0.0.1@o2ib7=down 10.0.0.1@tcp=unknown "
        "77@kfi3=up 1b5b306d@<200:0>=up 2001:db8::1@tcp1=up "
        "010203040506@<18:0>=down whole",
        "whole", "192.0.2.2@o2ib=unknown whole"]


def test_a_cut_answer_gives_its_whole_entries_and_says_so(decode):
    whole = answer(SHORT, LONG)
    *cuts, full = decode(*(whole[:size] for size in range(len(whole) + 1)))
    assert set(cuts[:32]) == {"refused"}
    for line in cuts[32:]:
        assert line.endswith("cut") and full.startswith(line[:-3])


def test_a_damaged_answer_is_never_read_beyond_its_end(decode):
    rng = random.Random(1)
    sound = answer(SHORT, LONG), answer(long=[(2, 0, bytes(4), UP)] * 400)
    damaged = []
    for _ in range(3000):
        data = bytearray(rng.choices(sound, (20, 1))[0])
        for _ in range(rng.randrange(4)):
            data[rng.randrange(150)] = rng.choice((0, 255, rng.randrange(256)))
        damaged.append(data[:rng.choice((None, rng.randrange(len(data))))])
    lines = decode(*damaged)
    assert {line.split()[-1] for line in lines} == {"whole", "cut", "refused"}
    assert all(line.isascii() and line.isprintable() for line in lines)


def test_wrong_usage_is_named():
    host.call("make", "-s", "tools")
    # Each has a fault of its own, so that none is ever sent.
    for arguments, named in (
            ("", "NID"), ("192.0.2.2", "'192.0.2.2'"),
            ("192.0.2.2@tcp", "@tcp"), ("a@o2ib b", "'b'"),
            ("--depth 3", "--depth"), ("--depth 256", "--depth"),
            ("--port 0", "--port"), ("--timeout 0", "--timeout"),
            ("--source eth1", "'eth1'"), ("--source 127.0.2.1", "--source"),
            ("--flood", "--flood")):
        done = subprocess.run(
            [host.CHECKOUT / "build/bin/o2ibctl", "ping", *arguments.split()],
            capture_output=True, text=True)
        assert done.returncode == 2 and named in done.stderr, arguments
        assert done.stderr.count("\n") == 1
    assert "Examples:" in host.call(host.CHECKOUT / "build/bin/o2ibctl",
                                    "ping", "--help")


def driver_qps(node):
    """The numbers of the connected queue pairs that the kernel has."""
    return re.findall(r"lqpn (\d+) .*type RC state RTS.*\[",
                      node.run("rdma resource show qp").stdout)


def health(node, name):
    return lnet.peer_ni(node, name)["health stats"]["health value"]


@mixed
@either_driver
@pytest.mark.loads_lnet
def test_a_live_connection_survives_pings(lab, peer_program, here, there):
    node, peer = lab[here], lab[there]
    lnet.start(peer, [("o2ib", "eth1"), ("o2ib3", "eth1")])
    claimed = f"127.0.2.{here}@o2ib"

    report = ping(node, f"{nid(peer)} --depth 32")
    node.run("test ! -e /sys/module/lnet")
    assert report["lnet"] == {
        "nids": [{"nid": nid(peer), "status": "up"},
                 {"nid": nid(peer, "o2ib3"), "status": "up"}],
        "more_nids": False, "multi_rail": True, "discovery": True,
        "routing": False}
    terms = {"version": 0x12, "depth": 8, "frags": 257, "msg_size": 4096}
    assert report["rejects"] == [{
        "reason": "MSG_QUEUE_SIZE", "cm_status": 28,
        "offered": {**terms, "depth": 32}, "allowed": terms}]
    assert (report["agreed"], report["mtu"], report["claimed_nid"],
            report["peer_driver"]) == \
        (terms, 4096, claimed, "stock" if peer.stock else "this")
    assert report["source_port"] < 1024 and report["ping_seconds"] > 0

    lnet.start(node)
    assert lnet.ping(node, nid(peer))
    live = driver_qps(node)
    assert live
    for run in [node.spawn(f"o2ibctl ping {nid(peer)} --depth {depth}")
                for depth in (4, 8, 32)]:
        print(text := run.wait().stdout)
        assert f"NIDs        {nid(peer)} up\n" in text
    assert lnet.ping(node, nid(peer))
    assert driver_qps(node) == live
    assert [each["primary nid"] for each in lnet.ask(peer, "peer show")["peer"]
            if each["primary nid"].startswith("127.")] == [claimed]
    assert health(peer, nid(node)) == health(peer, claimed) == 1000
    assert lnet.local_ni(peer, nid(peer))["health stats"]["health value"] \
        == 1000

    with case("the node's own NID would have closed it"):
        hello = Message(Type.CONNREQ, End(wire.nid(node.address, 0), STAMP),
                        End(wire.nid(peer.address, 0), 0))
        Process(node).connect(
            (node.address, 900), (peer.address, wire.SERVICE),
            hello).expect("rejected")
        until(lambda: not set(live) & set(driver_qps(node)), "it is open")


@pytest.mark.lab(lustre="2.17")
@pytest.mark.soak
def test_the_nets_own_depth_is_offered(lab):
    node, peer = lab
    lnet.start(peer, [("o2ib", "eth1"), ("o2ib3", "eth1")])
    lnet.start(node, [], peer_credits=16)
    node.run("lnetctl net add --net o2ib --if eth1 --peer-credits 32")
    for arguments, depth in ((nid(peer), 32), (nid(peer, "o2ib3"), 16),
                             (f"{nid(peer)} --depth 64", 64)):
        reject, = ping(node, arguments)["rejects"]
        assert reject["offered"]["depth"] == depth, arguments


@mixed
@either_driver
@pytest.mark.soak
def test_rejects_are_explained(lab, here, there):
    node, peer = lab[here], lab[there]
    report = ping(node, nid(peer))
    assert reasons(report) == ["NO_LISTENER"]
    assert (report["failed_step"], report["connected"]) == ("handshake", False)

    lnet.start(peer, service=988)
    assert "--port" in ping(node, nid(peer))["error"]
    target = f"{nid(peer)} --port 988"
    require = "/sys/module/ko2iblnd/parameters/require_privileged_port"
    if not peer.stock:
        assert "require_privileged_port=0" in ping(node, target,
                                                   UNPRIVILEGED)["error"]
        assert "(unprivileged_port); set use_privileged_port=1 there" in \
            peer.run("dmesg").stdout
        peer.run(f"echo 0 > {require}")
    report = ping(node, target, UNPRIVILEGED)
    assert report["ok"] and report["source_port"] >= 1024
    report = ping(node, f"{nid(peer, 'o2ib4')} --port 988")
    assert reasons(report) == ["FATAL"] and "no such NID" in report["error"]

    peer.run(f"echo 1 > {require}")
    assert "privileged source port" in ping(node, target,
                                            UNPRIVILEGED)["error"]
    assert ping(node, target)["ok"]
    node.run("modprobe ko2iblnd service=988 peer_credits=16")
    report = ping(node, nid(peer))
    assert report["ok"] and report["rejects"][0]["offered"]["depth"] == 16


@mixed
@either_driver
@pytest.mark.soak
def test_the_peer_never_calls_back_and_stays_healthy(lab, here, there):
    node, peer = lab[here], lab[there]
    lnet.start(peer)
    claimed = f"127.0.2.{here}@o2ib"
    node.run(f"for i in 1 2 3 4; do o2ibctl ping {nid(peer)} & "
             f"o2ibctl ping {nid(peer)} && wait $! || exit; done")
    assert not lnet.conns(peer)
    # LNet has sent nothing of its own, so it has had nothing to fail at.
    assert lnet.peer_ni(peer, claimed)["statistics"] == \
        {"send_count": 0, "recv_count": 16, "drop_count": 0}
    assert lnet.local_ni(peer, nid(peer))["health stats"]["health value"] \
        == health(peer, claimed) == 1000

    peer.run(f"lctl net_drop_add -s '*@o2ib' -d {nid(peer)} -r 1")
    assert "its LNet dropped the ping" in ping(node, nid(peer))["error"]
    peer.run(f"lctl net_drop_del -a && lnetctl peer del --prim_nid {claimed}")

    # Until then it may still answer the last disconnect.
    until(lambda: all("LISTEN" in each
                      for each in load.resources(peer, "cm_id")),
          "the peer keeps a connection")
    packets = "cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts"
    before = int(node.run(packets).stdout)
    assert not lnet.ping(peer, claimed, timeout=3)
    assert int(node.run(packets).stdout) == before > 0


def test_a_listener_without_lnet(lab):
    lab[2].run("o2ibctl load --listen eth1")
    result = lab[1].run("o2ibctl ping 192.0.2.2@o2ib999", check=False)
    assert result.returncode == 1
    assert "agreed      version 0x12, depth 8, 257 fragments" in result.stdout
    assert "the handshake works" in result.stderr
    assert "no LNet answered" in result.stderr


@pytest.mark.soak
def test_the_step_that_fails_is_named(lab):
    node, peer = lab

    def fails(arguments, step, words, prefix=""):
        report = ping(node, f"{arguments} --timeout 2", prefix)
        assert report["failed_step"] == step and words in report["error"]

    for address in "127.0.0.1", "0.0.0.0", "224.0.0.1":
        assert node.run(f"o2ibctl ping {address}@o2ib",
                        check=False).returncode == 2
    fails("198.51.100.2@o2ib", "local", "no route")
    fails(f"{nid(peer)} --source 192.0.2.9", "local", "no RDMA device")
    fails(nid(peer), "local", "rdma_ucm", "unshare -m sh -c 'mount -t tmpfs "
          "none /dev && exec \"$@\"' -")
    fails("192.0.2.77@o2ib", "address", "ARP")
    assert reasons(ping(node, nid(peer))) == ["NO_LISTENER"]
    peer.run("tc qdisc add dev eth1 root netem loss 100%")
    fails(nid(peer), "handshake", "no answer")


class Script:
    """The scripted peer on node 1, pinged from node 2."""

    def __init__(self, lab):
        self.peer, self.node = Process(lab[1]), lab[2]
        self.peer.listen(wire.SERVICE)

    def start(self, options=""):
        self.run = self.node.spawn(
            f"o2ibctl ping 192.0.2.1@o2ib --json --timeout 30 {options}")

    def call(self):
        return Call(*self.peer.request(), [])

    def report(self):
        return outcome(self.run.wait(60, check=False))

    def accept(self, **fields):
        call = self.call()
        return call.accept(call.ack(**fields))


def reply(link, data, **fields):
    """Answer the next GET. Returns how much it asked for."""
    get = link.expect(Type.GET_REQ)
    link.write(get.sink, data := data[:get.sink.total])
    link.post(link.message(Type.GET_DONE, **{
        "cookie": get.cookie, "status": len(data), **fields}))
    return get.sink.total


@pytest.mark.soak
def test_rejects_are_followed_as_the_driver_follows_them(lab, peer_program):
    script = Script(lab)
    script.start("--depth 16")
    for offered, reject in (
            (Terms(16), Reject(Reason.RDMA_FRAGS, STAMP, Terms(16, 32))),
            (Terms(16, 32), Reject(Reason.MSG_QUEUE_SIZE, STAMP, Terms(12),
                                   order=BIG)),
            (Terms(12, 32), Reject(Reason.FATAL, version=OLD_VERSION))):
        call = script.call()
        assert call.request.terms == offered
        assert call.request.src == End(wire.nid("127.0.2.2", 0), 1)
        call.channel.reject(reject)
    link = script.accept(order=BIG)
    link.send(Type.NOOP, credits=0)
    many = answer(SHORT[:1] * 300, order=BIG)
    assert (reply(link, many), reply(link, many)) == (32, len(many))
    link.expect(Type.NOOP)
    link.expect_close()
    report = script.report()
    assert reasons(report) == ["RDMA_FRAGS", "MSG_QUEUE_SIZE", "FATAL"]
    assert report["agreed"]["version"] == OLD_VERSION
    assert len(report["lnet"]["nids"]) == 256 and report["lnet"]["more_nids"]


@pytest.mark.soak
def test_a_peer_that_breaks_the_protocol(lab, peer_program):
    script = Script(lab)
    for name, misbehave in {
        "does not speak o2ib": lambda: script.call().channel.reject(b"\33[2J"),
        "no terms": lambda: script.call().channel.reject(
            Reject(Reason.MSG_QUEUE_SIZE, STAMP, Terms(1))),
        "CONN_RACE": lambda: [script.call().channel.reject(
            Reject(Reason.CONN_RACE, STAMP)) for _ in range(32)],
        "bad_magic": lambda: script.call().channel.accept(b"\33[2J" * 14),
        "queue_depth": lambda: (call := script.call()).accept(
            call.ack(terms=Terms(9))),
        "bad_length": lambda: reply(script.accept(), answer(), nob=4000),
        "wrong_nid": lambda: reply(script.accept(), answer(), src=End(1, 1)),
        "not a list": lambda: reply(script.accept(), b"\33[2J" * 20),
        "unknown_cookie": lambda: reply(script.accept(), answer(), cookie=9),
        "bad_byte_count": lambda: reply(script.accept(), answer(), status=33),
        "error -5": lambda: reply(script.accept(), answer(), status=-5),
        "connection ended": lambda: (link := script.accept()).receive() and
        link.close(),
    }.items():
        with case(name):
            script.start()
            misbehave()
            assert name in script.report()["error"]
    script.start("--timeout 3")
    script.accept()
    assert "delivered, but no LNet answered" in script.report()["error"]


@pytest.mark.soak
@pytest.mark.lab(kernel="debug")
def test_on_iwarp(spent_lab):
    node, peer = spent_lab
    for each in spent_lab:
        each.run("rdma link delete rxe0 && modprobe siw && "
                 "rdma link add siw0 type siw netdev eth1")
    assert reasons(ping(node, nid(peer))) == ["NO_LISTENER"]
    peer.run("o2ibctl load --listen eth1")
    assert reasons(ping(node, nid(peer))) == ["FATAL"]
    report = ping(node, nid(peer, "o2ib999"))
    assert report["connected"] and report["mtu"] is None
    assert "the handshake works" in report["error"]
