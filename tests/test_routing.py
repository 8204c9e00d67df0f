# SPDX-License-Identifier: GPL-2.0
"""This driver at each place on a routed path, with stock at the others."""
import pytest

from helpers import caller, lnet, lst
from helpers.lnet import nid, route

pytestmark = pytest.mark.lab(nodes=3, links=2, stock=[2, 3], lustre="2.17",
                             adapter="preferred")
TESTS = ["ping", "brw read size=1M check=full", "brw write size=1M check=full"]


@pytest.mark.parametrize("places, nets", [
    pytest.param(places, nets, id=f"{role}-{nets[0]}-to-{nets[1]}",
                 marks=[] if role == "router" and "tcp" not in nets
                 else pytest.mark.soak)
    for role, places, nets in (
        ("client", (1, 2, 3), ("o2ib", "o2ib1")),
        ("router", (2, 1, 3), ("o2ib", "o2ib1")),
        ("server", (2, 3, 1), ("o2ib", "o2ib1")),
        ("client", (1, 2, 3), ("o2ib", "tcp")),
        ("router", (2, 1, 3), ("o2ib", "tcp")),
        ("server", (2, 3, 1), ("tcp", "o2ib")))])
@pytest.mark.loads_lnet
def test_routed_traffic(lab, places, nets):
    client, router, server = (lab[number] for number in places)
    near, far = (nets[0], "eth1"), (nets[1], "eth2")
    target = route(client, router, server, near, far)

    assert lnet.ping(client, target)
    lst.prove(client, nid(client, *near), server, target, TESTS, loops=1)
    routed = lnet.ask(router, "stats show")["statistics"]["route_length"]
    assert routed >= 8 << 20


@pytest.mark.parametrize("places", [(1, 2, 3), (2, 1, 3), (2, 3, 1)],
                         ids=["client", "router", "server"])
@pytest.mark.soak
@pytest.mark.loads_lnet
def test_a_buffer_out_of_step_with_router_pages(lab, places):
    """LU-5718."""
    client, router, server = (lab[number] for number in places)
    lab[1].run("echo options ko2iblnd wrq_sge=1 max_send_sge=1 "
               "> /etc/modprobe.d/ko2iblnd.conf")
    target = route(client, router, server, ("o2ib", "eth1"), ("o2ib1", "eth2"))
    caller.start(client, server)
    caller.prove(client, server, target,
                 caller.both_ways(caller.Buffer(1044488, 2048)))
