# SPDX-License-Identifier: GPL-2.0
"""The same comparison as commands for two real hosts. Nothing is run."""
from ipaddress import IPv4Address

from .cases import CASES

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
