# SPDX-License-Identifier: GPL-2.0
"""Who called a function of the kernel's, or passed one of its tracepoints."""
import contextlib
import re
from typing import NamedTuple

from .events import TRACEFS

FOLDER = f"{TRACEFS}/instances/probes"
LINE = re.compile(r"^ *(.+)-\d+ +\[(\d+)\] \S+ +[\d.]+: (\w+): (.*)", re.M)


class Hit(NamedTuple):
    task: str
    cpu: int
    name: str
    text: str


@contextlib.contextmanager
def probing(node, *events, **functions):
    """Gives a list, which is filled at the end of the block.

    An event is "system:name". Each function comes with what to fetch.
    """
    hits = []
    node.run(" && ".join([
        f"mkdir {FOLDER}", f"echo 8192 > {FOLDER}/buffer_size_kb",
        *(f"echo 'p:probes/{name} {name} {fetch}' >> {TRACEFS}/kprobe_events"
          for name, fetch in functions.items()),
        f"echo {' '.join([*events, *(f'probes:{f}' for f in functions)])} "
        f"> {FOLDER}/set_event"]))
    try:
        yield hits
        text = node.run(f": > {FOLDER}/set_event; cat {FOLDER}/trace").stdout
        hits += [Hit(task, int(cpu), name, rest)
                 for task, cpu, name, rest in LINE.findall(text)]
    finally:
        node.run(f"rmdir {FOLDER} && : > {TRACEFS}/kprobe_events")
