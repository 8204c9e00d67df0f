# SPDX-License-Identifier: GPL-2.0
"""o2ibctl postmortem names the cause of incidents staged on both drivers.

With O2IB_SAVE_SAMPLES=1, the lab tests renew tests/samples/staged.
"""
import json
import os
from typing import NamedTuple

import pytest

from helpers import incidents
from labkit import host

SAMPLES = host.CHECKOUT / "tests/samples/staged"
LNET = {"lustre": "2.17"}
DEBUG = {"kernel": "debug"}


class Case(NamedTuple):
    cause: str
    suspect: str | None
    # What else stock's logs leave open. None if stock has no such fault.
    stock_doubts: tuple[str, ...] | None = ()
    needs: dict = {}


CASES = {
    "no_listener": Case("no_listener", "192.0.2.2"),
    "depth_mismatch": Case("depth_mismatch", "192.0.2.2"),
    "refused_port": Case("refused_port", "192.0.2.1"),
    "wrong_net": Case("wrong_nid", "192.0.2.2"),
    "packet_loss": Case("packet_loss", None, ("large_frames_dropped",)),
    "large_frames": Case("large_frames_dropped", None, ("packet_loss",)),
    "stalled_peer": Case("peer_stalled", "192.0.2.2", ("packet_loss",), LNET),
    "link_down": Case("link_down", "192.0.2.1"),
    "registration_failure": Case("registration_failure", "192.0.2.1"),
    "no_queues": Case("out_of_resources", "192.0.2.1", (), DEBUG),
    "exhausted_pool": Case("pool_exhausted", "192.0.2.1", None, DEBUG),
    "peer_restart": Case("peer_restarted", "192.0.2.2"),
    "device_removal": Case("device_removed", "192.0.2.1"),
    "dead_peer": Case("peer_unreachable", "192.0.2.2"),
}
STAGINGS = [(driver, name) for driver in ("new", "stock")
            for name, case in CASES.items()
            if driver == "new" or case.stock_doubts is not None]


def needs(driver, name):
    if driver == "stock":
        return {"stock": [1, 2], **LNET}
    return CASES[name].needs


@pytest.fixture(scope="module")
def postmortem():
    host.call("make", "-s", "tools")
    return lambda files: json.loads(host.call(
        host.CHECKOUT / "build/bin/o2ibctl", "postmortem", "--json", *files))


def check(report, driver, name):
    case = CASES[name]
    doubts = case.stock_doubts if driver == "stock" else ()
    incident, = report["incidents"]
    assert {cause["name"] for cause in incident["causes"]} == \
        {case.cause, *doubts}, incident
    if not doubts:
        suspect = incident["suspect"]
        assert (suspect and suspect.partition("@")[0]) == case.suspect


@pytest.mark.parametrize("driver, name", STAGINGS)
def test_a_saved_incident(postmortem, driver, name):
    files = sorted((SAMPLES / driver).glob(f"{name}-*"))
    check(postmortem(files), driver, name)


@pytest.mark.soak
@pytest.mark.parametrize("driver, name", [
    pytest.param(*each, marks=pytest.mark.lab(**needs(*each)))
    for each in STAGINGS])
def test_a_staged_incident(lab, postmortem, tmp_path, driver, name):
    with_lnet = driver == "stock" or CASES[name].needs is LNET
    scene = (incidents.LnetScene if with_lnet else incidents.Scene)(lab)
    folder = SAMPLES / driver if os.environ.get("O2IB_SAVE_SAMPLES") \
        else tmp_path
    folder.mkdir(parents=True, exist_ok=True)
    with getattr(incidents, name)(scene):
        records = {folder / f"{name}-{end}": text
                   for end, text in scene.records().items()}
    for path, text in records.items():
        path.write_text(text)
    check(postmortem(records), driver, name)
    # Stock has lost a descriptor (LU-20400), and would panic as it unloads.
    if (driver, name) == ("stock", "registration_failure"):
        lab[1].kill()
