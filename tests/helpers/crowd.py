# SPDX-License-Identifier: GPL-2.0
"""Many clients, from tests/crowd, that send small requests."""
import struct
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from labkit import LabError
from peer import wire

RUN = "/sys/module/o2ib_crowd/parameters/run"
ENDLESS = 1 << 62
LOAD_NET = 999
PUT, GET, PID = 1, 2, 12345
# A kernel walks all of its open requests for each answer, so more time out.
PER_NODE = 20_000
STALL_SECONDS = 90


def message(kind, to, rest, payload=b""):
    return struct.pack("<QQIIII40s", to, 0, PID, PID, kind, len(payload),
                       rest) + payload


def load_put(to):
    return message(PUT, to, b"load", bytes(160))


def lnet_ping(to):
    return message(GET, to, struct.pack("<16xQIII", 1 << 63, 0, 0, 64))


def lst_ping(to):
    """To lst's portal 50, for its service 12. No ACK is asked for."""
    rpc = struct.pack("<III12xQI", 0xeeb0f00d, 1, 14, 1, 0xbabeface)
    return message(PUT, to, b"\xff" * 16 + struct.pack("<QQI", 12, 0, 50),
                   rpc.ljust(160, b"\0"))


REQUESTS = {"load": load_put, "lnet": lnet_ping, "lst": lst_ping}


class Crowd:
    """On one node or a list of them. Addresses are from 10.0.0.0 up."""

    def __init__(self, nodes, server, count, service="load", lanes=1):
        self.nodes = nodes if isinstance(nodes, list) else [nodes]
        self.count = count
        # Of those whose request to connect was out, and not yet answered.
        self.most_calling = 0
        net = LOAD_NET if service == "load" else 0
        to, first = wire.nid(server.address, net), wire.nid("10.0.0.0", net)
        request = REQUESTS[service](to)
        server.run("ip route replace 10.0.0.0/8 dev eth1")
        counts = self.shares(count)
        self.on_each(
            f"modprobe o2ib_crowd address={server.address} "
            f"from={node.address} clients={counts[index]} lanes={lanes} "
            f"server_nid={to} first_nid={first + sum(counts[:index])} "
            f"request={request.hex()} patient={int(count > PER_NODE)}"
            for index, node in enumerate(self.nodes))

    def shares(self, total):
        each, rest = divmod(total, len(self.nodes))
        return [each + (index < rest) for index in range(len(self.nodes))]

    def on_each(self, commands):
        with ThreadPoolExecutor(len(self.nodes)) as pool:
            return list(pool.map(
                lambda node, command: node.run(command, timeout=600).stdout,
                self.nodes, commands))

    def state(self):
        state = Counter()
        for text in self.on_each(f"cat {RUN}" for _ in self.nodes):
            words = text.split()
            state.update(dict(zip(words[::2], map(int, words[1::2]))))
        self.most_calling = max(self.most_calling, state["calling"])
        return dict(state)

    def wait(self, done):
        """For as long as answers come."""
        last, since = None, time.monotonic()
        while not done(state := self.state()):
            if state["answered"] != last:
                last, since = state["answered"], time.monotonic()
            if state["lost"] or time.monotonic() > since + STALL_SECONDS:
                raise LabError(f"the crowd has stopped at {state}")
            time.sleep(0.1 + self.count / 20_000)
        return state

    def connected(self):
        """Each has opened, and has the answer to its first request."""
        return self.wait(lambda state: state["answered"] >= self.count)

    def start(self, at_once, total=ENDLESS):
        self.on_each(f"echo {some} {part} > {RUN}" for some, part in
                     zip(self.shares(at_once), self.shares(total)))

    def stop(self):
        self.start(0, 0)
        return self.wait(lambda state: state["answered"] == state["sent"])

    def run(self, at_once, total):
        goal = self.state()["answered"] + total
        self.start(at_once, total)
        return self.wait(lambda state: state["answered"] >= goal)
