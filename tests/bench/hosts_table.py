# SPDX-License-Identifier: GPL-2.0
"""What a site sends back, as plain text. This must work in Python 3.6."""
import textwrap
from statistics import median
from typing import Any, Dict, Iterator, List, Optional

from .cases import CASES, Case

ROLES = ("client", "server")
NOTES = """\
Each figure is the median of {repeats} samples of lst, of {seconds} s each, or
three times that for 1M. RATIO is new over stock. SPREAD is the range of the
samples over their median, for the driver where that is larger. Latency is the
mean round trip of one RPC at a time. CPU time is all that /proc/stat counts
as busy, and instructions are all that perf counts, on the whole host."""

Samples = List[Dict[str, Dict[str, Optional[float]]]]


def series(case: Case, samples: Samples) -> Dict[str, List[float]]:
    """Each figure of a case, by its title."""
    rates = [each["client"]["rpcs_per_second"] for each in samples]
    found = {"RPC/s": rates}
    if case.size:
        found["MiB/s"] = [rate * case.size / 2**20 for rate in rates]
    if case.concurrency == 1:
        found["latency, us"] = [1e6 / rate for rate in rates]
    for role in ROLES:
        found[f"{role} CPU us/RPC"] = [1e6 * each[role]["cpu_seconds"]
                                       for each in samples]
    for role in ROLES:
        counts = [each[role]["instructions"] for each in samples]
        if all(counts):
            found[f"{role} instr./RPC"] = counts
    return found


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:.4g}"


def figure_rows(cases: Dict[str, Dict[str, Samples]]) -> Iterator[List[str]]:
    yield ["CASE", "FIGURE", "STOCK", "NEW", "RATIO", "SPREAD"]
    for name, drivers in cases.items():
        stock, new = (series(CASES[name], drivers[driver])
                      for driver in ("stock", "new"))
        for title in (title for title in stock if title in new):
            both = stock[title], new[title]
            old, now = map(median, both)
            row = [name, title, number(old), number(now), "-", "-"]
            if old and now:
                row[4] = f"{now / old:.2f}"
            if old and now and len(both[0]) > 1:
                spread = max((max(each) - min(each)) / median(each)
                             for each in both)
                row[5] = f"{spread:.0%}"
            yield row


def aligned(rows: List[List[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        yield "  ".join(cell.ljust(width) if n < 2 else cell.rjust(width)
                        for n, (cell, width) in enumerate(zip(row, widths)))


def fact(name: str, client: Optional[str], server: Optional[str]) -> str:
    """Once, if the hosts agree."""
    lines = {name: client} if client == server else \
        {f"{name}, client": client, f"{name}, server": server}
    return "\n".join(
        textwrap.fill(value or "unknown", 79, initial_indent=f"{label:25} ",
                      subsequent_indent=" " * 26)
        for label, value in lines.items())


def facts(results: Dict[str, Any]) -> Iterator[str]:
    client, server = (results["hosts"][role] for role in ROLES)
    for name in client:
        yield fact(name.replace("_", " "), client[name], server[name])
    for driver, roles in results["drivers"].items():
        both = [roles[role] for role in ROLES]
        yield fact(f"{driver} version", *(each["version"] for each in both))
        yield fact(f"{driver} parameters", *(
            " ".join(map("=".join, each["parameters"].items()))
            for each in both))
        yield fact(f"{driver} at rest", *(
            f"{each['idle_cpus']:.2f} CPUs busy" for each in both))


def table(results: Dict[str, Any]) -> str:
    return "\n".join([*aligned(list(figure_rows(results["cases"]))), "",
                      *facts(results), "",
                      textwrap.fill(NOTES.format(**results), 79)])
