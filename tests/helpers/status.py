# SPDX-License-Identifier: GPL-2.0
"""The driver's counters and its flight recorder."""
import json


def interfaces(node):
    return json.loads(node.run("o2ibctl status --json").stdout)["interfaces"]


def counters(node):
    """Those of the node's only interface."""
    interface, = interfaces(node)
    return interface["counters"]


def ask(node, command):
    return json.loads(node.run(f"o2ibctl {command} --json").stdout)


def recorded(node, flags=""):
    """The events in the flight recorder."""
    lines = node.run(f"o2ibctl trace --recorded --json {flags}").stdout
    return [json.loads(line) for line in lines.splitlines()]


def pool_of(node):
    pool, = ask(node, "pools")["pools"]
    return pool
