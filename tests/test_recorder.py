# SPDX-License-Identifier: GPL-2.0
"""The flight recorder, and the ways in which it leaves a node."""
import ipaddress
import json
import re
import subprocess

import pytest

from helpers import load
from helpers.bundles import members
from helpers.status import recorded
from labkit import host

SAMPLES = host.CHECKOUT / "tests/samples/formats"


def postmortem(*words):
    return subprocess.run(
        [host.CHECKOUT / "build/bin/o2ibctl", "postmortem", *words],
        text=True, capture_output=True)


def causes(*words):
    result = postmortem("--json", *words)
    assert result.returncode == 0, result.stderr
    return [cause["name"] for each in json.loads(result.stdout)["incidents"]
            for cause in each["causes"]]


def dump(node):
    head, *events, end = map(
        json.loads, node.run("o2ibctl dump -").stdout.splitlines())
    assert end == {"end": len(events)}
    return head, events


def named(events, name):
    return [each for each in events if each["event"] == f"o2ib_{name}"]


def refused_once(client, server):
    client.run("modprobe ko2iblnd && "
               f"! o2ibctl load {server.address} --op put --size 8")


def test_neither_load_nor_noise_pushes_out_the_first_cause(lab):
    client, server = lab
    client.run("modprobe ko2iblnd_trace recorder_kib=64")
    refused_once(client, server)
    first, = named(dump(client)[1], "conn_reject")

    client.run(f"for i in $(seq 24); do o2ibctl load {server.address} "
               "--op put --size 8 --concurrency 8; done; true")
    server.run("o2ibctl load --listen eth1")
    load.run(client, server, "--op put --size 8 --count 400 --concurrency 4")

    head, events = dump(client)
    lost = head["overwritten"]
    assert first in events
    assert (lost["errors"], lost["changes"]) == (0, 0) and lost["repeats"]
    traffic = named(events, "msg_done") + named(events, "conn_wait")
    assert lost["traffic"] and lost["traffic"] + len(traffic) == 400
    assert dump(client)[1] == events
    times = [each["monotonic_ns"] for each in events]
    assert times == sorted(times)


def test_it_outlives_the_driver(lab):
    client, server = lab
    refused_once(client, server)
    client.run("modprobe -r ko2iblnd_load; test ! -e /sys/module/ko2iblnd")
    assert [each["event"] for each in recorded(
        client, "--kind conn_reject,conn_close")] == \
        ["o2ib_conn_reject", "o2ib_conn_close"]
    assert recorded(client, "--kind link_change")[-1]["change"] == "stopped"
    assert not recorded(client, "--kind device_change")[1:]

    areas = client.run("grep ko2iblnd_trace /proc/vmallocinfo").stdout
    assert 1 << 20 < sum(int(line.split()[1])
                         for line in areas.splitlines()) < 4 << 20
    client.run("rmmod ko2iblnd_trace && "
               "modprobe ko2iblnd_trace recorder_kib=0 && modprobe ko2iblnd")
    assert "recorder_kib" in client.run("! o2ibctl dump -").stderr


def test_a_failed_dump_leaves_no_partial_file(lab):
    client, server = lab
    load.pair(client, server)
    load.run(client, server, "--op put --size 8 --count 200 --concurrency 8")
    client.run("mkdir /tmp/small && mount -t tmpfs -o size=8k no /tmp/small "
               "&& echo old > /tmp/small/kept")
    try:
        for command, advice in (
                ("o2ibctl dump new", "No space"),
                ("o2ibctl dump kept", "No space"),
                ("o2ibctl bundle kept", "No space"),
                ("o2ibctl dump missing/new", "No such"),
                ("(ulimit -f 1; o2ibctl dump new)", "too large")):
            line, = client.run(f"cd /tmp/small && ! {command}") \
                .stderr.splitlines()
            assert advice in line
        # Another user has planted a link.
        client.run("echo 1 > /proc/sys/fs/protected_symlinks && cd /tmp/small "
                   "&& setpriv --reuid=65534 ln -s kept link")
        assert "denied" in client.run(
            "cd /tmp/small && ! o2ibctl dump link && rm link").stderr
        # It is interrupted while a command that it runs has yet to answer.
        client.run("cd /tmp/small && mkdir bin && PATH=$PWD/bin:$PATH && "
                   "mount -o remount,size=1m . && printf '#!/bin/sh\\n"
                   "ls > /tmp/during; kill -TERM $PPID\\n' > bin/ip && "
                   "chmod +x bin/ip && ! o2ibctl bundle new && rm -r bin")
        assert "new.partial" in client.run("cat /tmp/during").stdout
        assert client.run("cd /tmp/small && ls -A && cat kept").stdout == \
            "kept\nold\n"
    finally:
        client.run("umount /tmp/small && rmdir /tmp/small")


# These two get new guests, whose logs have no earlier test's troubles.
@pytest.mark.lab(memory=512)
def test_a_bundle_has_what_is_live_and_can_be_masked(lab):
    client, server = lab
    client.run("modprobe ko2iblnd timeout=33")
    refused_once(client, server)
    server.run("o2ibctl load --listen eth1")
    load.run(client, server, "--op put --size 8 --count 1")
    mac = client.run("cat /sys/class/net/eth1/address").stdout.strip()
    (lab.shared / "key").write_bytes(b"sixteen bytes or more")
    client.run(f"echo 'addr:{mac}, fe80::5054:ff:fe00:101\t192.0.2.[1-9] "
               "on node1.example.org' > /dev/kmsg; "
               "echo 'nfs: server filer7 OK' > /dev/kmsg; "
               "echo 'Lustre: Mounted scratch-client' > /dev/kmsg")
    print(client.run("cd /shared && o2ibctl bundle plain.tgz").stdout)
    for node in lab:
        node.run(f"o2ibctl bundle /shared/{node.number}.tgz "
                 "--mask-key /shared/key")

    assert client.run("stat -c %a /shared/plain.tgz").stdout == "600\n"
    plain = members(lab.shared / "plain.tgz")
    live = client.run("cat /sys/module/ko2iblnd/srcversion").stdout
    assert f"ko2iblnd/srcversion: {live}" in plain["versions.txt"]
    assert "parameters/timeout: 33\n" in plain["settings.txt"]
    assert "hw_counters/sent_pkts: " in plain["ports.txt"]
    assert re.search(r"node1 kernel: ko2iblnd: .* NO_LISTENER",
                     plain["kernel.log"])
    for name in "status", "peers", "conns", "pools", "doctor", "manifest":
        assert json.loads(plain[f"{name}.json"])
    assert causes(lab.shared / "plain.tgz") == ["no_listener"]

    masked = [members(lab.shared / f"{node.number}.tgz") for node in lab]
    for name, text in masked[0].items():
        assert not re.search(rf"192\.0\.2\.|node1|example\.org|{mac}|fe00:101"
                             "|filer7|scratch", text), name
    assert "parameters/timeout: 33\n" in masked[0]["settings.txt"]
    assert "hw_counters/sent_pkts: " in masked[0]["ports.txt"]
    ours, theirs = (json.loads(each["conns.json"])["connections"][0]
                    for each in masked)
    assert (ours["nid"], ours["peer_nid"]) == \
        (theirs["peer_nid"], theirs["nid"])
    one, two = (int(ipaddress.ip_address(ours[key].partition("@")[0]))
                for key in ("nid", "peer_nid"))
    assert one != two and one >> 2 == two >> 2
    assert causes(lab.shared / "1.tgz", lab.shared / "2.tgz") == \
        ["no_listener"]


@pytest.mark.lab(memory=512)
def test_it_is_recovered_from_a_crash_dump(spent_lab, tmp_path):
    client, server = spent_lab
    refused_once(client, server)
    server.run("o2ibctl load --listen eth1")
    load.busy(client, server, "put")
    before = dump(client)[1]
    client.panic()
    elf, flat, kdump = (tmp_path / name for name in ("elf", "flat", "kdump"))
    client.dump_memory(elf, "elf")
    client.dump_memory(flat, "kdump-zlib")
    client.kill()
    with flat.open() as source:
        subprocess.run([host.program("makedumpfile"), "-R", kdump],
                       stdin=source, check=True)

    for path in elf, kdump:
        saved = tmp_path / "saved"
        host.call(host.CHECKOUT / "build/bin/o2ibctl", "dump", "--vmcore",
                  path, saved)
        head, *events, _ = map(json.loads, saved.read_text().splitlines())
        assert head["host"] == "node1"
        assert events[:len(before)] == before and len(events) > len(before)
        assert "no_listener" in causes(path)
    assert "makedumpfile -R" in postmortem(flat).stderr
    with elf.open("r+b") as file:
        file.truncate(1 << 20)
    assert "no flight recorder" in postmortem(elf).stderr
    for path in elf, flat, kdump:
        path.unlink()


def test_every_format_version_still_opens():
    host.call("make", "-s", "tools")
    paths = sorted(SAMPLES.iterdir())
    assert [path.name for path in paths] == \
        ["bundle-1.tar.gz", "recording-1.jsonl"]
    for path in paths:
        assert causes(path) == ["no_listener"]


@pytest.mark.parametrize("large", [2**63, 2**64 - 1])
def test_a_number_may_fill_64_bits(tmp_path, large):
    host.call("make", "-s", "tools")
    sample = SAMPLES.parent / "staged/new/peer_restart-a.o2ib"
    path = tmp_path / "recording"
    path.write_text(re.sub(r'("new_stamp":|"offered_version":)\d+',
                           rf"\g<1>{large}", sample.read_text()))
    said = postmortem("--timeline", path).stdout
    assert f"and is {large}" in said and f"{large:#x}" in said
