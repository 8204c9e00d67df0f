# SPDX-License-Identifier: GPL-2.0
"""Traffic from the load module."""
import json

from .lnet import options


def pair(client, server, client_params=None, **params):
    """Load the driver on both nodes, with the server listening."""
    client.run(f"modprobe ko2iblnd {options(client_params or params)}")
    server.run(f"modprobe ko2iblnd {options(params)} && "
               "o2ibctl load --listen eth1")


def command(server, shape):
    return f"o2ibctl load {server.address} --verify --json {shape}"


def run(client, server, shape):
    """The report of a run in which every byte must arrive right."""
    return json.loads(client.run(command(server, shape)).stdout)


def resources(node, kind):
    """The RDMA objects of one kind that the driver holds."""
    lines = node.run(f"rdma resource show {kind}").stdout.splitlines()
    return [line for line in lines if "[ko2iblnd]" in line]
