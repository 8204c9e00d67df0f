# SPDX-License-Identifier: GPL-2.0
"""Random faults in a small site, with a mounted file system.

A client reaches the server by two rails. Stock reaches it through a router.
"""
import random
import time

import pytest

from helpers import filesystem, lnet, load, soak
from helpers.soak import LISTEN, SEED
from helpers.status import ask
from helpers.wait import until
from labkit.console import complaint

RAILS = [("o2ib", "eth1"), ("o2ib1", "eth2")]
BEHIND_ROUTER = ("o2ib2", "eth2")
# Lustre sends a lost request again only after its own timeouts.
RESUMES_S = 600
# A line for each round, in which every byte comes back from the server.
ROUNDS = """cd /mnt/fs && set -e; for ((round = 0; ; round++)); do
    head -c $((RANDOM * 64 + 1)) /dev/urandom > /tmp/data
    dd if=/tmp/data of=$HOSTNAME bs=1M conv=fsync status=none
    lctl set_param -n ldlm.namespaces.*osc*.lru_size=clear
    cmp /tmp/data $HOSTNAME
    echo $round > /tmp/round.new && mv /tmp/round.new /tmp/round
    if read -t 0; then exit; fi; done"""


class Victim(soak.Victim):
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
        """Its peers' bursts empty the shared receive queue."""
        with self.node.paused():
            yield


FAULTS = [Victim.carrier, Victim.packets, Victim.device, Victim.memory,
          Victim.cpus, Victim.standstill]


def start(server, client, router, stock):
    lnet.start_all((server, client), RAILS, peer_credits=64, conns_per_peer=2,
                   pool_idle=2)
    lnet.forward(router, RAILS[0], BEHIND_ROUTER)
    lnet.start(stock, [BEHIND_ROUTER])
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


def episode(victim, other, fault):
    senders = [soak.send(*pair, victim.dice, False)
               for pair in ((victim.node, other), (other, victim.node))]
    burst = other.spawn(load.command(
        victim.node, "--op put --size 8 --concurrency 128 --seconds 600")) \
        if fault is Victim.standstill else None
    moved, failed = soak.strike(victim, fault, senders)
    if burst:
        burst.kill()
    # Soft-RoCE needs the CPUs to answer, and may run out of retries.
    if fault is Victim.cpus and other.adapters:
        assert not failed, soak.state_of((victim.node, other))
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
    await_rounds(workers)

    victims = [Victim(node, dice) for node in (server, client, router)]
    faults = FAULTS + [Victim.queue, Victim.death] * lab.config.adapter \
        + [Victim.calls] * (server.kernel == "debug")
    moved = 0
    for fault in soak.deal(faults, dice):
        victim = dice.choice(victims)
        other = client if victim.node is server else server
        print(f"seed {SEED}, {victim.node}: {fault.__name__}", end=": ",
              flush=True)
        moved += episode(victim, other, fault)
        ended = time.monotonic()
        assert not any(complaint(node.console()) for node in lab)
        for each in victims:
            each.mend_soft_roce()
        # Both pairs, or the next fault would be blamed for a stale connection.
        for node in client, router:
            soak.await_traffic(node, server, RESUMES_S)
        await_rounds(workers)
        print(f"    both clients did I/O {time.monotonic() - ended:.0f} s "
              "later", flush=True)
    assert moved
    print("receive queues ran low", sum(
        pool["receive_shortages"] or 0 for each in victims
        for pool in ask(each.node, "pools")["pools"]), "times")
    for node, worker in workers.items():
        worker.writeline("")
        worker.wait(RESUMES_S)
        node.run("umount /mnt/fs", timeout=RESUMES_S)
