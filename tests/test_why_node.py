# SPDX-License-Identifier: GPL-2.0
"""o2ibctl why on a whole node, from rows in a file. No lab is needed."""
import json
import os
import random
import subprocess

import pytest

from helpers.rows import CONNS, IFACES, PEERS, link_with_rows, row
from peer import wire

STEADY, LATE, STALLING, SLOW, STARVED = range(5)
OPEN, TRANSPORT, NO_ADDRESS = 3, 13, 7
SELF = "192.0.2.1@o2ib"
MS = 10**6


def peers(address, times=1, pace=STEADY, alone=0, software=0, **values):
    return row(PEERS, peer_nid=wire.nid(address, 0), times=times, **{
        "pace": pace, "pace_age_seconds": 500 * MS, "alone": alone,
        "ack_seconds": 150 * MS if pace == SLOW else 9000,
        "usual_ack_seconds": 8000, "software_adapter": software,
        "stalls": 7 * (pace not in (STEADY, SLOW)),
        "longest_stall_seconds": 540 * MS, **values})


def dead(address, times=1):
    return row(PEERS, peer_nid=wire.nid(address, 0), times=times,
               last_close=NO_ADDRESS, last_close_age_seconds=60000 * MS)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return link_with_rows("o2ibctl", tmp_path_factory.mktemp("why"))


@pytest.fixture
def why(program, tmp_path):
    def ask(rows, *words, hosts="", groups="", iface=row(IFACES), status=0):
        files = {"ROWS": iface + "".join(rows), "O2IB_HOSTS": hosts,
                 "O2IB_GROUPS": groups}
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        result = subprocess.run(
            [program, "why", *words], text=True, capture_output=True,
            timeout=60, env={name: tmp_path / name for name in files})
        assert result.returncode == status, result.stderr
        return json.loads(result.stdout) if "--json" in words \
            else result.stdout + result.stderr
    return ask


def causes(answer):
    return [cause["name"] for cause in answer["causes"]]


def fits_a_screen(text):
    lines = text.splitlines()
    return len(lines) <= 24 and max(map(len, lines)) < 80


def test_five_thousand_peers_fit_a_screen_with_the_worst_first(why):
    rows = [peers("10.1.0.1", 4950), dead("10.3.0.1", 9),
            peers("10.2.7.1", 40, SLOW, alone=1),
            peers("10.4.0.1", 1, STALLING, alone=1)]
    names = {"hosts": "10.4.0.1 client7\n", "groups": "10.2.7.* rack12\n"}
    text = why(rows, **names)
    print(text)
    assert fits_a_screen(text)
    places = [text.index(each) for each in (
        "trouble with 50 of 5000 peers", "1 peer, now: packet_loss or",
        "10.4.0.1@o2ib (client7)", "40 peers, now: slow_path",
        "40 are in rack12, which has 40", "150 ms, usually 8.00 us",
        "and 38 more", "9 peers, last seen 1m ago: peer_unreachable",
        "o2ibctl why 10.4.0.1@o2ib")]
    assert places == sorted(places)

    answer = why(rows, "--json", **names)
    assert (answer["node"], answer["nids"], answer["peers_total"],
            answer["outcome"]) == (os.uname().nodename, [SELF], 5000, "sick")
    assert [each["ongoing"] for each in answer["sick"]] == \
        41 * [True] + 9 * [False]
    assert all(each["suspect"] == each["peer_nid"] for each in answer["sick"])
    assert answer["sick"][1]["group"] == "rack12"


def test_a_long_answer_has_lines_that_pdsh_keeps_whole(why, program, tmp_path):
    assert len(why([dead("10.3.0.1", 5000)], "--json")["sick"]) == 5000
    printed = subprocess.run([program, "why", "--json"], capture_output=True,
                             env={"ROWS": tmp_path / "ROWS"}).stdout
    assert max(map(len, printed.splitlines())) < 100_000
    merged = json.loads(subprocess.run(
        [program, "cluster", "why", "--answers", "-", "--json"],
        input=printed, capture_output=True).stdout)
    assert merged["answered"] == 1 and not merged["unclear"]


def test_a_healthy_node(why):
    rows = [peers("10.1.0.1", 5000)]
    assert "nothing is wrong with 5000 peers" in why(rows)
    answer = why(rows, "--json")
    assert (answer["outcome"], answer["sick"]) == ("healthy", [])


@pytest.mark.parametrize("rows, expected, suspect", [
    ([peers("10.1.0.1", 1, SLOW)], ["slow_path"], None),
    ([peers("10.1.0.1", 2, SLOW)], ["slow_path"], None),
    ([peers("10.1.0.1", 3, SLOW)], ["slow_path"], SELF),
    ([peers("10.1.0.1", 3, SLOW), peers("10.2.0.1")], ["slow_path"], None),
    ([peers("10.1.0.1", 1, SLOW, 1)], ["slow_path"], "10.1.0.1@o2ib"),
    ([peers("10.1.0.1", 1, STARVED)], ["node_starved"], SELF),
    ([peers("10.1.0.1", 3, LATE)], ["packet_loss", "peer_slow"], None),
    ([peers("10.1.0.1", 1, STALLING, software=1)],
     ["packet_loss", "congestion", "peer_slow"], None),
    ([peers("10.2.0.1", 1, STARVED), row(
        PEERS, peer_nid=wire.nid("10.1.0.1", 0), last_close=TRANSPORT,
        last_close_age_seconds=MS)], ["node_starved"], SELF)])
def test_whom_a_pace_points_to(why, rows, expected, suspect):
    answer = why(rows, "10.1.0.1@o2ib", "--json")
    assert (causes(answer), answer["suspect"]) == (expected, suspect)


def test_the_list_says_of_each_peer_what_asking_about_it_does(why):
    dice = random.Random(1)
    for _ in range(8):
        addresses = [f"10.1.0.{n}" for n in dice.sample(range(1, 99), 8)]
        rows = [dead(each) if dice.random() < 0.2 else peers(
            each, 1, dice.randrange(5), dice.randrange(2), dice.randrange(2),
            pace_age_seconds=dice.choice([1, 99]) * 1000 * MS)
            for each in addresses]
        assert fits_a_screen(why(rows))
        listed = {each["peer_nid"]: each
                  for each in why(rows, "--json")["sick"]}
        for address in addresses:
            alone = why(rows, f"{address}@o2ib", "--json")
            entry = listed.get(alone["peer_nid"])
            assert bool(entry) == bool(alone["causes"])
            for key in "causes", "suspect", "ongoing", "remark", "outcome":
                assert not entry or entry[key] == alone[key]


def test_a_link_that_is_down_is_told_with_no_peers_too(why):
    down = row(IFACES, link=5).replace(" up ", " ")
    entry, = why([], "--json", iface=down)["sick"]
    assert (causes(entry), entry["suspect"]) == (["link_down"], SELF)
    assert "Look at this node" in why([], iface=down)


def test_a_host_is_asked_about_by_its_worst_nid(why):
    rows = [peers("10.1.0.1"), peers("10.2.0.1", 1, SLOW), peers("10.3.0.1")]
    hosts = "oss1.example.org 10.1.0.1 10.2.0.1\noss10 10.3.0.1\n"
    for word, nid in (("oss1", "10.2.0.1"), ("OSS10.example.org", "10.3.0.1"),
                      ("10.1.0.1", "10.1.0.1")):
        assert why(rows, word, "--json", hosts=hosts)["peer_nid"] == \
            f"{nid}@o2ib"
    for word in "oss", "10.9.9.9":
        assert f"no peer is known as '{word}'" in why(rows, word, hosts=hosts,
                                                      status=1)


def test_a_rail_that_is_well_again_hides_no_dead_one(why):
    rail = {"nid": wire.nid("192.0.2.101", 0),
            "peer_nid": wire.nid("10.1.0.1", 0)}
    rows = [dead("10.1.0.1"),
            row(PEERS, last_close=NO_ADDRESS, **rail,
                last_close_age_seconds=9000 * MS),
            row(CONNS, conn=1, state=OPEN, silent_seconds=MS, **rail)]
    entry, = why(rows, "--json")["sick"]
    assert (entry["nid"], entry["recovered"]) == (SELF, False)


def test_a_port_below_a_connections_mtu(why):
    rows = [peers("10.1.0.1"), row(CONNS, peer_nid=wire.nid("10.1.0.1", 0),
                                   conn=1, state=OPEN, mtu=4096)]
    entry, = why(rows, "--json", iface=row(IFACES, port_mtu=1024))["sick"]
    assert (causes(entry), entry["suspect"]) == (["mtu_mismatch"], SELF)
