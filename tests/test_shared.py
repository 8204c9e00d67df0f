# SPDX-License-Identifier: GPL-2.0
"""Shared receive queues and send buffers, with a crowd of clients."""
import contextlib
import re

import pytest

from helpers import filesystem, lnet, load, lst
from helpers.crowd import Crowd
from helpers.probes import FOLDER, probing
from helpers.status import ask, counters, pool_of
from helpers.wait import until

pytestmark = pytest.mark.lab(adapter=True)
CLIENTS, DEPTH = 40, 8
PROMISED = CLIENTS * (2 * DEPTH + 2)
RESERVE, POSTED = 128, 64


def outwait_retries(client, server, start):
    """The server stands still until senders have been refused many times."""
    before = client.adapter().counters()["rnr_nak_retry_err"]
    with server.paused():
        start()
        until(lambda: client.adapter().counters()["rnr_nak_retry_err"] >
              before + 20 * CLIENTS, client.adapter().counters, 10)


def test_a_burst_from_every_peer_loses_nothing(lab):
    client, server = lab
    server.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    crowd = Crowd(client, server, CLIENTS, lanes=DEPTH)
    crowd.connected()
    idle = pool_of(server)["receive_buffers_posted"]
    assert idle < PROMISED / 2

    burst = CLIENTS * DEPTH
    client.adapter().set(delay=30)
    outwait_retries(client, server, lambda: crowd.start(burst, 4 * burst))
    state = crowd.wait(lambda now: now["answered"] == CLIENTS + 4 * burst)
    assert (state["served"], state["redials"]) == (CLIENTS, 0)
    grown = pool_of(server)
    assert grown["receive_shortages"] and grown["send_buffers"] <= burst
    assert idle < grown["receive_buffers_posted"]
    assert grown["receive_buffers"] <= PROMISED
    assert not counters(server)["failed_messages"]


@pytest.mark.soak
def test_buffers_go_back_when_only_a_trickle_is_left(lab):
    client, server = lab
    server.run("modprobe ko2iblnd pool_idle=1 && o2ibctl load --listen eth1")
    crowd = Crowd(client, server, CLIENTS, lanes=DEPTH)
    crowd.connected()
    least = RESERVE + POSTED * len(load.resources(server, "cq"))
    client.adapter().set(delay=30)
    crowd.start(CLIENTS * DEPTH)
    until(lambda: (pool := pool_of(server))["receive_buffers"] > least
          and pool["send_buffers"] > RESERVE, "the pools do not grow")
    crowd.stop()
    client.adapter().calm()
    crowd.start(1)
    until(lambda: (pool := pool_of(server))["receive_buffers"] <= least
          and pool["send_buffers"] == RESERVE, lambda: pool_of(server), 60)
    crowd.stop()


def test_a_burst_does_not_take_the_last_of_the_memory(lab):
    """The credits promise several times what is left."""
    client, server = lab
    clients, left_mib = 1500, 80
    burst = clients * DEPTH
    server.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    crowd = Crowd(client, server, clients, lanes=DEPTH)
    crowd.connected()
    hog = filesystem.hog(server, left_mib)
    for _ in range(6):
        assert crowd.run(burst, burst)["served"] == clients
    assert hog.poll() is None
    hog.kill()
    pool = pool_of(server)
    assert pool["send_buffers"] + pool["receive_buffers"] > 4 * RESERVE
    assert not counters(server)["failed_messages"]


def test_peers_take_turns_at_buffers_that_cannot_grow(lab):
    """Those that have a buffer always have the next answer ready for it."""
    client, server = lab
    clients = 3 * RESERVE
    server.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    crowd = Crowd(client, server, clients, lanes=DEPTH)
    crowd.connected()
    with filesystem.nothing_available(server):
        before = pool_of(server)["send_buffers"]
        assert before < clients
        client.adapter().set(delay=30)
        goal = crowd.state()["answered"] + 4 * clients * DEPTH
        crowd.start(clients * DEPTH)
        served = crowd.wait(lambda now: now["answered"] > goal)["served"]
        assert (served, pool_of(server)["send_buffers"]) == (clients, before)
        crowd.stop()


@pytest.mark.soak
def test_more_callers_than_time_allows_all_get_through(spent_lab):
    """Under emulation, accepting them takes several times the timeout."""
    client, server = spent_lab
    clients = 18_000
    server.run("modprobe ko2iblnd timeout=5 && o2ibctl load --listen eth1")
    state = Crowd(client, server, clients).connected()
    assert (state["served"], state["lost"]) == (clients, 0)
    assert counters(server)["connections_opened"] == clients


def operations_left(hits):
    """Those that were allocated, and those of them that were not freed."""
    made, left = 0, set()
    for hit in hits:
        address = re.search(r"ptr=(\w+)", hit.text)[1]
        left.discard(address)
        if re.search(r"call_site=allocate\S* \[ko2iblnd\]", hit.text):
            made += 1
            left.add(address)
    return made, len(left)


@pytest.mark.parametrize("idle", [3600, 1])
def test_operations_are_kept_for_a_crowd_until_it_has_gone(lab, idle):
    """More answers are on their way at once than are always kept."""
    client, server = lab
    clients, always_kept = 400, 1024
    burst = clients * DEPTH
    server.run(f"modprobe ko2iblnd pool_idle={idle} && "
               "o2ibctl load --listen eth1")
    crowd = Crowd(client, server, clients, lanes=DEPTH)
    crowd.connected()
    client.adapter().set(delay=200)
    with probing(server, "kmem:kmalloc", "kmem:kfree") as hits:
        # Soon after booting, the kernel prints no hashed address.
        server.run(f"echo 0 > {FOLDER}/options/hash-ptr")
        crowd.run(burst, 2 * burst)
        if idle == 1:
            until(lambda: int(server.run(
                f"grep -c spares_trim {FOLDER}/trace || :").stdout),
                "none is freed")
    made, left = operations_left(hits)
    assert made > always_kept
    assert left < made if idle == 1 else left == made, (left, made)


@pytest.mark.lab(kernel="6.12")
def test_a_connection_and_an_operation_fit_their_slabs(lab):
    """The next size of slab would double each."""
    client, server = lab
    server.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    with probing(server, "kmem:kmalloc") as hits:
        Crowd(client, server, 1).connected()
    taken = dict(found.groups() for hit in hits if (found := re.search(
        r"call_site=(o2ib_conn_create|allocate)\S* \[ko2iblnd\].* "
        r"bytes_alloc=(\d+)", hit.text)))
    assert taken == {"o2ib_conn_create": "2048", "allocate": "1024"}


@pytest.mark.lab(lustre="2.17")
@pytest.mark.parametrize("memory", [contextlib.nullcontext,
                                    filesystem.nothing_available])
def test_receives_that_lnet_holds_starve_nobody(lab, memory):
    """It holds all that most of the peers may send."""
    client, server = lab
    stuck = CLIENTS - 10
    lnet.start(server)
    server.run("lnetctl set discovery 0")
    crowd = Crowd(client, server, CLIENTS, "lnet", lanes=DEPTH)
    crowd.connected()
    server.run(f"for n in $(seq 0 {stuck - 1}); do lctl net_delay_add "
               "-s 10.0.0.$n@o2ib -d '*@o2ib' -r 1 -m GET -l 600; done")
    with memory(server):
        crowd.start(CLIENTS * DEPTH)
        until(lambda: sum(row["held_receives"] >= DEPTH for row in ask(
            server, "conns")["connections"]) >= stuck, "LNet holds too few")
        assert pool_of(server)["receive_buffers_in_use"] >= stuck * DEPTH
        goal = crowd.state()["answered"] + 1000
        assert crowd.wait(lambda now: now["answered"] > goal)["served"] == 10

    server.run("lctl net_delay_del -a")
    assert crowd.stop()["served"] == CLIENTS


@pytest.mark.soak
@pytest.mark.lab(lustre="2.17", stock=[2])
def test_stock_outwaits_an_empty_queue(lab):
    """Its own setting would give up at once."""
    server, client = lab
    lnet.start(server, peer_credits=128)
    lnet.start(client, peer_credits=128, conns_per_peer=4, rnr_retry_count=0)
    session = lst.Session(client, lnet.nid(client), server, lnet.nid(server))
    session.lst("add_batch b", "add_test --batch b --loop 4 --from clients "
                "--to servers --concurrency 120 ping")
    outwait_retries(client, server, lambda: client.spawn(
        f"{lst.SESSION}lst run b"))
    session.finish("b")
    session.check()
    session.end()
    assert counters(server)["connections_opened"] == 4


def test_each_connection_can_have_its_own_receives(lab):
    load.pair(*lab, shared_receives=0)
    load.shapes(*lab, 20)
    for node in lab:
        conn, = ask(node, "conns")["connections"]
        assert not conn["shared_receives"]
        assert not pool_of(node)["receive_buffers"]
