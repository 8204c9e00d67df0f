# SPDX-License-Identifier: GPL-2.0
"""o2ibtop on a node: as JSON, as text, and in a terminal."""
import json
import re
import shlex
import signal
import time

from .wait import until

NOTHING_LOST = {"map_full": 0, "unreadable": 0, "missed": 0}


class Top:
    """o2ibtop --json on a node, already counting."""

    def __init__(self, node, flags="", runner=""):
        node.run("modprobe ko2iblnd_trace")
        self.command = node.spawn(
            f"exec {runner} o2ibtop --json --interval 0.2 {flags}")
        self.command.readline()

    def until(self, wanted, timeout=60):
        deadline = time.monotonic() + timeout
        while not wanted(report := json.loads(self.command.readline())):
            assert time.monotonic() < deadline, report
        return report

    def stop(self):
        """Every report, the last made after this call."""
        self.command.send_signal(signal.SIGINT)
        lines = self.command.wait().stdout.splitlines()
        return [json.loads(line) for line in lines]


def nid(node):
    return f"{node.address}@o2ib999"


def listen(node, parameters=""):
    node.run(f"modprobe ko2iblnd {parameters} && o2ibctl load --listen eth1")


def load(client, server, arguments):
    client.run(f"o2ibctl load {server.address} --verify {arguments}")


def frame(node, flags, interval=0.1):
    """One frame, which must be plain and fit 80 columns."""
    text = node.run(
        f"LC_ALL=C o2ibtop --count 1 --interval {interval} {flags}").stdout
    assert all(line.isprintable() and line.isascii() and len(line) <= 80
               for line in text.split("\n")), text
    return text


def once(node, flags, interval=0.1):
    return json.loads(node.run(
        f"o2ibtop --json --count 1 --interval {interval} {flags}").stdout)


class Terminal:
    """o2ibtop in tmux, 80 columns by 24."""

    TMUX = "tmux -u -S /tmp/o2ibtop.tmux"

    def __init__(self, node, flags="", environment="LANG=C.UTF-8"):
        self.node = node
        command = f"{environment} o2ibtop {flags}; echo ended with $?; cat"
        node.run(f"modprobe ko2iblnd_trace && rm -f /tmp/o2ibtop.tmux && "
                 f"{self.TMUX} -f /dev/null start \\; set -g status off \\; "
                 f"new -d -x 80 -y 24 {shlex.quote(command)}")
        self.shows("q quit")

    def capture(self, options=""):
        return self.node.run(f"{self.TMUX} capture-pane -p {options}").stdout

    def press(self, *keys):
        """Each is a key by tmux's name for it, or else text to type."""
        self.node.run(f"{self.TMUX} send-keys -- {shlex.join(keys)}")

    def resize(self, columns, rows):
        self.node.run(f"{self.TMUX} resize-window -x {columns} -y {rows}")

    def until(self, wanted, timeout=30):
        """The first screen that satisfies wanted()."""
        seen = []

        def look():
            seen[:] = [self.capture()]
            return wanted(seen[0])

        until(look, lambda: f"not as wanted:\n{seen[0]}", timeout)
        return seen[0]

    def shows(self, *patterns, timeout=30):
        return self.until(lambda screen: all(
            re.search(each, screen, re.M) for each in patterns), timeout)

    def selected(self):
        """The NID of the row in reverse video, if there is one."""
        rows = re.findall(r"^(?:\x1b\[[\d;]*m)*\x1b\[(?:\d+;)*7m"
                          r"(?:\x1b\[[\d;]*m)*(\S+@o2ib\d*)",
                          self.capture("-e"), re.M)
        return rows[0] if rows else None
