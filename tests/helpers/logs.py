# SPDX-License-Identifier: GPL-2.0
"""Logs and recordings for "o2ibctl postmortem", and running it on them."""
import functools
import json
import os
import random
import re
import subprocess
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from labkit import host

SAMPLES = host.CHECKOUT / "tests/samples/stock"
A, B, C = (f"192.0.2.{n}@o2ib" for n in (1, 2, 3))
# 2026-12-25 04:00:00 UTC, and when the made-up nodes booted.
T0 = 1798171200
BOOT = T0 - 5000

Line = tuple[float, str]


@functools.cache
def program() -> str:
    """O2IBCTL names another build, such as one with sanitizers."""
    if "O2IBCTL" not in os.environ:
        host.call("make", "-s", "tools")
    return os.environ.get("O2IBCTL", str(host.CHECKOUT / "build/bin/o2ibctl"))


def run(*args: object, stdin: bytes = b"") -> subprocess.CompletedProcess:
    done = subprocess.run([program(), "postmortem", *map(str, args)],
                          input=stdin, capture_output=True, timeout=120,
                          env=os.environ | {"TZ": "UTC"})
    done.stdout = done.stdout.decode("ascii")
    done.stderr = done.stderr.decode("ascii")
    return done


def report(*args: object, stdin: bytes = b"") -> dict[str, Any]:
    done = run("--json", *args, stdin=stdin)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def incident(*args: object, stdin: bytes = b"") -> dict[str, Any]:
    found = report(*args, stdin=stdin)["incidents"]
    assert len(found) == 1, [each["text"]["title"] for each in found]
    return found[0]


def causes(found: dict[str, Any]) -> list[str]:
    return [cause["name"] for cause in found["causes"]]


def costs(found: dict[str, Any]) -> dict[str, int]:
    return {key: value for key, value in found["consequences"].items()
            if value and key != "may_be_more"}


def reading(whole: dict[str, Any]) -> list[tuple]:
    """What must not depend on the form of the evidence."""
    return [(causes(each), each["suspect"], each["first"]["kind"],
             each["first"]["text"], each["first"]["peer"], costs(each),
             each["scope"], each["recovered"]) for each in whole["incidents"]]


def stock(text: str, pid: int = 98, tag: str = "LNetError") -> str:
    return f"{tag}: {pid}:0:(o2iblnd_cb.c:100:kiblnd_function()) {text}"


def lnet(text: str, tag: str = "LNetError") -> str:
    return f"{tag}: 43:0:(lib-move.c:100:lnet_function()) {text}"


def lustre(text: str, tag: str = "LustreError") -> str:
    return f"{tag}: 44:0:(client.c:100:ptlrpc_function()) {text}"


def request(why: str, peer: str, name: str = "fs-OST0002-osc-ffff9a00",
            job: str = "") -> str:
    return lustre(f"@@@ Request sent has {why}: [sent 1798171193/real 0]  "
                  f"req@ffff9a00 x18/t0(0) o4->{name}@{peer}:6/4 lens 488/448 "
                  f"e 0 to 1 ref 2 fl Rpc:X/0/0 rc 0/-1 job:'{job}'", "Lustre")


def added(nid: str) -> str:
    return f"LNet: Added LNI {nid} [8/256/0/180]"


def loses(peer: str, at: float) -> list[Line]:
    """What stock logs of a peer that has died."""
    return [(at + after, stock(text)) for after, text in (
        (0, "RDMA (tx: 0000000078791e15) failed: 12"),
        (.001, f"Tx -> {peer} cookie 0x244 sending 1 waiting 0: failed 5"),
        (.002, f"Closing conn to {peer}: error -5(waiting)"),
        (10, f"{peer}: ADDR ERROR -110"),
        (10.001, f"Deleting messages for {peer}: connection failed"))]


def date(time: float, hours: int = 0) -> datetime:
    return datetime.fromtimestamp(time, timezone(timedelta(hours=hours)))


def as_dk(time: float, _: str, text: str) -> str:
    pid, rest = re.match(r"\w+: (?:(\d+):0:)?(.*)", text).groups()
    site = "" if pid else "(api-ni.c:1:lnet_function()) "
    return f"00000800:00000100:3.0F:{time:.6f}:0:{pid or 1}:0:{site}{rest}"


ENVELOPES: dict[str, Callable[[float, str, str], str]] = {
    "dk": as_dk,
    "dmesg": lambda t, h, s: f"[{t - BOOT:12.6f}] {s}",
    "dmesg -r": lambda t, h, s: f"<4>[{t - BOOT:12.6f}] {s}",
    "dmesg -x": lambda t, h, s: f"kern  :warn  : [{t - BOOT:12.6f}] {s}",
    "dmesg -T": lambda t, h, s: f"[{date(t):%a %b %e %T %Y}] {s}",
    "dmesg iso": lambda t, h, s: f"{date(t):%FT%T,%f}+00:00 {s}",
    "syslog": lambda t, h, s: f"{date(t):%b %e %T} {h} kernel: {s}",
    "syslog with uptime": lambda t, h, s:
        f"{date(t):%b %e %T} {h} kernel: [{t - BOOT:12.6f}] {s}",
    "rsyslog": lambda t, h, s: f"{date(t, -7).isoformat()} {h} kernel: {s}",
    "short-iso": lambda t, h, s: f"{date(t, 2):%FT%T%z} {h} kernel: {s}",
    "short-precise": lambda t, h, s: f"{date(t):%b %d %T.%f} {h} kernel: {s}",
    "short-full": lambda t, h, s: f"{date(t):%a %F %T} UTC {h} kernel: {s}",
    "short-unix": lambda t, h, s: f"{t:.6f} {h} kernel: {s}",
    "short-monotonic": lambda t, h, s: f"[{t - BOOT:12.6f}] {h} kernel: {s}",
    "conman": lambda t, h, s: f"{date(t):%F %T} [{t - BOOT:12.6f}] {s}",
}


def log(lines: Iterable[Line], name: str = "node",
        envelope: str = "rsyslog") -> str:
    return "".join(ENVELOPES[envelope](time, name, text) + "\n"
                   for time, text in lines)


def central(nodes: dict[str, list[Line]]) -> bytes:
    """One syslog of many hosts."""
    lines = sorted(((time, name, text) for name, own in nodes.items()
                    for time, text in own), key=lambda line: line[0])
    return "".join(log([(time, text)], name)
                   for time, name, text in lines).encode()


def console_lines(path: Path) -> list[Line]:
    """A sample's dmesg, as if its node had booted at BOOT."""
    return [(BOOT + float(time), text) for time, text in
            re.findall(r"\[ *([\d.]+)\] (.*)", path.read_text())]


def event(name: str, time: float, local: str, peer: str | None = None,
          **fields: object) -> dict[str, object]:
    return {"event": f"o2ib_{name}", "unix_ns": round(time * 1e6) * 1000,
            "monotonic_ns": round((time - BOOT) * 1e6) * 1000, "cpu": 0,
            "local": local, **({"peer": peer} if peer else {}), **fields}


def recording(name: str, events: list[dict[str, object]],
              taken: int = 0, **overwritten: int) -> str:
    head = {"format": "o2ib-recording", "version": 1, "host": name,
            "overwritten": overwritten,
            **({"taken_unix_ns": taken * 10**9} if taken else {})}
    return "".join(json.dumps(each, separators=(",", ":")) + "\n"
                   for each in (head, *events, {"end": len(events)}))


def save(folder: Path, **files: str | bytes) -> list[Path]:
    """a_dk=... is the file a.dk."""
    paths = [folder / name.replace("_", ".") for name in files]
    for path, content in zip(paths, files.values()):
        path.write_bytes(content if isinstance(content, bytes)
                         else content.encode())
    return paths


def damage(rng: random.Random, data: bytes) -> bytes:
    data = bytearray(data)
    for _ in range(rng.choice([1, 3, 30, 300])):
        at, to = rng.randrange(len(data)), rng.randrange(len(data))
        data[at:at + rng.choice([0, 1, 1, 9])] = rng.choice([
            rng.randbytes(1), b"9" * rng.choice([1, 25, 400]), b"-", b"\n",
            b" ", b"\x1b[", b"@o2ib", b"%", data[to:to + rng.randrange(300)],
            bytes([rng.choice(b"[]{}<>=:|*&#\\\"'")])])
    return bytes(data[:rng.choice([None, None, rng.randrange(len(data))])])


def cluster(clients: int, losing: int, servers: int = 1) -> bytes:
    """The first servers die, and the first clients notice."""
    nodes = {f"oss{n}": [(T0 - 900, added(f"10.0.0.{n}@o2ib"))]
             for n in range(1, servers + 1)}
    for n in range(clients):
        lines = [(T0 - 600 + n / 7,
                  added(f"10.1.{n // 200}.{n % 200 + 1}@o2ib"))]
        for server in range(1, servers + 1) if n < losing else ():
            lines += loses(f"10.0.0.{server}@o2ib",
                           T0 + n * 37 % 41 + n / 1000 + 3 * (server - 1))
        nodes[f"c{n + 1}"] = lines
    return central(nodes)


def eviction() -> bytes:
    """A client's link fails, and its server evicts it."""
    lustre = "LustreError: 31:0:(ldlm_lockd.c:256:expired_lock_main()) "
    return central({
        "oss1": [
            (T0 - 900, added(B)),
            (T0 - 400, stock(f"PUT_NACK from {A}")),
            (T0 + 2, stock("Timed out tx: active_txs(WSQ:010), 51 seconds")),
            (T0 + 2, stock(f"Timed out RDMA with {A} (53): c: 7, oc: 0, "
                           "rc: 8")),
            (T0 + 9, stock(f"PUT_NACK from {C}")),
            (T0 + 14, stock(f"{A}: ADDR ERROR -110", tag="LNet")),
            (T0 + 25, lustre + "### lock callback timer expired after 100s: "
             f"evicting client at {A}  ns: filter-fs-OST0000_UUID")],
        "client7": [
            (T0 - 600, added(A)),
            (T0 - 50, stock(f"Fatal device error for NI {A}")),
            (T0 + 5, "Lustre: fs-OST0000-osc-ffff8f2c: Connection to "
             f"fs-OST0000 (at {B}) was lost; in progress operations using "
             "this service will wait for recovery to complete"),
            (T0 + 60, stock(f"Port reactivated for NI {A}")),
            (T0 + 70, "LustreError: 167-0: fs-OST0000-osc-ffff8f2c: This "
             "client was evicted by fs-OST0000; in progress operations "
             "using this service will fail."),
            (T0 + 71, "Lustre: fs-OST0000-osc-ffff8f2c: Connection restored "
             f"to {B} (at {B})")]})
