# SPDX-License-Identifier: GPL-2.0
"""The results as tables."""
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median

from .meters import Totals
from .operations import Samples

# Of a profile: the first pattern that is found in "function [module]".
GROUPS = {
    "this or the stock driver": r"\[(in_kernel_)?ko2iblnd(_trace)?\]",
    "LNet and the traffic's source":
        r"\[(lnet|libcfs|lnet_selftest|ko2iblnd_load|o2ib_floor)\]",
    "the device's driver, the RDMA core":
        r"\[(rdma_|ib_|o2ib_adapter)|crc32|crypto_",
    "scheduler and workqueues":
        r"sched|_entit|_load_avg|update_curr|psi_|task|switch|eevdf|vruntime|"
        r"wake|ttwu|work|pwq|kick_pool|_rq|cfs_|idle|cpuacct|dl_|record_times|"
        r"gs_index|load_tls|kthread|calc_delta|deadline|^_*rb_|finish_wait|"
        r"prepare_to_wait|wait_queue",
    "network stack and virtio":
        r"virt|vring|skb|ip_|udp|inet|net|napi|fib_|dev_|dst_|xmit|qdisc|sch_|"
        r"dql|eth_|nf_hook|rt_|siphash|neigh|sock|sk_|raw_local",
    "interrupts, timers and clocks":
        r"irq(?!save|restore|$)|interrupt|apic|tick|timer|ktime|clock|tsc|"
        r"timekeeping|error_entry|restore_regs|fast_mix",
    "locks, lists and RCU": r"lock|mutex|rcu|__list_",
    "allocating, clearing and copying":
        r"alloc|free|slab|kmem|mem(set|cpy|move)|page|copy|rmqueue",
    "other": "",
}


def table(title: str, head: Sequence[str],
          rows: Iterable[Sequence[object]]) -> None:
    cells = [list(head), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    print(f"\n{title}")
    for first, *rest in cells:
        print(first.ljust(widths[0]), *(
            cell.rjust(width + 1) for cell, width in zip(rest, widths[1:])))


def middle(samples: list[Totals], name: str) -> float:
    return median(sample[name] for sample in samples)


def spread(samples: list[Totals], name: str) -> str:
    values = [sample[name] for sample in samples]
    return f"{(max(values) - min(values)) / median(values):.1%}"


def ratio(setups: dict[str, list[Totals]], setup: str, base: str,
          name: str = "instructions") -> str:
    if base not in setups:
        return "-"
    return f"{middle(setups[setup], name) / middle(setups[base], name):.3f}"


def cost(results: Samples, whose: str = "both nodes added") -> None:
    table(f"For each operation, {whose}; medians",
          ("case and setup", "instructions", "spread", "to stock", "to new",
           "switches", "a second", "spread"),
          ((f"{case} {setup}", f"{middle(samples, 'instructions'):,.0f}",
            spread(samples, "instructions"), ratio(setups, setup, "stock"),
            ratio(setups, setup, "new"), f"{middle(samples, 'switches'):.1f}",
            f"{1 / middle(samples, 'seconds'):,.1f}",
            spread(samples, "seconds"))
           for case, setups in results.items()
           for setup, samples in setups.items()))


def verbs(results: Samples) -> None:
    names = list(next(samples[0] for setups in results.values()
                      for samples in setups.values()))
    table("Verbs for each operation, both nodes added",
          ("case and setup", *(verb.replace("_", " ") for verb in names)),
          ((f"{case} {setup}", *(f"{middle(samples, v):.2f}" for v in names))
           for case, setups in results.items()
           for setup, samples in setups.items()))


def grouped(functions: Totals) -> Counter[str]:
    sums: Counter[str] = Counter()
    for function, count in functions.items():
        sums[next(group for group, pattern in GROUPS.items()
                  if re.search(pattern, function))] += count
    return sums


def profile(results: Samples) -> None:
    for case, setups in results.items():
        sums = [grouped(samples[0]) for samples in setups.values()]
        table(f"Instructions for each operation of {case}, by where they ran",
              ("", *setups),
              [*((group, *(f"{each[group]:,.0f}" for each in sums))
                 for group in GROUPS),
               ("all", *(f"{each.total():,.0f}" for each in sums))])


def rates(results: Samples) -> None:
    table("Two CPUs in each guest; xN is conns_per_peer",
          ("case and setup", "a second", "spread", "time to stock",
           "switches"),
          ((f"{case} {setup}", f"{1 / middle(samples, 'seconds'):,.0f}",
            spread(samples, "seconds"),
            ratio(setups, setup, "stock", "seconds"),
            f"{middle(samples, 'switches'):.1f}")
           for case, setups in results.items()
           for setup, samples in setups.items()))


def beside(title: str, columns: dict[str, Totals]) -> None:
    base, other = columns.values()
    table(title, ("", *columns, "ratio"),
          ((name.replace("_", " "), f"{base[name]:,.0f}",
            f"{other[name]:,.0f}",
            f"{other[name] / base[name]:.3f}" if base[name] else "-")
           for name in base))


def memory(results: dict[str, Totals]) -> None:
    beside("Bytes of memory, at the server", results)


def storm(results: dict[str, Totals]) -> None:
    beside("Connections dialled at once, both nodes added", results)


def shares(results: Samples) -> None:
    """LNet's share is the least that it has with either driver."""
    rows = []
    for case, setups in results.items():
        totals = {setup: median(sum(sample.values()) for sample in samples)
                  for setup, samples in setups.items()}
        if {"stock", "new", "floor"} <= totals.keys():
            lnet = min(middle(setups[setup], "lnet")
                       for setup in ("stock", "new"))
            least = lnet + totals["floor"]
            rows.append((case, *(f"{count:,.0f}" for count in (
                totals["stock"], totals["new"], lnet, totals["floor"])),
                f"{least / totals['stock']:.2f}",
                f"{totals['new'] / least:.2f}"))
    table("Instructions for each operation, beside the least there could be",
          ("case", "stock", "new", "LNet and lst", "bare verbs",
           "their sum to stock", "new to that sum"), rows)


def alone(results: Samples) -> None:
    cost(results, "one node alone")


def server(results: Samples) -> None:
    alone(results)
    table("Of those, LNet's and lst's", ("case and setup", "instructions"),
          ((f"{case} {setup}", f"{middle(samples, 'lnet'):,.0f}")
           for case, setups in results.items()
           for setup, samples in setups.items()))


def crowd(results: dict[str, Totals]) -> None:
    names = list(results["many"])
    table("A server's connections; instructions are the server's",
          ("", *results),
          ((name.replace("_", " "), *(f"{column[name]:,.0f}"
                                      for column in results.values()))
           for name in names))


def spread_over(results: dict[str, Totals]) -> None:
    table("A server with four CPUs: the driver's instructions on each",
          ("connections", *(f"CPU {cpu}" for cpu in range(4))),
          ((conns, *(f"{count / sum(row.values()):.0%}"
                     for count in row.values()))
           for conns, row in results.items()))


def locks(results: dict[str, dict[str, Totals]]) -> None:
    table("A server with four CPUs; xN is its connections", ("", "counts"),
          ((f"{conns} {name}", ", ".join(f"{key} {value:,}"
                                         for key, value in counts.items()))
           for conns, rows in results.items()
           for name, counts in rows.items()))
