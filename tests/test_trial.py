# SPDX-License-Identifier: GPL-2.0
"""The blind trial of helpers/trial.py. See docs/dev/testing.md."""
import os

import pytest

from helpers import trial

pytestmark = pytest.mark.lab(nodes=3)
DRAWS = int(os.environ.get("O2IB_TRIAL_DRAWS", 20))
FIRST = int(os.environ.get("O2IB_TRIAL_SEED", 1))


@pytest.mark.lab(adapter="preferred")
def test_a_slow_path_is_found_by_all_the_tools(spent_lab, tmp_path):
    draw = trial.Draw.of(2, spent_lab.config.adapter, ["delay"])
    live, later, differences = trial.run(spent_lab, draw, tmp_path, exposure=9)
    assert live.right and later.right and not differences, (live, later)


@pytest.mark.soak
@pytest.mark.parametrize("device", [
    "soft-roce", pytest.param("adapter", marks=pytest.mark.lab(adapter=True))])
def test_the_sick_node_is_found(spent_lab, tmp_path, device):
    right = {"why": 0, "postmortem": 0}
    faults = []
    for seed in range(FIRST, FIRST + DRAWS):
        draw = trial.Draw.of(seed, spent_lab.config.adapter)
        *scores, differences = trial.run(spent_lab, draw, tmp_path)
        print(draw, *scores, sep="\n  ")
        faults += [(draw, each) for each in differences]
        for tool, score in zip(right, scores):
            right[tool] += score.right
            if score.accused or score.all_clear:
                faults.append((draw, tool, score))
    print(f"right of {DRAWS} on {device}: {right}")
    assert not faults
    assert min(right.values()) >= 0.8 * DRAWS
