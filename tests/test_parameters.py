# SPDX-License-Identifier: GPL-2.0
"""Module parameters: as stock has them, and what they do."""
import pytest

from helpers import lnet, lst
from helpers.events import Events
from helpers.lnet import nid
from peer import wire

pytestmark = pytest.mark.lab(stock=[2], lustre="2.17", adapter="preferred")
FOLDER = "/sys/module/ko2iblnd/parameters"
# What Lustre's own modprobe.d gives an Omni-Path node.
OPA = dict(peer_credits=32, peer_credits_hiw=16, credits=1024,
           concurrent_sends=64, ntx=2048, map_on_demand=256,
           fmr_pool_size=2048, fmr_flush_trigger=512, fmr_cache=1,
           conns_per_peer=4)


def parameters(node):
    """Each parameter's type, mode and value."""
    types = dict(line.split(":") for line in node.run(
        "modinfo -0 ko2iblnd | tr '\\0' '\\n' | "
        "sed -n 's/^parm[:=] *\\(\\w*\\):.*(\\(\\w*\\))$/\\1:\\2/p; "
        "s/^parmtype[:=] *//p'").stdout.split())
    modes = dict(line.split() for line in node.run(
        f"cd {FOLDER} && stat -c '%n %a' *").stdout.splitlines())
    values = dict(line.split(":", 1) for line in node.run(
        f"cd {FOLDER} && grep '' *").stdout.splitlines())
    return {name: (types[name], modes[name], values[name]) for name in values}


@pytest.mark.parametrize("given", [{}, OPA], ids=["default", "opa"])
def test_names_types_modes_and_values_are_those_of_stock(lab, given):
    for node in lab:
        node.run(f"modprobe ko2iblnd {lnet.options(given)}")
    ours, stock = map(parameters, lab)
    assert len(stock) == 27
    for added in ("pool_idle", "writer", "remote_invalidate", "max_send_sge",
                  "max_region_pages", "shared_receives", "netlink_family",
                  "slow_path_ms"):
        assert ours.pop(added)
    assert ours["require_privileged_port"] == ("int", "644", "-1")
    ours["require_privileged_port"] = "int", "644", "0"
    assert ours == stock


def test_a_value_out_of_range_is_named_with_its_range(lab):
    node = lab[1]
    node.run("dmesg -C; modprobe ko2iblnd peer_credits=256 retry_count=9 "
             "conns_per_peer=0")
    assert node.run(f"cd {FOLDER} && cat peer_credits retry_count "
                    "conns_per_peer").stdout.split() == ["255", "7", "1"]
    node.run("rmmod ko2iblnd")
    for bad in "tos=256", "ib_mtu=1500", "service=0", "timeout=soon":
        assert node.run(f"modprobe ko2iblnd {bad}", check=False).returncode
    log = node.run("dmesg").stdout
    for line in ("peer_credits=256 is outside its range, 8 to 255; using 255",
                 "retry_count=9 is outside its range, 0 to 7; using 7",
                 "tos=256 is outside its range, -1 to 255",
                 "ib_mtu is outside its range: 256, 512",
                 "service=0 is outside its range, 1 to 65535",
                 "timeout must be a number from 0 to 86400"):
        assert line in log


def test_service_mtu_ports_and_connection_count_reach_stock(lab):
    ours, stock = lab
    lnet.start(ours, service=2000, ib_mtu=1024, conns_per_peer=3)
    lnet.start(stock, service=2000, require_privileged_port=1)

    # Without the right to bind a low port, which the driver must not need.
    ours.run("setpriv --bounding-set -net_bind_service "
             f"lnetctl ping --timeout 20 {nid(stock)}")
    lst.prove(ours, nid(ours), stock, nid(stock), ["ping"])
    for node, other in (ours, stock), (stock, ours):
        assert [line.split()[-1] for line in lnet.conns(node)
                if nid(other) in line] == ["1024"] * 3

    events = Events(ours, "o2ib_conn_reject")
    ours.run(f"echo 0 > {FOLDER}/use_privileged_port && "
             f"lctl --net o2ib disconnect {nid(stock)}")
    assert not lnet.ping(ours, nid(stock))
    events.wait("o2ib_conn_reject", sent=0, reason="FATAL")


def sniff(node, sender):
    """Gives a call that returns the IP packet of the next whole SEND."""
    sniffer = node.spawn(["/usr/bin/python3", "-S", "-uc", f"""
import _socket as s
tap = s.socket(s.AF_PACKET, s.SOCK_DGRAM, s.htons(0x800))
print("ready")
while True:
    ip = tap.recv(8192)
    if s.inet_ntoa(ip[12:16]) == "{sender.address}" and ip[22:24] == \\
            (4791).to_bytes(2, "big") and ip[28] == 4:
        print(ip.hex())
        break"""])
    assert sniffer.readline() == "ready"
    return lambda: bytes.fromhex(sniffer.readline())


@pytest.mark.lab(adapter=False)
@pytest.mark.parametrize("other_sums", [
    pytest.param(0, id="stock"),
    pytest.param(1, id="new", marks=pytest.mark.lab(stock=[]))])
def test_our_checksums_are_sent_and_accepted(lab, other_sums):
    ours, other = lab
    lnet.start(ours, cksum=1)
    lnet.start(other, cksum=other_sums)
    packet = sniff(other, ours)
    lst.prove(ours, nid(ours), other, nid(other),
              ["ping", "brw read size=64K check=full",
               "brw write size=64K check=full"])
    # Behind the headers of IP, UDP and the transport. A wrong sum raises.
    assert wire.decode(packet()[40:]).checksum


@pytest.mark.lab(adapter=False)
def test_the_type_of_service_is_on_the_wire(lab):
    ours, stock = lab
    lnet.start(ours, tos=104)
    lnet.start(stock)
    packet = sniff(stock, ours)
    assert lnet.ping(ours, nid(stock))
    assert packet()[1] & ~3 == 104


def test_unequal_depths_connect_from_either_side(lab):
    ours, stock = lab
    events = Events(ours, "o2ib_conn_open")
    for node in lab:
        node.run("modprobe ko2iblnd && lnetctl lnet configure")
    # On Soft-RoCE stock cannot dial, or accept, deeper than 125.
    for our_depth, stock_depth, diallers in (
            (255, 8, lab), (8, 125, lab), (128, 32, lab), (33, 32, lab),
            (8, 255, [ours])):
        for node, depth in (ours, our_depth), (stock, stock_depth):
            node.run(f"lnetctl net add --net o2ib --if eth1 "
                     f"--peer-credits {depth}")
        for dialler in diallers:
            other = stock if dialler is ours else ours
            events.clear()
            assert lnet.ping(dialler, nid(other))
            assert events.wait("o2ib_conn_open", dialled=int(dialler is ours))[
                "depth"] == min(our_depth, stock_depth)
            ours.run("lctl --net o2ib disconnect")
        for node in lab:
            node.run("lnetctl net del --net o2ib")
