# SPDX-License-Identifier: GPL-2.0
"""A site on paper: the answers that its nodes give to "o2ibctl why"."""
import json
import subprocess

from labkit import host

O2IBCTL = host.CHECKOUT / "build/bin/o2ibctl"
RACK = 40
SILENCE = "peer_unreachable peer_restarted packet_loss large_frames_dropped"


def nid(name):
    """cnN is in rack N // 40, and the servers in one of their own."""
    if name.startswith("oss"):
        return f"10.1.0.{name[3:]}@o2ib"
    return "10.0.%d.%d@o2ib" % divmod(int(name[2:]), RACK)


class Site:
    """Each client is a peer of each server."""

    def __init__(self, folder, clients, servers):
        self.folder = folder
        self.clients = [f"cn{n}" for n in range(clients)]
        self.servers = [f"oss{n}" for n in range(servers)]
        self.nodes = self.clients + self.servers
        self.answers = {
            name: {"node": name, "nids": [nid(name)], "outcome": "healthy",
                   "peers_total": len(self.peers(name)), "sick": [],
                   "limits": None} for name in self.nodes}
        self.env = {"O2IB_HOSTS": folder / "hosts",
                    "O2IB_GROUPS": folder / "groups"}
        self.env["O2IB_HOSTS"].write_text("".join(
            f"{nid(name)} {name}\n" for name in self.nodes))
        self.env["O2IB_GROUPS"].write_text("10.1.* servers\n" + "".join(
            f"10.0.{n}.* rack{n}\n" for n in range(clients // RACK + 1)))

    def peers(self, name):
        return self.clients if name.startswith("oss") else self.servers

    def says(self, witness, peer, causes, suspect=None, **more):
        if witness not in self.answers:
            return
        self.answers[witness]["outcome"] = "sick"
        self.answers[witness]["sick"].append({
            "peer_nid": peer and nid(peer), "nid": nid(witness),
            "outcome": "undecided" if " " in causes else "decided",
            "causes": [{"name": name, "meaning": "What that means. " * 4,
                        "next_step": "What to do about it. " * 6,
                        "harmless": name == "depth_mismatch"}
                       for name in causes.split()],
            "suspect": suspect and nid(suspect), "ongoing": True,
            "recovered": False, "last_seen_seconds": 1.5, "remark": None,
            **more})

    def cut_off(self, name, peers=None):
        """Each end takes the other for dead."""
        for peer in peers or self.peers(name):
            self.says(name, peer, "peer_unreachable", peer)
            self.says(peer, name, "peer_unreachable", name)

    def dies(self, name, peers=None):
        del self.answers[name]
        self.cut_off(name, peers)

    def vanishes(self, name, peers=None):
        """It dies, and nothing more is tried."""
        del self.answers[name]
        for peer in peers or self.peers(name):
            self.says(peer, name, SILENCE)

    def lossy(self, name, peers=None):
        for peer in peers or self.peers(name):
            self.says(name, peer, "packet_loss")
            self.says(peer, name, "packet_loss")

    def stalls(self, name, peers=None):
        for peer in peers or self.peers(name):
            self.says(peer, name, "peer_stalled", name)

    def unplugged(self, name, peers=None):
        for peer in peers or self.peers(name):
            self.says(name, peer, "link_down", name)
            self.says(peer, name, SILENCE)

    def printed(self, name):
        """As by why, which breaks a long answer after a comma."""
        pieces = json.dumps(self.answers[name]).split(', {"peer_nid"')
        return ',\n{"peer_nid"'.join(
            ', {"peer_nid"'.join(pieces[at:at + 50])
            for at in range(0, len(pieces), 50)) + "\n"

    def lines(self):
        return [f"{name}: {json.dumps(answer)}\n"
                for name, answer in self.answers.items()]

    def merge(self, *options, lines=None, nodes=None, program=O2IBCTL):
        return subprocess.run(
            [program, "cluster", "why", "--answers", "-", *options,
             *(self.nodes if nodes is None else nodes)], env=self.env,
            input="".join(self.lines() if lines is None else lines),
            capture_output=True, text=True, timeout=120)

    def report(self, **keywords):
        done = self.merge("--json", **keywords)
        report = json.loads(done.stdout)
        assert (done.returncode, done.stderr) == \
            (int(report["outcome"] != "healthy"), "")
        return report


def suspects(report):
    """With their causes, worst first."""
    return [(node["name"], " ".join(each["name"] for each in found["causes"]))
            for found in report["findings"] if found["suspected"]
            for node in found["nodes"]]


def by_node(remarks):
    return {node: each["reason"] for each in remarks for node in each["nodes"]}
