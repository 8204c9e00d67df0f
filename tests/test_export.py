# SPDX-License-Identifier: GPL-2.0
"""o2ibctl export, and what ships with it for monitoring."""
import contextlib
import json
import os
import random
import re
import select
import shutil
import signal
import socket
import subprocess

import pytest
import yaml

from helpers import filesystem, lnet, load, prometheus, status
from helpers.prometheus import MONITORING, RULES, samples
from helpers.rows import (CONNS, COUNTERS, IFACES, LATENCIES, LOCAL, PEERS,
                          VALUES, link_with_rows, row)
from helpers.wait import until
from labkit import host
from peer import load as scripted, wire
from peer.wire import Type

pytest_plugins = ["peer.rig"]

O2IBCTL = host.CHECKOUT / "build/bin/o2ibctl"
NID = 'nid="192.0.2.1@o2ib"'
GET = "GET /metrics HTTP/1.1\r\nHost: node\r\n\r\n"
CLIENTS_MAX = 64
PORT = "class/infiniband/rxe0/ports/1"
RETRIES = f"{PORT}/hw_counters/completer_retry_err"
EVICTIONS = "fs/lustre/obdfilter/lab-OST0000/eviction_count"
PEER_CLOSED, REJECTED, TRANSPORT_ERROR = 4, 6, 13


def peers(count):
    return [row(PEERS, peer_nid=wire.nid("10.0.0.0", 0) + n, connections=1)
            for n in range(count)]


def closed(address, seconds, cause=TRANSPORT_ERROR, connections=0,
           counters={"connections_lost": 1}, **more):
    return row(PEERS, peer_nid=wire.nid(address, 0), last_close=cause,
               last_close_age_seconds=seconds * 10**9, counters=counters,
               connections=connections, **more)


def family(page, name):
    return {series[len(name):]: value for series, value in page.items()
            if series.startswith(name + "{")}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The exporter, with rows from a file in place of the driver's."""
    return link_with_rows("o2ibctl", tmp_path_factory.mktemp("export"),
                          "-Wl,--wrap=fopen,--wrap=opendir,--wrap=ioctl",
                          "tests/doubles/sysfs_root.c",
                          "tests/doubles/ethtool.c")


class Exporter:
    def __init__(self, program, folder, stack):
        self.program, self.stack = program, stack
        self.file = folder / "rows"
        self.env = {"ROWS": self.file, "SYSFS": folder / "sys",
                    "O2IB_HOSTS": folder / "hosts",
                    "O2IB_GROUPS": folder / "groups"}
        self.site("", "")

    def site(self, hosts, groups):
        self.env["O2IB_HOSTS"].write_text(hosts)
        self.env["O2IB_GROUPS"].write_text(groups)

    def sysfs(self, values):
        for name, value in values.items():
            path = self.env["SYSFS"] / name
            path.parent.mkdir(parents=True, exist_ok=True)
            (path.parent / "new").write_text(f"{value}\n")
            (path.parent / "new").rename(path)

    def has(self, *rows):
        self.file.with_suffix(".new").write_text("".join(rows))
        self.file.with_suffix(".new").rename(self.file)

    def start(self, *options):
        self.process = self.stack.enter_context(subprocess.Popen(
            [self.program, "export", *options], env=self.env,
            text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.stack.callback(self.process.kill)
        return self.process

    def page(self, *options):
        return samples(self.start("--textfile", "-", *options)
                       .communicate()[0])

    def serve(self, *options):
        line = self.start("--listen", "0", *options).stdout.readline()
        self.port = int(re.fullmatch(
            r"serving http://127\.0\.0\.1:(\d+)/metrics\n", line)[1])

    def connect(self, data=b""):
        client = self.stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        client.settimeout(30)
        client.connect(("127.0.0.1", self.port))
        with contextlib.suppress(ConnectionError):
            client.sendall(data)
        return client

    def ask(self, request=GET):
        with self.connect(request.encode()).makefile("rb") as response:
            head, _, body = response.read().decode().partition("\r\n\r\n")
        return int(head.split()[1]), body


@pytest.fixture
def exporter(program, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Exporter(program, tmp_path, stack)


def hung_up(client, seconds=0):
    """Whether the server has ended it, whatever is still unread."""
    poll = select.poll()
    poll.register(client, select.POLLRDHUP)
    return bool(poll.poll(seconds * 1000))


def test_wrong_usage_is_named(program, tmp_path):
    def run(arguments):
        return subprocess.run([O2IBCTL, "export", *arguments.split()],
                              capture_output=True, text=True, timeout=30)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, code, named in (
                ("now", 2, "'now'"), ("--listen 65536", 2, "'65536'"),
                ("--listen node:1", 2, "'node:1'"), ("--listen :1", 2, "':1'"),
                ("--listen ::1", 2, "'::1'"), ("--peers 250001", 2, "250000"),
                ("--interval 5", 2, "--textfile"), ("--match *", 2, "--peers"),
                ("--listen 0 --textfile -", 2, "not both"),
                (f"--textfile {tmp_path}/no/file --interval 1", 1, "no/file"),
                (f"--listen {taken.getsockname()[1]}", 1, "in use")):
            done = run(arguments)
            assert done.returncode == code and named in done.stderr, arguments
            assert done.stderr.count("\n") == 1
    assert "Examples:" in run("--help").stdout


def test_every_counter_has_a_series_in_base_units(exporter):
    counts = {name: 1000 + n for n, name in enumerate(COUNTERS)}
    exporter.has(row(IFACES, counters=counts))
    page = exporter.page()
    for name, count in counts.items():
        if name.startswith("health_"):
            series = f'health_reports_total{{{NID},status="{name[7:].upper()}"'
        elif name.endswith("_ns"):
            series, count = f"{name[:-3]}_seconds_total{{{NID}", count / 1e9
        else:
            series = f"{name}_total{{{NID}"
        assert page[series + "}"] == count


def test_connections_are_summed_and_have_no_labels(exporter):
    def conn(**values):
        return row(CONNS, qp_num=4242, peer_nid=LOCAL + 1, **values)

    exporter.has(
        row(IFACES, device='a"b\\'), row(IFACES, LOCAL + 9), *peers(1),
        conn(state=3, short_of=0, short_for_seconds=7 * 10**9, memory_bytes=5),
        conn(state=3, short_of=0, short_for_seconds=10**9, memory_bytes=6),
        conn(state=2, oldest_age_seconds=25 * 10**8),
        conn(state=4, held_for_seconds=6 * 10**9))
    page = exporter.page()
    assert {
        f"ni_connections{{{NID}}}": 2, f"ni_connecting{{{NID}}}": 1,
        'ni_connections{nid="192.0.2.10@o2ib"}': 0,
        f"ni_memory_bytes{{{NID}}}": 11,
        f"ni_oldest_message_seconds{{{NID}}}": 2.5,
        f"ni_longest_hold_seconds{{{NID}}}": 6,
        f'ni_longest_shortage_seconds{{{NID},of="send_credit"}}': 7,
        f'ni_longest_shortage_seconds{{{NID},of="region"}}': 0,
        f'ni_info{{{NID},device="a\\"b\\\\"}}': 1}.items() <= page.items()
    assert not re.search("4242|peer_nid|link_age", str(page))


def test_peers_are_capped_and_those_with_faults_come_first(exporter):
    def shown(*options):
        page = exporter.page(*options)
        return set(re.findall(r'peer_nid="(.*?)@', str(page))), \
            page["peers_omitted"]

    rng = random.Random(1)
    rows = peers(10_000) + peers(5) + [row(
        PEERS, peer_nid=wire.nid("10.9.9.9", 0), counters={"timeouts": 1})]
    for _ in range(2):
        rng.shuffle(rows)
        exporter.has(row(IFACES), *rows)
        assert shown("--peers", "3") == \
            ({"10.9.9.9", "10.0.0.0", "10.0.0.1"}, 9998)
    assert shown("--peers", "2", "--match", "10.0.[3-4].*") == \
        ({"10.0.3.0", "10.0.3.1"}, 510)


def chosen(page):
    return set(re.findall(r'peer_nid="(.*?)@',
                          str(family(page, "peer_connections"))))


def test_peers_are_chosen_by_trouble_and_then_by_traffic(exporter):
    rng = random.Random(1)
    sizes = rng.sample(range(1, 1000), 50)
    rows = [closed(f"10.0.0.{n}", 5 if n % 9 == 8 else 5000, counters={
        "connections_lost": 1, rng.choice(("sent_bytes", "received_bytes")):
        size << 20}) for n, size in enumerate(sizes)]
    order = sorted(range(50), key=lambda n: (n % 9 != 8, -sizes[n]))
    exporter.has(row(IFACES), row(PEERS, peer_nid=LOCAL, connections=1), *rows)
    for count in 1, 5, 6, 30:
        assert chosen(exporter.page("--peers", str(count))) == \
            {f"10.0.0.{n}" for n in order[:count]}


@pytest.mark.soak
def test_a_running_exporter_follows_traffic_and_the_sites_files(exporter):
    def scrape():
        return samples(exporter.ask()[1])

    exporter.has(
        row(IFACES), closed("10.0.0.1", 5000, counters={"sent_bytes": 10**15}),
        closed("10.0.0.2", 5000, rising={"sent_messages": 1}))
    exporter.serve("--peers", "1")
    page = scrape()
    assert chosen(page) == {"10.0.0.1"} and not family(page, "peer_info")
    exporter.site("10.0.0.2 cn2\n192.0.2.1 oss1\n", '10.* a"b\\c\n')
    until(lambda: chosen(scrape()) == {"10.0.0.2"}, "the old hog stays")
    until(lambda: family(scrape(), "peer_info") == {
        f'{{{NID},peer_nid="10.0.0.2@o2ib",peer_host="cn2",'
        'peer_group="a\\"b\\\\c"}': 1}, scrape)
    assert scrape()[f'ni_host_info{{{NID},ni_host="oss1"}}'] == 1


def test_a_peer_is_named_only_for_a_fresh_fault(exporter):
    failures = {"connect_failures": 1}
    exporter.site(f"10.0.0.1 {'h' * 100}\n", "10.0.0.1 " + '\\' * 63)
    exporter.has(
        row(IFACES), row(IFACES, LOCAL + 9), *peers(1), closed("10.0.0.1", 7),
        closed("10.0.0.2", 9, REJECTED, counters=failures),
        closed("10.0.0.3", 601), closed("10.0.0.4", 1, PEER_CLOSED),
        closed("10.0.0.5", 1, REJECTED),
        closed("10.0.0.6", 1, REJECTED, connections=1, counters=failures),
        closed("10.0.0.7", 1, counters={}))
    page = exporter.page()
    assert family(page, "ni_faulted_peers") == \
        {f"{{{NID}}}": 2, '{nid="192.0.2.10@o2ib"}': 0}
    assert family(page, "peer_fault_age_seconds") == {
        f'{{{NID},peer_nid="10.0.0.1@o2ib",peer_host="{"h" * 100}",'
        'peer_group="' + "\\" * 126 + '",cause="transport_error"}': 7,
        f'{{{NID},peer_nid="10.0.0.2@o2ib",cause="rejected"}}': 9}


def test_a_slow_peer_is_named_and_comes_first(exporter):
    def paced(number, pace, seconds, **more):
        return row(PEERS, peer_nid=wire.nid(f"10.0.0.{number}", 0), pace=pace,
                   pace_age_seconds=seconds * 10**9, connections=1, **more)

    exporter.has(row(IFACES), paced(1, 0, 0, counters={"sent_bytes": 1 << 30}),
                 paced(2, 3, 31), paced(3, 2, 1), paced(4, 4, 1))
    page = exporter.page("--peers", "2")
    assert chosen(page) == {"10.0.0.3", "10.0.0.4"}
    assert family(page, "peer_slow") == \
        {f'{{{NID},peer_nid="10.0.0.3@o2ib",pace="stalling"}}': 1}
    assert list(family(page, "ni_slow_peers").values()) == [0, 1, 0, 1]


def test_thousands_of_faults_are_counted_and_few_are_named(exporter):
    exporter.site("", "".join(f"10.0.{n}.[0-{n}] r{n}\n" for n in range(19)))
    exporter.has(row(IFACES), closed("10.0.0.0", 9, times=5000),
                 closed("10.9.9.9", 1))
    page = exporter.page()
    assert page[f"ni_faulted_peers{{{NID}}}"] == 5001
    assert family(page, "group_faulted_peers") == \
        {f'{{{NID},peer_group="r{n}"}}': n + 1 for n in range(9, 19)}
    assert sorted(family(page, "peer_fault_age_seconds").values()) == \
        [1] + [9] * 9


def test_the_ports_counters_and_lustres_evictions(exporter):
    counters = {
        "hw_counters/packet_seq_err": "retry", "counters/symbol_error": "link",
        "counters/port_xmit_discards": "discard",
        "counters/port_xmit_wait": "pause",
        "hw_counters/rp_cnp_handled": "ecn",
        "hw_counters/np_ecn_marked_roce_packets": "ecn",
        "hw_counters/out_of_buffer": "not_ready"}
    exporter.sysfs({f"{PORT}/{name}": n for n, name in enumerate(counters)})
    exporter.sysfs({EVICTIONS: 3, 'fs/lustre/mdt/a"\nb/eviction_count': 0,
                    "fs/lustre/mdt/old/num_exports": 1})
    exporter.has(row(IFACES, port=1), row(IFACES, LOCAL + 9, port=2))
    page = exporter.page()
    assert family(page, "port_events_total") == {
        f'{{{NID},device="rxe0",port="1",kind="{kind}",'
        f'counter="{name.split("/")[1]}"}}': n
        for n, (name, kind) in enumerate(counters.items())}
    assert family(page, "target_evictions_total") == \
        {'{target="lab-OST0000"}': 3, '{target="a\\"?b"}': 0}
    assert page["port_counters_up"] == 1


def test_an_ethernet_ports_pauses_and_discards(exporter):
    exporter.env["ETHTOOL"] = ("rx_packets rx_prio3_pause tx_pause_ctrl_phy "
                               f"rx_prio3_pause_duration {'x' * 32} "
                               "rx_discards_phy")
    exporter.sysfs({f"{PORT}/gid_attrs/ndevs/0": "ens1",
                    f"{PORT[:-1]}2/gid_attrs/ndevs/0": "gone"})
    exporter.has(row(IFACES, port=1), row(IFACES, LOCAL + 9, port=2))
    assert family(exporter.page(), "port_events_total") == {
        f'{{{NID},device="rxe0",port="1",kind="{kind}",counter="{name}"}}':
        value for kind, name, value in (("pause", "rx_prio3_pause", 101),
                                        ("pause", "tx_pause_ctrl_phy", 102),
                                        ("discard", "rx_discards_phy", 105))}


@pytest.mark.soak
def test_an_adapter_that_hangs_costs_only_its_counters(exporter):
    exporter.sysfs({f"{PORT}/hw_counters/packet_seq_err": 1})
    os.mkfifo(exporter.env["SYSFS"] / PORT / "hw_counters/out_of_buffer")
    exporter.has(row(IFACES, port=1))
    page = exporter.page()
    assert (page["port_counters_up"], page[f"ni_up{{{NID}}}"]) == (0, 1)
    assert not family(page, "port_events_total")


def with_everything(exporter):
    exporter.site("10.0.0.1 cn1\n", "10.* rack1\n")
    exporter.sysfs({RETRIES: 0, EVICTIONS: 0,
                    f"{PORT}/counters/port_xmit_wait": 0})
    whole = row(LATENCIES, **dict.fromkeys(VALUES[LATENCIES][1:], 1))
    exporter.has(closed("10.0.0.1", 0), whole, *(
        row(command, **dict.fromkeys(keys, 1))
        for command, keys in VALUES.items()))


def test_the_manual_lists_every_family(exporter):
    with_everything(exporter)
    families = {re.sub(r"(_bucket|_sum|_count)?(\{.*)?$", "", series)
                for series in exporter.page("--peers", "1")}
    manual = (host.CHECKOUT / "docs/monitoring.md").read_text()
    assert families <= set(re.findall(r"`(\w+)`", manual))


def test_a_textfile_is_replaced_whole(exporter, tmp_path):
    folder = tmp_path / "collector"
    folder.mkdir()
    file = folder / "o2ib.prom"
    assert exporter.start("--textfile", file).wait() == 1
    assert samples(file.read_text()) == {"driver_up": 0}

    process = exporter.start("--textfile", file, "--interval", "1")
    with file.open() as old:
        for count in 1, 2:
            exporter.has(row(IFACES, counters={"timeouts": count}))
            until(lambda: f"timeouts_total{{{NID}}} {count}\n"
                  in file.read_text(), "no new file")
        assert samples(old.read()) == {"driver_up": 0}
    process.terminate()
    assert process.wait(30) == 0 and os.listdir(folder) == ["o2ib.prom"]


def test_only_the_page_is_served(exporter):
    exporter.has(row(IFACES))
    exporter.serve()
    code, page = exporter.ask()
    assert code == 200 and samples(page) == exporter.page()
    assert exporter.ask(GET.replace("GET", "HEAD")) == (200, "")
    assert exporter.ask(GET.replace("GET", "DELETE"))[0] == 405
    code, text = exporter.ask(GET.replace("metrics", "<b>"))
    assert code == 404 and "<b>" not in text


def test_rude_clients_change_nothing(exporter):
    exporter.has(row(IFACES))
    exporter.serve()
    rng = random.Random(1)
    for request in (b"GET /" + b"a" * 100_000,
                    b"GET /metrics HTTP/1.1\r\n" + b"a: b\r\n" * 10_000,
                    b"POST / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n"):
        assert hung_up(exporter.connect(request), 30)
    for _ in range(300):
        request = bytearray(GET.encode())
        for _ in range(rng.randrange(4)):
            request[rng.randrange(len(request))] = rng.randrange(256)
        exporter.connect(request[:rng.choice((None, 20))]).close()
    assert exporter.ask()[0] == 200
    exporter.process.terminate()
    assert exporter.process.wait(30) == 0


@pytest.mark.parametrize("sent", ["", "GET /met", GET],
                         ids=["silent", "unfinished", "unread"])
def test_a_crowd_of_slow_clients_cannot_keep_a_scrape_out(exporter, sent):
    # The page is larger than the sockets' buffers.
    exporter.has(row(IFACES), *peers(10_000))
    exporter.serve("--peers", "10000")
    crowd = [exporter.connect(sent.encode()) for _ in range(4 * CLIENTS_MAX)]
    code, page = exporter.ask()
    assert code == 200 and page.count("\nlustre_o2ib_peer_connections{") \
        == 10_000
    assert not hung_up(crowd[-1]), "the scrape had to wait for a deadline"
    assert sum(not hung_up(client) for client in crowd) <= CLIENTS_MAX


def test_a_client_that_drips_or_never_reads_has_a_deadline(exporter):
    exporter.has(row(IFACES), *peers(10_000))
    exporter.serve("--peers", "10000")
    deaf = exporter.connect(GET.encode())
    dripping = exporter.connect(b"GET /metrics HTTP/1.1\r\nSlow: ")

    def dropped():
        with contextlib.suppress(ConnectionError):
            dripping.send(b"z")
        return hung_up(dripping)

    until(dropped, "it may drip for ever")
    assert hung_up(deaf, 30)


@pytest.mark.skipif(not shutil.which("systemd-analyze"),
                    reason="this host has no systemd")
def test_the_unit_is_valid_and_confined(program, tmp_path):
    unit = tmp_path / "o2ib-exporter.service"
    unit.write_text((MONITORING / unit.name).read_text().replace(
        "ExecStart=o2ibctl", f"ExecStart={O2IBCTL}"))
    assert unit.name not in subprocess.run(
        [host.program("systemd-analyze"), "verify", "--man=no", unit],
        capture_output=True, text=True, check=True).stderr
    host.call("systemd-analyze", "security", "--offline=true",
              "--threshold=15", unit)


QUIET = dict.fromkeys(
    ("rejects_sent_total", "rejects_received_total", "connect_races_total",
     "connections_opened_total", "connections_lost_total",
     "connect_failures_total", "sent_messages_total",
     "received_messages_total", "ni_faulted_peers"), "0x20")
FAULT = 'peer_fault_age_seconds,peer_nid="10.0.0.1@o2ib",cause='
RETRY = 'port_events_total,kind="retry",counter="packet_seq_err"'
BURST = "0x8 500x11"
# The series, a sample a minute, and the alert that fires after 15 minutes.
ALERTS = [
    ({"ni_up": "1x12 0x7"}, "O2ibInterfaceDown"),
    ({"ni_up": "1x14 0 1"}, None),
    ({"timeouts_total": "0x12 1x7"}, "O2ibTimeouts"),
    ({"timeouts_total": "0x3 9x9 0x7"}, None),
    ({"rejects_sent_total": "0+2x20"}, "O2ibRejects"),
    ({"rejects_received_total": "0+2x20"}, "O2ibRejects"),
    ({"rejects_sent_total": BURST}, None),
    ({"rejects_sent_total": "0+9x20", "connect_races_total": "0+3x20",
      "connections_opened_total": "0+7x20"}, None),
    ({"connections_lost_total": "0+7x20"}, "O2ibReconnects"),
    ({"connect_failures_total": "0+7x20"}, "O2ibReconnects"),
    ({"connect_failures_total": "0+5x20"}, None),
    ({"connections_lost_total": "0x8 50x11"}, None),
    ({"connections_lost_total": "0x12 5000x7"}, "O2ibManyPeersLost"),
    ({"ni_faulted_peers": "0x12 11x7", FAULT + '"timeout"': "_x13 1+60x6"},
     "O2ibManyPeersLost"),
    ({"ni_faulted_peers": "0x12 1x7", FAULT + '"timeout"': "_x13 1+60x6"},
     "O2ibPeerLost"),
    ({"ni_faulted_peers": "0x7 1x12", FAULT + '"timeout"': "_x8 1+60x9"},
     None),
    ({"ni_faulted_peers": "0x12 1x7", FAULT + '"link_down"': "_x13 1+60x6"},
     None),
    ({'target_evictions_total,target="a"': "4x12 5x7"}, "O2ibEviction"),
    ({'peer_slow,peer_nid="a",pace="slow"': "_x14 1"}, "O2ibPeerSlow"),
    ({'peer_slow,peer_nid="a",pace="slow"': "_x14 1",
      'ni_slow_peers,pace="starved"': "0x13 1 0"}, "O2ibNodeStarved"),
    ({'target_evictions_total,target="a"': "4x20"}, None),
    ({RETRY: "0+300x20", "sent_messages_total": "0+9000x20"},
     "O2ibPacketLoss"),
    ({RETRY: "0+300x20", "received_messages_total": "0+900000x20"}, None),
    ({RETRY: "0x12 9x7", 'port_events_total,kind="pause"': "0+900x20"}, None),
    ({'ni_longest_shortage_seconds,of="send_credit"': "0x14 6"},
     "O2ibCreditStarvation"),
    ({'ni_longest_shortage_seconds,of="reserved_credit"': "4x20",
      'ni_longest_shortage_seconds,of="region"': "9x20"}, None),
    ({"ni_longest_hold_seconds": "0x14 6"}, "O2ibMessagesHeld"),
    ({"ni_longest_hold_seconds": "4x20"}, None),
    ({"pool_growth_failures_total": "0x12 1x7"}, "O2ibPoolFailures"),
    ({"registration_failures_total": "0x12 1x7"}, "O2ibPoolFailures"),
    ({"pool_buffer_growth_failures_total": "0x12 1x7"}, "O2ibPoolFailures"),
    ({"pool_receive_shortages_total": "0+9x20",
      "pool_send_buffer_waits_total": "0+9x20"}, None),
    ({"pool_growth_failures_total": "3x20"}, None),
    ({"driver_up": "1x5 0x14"}, "O2ibDriverGone"),
    ({"driver_up": "0x20"}, None),
]


def test_each_alert_fires_on_its_fault_and_on_nothing_else(tmp_path):
    def scenario(series, alert):
        return {
            "name": str(series), "interval": "1m",
            "input_series": [
                {"series": re.sub(r"^(\w+)(.*)", rf"lustre_o2ib_\1{{{NID}\2}}",
                                  name), "values": values}
                for name, values in {**QUIET, **series}.items()],
            "promql_expr_test": [{
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": "15m",
                "exp_samples": [{"labels": f'{{alertname="{alert}"}}',
                                 "value": 1}] if alert else []}]}

    group, = yaml.safe_load(RULES.read_text())["groups"]
    assert {rule["alert"] for rule in group["rules"]} == \
        {alert for _, alert in ALERTS if alert}
    (tmp_path / "test.yml").write_text(json.dumps({
        "rule_files": [str(RULES)],
        "tests": [scenario(*each) for each in ALERTS]}))
    host.call("promtool", "check", "rules", "--lint-fatal", RULES)
    host.call("promtool", "test", "rules", tmp_path / "test.yml")


def summaries(server):
    return {each["labels"]["alertname"]: each["annotations"]["summary"]
            for each in server.get("alerts")["alerts"]
            if each["state"] == "firing"}


@pytest.mark.soak
def test_a_real_prometheus_has_an_answer_for_each_panel(exporter, tmp_path):
    with_everything(exporter)
    exporter.serve("--peers", "5")
    target = f"127.0.0.1:{exporter.port}"
    with prometheus.Prometheus(tmp_path, target) as server:
        until(lambda: server.query("count_over_time(lustre_o2ib_ni_up[1m]) "
                                   "> 2"), lambda: server.query("up"), 60)
        assert [query for query in dashboard_queries(target)
                if not server.query(query)] == []


@pytest.mark.soak
def test_the_default_options_alert_and_name_the_peer(exporter, tmp_path):
    def expect(alert, summary):
        until(lambda: summaries(server).get(alert) == summary,
              lambda: summaries(server), 60)

    exporter.site("10.0.0.7 cn7\n", "10.0.0.* rack0\n10.0.1.[0-9] rack1\n")
    exporter.sysfs({RETRIES: 0, EVICTIONS: 0})
    exporter.has(row(IFACES, port=1), *peers(5000))
    exporter.serve()
    target = f"127.0.0.1:{exporter.port}"
    with prometheus.Prometheus(tmp_path, target) as server:
        until(lambda: server.query("count_over_time(lustre_o2ib_ni_up[1m]) "
                                   "> 2"), lambda: server.query("up"), 60)
        assert not server.alerts(".*")
        exporter.sysfs({RETRIES: 500, EVICTIONS: 1})
        expect("O2ibPacketLoss",
               "Packets are lost to or from the port of 192.0.2.1@o2ib")
        evicted = f"Lustre has evicted a client on {target}"
        expect("O2ibEviction", evicted)

        exporter.has(row(IFACES, port=1), closed("10.0.0.7", 1))
        expect("O2ibPeerLost", "The connection between 192.0.2.1@o2ib and "
               "10.0.0.7@o2ib (cn7) in rack0 failed")
        expect("O2ibEviction",
               f"{evicted}; lost shortly before: 10.0.0.7@o2ib (cn7)")

        exporter.has(row(IFACES, port=1), closed("10.0.0.0", 1, times=5000))
        expect("O2ibManyPeersLost", "192.0.2.1@o2ib has lost many connections"
               "; 256 peers in rack0; 10 peers in rack1")
        expect("O2ibPeerLost", None)


def start_unprivileged(node, options=""):
    node.run("cp $(command -v o2ibctl) /run")
    server = node.spawn("exec setpriv --reuid=65534 --regid=65534 "
                        f"--clear-groups /run/o2ibctl export {options}")
    assert server.readline() == "serving http://127.0.0.1:9987/metrics"
    return server


def test_it_serves_through_unloads_without_root(lab):
    node, other = lab
    nid = 'nid="192.0.2.1@o2ib999"'
    server = start_unprivileged(node, "--peers 5")

    def scrape():
        return samples(prometheus.exchange(node, 9987, GET)
                       .partition("\r\n\r\n")[2])

    assert scrape() == {"driver_up": 0}
    other.run("o2ibctl load --listen eth1")
    for count in 3, 2:
        load.run(node, other, f"--op get --size 8K --count {count}")
        until(lambda: scrape().get(f"received_bytes_total{{{nid}}}")
              == count * 8192, scrape)
        page = scrape()
        assert page[f"sent_messages_total{{{nid}}}"] == count == \
            status.counters(node)["sent_messages"]
        assert page[f"ni_connections{{{nid}}}"] == 1 == \
            page[f'peer_connections{{{nid},peer_nid="192.0.2.2@o2ib999"}}']
        node.run("rmmod ko2iblnd_load ko2iblnd")
        until(lambda: scrape() == {"driver_up": 0}, scrape)
    server.send_signal(signal.SIGTERM)
    assert server.wait().stderr.count("not loaded") == 3


def dashboard_queries(instance):
    board = json.loads((MONITORING / "o2ib-dashboard.json").read_text())
    queries = [target["expr"] for panel in board["panels"]
               for target in panel.get("targets", ())]
    queries += [re.sub(r"label_values\((.*), (\w+)\)",
                       r'count_values("x", count by (\2) (\1))', each["query"])
                for each in board["templating"]["list"]
                if each["type"] == "query"]
    values = {"instance": instance, "peer_nid": ".*", "__range": "1h",
              "__rate_interval": "1m"}
    return [re.sub(r"\$(\w+)", lambda found: values[found[1]], query)
            for query in queries]


@pytest.mark.soak
def test_prometheus_fills_the_dashboard_and_alerts_on_faults(rig, tmp_path):
    node = rig.driver
    rig.start(max_region_pages=4)
    start_unprivileged(node, "--peers 10")
    link = rig.connect()
    scripted.exercise(link)

    def expect(state, *alerts):
        until(lambda: set(alerts) <= server.alerts(state),
              lambda: f"not {state}: {alerts} in {server.query('ALERTS')}", 90)

    with prometheus.relay(node, 9987) as target, \
            prometheus.Prometheus(tmp_path, target) as server:
        until(lambda: server.query("count_over_time(lustre_o2ib_ni_up[1m]) "
                                   "> 2"), lambda: server.query("up"), 60)
        assert [query for query in dashboard_queries(target)
                if not server.query(query) and not re.search(
                    "evictions|group_faulted|fault_age|port_ev", query)] == []
        assert not server.alerts(".*")

        # A peer that keeps its credits, until the next answer times out.
        rig.set(timeout=12)
        starved = rig.connect()
        starved.hoarding = True
        for _ in range(8):
            scripted.send_small_put(starved)
            starved.expect(Type.IMMEDIATE)
        scripted.send_small_put(starved)
        expect("firing", "O2ibCreditStarvation")
        expect("firing", "O2ibTimeouts")

        link.send(Type.PUT_REQ, header=scripted.request(
            link, wire.Lnet.PUT, 1 << 20))
        link.expect(Type.PUT_NAK)
        expect("firing", "O2ibPoolFailures")

        # Nothing listens there. These two fire only after five minutes.
        node.run("for i in {1..20}; do o2ibctl load 192.0.2.1 --op put "
                 "--size 0 --count 1; done", check=False)
        expect("pending", "O2ibRejects", "O2ibReconnects")
        node.link("eth1", up=False)
        expect("firing", "O2ibInterfaceDown")


@pytest.mark.soak
@pytest.mark.lab(lustre="2.17")
def test_real_loss_and_an_eviction_alert_on_the_server(spent_lab, tmp_path):
    def expect(alert, text):
        until(lambda: text in summaries(server).get(alert, ""),
              lambda: (summaries(server), node.run(
                  "o2ibctl export --textfile - | grep port_ev").stdout), 120)

    client, node = spent_lab
    lnet.start_all(spent_lab, keepalive=5)
    filesystem.serve(node, spent_lab.config.lustre)
    filesystem.mount(client, node)
    start_unprivileged(node)
    with prometheus.relay(node, 9987) as target, \
            prometheus.Prometheus(tmp_path, target, "8s") as server:
        until(lambda: server.query("count_over_time(lustre_o2ib_ni_up[1m]) "
                                   "> 1"), lambda: server.query("up"), 60)
        assert "O2ibPacketLoss" not in summaries(server)
        client.run("tc qdisc add dev eth1 root netem loss 3%")
        client.spawn("dd if=/dev/zero of=/mnt/fs/file bs=1M count=16 "
                     "conv=fsync")
        expect("O2ibPacketLoss", lnet.nid(node))
        client.kill()
        expect("O2ibPeerLost", lnet.nid(client))
        # By itself, Lustre would wait for 100 s more.
        node.run("lctl set_param mdt.*.evict_client=nid:" + lnet.nid(client))
        expect("O2ibEviction", lnet.nid(client))
    node.kill()
