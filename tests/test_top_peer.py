# SPDX-License-Identifier: GPL-2.0
"""o2ibtop --peer: whether the wait is here, in the fabric or at the peer."""
import ctypes
import random
import re
import time

import pytest

from helpers.top import Top, frame, listen, load, nid, once
from labkit import host
from peer import load as scripted
from peer.wire import Type

pytest_plugins = ["peer.rig"]

DELAY = 0.2
STAGES = ("connection", "credit", "region", "send_queue", "wire", "peer",
          "invalidate", "handler")
PLACES = "here", "fabric", "peer", "connecting"


def ended(top, count):
    """The detail, once this many messages have ended."""
    top.until(lambda each: each["detail"]["total"]["samples"] >= count)
    detail = top.stop()[-1]["detail"]
    assert detail["total"]["samples"] == count
    for stage in detail["stages"].values():
        assert sum(each["count"] for each in stage["histogram"]) \
            == stage["samples"]
    assert sum(each["sum_seconds"] for each in detail["stages"].values()) \
        == pytest.approx(detail["total"]["sum_seconds"])
    return detail


def connected(rig):
    """A link that the driver has dialled, and used once."""
    rig.start()
    rig.listen()
    run = rig.load()
    link = rig.call().accept()
    scripted.serve(link)
    run.expect()
    return link


def test_slow_fabric(lab):
    """A delay on the link is put down to the fabric, and so is the queue
    for credits that it causes."""
    server, client = lab[1], lab[2]
    listen(server)
    load(client, server, "--op put --size 8 --count 1")
    client.run(f"tc qdisc add dev eth1 root netem delay {DELAY / 4}s")
    top = Top(client, f"--peer {nid(server)}")
    load(client, server, "--op put --size 8 --count 96 --concurrency 48")
    detail = ended(top, 96)
    stages = detail["stages"]
    assert detail["where"] == "fabric"
    assert stages["wire"]["mean_seconds"] >= DELAY / 4
    assert stages["wire"]["histogram"][0]["to_seconds"] > DELAY / 4
    assert stages["wire"]["share"] < 0.5
    assert stages["region"]["samples"] == 0

    client.spawn(f"o2ibctl load {server.address} --op get --size 4K "
                 "--concurrency 4 --seconds 600 --no-verify")
    Top(client).until(lambda each: each["peers"] and
                      each["peers"][0]["wait"]["where"] == "fabric")
    text = frame(client, f"--peer {nid(server)}", interval=1)
    print(text)
    assert "The wait is in the fabric" in text
    assert re.search(r"^wire +fabric +\d+ +[\d.]+ ms .*#", text, re.M)


def test_slow_peer(rig):
    """Late answers over a quick link are put down to the peer."""
    link = connected(rig)
    top = Top(rig.driver, f"--peer {nid(rig.node)}")
    other = Top(rig.driver, "--peer 192.0.2.9@o2ib999")
    run = rig.load("get", 4096, 5)
    for _ in range(5):
        request = link.expect(Type.GET_REQ)
        time.sleep(DELAY)
        scripted.serve(link, request)
    run.expect()
    detail = ended(top, 5)
    assert detail["where"] == "peer"
    assert detail["stages"]["peer"]["samples"] == 5
    assert detail["stages"]["peer"]["mean_seconds"] > 0.8 * DELAY
    nobody = other.stop()[-1]["detail"]
    assert (nobody["where"], nobody["total"]["samples"]) == (None, 0)
    assert "no such peer" in nobody["verdict"]

    command = rig.driver.spawn(
        f"o2ibtop --peer {nid(rig.node)} --count 1 --interval 2")
    rig.load("get", 4096, 1000)
    while command.poll() is None:
        request = link.expect(Type.GET_REQ)
        time.sleep(DELAY)
        scripted.serve(link, request)
    print(command.wait().stdout)
    assert "The wait is at the peer" in command.wait().stdout


@pytest.mark.soak
def test_a_peer_that_keeps_its_credits(rig):
    def serve():
        while (message := link.receive()).type == Type.NOOP:
            pass
        scripted.serve(link, message)

    link = connected(rig)
    link.hoarding = True
    top = Top(rig.driver, f"--peer {nid(rig.node)}")
    count = link.driver_credits + 1
    run = rig.load(count=count, concurrency=count)
    for _ in range(count - 1):
        serve()

    # No message is under way that could show it, and this needs no BPF.
    stuck = Top(rig.driver, f"--peer {nid(rig.node)} --no-bpf").until(
        lambda each: each["detail"]["where"])["detail"]
    assert stuck["where"] == "peer" and "'credit'" in stuck["verdict"]

    time.sleep(5)
    link.hoarding = False
    link.send(Type.NOOP)
    serve()
    run.expect()
    detail = ended(top, count)
    assert detail["where"] == "peer"
    assert detail["stages"]["credit"]["share"] > 0.5


@pytest.mark.soak
def test_a_peer_that_does_not_accept(rig):
    rig.start()
    rig.listen()
    top = Top(rig.driver, f"--peer {nid(rig.node)}")
    run = rig.load()
    call = rig.call()
    assert once(rig.driver, f"--peer {nid(rig.node)}")["detail"]["where"] \
        == "connecting"
    scripted.serve(call.accept())
    run.expect()
    assert ended(top, 1)["where"] == "connecting"


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """stages.c's split_time(), from nanoseconds by stage to shares."""
    class Split(ctypes.Structure):
        _fields_ = [("most", ctypes.c_int), ("shares", ctypes.c_double * 4)]

    def call(**spent):
        result = library.split_time((ctypes.c_uint64 * len(STAGES))(
            *(spent.get(stage, 0) for stage in STAGES)))
        return (library.place_name(result.most).decode(),
                dict(zip(PLACES, result.shares)))

    path = tmp_path_factory.mktemp("stages") / "stages.so"
    host.call("cc", "-shared", "-fPIC", "-I.", "-Itools", "-Ibpf", "-Itrace",
              "-o", path, "tools/o2ibtop/data/stages.c", "-lm")
    library = ctypes.CDLL(path)
    library.split_time.restype = Split
    library.place_name.restype = ctypes.c_char_p
    return call


@pytest.mark.parametrize("spent, where", [
    ({}, "unknown"),
    ({"wire": 10, "handler": 90}, "here"),
    ({"wire": 10, "region": 45, "invalidate": 45}, "here"),
    ({"wire": 10, "send_queue": 1000}, "here"),
    ({"wire": 10, "send_queue": 40, "credit": 40}, "fabric"),
    ({"wire": 1, "peer": 10, "send_queue": 100}, "peer"),
    ({"wire": 10, "credit": 1000}, "peer"),
    ({"wire": 10, "connection": 90}, "connecting"),
    ({"wire": 10, "peer": 10, "handler": 10}, "mixed"),
])
def test_each_place_gets_its_time(split, spent, where):
    assert split(**spent)[0] == where


def test_shares_add_up_and_a_longer_stage_never_shrinks_its_place(split):
    chance = random.Random(1)
    for _ in range(2000):
        spent = {stage: chance.randrange(1, 10 ** chance.randrange(1, 18))
                 for stage in chance.sample(STAGES, chance.randrange(1, 9))}
        _, shares = split(**spent)
        assert sum(shares.values()) == pytest.approx(1)
        assert min(shares.values()) >= 0
        for stage, place in ("wire", "fabric"), ("handler", "here"):
            _, more = split(**{**spent, stage: 2 * spent.get(stage, 1)})
            assert more[place] >= shares[place] - 1e-9, spent
