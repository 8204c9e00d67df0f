# SPDX-License-Identifier: GPL-2.0
"""Incidents that span nodes, staged for real and read by postmortem."""
import json

import pytest

from helpers import filesystem, lnet, load
from helpers.status import recorded
from helpers.wait import until
from labkit import host

pytestmark = pytest.mark.soak


def postmortem(*words):
    """pytest -s prints the text, for the troubleshooting guide."""
    command = host.CHECKOUT / "build/bin/o2ibctl", "postmortem", *words
    print(host.call(*command))
    return json.loads(host.call(*command, "--json"))


@pytest.mark.lab(lustre="2.17")
def test_what_came_before_an_eviction(lab):
    client, server = lab
    lnet.start_all(lab)
    filesystem.serve(server, lab.config.lustre)
    server.run("lctl set_param timeout=12")
    filesystem.mount(client, server)
    client.run("lctl set_param -n timeout=12 && echo x > /mnt/fs/file && sync")
    # Either node's clock may be taken as the reference.
    since = min(node.run("date +%s").stdout.strip() for node in lab)
    client.link("eth1", up=False)
    until(lambda: "haven't heard from client" in server.console(),
          "the client was not evicted", timeout=180)
    for node in lab:
        node.run(f"o2ibctl bundle /shared/node{node.number}.tar.gz")
        node.kill()

    incident, = postmortem(
        "--before-eviction", "30", "--since", since,
        *lab.shared.glob("node?.tar.gz"))["incidents"]
    assert ([cause["name"] for cause in incident["causes"]],
            incident["suspect"]) == (["link_down"], lnet.nid(client))
    assert incident["consequences"]["evictions"]


@pytest.mark.lab(nodes=4, memory=512)
def test_one_dead_node_is_one_incident(lab):
    *clients, dead = lab
    dead.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    put = load.command(dead, "--op put --size 8 --count 1")
    for client in clients:
        client.run(put)
    dead.kill()
    for run in [client.spawn(f"! {put} && ip neighbour flush all && ! {put}")
                for client in clients]:
        run.wait()
    for client in clients:
        until(lambda: len(recorded(client, "--kind conn_close")) == 2,
              "the attempt has not ended")
        client.run(f"o2ibctl dump /shared/node{client.number}.o2ib")

    incident, = postmortem(*sorted(lab.shared.glob("*.o2ib")))["incidents"]
    assert ([cause["name"] for cause in incident["causes"]],
            incident["suspect"], incident["scope"]) == \
        (["peer_unreachable"], f"{dead.address}@o2ib999", "everybody")
    assert incident["consequences"]["connections_closed"] == 3
