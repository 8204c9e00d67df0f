# SPDX-License-Identifier: GPL-2.0
"""Scores what the tools said in one draw of trial.py."""
import json
import os
import re
import subprocess
from dataclasses import dataclass, field

from labkit import host

from . import bundles
from .prometheus import RULES

O2IBCTL = host.CHECKOUT / "build/bin/o2ibctl"
# What may be named first.
CAUSES = {
    "delay": {"slow_path"},
    "loss": {"packet_loss"},
    "starved": {"node_starved"},
    "mtu": {"mtu_mismatch"},
    "link": {"link_down"},
    "dead": {"peer_unreachable"},
    "held": {"local_stall"},
    "router_dead": {"peer_unreachable", "router_down"},
    "router_link": {"link_down", "router_down"},
}
# The same faults, as the peers of a node with stock see them.
FROM_OUTSIDE = {"link_down": "peer_unreachable", "local_stall": "peer_stalled"}
# Where o2ibtop may put the wait, by the first cause that why names. It has
# no verdict on a peer whose connections do not last.
PLACES = {"node_starved": {"here", None}, "slow_path": {"fabric", "mixed"},
          "peer_stalled": {"peer", "mixed", None}}
OF_THE_NODE = {"O2ibNodeStarved": "node_starved",
               "O2ibMessagesHeld": "local_stall",
               "O2ibInterfaceDown": "link_down"}


@dataclass
class Score:
    right: bool
    all_clear: bool
    accused: list
    said: list = field(default_factory=list)


def o2ibctl(*words, **options):
    return json.loads(subprocess.run([O2IBCTL, *words, "--json"], text=True,
                                     capture_output=True, **options).stdout)


def names(causes):
    return [cause["name"] for cause in causes]


class Scoring:
    def __init__(self, folder):
        self.folder = folder
        self.truth = json.loads((folder / "truth.json").read_text())
        self.nodes = self.truth["nodes"]
        self.owners = {nid: name for name, nids in self.nodes.items()
                       for nid in (name, *nids)}
        self.wanted = set(CAUSES.get(self.truth["fault"], ()))
        self.victim = next(iter(self.nodes)) if self.wanted else None
        if self.truth["stock"]:
            self.wanted |= {FROM_OUTSIDE.get(each) for each in self.wanted}
        self.whys = {name: json.loads(text)
                     for name, text in self.read("why").items()
                     if name in self.read("top")}

    def read(self, suffix):
        return {path.stem: path.read_text()
                for path in sorted(self.folder.glob(f"*.{suffix}"))}

    def broken_by_stock(self):
        """Once it has lost a connection, stock may break others. That is no
        false alarm, if its own log says so. See test_stock_regions.py."""
        return [{path.stem, self.owners[nid]}
                for path in self.folder.glob("*.tar") if self.victim
                for nid in re.findall(
                    r"Tx -> (\S+) .* failed 5$", bundles.members(path).get(
                        "lustre-debug.log", ""), re.M)]

    def score(self, findings, more=()):
        """Each has a suspect or None, causes, and whom it is about."""
        broken = self.broken_by_stock()
        accused = [each for each in (*findings, *more)
                   if each[0] not in (self.victim, None)
                   or self.victim not in each[2]
                   and (each[0] or set(each[2]) not in broken)]
        first = findings[0] if findings else (None, [None])
        return Score(not accused and first[0] == self.victim
                     and first[1][0] in (self.wanted or {None}),
                     bool(self.wanted) and not findings, accused, findings)

    def live(self):
        """The merge must be right, and no node may accuse a bystander."""
        hosts = self.folder / "hosts"
        hosts.write_text("".join(f"{nid} {name}\n" for name, nids
                                 in self.nodes.items() for nid in nids))
        merged = o2ibctl(
            "cluster", "why", ",".join(self.nodes), "--answers", "-",
            env={**os.environ, "O2IB_HOSTS": hosts}, input="".join(
                f"{name}: {line}\n" for name, text in self.read("why").items()
                for line in text.splitlines()))
        score = self.score(
            [(node["name"] if each["suspected"] else None,
              names(each["causes"]), [node["name"], *node["others"]])
             for each in merged["findings"] for node in each["nodes"]],
            [(self.owners.get(each["suspect"]), names(each["causes"]),
              [name, self.owners[each["peer_nid"]]], f"by {name}")
             for name, why in self.whys.items() for each in why["sick"]])
        short = [{name, self.owners[nid]} for name, why in self.whys.items()
                 for nid in why["short_of_credits"]]
        if self.truth["fault"] == "credits":
            score.right &= bool(short) and all(
                each == set(list(self.nodes)[:2]) for each in short)
            score.said.append(short)
        return score

    def postmortem(self):
        report = o2ibctl("postmortem", *sorted(self.folder.glob("*.tar")))
        return self.score([
            (self.owners.get(each["suspect"], each["suspect"]),
             names(each["causes"]),
             sorted({self.owners.get(pair[end], str(pair[end]))
                     for pair in each["pairs"] for end in ("local", "peer")}))
            for each in report["incidents"] if not each["harmless"]])

    def alerts(self):
        """The labels of those that fire, had each scrape lasted minutes."""
        series = {}
        for when in "before", "after":
            for name, page in self.read(when).items():
                for family, labels, value in re.findall(
                        r"^(\w+)(?:\{(.*)\})? (\S+)$", page, re.M):
                    key = f'{family}{{instance="{name}",{labels}}}'
                    series.setdefault(key, {})[when] = value
        test = self.folder / "alerts.yml"
        test.write_text(json.dumps({"rule_files": [str(RULES)], "tests": [{
            "interval": "1m",
            "input_series": [
                {"series": key, "values": " ".join(
                    [values.get("before", "_")] * 3
                    + [values.get("after", "_")] * 3)}
                for key, values in series.items() if "_bucket" not in key],
            "promql_expr_test": [{"expr": 'ALERTS{alertstate="firing"}',
                                  "eval_time": "5m"}]}]}))
        # It is told to expect none, and so lists them.
        done = subprocess.run([host.program("promtool"), "test", "rules",
                               test], text=True, capture_output=True)
        said = done.stdout + done.stderr
        assert not done.returncode or "got:" in said, said
        return [dict(re.findall(r'(\w+)="(.*?)"', labels)) for labels
                in re.findall(r"\{(.*?)\}", said.partition("got:")[2])]

    def alert_differs(self, alert):
        sick = self.whys[alert["instance"]]["sick"]
        if alert["alertname"] in OF_THE_NODE:
            return all(OF_THE_NODE[alert["alertname"]]
                       not in names(each["causes"]) for each in sick)
        if "peer_nid" in alert:
            return all(each["peer_nid"] != alert["peer_nid"] for each in sick)
        return not self.wanted

    def top_differs(self, name, top):
        places = {peer["peer_nid"]: peer["wait"]["where"]
                  for peer in json.loads(top)["peers"]}
        return [(name, each["peer_nid"], cause, places[each["peer_nid"]])
                for each in self.whys[name]["sick"]
                for cause in names(each["causes"])[:1]
                if each["ongoing"] and cause in PLACES
                and places[each["peer_nid"]] not in PLACES[cause]]

    def contradictions(self, alerts):
        return [each for name, top in self.read("top").items()
                for each in self.top_differs(name, top)] \
            + list(filter(self.alert_differs, alerts))


def judge(folder):
    """The scores of why and of postmortem, the alerts that fire, and where
    o2ibtop or an alert differs from why."""
    scoring = Scoring(folder)
    alerts = scoring.alerts()
    return (scoring.live(), scoring.postmortem(),
            sorted({each["alertname"] for each in alerts}),
            scoring.contradictions(alerts))
