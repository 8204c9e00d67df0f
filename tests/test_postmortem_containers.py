# SPDX-License-Identifier: GPL-2.0
"""Folders, archives and sosreports give what the logs in them give."""
import bz2
import gzip
import io
import json
import lzma
import os
import random
import struct
import tarfile
import zipfile
from pathlib import Path

import pytest

from helpers import forms
from helpers.logs import (B, T0, added, damage, log, loses, reading,
                          recording, report, run, save, stock)
from labkit import host

BUNDLE = host.CHECKOUT / "tests/samples/formats/bundle-1.tar.gz"
SOS = "sosreport-cn011-2026-12-25-abcdefg"
MADE = forms.make_log(random.Random(0), 1)
CLEAN = forms.syslog(MADE).encode()

Files = dict[str, str | bytes | Path]


def encoded(content: str | bytes) -> bytes:
    return content if isinstance(content, bytes) else content.encode()


def tar(files: Files) -> bytes:
    """A Path is a symbolic link to it."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.mtime = T0 + 9999
            if isinstance(content, Path):
                info.type, info.linkname = tarfile.SYMTYPE, str(content)
                archive.addfile(info)
            else:
                info.size = len(encoded(content))
                archive.addfile(info, io.BytesIO(encoded(content)))
    return data.getvalue()


def zipped(files: Files) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name, (2026, 12, 26, 0, 0, 0)),
                             content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def zstd(data: bytes) -> bytes:
    """A frame of stored blocks, since Python has no such module."""
    blocks = [data[at:at + 999] for at in range(0, len(data), 999)]
    return b"\x28\xb5\x2f\xfd\0\x38" + b"".join(
        struct.pack("<I", len(block) << 3 | (n == len(blocks) - 1))[:3] + block
        for n, block in enumerate(blocks))


def folder(root: Path, files: Files) -> Path:
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(encoded(content))
            os.utime(path, (T0 + 9999, T0 + 9999))
    return root


def gist(whole: dict) -> tuple:
    return reading(whole), [
        (each["node"], int(each["time"]), each["kind"], each["text"])
        for each in whole["timeline"]]


def read(*args: object, stdin: bytes = b"") -> dict:
    return report("--timeline", "--year", 2026, *args, stdin=stdin)


PACKINGS = {
    "gzip": gzip.compress, "xz": lzma.compress, "bzip2": bz2.compress,
    "zstd": zstd,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "xz in parts": lambda d: lzma.compress(d[:99]) + lzma.compress(d[99:]),
    "tar": lambda data: tar({"./a/messages": data, "README": "Our logs.\n"}),
    "zip": lambda data: zipped({"logo.png": bytes(range(256)), "x": data}),
}


@pytest.mark.parametrize("inner", PACKINGS)
def test_any_packing_within_any_other(inner):
    right = gist(read("-", stdin=CLEAN))
    for outer in (bytes, *PACKINGS.values()):
        assert gist(read("-", stdin=outer(PACKINGS[inner](CLEAN)))) == right


@pytest.mark.parametrize("seed", range(int(os.environ.get("O2IB_SEEDS", 6))))
def test_a_line_in_several_logs_of_a_node_counts_once(seed, tmp_path):
    rng = random.Random(seed)
    made, files = forms.make_log(rng, 2), {}
    for name, own in forms.by_host(made):
        place = rng.choice(["{0}/{1}", "{0}/var/log/{1}", "{0}.{1}",
                            "{0}-logs/{1}", "node{2}/{1}"]).format
        cut = rng.randrange(3, len(own))
        for file, content in {
            "messages": forms.syslog(own[cut:]),
            rng.choice(["messages.1.gz", "messages-20261225.gz"]):
                gzip.compress(forms.syslog(own[1:cut]).encode()),
            "kern.log": forms.syslog(own[1:]),
            "dmesg": forms.uptime(own),
            "dmesg-T.txt.xz": lzma.compress(forms.ctime(own[1:]).encode()),
            "dmesg.txt": forms.ALONE["cat"][0](own[1:]),
            "dmesg-H.txt": forms.human(own[1:]),
            "journal.json": forms.journal_json()(own[1:]),
        }.items():
            files[place(name, file, name[-1])] = content
    right = read("-", stdin=forms.syslog(made).encode())
    for path in (folder(tmp_path / "logs", files),
                 *save(tmp_path, a_tgz=gzip.compress(tar(files)))):
        done = run("--json", "--timeline", "--year", 2026, path)
        assert gist(json.loads(done.stdout)) == gist(right)
        assert done.stderr.count("no seconds") == done.stderr.count("\n") == 2


@pytest.mark.parametrize("place", ["", "var/log/remote/"])
def test_logs_without_a_host_are_kept_apart_by_their_folders(place, tmp_path):
    made = forms.make_log(random.Random(0), 2)
    files = {f"{place}{name}/{file}": form(own[1:]) for name, own in
             forms.by_host(made) for file, form in (
                 ("dmesg", forms.uptime), ("console.log.1", forms.ctime))}
    whole = read(folder(tmp_path, files))
    assert (len(whole["nodes"]), whole["duplicates"]) == (2, whole["events"])


def test_a_clients_dmesg_is_not_taken_for_the_servers_beside_it(tmp_path):
    whole = read(folder(tmp_path, {
        "messages": log([(T0, stock("PUT_NACK from 192.0.2.9@o2ib"))], "oss1"),
        "dmesg": log(loses(B, T0), envelope="dmesg -T")}))
    assert len(whole["nodes"]) == 2


def test_what_is_no_log_is_passed_over(tmp_path):
    root = folder(tmp_path / "logs", {
        "messages": CLEAN, "again": Path("messages"), "loop": Path("."),
        "nowhere": Path("none"), "zero": Path("/dev/zero"), "empty": "",
        "ko2iblnd.ko": b"\x7fELF\nko2iblnd: %s\n", "notes.txt": "Hello\n",
        "data.bin": bytes(range(32)) * 9 + b"\nko2iblnd: %s\n"})
    for option in "--timeline", "--json", "--html=-", "--perfetto=-":
        (root / f"report{option}").write_text(
            run(option, "-", stdin=CLEAN).stdout)
    os.mkfifo(root / "pipe")
    whole = read(root)
    assert gist(whole) == gist(read("-", stdin=CLEAN))
    assert [(each["file"], each["kind"]) for each in whole["inputs"]] == [
        (str(root), "folder"), (f"{root}/messages", "log")]


def test_what_a_folder_has_and_is_not_read_is_pointed_out(tmp_path):
    folder(tmp_path / "other", {"messages": CLEAN})
    done = run(folder(tmp_path / "logs", {
        "linked": Path("../other/messages"), "more": Path("../other"),
        "a.journal": b"LPKSHHRH", "b.journal": b"LPKSHHRH"}))
    assert done.returncode == 0 and "Incident 1" in done.stdout
    assert "more is a link to another folder" in done.stderr
    assert "a.journal and 1 more were not read" in done.stderr


QUIET = log([(T0, added(B))])
RECORDED = "recording.jsonl", recording("a", [])
UNRECORDED = "recording.jsonl.error", "there is no flight recorder"


def debug_record(time: float, text: str) -> bytes:
    strings = b"o2iblnd_cb.c\0kiblnd_function\0%s\n" % text.encode()
    return struct.pack("=IIIIHHIQIIII", 48 + len(strings), 0, 0x800, 0x100, 3,
                       0, int(time), round(time % 1 * 1e6), 0, 98, 0,
                       100) + strings


@pytest.mark.parametrize("name, pack", [("x", bytes), ("x.gz", gzip.compress)])
def test_a_binary_debug_log_is_read_by_its_content(name, pack, tmp_path):
    lines = loses(B, T0)
    root = folder(tmp_path, {name: pack(b"".join(
        debug_record(time, text.partition(")) ")[2])
        for time, text in reversed(lines)))})
    expected = reading(read("-", stdin=log(lines, envelope="dk").encode()))
    assert expected and expected == reading(read(root))
    assert expected == reading(read(root / name))


def test_no_length_of_the_first_record_passes_for_another_format(tmp_path):
    error = debug_record(T0, f"{B}: ADDR ERROR -110")
    whole = read(folder(tmp_path, {
        f"n{size}": debug_record(T0, "x" * size) + error
        for size in range(300)}))
    assert len([each for each in whole["inputs"]
                if each["understood_lines"]]) == 300


def test_what_a_stock_node_cannot_have_spoils_nothing():
    assert read("-", stdin=tar({
        f"o2ib-bundle/{name}": text for name, text in (
            UNRECORDED, ("kernel.log", QUIET), ("lustre-debug.log", ""),
            ("conns.json.error", "the ko2iblnd that is loaded is stock's"))})
    )["outcome"] == "clear"


@pytest.mark.parametrize("files", [
    {"system.journal": b"LPKSHHRH"},
    {"lustre-log.1798171200.77": bytes(range(32)) * 9},
    {"vmcore.gz": gzip.compress(b"KDUMP   " + bytes(99))},
    {"more": Path("../other")},
    {"mail": "Content-Transfer-Encoding: base64\n\nTE5ldDo=\n"},
    {"syslog": log([(T0, "[213B blob data]")])},
    {"syslog": log([(T0, "LNetError 4100 (o2iblnd_cb.c 3511) Timed out")])},
    {"syslog": log([(T0, "Lustre: fs: haven't heard from client 5d (at "
                     "192.0...@o2ib) in 9 s")])},
    {"syslog": "x" * 3000 + " " + log(loses(B, T0)[:1])},
    {"syslog": "x" * 9000 + " " + log(loses(B, T0)[:1])},
    {"a.o2ib": recording("a", []).replace('"host"', '"unreadable":3,"host"')},
    {"a.tar": tar({"o2ib-bundle/recording.jsonl": recording("a", []),
                   "o2ib-bundle/conns.json": '{"connections":[{'})},
    {"daemon": debug_record(T0, f"PUT_NACK from {B}") + b"cut"},
    *({"a.tar": tar({f"o2ib-bundle/{name}": text for name, text in members})}
      for members in (
        [RECORDED, ("kernel.log.error", "cannot open /dev/kmsg")],
        [RECORDED, ("conns.json.error", "netlink is blocked")],
        [UNRECORDED, ("lustre-debug.log.error", "it needs 64 MiB free")],
        [RECORDED, ("lustre-debug.log.error", "it needs 64 MiB free"),
         ("conns.json.error", "the ko2iblnd that is loaded is stock's")],
        [UNRECORDED, ("status.json", '{"interfaces": []}')])),
], ids=["journal", "debug log", "packed dump", "link", "base64", "blob",
        "garbled", "masked", "long line", "longer line", "entries", "state",
        "cut record", "no kernel log", "no connections", "no debug log",
        "stock beside a recorder", "no recording"])
def test_a_part_that_was_not_read_spoils_the_all_clear(files, tmp_path):
    folder(tmp_path / "other", {"messages": CLEAN})
    root = folder(tmp_path / "logs", {"messages": QUIET} | files)
    done = run("--json", root)
    whole = json.loads(done.stdout)
    assert (whole["outcome"], done.returncode) == ("unreadable", 0)
    assert "could not be read whole" in whole["headline"] and done.stderr
    assert [each["partly_read"] for each in whole["inputs"]].count(True) == 1


def test_a_folder_of_quiet_logs_is_no_error(tmp_path):
    done = run(folder(tmp_path, {"messages": log([(T0, forms.NOISE[0])])}))
    assert done.returncode == 0 and "no line from Lustre" in done.stderr


def test_bundles_within_a_folder_or_an_archive(tmp_path):
    with tarfile.open(BUNDLE) as archive:
        files = {each.name: archive.extractfile(each).read()
                 for each in archive}
    right = gist(read(BUNDLE))
    assert right[1]
    for path in (folder(tmp_path / "a", files),
                 folder(tmp_path / "b", files) / "o2ib-bundle",
                 folder(tmp_path / "c", {"x.tgz": BUNDLE.read_bytes()}),
                 *save(tmp_path, a_zip=zipped(dict(sorted(files.items()))))):
        whole = read(path)
        assert gist(whole) == right
        assert [each["kind"] for each in whole["inputs"]].count("bundle") == 1


def local(render, hours: int) -> str:
    return render([entry._replace(time=entry.time + hours * 3600)
                   for entry in MADE[1:]])


@pytest.mark.parametrize("zone", [
    {"etc/localtime": Path("../usr/share/zoneinfo/Asia/Tokyo")},
    {"etc/localtime": b"TZif2\0\0\nJST-9\n"},
    {"etc/timezone": "Asia/Tokyo\n"},
    {"sos_commands/systemd/timedatectl": "Time zone: No/Such (JST, +0900)\n"},
    {"sos_commands/date/date": "Fri Dec 25 15:00:00 JST 2026\n"},
], ids=["link", "file", "timezone", "timedatectl", "date"])
def test_a_sosreport_gives_its_host_zone_year_and_nids(zone, tmp_path):
    files = {f"{SOS}/{name}": content for name, content in {
        "var/log/messages": local(forms.syslog, 9).replace("cn011",
                                                           "localhost"),
        "sos_commands/kernel/dmesg": forms.uptime(MADE[1:]),
        "sos_commands/kernel/dmesg_-T": local(forms.ctime, 9),
        "sos_commands/process/ps": f"grep {stock('LBUG')}\n",
        "etc/rsyslog.conf": f"# {stock('LBUG')}\n",
        "hostname": Path("sos_commands/host/hostname"),
        "sos_commands/host/hostname": "cn011\n",
        "sos_commands/lustre/lctl_list_nids": "192.0.2.1@o2ib\n", **zone,
    }.items()}
    root = folder(tmp_path, files) / SOS
    # A copy has a later date.
    os.utime(root / "var/log/messages", (T0 + 10**8, T0 + 10**8))
    right = read("-", stdin=forms.syslog(MADE[1:]).encode())
    for path in (root, *save(tmp_path, a_xz=lzma.compress(tar(files)))):
        whole = report("--timeline", path)
        assert gist(whole) == gist(right)
        assert [node["nids"] for node in whole["nodes"]] == [
            ["192.0.2.1@o2ib"]]


def test_one_name_is_not_given_to_many_hosts(tmp_path):
    done = run("--json", "x=" + str(folder(tmp_path, {
        name: log(loses(B, T0), name) for name in "ab"})))
    assert len(json.loads(done.stdout)["nodes"]) == 2
    assert "the name x is not used" in done.stderr


@pytest.mark.parametrize("packing", ["gzip", "xz", "zstd", "tar", "zip",
                                     "tar gzip", "tar xz", "gzip zip"])
def test_a_cut_container_gives_what_can_be_read(packing):
    rng = random.Random(0)
    data = CLEAN + b"".join(b"%x\n" % rng.getrandbits(256) for _ in range(
        9000 if packing == "zstd" else 900))
    for name in packing.split():
        data = PACKINGS[name](data)
    done = run("--json", "--timeline", "--year", 2026, "-",
               stdin=data[:len(data) * 2 // 3])
    assert gist(json.loads(done.stdout)) == gist(read("-", stdin=CLEAN))
    assert done.returncode == 1 and "cut short" in done.stderr


def test_a_damaged_member_does_not_stop_the_rest():
    packed = bytearray(tar({"a": "x\n", "b.gz": b"\x1f\x8b\x08" + b"\xff" * 99,
                            "c": "x\n", "d": CLEAN}))
    packed[2048:2060] = b"\xff" * 12
    done = run("-", stdin=bytes(packed))
    assert done.returncode == 1 and "Incident 1" in done.stdout
    assert "(b.gz): its gzip data is damaged" in done.stderr
    assert "the archive is damaged" in done.stderr


@pytest.mark.parametrize("packing", ["gzip", "xz", "bzip2", "zip"])
def test_a_wrong_checksum_is_noticed(packing):
    data = bytearray(PACKINGS[packing](tar({"messages": CLEAN})))
    at = data.rindex(b"PK\3\4") + 14 if packing == "zip" else -3
    data[at] ^= 1
    done = run("-", stdin=bytes(data))
    assert done.returncode == 1 and "damaged" in done.stderr


def test_packing_has_a_limit_in_depth():
    data = CLEAN
    for _ in range(8):
        data = gzip.compress(data)
    assert report("-", stdin=data)["incidents"]
    done = run("-", stdin=gzip.compress(data))
    assert done.returncode == 1 and "more than 8 deep" in done.stderr


def test_packing_has_a_limit_in_size():
    """zstd stores a run of one byte in four: these are 64 GiB."""
    run_of_zeroes = struct.pack("<I", 128 << 13 | 2)[:3] + b"\0"
    data = b"\x28\xb5\x2f\xfd\0\x38" + run_of_zeroes * (512 << 10)
    done = run("-", stdin=gzip.compress(zstd(CLEAN) + data))
    assert done.returncode == 1 and "Incident 1" in done.stdout
    assert "which is the limit" in done.stderr


@pytest.mark.parametrize("seed", range(int(os.environ.get("O2IB_SEEDS", 3))))
def test_random_damage_to_a_container_never_crashes_it(seed, tmp_path):
    rng = random.Random(seed)
    inner = tar({f"{SOS}/var/log/messages": CLEAN, f"{SOS}/hostname": "a\n",
                 f"{SOS}/date": "Fri Dec 25 15:00:00 JST 2026\n",
                 "o2ib-bundle/kernel.log": CLEAN,
                 "x.tgz": BUNDLE.read_bytes()})
    done = run(*save(tmp_path, **{
        f"f{n}": damage(rng, pack(rng.choice([inner, damage(rng, inner)])))
        for n, pack in enumerate([bytes, *PACKINGS.values()] * 3)}))
    assert done.returncode == 1, done.stderr
    assert all(line.startswith("o2ibctl postmortem: ")
               for line in done.stderr.splitlines())
