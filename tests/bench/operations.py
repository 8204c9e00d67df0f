# SPDX-License-Identifier: GPL-2.0
"""What one operation costs: instructions and time, verbs, and by function."""
from argparse import Namespace
from collections.abc import Callable, Sequence

from labkit import Config, Node

from . import meters
from .cases import CASES
from .meters import Meter, Totals
from .setups import WATCHED, boot, has_stock, running, say

# By case, then by setup.
Samples = dict[str, dict[str, list[Totals]]]


def in_turns(chosen: Namespace, config: Config,
             meter_for: Callable[[Sequence[Node]], Meter],
             setups: list[str], cases: list[str], seconds: float,
             repeats: int) -> Samples:
    results: Samples = {case: {} for case in cases}
    with boot(chosen, config, any(map(has_stock, setups))) as lab:
        for setup in setups:
            with running(lab, setup) as traffic:
                meter = meter_for(traffic.nodes)
                for case in cases:
                    if setup in WATCHED and CASES[case].size:
                        continue
                    say(setup, case)
                    results[case][setup] = traffic.measure(
                        CASES[case], meter, seconds, repeats)
    return results


def compared(chosen: Namespace) -> list[str]:
    return [name for name in chosen.setups
            if name in ("stock", "new", "floor")]


def cost(chosen: Namespace) -> Samples:
    return in_turns(chosen, Config(counted=True), meters.cost, chosen.setups,
                    chosen.cases, chosen.seconds, chosen.repeats)


def verbs(chosen: Namespace) -> Samples:
    meter = meters.adapter_verbs if chosen.adapter else meters.verbs
    return in_turns(chosen, Config(), meter, compared(chosen), chosen.cases,
                    chosen.seconds, 1)


def profile(chosen: Namespace) -> Samples:
    return in_turns(chosen, Config(counted=True, profiled=True),
                    meters.functions, compared(chosen), chosen.cases,
                    chosen.seconds * chosen.repeats, 1)


def shares(chosen: Namespace) -> Samples:
    return in_turns(chosen, Config(counted=True, profiled=True),
                    meters.owners, compared(chosen), chosen.cases,
                    chosen.seconds, chosen.repeats)
