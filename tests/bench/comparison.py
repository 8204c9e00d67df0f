# SPDX-License-Identifier: GPL-2.0
"""Both drivers in turn, on two real hosts. This must work in Python 3.6."""
import contextlib
import os
import re
import signal
import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Dict, List, Optional

from .cases import CASES, Case
from .remote import Answers, Failure, Host

# As they are called here, and by o2ib-switch.
DRIVERS = {"stock": "stock", "new": "o2ib"}
FACTS = ("kernel", "lustre", "rdma_stack", "adapter", "firmware", "link",
         "mtu", "cpu", "cpus", "governor")
# An lst RPC carries this much besides its bulk.
RPC_BYTES = 320
# In /proc/stat: user, nice, system, irq and softirq.
BUSY = (0, 1, 2, 5, 6)
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Figures = Dict[str, Optional[float]]


class Interrupted(Failure):
    pass


def say(*words: object) -> None:
    # The hosts must be put back even if the terminal has gone.
    with contextlib.suppress(OSError):
        print("bench:", *words, file=sys.stderr, flush=True)


def rise(answers: Answers, key: str, value: Callable[[str], float]) -> float:
    try:
        before, after = map(value, answers[key])
    except (LookupError, TypeError, ValueError):
        raise Failure(f"cannot make out a host's readings of '{key}': "
                      f"{answers.get(key)}") from None
    return after - before


def lnet_rise(answers: Answers, name: str) -> float:
    return rise(answers, "lnet",
                lambda text: int(re.search(rf"\b{name}: (\d+)", text)[1]))


def rpcs(answers: Answers, case: Case) -> float:
    """A ping is one message each way. LNet counts those in 32 bits."""
    if not case.size:
        return lnet_rise(answers, "recv_count") % 2**32
    return sum(lnet_rise(answers, f"{way}_length")
               for way in ("send", "recv")) / (case.size + RPC_BYTES)


def cpu_seconds(answers: Answers) -> float:
    ticks = rise(answers, "ticks",
                 lambda text: sum(int(text.split()[n]) for n in BUSY))
    return ticks / int(answers["tick_rate"][0])


def instructions(answers: Answers) -> Optional[int]:
    """A CPU with two kinds of core has a line for each."""
    counts = re.findall(r"(?:^|\|)(\d+);[^;|]*;[^;|]*instructions",
                        answers.get("perf", [""])[0])
    return sum(map(int, counts)) or None


def figures(answers: Answers, case: Case) -> Figures:
    """Each host counts the RPCs of its own window, which need not line up."""
    count, total = rpcs(answers, case), instructions(answers)
    if count < 1:
        raise Failure("the traffic stood still for a whole sample")
    return {"rpcs_per_second": count / rise(answers, "seconds", float),
            "cpu_seconds": cpu_seconds(answers) / count,
            "instructions": total and total / count}


def numeric_parameters(text: str) -> Dict[str, str]:
    """The others may name an interface or an address."""
    return dict(re.findall(r"(?<!\S)(\w+)=(-?\d+|[YN]|auto|direct|rw)(?!\S)",
                           text))


class Comparison:
    def __init__(self, client: Host, server: Host, chosen: Namespace) -> None:
        self.client = client
        self.hosts = client, server
        self.chosen = chosen
        self.interrupted = False
        self.results: Dict[str, Any] = {
            "hosts": {}, "drivers": {}, "cases": {},
            "seconds": chosen.seconds, "repeats": chosen.repeats}

    def interrupt(self, *_: object) -> None:
        self.interrupted = True
        # print() may be what was interrupted.
        with contextlib.suppress(OSError):
            os.write(2, b"bench: stopping once this step is over\n")

    def go_on(self) -> None:
        if self.interrupted:
            raise Interrupted("interrupted")

    def on_both(self, step: Callable[[Host], Answers]) -> Dict[str, Answers]:
        self.go_on()
        with ThreadPoolExecutor(2) as threads:
            return dict(zip((host.role for host in self.hosts),
                            threads.map(step, self.hosts)))

    def sample(self, seconds: int) -> Dict[str, Answers]:
        return self.on_both(
            lambda host: host.step("sample", seconds, seconds=seconds))

    def check(self) -> None:
        found = self.on_both(lambda host: host.step("check", host.address))
        reasons = [f"{host}: {reason}" for host in self.hosts
                   for reason in found[host.role].get("unfit") or
                   ([] if "boot" in found[host.role] else
                    ["the remote shell passed on no answer"])]
        if not reasons and found["client"]["boot"] == found["server"]["boot"]:
            reasons.append("the client and the server are one host")
        if reasons:
            raise Failure(
                "\n  ".join(["nothing is changed, because", *reasons]))
        for role, answers in found.items():
            self.results["hosts"][role] = {
                name: answers.get(name, [""])[0] or None for name in FACTS}

    def measure_case(self, name: str) -> List[Dict[str, Figures]]:
        case = CASES[name]
        self.go_on()
        self.client.step("start", name, case.concurrency, *case.lst.split())
        samples = [self.sample(round(case.seconds(self.chosen.seconds)))
                   for _ in range(self.chosen.repeats)]
        if self.client.step("stop", name).get("errors") != ["0 0"]:
            raise Failure(f"lst reports failed RPCs in {name}; see dmesg")
        return [{role: figures(answers, case)
                 for role, answers in each.items()} for each in samples]

    def measure(self, driver: str) -> None:
        say(f"loading {driver}")
        loaded = self.on_both(
            lambda host: host.step("load", DRIVERS[driver], host.address))
        self.results["drivers"][driver] = {role: {
            "version": loaded[role]["version"][0] or None,
            "parameters": numeric_parameters(loaded[role]["parameters"][0]),
            "idle_cpus": cpu_seconds(idle) / rise(idle, "seconds", float),
        } for role, idle in self.sample(self.chosen.seconds).items()}
        self.client.step("session", *(host.address for host in self.hosts))
        for name in dict.fromkeys(self.chosen.cases):
            say(driver, name)
            samples = self.measure_case(name)
            self.results["cases"].setdefault(name, {})[driver] = samples
        self.client.step("end")

    def put_back(self, hosts: List[Host]) -> bool:
        whole = True
        for host in hosts:
            say(f"putting {host} back")
            try:
                host.step("restore")
            except Failure as failure:
                say(f"{failure}\n{host} is NOT as it was. To try again, run "
                    "'bash /run/o2ib-bench/host.sh restore' on it")
                whole = False
        return whole

    def run(self) -> bool:
        """Returns whether the hosts are as they were."""
        for ending in ENDINGS:
            if signal.getsignal(ending) != signal.SIG_IGN:
                signal.signal(ending, self.interrupt)
        self.check()
        saved = []
        try:
            for host in self.hosts:
                host.step("save")
                saved.append(host)
            for driver in DRIVERS:
                self.measure(driver)
        finally:
            whole = self.put_back(saved)
        return whole
