# SPDX-License-Identifier: GPL-2.0
"""Real LNet traffic, to this driver and to stock."""
import time

import pytest

from helpers import lnet, lst, strict
from helpers.lnet import nid
from helpers.status import ask, counters, interfaces
from helpers.wait import until

pytestmark = pytest.mark.lab(adapter="preferred")


def pairing(name, client, server, soak=False, **needs):
    return pytest.param(client, server, id=name, marks=[
        pytest.mark.lab(**needs), *[pytest.mark.soak] * soak])


def is_ours(node):
    return "ko2iblnd_trace" in node.run("modinfo -F depends ko2iblnd").stdout


@pytest.mark.parametrize("client, server", [
    pairing("new-to-new", 1, 2, lustre="2.17"),
    pairing("new-to-stock-soft-roce", 1, 2, stock=[2], lustre="2.17",
            adapter=False),
    pairing("new-to-new-debug", 1, 2, True, lustre="2.17", kernel="debug"),
    *(pairing(f"{name}-{version}", client, server, stock=[2], lustre=version,
              kernel=kernel, soak=client == 2 and version != "2.17")
      for version, kernel in (("2.15", "6.1"), ("2.16", "6.1"),
                              ("2.17", "6.12"), ("master", "6.12"))
      for name, client, server in (("new-to-stock", 1, 2),
                                   ("stock-to-new", 2, 1))),
])
def test_ping_and_lst_then_unload(lab, client, server):
    client, server = lab[client], lab[server]
    for node in lab:
        assert is_ours(node) != node.stock
        lnet.start(node)

    # Discovery waits for the connection: 2.16's ping can take no --timeout.
    client.run(f"lnetctl discover {nid(server)} && lnetctl ping {nid(server)}")
    lst.prove(client, nid(client), server, nid(server))

    for node in lab:
        lnet.stop(node)
        assert "ko2iblnd " not in node.run("lsmod").stdout


@pytest.mark.lab(lustre="2.17", kernel="debug")
@pytest.mark.soak
def test_a_net_is_deleted_under_load(lab):
    """LNet holds its API mutex meanwhile, on which an upcall can block. The
    victim only pings: with stock too, its own discovery can leak or hang."""
    victim, other = lab
    lnet.start_all(lab)
    for _ in range(3):
        assert lnet.ping(victim, nid(other))
        before = counters(victim)["sent_messages"]
        pingers = [node.spawn(f"while :; do lnetctl {command}; done")
                   for node, command in (
                       (victim, f"ping --timeout 2 {nid(other)}"),
                       (other, f"ping --timeout 2 {nid(victim)}"),
                       (other, f"discover --force {nid(victim)}"))]
        until(lambda: counters(victim)["sent_messages"] > before + 10,
              "there is no traffic")
        victim.run("lnetctl net del --net o2ib", timeout=30)
        for pinger in pingers:
            pinger.kill()
        victim.run("lnetctl net add --net o2ib --if eth1")


@pytest.mark.lab(lustre="2.17", kernel="debug")
@pytest.mark.soak
def test_a_get_that_comes_as_its_net_goes_leaves_nothing_behind(lab):
    """LNet fails the reply, and puts the NI on its recovery queue, when it
    has already found the NI unused. KASAN would see it read from there."""
    client, server = lab
    lnet.start_all(lab)

    def failed_replies():
        return server.console().count("Unable to send REPLY")

    assert lnet.ping(client, nid(server))
    strict.put(server, "hold_destroy", 1)
    deleting = server.spawn("lnetctl net del --net o2ib")
    until(lambda: strict.get(server, "hold_destroy") == "2", "it is not held")
    before = failed_replies()
    pinger = client.spawn(f"while :; do lnetctl ping --timeout 2 {nid(server)}"
                          " & sleep 0.05; done &> /dev/null")
    until(lambda: failed_replies() > before, "no GET has come")
    strict.put(server, "hold_destroy", 0)
    deleting.wait()
    pinger.kill()
    server.run("lnetctl net add --net o2ib --if eth1")
    until(lambda: lnet.ping(client, nid(server)), "the net is not back")


@pytest.mark.lab(lustre="2.17", kernel="debug", links=2)
@pytest.mark.soak
def test_a_link_flaps_while_its_net_is_deleted(lab):
    """The second NI waits its turn, with its status in a ping buffer that
    LNet replaces. KASAN would see it read from there."""
    node, other = lab
    lnet.start(node, [("o2ib", "eth1,eth2")])
    lnet.start(other)
    node.run("lctl net_delay add -s '*@o2ib' -d '*@o2ib' -r 1 -l 600 -m GET")
    other.spawn(f"lnetctl ping --timeout 3 {nid(node)}")
    until(lambda: any(each["obstacles"] for each in interfaces(node)),
          "no message is held")
    deleting = node.spawn("lnetctl net del --net o2ib")
    until(lambda: "@o2ib " not in node.run("cat /sys/kernel/debug/lnet/nis")
          .stdout, "the net is not being deleted")

    def await_link(state):
        until(lambda: f"{nid(node, 'o2ib', 'eth2')}: link {state}"
              in node.run("dmesg").stdout, f"the link is not {state}")

    node.run("dmesg -C")
    node.link("eth2", up=False)
    await_link("down")
    # LNet looks once a second whether it should replace the buffer.
    time.sleep(3)
    node.link("eth2", up=True)
    await_link("up")
    assert deleting.poll() is None
    node.run("lctl net_delay del -a")
    deleting.wait()


@pytest.mark.lab(lustre="2.17", kernel="debug")
@pytest.mark.soak
def test_connections_close_by_the_thousand(lab):
    """One end disconnects under load while the other deletes its net."""
    client, server = lab
    lnet.start_all(lab, conns_per_peer=16, peer_credits=4, timeout=10)
    disconnect = f"lctl --net o2ib disconnect {nid(server)}"
    # lnetctl takes a timeout of 1 for none, and a lost reply then blocks it.
    ping = f"lnetctl ping --timeout 2 {nid(server)}"
    loops = [client.spawn(f"while :; do {command} &> /dev/null; done")
             for command in (ping, ping, f"sleep 2; {disconnect}")]

    def connections():
        return counters(client)["connections_opened"]

    opened = 0
    while opened < 1000:
        until(lambda: connections() > opened + 100,
              "it does not connect", 300)
        opened = connections()
        server.run("lnetctl net del --net o2ib && "
                   "lnetctl net add --net o2ib --if eth1", timeout=60)
    for loop in loops:
        loop.kill()

    def none_left():
        client.run(disconnect, check=False)
        return not any(ask(node, "conns")["connections"] for node in lab)

    until(none_left, "connections are left", 60)


@pytest.mark.lab(lustre="2.17", kernel="debug")
def test_a_nid_that_is_taken_is_refused(lab):
    node = lab[1]
    node.run("modprobe ko2iblnd && o2ibctl load --listen eth1 --net 0 && "
             "lnetctl lnet configure")
    add = "lnetctl net add --net o2ib --if eth1"
    assert node.run(add, check=False).returncode
    assert f"{nid(node)} is already in use" in node.run("dmesg").stdout
    node.run(f"o2ibctl load --stop && {add}")
