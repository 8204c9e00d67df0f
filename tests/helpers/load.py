# SPDX-License-Identifier: GPL-2.0
"""Traffic from the load module."""
import json

from .events import Events
from .lnet import options


def pair(client, server, client_params=None, **params):
    """Load the driver on both nodes, with the server listening."""
    loading = client.spawn(
        f"modprobe ko2iblnd {options(client_params or params)}")
    server.run(f"modprobe ko2iblnd {options(params)} && "
               "o2ibctl load --listen eth1")
    loading.wait()


def command(server, shape):
    return f"o2ibctl load {server.address} --verify --json {shape}"


def run(client, server, shape, **limits):
    """The report of a run in which every byte must arrive right."""
    return json.loads(client.run(command(server, shape), **limits).stdout)


def resources(node, kind):
    """The RDMA objects of one kind that the driver holds."""
    lines = node.run(f"rdma resource show {kind}").stdout.splitlines()
    return [line for line in lines if "[ko2iblnd]" in line]


def shapes(client, server, count, seed=1):
    """Move this many buffers of random shapes, half of them each way."""
    for op in "put", "get":
        report = run(client, server, f"--op {op} --size 1M --random {seed} "
                     f"--concurrency 8 --count {count // 2}", timeout=600)
        assert report["operations"] == count // 2


def busy(client, server, op):
    """Start endless bulk traffic, and return once it flows."""
    events = Events(client, "o2ib_cq_completion")
    run = client.spawn(command(
        server, f"--op {op} --size 128K --concurrency 12 --seconds 600"))
    events.wait("o2ib_cq_completion", bytes=128 << 10)
    return run


def failure_of(run):
    report = json.loads(run.wait(60, check=False).stdout)
    assert report["failed"] and not report["corrupt"], report
