# SPDX-License-Identifier: GPL-2.0
"""Random faults in a small site, with a mounted file system.

A client reaches the server by two rails. Stock reaches it through a router.
"""
import json
import random
import time

import pytest

from helpers import filesystem, lnet, load, soak
from helpers.soak import LISTEN, SEED
from helpers.wait import until
from labkit.console import complaint

RAILS = [("o2ib", "eth1"), ("o2ib1", "eth2")]
BEHIND_ROUTER = ("o2ib2", "eth2")
# Lustre sends a lost request again only after its own timeouts.
RESUMES_S = 600
BURST = "--op put --size 8 --concurrency 256 --count 1024"
# A line for each round, in which every byte comes back from the server.
ROUNDS = """cd /mnt/fs && set -e; for ((round = 0; ; round++)); do
    head -c $((RANDOM * 64 + 1)) /dev/urandom > /tmp/data
    dd if=/tmp/data of=$HOSTNAME bs=1M conv=fsync status=none
    lctl set_param -n ldlm.namespaces.*osc*.lru_size=clear
    cmp /tmp/data $HOSTNAME
    echo $round > /tmp/round.new && mv /tmp/round.new /tmp/round
    if read -t 0; then exit; fi; done"""


class Victim(soak.Victim):
    def __init__(self, node, dice, peer, deep=True):
        """Only a deep connection has more credits than a queue receives."""
        super().__init__(node, dice)
        self.peer, self.deep = peer, deep

    def memory(self):
        hog = filesystem.hog(self.node, leave_mib=96)
        yield
        hog.kill()

    def cpus(self):
        files = " ".join(f"/sys/devices/system/cpu/cpu{cpu}/online" for cpu in
                         self.dice.sample([1, 2, 3], self.dice.randint(1, 3)))
        self.node.run(f"echo 0 | tee {files}")
        yield
        self.node.run(f"echo 1 | tee {files}")

    def queue(self):
        self.node.adapter().set(fatal=self.dice.choice(["qp", "cq"]))
        yield

    def death(self):
        self.node.adapter(self.rail()).set(fatal="device")
        yield
        self.node.adapter().reload()

    def standstill(self):
        """An adapter takes in a burst meanwhile, until its shared receive
        queue is empty. Soft-RoCE stands still too, and gets it all at once."""
        def refusals():
            return self.peer.adapter().counters()["rnr_nak_retry_err"]

        runs_dry = self.deep and self.node.adapters
        before = runs_dry and refusals()
        with self.node.paused():
            burst = self.peer.spawn(load.command(self.node, BURST))
            if runs_dry:
                until(lambda: refusals() > before, "no queue ran dry")
            yield
        assert not json.loads(burst.wait(180, check=False).stdout)["corrupt"]


FAULTS = [Victim.carrier, Victim.packets, Victim.device, Victim.memory,
          Victim.cpus, Victim.standstill]


def start(server, client, router, stock):
    lnet.start_all((server, client), RAILS, peer_credits=128,
                   conns_per_peer=2, pool_idle=2)
    lnet.forward(router, RAILS[0], BEHIND_ROUTER)
    lnet.start(stock, [BEHIND_ROUTER])
    # LNet tries a dead route only once a minute, and Lustre waits for that.
    stock.run(f"echo {RESUMES_S} > /proc/sys/kernel/hung_task_timeout_secs")
    lnet.add_route(stock, router, BEHIND_ROUTER, RAILS[0])
    lnet.add_route(server, router, RAILS[0], BEHIND_ROUTER)
    lnet.await_routes(stock, server)
    for node in server, client, router:
        node.run(LISTEN)


def await_rounds(workers):
    """One that began after now, on each client."""
    def rounds(node):
        if workers[node].poll() is not None:
            workers[node].wait()
        return int(node.run("cat /tmp/round || echo -1").stdout)

    for node, before in [(node, rounds(node)) for node in workers]:
        until(lambda: rounds(node) > before + 1,
              lambda: f"no I/O on {node}:\n" + soak.state_of(workers),
              RESUMES_S, pause=2)


def await_all(workers, victims):
    """Both pairs, or the next fault would be blamed for a stale connection."""
    for victim in victims[1:]:
        soak.await_traffic(victim.node, victim.peer, RESUMES_S)
    await_rounds(workers)


def episode(victim, fault):
    pair = victim.node, victim.peer
    moved, failed = soak.strike(victim, fault, [
        soak.send(*each, victim.dice, False) for each in (pair, pair[::-1])])
    # Soft-RoCE needs the CPUs to answer, and may run out of retries.
    if fault is Victim.cpus and victim.node.adapters:
        assert not failed, soak.state_of(pair)
    return moved


# The odd size gets guests in which LNet was never loaded. Unloading LNet 2.17
# leaves its CPU hotplug callback behind.
@pytest.mark.lab(nodes=4, links=2, cpus=4, stock=[4], lustre="2.17",
                 memory=1792)
@pytest.mark.soak
@pytest.mark.parametrize("_", [
    pytest.param(0, id=f"{kernel}-{device}", marks=pytest.mark.lab(
        kernel=kernel, adapter=device == "adapter"))
    for kernel in ("debug", "6.12") for device in ("adapter", "soft-roce")])
def test_a_site_under_random_faults(spent_lab, _):
    server, client, router, stock = lab = spent_lab
    dice = random.Random(SEED)
    start(*lab)
    filesystem.serve(server, lab.config.lustre)
    for node in client, stock:
        filesystem.mount(node, server)
    workers = {node: node.spawn(ROUNDS) for node in (client, stock)}
    victims = [Victim(server, dice, client), Victim(client, dice, server),
               Victim(router, dice, server, deep=False)]
    await_all(workers, victims)

    faults = FAULTS + [Victim.queue, Victim.death] * lab.config.adapter \
        + [Victim.calls] * (server.kernel == "debug")
    moved = 0
    for fault in soak.deal(faults, dice):
        victim = dice.choice(victims)
        print(f"seed {SEED}, {victim.node}: {fault.__name__}", end=": ",
              flush=True)
        moved += episode(victim, fault)
        ended = time.monotonic()
        assert not any(complaint(node.console()) for node in lab)
        for each in victims:
            each.mend_soft_roce()
        await_all(workers, victims)
        print(f"    both clients did I/O {time.monotonic() - ended:.0f} s "
              "later", flush=True)
    assert moved
    for node, worker in workers.items():
        worker.writeline("")
        worker.wait(RESUMES_S)
        node.run("umount /mnt/fs", timeout=RESUMES_S)
