# SPDX-License-Identifier: GPL-2.0
"""Random faults under verified traffic, for as long as "make soak" is told.

The seed picks the faults, their victims and the buffers. Timing is the host's.
"""
import itertools
import random

import pytest

from helpers import lnet, soak, strict
from helpers.lnet import nid
from helpers.soak import LISTEN, SEED
from helpers.wait import until
from labkit.console import complaint

RESUMES_S = 60


class Victim(soak.Victim):
    def __init__(self, node, dice, has_lnet):
        super().__init__(node, dice)
        self.has_lnet = has_lnet

    def start(self):
        strict.start(self.node, seed=SEED, adapter=self.dice.choice(
            ["mlx5", "mlx4", "bnxt_re", "x722", "siw"]))
        params = {"timeout": 10, "peer_credits": self.dice.choice([8, 16, 64]),
                  "conns_per_peer": self.dice.choice([1, 1, 2]),
                  "writer": self.dice.choice(["rw", "direct"]), "pool_idle": 2}
        if self.has_lnet:
            lnet.start(self.node, **params)
        self.node.run(f"modprobe ko2iblnd {lnet.options(params)} && {LISTEN}")

    def address(self):
        self.node.run(f"ip address del {self.node.address}/24 dev eth1")
        yield
        self.node.run(f"ip address add {self.node.address}/24 dev eth1")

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


def episode(lab, victim, fault, dice):
    return soak.strike(victim, fault, [
        soak.send(client, server, dice, victim.has_lnet)
        for client, server in itertools.permutations(lab, 2)
        if not (fault in STOPS and client is victim.node)
        and victim.node in (client, server)])


@pytest.mark.lab(kernel="debug", nodes=3, cpus=2)
@pytest.mark.soak
def test_random_faults(lab):
    dice = random.Random(SEED)
    victims = [Victim(node, dice, bool(lab.config.lustre)) for node in lab]
    for victim in victims:
        victim.start()

    moved = 0
    for fault in soak.deal(FAULTS, dice):
        victim = dice.choice(victims)
        print(f"seed {SEED}, {victim.node}: {fault.__name__}", end=": ",
              flush=True)
        moved += episode(lab, victim, fault, dice)[0]
        assert not any(complaint(node.console()) for node in lab)
        for each in victims:
            each.mend_soft_roce()
        for node in set(lab) - {victim.node}:
            soak.await_traffic(node, victim.node, RESUMES_S)
            until(lambda: not victim.has_lnet
                  or lnet.ping(node, nid(victim.node), timeout=5),
                  f"LNet on {node} does not reach {victim.node}", RESUMES_S)
    assert moved
