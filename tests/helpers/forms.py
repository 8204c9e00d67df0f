# SPDX-License-Identifier: GPL-2.0
"""One made-up log, in the forms that tools write and that pasting leaves."""
import html
import json
import quopri
import random
import re
import struct
import textwrap
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from helpers.logs import BOOT, T0, added, date


class Entry(NamedTuple):
    time: float
    host: str
    text: str


Log = list[Entry]
NOISE = ["usb 1-1: new high-speed USB device number 2 using xhci_hcd",
         "XFS (sda1): Ending clean mount",
         "perf: interrupt took too long (2503 > 2500), lowering rate"]


def make_log(rng: random.Random, hosts: int) -> Log:
    """Clients lose a server and get it back. No two lines share a second."""
    peer = f"192.0.2.{rng.randint(20, 250)}@o2ib{rng.choice(['', '3'])}"
    osc = f"fs-OST{rng.randrange(99):04x}-osc-ffff9a00{rng.getrandbits(32):x}"
    log = []
    for n in range(hosts):
        def head(line: int, function: str, tag: str = "LNetError") -> str:
            return (f"{tag}: {rng.randint(9, 99999)}:0:(o2iblnd_cb.c:{line}:"
                    f"kiblnd_{function}())")

        check = head(3511, "check_conns")
        texts = [
            added(f"192.0.2.{n + 1}@{peer.split('@')[1]}"),
            f"{check} Timed out tx: active_txs(WSQ:010), 17 seconds",
            f"{check} Timed out RDMA with {peer} (32): c: 6, oc: 0, rc: 8",
            *rng.sample([
                f"{head(1069, 'tx_complete')} Tx -> {peer} cookie 0x244 "
                "sending 1 waiting 0: failed 12",
                f"{head(1500, 'connect_peer')} Can't resolve addr for {peer}: "
                "rc = -110",
                f"{head(3487, 'check_conns', 'LNet')} Timed out tx for {peer}:"
                " 9 seconds",
                f"{head(7, 'future')} A line that <no> release has yet",
                "Lustre: 77:0:(client.c:2295:ptlrpc_expire_one_request()) @@@ "
                f"Request sent has timed out for slow reply: [sent {T0}/real "
                f"{T0}] req@ffff8f2c11aa0900 x16/t0(0) o400->{osc}@{peer}:28/4"
                " lens 224/224 e 0 to 1 dl 1798171207 ref 1",
                f"Lustre: {osc}: Connection to {osc[:10]} (at {peer}) was "
                "lost; in progress operations using this service will wait "
                "for recovery to complete", *NOISE], 7),
            f"Lustre: {osc}: Connection restored to {peer} (at {peer})"]
        time = T0 + n + rng.randrange(50) * hosts
        for at, text in enumerate(texts):
            time += hosts * rng.randint(1, 6) if at != 2 else 0
            log.append(Entry(time + (at + 1) / 1000, f"cn{n + 11:03}", text))
    return sorted(log)


def lines(form: Callable[..., str]) -> Callable[[Log], str]:
    return lambda log: "".join(form(*entry) + "\n" for entry in log)


def by_host(log: Log) -> list[tuple[str, Log]]:
    ordered = sorted(log, key=lambda entry: entry.host)
    return [(host, list(own))
            for host, own in groupby(ordered, lambda entry: entry.host)]


def prefixed(prefix: str, text: str) -> str:
    return re.sub(r"(?m)^(?=.|\n)", prefix, text)


syslog = lines(lambda t, h, s: f"{date(t):%b %e %T} {h} kernel: {s}")
ctime = lines(lambda t, h, s: f"[{date(t):%a %b %e %T %Y}] {s}")
uptime = lines(lambda t, h, s: f"[{t - BOOT:12.6f}] {s}")


def dated(form: str, hours: int = 0) -> Callable[[Log], str]:
    return lines(lambda t, h, s: f"{date(t, hours):{form}} {h} kernel: {s}")


def with_steps(form: Callable[..., str]) -> Callable[[Log], str]:
    """Also given the time since the line before, and if a minute began."""
    return lambda log: "".join(
        form(*entry, entry.time - before.time,
             entry is before or entry.time // 60 != before.time // 60) + "\n"
        for before, entry in zip(log[:1] + log, log))


human = with_steps(lambda t, h, s, step, new: (
    f"[{date(t):%b%e %H:%M}] {s}" if new else f"[{step:+11.6f}] {s}"))


def kmsg(log: Log) -> str:
    return "".join(f"3,{n},{round((t - BOOT) * 1e6)},-,caller=T7;{s}\n"
                   + " SUBSYSTEM=pci\n DEVICE=+pci:0000:3b:00.0\n" * (n % 2)
                   for n, (t, _, s) in enumerate(log))


def fragments(log: Log) -> str:
    return "".join(f"3,{n},{round((t - BOOT) * 1e6)},c;{s[:30]}\n"
                   f"3,{n},{round((t - BOOT) * 1e6)},+;{s[30:]}\n"
                   for n, (t, _, s) in enumerate(log))


def dmesg_json(log: Log) -> str:
    items = ",".join(
        f'{{\n         "pri": 3,\n         "time": {t - BOOT:12.6f},\n'
        f'         "msg": {json.dumps(s)}\n      }}' for t, _, s in log)
    return f'{{\n   "dmesg": [\n      {items}\n   ]\n}}\n'


def fields(entry: Entry) -> dict[str, str]:
    return {"__CURSOR": f"s=ab;i=1;b=cd;m=2;t={round(entry.time * 1e6):x};x=3",
            "__REALTIME_TIMESTAMP": str(round(entry.time * 1e6)),
            "PRIORITY": "3", "_TRANSPORT": "kernel", "MESSAGE": entry.text,
            "SYSLOG_IDENTIFIER": "kernel", "_HOSTNAME": entry.host}


def journal_json(frame: str = "{}\n", message: Callable = str,
                 **options) -> Callable[[Log], str]:
    options.setdefault("separators", (",", ":"))
    return lambda log: "".join(frame.format(json.dumps(
        fields(entry) | {"MESSAGE": message(entry.text)}, **options))
        for entry in log)


def as_bytes(text: str) -> list[int]:
    return list(f"\x1b[0m{text}\n".encode())


def export(log: Log, binary: bool = False) -> bytes:
    def field(key: str, value: str) -> bytes:
        if key != "MESSAGE" or not binary:
            return f"{key}={value}\n".encode()
        # One byte of this length is a newline.
        data = value.ljust(0x10a).encode()
        return b"MESSAGE\n" + struct.pack("<Q", len(data)) + data + b"\n"

    return b"".join(b"".join(field(*item) for item in fields(entry).items())
                    + b"\n" for entry in log)


def verbose(zone: str, hours: int) -> Callable[[Log], str]:
    return lambda log: "".join(
        f"{date(entry.time, hours):%a %F %T.%f} {zone} "
        f"[{fields(entry)['__CURSOR']}]\n" + "".join(
            f"    {key}={value}\n" for key, value in fields(entry).items()
            if key[:2] != "__") for entry in log)


def each_host(form: Callable[[str, str], str],
              inner: Callable[[Log], str] = ctime) -> Callable[[Log], str]:
    return lambda log: "".join(form(host, inner(own))
                               for host, own in by_host(log))


def interleaved(inner: Callable[[Log], str]) -> Callable[[Log], str]:
    """pdsh, with a line of each host in turn."""
    return lambda log: "".join(line for _, line in sorted(
        (n, f"{host}: {line}\n") for host, own in by_host(log)
        for n, line in enumerate(inner(own).splitlines())))


def result(text: str) -> dict[str, object]:
    return {"changed": True, "cmd": "dmesg -T | grep LNetError:", "rc": 0,
            "start": "2020-01-01 00:00:00.000001", "stderr": "",
            "stdout": text.strip(), "stdout_lines": text.splitlines()}


def numbered(form: str) -> Callable[[str, str], str]:
    return lambda host, text: "".join(
        form.format(host=host, n=n + 8, mark=":-"[n % 2]) + line + "\n"
        for n, line in enumerate(text.splitlines()))


def localised(month: str, form: str = "{month} %d %T") -> Callable[[Log], str]:
    return dated(form.format(month=month))


# Each has the hosts and the time of day.
CENTRAL: dict[str, Callable[[Log], str | bytes]] = {
    "syslog": syslog,
    "reversed": lambda log: dated("%b %d %T.%f")(log[::-1]),
    "twice": lambda log: syslog(log) * 2,
    "RFC 3339": dated("%FT%T.%f-07:00", -7),
    "RFC 3164": lines(lambda t, h, s:
                      f"<3>{date(t):%b %e %T} {h} kernel: {s}"),
    "RFC 5424": lines(lambda t, h, s:
                      f"<3>1 {date(t):%FT%T.%f}Z {h} kernel - - "
                      f'[meta sequenceId="7"] \ufeff{s}'),
    "facility": lines(lambda t, h, s:
                      f"{date(t):%b %e %T} {h} kern.err kernel: {s}"),
    "facility first": lines(lambda t, h, s:
                            f"{date(t):%b %e %T} <kern.err> {h} kernel: {s}"),
    "relay": lines(lambda t, h, s: f"{date(t):%b %e %T} {h}/192.0.2.99 "
                   f"kernel:[{t - BOOT:.6f}] {s}"),
    "another tag": lines(lambda t, h, s:
                         f"{date(t):%b %e %T} {h} vmunix[0]: {s}"),
    "no tag": lines(lambda t, h, s: f"{date(t):%FT%T}Z {h} {s}"),
    "table": lines(lambda t, h, s: f'"{date(t):%FT%T}Z","{h}","{s}"'),
    "#012": lines(lambda t, h, s: f"{date(t):%b %e %T} {h} kernel: "
                  f"{NOISE[0]}#012{s}#015#012"),
    "short-full": dated("%a %F %T CET", 1),
    "short-full, offset": dated("%a %F %T -03", -3),
    "short-unix": lines(lambda t, h, s: f"{t:.6f} {h} kernel: {s}"),
    "journal's colours": lines(lambda t, h, s: f"{date(t):%b %d %T} {h} "
                               f"kernel: \x1b[0;1;31m{s}\x1b[0m"),
    "verbose": verbose("PST", -8),
    "verbose, CST": verbose("CST", 8),
    "export": export,
    "export, binary": lambda log: export(log, True),
    "json": journal_json(),
    "json, spaced": journal_json(separators=(", ", " : ")),
    "json, bytes": journal_json(message=as_bytes),
    "json, reversed": lambda log: journal_json()(log[::-1]),
    "json-pretty": journal_json(indent="\t", separators=(",", " : ")),
    "json-pretty, bytes": journal_json(message=as_bytes, indent="\t"),
    "json-seq": journal_json("\x1e{}\n"),
    "json-sse": journal_json("data: {}\n\n"),
    "jq -s": lambda log: json.dumps(list(map(fields, log)), indent=2),
    "jq -cs": lambda log: json.dumps(list(map(fields, log))),
    "json by grep": journal_json("all.json:12:{}\n"),
    "json by pdsh": interleaved(journal_json(indent="\t")),
    "verbose by pdsh": interleaved(verbose("UTC", 0)),
    "shipper": lines(lambda t, h, s: json.dumps({
        "@timestamp": f"{date(t):%FT%T.%f}Z", "host": {"name": h},
        "message": s})),
    "German": localised("Dez"),
    "French": localised("déc."),
    "Russian": localised("дек"),
    "Greek": localised("Δεκ"),
    "Finnish": localised("joulu"),
    "Japanese": localised("12月"),
    "Korean": localised("12월"),
    "day first": dated("%d %b %Y %T"),
    "day first, no year": dated("%d %b %T"),
    "web server": dated("[%d/%b/%Y:%T +0100]", 1),
    "compact": dated("%Y%m%dT%H%M%SZ"),
    "seconds": lines(lambda t, h, s: f"{int(t)} {h} kernel: {s}"),
    "keys": lines(lambda t, h, s: f"time={date(t):%FT%T}Z host={h} msg={s}"),
    "short-unix, reversed": lambda log: CENTRAL["short-unix"](log[::-1]),
    "dots": dated("%d.%m.%Y %T"),
    "American": dated("%m/%d/%y %I:%M:%S %p"),
    "British": dated("%d/%m/%Y %T"),
    "Kibana": dated("%b %-d, %Y @ %T.%f"),
    "year first": dated("%Y %b %e %T"),
    "date": dated("%a %b %e %T EST %Y", -5),
    "pdsh": interleaved(ctime),
    "clush -b": each_host(lambda h, s: f"{'-' * 15}\n{h}\n{'-' * 15}\n{s}"),
    "a shell's loop": each_host(lambda h, s: f"=== {h} ===\n{s}"),
    "host in brackets": each_host(numbered("[{host}] ")),
    "host in a column": each_host(numbered("{host}\t")),
    "ansible's log": each_host(
        lambda h, s: "2020-01-01 00:00:00,123 p=7 u=root n=ansible | "
        f"changed: [{h}] => {json.dumps(result(s))}\n"),
    "xcoll": each_host(lambda h, s: f"{'=' * 36}\n{h}\n{'=' * 36}\n{s}\n"),
    "wall": lines(lambda t, h, s: f"\nMessage from syslogd@{h} at "
                  f"{date(t):%b %e %T} ...\n kernel:{s}"),
    "pssh": each_host(lambda h, s: f"[1] 14:20:00 [SUCCESS] {h}\n{s}"),
    "Salt": each_host(lambda h, s: f"{h}:\n{prefixed('    ', s)}"),
    "captions": each_host(lambda h, s: f"\nOn {h}:\n\n{s}"),
    "prompts": each_host(lambda h, s: f"[root@{h} ~]# dmesg -T\n{s}"),
    "ssh": each_host(lambda h, s: f"me@admin:~$ ssh root@{h} dmesg -T\n{s}"),
    "conman": each_host(
        lambda h, s: f"\n<ConMan> Console [{h}] log opened at 2020-01-01 "
        f"00:00:00 UTC.\n{s}", lines(
            lambda t, h, s: f"{date(t):%F %T} [{t - BOOT:12.6f}] {s}^M\r")),
    "ansible": each_host(lambda h, s: f"\x1b[0;33m{h} | CHANGED | rc=0 >>"
                         f"\x1b[0m\n{s}"),
    "ansible -o": each_host(lambda h, s: f"{h} | CHANGED | rc=0 | (stdout) "
                            + s.strip().replace("\n", "\\n") + "\n"),
    "ansible, a module": each_host(lambda h, s: f"{h} | SUCCESS => "
                                   f"{json.dumps(result(s), indent=4)}\n"),
    "playbook -v": each_host(lambda h, s: f"changed: [{h}] => "
                             f"{json.dumps(result(s))}\n"),
    "playbook, debug": each_host(lambda h, s: f"ok: [{h}] => " + json.dumps(
        {"out.stdout_lines": s.splitlines()}, indent=4) + "\n"),
    "playbook, both": lambda log: (CENTRAL["playbook -v"](log)
                                   + CENTRAL["playbook, debug"](log)),
    "playbook, YAML": each_host(lambda h, s: f"ok: [{h}] => \n  msg:\n" + (
        "".join("  - '" + line.replace("'", "''") + "'\n"
                for line in s.splitlines()))),
    "playbook, JSON": lambda log: json.dumps({"plays": [{"tasks": [{"hosts": {
        host: result(ctime(own)) for host, own in by_host(log)}}]}]},
        indent=4),
    "grep": each_host(numbered("{host}:")),
    "grep -n -C": each_host(numbered("{host}{mark}{n}{mark}")),
    "grep -C of syslog": each_host(numbered("log/messages-20261225{mark}"),
                                   syslog),
    "grep -hn -C": each_host(numbered("{n}{mark}"), dated("%FT%TZ")),
    "grep of two logs": lambda log: "".join(
        prefixed(f"/var/log/{name}:", syslog(log))
        for name in ("messages", "kern.log")),
    "cat -n": each_host(numbered("{n:6}\t"), syslog),
}

# Each is of one host, and what it has of the time is given after it.
ALONE: dict[str, tuple[Callable[[Log], str], str]] = {
    "dmesg -T": (ctime, "day"),
    "dmesg -T, French": (lines(lambda t, h, s:
                               f"[mar. déc. {date(t):%e %T %Y}] {s}"), "day"),
    "dmesg -T, Chinese": (lines(lambda t, h, s:
                                f"[五 12月 {date(t):%e %T %Y}] {s}"), "day"),
    "dmesg -Td": (with_steps(lambda t, h, s, step, _:
                             f"[{date(t):%c} <{step:12.6f}>] {s}"), "day"),
    "dmesg iso": (lines(lambda t, h, s: f"kern  :err   : "
                        f"{date(t, 9):%FT%T,%f}+09:00 {s}"), "day"),
    "dmesg -H": (human, "minute"),
    "dmesg -Hx": (lambda log: prefixed("kern  :warn  : ", human(log)),
                  "minute"),
    "dmesg -HL": (lambda log: re.sub(r"(?m)^(\[.*?\] )", "\x1b[32m\\1\x1b[0m",
                                     human(log)), "minute"),
    "dmesg -H by pdsh": (interleaved(human), "minute"),
    "dmesg -d": (with_steps(lambda t, h, s, step, _:
                            f"[{t - BOOT:12.6f} <{step:12.6f}>] {s}"), "boot"),
    "dmesg delta": (with_steps(lambda t, h, s, step, _:
                               f"[<{step:12.6f}>] {s}"), "steps"),
    "dmesg, callers": (lines(lambda t, h, s:
                             f"<3>[{t - BOOT:12.6f}][ T4100] {s}"), "boot"),
    "dmesg --json": (dmesg_json, "boot"),
    "dmesg --json | jq -c": (lambda log: json.dumps(json.loads(
        dmesg_json(log))), "boot"),
    "dmesg --json -F": (lambda log: dmesg_json([entry._replace(
        text=f"{entry.text}\n<3>{uptime(log[-1:])}") for entry in log]),
        "boot"),
    "kmsg": (kmsg, "boot"),
    "kmsg by pdsh": (interleaved(kmsg), "boot"),
    "kmsg, fragments": (fragments, "boot"),
    "kmsg, escapes": (lambda log: kmsg([entry._replace(
        text=f"x\\x09y\\x0a{entry.text}") for entry in log]), "boot"),
    "short-delta": (with_steps(
        lambda t, h, s, step, _:
        f"[{t - BOOT:12.6f} <{step:12.6f} >] {h} kernel: {s}"), "boot"),
    "--no-hostname": (lines(lambda t, h, s:
                            f"{date(t):%b %d %T} kernel: {s}"), "day"),
    "console": (lambda log: "".join(
        f"{date(t):%F %T} {['', f'{h} login: ', 'Password: ', 'Done'][n % 4]}"
        f"[{t - BOOT:12.6f}] {s}\r\n" for n, (t, h, s) in enumerate(log)),
        "day"),
    "cat": (lines(lambda t, h, s: s), "order"),
    "no time, folded": (lambda log: fold("\n".join(
        text for *_, text in log if text not in NOISE), 72), "order"),
}


def fold(text: str, width: int, end: str = "", **options) -> str:
    options = {"break_long_words": False, "break_on_hyphens": False} | options
    return "".join(f"{end}\n".join(textwrap.wrap(line, width, **options))
                   + "\n" for line in text.splitlines())


def chop(text: str, width: int, trim: Callable = str) -> str:
    return "".join(trim(line[at:at + width]) + "\n"
                   for line in text.splitlines()
                   for at in range(0, len(line), width))


def letter(text: str) -> str:
    return ("From: Someone <someone@example.org>\nDate: Tue, 6 Oct 2020 "
            "16:20:00 +0200\nSubject: LNetError: timeouts on o2ib\n\nHello,\n"
            f"\nsince Oct 3 12:00 we see LNetError: lines.\n\n{text}\n"
            "Any ideas?\n-- \nSomeone\n")


def archived(text: str) -> str:
    return re.sub(r"([-+,.\w]+)@([-+.\w]+)", r"\1 at \2", text)


def around_nids(form: str) -> Callable[[str, int], str]:
    return lambda text, _: re.sub(r"([\d.]+)@(o2ib\d*)", form, text)


def printable(text: str) -> str:
    return quopri.encodestring(text.encode()).decode()


def smart(text: str) -> str:
    return (text.replace("'", "\u2019").replace("  ", "\xa0 ")
            .replace(" -1", " \u20131").replace("@o", "\u200b@o"))


# Each is given a log and the width of a mailer.
PASTES: dict[str, Callable[[str, int], str | bytes]] = {
    "folded": lambda s, w: letter(fold(s, w)),
    "folded at hyphens": lambda s, w: fold(s, w, break_on_hyphens=True),
    "folded and indented": lambda s, w: fold(s, w, subsequent_indent="    "),
    "folded, double-spaced": lambda s, w: "\n".join(
        fold(line, w) for line in s.splitlines()),
    "folded, then edited": lambda s, w: fold(s, w).replace(
        "XFS (sda1):", "XFS (sda1):" + " <-- this is the scratch disk" * 4),
    "folded, all double-spaced": lambda s, w: fold(s, w).replace("\n", "\n\n"),
    "folded by hand": lambda s, w: fold(s, w, " \\"),
    "quoted with bars": lambda s, w: prefixed("| ", fold(s, w)),
    "quoted with initials": lambda s, w: prefixed("JD> ", fold(s, w)),
    "paragraphs": lambda s, w: "".join(
        f"<p class=Normal>{line}<o:p></o:p></p>"
        for line in html.escape(s).splitlines()),
    "flowed": lambda s, w: letter(fold(s, w, " ")).replace("\n", "\r\n"),
    "quoted": lambda s, w: prefixed("> > ", letter(fold(s, w))),
    "quoted, folded again": lambda s, w: fold(prefixed("> ", fold(s, w)), w),
    "a thread": lambda s, w: (letter(fold(s, w)) + "\nOn Tue, Oct 6, 2020 at "
                              "4:20 PM Someone wrote:\n"
                              + prefixed("> ", letter(fold(s, w)))),
    "terminal": lambda s, w: chop(s, w + 20),
    "terminal, trimmed": lambda s, w: chop(s, 80, str.rstrip),
    "run together": lambda s, w: s.replace("\n", " "),
    "quoted-printable": lambda s, w: printable(smart(s)),
    "saved mail": lambda s, w: ("Content-Transfer-Encoding: quoted-printable\n"
                                + printable(letter(fold(s, w, " ")))),
    "list archive": lambda s, w: archived(letter(fold(s, w))),
    "list archive, nbsp": lambda s, w: archived(s).replace("  ", "? "),
    "pipermail": lambda s, w: "<PRE>" + prefixed("&gt;<i> ", re.sub(
        r"([\d.]+ at o2ib\d*)", r'<A HREF="http://example.org/list">\1</A>',
        archived(html.escape(fold(s, w))))).replace("\n", "\n</I>") + "</PRE>",
    "HyperKitty": around_nids(r"\1(a)\2"),
    "space in a NID": around_nids(r"\1@ \2"),
    "mailto": around_nids(r"\1@\2<mailto:\1@\2>"),
    "mailto, archived": lambda s, w: archived(
        around_nids(r"\1@\2 <mailto:\1@\2>")(s, w)),
    "linked address": around_nids(r"\1<https://example.org/?u=http-3A_\1>@\2"),
    "HTML": lambda s, w: "<div>" + html.escape(s).replace(
        "\n", "<br>").replace(" ", "&nbsp;").replace("@", "&#64;") + "</div>",
    "escaped twice": lambda s, w: html.escape(html.escape(s)),
    "Jira": lambda s, w: f"We see:\n{{code:java}}{s.strip()}{{code}}\nWhy?",
    "Jira, monospaced": lambda s, w: re.sub(
        r"(?m)^(.+)$", r"{{\1}}", re.sub(r"([\[\]_])", r"\\\1", s)),
    "Jira, links": around_nids(r"[\1@\2|mailto:\1@\2]"),
    "Jira, bold": around_nids(r"{color:#ff0000}*\1@\2*{color}"),
    "Markdown": lambda s, w: f"## Log\n```text\n{s}```\nThat is all.\n",
    "Markdown, list": lambda s, w: re.sub(r"(?m)^(.+)$", r"- `\1`", s),
    "Markdown, links": around_nids(r"**[\1@\2](mailto:\1@\2)**"),
    "Markdown, table": lambda s, w: re.sub(r"(?m)^(.+)$", r"| \1 |", s),
    "word processor": lambda s, w: smart(s),
    "Windows": lambda s, w: smart(s).encode("cp1252", "ignore"),
    "UTF-16": lambda s, w: fold(smart(s), w).encode("utf-16"),
    "elisions": lambda s, w: s.replace("\n", "\n[...]\n", 3) + "...\n",
    "no tags": lambda s, w: re.sub(r"LNet\w*: (?=\d)", "", s),
    "no process": lambda s, w: re.sub(r"\d+:0:\(", "... (", s),
}
