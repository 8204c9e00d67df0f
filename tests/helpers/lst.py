# SPDX-License-Identifier: GPL-2.0
"""LNet's self-test, lst, between two nodes. The client is also the console."""
import re

from .wait import until

SESSION = "export LST_SESSION=1; "
BULK = [f"brw {op} size={size} check=full"
        for op in ("read", "write") for size in ("4K", "64K", "1M")]


class Session:
    def __init__(self, client, source, server, target):
        self.client, self.server = client, server
        self.batches = 0
        for loading in [node.spawn("modprobe lnet_selftest")
                        for node in (client, server)]:
            loading.wait()
        self.lst("new_session --timeout 3600 test",
                 f"add_group clients {source}", f"add_group servers {target}")

    def lst(self, *commands):
        return self.client.run(SESSION + " && ".join(
            f"lst {command}" for command in commands)).stdout

    def start(self, *tests, concurrency=8, loops=-1):
        """Start these tests together. Returns the batch's name."""
        self.batches += 1
        batch = f"b{self.batches}"
        self.lst(f"add_batch {batch}", *(
            f"add_test --batch {batch} --loop {loops} --from clients "
            f"--to servers --concurrency {concurrency} {test}"
            for test in tests), f"run {batch}")
        return batch

    def finish(self, batch):
        until(lambda: "is stopped" in self.lst(f"query {batch}"),
              f"{batch} is still running", timeout=90)

    def stop(self, batch):
        self.lst(f"stop {batch}")

    def check(self):
        """Fail if either end has seen a failed RPC or a wrong byte."""
        report = self.lst("show_error --session clients servers")
        assert re.findall(r"Total (\d+) error nodes", report) == ["0", "0"], \
            report

    def end(self):
        """Lustre 2.17's lst never unloads if this, or its unloading, catches
        a reply on its way, as one can be for minutes on a rail that is cut.
        The client answers its own console through the driver too."""
        def settle():
            for node in self.client, self.server:
                until(lambda: not sending(node),
                      f"{node} still holds a reply", timeout=180)

        settle()
        self.lst("end_session")
        settle()


def sending(node):
    """By LNet's credits. Its count of messages keeps one for each resend."""
    rows = node.run("cat /sys/kernel/debug/lnet/nis").stdout.splitlines()[1:]
    return sum(int(row.split()[6]) - int(row.split()[7]) for row in rows)


def moved(node):
    """The payload bytes that LNet has sent and received."""
    text = node.run("lnetctl stats show").stdout
    return sum(int(re.search(rf"{way}_length: (\d+)", text)[1])
               for way in ("send", "recv"))


def size_of(test):
    found = re.search(r"size=(\d+)([KM])", test)
    return int(found[1]) << {"K": 10, "M": 20}[found[2]] if found else 0


def prove(client, source, server, target, tests=("ping", *BULK), loops=2):
    """Run each test to its end, and see that its bytes really moved."""
    session = Session(client, source, server, target)
    for test in tests:
        before = moved(server)
        session.finish(session.start(test, concurrency=4, loops=loops))
        # Even a ping carries 160 bytes each way.
        least = 4 * loops * (size_of(test) + 320)
        assert moved(server) - before >= least, test
    session.check()
    session.end()
