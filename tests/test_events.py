# SPDX-License-Identifier: GPL-2.0
"""The shipped bpftrace one-liners see their events."""
import signal
from pathlib import Path

from helpers import load
from helpers.wait import until

ONE_LINERS = Path(__file__).parents[1] / "bpf" / "one-liners.txt"
SEEN = {
    "o2ib_cq_completion": f"@bytes[192.0.2.2]: {64 * 65536}",
    "o2ib_mr_pool_grow": "rxe0 grew by 8 to 16",
    "o2ib_mr_pool_shrink": " to 8",
    "o2ib_fastreg_fail":
        "192.0.2.2: 131072 bytes, 16 of 32 entries mapped, status 0",
    "o2ib_conn_reject": "192.0.2.2: reason 7, depth 32 against 16",
}


def test_each_one_liner_sees_its_event(lab):
    client, server = lab
    load.pair(client, server, peer_credits=16, client_params={
        "peer_credits": 32, "pool_idle": 1, "max_region_pages": 16})
    tracers = {line.split(":")[2].split()[0]: client.spawn(f"exec {line}")
               for line in ONE_LINERS.read_text().splitlines()
               if line.startswith("bpftrace")}
    assert tracers.keys() == SEEN.keys()
    until(lambda: int(client.run(
        "cat /sys/module/ko2iblnd_trace/refcnt").stdout) > len(tracers),
        "bpftrace has not attached", timeout=180)

    load.run(client, server, "--op get --size 64K --concurrency 16 --count 64")
    assert client.run(load.command(server, "--op get --size 128K"),
                      check=False).returncode == 1
    until(lambda: len(load.resources(client, "mr")) == 8, "no shrink")

    for event, tracer in tracers.items():
        tracer.send_signal(signal.SIGINT)
        assert SEEN[event] in tracer.wait(60).stdout
