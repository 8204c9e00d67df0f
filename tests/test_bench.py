# SPDX-License-Identifier: GPL-2.0
"""The benchmark's arithmetic and its instruments. No figure is judged."""
import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from bench import chart, meters, report, traffic
from bench.cases import CASES
from labkit import LabError, host


def bench(*arguments):
    return subprocess.run([sys.executable, "-m", "bench", *arguments],
                          cwd=host.CHECKOUT / "tests", text=True,
                          capture_output=True)


def samples(*instructions):
    return [{"instructions": count, "switches": 2, "seconds": 0.01}
            for count in instructions]


RESULTS = {"ping-1": {"stock": samples(100, 200, 900),
                      "new": samples(49, 50, 51)}}


def test_ratios_are_of_medians(capsys):
    report.cost(RESULTS)
    row = capsys.readouterr().out.splitlines()[-1].split()
    assert row == ["ping-1", "new", "50", "4.0%", "0.250", "1.000", "2.0",
                   "100.0", "0.0%"]


def test_a_bar_is_as_long_as_its_share():
    picture = ElementTree.fromstring(chart.draw(RESULTS))
    bar = picture.findall("{*}rect")[-1]
    assert int(bar.get("width")) == chart.UNIT // 4
    assert picture[-1].text == "0.25"


def test_a_profile_loses_nothing_in_grouping():
    sums = report.grouped({"o2ib_put [ko2iblnd]": 1, "__schedule": 2,
                           "rxe_sched_task [rdma_rxe]": 4, "nameless": 8,
                           "_raw_spin_lock_irqsave": 16})
    assert sums == {"this or the stock driver": 1,
                    "scheduler and workqueues": 2,
                    "the device's driver, the RDMA core": 4, "other": 8,
                    "locks, lists and RCU": 16}


def test_traffic_that_has_stopped_gives_no_figure():
    with pytest.raises(LabError, match="stood still"):
        traffic.per_operation({"polls": 1}, {"polls": 2}, 0)


def test_real_hosts_get_a_script():
    script = bench("--hosts", "192.0.2.7", "192.0.2.8").stdout
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    assert "add_group clients 192.0.2.7@o2ib" in script
    assert "add_group servers 192.0.2.8@o2ib" in script
    assert "measure write-1M 8 brw write size=1M" in script


@pytest.mark.parametrize("arguments, cause", [
    (["--hosts", "192.0.2.7", "$(id)"], "invalid IPv4Address"),
    (["--seconds", "0"], "0 is not from 1 to 3600"),
    (["--cases", "ping-2"], "invalid choice")])
def test_bad_flags_are_named(arguments, cause):
    done = bench(*arguments)
    assert done.returncode == 2 and cause in done.stderr and not done.stdout


@pytest.mark.soak
def test_verbs_are_counted_as_the_floor_posts_them(lab):
    floor = traffic.Floor(*lab, like_lst=True)
    counted, = floor.measure(CASES["read-4K"], meters.verbs(lab.nodes), 5, 1)
    for verb, count in dict(doorbells=5, work_requests=7, registrations=1,
                            completions=10).items():
        assert counted[verb] == pytest.approx(count, rel=0.1)


@pytest.mark.soak
def test_the_profile_adds_up_to_the_count():
    done = bench("--parts", "cost", "profile", "--cases", "ping-8",
                 "--setups", "floor", "--repeats", "1")
    assert done.returncode == 0, done.stderr
    results = json.loads((host.CHECKOUT / "build/bench.json").read_text())
    (cost,), (profile,) = (results[part]["ping-8"]["floor"]
                           for part in ("cost", "profile"))
    assert profile["rxe_requester [rdma_rxe]"] > 0
    assert sum(profile.values()) == pytest.approx(cost["instructions"], rel=.2)
