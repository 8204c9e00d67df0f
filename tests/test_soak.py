# SPDX-License-Identifier: GPL-2.0
"""Random faults under verified traffic, for as long as "make soak" is told.

The seed picks the faults, their victims and the buffers. Timing is the host's.
"""
import itertools
import json
import os
import random
import re
import time

import pytest

from helpers import lnet, load, strict
from helpers.lnet import nid
from helpers.wait import until
from labkit.console import complaint

MINUTES = float(os.environ.get("O2IB_SOAK_MINUTES") or 5)
SEED = int(os.environ.get("O2IB_SOAK_SEED") or 1)
LISTEN = "o2ibctl load --listen eth1"
RESUMES_S = 60


class Victim:
    """Each fault is a generator: it does the harm, yields, and undoes it."""

    def __init__(self, node, dice, has_lnet):
        self.node, self.dice, self.has_lnet = node, dice, has_lnet

    def start(self):
        strict.start(self.node, seed=SEED, adapter=self.dice.choice(
            ["mlx5", "mlx4", "bnxt_re", "x722", "siw"]))
        params = {"timeout": 10, "peer_credits": self.dice.choice([8, 16, 64]),
                  "conns_per_peer": self.dice.choice([1, 1, 2]),
                  "writer": self.dice.choice(["rw", "direct"]), "pool_idle": 2}
        if self.has_lnet:
            lnet.start(self.node, **params)
        self.node.run(f"modprobe ko2iblnd {lnet.options(params)} && {LISTEN}")

    def mend_soft_roce(self):
        """A packet that its own node drops, as while a qdisc is replaced,
        puts the QP in error. For the management QP that is final."""
        state, = re.findall(r"type GSI state (\w+)",
                            self.node.run("rdma resource show qp").stdout)
        if state == "ERR":
            print(f"{self.node}: Soft-RoCE needs a new device", flush=True)
            list(self.device())

    def carrier(self):
        self.node.link("eth1", up=False)
        yield
        self.node.link("eth1", up=True)

    def packets(self):
        harm = self.dice.choice(["loss 2%", "loss 20%", "duplicate 10%",
                                 "delay 20ms 20ms", "corrupt 2%"])
        self.node.run(f"tc qdisc add dev eth1 root netem {harm}")
        yield
        self.node.run("tc qdisc del dev eth1 root")

    def address(self):
        self.node.run(f"ip address del {self.node.address}/24 dev eth1")
        yield
        self.node.run(f"ip address add {self.node.address}/24 dev eth1")

    def device(self):
        self.node.run("rdma link delete rxe0")
        yield
        self.node.run("rdma link add rxe0 type rxe netdev eth1")

    def calls(self):
        strict.put(self.node, "fail_one_in", self.dice.choice([30, 100, 300]))
        yield
        strict.put(self.node, "fail_one_in", 0)

    def net(self):
        self.node.run("o2ibctl load --stop")
        if self.has_lnet:
            self.node.run("lnetctl net del --net o2ib")
        yield
        if self.has_lnet:
            self.node.run("lnetctl net add --net o2ib --if eth1")
        self.node.run(LISTEN)

    def unload(self):
        if self.has_lnet:
            self.node.run("lnetctl lnet unconfigure")
        self.node.run("rmmod ko2iblnd_load ko2iblnd o2ib_strict")
        yield
        self.start()

    def power(self):
        self.node.kill()
        yield
        self.node.start()
        self.start()


FAULTS = [Victim.carrier, Victim.packets, Victim.packets, Victim.address,
          Victim.device, Victim.calls, Victim.calls, Victim.calls, Victim.net,
          Victim.unload, Victim.power]
# A node cannot stop while it sends, so in these it only serves.
STOPS = {Victim.net, Victim.unload, Victim.power}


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
    """The reports of all their runs."""
    for sender in senders:
        sender.writeline("")
    text = "".join(sender.wait(180).stdout for sender in senders)
    return [json.loads(report) for report in re.findall(r"(?s)\{.*?\}", text)]


def episode(lab, victim, fault, dice):
    senders = [send(client, server, dice, victim.has_lnet)
               for client, server in itertools.permutations(lab, 2)
               if not (fault in STOPS and client is victim.node)
               and victim.node in (client, server)]
    for sender in senders:
        sender.readline(timeout=60, stderr=True)
    time.sleep(dice.uniform(2, 4))
    for _ in fault(victim):
        time.sleep(dice.uniform(0, 6))
    return finish(senders)


def state_of(nodes):
    return "\n".join(node.run(
        "hostname; o2ibctl status; o2ibctl conns; o2ibctl peers; "
        "rdma resource show qp; ip neighbour", check=False).stdout
        for node in nodes)


@pytest.mark.lab(kernel="debug", nodes=3, cpus=2)
@pytest.mark.soak
def test_random_faults(lab):
    dice = random.Random(SEED)
    victims = [Victim(node, dice, bool(lab.config.lustre)) for node in lab]
    for victim in victims:
        victim.start()

    end = time.monotonic() + 60 * MINUTES
    deck, moved = [], 0
    while time.monotonic() < end:
        deck = deck or dice.sample(FAULTS, len(FAULTS))
        victim, fault = dice.choice(victims), deck.pop()
        print(f"seed {SEED}, {victim.node}: {fault.__name__}", end=": ",
              flush=True)
        reports = episode(lab, victim, fault, dice)
        done, failed, corrupt = (
            sum(report[key] for report in reports)
            for key in ("operations", "failed", "corrupt"))
        print(f"{done} intact, {failed} failed", flush=True)
        moved += done
        assert not corrupt, reports
        assert not any(complaint(node.console()) for node in lab)
        for each in victims:
            each.mend_soft_roce()
        for node in set(lab) - {victim.node}:
            for pair in (node, victim.node), (victim.node, node):
                until(lambda: strict.attempt(*pair, "--op get --size 64K "
                                             "--count 2"),
                      lambda: f"no traffic from {pair[0]} to {pair[1]}:\n"
                      + state_of(pair), RESUMES_S)
            until(lambda: not victim.has_lnet
                  or lnet.ping(node, nid(victim.node), timeout=5),
                  f"LNet on {node} does not reach {victim.node}", RESUMES_S)
    assert moved
