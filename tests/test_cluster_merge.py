# SPDX-License-Identifier: GPL-2.0
"""What "o2ibctl cluster why" makes of the nodes' answers."""
import json
import random
import re
import subprocess

import pytest

from helpers.site import O2IBCTL, RACK, SILENCE, Site, by_node, nid, suspects
from labkit import host

CAUSE = {"cut_off": "peer_unreachable", "dies": "peer_unreachable",
         "lossy": "packet_loss", "stalls": "peer_stalled",
         "unplugged": "link_down"}


@pytest.fixture(scope="module", autouse=True)
def built():
    host.call("make", "-s", "build/bin/o2ibctl")


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, 200, 4)


@pytest.mark.parametrize("victim", ["cn7", "oss2"])
@pytest.mark.parametrize("fault", CAUSE)
def test_one_fault_has_one_suspect(site, fault, victim):
    getattr(site, fault)(victim)
    report = site.report()
    assert suspects(report) == [(victim, CAUSE[fault])]
    (node,), = (found["nodes"] for found in report["findings"])
    assert (node["others"], node["nids"], node["answered"]) == \
        (site.peers(victim), [nid(victim)], fault != "dies")


@pytest.mark.parametrize("fault", ["cut_off", "dies", "lossy"])
def test_a_rack_is_one_finding_and_its_servers_are_not_blamed(site, fault):
    rack = site.clients[RACK:2 * RACK]
    for name in rack:
        getattr(site, fault)(name)
    report = site.report()
    assert suspects(report) == [(name, CAUSE[fault]) for name in rack]
    assert [found["group"] for found in report["findings"]] == ["rack1"]
    assert f"1.  cn[40-79] (40, all in rack1): {CAUSE[fault]}\n" \
        in site.merge().stdout


def test_servers_that_miss_many_clients_are_not_blamed(tmp_path):
    site = Site(tmp_path, 600, 4)
    site.env["O2IB_GROUPS"] = ""
    for name in site.clients[:RACK]:
        site.dies(name)
    site.lossy("cn500")
    assert [name for name, _ in suspects(site.report())] == \
        site.clients[:RACK] + ["cn500"]


def test_a_server_that_is_cut_off_is_found_from_a_few_clients(site):
    site.cut_off("oss1")
    asked = site.clients[::50] + site.servers
    site.answers = {name: site.answers[name] for name in asked}
    report = site.report(nodes=asked)
    assert suspects(report) == [("oss1", "peer_unreachable")]
    assert len(report["findings"]) == 1


def test_a_node_that_many_accuse_outranks_its_accusations(site):
    for number, client in enumerate(site.clients):
        site.says("oss1", client, "peer_stalled", client)
        if number % 3:
            site.says(client, "oss1", "peer_stalled", "oss1")
    assert suspects(site.report()) == [("oss1", "peer_stalled")]


@pytest.mark.parametrize("other, suspected", [
    ("packet_loss", True), ("peer_unreachable", False)])
def test_one_witness_and_a_node_that_gives_no_answer(tmp_path, other,
                                                     suspected):
    """As with stock on a server. Two causes suggest two faults."""
    site = Site(tmp_path, 20, 2)
    del site.answers["oss1"]
    site.lossy("cn7", ["oss0"])
    site.says("cn7", "oss1", other)
    assert suspects(site.report()) == [("cn7", "packet_loss")] * suspected


def test_a_dead_server_is_no_witness_against_a_client(tmp_path):
    site = Site(tmp_path, 30, 2)
    site.vanishes("oss0")
    site.cut_off("cn13", ["oss1"])
    assert [name for name, _ in suspects(site.report())] == ["oss0"]


@pytest.mark.parametrize("others", [["cn72"], ["cn72", "cn99"]])
def test_a_dead_rack_is_no_witness_against_a_server(tmp_path, others):
    """With no names, its NIDs are not known to be the silent nodes'."""
    site = Site(tmp_path, 120, 4)
    site.env["O2IB_HOSTS"] = ""
    for name in site.clients[:RACK]:
        site.vanishes(name)
    for name in others:
        site.cut_off(name, ["oss0"])
    assert suspects(site.report()) == []


def test_a_lone_accuser_of_all_is_not_believed(site):
    for server in site.servers:
        site.says("cn7", server, "peer_unreachable", server)
    assert suspects(site.report()) == [("cn7", "peer_unreachable")]
    alone = site.report(lines=site.lines()[7:8], nodes=["cn7"])
    assert (alone["outcome"], suspects(alone)) == ("sick", [])


def test_what_a_node_knows_of_itself_explains_the_others(site):
    site.says("oss0", None, "cause_of_a_later_release", "oss0")
    site.says("cn1", "oss0", "packet_loss congestion")
    report = site.report()
    assert suspects(report) == [("oss0", "cause_of_a_later_release")]
    assert len(report["findings"]) == 1
    assert "Next: What to do about it." in site.merge().stdout


def test_a_guess_at_oneself_gives_way_to_the_other_answers(site):
    for name in "cn1", "cn50", "cn99":
        site.says("oss0", name, "slow_path", "oss0", gist="takes 150 ms")
    assert suspects(site.report()) == [("oss0", "slow_path")]
    assert "\n    At oss0: takes 150 ms\n" in site.merge().stdout
    for name in "cn1", "cn50", "cn99":
        for server in site.servers:
            site.says(name, server, "slow_path", name)
    assert [name for name, _ in suspects(site.report())] == \
        ["cn1", "cn50", "cn99"]


@pytest.mark.parametrize("name, suspect", [
    ("slow", ("node2", "slow_path")), ("starved", ("node1", "node_starved"))])
def test_what_why_printed_for_made_up_rows(site, name, suspect):
    sample = host.CHECKOUT / f"tests/samples/cluster/{name}.answers"
    report = site.report(lines=[sample.read_text()], nodes=["node[1-3]"])
    assert suspects(report) == [suspect] and report["answered"] == 3


def test_a_third_node_that_is_blamed_stays_the_suspect(site):
    site.says("cn1", "oss0", "router_down", "cn9")
    assert suspects(site.report()) == [("cn9", "router_down")]


def test_two_that_accuse_only_each_other_stay_undecided(site):
    site.cut_off("cn7", ["oss1"])
    assert suspects(site.report()) == []
    assert "Between cn7 (10.0.0.7@o2ib, rack0) and oss1: peer_unreachable" \
        in site.merge().stdout


def test_a_rack_and_its_one_busy_server_stay_undecided(site):
    site.lossy("oss1", site.clients[:RACK])
    assert suspects(site.report()) == []
    assert "and cn[0-39] (40, all in rack0)" in site.merge().stdout


def test_worst_first_and_the_past_last(site):
    for client in site.clients:
        site.says(client, "oss3", "peer_restarted", "oss3", ongoing=False,
                  recovered=True)
    site.says("oss2", "cn2", "no_listener", "cn2", ongoing=False,
              last_seen_seconds=9000)
    site.says("oss3", "cn3", "depth_mismatch")
    site.stalls("cn1", ["oss1"])
    site.lossy("cn150", site.servers[1:])
    site.dies("oss0")
    report = site.report()
    assert [name for name, _ in suspects(report)] == \
        ["oss0", "cn150", "cn1", "oss3", "cn2"]
    assert [found["current"] for found in report["findings"]] == \
        [True] * 3 + [False] * 2


def test_the_rails_of_a_node_are_one_node(site):
    site.answers["cn7"]["nids"].append("10.9.0.7@o2ib1")
    site.stalls("cn7", ["oss0"])
    site.says("oss1", "cn7", "peer_stalled", peer_nid="10.9.0.7@o2ib1")
    site.answers["oss1"]["sick"][0]["suspect"] = "10.9.0.7@o2ib1"
    assert suspects(site.report()) == [("cn7", "peer_stalled")]


def draw_site(folder, rng):
    """Faults on a few nodes, each seen by most of its peers."""
    site = Site(folder, rng.choice((30, 120, 600)), rng.choice((2, 4, 12)))
    victims = rng.sample(site.clients, rng.randrange(1, 5))
    if rng.random() < 0.3 and len(site.clients) > 2 * RACK:
        victims = sorted({*victims, *site.clients[:RACK]})
    if rng.random() < 0.4:
        victims = victims[:rng.choice((0, 3))] + [rng.choice(site.servers)]
    faults = rng.sample([*CAUSE, "vanishes"], 2)
    for name in victims:
        peers = site.peers(name)
        getattr(site, rng.choices(faults, (9, 1))[0])(name, rng.sample(
            peers, round(len(peers) * rng.uniform(0.76, 1))))
    # One path alone proves nothing against either end.
    for name in rng.sample(site.clients, rng.choice((0, 0, 2))):
        if name not in victims:
            site.cut_off(name, [rng.choice(site.servers)])
    for variable in site.env:
        if rng.random() < 0.3:
            site.env[variable] = ""
    return site, victims


@pytest.mark.parametrize("seeds", [
    range(25), pytest.param(range(25, 4000), marks=pytest.mark.soak)])
def test_no_bystander_is_ever_suspected(tmp_path, seeds):
    found = planted = 0
    for seed in seeds:
        rng = random.Random(seed)
        site, victims = draw_site(tmp_path, rng)
        lines = site.lines()
        report = site.report(lines=lines)
        named = {node["nids"][0] for each in report["findings"]
                 if each["suspected"] for node in each["nodes"]}
        assert report["outcome"] == "sick", seed
        assert named <= set(map(nid, victims)), seed
        found, planted = found + len(named), planted + len(victims)
        rng.shuffle(lines)
        assert site.report(lines=lines) == report, seed
    print(f"{found} of {planted} named")
    assert found >= 0.9 * planted


def test_five_thousand_nodes_fit_one_screen(tmp_path):
    site = Site(tmp_path, 4992, 8)
    site.cut_off("oss3")
    for number, fault in enumerate(3 * list(CAUSE)):
        for name in site.clients[number * 300:][:number + 1]:
            getattr(site, fault)(name)
    for name in site.clients[4500::7]:
        site.answers[name].update(outcome="unknown", limits=f"{name}? " * 99)
    lines = site.merge().stdout.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) < 120
    assert lines[2].startswith("1.  oss3 (10.1.0.3@o2ib, servers): peer_unr")
    assert any(re.fullmatch(r"And \d+ more; see --all\.", each)
               for each in lines)
    assert "\n16. " in site.merge("--all").stdout


def test_an_all_clear_needs_a_clear_word_from_every_node(site):
    assert site.report()["outcome"] == "healthy"
    assert site.merge().stdout == \
        "204 nodes answered. None has trouble with a peer.\n"
    assert site.report(nodes=[])["outcome"] == "unknown"
    first, *rest = site.lines()
    answer = site.answers["cn0"]
    damaged = [{key: value for key, value in answer.items() if key != lost}
               for lost in answer if lost != "limits"]
    damaged += [{**answer, **change} for change in (
        {"outcome": "unknown"}, {"outcome": "sick"}, {"outcome": "fine"},
        {"nids": []}, {"nids": [nid("cn1")]}, {"sick": [7]}, {"sick": {}},
        {"peers_total": -1}, {"sick": [{"causes": [{"name": "a b"}]}]},
        {"more": [{}] * 200_001})]
    for lines in ([], [first[:-9] + "\n"], [first[:-1] + "x\n"], [first] * 2,
                  ["cn0: " + '{"a":' * 9999 + "\n"],
                  [first[:-1] + " " * (16 << 20) + "\n"],
                  *([f"cn0: {json.dumps(each)}\n"] for each in damaged)):
        report = site.report(lines=lines + rest)
        assert report["outcome"] == "unknown", str(lines)[:200]
        assert by_node(report["no_answer"] + report["unclear"]).keys() in \
            ({"cn0"}, {"cn1"})


def test_one_node_under_two_names_is_one_witness(site):
    site.stalls("cn7", ["oss0"])
    report = site.report(lines=site.lines() + [
        f"oss0-mgmt: {json.dumps(site.answers['oss0'])}\n"])
    assert report["findings"][0]["nodes"][0]["others"] == ["oss0"]
    assert by_node(report["unclear"]) == \
        {"oss0-mgmt": "it has 10.1.0.0@o2ib, and so has oss0"}


def test_what_clush_and_pdsh_print_is_read(tmp_path):
    site = Site(tmp_path, 8, 1)
    labelled = site.lines()
    lines = ["\ufeff" + labelled[0].replace("\n", "\r\n"),
             "cn1: Welcome!\n", labelled[1],
             "cn2: ssh: connect to host cn2 port 22: No route to host\n",
             "clush: cn2: exited with exit code 255\n",
             "clush: cn[3-4]: command timeout\n",
             "pdsh@admin: cn5: ssh exited with exit code 255\n",
             "---------------\ncn6\n---------------\n", labelled[6][5:],
             labelled[8].rstrip()]
    report = site.report(lines=lines)
    assert report["answered"] == 4 and by_node(report["no_answer"]) == {
        "cn2": "ssh: connect to host NODE port 22: No route to host",
        "cn3": "command timeout", "cn4": "command timeout",
        "cn5": "ssh exited with exit code 255", "cn7": "nothing came from it"}
    done = site.merge(lines=["c\0n\0"])
    assert done.returncode == 1 and "line 1" in done.stderr


def test_the_lines_of_long_answers_may_come_mixed(tmp_path):
    site = Site(tmp_path, 200, 2)
    site.cut_off("oss0")
    site.lossy("oss1")
    whole = site.report()
    for seed in range(5):
        waiting = {name: site.printed(name).splitlines(True) + ["Bye\n"]
                   for name in site.nodes}
        turns = [name for name, lines in waiting.items() for _ in lines]
        random.Random(seed).shuffle(turns)
        mixed = site.report(lines=[f"{name}: {waiting[name].pop(0)}"
                                   for name in turns])
        assert (mixed["answered"], suspects(mixed)) == (202, suspects(whole))
    assert site.report(lines=map(site.printed, site.nodes)) == whole
    first = site.printed("oss0").partition("\n")[0]
    assert by_node(site.report(lines=[f"oss0: {first}"], nodes=["oss0"])
                   ["no_answer"]) == {"oss0": "its answer is cut short"}


def test_a_domain_left_out_and_a_banner_mislead_nobody(tmp_path):
    site = Site(tmp_path, 4, 1)
    report = site.report(nodes=["cn[0-3].site"], lines=[
        site.lines()[0], site.printed("cn1"),
        "cn2: Authorized use only\n", "cn3: Authorized use only\n",
        "cn2: o2ibctl: command not found\n",
        "pdsh@admin: cn2: ssh exited with exit code 127\n",
        "pdsh@admin: cn3: command timeout\n", "cn3: Killed by signal 15.\n"])
    assert report["answered"] == 2 and by_node(report["no_answer"]) == {
        "cn2.site": "o2ibctl: command not found",
        "cn3.site": "command timeout"}


def test_a_timeout_hides_no_second_answer(tmp_path):
    site = Site(tmp_path, 1, 1)
    lines = ["clush: cn0: command timeout\n", *site.lines()]
    site.cut_off("cn0")
    assert site.report(lines=lines + site.lines()[:1])["outcome"] == "unknown"


def test_damaged_answers_stay_text(site):
    rng = random.Random(1)
    site.cut_off("oss0")
    site.says("cn1", "oss1", SILENCE)
    site.says("cn2", None, "new", "cn2")
    site.answers["cn2"]["sick"][-1]["causes"][0].update(
        meaning="\x1b[2J%n\n", next_step="\u202e" * 9999)
    site.answers["cn3"]["limits"] = "\x1b]0;title\x07"
    sound = site.lines()
    for _ in range(5):
        lines = ["".join(rng.choice('\x1b"{}[],:\\\x9b7 ') if
                         rng.random() < 0.002 else each for each in line)
                 for line in sound[4:-4]] + sound[:4] + sound[-4:]
        assert site.report(lines=lines)["outcome"] == "sick"
        text = site.merge("--all", lines=lines).stdout
        assert re.fullmatch("[ -~\n]*", text) and "?[2J%n?" in text


def missed(*nodes):
    """How the report writes these nodes, none of which answers."""
    text = subprocess.run(
        [O2IBCTL, "cluster", "why", "--all", "--answers", "/dev/null", *nodes],
        capture_output=True, text=True).stdout
    return re.search(r"No answer: +(\S+?):? ", text)[1]


def test_node_sets_are_read_and_written(site):
    assert missed("cn[008-011,5]", "cn009,r[1-2]n[1-5/2].x", "login") == \
        "cn[008-011,5],login,r1n[1,3,5].x,r2n[1,3,5].x"
    rng = random.Random(1)
    for _ in range(20):
        names = {rng.choice(("a%d", "a%02d", "a%03d-ib", "10.0.0.%d", "%d"))
                 % rng.randrange(120) for _ in range(200)}
        report = site.report(lines=[], nodes=[missed(*names)])
        assert by_node(report["no_answer"]).keys() == names
