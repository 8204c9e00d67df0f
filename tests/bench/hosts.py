# SPDX-License-Identifier: GPL-2.0
"""The same comparison on two real hosts. This must work in Python 3.6."""
import argparse
import json
import os
import shlex
import sys
from ipaddress import IPv4Address
from pathlib import Path
from typing import List

from .cases import CASES
from .comparison import Comparison, Interrupted, say
from .hosts_table import table
from .remote import Failure, Host

SSH = "ssh -o BatchMode=yes -o ServerAliveInterval=15 -l root"

SCRIPT = """\
# Run these as root, once with each driver; docs/install.md says how to switch.
# They stop LNet, so unmount Lustre first. Both hosts should be otherwise idle.

# On {client} and on {server}, with that host's address:
ADDRESS=
lustre_rmmod; modprobe ko2iblnd && lnetctl lnet configure
lnetctl net add --net o2ib --if "$(ip -o -4 addr show to "$ADDRESS" | \
awk '{{ print $2 }}')"
modprobe lnet_selftest

# On {client}:
export LST_SESSION=$$
lst new_session --timeout 3600 bench
lst add_group clients {client}@o2ib
lst add_group servers {server}@o2ib
measure() {{
    name=$1 concurrency=$2; shift 2
    echo "== $name"
    lst add_batch "$name"
    lst add_test --batch "$name" --from clients --to servers \
--concurrency "$concurrency" "$@"
    lst run "$name"; sleep 2
    perf stat -a -e instructions,cycles,context-switches -- \
lst stat --delay 10 --count 1 servers
    lst stop "$name"; sleep 2
}}
{cases}
lst end_session

# Divide perf's totals by ten times the lower of the two RPC rates. That is the
# client's cost. For the server's, swap the two groups and run it again."""


def commands(client: IPv4Address, server: IPv4Address) -> str:
    return SCRIPT.format(client=client, server=server, cases="\n".join(
        f"measure {name} {case.concurrency} {case.lst}"
        for name, case in CASES.items()))


def positive(word: str) -> int:
    if not 1 <= int(word) <= 3600:
        raise argparse.ArgumentTypeError(f"{word} is not from 1 to 3600")
    return int(word)


def command(text: str) -> List[str]:
    if not shlex.split(text):
        raise argparse.ArgumentTypeError("it is empty")
    return shlex.split(text)


def target(word: str) -> str:
    if not word.strip() or word.startswith("-"):
        raise argparse.ArgumentTypeError(f"'{word}' names no host")
    return word


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cases", nargs="+", choices=CASES,
                        default=list(CASES))
    parser.add_argument("--seconds", type=positive, default=3,
                        help="of each sample")
    parser.add_argument("--repeats", type=positive, default=3,
                        help="samples of each case")
    group = parser.add_argument_group("two real hosts")
    group.add_argument("--hosts", nargs=2, type=IPv4Address,
                       metavar=("CLIENT", "SERVER"),
                       help="their RDMA addresses; without --run, only print "
                       "the commands")
    group.add_argument("--run", action="store_true",
                       help="run the comparison on them. It stops LNet there")
    group.add_argument("--targets", nargs=2, type=target,
                       metavar=("CLIENT", "SERVER"),
                       help="their names for ssh, if not those addresses")
    group.add_argument("--shell", type=command, default=SSH, metavar="COMMAND",
                       help="is given a target and one command for root; "
                       f"default: {SSH}")
    group.add_argument("--save", type=Path, default="bench-hosts.json",
                       metavar="FILE", help="default: %(default)s")


def check_options(parser: argparse.ArgumentParser,
                  chosen: argparse.Namespace) -> None:
    if not chosen.hosts and (chosen.run or chosen.targets):
        parser.error("--run and --targets need --hosts")
    if chosen.run and (chosen.save.is_dir() or not os.access(
            chosen.save if chosen.save.exists() else chosen.save.parent,
            os.W_OK)):
        parser.error(f"cannot write {chosen.save}; give another with --save")


def compare(chosen: argparse.Namespace) -> int:
    addresses = list(map(str, chosen.hosts))
    comparison = Comparison(*(
        Host(role, address, chosen.shell, name) for role, address, name in
        zip(("client", "server"), addresses, chosen.targets or addresses)),
        chosen)
    try:
        put_back = comparison.run()
    except Failure as failure:
        say(failure)
        return 130 if isinstance(failure, Interrupted) else 1
    status = 0 if put_back else 1
    try:
        chosen.save.write_text(json.dumps(comparison.results, indent=1) + "\n")
        say(f"saved {chosen.save}")
    except OSError as error:
        say(f"cannot write {chosen.save}: {error.strerror}")
        status = 1
    print(table(comparison.results))
    return status


def act(chosen: argparse.Namespace) -> int:
    if chosen.run:
        return compare(chosen)
    print(commands(*chosen.hosts))
    return 0


def main() -> None:
    parser = argparse.ArgumentParser(
        description="This driver beside stock, between two real hosts.")
    add_options(parser)
    chosen = parser.parse_args()
    if not chosen.hosts:
        parser.error("give the two addresses, with --hosts")
    check_options(parser, chosen)
    sys.exit(act(chosen))
