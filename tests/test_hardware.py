# SPDX-License-Identifier: GPL-2.0
"""What the driver must do for an adapter, and Soft-RoCE does not ask of it."""
import re

import pytest

from helpers import adapters, load, strict
from helpers.events import Events
from helpers.probes import probing
from helpers.status import ask, counters, interfaces, pool_of
from helpers.wait import until
from labkit.host import CHECKOUT

pytestmark = pytest.mark.lab(adapter=True)
SMALL = "--op put --size 8 --count 1"
BULK = "--op put --size 128K --count 4"
LOC_QP_OP_ERR = 2


def connect(client, server, count):
    load.run(client, server, SMALL)
    until(lambda: [row["state"] for row in ask(client, "conns")["connections"]]
          == ["open"] * count, "not every connection opened")


@pytest.mark.parametrize("model", adapters.MODELS)
def test_any_buffer_moves_on_each_model(lab, model):
    adapters.reload(lab, model=model)
    load.pair(*lab)
    load.shapes(*lab, 200)
    for node in lab:
        assert bool(counters(node)["sink_copies"]) == (model != "mlx5")
        conn, = ask(node, "conns")["connections"]
        assert conn["shared_receives"] == (model not in ("irdma", "qedr"))
        assert counters(node)["connections_opened"] == 1


def test_no_private_field_of_a_cq_is_touched():
    private = re.compile(r"->(comp_handler|comp_wq|iop|dim|poll_ctx|cqe_used)"
                         r"\b|cq\S*->(event_handler|work)\b")
    assert [path.name for path in CHECKOUT.glob("lnd/**/*.[ch]")
            if private.search(path.read_text())] == []


def test_connections_share_a_moderated_cq(lab):
    client, server = lab
    load.pair(client, server, conns_per_peer=32)
    connect(client, server, 32)
    load.run(client, server, "--op put --size 8 --concurrency 64 --count 640")
    for node in lab:
        cqs = load.resources(node, "cq")
        assert 1 < len(cqs) <= 4
        assert all("adaptive-moderation on" in cq for cq in cqs), cqs


@pytest.mark.parametrize("adapter, driver", [
    ({"model": "bnxt_re"}, {}), ({"swap_keys": 1}, {"remote_invalidate": 0})],
    ids=["known", "by-parameter"])
def test_a_device_that_misreports_keys_invalidates_its_own(lab, adapter,
                                                           driver):
    odd, sound = lab
    odd.adapter().reload(**adapter)
    odd.run(f"modprobe ko2iblnd {load.options(driver)}")
    for node in lab:
        node.run("modprobe ko2iblnd && o2ibctl load --listen eth1")
    for dialler, acceptor, op in (odd, sound, "get"), (sound, odd, "put"):
        odd.run("o2ibctl load --stop && o2ibctl load --listen eth1")
        until(lambda: not ask(sound, "conns")["connections"], "connected")
        load.run(dialler, acceptor, f"--op {op} --size 64K --count 5")
        assert counters(odd)["local_invalidations"] == 5


@pytest.mark.parametrize("timeout, losing", [
    (10, "dialler"),
    *(pytest.param(*each, marks=pytest.mark.soak) for each in (
        (16, "acceptor"), (50, "acceptor"), (50, "dialler")))])
def test_a_lost_handshake_packet_fails_no_message(lab, timeout, losing):
    """MOFED and DOCA repeat it only after 17 s."""
    client, server = lab
    load.pair(client, server, timeout=timeout)
    (client if losing == "dialler" else server).adapter().set(
        lose_handshake=17)
    taken = load.run(client, server, SMALL)["elapsed_seconds"]
    assert taken > min(17, timeout / 2.1), "nothing was lost"
    assert not counters(client)["failed_messages"]


def test_a_probe_tells_a_stalled_peer_from_one_that_is_gone(lab):
    """A probe is no SEND, which would use up the stalled one's receives."""
    client, server = lab
    load.pair(client, server, timeout=600)
    connect(client, server, 1)
    events = Events(client, "o2ib_cq_completion")
    with server.paused():
        run = client.spawn(load.command(server, "--op get --size 8K "
                                        "--count 1"))
        until(lambda: len(events.read(opcode="WRITE")) >= 2, "no probes")
        assert len(events.read(opcode="SEND")) == 1 and run.poll() is None
        server.adapter().set(loss=100)
        load.failure_of(run)
    assert counters(client)["health_remote_timeout"] == 1
    assert not counters(client)["timeouts"]


def test_a_route_is_given_the_whole_timeout(lab):
    """Only InfiniBand asks anybody for it."""
    load.pair(*lab)
    with probing(lab[1], rdma_resolve_route="ms=$arg2:u32") as hits:
        load.run(*lab, SMALL)
    assert [hit.text.split()[-1] for hit in hits] == ["ms=50000"]


def test_hfi1_gets_writes_that_are_long_enough_for_tid_rdma(lab):
    adapters.reload(lab, model="hfi1")
    load.pair(*lab)
    load.run(*lab, "--op put --size 1M --count 8")
    assert lab[2].adapter().counters()["tid_write_bytes"] == 8 << 20


def test_hfi1_is_not_stalled_by_invalidation(lab):
    client, server = lab
    adapters.reload(lab, model="hfi1")
    load.pair(client, server, remote_invalidate=0)
    load.run(client, server, "--op get --size 64K --count 64 --concurrency 8")
    assert counters(client)["local_invalidations"] == 64
    assert client.adapter().counters()["stalls"] == 0


def test_a_first_burst_waits_for_no_region(lab):
    client, server = lab
    load.pair(client, server, peer_credits=32)
    client.adapter().set(region_delay=20)
    server.adapter().set(delay=200)
    events = Events(client, "o2ib_mr_pool_grow", "o2ib_conn_open")
    load.run(client, server, "--op get --size 8K --count 64 --concurrency 32")
    assert not pool_of(client)["waits"]
    # How many are in use at once depends on the host. These must be there.
    opened, = events.read("o2ib_conn_open")
    assert [event["size"] for event in events.read("o2ib_mr_pool_grow")
            if event["time"] <= opened["time"]][-1:] == [32]


def test_a_pool_grows_before_it_is_empty_and_region_by_region(lab):
    client, server = lab
    load.pair(client, server, peer_credits=64)
    connect(client, server, 1)
    client.adapter().set(region_delay=1000)
    with server.paused():
        run = client.spawn(load.command(
            server, "--op get --size 8K --count 28 --concurrency 28"))
        pool = until(lambda: (pool := pool_of(client))["regions"] > 32
                     and pool, "the pool does not grow")
    run.wait()
    assert pool["regions"] < 64 and not pool["waits"]


def test_a_region_wakes_one_waiter(lab):
    client, server = lab
    load.pair(client, server, peer_credits=64, conns_per_peer=5)
    connect(client, server, 5)
    client.adapter().set(region_delay=2000)
    server.adapter().set(delay=20)
    with probing(client, "o2iblnd:o2ib_mr_pool_use",
                 o2ib_conn_region_ready="") as hits:
        load.run(client, server,
                 "--op get --size 8K --count 1000 --concurrency 256")
    # A waiter is woken after a return, or by one that has left its region.
    runs = re.findall("w+", "".join(
        "w" if hit.name == "o2ib_conn_region_ready" else "." for hit in hits))
    assert runs and sum(len(run) == 1 for run in runs) > 0.9 * len(runs)


def test_gaps_under_load_need_no_copy_and_no_new_region(lab):
    client, server = lab
    load.pair(client, server, pool_idle=1)
    before = client.adapter().counters()["regions_made"]
    load.run(client, server,
             "--op get --size 70000 --gap --count 400 --concurrency 8")
    assert not counters(client)["sink_copies"]
    # The pool's 16, and one for each that is under way.
    assert 16 < client.adapter().counters()["regions_made"] - before <= 24
    until(lambda: len(load.resources(client, "mr")) == 16, "they are kept")


def test_every_region_can_be_gap_capable(lab):
    load.pair(*lab, use_fastreg_gaps=1)
    load.shapes(*lab, 100)
    for node in lab:
        assert not counters(node)["sink_copies"]
        assert len(load.resources(node, "mr")) == 16


# Under KASAN the driver keeps no spare operations.
@pytest.mark.lab(kernel="6.12")
@pytest.mark.parametrize("shape", [
    "--op put --size 1M --offset 8", "--op get --size 1M --offset 8",
    "--op put --size 8"])
def test_a_steady_flow_allocates_nothing(lab, shape):
    """A message can begin before the last one's memory is back, but once."""
    client, server = lab
    load.pair(client, server, writer="direct")
    load.run(client, server, f"{shape} --count 4")
    with probing(client, "kmem:kmalloc", "kmem:kmem_cache_alloc") as hits:
        load.run(client, server, f"{shape} --count 40")
    sites = [re.search(r"call_site=(\w+)", hit.text)[1] for hit in hits
             if re.search(r"\[ko2iblnd\]|=(sg_|rdma_rw|__kvmalloc)", hit.text)]
    assert hits and len(sites) < 4, sites


def test_a_small_message_reads_the_clock_twice(lab):
    """Besides the recorder's time stamp, and two reads for each wakeup."""
    client, server = lab
    load.pair(client, server)
    connect(client, server, 1)
    with probing(client, ktime_get="by=$stack0:symbol") as hits:
        load.run(client, server, "--op put --size 8 --count 100")
    reads = [hit for hit in hits if "[ko2iblnd]" in hit.text
             and not re.search("by=o2ib_(pass_up|serve)", hit.text)]
    assert 100 <= len(reads) <= 220


def test_queues_that_are_refused_are_tried_smaller(lab):
    adapters.reload(lab, send_queue_kib=16, cq_kib=16)
    load.pair(*lab)
    load.shapes(*lab, 40)
    for node in lab:
        conn, = ask(node, "conns")["connections"]
        assert conn["send_queue"] == 33
        assert " cqe 255 " in load.resources(node, "cq")[0]


def test_a_receive_that_fails_here_is_not_put_on_the_peer(lab):
    client, server = lab
    load.pair(client, server, timeout=5)
    connect(client, server, 1)
    events = Events(server, "o2ib_conn_close", "o2ib_bad_message")
    server.adapter().set(recv_status=LOC_QP_OP_ERR)
    assert not strict.attempt(client, server, SMALL)
    assert events.wait("o2ib_conn_close")["cause"] == "local_error"
    assert not events.read("o2ib_bad_message")


@pytest.mark.lab(kernel="debug")
@pytest.mark.parametrize("part, lost", [("qp", 1), ("cq", 3)])
def test_a_fatal_error_closes_only_what_it_has_broken(lab, part, lost):
    client, server = lab
    load.pair(client, server, conns_per_peer=3)
    connect(client, server, 3)
    run = load.busy(client, server, "get")
    events = Events(client, "o2ib_conn_close")
    client.adapter().set(fatal=part)
    until(lambda: len(events.read()) >= lost, events.read, 60)
    run.kill()
    load.run(client, server, BULK)
    assert [event["cause"] for event in events.read()] == \
        ["local_error"] * lost
    assert ("a completion queue of hca0 has failed"
            in client.run("dmesg -c").stdout) == (part == "cq")


@pytest.mark.lab(kernel="debug")
def test_the_messages_of_a_failed_cq_end_with_no_worker(lab):
    """Writeback may wait for them, and a worker for writeback."""
    client, server = lab
    load.pair(client, server, conns_per_peer=3)
    connect(client, server, 3)
    run = load.busy(client, server, "get")
    events = Events(client, "o2ib_conn_close")
    with strict.switched_on(client, "no_workers"):
        client.adapter().set(fatal="cq")
        until(lambda: len(events.read()) >= 3, events.read, 60)
        load.failure_of(run)
    load.run(client, server, BULK)


@pytest.mark.lab(kernel="debug")
@pytest.mark.parametrize("model, op", [
    ("mlx5", "get"), ("bnxt_re", "put"),
    pytest.param("mlx5", "put", marks=pytest.mark.soak),
    pytest.param("hfi1", "get", marks=pytest.mark.soak)])
def test_an_adapter_dies_under_load_and_is_reset(lab, model, op):
    """Only mlx5 flushes its queues then."""
    client, server = lab
    if model != "mlx5":
        client.adapter().reload(model=model)
    load.pair(client, server, conns_per_peer=2, timeout=240)
    run = load.busy(client, server, op)
    events = Events(client, "o2ib_conn_close", "o2ib_device_change",
                    "o2ib_msg_fail")
    client.adapter().set(fatal="device")
    load.failure_of(run)
    until(lambda: not ask(client, "conns")["connections"], "still connected")
    assert events.read("o2ib_device_change", change="fatal")
    assert {(event["closer"], event["cause"]) for event in events.read(
        "o2ib_conn_close", was_open=1)} == {("this_node", "local_error")}
    assert {event["health"] for event in events.read("o2ib_msg_fail")} <= \
        {"LOCAL_DROPPED", "OK"}
    assert not interfaces(client)[0]["up"]

    client.adapter().reload()
    until(lambda: strict.attempt(client, server, BULK), "no traffic resumes")


def test_a_port_drops_under_load(lab):
    client, server = lab
    load.pair(client, server, retry_count=7)
    run = load.busy(client, server, "put")
    events = Events(client, "o2ib_device_change", "o2ib_link_change",
                    "o2ib_msg_fail", "o2ib_conn_close")
    client.adapter().set(port="down")
    client.adapter().set(port="up")
    before = counters(client)["sent_messages"]
    until(lambda: counters(client)["sent_messages"] > before + 20,
          "traffic does not outlive a flap")
    assert counters(client)["connections_opened"] == 1

    client.adapter().set(port="down")
    load.failure_of(run)
    assert events.read("o2ib_device_change", change="port_error", port=1)
    assert events.read("o2ib_link_change", change="port_down")
    assert {event["health"] for event in events.read("o2ib_msg_fail")} <= \
        {"LOCAL_DROPPED", "OK"}
    client.adapter().set(port="up")
    events.wait("o2ib_device_change", change="port_active")
    until(lambda: strict.attempt(client, server, BULK), "no traffic resumes")
