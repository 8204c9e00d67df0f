# SPDX-License-Identifier: GPL-2.0
"""o2ibctl doctor."""
import json
import shlex
import subprocess

import pytest

from helpers.wait import until
from labkit import host
from peer import load, wire
from peer.wire import End

pytest_plugins = ["peer.rig"]

NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
# Two adapters on one switch, which is a bridge on the guest's own link.
TWO_RAILS = """set -e
rdma link delete rxe0
ip address flush dev eth1
ip link set eth1 down name uplink
ip link add switch up arp off type bridge
ip link set uplink master switch up
rail() {
    ip link add $2 mtu 9000 type veth peer name cable$1 mtu 9000
    ip link set cable$1 master switch up
    ip address add $3/24 dev $2
    ip link set $2 up
    rdma link add rxe$1 type rxe netdev $2
}
rail 0 eth1 192.0.2.2
rail 1 rail.2 192.0.2.102
"""


class Report(dict):
    def at(self, level, check=None):
        return [each for each in self["findings"] if each["level"] == level
                and check in (None, each["check"])]

    def says(self, level, check, words):
        return any(words in f"{each['finding']} {each['advice']}"
                   for each in self.at(level, check))

    def cure(self, node):
        node.run(" && ".join(command for each in self["findings"]
                             for command in each["commands"]))


def doctor(node, prefix=""):
    result = node.run(f"{prefix} o2ibctl doctor --json", check=False)
    report = Report(json.loads(result.stdout))
    print(*map(str, report["findings"]), "", sep="\n")
    assert report["problems"] == len(report.at("problem"))
    assert result.returncode == bool(report["problems"]) != report["ok"]
    return report


def pretending(files):
    """A prefix under which each folder holds only these files."""
    script = "set -e"
    for folder, contents in files.items():
        script += f"; mount -t tmpfs none {folder}"
        for name, text in contents.items():
            path = f"{folder}/{name}"
            script += (f"; mkdir -p {path.rpartition('/')[0]}"
                       f"; echo {shlex.quote(text)} > {path}")
    return "unshare -m sh -c " + shlex.quote(script + '; exec "$@"') + " -"


def test_usage():
    host.call("make", "-s", "tools")
    program = host.CHECKOUT / "build/bin/o2ibctl"
    assert "Examples:" in host.call(program, "doctor", "--help")
    done = subprocess.run([program, "doctor", "now"], capture_output=True,
                          text=True)
    assert done.returncode == 2 and "'now'" in done.stderr


def test_a_sound_node_with_and_without_the_driver(lab):
    node = lab[1]
    report = doctor(node)
    assert report["ok"] and not report["warnings"]
    assert report["loaded_module"]["driver"] is None
    assert report["next_module"]["driver"] == "this"
    assert report.says("ok", "address", "eth1 has 192.0.2.1/24, on rxe0/1")
    assert report.says("ok", "mtu", "MTU 9000, and rxe0/1 is at 4096")
    assert report.says("note", "recorder", "no flight recorder")
    by_verbs = report.at("ok", "limits")

    node.run("o2ibctl load --listen eth1")
    report = doctor(node)
    assert report["findings"] == report.at("ok")
    assert report.says("ok", "module", "would load the same")
    assert report.says("ok", "interface", "192.0.2.1@o2ib999 is up")
    assert report.says("ok", "recorder", "is on")
    assert report.at("ok", "limits") == by_verbs != []

    node.run("cp $(command -v o2ibctl) /run")
    report = doctor(node, f"PATH=/run:/usr/bin {NOBODY}")
    assert report["ok"] and report["loaded_module"]["driver"] == "this"
    assert report.at("ok", "limits") == by_verbs
    assert report.says("note", "recorder", "as root")


@pytest.mark.soak
def test_arp_from_the_wrong_rail(spent_lab, rig):
    """Is ARP answering from the wrong rail?"""
    peer, node = spent_lab
    node.run(TWO_RAILS)
    rig.start()
    node.run("o2ibctl load --listen rail.2")
    first, second = node.run(
        "cat /sys/class/net/{eth1,rail.2}/address").stdout.split()

    def answering():
        """The hardware addresses that answer ARP for the second rail."""
        text = peer.run("busybox arping -b -c 2 -w 3 -I eth1 192.0.2.102",
                        check=False).stdout
        return {mac for mac in (first, second) if mac in text.lower()}

    assert answering() == {first, second}
    peer.run(f"ip neighbour replace 192.0.2.2 lladdr {first} dev eth1")
    # Soft-RoCE drops what comes to the wrong rail. InfiniBand delivers this.
    for _ in range(2):
        rig.refused(rig.hello(dst=End(wire.nid("192.0.2.102", load.NET), 0)))
    text = node.run("o2ibctl doctor", check=False).stdout
    print(text)
    assert "PROBLEM  arp" in text and max(map(len, text.splitlines())) <= 80
    report = doctor(node)
    assert report.says("problem", "arp", "eth1 answers ARP for 192.0.2.102")
    assert report.says("problem", "route", "192.0.2.102 leave by eth1")
    assert report.says("warning", "wrong_nid", "2 requests for 192.0.2.102"
                       "@o2ib999 arrived at 192.0.2.2 on rxe0")
    assert report.says("warning", "wrong_nid", "reached the wrong rail")

    report.cure(node)
    report = doctor(node)
    assert report["ok"] and len(report.at("ok", "arp")) == 2
    assert answering() == {second}
    peer.run("ip neighbour flush dev eth1 nud all")
    for address in "192.0.2.2", "192.0.2.102":
        peer.run(f"o2ibctl load {address} --op put --size 8K --count 1")


@pytest.mark.soak
def test_stray_requests_are_told_apart_and_bounded(rig):
    rig.start()
    for last in range(10, 20):
        rig.refused(rig.hello(dst=End(wire.nid(f"192.0.2.{last}", 0), 0)))
    rig.refused(rig.hello(dst=End(wire.nid(rig.driver.address, 5), 0)))
    report = doctor(rig.driver)
    assert report["ok"] and len(report.at("warning", "wrong_nid")) == 8
    assert report.says("warning", "wrong_nid", "the network is not")
    assert report.says("warning", "wrong_nid", "does not have that address")
    assert report.says("note", "wrong_nid", "3 earlier requests")


@pytest.mark.soak
def test_mtus_links_and_addresses(spent_lab):
    node = spent_lab[2]
    node.run(TWO_RAILS + "ip link set rail.2 mtu 1500")
    report = doctor(node)
    assert report.says("problem", "mtu", "rail.2 carries 1024, and eth1 4096")
    assert report.says("note", "mtu", "4192 or more")
    node.run("ip address flush dev rail.2 && "
             "ip address add 198.51.100.2/24 dev rail.2 && "
             "echo options ko2iblnd ib_mtu=2048 > /etc/modprobe.d/test.conf")
    report = doctor(node)
    assert report.says("warning", "mtu", "rails differ")
    assert report.says("note", "arp", "another subnet")
    problem, = report.at("problem")
    assert "ib_mtu is 2048, but rail.2 carries only 1024" in problem["finding"]

    # A rail that the driver does not use may be as it likes.
    node.run("o2ibctl load --listen eth1 && ip link set rail.2 down")
    assert doctor(node)["ok"]
    node.run("ip link set cable0 down")
    until(lambda: doctor(node).says("problem", "interface", "is down"),
          "the interface is not down")
    assert doctor(node).says("problem", "port", "Check the cable")
    node.run("o2ibctl load --stop")
    assert doctor(node).says("problem", "port", "rail.2 on it is down")
    node.run("ip address flush dev eth1 && ip address flush dev rail.2")
    assert doctor(node).says("problem", "address", "no RDMA port has")
    node.run("rdma link delete rxe0 && rdma link delete rxe1")
    assert doctor(node).says("problem", "device", "no RDMA device")


@pytest.mark.soak
def test_parameters(lab):
    node = lab[1]
    node.run("echo options ko2iblnd max_region_pages=16 peer_credits=64 "
             "credits=32 > /etc/modprobe.d/test.conf")
    for step in "true", "modprobe ko2iblnd":
        node.run(step)
        report = doctor(node)
        assert report.says("problem", "limits", "rxe0 holds 64.0 KiB")
        assert report.says("warning", "limits", "caps peer_credits of 64")
    node.run("echo options ko2iblnd peer_credits=8 peer_credits=16 "
             "> /etc/modprobe.d/test.conf")
    warning, = doctor(node).at("warning", "module")
    assert warning["finding"] == \
        "peer_credits is 64, but modprobe would ask for 16"

    node.run("rmmod ko2iblnd ko2iblnd_trace && rm /etc/modprobe.d/test.conf "
             "&& modprobe ko2iblnd_trace recorder_kib=0 && modprobe ko2iblnd")
    assert doctor(node).says("warning", "recorder", "is off")


@pytest.mark.soak
@pytest.mark.lab(stock=[2], lustre="2.17")
def test_stock(lab):
    ours, stock = lab
    stock.run("modprobe ko2iblnd peer_credits=126")
    report = doctor(stock)
    assert report.says("ok", "module", "stock's driver 2.8.0")
    assert report.says("problem", "limits", "126, but rxe0 allows 125")
    assert "is stock's" in stock.run("o2ibtop --count 1", check=False).stderr

    stock.run("cp $(modinfo -n ko2iblnd) /shared/stock.ko")
    ours.run("modprobe -a lnet rdma_cm && insmod /shared/stock.ko")
    report = doctor(ours)
    assert (report["loaded_module"]["driver"],
            report["next_module"]["driver"]) == ("stock", "this")
    assert report.says("warning", "module", "but modprobe would load this")


@pytest.mark.soak
def test_what_the_lab_lacks_is_read_from_sysfs(lab):
    node = lab[1]
    port = "mlx5_0/ports/1"
    report = doctor(node, pretending({
        "/sys/class/infiniband": {
            f"{port}/state": "2: INIT", f"{port}/phys_state": "5: LinkUp",
            f"{port}/link_layer": "InfiniBand",
            f"{port}/gids/0": "fe80:0000:0000:0000:0002:c903:00a1:b2c3",
            "mlx5_1/ports/1/state": "1: DOWN\33[2J"},
        "/sys/class/net": {
            "eth1/mtu": "2044",
            "eth1/address": "80:00:02:08:fe:80:00:00:00:00:00:00:"
                            "00:02:c9:03:00:a1:b2:c3"},
        "/sys/module": {"mlx_compat/initstate": "live",
                        "in_kernel_ko2iblnd/initstate": "live"}}))
    assert report.says("ok", "address", "eth1 has 192.0.2.1/24, on mlx5_0/1")
    assert report.says("problem", "port", "no subnet manager")
    assert report.says("note", "port", "mlx5_1/1 is DOWN?[2J and has no IPv4")
    assert report.says("note", "limits", "cannot open mlx5_0")
    assert report.says("warning", "stack", "from MOFED or DOCA")
    assert report["loaded_module"]["name"] == "in_kernel_ko2iblnd"

    report = doctor(node, pretending({"/sys/module": {
        "ko2iblnd/initstate": "live", "ko2iblnd/srcversion": "0LD",
        "ko2iblnd/parameters/pool_idle": "60"}}))
    assert report.says("warning", "module", "[0LD] is loaded, but")
    assert doctor(node, pretending({"/lib/modules": {}})).says(
        "problem", "module", "finds none")


def test_an_install_hook_is_followed_or_named(lab):
    def with_hook(hook, device):
        return doctor(lab[1], pretending({
            "/sys/class/infiniband": {f"{device}/ports/1/state": "1: DOWN"},
            "/etc/modprobe.d": {"test.conf": (
                f"alias ko2iblnd-opa ko2iblnd\ninstall ko2iblnd {hook}\n"
                "options ko2iblnd-opa peer_credits=32")}}))

    lab[1].run("modprobe ko2iblnd")
    lustres, words = "/usr/sbin/ko2iblnd-probe", "would ask for 32"
    assert with_hook(lustres, "hfi1_0").says("warning", "module", words)
    assert not with_hook(lustres, "mlx5_0").at("warning", "module")
    report = with_hook("/site/load", "hfi1_0")
    assert report.says("note", "module", "would run '/site/load'")
    assert not report.at("ok", "module")


def test_stock_under_its_other_name_counts_as_loaded(lab):
    lab[1].run("modprobe ko2iblnd_trace")
    prefix = pretending({"/sys/module": {
        "in_kernel_ko2iblnd/initstate": "live"}})
    said = lab[1].run(f"{prefix} o2ibctl status", check=False)
    assert "is stock's" in said.stderr
    said = lab[1].run(f"{prefix} o2ibtop --json --count 1 --interval 0.1")
    assert json.loads(said.stdout)["driver_loaded"]
