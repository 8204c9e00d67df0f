# SPDX-License-Identifier: GPL-2.0
"""The faults and the traffic that the long random runs share."""
import json
import os
import re
import time

from . import load, strict
from .lnet import nid
from .wait import until

MINUTES = float(os.environ.get("O2IB_SOAK_MINUTES") or 5)
SEED = int(os.environ.get("O2IB_SOAK_SEED") or 1)
LISTEN = "o2ibctl load --listen eth1"


class Victim:
    """Each fault is a generator: it does the harm, yields, and undoes it."""

    def __init__(self, node, dice):
        self.node, self.dice = node, dice

    def rail(self):
        return self.dice.choice(sorted(self.node.addresses))

    def mend_soft_roce(self):
        """A packet that its own node drops, as while a qdisc is replaced,
        puts the QP in error. For the management QP that is final."""
        for index in re.findall(
                r"rxe(\d)/.*type GSI state ERR",
                self.node.run("rdma resource show qp").stdout):
            print(f"{self.node}: Soft-RoCE needs a new device", flush=True)
            self.node.run(f"rdma link delete rxe{index} && rdma link add "
                          f"rxe{index} type rxe netdev eth{int(index) + 1}")

    def carrier(self):
        rail = self.rail()
        self.node.link(rail, up=False)
        yield
        self.node.link(rail, up=True)

    def packets(self):
        rail = self.rail()
        if self.node.adapters:
            self.node.adapter(rail).set(**self.dice.choice(
                [{"loss": 2}, {"loss": 20}, {"delay": 40}]))
            yield
            self.node.adapter(rail).calm()
            return
        harm = self.dice.choice(["loss 2%", "loss 20%", "duplicate 10%",
                                 "delay 20ms 20ms", "corrupt 2%"])
        self.node.run(f"tc qdisc add dev {rail} root netem {harm}")
        yield
        self.node.run(f"tc qdisc del dev {rail} root")

    def device(self):
        self.node.remove_device()
        yield
        self.node.add_device()

    def calls(self):
        strict.put(self.node, "fail_one_in", self.dice.choice([30, 100, 300]))
        yield
        strict.put(self.node, "fail_one_in", 0)


def deal(faults, dice):
    """Whole shuffled decks of them, until the time is up."""
    end, deck = time.monotonic() + 60 * MINUTES, []
    while time.monotonic() < end:
        deck = deck or dice.sample(faults, len(faults))
        yield deck.pop()


def send(client, server, dice, has_lnet):
    """A run ends at its first failure, so they follow each other."""
    run = load.command(server, "--op $op --size 1M --random $((seed++)) "
                       f"--concurrency {dice.choice([2, 8, 24])} --seconds 3")
    ping = f"lnetctl ping --timeout 2 {nid(server)} >&2 &" * has_lnet
    first = dice.choice(["put get", "get put"])
    return client.spawn(
        f"seed={dice.randrange(1 << 30)}; echo >&2; "
        f"while :; do for op in {first}; do {ping} {run}; wait; "
        "read -t 0 && exit; done; done")


def finish(senders):
    """Ends them. Returns how many operations were intact, and failed."""
    for sender in senders:
        sender.writeline("")
    text = "".join(sender.wait(180).stdout for sender in senders)
    reports = [json.loads(each) for each in re.findall(r"(?s)\{.*?\}", text)]
    done, failed, corrupt = (sum(report[key] for report in reports)
                             for key in ("operations", "failed", "corrupt"))
    print(f"{done} intact, {failed} failed", flush=True)
    assert not corrupt, reports
    return done, failed


def strike(victim, fault, senders):
    for sender in senders:
        sender.readline(timeout=120, stderr=True)
    time.sleep(victim.dice.uniform(2, 4))
    for _ in fault(victim):
        time.sleep(victim.dice.uniform(0, 6))
    return finish(senders)


def state_of(nodes):
    return "\n".join(node.run(
        "hostname; o2ibctl status; o2ibctl conns; o2ibctl peers; "
        "rdma resource show qp; ip neighbour", check=False).stdout
        for node in nodes)


def await_traffic(node, other, patience):
    for pair in (node, other), (other, node):
        until(lambda: strict.attempt(*pair, "--op get --size 64K --count 2"),
              lambda: f"no traffic from {pair[0]} to {pair[1]}:\n"
              + state_of(pair), patience)
