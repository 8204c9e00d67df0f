# SPDX-License-Identifier: GPL-2.0
"""The driver's counters."""
import json


def interfaces(node):
    return json.loads(node.run("o2ibctl status --json").stdout)["interfaces"]


def counters(node):
    """Those of the node's only interface."""
    interface, = interfaces(node)
    return interface["counters"]
