# SPDX-License-Identifier: GPL-2.0
"""The driver's trace events, read from a node's tracefs."""
import re

from .wait import until

TRACEFS = "/sys/kernel/tracing"
LINE = re.compile(r" (\d+\.\d+): (o2ib_\w+): (.*)")


def parse(line):
    """An event as a dict. Decimal fields become numbers."""
    if not (found := LINE.search(line)):
        return None
    fields = dict(pair.split("=", 1) for pair in found[3].split())
    return {"name": found[2], "time": float(found[1]),
            **{key: int(value) if re.fullmatch(r"-?\d+", value) else value
               for key, value in fields.items()}}


class Events:
    """Records the named events from now until the trace module unloads."""

    def __init__(self, node, *names):
        self.node = node
        wanted = " ".join(f"o2iblnd:{name}" for name in names)
        node.run(f"modprobe ko2iblnd_trace && cd {TRACEFS} && "
                 f"echo {wanted} > set_event && : > trace")

    def clear(self):
        self.node.run(f": > {TRACEFS}/trace")

    def read(self, name=None, **fields):
        """The events so far that have this name and these values."""
        lines = self.node.run(f"cat {TRACEFS}/trace").stdout.splitlines()
        wanted = {"name": name, **fields} if name else fields
        return [event for event in map(parse, lines)
                if event and wanted.items() <= event.items()]

    def wait(self, name, timeout=30, **fields):
        """The first such event, once there is one."""
        return until(lambda: self.read(name, **fields),
                     lambda: f"no {name} with {fields} in {self.read()[-20:]}",
                     timeout)[0]
