# SPDX-License-Identifier: GPL-2.0
"""What "o2ibctl bundle --mask" hides, and what it leaves."""
import ipaddress
import json
import random
import re
import string
import subprocess

import pytest

from helpers import bundles
from labkit import host

SAMPLES = host.CHECKOUT / "tests/samples"
ALIAS = "z[0-9a-z]{7}"
HEAD = "2026-10-06T14:20:00.000000+00:00 {} kernel: "

# A name here is hidden even if it is a number, or a word of the messages.
PLACES = [
    "Lustre: {}-OST000a-osc-ffff9a0000001000: Connection restored",
    "Lustre: Mounted {}-client",
    "### lock timed out ns: filter-{}-OST0000_UUID lock: ffff9a0000003000/0x1",
    "o400->{}-MDT0000-mdc-ffff9a0000001000@0@lo:12/10 lens 224/224",
    "fl Rpc:XNQr/200/ffffffff rc 0/-1 job:'{}' uid:0 gid:0",
    "fl Rpc:XNQr/200/ffffffff rc 0/-1 job:'{}'",
    "Sending RPC pname:cluuid:pid:xid:nid:opc:job lctl:0@lo:101:{}",
    "JobId={} started",
    "CPU: 3 PID: 77 Comm: {} Tainted: G OE",
    "INFO: task {}:77 blocked for more than 120 seconds.",
    "task:{} state:D stack:0 pid:77",
    "watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [{}:77]",
    "{} invoked oom-killer: gfp_mask=0x100cca(GFP_HIGHUSER_MOVABLE), order=0",
    "Out of memory: Killed process 77 ({}) total-vm:4096kB, anon-rss:0kB",
    "{}: page allocation failure: order:4",
    "{}[77]: segfault at 0 ip 000055d0c0de1000",
    "nfs: server {} not responding, still trying",
    'audit: type=1400 comm="{}" pid=77',
]
UNTOUCHED = [
    "LNetError: 4100:0:(o2iblnd_cb.c:3442:kiblnd_check_txs_locked()) Timed "
    "out tx: active_txs(WSQ:010), 17 seconds",
    "LNetError: 105-4: Error -100 starting up LNI o2ib",
    "Unmatched completion type d4 cookie 0x1f from 0@lo",
    "@@@ Request sent has timed out for slow reply: [sent 1791296393/real 0] "
    "req@ffff9a0000002000 x1800000000000001/t0(0) o400->",
    "mlx5_core 0000:3b:00.0 ens1f0np0: Link down",
    "mlx5_core 0000:3b:00.0: print_health_info:447:(pid 0): synd 0x1: "
    "firmware internal error",
    "hfi1 0000:18:00.0: hfi1_0: 8051: Link down",
    "bond0: (slave ib0.8001): link status definitely down, disabling slave",
    "pcieport 0000:00:03.0: AER: Uncorrected (Non-Fatal) error received",
    "ko2iblnd: Unknown symbol rdma_resolve_addr (err -22)",
    "BUG: kernel NULL pointer dereference, address: 0000000000000008",
    "RIP: 0010:sg_next+0x3/0x30",
    "R10: ffff9a0000002000 R11: 0000000000000246",
    "Code: 48 8b e5 c3 0f <e5> c3",
    " ? kiblnd_map_tx.isra.0+0x100/0x400 [ko2iblnd]",
    "CPU: 3 PID: 77 Comm: kiblnd_sd_00_01 Not tainted 5.14.0-427.el9.x86_64",
    "watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [kworker/u8:2:77]",
]


@pytest.fixture(scope="module")
def mask(tmp_path_factory):
    program = bundles.double(tmp_path_factory, "mask",
                             "mask", "alias", "names", "words")

    def call(text, member="kernel.log", key="sixteen bytes or more"):
        (program.parent / "key").write_text(key)
        return subprocess.run(
            [program, program.parent / "key", member], check=True, timeout=60,
            input=text.encode(errors="surrogateescape"),
            capture_output=True).stdout.decode(errors="surrogateescape")
    return call


def shown(text):
    return re.sub(ALIAS, "?", text)


@pytest.mark.parametrize("name", ["oss01", "12345", "failed", "dd.1000", "a"])
def test_a_name_is_hidden_in_each_of_its_places(mask, name):
    masked = mask("\n".join(each.format(name) for each in PLACES))
    assert shown(masked).splitlines() == [each.format("?") for each in PLACES]


def test_the_kernels_own_words_stay(mask):
    assert mask("\n".join(UNTOUCHED)).splitlines() == UNTOUCHED


def test_an_unknown_word_is_hidden_anywhere(mask):
    chance = random.Random(1)
    names = ("node1 node-12 cn011 c001 db01 nid001234 x1000c0s0b0n0 login-1 "
             "mds1 oss01 gpu-node-3 scratch home project lustre1 fs1 python3 "
             "mdtest a.out job_12345 server.example.org müller m\\xc3\\xbcller"
             ).split()
    names += ["".join(chance.choices(string.ascii_lowercase[6:], k=7)) +
              chance.choice(["", "7", "-ib0", ".cluster", "_2"])
              for _ in range(500)]
    forms = [f"{chance.choice(' (=[:@,<')}{{}}{chance.choice(' ):,]@!')}"
             for _ in names]
    masked = mask("\n".join(map(str.format, forms, names)))
    assert shown(masked).split("\n") == [each.format("?") for each in forms]


@pytest.mark.parametrize("text, left", [
    ("task_memcg=/slurm/uid_7/job_12345/step_0,task=sim,pid=77",
     "task_memcg=/?,task=?,pid=77"),
    ("mount /mnt/local/pool: failed", "mount /?: failed"),
    ("[   77]  1000    77   500   20   4096    0     0 patch",
     "[   77]  1000    77   500   20   4096    0     0 ?"),
    ("job:'my first job' uid:7", "job:'?' uid:7"),
    ("Mounted volume-client; volume is full", "Mounted ?-client; ? is full"),
    ("Lustre: work: fsname 'work' of work-MDT0000 does not work",
     "Lustre: ?: fsname '?' of ?-MDT0000 does not work"),
    ("Lustre: lustre-MDT0000: failed", "Lustre: ?-MDT0000: failed")])
def test_paths_tables_and_names_seen_elsewhere(mask, text, left):
    assert shown(mask(text)) == left


@pytest.mark.parametrize("form, secret", [
    ("addr:{}, up", "52:54:00:ab:cd:01"), ("mac {}", "525400abcd01"),
    ("{}@o2ib1", "2001:db8::21"), ("[{}]:988", "fe80::5054:ff:fe00:101"),
    ("gid {}: up", "fe80:0000:0000:0000:0002:c903:00a1:b2c3"),
    ("node {} up", "0002:c903:00a1:b2c3"), ("GUID 0x{}", "0002c90300a1b2c3"),
    ("MGC{}@o2ib", "192.0.2.1"), ("12345-{}@o2ib", "192.0.2.1"),
    ("::ffff:{}", "192.0.2.1"), ("\\x09{}.[1-9]", "192.0.2"),
    ("client {} (at", "11111111-2222-3333-4444-555555555555"),
    ("res: [0x{}:0x2:0x0].0x0", b"scratch"[::-1].hex()),
    ("resid 0x{}/0x0", b"lab"[::-1].hex()),
    ("RAX: {}", b"scratch\0"[::-1].hex())])
def test_an_address_gets_another(mask, form, secret):
    before, after = form.split("{}")
    masked = mask(form.format(secret))
    alias = re.fullmatch(
        f"{re.escape(before)}([-0-9a-f:.]+){re.escape(after)}", masked)
    assert alias and not re.search(f"{secret[:7]}|{secret[-5:]}", alias[1])


def test_aliases_agree_across_members_and_depend_on_the_key(mask):
    own = mask(HEAD.format("oss01.example.org") + "up").split()[1]
    assert re.fullmatch(ALIAS, own)
    assert mask("nfs: server OSS01.example.org OK") == f"nfs: server {own} OK"
    assert mask("host: oss01\n", "versions.txt") == f"host: {own}\n"
    assert json.loads(mask(
        r'{"host":"oss01","odd_key":18446744073709551615,"x":["\"oss01\/"]}',
        "recording.jsonl")) == \
        {"host": own, "odd_key": 2**64 - 1, "x": [f'"{own}/']}
    assert mask("oss01", key="another key of that size") != own
    assert len({ipaddress.ip_address(each) for each in mask(
        "2001:db8::21 2001:0db8:0:0:0:0:0:0021").split()}) == 1


def test_any_bytes_keep_their_lines(mask):
    chance = random.Random(2)
    bits = [*"\\\"'{}[]:/.-_ \n\0", "\\x", "0x", "::", "1.2", "job:'", "ff",
            "-OST0000", "mdt-", "\udcff", "Comm: ", "kernel: ", "7", "x"]
    text = "".join(chance.choices(bits, k=20000))
    for member in "kernel.log", "lustre-debug.log", "doctor.json", "a.txt":
        assert mask(text, member).count("\n") == text.count("\n")


def verdict(paths):
    report = json.loads(subprocess.run(
        [host.CHECKOUT / "build/bin/o2ibctl", "postmortem", "--json", *paths],
        capture_output=True).stdout)
    return [[cause["name"] for cause in each["causes"]]
            for each in report["incidents"]]


def test_every_sample_keeps_its_verdict(mask, tmp_path):
    members = {".dmesg": "kernel.log", ".dk": "lustre-debug.log",
               ".o2ib": "recording.jsonl"}
    scenes = {}
    for path in sorted(SAMPLES.glob("staged/*/*")):
        scene = path.stem.partition("-")[0], path.suffix
        scenes.setdefault(scene, []).append(path)
        masked = mask(path.read_text(), members[path.suffix])
        assert "192.0.2." not in masked
        (tmp_path / path.name).write_text(masked)
    plain = {scene: verdict(paths) for scene, paths in scenes.items()}
    assert sum(map(bool, plain.values())) > 20
    assert plain == {scene: verdict(tmp_path / path.name for path in paths)
                     for scene, paths in scenes.items()}
