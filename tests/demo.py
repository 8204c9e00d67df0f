# SPDX-License-Identifier: GPL-2.0
"""What "make demo" shows: verified traffic between two guests, in o2ibtop."""
import json
import os
import signal
import sys
import threading
import time

from helpers import lnet, lst
from helpers.events import Events
from labkit import Config, Lab, LabError, host, modules
from labkit.kernel import get_kernel
from labkit.relay import relay

SECONDS = 30
FRAMES = 4
START = time.monotonic()


def say(text):
    print(f"[{time.monotonic() - START:3.0f} s] {text}", flush=True)


def slowly(text, step):
    """Run a long and silent step, with a sign of life now and then."""
    def tick():
        while not over.wait(15):
            say("  still at it")

    say(text)
    over = threading.Event()
    threading.Thread(target=tick, daemon=True).start()
    try:
        return step()
    finally:
        over.set()


class LoadTraffic:
    name = "o2ibctl load, since there is no Lustre tree"

    def __init__(self, client, server):
        self.client, self.server = client, server
        client.run("modprobe ko2iblnd peer_credits=32")
        server.run("modprobe ko2iblnd peer_credits=16 && "
                   "o2ibctl load --listen eth1")

    def start(self):
        self.runs = [self.client.spawn(
            f"o2ibctl load {self.server.address} --verify --json "
            f"--seconds 600 {shape}") for shape in (
                "--op get --size 64K --concurrency 24",
                "--op put --size 1M --offset 100",
                "--op put --size 200 --concurrency 2")]

    def finish(self):
        for run in self.runs:
            run.send_signal(signal.SIGINT)
        reports = [json.loads(run.wait(60, check=False).stdout)
                   for run in self.runs]
        assert not any(report["failed"] or report["corrupt"]
                       for report in reports), reports
        return sum(report["bytes"] for report in reports)


class LstTraffic:
    name = "LNet's lst, with every byte checked"

    def __init__(self, client, server):
        self.client, self.server = client, server
        lnet.start(client, peer_credits=32)
        lnet.start(server, peer_credits=16)

    def start(self):
        self.session = lst.Session(self.client, lnet.nid(self.client),
                                   self.server, lnet.nid(self.server))
        self.batch = self.session.start("brw read size=64K check=full",
                                        "brw write size=64K check=full",
                                        concurrency=16)

    def finish(self):
        self.session.stop(self.batch)
        self.session.finish(self.batch)
        self.session.check()
        self.session.end()
        return lst.moved(self.server)


def watch(node, traffic):
    """o2ibtop must be running first, or it would miss the reject."""
    def start_when_attached():
        node.run("until ls -l /proc/$(pidof o2ibtop)/fd 2>/dev/null | "
                 "grep -q bpf.link; do sleep 0.3; done; sleep 1")
        traffic.start()

    starter = threading.Thread(target=start_when_attached, daemon=True)
    starter.start()
    live = os.isatty(0) and os.isatty(1)
    interval = 1 if live else 5
    count = SECONDS if live else FRAMES
    status = relay(node, f"o2ibtop --interval {interval} --count {count}",
                   live, live)
    if status:
        sys.exit(status)
    starter.join()


def show(lab):
    client, server = lab[1], lab[2]
    say("Loading the driver: queue depth 32 on node 1, and 16 on node 2")
    events = Events(client, "o2ib_conn_reject", "o2ib_mr_pool_grow")
    kind = LstTraffic if lab.config.lustre else LoadTraffic
    traffic = kind(client, server)
    say(f"Traffic: {traffic.name}")
    say("Watching node 1 with o2ibtop")
    watch(client, traffic)

    moved = slowly("Stopping the traffic", traffic.finish)
    reject = events.wait("o2ib_conn_reject", reason="MSG_QUEUE_SIZE")
    largest = max(event["size"] for event in events.read("o2ib_mr_pool_grow"))
    say(f"{moved / 2**20:.1f} MiB moved, and every byte was right")
    say(f"Node 2 rejected the first offer (depth {reject['depth']}), "
        "and the retry connected")
    say(f"The region pool grew to {largest} as it was needed")


def main():
    def interrupted(number, _):
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)
        sys.exit(128 + number)

    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for ending in endings:
        signal.signal(ending, interrupted)

    folder = host.lab_folder() / "demo"
    try:
        slowly("Fetching Debian's 6.12 kernel, for the guests only",
               lambda: get_kernel("6.12"))
        slowly("Building the driver and the tools",
               lambda: modules.build(Config().target(1)))
        Lab.stop(folder)
        show(slowly("Booting two guests, joined by Soft-RoCE",
                    lambda: Lab.up(Config(), folder, build=False)))
    except LabError as error:
        sys.exit(f"demo: {error}")
    finally:
        Lab.stop(folder)


if __name__ == "__main__":
    main()
