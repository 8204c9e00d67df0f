# SPDX-License-Identifier: GPL-2.0
"""What LNet is told about links and failures, and what it can then do."""
import pytest

from helpers import caller, lnet, lst
from helpers.events import Events
from helpers.lnet import nid
from helpers.status import interfaces
from helpers.wait import until

pytestmark = pytest.mark.lab(links=2, cpus=2, lustre="2.17",
                             adapter="preferred")
# For a test that uses netem, or puts a device on an interface of its own.
soft_roce = pytest.mark.lab(adapter=False)
RAILS = [("o2ib", "eth1"), ("o2ib1", "eth2")]


def await_status(node, name, status):
    until(lambda: lnet.local_ni(node, name)["status"] == status,
          f"{name} is not {status}")


def faults(ni):
    """The failures that LNet has put down to a local or a peer's NI."""
    return {kind: count for kind, count in ni["health stats"].items()
            if count and kind in ("interrupts", "dropped", "aborted", "error",
                                  "no route", "timeouts", "timeout",
                                  "network timeout")}


def test_status_follows_carrier_address_and_device(lab):
    node, other = lab
    lnet.start(node)
    lnet.start(other)
    address = f"{node.address}/24 dev eth1"
    for down, up in (
            (lambda: node.link("eth1", up=False),
             lambda: node.link("eth1", up=True)),
            (lambda: node.run(f"ip address del {address}"),
             lambda: node.run(f"ip address add {address}")),
            (lambda: node.remove_device(timeout=30), node.add_device)):
        assert lnet.ping(node, nid(other))
        down()
        await_status(node, nid(node), "down")
        up()
        await_status(node, nid(node), "up")
        for each in lab:
            each.run("lctl --net o2ib disconnect")
        assert lnet.ping(other, nid(node))


@pytest.mark.soak
def test_a_net_starts_on_a_link_that_is_down(lab):
    node, other = lab
    node.link("eth1", up=False)
    lnet.start(node)
    lnet.start(other)
    await_status(node, nid(node), "down")
    node.link("eth1", up=True)
    await_status(node, nid(node), "up")
    assert lnet.ping(node, nid(other))


def test_a_peers_faults_are_not_put_on_the_local_interface(lab):
    node, other = lab
    lnet.start(node)
    node.run("lnetctl set discovery 0")

    def blamed_on_the_peer(target, net="o2ib"):
        assert not lnet.ping(node, target)
        assert faults(lnet.peer_ni(node, target)).get("dropped")
        assert faults(lnet.local_ni(node, nid(node, net))) == {}
        node.run(f"lnetctl peer del --prim_nid {target}")

    blamed_on_the_peer(nid(other))          # nothing listens
    blamed_on_the_peer("192.0.2.77@o2ib")   # nobody has the address
    lnet.start(other, [("o2ib5", "eth1")])
    blamed_on_the_peer(nid(other))          # it refuses

    other.run("lnetctl net add --net o2ib --if eth1")
    assert lnet.ping(node, nid(other))
    other.link("eth1", up=False)
    blamed_on_the_peer(nid(other))          # it vanishes while connected


@pytest.mark.soak
@soft_roce
def test_silence_is_put_on_the_network(lab):
    node, other = lab
    lnet.start(node, timeout=4)
    lnet.start(other)
    mac = other.run("cat /sys/class/net/eth1/address").stdout.strip()
    node.run(f"ip neighbour replace {other.address} lladdr {mac} dev eth1 && "
             "tc qdisc add dev eth1 root netem loss 100%")
    try:
        assert not lnet.ping(node, nid(other))
        assert faults(lnet.peer_ni(node, nid(other))).get("network timeout")
    finally:
        node.run(f"ip neighbour del {other.address} dev eth1")


@pytest.mark.parametrize("side", ["local", "remote"])
@pytest.mark.soak
def test_lnet_resends_over_the_other_rail(lab, side):
    client, server = lab
    lnet.start_all(lab, RAILS)
    client.run(f"lnetctl discover {nid(server)}")
    rails = [nid(client, *rail) for rail in RAILS]

    def sent():
        return [lnet.local_ni(client, rail)["statistics"]["send_count"]
                for rail in rails]

    def pings_use_both_rails():
        before = sent()
        client.run(f"for i in 1 2 3 4 5 6; do lnetctl ping --timeout 30 "
                   f"{nid(server)} || exit; done")
        return all(now > then for now, then in zip(sent(), before))

    assert pings_use_both_rails()
    session = lst.Session(client, nid(client), server, nid(server))
    batch = session.start("ping", concurrency=4)
    cut = client if side == "local" else server
    cut.link("eth2", up=False)
    until(lambda: sum(lnet.ask(node, "stats show")["statistics"][
        "resend_count"] for node in lab), "nothing was resent")
    session.stop(batch)
    session.check()
    # Only the interface whose cable is out may have been blamed.
    for node in lab:
        for rail in RAILS[:1] if node is cut else RAILS:
            assert faults(lnet.local_ni(node, nid(node, *rail))) == {}

    cut.link("eth2", up=True)
    until(pings_use_both_rails, "the rail is not used again", timeout=90)
    session.end()


@pytest.mark.soak
@pytest.mark.loads_lnet
def test_each_rail_is_served_by_its_own_cpu_partition(lab):
    client, server = lab
    events = Events(client, "o2ib_mr_pool_grow")
    for node in lab:
        node.run("modprobe libcfs cpu_npartitions=2 cpu_pattern= && "
                 "modprobe ko2iblnd && lnetctl lnet configure && "
                 "lnetctl net add --net o2ib --if eth1 --cpt [1] && "
                 "lnetctl net add --net o2ib1 --if eth2 --cpt [0]")
    # Not lst, whose unloading trips lockdep when there are two partitions.
    caller.start(client, server)
    caller.prove(client, server, nid(server),
                 8 * caller.both_ways(caller.Buffer(65536)))
    assert {(event["device"][-1], event["partition"])
            for event in events.read()} == {("0", 1), ("1", 0)}


@pytest.mark.lab(memory=1536)
@pytest.mark.soak
def test_a_partition_with_no_cpu_is_served(spent_lab):
    """LU-9448. The odd memory size gets guests in which LNet was never loaded.

    Unloading LNet 2.17 leaves its CPU hotplug callback behind, to be called.
    """
    client, server = spent_lab
    events = Events(server, "o2ib_mr_pool_grow")
    lnet.start(client)
    server.run("modprobe libcfs cpu_npartitions=2 cpu_pattern= && "
               "modprobe ko2iblnd && lnetctl lnet configure && "
               "lnetctl net add --net o2ib --if eth1 --cpt [1] && "
               "echo 0 > /sys/devices/system/cpu/cpu1/online")
    caller.start(client, server)
    caller.prove(client, server, nid(server),
                 caller.both_ways(caller.Buffer(65536)))
    assert {event["partition"] for event in events.read()} == {1}


@pytest.mark.soak
@soft_roce
def test_two_devices_share_one_net(spent_lab):
    client, server = spent_lab
    for node in spent_lab:
        # Both are on the first link, where each must answer only for itself.
        node.run("echo 1 > /proc/sys/net/ipv4/conf/all/arp_ignore && "
                 "echo 2 > /proc/sys/net/ipv4/conf/all/arp_announce && "
                 "rdma link delete rxe0 && ip address flush dev eth1")
        for name, host in ("mv2", node.number), ("mv3", 100 + node.number):
            node.run(f"ip link add link eth1 name {name} up type macvlan && "
                     f"ip address add 192.0.2.{host}/24 dev {name} && "
                     f"rdma link add rxe{name[-1]} type rxe netdev {name}")
        lnet.start(node, [("o2ib", "mv2,mv3")])
    client.run(f"lnetctl discover {nid(server)}")
    caller.start(client, server)
    # LNet takes the devices in turn, so a mix could put all GETs on one.
    for move in caller.both_ways(caller.Buffer(65536)):
        caller.prove(client, server, nid(server), 8 * [move])
    for node in spent_lab:
        assert {each["device"] for each in interfaces(node)
                if each["counters"]["received_bytes"] >= 65536} == \
            {"rxe2", "rxe3"}


@pytest.mark.soak
@soft_roce
def test_an_address_is_followed_to_another_device(spent_lab):
    client, server = spent_lab
    lnet.start_all(spent_lab)
    assert lnet.ping(client, nid(server))
    for node in spent_lab:
        node.run(f"ip address del {node.address}/24 dev eth1 && "
                 f"ip address add {node.address}/24 dev eth2")
    for node in spent_lab:
        until(lambda: [(each["device"], each["up"]) for each
                       in interfaces(node)] == [("rxe1", True)], "not moved")
    lst.prove(client, nid(client), server, nid(server), ["ping"])


@soft_roce
def test_bond_failover(spent_lab):
    """The bond takes its active leg's hardware address, as on IPoIB."""
    client, server = spent_lab
    for node in spent_lab:
        node.run("rdma link delete rxe0 && rdma link delete rxe1 && "
                 "modprobe bonding max_bonds=0 && ip -batch - && "
                 "rdma link add rxe0 type rxe netdev bond0", input=f"""
            link add bond0 mtu 9000 type bond mode active-backup miimon 100
            link set bond0 type bond fail_over_mac active
            address flush dev eth1
            address flush dev eth2
            link set eth1 down
            link set eth2 down
            link set eth1 master bond0
            link set eth2 master bond0
            link set bond0 up
            address add {node.address}/24 dev bond0
            """)
        lnet.start(node, [("o2ib", "bond0")], dev_failover=1)
        await_status(node, nid(node), "up")
    events = Events(client, "o2ib_conn_close")
    assert lnet.ping(client, nid(server))

    # The two links are not joined, so both nodes must change over.
    for node in spent_lab:
        node.link("eth1", up=False)
    for node in spent_lab:
        until(lambda: node.run("cat /sys/class/net/bond0/bonding/active_slave")
              .stdout == "eth2\n", "the bond has not failed over")
    events.wait("o2ib_conn_close", cause="address_moved")
    lst.prove(server, nid(server), client, nid(client),
              ["brw write size=64K check=full"])

    # With no leg, a listener has no device to bind to.
    server.link("eth2", up=False)
    await_status(server, nid(server), "down")
    server.link("eth2", up=True)
    await_status(server, nid(server), "up")
    until(lambda: lnet.ping(client, nid(server), timeout=5),
          "the bond is not served again", 90)
