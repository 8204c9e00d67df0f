# SPDX-License-Identifier: GPL-2.0
"""The blind trial of helpers/trial.py. See docs/dev/testing.md."""
import json
import os
from contextlib import ExitStack

import pytest

from helpers import lnet, trial, verdicts
from helpers.wait import until

pytestmark = pytest.mark.lab(links=2, lustre="2.17", adapter="preferred")
DRAWS = int(os.environ.get("O2IB_TRIAL_DRAWS", 100))
FIRST = int(os.environ.get("O2IB_TRIAL_SEED", 1))


@pytest.mark.lab(nodes=3, stock=[2, 3])
def test_one_draw(spent_lab, tmp_path):
    """In the lab of the routing tests, where one node has this driver."""
    draw = trial.Draw.of(1, spent_lab.config.adapter, ["delay"], [1, 0, 2])
    trial.run(spent_lab, spent_lab.nodes, draw, tmp_path / "1", again=False)
    live, later, alerts, differences = verdicts.judge(tmp_path / "1")
    assert live.right and later.right and not differences, (live, later)
    assert "O2ibPeerSlow" in alerts
    for node in spent_lab:
        node.kill()


@pytest.mark.lab(nodes=3, stock=[2, 3])
def test_a_bystander_that_loses_its_connection_clears_nobody(spent_lab):
    node, victim, bystander = spent_lab
    draw = trial.Draw.of(1, spent_lab.config.adapter, ["delay"], [1, 0, 2])

    def suspect():
        answer = json.loads(
            node.run(f"o2ibctl why {lnet.nid(victim)} --json").stdout)
        return verdicts.names(answer["causes"]), answer["suspect"]

    with ExitStack() as cleanup:
        trial.start(spent_lab.nodes, draw)
        trial.inflict(victim, draw, cleanup)
        until(lambda: suspect() == (["slow_path"], lnet.nid(victim)),
              "the slow peer is not suspected", 60)
        bystander.run(f"lctl --net o2ib disconnect {lnet.nid(node)}")
        until(lambda: suspect() == (["slow_path"], None),
              "the bystander still clears this node's link", 15)
        until(lambda: suspect() == (["slow_path"], lnet.nid(victim)),
              "the bystander is never well again", 60)
    for each in spent_lab:
        each.kill()


@pytest.mark.soak
@pytest.mark.lab(nodes=8, stock=[4, 8], memory=768)
@pytest.mark.parametrize("device", [
    pytest.param(name, marks=pytest.mark.lab(adapter=name == "adapter"))
    for name in ("soft-roce", "adapter")])
def test_the_sick_node_is_found(spent_lab, tmp_path, device):
    draws = [trial.Draw.of(seed, spent_lab.config.adapter)
             for seed in range(FIRST, FIRST + DRAWS)]
    trial.run_all(spent_lab, draws, tmp_path)

    right = {"why": 0, "postmortem": 0}
    faults = []
    for draw in draws:
        *scores, alerts, differences = verdicts.judge(
            tmp_path / str(draw.seed))
        if not alerts and draw.fault not in trial.HARMLESS \
                and draw.places[0] != trial.STOCK:
            faults.append((draw, "no alert"))
        faults += [(draw, each) for each in differences]
        for tool, score in zip(right, scores):
            right[tool] += score.right
            if not score.right:
                print(draw, tool, score, sep="\n  ")
            if score.accused or score.all_clear:
                faults.append((draw, tool, score))
    print(f"right of {DRAWS} on {device}: {right}")
    assert not faults
    assert min(right.values()) >= 0.95 * DRAWS
