# SPDX-License-Identifier: GPL-2.0
"""What becomes of each RPC when one of two rails is cut."""
import collections
import os
import time

import pytest

from helpers import caller, lnet
from helpers.events import Events
from helpers.lnet import nid
from helpers.wait import until

pytestmark = pytest.mark.lab(links=2, cpus=2, lustre="2.17",
                             adapter="preferred")
RAILS = [("o2ib", "eth1"), ("o2ib1", "eth2")]
ACKNOWLEDGE = 0x11  # RoCE's opcode
CUTS = int(os.environ.get("O2IB_CUTS") or 20)
either_driver = pytest.mark.parametrize("driver", [
    "new", pytest.param("stock", marks=pytest.mark.lab(stock=[1, 2]))])


def start(client, server):
    lnet.start_all((client, server), RAILS)
    client.run(f"lnetctl discover {nid(server)}")
    caller.start(client, server)
    caller.rpc(server, "serve")


def await_both_rails(*nodes):
    def received():
        return [lnet.local_ni(node, nid(node, *rail))["statistics"][
            "recv_count"] for node in nodes for rail in RAILS]

    before = received()
    until(lambda: all(now > then + 20
                      for now, then in zip(received(), before)),
          "a rail is not used", 120)


def cut(client, server):
    """The outcomes of eight streams, around 12 s without the second rail."""
    # Else LNet shuns the rail for minutes after the last cut.
    for node in client, server:
        node.run("lnetctl net set --health 1000 --all && "
                 "lnetctl peer set --health 1000 --all")
    caller.rpc(client, nid(server))
    await_both_rails(client, server)
    client.link("eth2", up=False)
    time.sleep(12)
    client.link("eth2", up=True)
    caller.rpc(client, "stop")
    return caller.rpc_report(client) + caller.rpc_report(server)


def unacknowledged(failures):
    """Only such a send may have arrived, and yet be sent again."""
    return len(failures.read(msg_type="IMMEDIATE", stage="wire"))


@pytest.mark.soak
@either_driver
def test_every_rpc_is_accounted_for_when_a_rail_is_cut(spent_lab, driver):
    total = collections.Counter()
    for number in range(CUTS):
        # After a few cuts, stock no longer takes the rail up again.
        for node in spent_lab if number and driver == "stock" else ():
            node.kill()
            node.start()
        if not number or driver == "stock":
            start(*spent_lab)
        failures = driver == "new" and Events(spent_lab[1], "o2ib_msg_fail")
        outcomes = cut(*spent_lab)
        print(driver, dict(outcomes), flush=True)
        if failures:
            assert outcomes["twice"] <= unacknowledged(failures)
        slowest = outcomes.pop("slowest_ms")
        total += outcomes
        # LNet sends an ACK only by the rail that its PUT took.
        total["waited_out"] += slowest > 45000 and not outcomes["ack_lost"]
    print(driver, "in all", dict(total))
    assert total["done"] and not total["wrong"]
    if driver == "new":
        assert not (total["unanswered"] or total["waited_out"])


@pytest.mark.soak
@pytest.mark.lab(adapter=False)
@either_driver
def test_a_send_whose_acknowledgement_is_lost_arrives_twice(spent_lab, driver):
    """Its sender cannot tell it from one that was lost, which LNet saves."""
    client, server = spent_lab
    start(client, server)
    failures = driver == "new" and Events(client, "o2ib_msg_fail")
    # So that no answer comes before the adapter gives up.
    for net, _ in RAILS:
        server.run(f"lctl net_delay_add -s '*@{net}' -d '*@{net}' -r 1 "
                   "-m PUT -l 10")
    client.run("tc qdisc add dev eth2 ingress && "
               "tc filter add dev eth2 ingress protocol ip u32 "
               f"match u8 {ACKNOWLEDGE} 0xff at 28 action drop")
    caller.rpc(client, nid(server))
    until(lambda: lnet.ask(client, "stats show")["statistics"]["resend_count"],
          "nothing was resent")
    caller.rpc(client, "stop")
    outcomes = caller.rpc_report(client) + caller.rpc_report(server)
    print(driver, dict(outcomes))
    assert outcomes["twice"] and not outcomes["wrong"]
    if failures:
        assert outcomes["twice"] <= unacknowledged(failures)
