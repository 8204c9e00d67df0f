# SPDX-License-Identifier: GPL-2.0
"""Which of the kernel's workers serve a connection."""
import re

import pytest

from helpers import load
from helpers.events import TRACEFS, Events

BOUND = r"kworker/\d+:\d+H"
UNBOUND = r"kworker/u\d+:\d+"


@pytest.mark.parametrize("workers, name", [
    ("bound", BOUND), ("unbound", UNBOUND), ("auto", UNBOUND)],
    ids=["bound", "unbound", "auto"])
def test_completions_and_reports_run_where_asked(lab, workers, name):
    load.pair(*lab, workers=workers)
    Events(lab[1], "o2ib_cq_completion", "o2ib_msg_done")
    load.shapes(*lab, 40)
    seen = set(re.findall(r"^ *(\S+)-\d+ .*: (o2ib_\w+):",
                          lab[1].run(f"cat {TRACEFS}/trace").stdout, re.M))
    assert {event for _, event in seen} == \
        {"o2ib_cq_completion", "o2ib_msg_done"}
    # A rescuer steps in when a new worker is slow to start.
    tasks = {task for task, _ in seen if not task.startswith("kworker/R")}
    assert tasks and all(re.fullmatch(name, task) for task in tasks), seen


def test_another_choice_is_refused(lab):
    assert lab[1].run("modprobe ko2iblnd workers=many", check=False).returncode
    assert "workers must be auto, bound or unbound" in \
        lab[1].run("dmesg").stdout
