# SPDX-License-Identifier: GPL-2.0
"""What "o2ibctl postmortem" reads, however it was saved or damaged."""
import gzip
import io
import json
import os
import pty
import random
import re
import resource
import struct
import subprocess
import tarfile
import time

import pytest

from helpers.logs import (A, B, ENVELOPES, SAMPLES, T0, added, causes,
                          console_lines, costs, damage, date, event, eviction,
                          incident, log, loses, program, reading, recording,
                          report, run, save, stock)

KILLED = SAMPLES / "peer-killed-a.dmesg"
DEPTHS = "12, 12, msg_size: 4096, queue_depth: 32/8, max_frags: 256/-1"

# As Lustre 2.10.8, 2.12.9, 2.15.8 and 2.17.0 print them.
SHAPES = {
    "timeout_credit": ["Timed out tx: tx_queue, 3 seconds",
                       "Timed out tx: tx_queue_rsrvd(WSQ:001), 51 seconds"],
    "timeout_wire": ["Timed out tx: tx_queue_nocred, 3 seconds",
                     "Timed out tx: active_txs(WSQ:110), 51 seconds"],
    "timeout_peer": ["Timed out tx: active_txs(WSQ:100), 51 seconds"],
    "timeout": ["Timed out tx: active_txs, 3 seconds",
                f"Timed out RDMA with {B} (58): c: 0, oc: 0, rc: 8"],
    "timeout_connection": [f"Timed out tx for {B}: 2 seconds"],
    "handshake_unanswered": [
        f"Timed out for RDMA connect request with {B} (51s), aborting",
        f"{B}: UNREACHABLE -110",
        f"{B}: CONNECT ERROR -22 cm_id 00ab conn 00cd state: 1",
        f"{B} DISCONNECTED"],
    "address_unresolved": [f"{B}: ADDR ERROR -110",
                           f"Can't resolve addr for {B}: rc = -19"],
    "route_unresolved": [f"{B}: ROUTE ERROR -22 cm_id 00000000efa2f849"],
    "attempt_failed": [f"Deleting messages for {B}: connection failed"],
    "closed_by_error": [
        f"Closing conn to {B}: error -110(sending)(sending_rsrvd)(waiting)",
        f"Closing conn 000000004122f9ff to {B}: error -5"],
    "flushed": [f"Rx from {B} failed: 5", "FastReg failed: 5"],
    "retries_exceeded": [f"Tx -> {B} cookie 0 sending 1 waiting 0: failed 12"],
    "receiver_not_ready": ["RDMA (tx: ffff88083a1c2d00) failed: 13"],
    "remote_error": ["RDMA (tx: ffff88083a1c2d00) failed: 10"],
    "local_error": [f"Rx from {B} failed: 4",
                    f"Error -12 posting transmit to {B}",
                    f"posting transmit to {B}: rc = -12",
                    f"{B}: Async QP event type 1"],
    "registration_failed": [
        "FastReg failed: 6", "Failed to map mr 10/11 elements",
        "Can't map 256 pages: -22", "Can't map 4096 bytes (1/2)s: rc = -22",
        f"Can't setup PUT sink for {B}: -22",
        f"Can't setup GET sink {B}: rc = -22",
        f"RDMA has too many fragments for peer_ni {B} (32), src idx/frags: "
        "32/256 dst idx/frags: 32/256: rc = -90"],
    "rejected": [f"{B}: REJECTED 28", f"{B}: REJECTED 28 cm_id 00ab",
                 f"{B} rejected: o2iblnd reason 77",
                 f"{B} rejected: reason 10, size 148"],
    "rejected_fatal": [f"{B} rejected: consumer defined fatal error",
                       f"{B} rejected: o2iblnd fatal error"],
    "rejected_no_resources": [f"{B} rejected: o2iblnd no resources"],
    "rejected_no_listener": [f"{B} rejected: no listener at 987"],
    "rejected_too_early": [
        f"{B} rejected: tried too early",
        f"Can't accept conn from {B} (ib0:1:192.0.2.1): net for nid {A} not "
        "added yet",
        f"Can't accept conn from {B} on {A} (ib0:1:192.0.2.1): nid {A} not "
        "ready"],
    "rejected_queue_depth": [
        f"{B}: reconnect (queue depth), {DEPTHS}",
        f"Can't accept conn from {B}, queue depth too large:  32 (<=8 "
        "wanted)"],
    "rejected_terms": [
        f"{B} rejected: o2iblnd version 13 error",
        f"{B}: reconnect (rdma fragments), {DEPTHS}",
        f"{B}: don't reconnect (unsupported queue depth), {DEPTHS}",
        f"Can't accept conn from {B} (version 12): max_frags 257 too large "
        "(256 wanted)"],
    "rejected_wrong_nid": [
        f"Can't accept conn from {B} on NA (ib0:0:192.0.2.1): bad dst nid {A}",
        f"Can't accept conn from {B} on {A} (ib0:1:192.0.2.1): bad dst nid "
        "192.0.2.9@tcp"],
    "rejected_unprivileged_port": [
        "peer_ni's port (192.0.2.2:40000) is not privileged"],
    "rejected_race": [
        f"{B}: reconnect (conn race), {DEPTHS}",
        f"Conn race {B}: unresolved after 20 attempts, letting lower NID win"],
    "rejected_stale": ["Stale connection request",
                       f"{B}: reconnect (stale), {DEPTHS}"],
    "peer_restarted": [f"Conn stale {B} version 12/12 incarnation "
                       "1798171073308471/1798171237196650"],
    "bad_message": [f"Bad credits from {B}: 8 + 1 > 8",
                    f"Unmatched completion type d7 cookie 0x9 from {B}"],
    "no_resources": [
        "Can't create QP: -12, send_wr: 16191, recv_wr: 254, send_sge: 2, "
        "recv_sge: 1", "Failed to create CQ with 33538 CQEs: -22"],
    "link_down": [f"Fatal device error for NI {A}"],
    "link_up": [f"Port reactivated for NI {A}"],
    "device_removed": ["131-3: Received notification of device removal"],
    "interface_started": [f"Added LNI {A} [8/256/0/180]"],
    "interface_stopped": [f"Removed LNI {A}"],
    "stop_waiting": [f"{A}: waiting for 2 peers to disconnect"],
    "crash": ["ASSERTION( tx->tx_sending > 0 ) failed: ", "LBUG"],
    "request_failed": [
        "@@@ Request sent has timed out for slow reply: [sent 1798171200/real "
        f"1798171200]  req@ffff8f2c x16/t0(0) o400->fs-MDT0000-mdc-ffff@{B}:"
        "12/10 lens 224/224 e 0 to 1 dl 1798171207 ref 1"],
    "target_lost": [f"166-1: MGC{B}: Connection to MGS (at {B}) was lost; in"],
    "target_restored": [f"fs-OST0000: Connection restored to  (at {B})"],
    "evicted": [
        f"### lock callback timer expired after 100s: evicting client at {B} ",
        f"fs-OST0000: haven't heard from client 5d1a-77 (at {B}) in 227 "
        "seconds. I think it's dead, and I am evicting it.",
        "fs-OST0000-osc-ffff: This client was evicted by fs-OST0000; in"],
    "note": [f"PUT_NACK from {B}", f"{B}: don't reconnect (no need), {DEPTHS}",
             f"{B}: REJECTED 8 cm_id 00ab conn 00cd ibc_state: 1"],
}

OWN_SHAPES = {
    f"{A}: lost connection with {B}: transport_error (-104); check":
        ["closed_by_error"],
    f"{A}: lost connection with {B}: transport_error RNR_RETRY_EXC_ERR (-5);":
        ["receiver_not_ready", "closed_by_error"],
    f"{A}: lost connection with {B}: timeout (-110); a message":
        ["timeout", "closed_by_error"],
    f"{A}: could not connect with {B}: rejected NO_LISTENER (-111); check":
        ["rejected_no_listener", "note"],
    f"{A}: could not connect with {B}: route_unresolved (-110); check":
        ["route_unresolved", "attempt_failed"],
    f"192.0.2.1: refused {B}, which asked for {A}: FATAL (wrong_nid); compare":
        ["rejected_wrong_nid"],
    f"{A}: bad message from {B}: bad_magic, type 0xd1, 136 bytes":
        ["bad_message"],
    f"{A}: could not register 8192 bytes for {B}, 1 of 2 entries mapped: x":
        ["registration_failed"],
    f"{A}: link down; check carrier, address and RDMA device": ["link_down"],
    f"{A}: link up": ["link_up"],
    f"{A}: stopping waits for a connection to drain": ["stop_waiting"],
}


def kinds(texts: list[str]) -> list[list[dict]]:
    """The events of each line. The lines are too far apart to interact."""
    lines = [(T0 + 10 * n, text) for n, text in enumerate(texts)]
    whole = report("--timeline", "-", stdin=log(lines).encode())
    assert whole["inputs"][0]["unrecognised"] == []
    return [[each for each in whole["timeline"] if each["line"] == n + 1]
            for n in range(len(texts))]


def test_each_shape_of_stock():
    cases = [(kind, text) for kind in SHAPES for text in SHAPES[kind]]
    for spaces in (" ", "   "):
        found = kinds([stock(text).replace(" ", spaces) for _, text in cases])
        for (kind, text), [each] in zip(cases, found):
            assert each["kind"] == kind, text
            assert each["peer"] == (B if "192.0.2.2" in text else None), text


def test_each_shape_of_this_driver():
    found = kinds([f"ko2iblnd: {text}" for text in OWN_SHAPES])
    assert [[each["kind"] for each in line] for line in found] == list(
        OWN_SHAPES.values())


def test_unknown_lines_are_counted_and_shown():
    stdin = log((T0, text) for text in (
        added(A), stock("A line of tomorrow"), "ko2iblnd: another",
        "Lustre: Mounted fs-client", "usb 1-1: new device")).encode()
    [counts] = report("-", stdin=stdin)["inputs"]
    assert [counts[key] for key in (
        "lines", "understood_lines", "unrecognised_lines",
        "other_lustre_lines")] == [5, 1, 2, 1]
    assert "stdin:2: A line of tomorrow" in run("-", stdin=stdin).stdout


def test_debugging_lines_are_no_trouble():
    line = log([(T0, stock(f"Rx from {B} failed: 5"))], envelope="dk")
    assert report("-", stdin=line.encode())["incidents"]
    assert not report("-", stdin=line.replace(
        ":00000100:", ":00000200:").encode())["incidents"]


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_the_envelope_does_not_change_the_reading(envelope):
    lines = [line for line in console_lines(KILLED) if "LNet" in line[1]]
    whole = report("--year", 2026, "-",
                   stdin=log(lines, "n1", envelope).encode())
    assert reading(whole) == reading(report(KILLED))
    first = whole["incidents"][0]["first"]
    assert first["time"] == pytest.approx(
        98.934 if first["timeline"] else lines[2][0], abs=1)
    assert bool(first["timeline"]) == (envelope in (
        "dmesg", "dmesg -r", "dmesg -x", "short-monotonic"))


def each_line(pattern: bytes):
    return lambda data: b"".join(pattern % line for line in data.splitlines())


SAVINGS = {
    "gzip": gzip.compress,
    "gzip in parts": lambda d: gzip.compress(d[:999]) + gzip.compress(d[999:]),
    "CRLF": each_line(b"%s\r\n"),
    "CR": each_line(b"%s\r"),
    "serial console": each_line(b"%s\r\r\n"),
    "trailing blanks": each_line(b"%s \t\n"),
    "byte-order mark": lambda d: b"\xef\xbb\xbf" + d,
    "UTF-16": lambda d: d.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE": lambda d: d.decode().encode("utf-16-be"),
    "gzip of UTF-16": lambda d: gzip.compress(d.decode().encode("utf-16")),
    "colours": lambda d: re.sub(
        rb"(?m)^(\S*\[.*?\] |.{0,40}?:0:)(.*?:)",
        b"\x1b[32m\\1\x1b[0m\x1b[01;33m\x1b[K\\2\x1b[0m", d),
    "pdsh": each_line(b"node-1.cluster: %s\n"),
    "grep -n": each_line(b"logs/node1:77:%s\n"),
    "mail": each_line(b"> > %s\n"),
    "indented": each_line(b"    %s\n"),
    "unbreakable spaces": lambda d: d.replace(b" ", b"\xc2\xa0"),
    "other text": each_line(b"%s\nIs LNet: \xe2\x80\x9cup\xff\x00? --- ())\n"),
    "zeroes of a crash": each_line(b"\0" * 3000 + b"%s\n"),
    "endless line": lambda d: b"x" * 3_000_000 + b"\n" + d,
    "no last newline": bytes.rstrip,
    "no times": lambda d: re.sub(rb"(?m)^\[.*?\] ", b"", d),
    "twice": lambda d: d + d,
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("form", ["dk", "dmesg"])
def test_saving_does_not_change_the_reading(form, saving):
    path = KILLED.with_suffix(f".{form}")
    done = run("--json", "-", stdin=SAVINGS[saving](path.read_bytes()))
    assert done.returncode == 0
    assert reading(json.loads(done.stdout)) == reading(report(path))


@pytest.mark.parametrize("join", [
    lambda name, text: text,
    lambda name, text: f"==> {name}.dmesg <==\n{text}\n",
    lambda name, text: f"{'-' * 15}\n{name}\n{'-' * 15}\n{text}",
    lambda name, text: re.sub(r"(?m)^(?=.)", f"{name}: ", text),
], ids=["cat", "tail", "clush -b", "pdsh"])
@pytest.mark.parametrize("name", ["depth-mismatch", "no-listener"])
def test_several_hosts_in_one_file(name, join):
    paths = sorted(SAMPLES.glob(f"{name}-?.dmesg"))
    whole = report("-", stdin="".join(
        join(path.stem, path.read_text()) for path in paths).encode())
    assert [node["nids"] for node in whole["nodes"]] == [[A], [B]]
    assert reading(whole) == reading(report(*paths))


@pytest.mark.parametrize("seed", range(20))
def test_order_form_and_clocks_do_not_change_the_reading(seed, tmp_path):
    """Each node gives one or two logs, of any form, by a clock of its own."""
    rng = random.Random(seed)
    name = rng.choice(["depth-mismatch", "no-listener", "peer-killed"])
    paths, files = sorted(SAMPLES.glob(f"{name}-?.dmesg")), []
    # Only where both ends saw an event can any difference be made up for.
    spread = 40000 if name == "depth-mismatch" else 15
    common = rng.uniform(0, 40000)
    for path in paths:
        shift = common + rng.uniform(0, spread)
        lines = [(time + shift, text) for time, text in console_lines(path)
                 if "LNet" in text]
        for envelope in rng.sample(list(ENVELOPES), rng.randint(1, 2)):
            data = log(lines, path.stem, envelope).encode()
            files += save(tmp_path, **{
                f"f{len(files)}": rng.choice([bytes, gzip.compress])(data)})

    def gist(whole):
        # Either end may log a reject first.
        return [(each[0], each[2], each[5:]) for each in reading(whole)]

    whole = report("--year", 2026, *files)
    assert gist(whole) == gist(report(*paths))
    rng.shuffle(files)
    assert report("--year", 2026, *files)["incidents"] == whole["incidents"]


def syslog_at(*times: float) -> str:
    return log([(each, added(A)) for each in times], envelope="syslog")


def times(*args: object, stdin: bytes = b"") -> list[float]:
    whole = report("--timeline", *args, stdin=stdin)
    return [each["time"] for each in whole["timeline"]]


def test_the_year_of_a_syslog(tmp_path):
    january, year = T0 + 10 * 86400, 365 * 86400
    [path] = save(tmp_path, messages=syslog_at(T0, january))
    os.utime(path, (january + 99, january + 99))
    assert times(path) == [T0, january]
    assert "begin in 2026; --year" in " ".join(report(path)["caveats"])
    assert times("--year", 2025, path) == [T0 - year, january - year]
    # A copy has a later date. The debug log beside it knows the year.
    os.utime(path, (T0 + 3 * year, T0 + 3 * year))
    assert max(times(path, SAMPLES / "peer-killed-b.dk")) == january


@pytest.mark.parametrize("zone, hours", [("+05:30", 5.5), ("-08:00", -8),
                                         ("UTC", 0)])
def test_the_zone_of_a_syslog(zone, hours):
    args = "--zone", zone, "--year", 2026, "-"
    stdin = syslog_at(T0).encode()
    assert times(*args, stdin=stdin) == [T0 - hours * 3600]
    assert f"{date(T0):%F %T}" in run("--timeline", *args, stdin=stdin).stdout


RECORDING = recording("a", [
    event("conn_error", T0, A, B, status="RETRY_EXC_ERR"),
    *(event("conn_step", T0 + n, A, B, cause="address_unresolved")
      for n in range(1, 6))])


def bundle(**members: str) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, text in members.items():
            info = tarfile.TarInfo("bundle/" + name.replace("_", "."))
            info.size = len(text)
            tar.addfile(info, io.BytesIO(text.encode()))
    return data.getvalue()


BUNDLE = bundle(recording_jsonl=RECORDING, settings_txt=stock("LBUG"),
                kernel_log=log([(T0 - 9, added(A))], "a"))


def crash_dump() -> bytes:
    """An x86-64 core of one page: a recorder's block, with a link down."""
    record = struct.pack("<HHIQQII64s", 1, 96, 6, 5 << 48 | 0xc0000201, 1, 8,
                         1, b"rxe0")
    entry = struct.pack("<QQHHI", T0 * 10**9, 1, 19, len(record), 0) + record
    block = struct.pack("<QQQHHHHII64s", 0x4f3249427f524543, 1, 0, 1, 0, 0,
                        104 + len(entry), 1, 0, b"oss9") + entry
    head = struct.pack("<4sBBB9xHHIQQQIHHHHHH", b"\x7fELF", 2, 1, 1, 4, 62, 1,
                       0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    head += struct.pack("<IIQQQQQQ", 1, 7, 4096, 0, 1 << 20, 4096, 4096, 0)
    return head.ljust(4096, b"\0") + block.ljust(4096, b"\0")


def test_a_bundle_gives_its_recording_and_its_log():
    whole = report("-", stdin=gzip.compress(BUNDLE))
    assert [each["kind"] for each in whole["inputs"]] == [
        "bundle", "recording", "log"]
    assert (whole["events"], len(whole["nodes"])) == (7, 1)
    assert causes(whole["incidents"][0]) == ["peer_unreachable"]


def test_a_crash_dump_gives_its_recorder(tmp_path):
    found = incident(*save(tmp_path, vmcore=crash_dump()))
    assert (causes(found), found["suspect_node"]) == (["link_down"], "oss9")


@pytest.mark.parametrize("at, value", [(64 + 32, 1 << 62), (32, 1 << 40),
                                       (64 + 8, 1 << 40)],
                         ids=["size", "headers", "offset"])
def test_a_damaged_crash_dump_does_not_stop_the_rest(at, value, tmp_path):
    dump = bytearray(crash_dump()[:4096] + bytes(4096))
    struct.pack_into("<Q", dump, at, value)
    done = run(*save(tmp_path, vmcore=bytes(dump)), KILLED)
    assert done.returncode == 1 and "Incident 1" in done.stdout
    assert "vmcore: " in done.stderr


@pytest.mark.parametrize("data, warning, attempts", [
    (RECORDING.encode()[:-60], "line 7 is damaged or cut short", 4),
    (RECORDING.encode().rsplit(b'{"end', 1)[0], "it is cut short", 5),
    (gzip.compress(KILLED.read_bytes())[:-8], "gzip data is cut short", 8),
    (gzip.compress(KILLED.read_bytes() + b"other\n" * 9999)[:-8] + bytes(8),
     "is damaged", 8),
    (BUNDLE[:2100], "cut short", 5),
    (KILLED.read_bytes().rsplit(b"ADDR ERR", 1)[0], "is cut short", 6),
], ids=["recording", "recording's end", "gzip", "checksum", "bundle", "log"])
def test_damage_gives_what_is_whole(data, warning, attempts):
    done = run("--json", "-", stdin=data)
    assert done.returncode == 1
    assert warning in done.stderr and done.stderr.count("\n") == 1
    whole = json.loads(done.stdout)
    assert whole["inputs"][0]["damaged"]
    assert costs(whole["incidents"][0])["failed_attempts"] == attempts


def test_a_status_that_lost_a_digit_is_not_believed():
    done = run("--json", "-", stdin=log(loses(B, T0)[:1]).encode()[:-2])
    assert json.loads(done.stdout)["incidents"] == []
    assert done.returncode == 1 and "cut short" in done.stderr


@pytest.mark.parametrize("data, advice", [
    (b"LPKSHHRH" + bytes(99), "binary journal"),
    (bytes(range(256)), "no log, recording"),
    (bundle(other="x"), "holds no log"),
    (crash_dump(), "must be a plain file"),
    (RECORDING.replace(":1,", ":99,", 1).encode(), "newer o2ibctl"),
], ids=["journal", "binary", "tar", "piped dump", "newer recording"])
def test_what_cannot_be_read_gets_one_line(data, advice):
    done = run("-", stdin=data)
    assert (done.returncode, done.stdout) == (1, "")
    assert advice in done.stderr and done.stderr.count("\n") == 1


def test_a_missing_file_does_not_stop_the_rest(tmp_path):
    done = run(tmp_path / "none", tmp_path, KILLED)
    assert done.returncode == 1 and "Incident 1" in done.stdout
    assert [line.split(": ")[-1] for line in done.stderr.splitlines()] == [
        "No such file or directory", "it holds no log, recording or bundle"]


def test_an_empty_file_is_pointed_out():
    done = run("-")
    assert done.returncode == 0 and "it is empty" in done.stderr


@pytest.mark.parametrize("args, words", [
    ([], "no file given"),
    (["--since", "yesterday", "-"], "--since takes a time"),
    (["--since", "9", "--until", "8", "-"], "later than"),
    (["--zone", "Mars/Olympus", "-"], "--zone takes"),
    (["--nid", "oss1", "-"], "--nid takes"),
    (["--json", "--html", "-", "-"], "only one of"),
])
def test_usage_errors(args, words):
    done = run(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr and done.stderr.count("\n") == 1


def test_a_report_replaces_only_a_report(tmp_path):
    """As in "--html *.log", which leaves out the page's name."""
    [path] = save(tmp_path, a_log=KILLED.read_bytes())
    for option in ("--html", "--perfetto"):
        assert run(option, path, KILLED).returncode == 2
        for _ in range(2):
            assert run(option, tmp_path / option, KILLED).returncode == 0
    assert path.read_bytes() == KILLED.read_bytes()
    assert run("--html", tmp_path / "no/page", KILLED).returncode == 1


def test_a_log_cannot_control_the_terminal(tmp_path):
    codes = "\x1b]0;title\x07\x1b[2J\x9b1m\x08\u202e"
    lines = [(T0, stock(f"{B}: ADDR ERROR -110 {codes}")), (T0, stock(codes))]
    done = run("--timeline", *save(tmp_path, **{codes: log(lines, "h\x07")}),
               f"no{codes}")
    assert "Incident 1" in done.stdout
    assert re.fullmatch(r"[ -~\n]*", done.stdout + done.stderr)


@pytest.mark.parametrize("seed", range(int(os.environ.get("O2IB_SEEDS", 10))))
def test_random_damage_never_crashes_it(seed, tmp_path):
    rng = random.Random(seed)
    texts = [stock(text) for each in SHAPES.values() for text in each]
    texts += [f"ko2iblnd: {text}" for text in OWN_SHAPES]
    lines = [(T0 + n, text) for n, text in enumerate(rng.choices(texts, k=99))]
    sound = [RECORDING.encode(), BUNDLE, crash_dump(), eviction(),
             *(path.read_bytes() for path in sorted(SAMPLES.iterdir())),
             *(log(lines, "a", each).encode() for each in ENVELOPES)]
    for _ in range(10):
        files = save(tmp_path, **{
            f"f{n}": rng.choice([bytes, bytes, bytes, gzip.compress])(data)
            for n, data in enumerate(
                damage(rng, each) for each in rng.sample(sound, 4))})
        files += save(tmp_path, z=damage(rng, rng.choice([
            gzip.compress(eviction()), SAVINGS["UTF-16"](eviction())])))
        form = rng.choice(["--json", "--timeline", "--before-eviction=9"])
        done = run(form, "--html", tmp_path / "page", "--perfetto",
                   tmp_path / "trace", *files)
        assert done.returncode in (0, 1), done.stderr
        assert re.fullmatch(r"(o2ibctl postmortem: .*\n)*", done.stderr)
        assert re.fullmatch(r"[ -~\n]*", done.stdout)
        if done.stdout:
            json.loads((tmp_path / "trace").read_text())
        if done.stdout and form == "--json":
            json.loads(done.stdout)


def test_a_large_syslog_streams_in_little_memory():
    filler = b"Dec 25 04:00:00 n1 systemd[1]: Started Session 7 of user.\n"
    limit = 64 << 20
    with subprocess.Popen(
            [program(), "postmortem", "--json", "-"], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, preexec_fn=lambda: resource.setrlimit(
                resource.RLIMIT_AS, (limit, limit))) as process:
        for _ in range(500):
            process.stdin.write(filler * 10_000)
        output, _ = process.communicate(KILLED.read_bytes())
    [found] = json.loads(output)["incidents"]
    assert found["first"]["line"] == 5_000_004


def test_progress_shows_on_a_terminal():
    terminal, other = pty.openpty()
    os.set_blocking(terminal, False)
    shown = b""
    with subprocess.Popen([program(), "postmortem", "-"], stderr=other,
                          stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + 60
        while b"Reading stdin: " not in shown:
            assert time.monotonic() < deadline
            process.stdin.write(b"other text\n" * 50_000)
            time.sleep(.05)
            try:
                shown += os.read(terminal, 4096)
            except BlockingIOError:
                pass
    os.close(terminal)
    os.close(other)
