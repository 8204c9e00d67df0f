# SPDX-License-Identifier: GPL-2.0
"""A blind trial: a seed draws a fault, and the tools are asked what it was.

Each of three nodes has traffic with both others, so the victim's peers are
busy and healthy bystanders. The questions are the same for every draw.
"""
import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field

from labkit import host

from .top import nid
from .wait import until

# What may be named first. A node that is dead or cut off has no say.
CAUSES = {
    "none": (),
    "credits": (),
    "delay": ("slow_path",),
    "loss": ("packet_loss",),
    "starved": ("node_starved",),
    "mtu": ("mtu_mismatch",),
    "link": ("link_down",),
    "dead": ("peer_unreachable",),
}
STRENGTHS = {"delay": (150, 200, 300), "loss": (2, 3, 5)}
SHAPES = [f"--op {op} --size {size} --concurrency {concurrency}"
          for op in ("put", "get")
          for size, concurrency in ((64, 1), (3000, 4), ("16K", 4),
                                    ("128K", 2), ("128K", 8))]
LINKS = (2, 1), (3, 1), (2, 3)
WARM_UP, EXPOSURE = 3, 18
# Where o2ibtop may put the wait, by the first cause that why names. It has
# no verdict on a peer whose connections do not last.
PLACES = {"node_starved": {"here", None}, "slow_path": {"fabric", "mixed"}}


@dataclass
class Draw:
    seed: int
    fault: str
    victim: int
    strength: int
    shapes: list

    @classmethod
    def of(cls, seed, adapter, faults=CAUSES):
        """The adapter's model has no packets, and so no MTU."""
        dice = random.Random(seed)
        fault = dice.choice([each for each in faults
                             if not (adapter and each == "mtu")])
        shapes = dice.choices(SHAPES, k=len(LINKS))
        # Small messages fit any MTU, and then nothing is wrong.
        if fault == "mtu":
            shapes = dice.choices([each for each in SHAPES
                                   if " 64 " not in each], k=len(LINKS))
        return cls(seed, fault, dice.randint(1, 3),
                   dice.choice(STRENGTHS.get(fault, (0,))), shapes)


@dataclass
class Score:
    """Of one kind of witness."""
    right: bool = False
    accused: list = field(default_factory=list)
    all_clear: bool = False
    said: list = field(default_factory=list)


def on_each(nodes, action):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(action, nodes))


def start(lab, draw, cleanup):
    def load(node):
        unequal = draw.fault == "credits" and node.number == draw.victim
        # Replacing a qdisc under load can break Soft-RoCE, so it is changed.
        qdisc = "" if lab.config.adapter else \
            "tc qdisc replace dev eth1 root netem limit 10000 && "
        node.run(f"{qdisc}modprobe ko2iblnd peer_credits={8 << 2 * unequal} "
                 "&& o2ibctl load --listen eth1")

    on_each(lab, load)
    for (client, server), shape in zip(LINKS, draw.shapes):
        run = lab[client].spawn(
            f"while :; do o2ibctl load {lab[server].address} {shape} "
            "--no-verify --seconds 600 &> /dev/null; sleep 0.3; done")
        cleanup.callback(lambda node=lab[client], run=run:
                         node.running and run.kill())


def inflict(lab, draw, cleanup):
    node = lab[draw.victim]
    if draw.fault in STRENGTHS and lab.config.adapter:
        node.adapter().set(**{draw.fault: draw.strength})
        cleanup.callback(node.adapter().calm)
    elif draw.fault in STRENGTHS:
        unit = "ms" if draw.fault == "delay" else "%"
        node.run("tc qdisc change dev eth1 root netem limit 10000 "
                 f"{draw.fault} {draw.strength}{unit}")
    elif draw.fault == "starved":
        cleanup.callback(node.spawn(
            "exec chrt -f 50 sh -c 'while :; do :; done'").kill)
    elif draw.fault == "mtu":
        node.run("ip link set eth1 mtu 1500")
        cleanup.callback(node.run, "ip link set eth1 mtu 9000")
    elif draw.fault == "link":
        node.link("eth1", up=False)
        cleanup.callback(node.link, "eth1", up=True)
    elif draw.fault == "dead":
        node.kill()


def reset(node):
    if not node.running:
        node.start()
        return
    # A run that is killed lasts until its messages to a dead peer time out.
    until(lambda: not node.run("o2ibctl load --stop", check=False).returncode,
          "the load goes on", timeout=120, pause=0.5)
    node.run("rmmod ko2iblnd_load ko2iblnd ko2iblnd_trace")
    if not node.adapters:
        node.run("tc qdisc del dev eth1 root && rdma link delete rxe0 && "
                 "rdma link add rxe0 type rxe netdev eth1")


def question(node, hogged):
    """What why, o2ibtop and the recorder have to say. Beside a hog they need
    a higher priority to run at all. Elsewhere they would be one themselves."""
    why, top, recording = node.run(
        f"exec {'chrt -f 60' if hogged else ''} sh -c 'o2ibctl why --json && "
        "o2ibtop --view peers --json --no-bpf --count 1 --interval 0.01 && "
        "o2ibctl dump -'").stdout.split("\n", 2)
    return json.loads(why), json.loads(top), recording


def names(causes):
    return [cause["name"] for cause in causes]


def score(draw, victim, findings):
    """Each finding has a suspect, causes, and the NIDs that it is about."""
    wanted = CAUSES[draw.fault]
    result = Score(said=findings, all_clear=bool(wanted) and not findings)
    result.accused = [each for each in findings if not wanted
                      or each[0] not in (victim, None)
                      or victim not in each[2]]
    named = [causes for suspect, causes, _ in findings if suspect == victim]
    result.right = not result.accused and (
        named[0][0] in wanted if named else not wanted)
    return result


def live_findings(answers):
    """A node's word on itself comes first, and then what is decided."""
    sick = sorted((each for answer in answers for each in answer["sick"]),
                  key=lambda each: (each["suspect"] != each["nid"],
                                    len(each["causes"])))
    return [(each["suspect"], names(each["causes"]),
             (each["nid"], each["peer_nid"])) for each in sick]


def postmortem_findings(paths):
    report = json.loads(subprocess.run(
        [host.CHECKOUT / "build/bin/o2ibctl", "postmortem", "--json", *paths],
        text=True, capture_output=True).stdout)
    return [(each["suspect"], names(each["causes"]),
             {pair[end] for pair in each["pairs"]
              for end in ("local", "peer")})
            for each in report["incidents"] if not each["harmless"]]


def contradictions(why, top):
    places = {peer["peer_nid"]: peer["wait"]["where"] for peer in top["peers"]}
    return [(each["peer_nid"], cause, places[each["peer_nid"]])
            for each in why["sick"] for cause in names(each["causes"])[:1]
            if each["ongoing"] and cause in PLACES
            and places[each["peer_nid"]] not in PLACES[cause]]


def run(lab, draw, folder, exposure=EXPOSURE):
    """The scores of why and postmortem, and where o2ibtop differs from why."""
    with ExitStack() as cleanup:
        start(lab, draw, cleanup)
        time.sleep(WARM_UP)
        inflict(lab, draw, cleanup)
        time.sleep(exposure)
        hog = draw.victim if draw.fault == "starved" else None
        said = on_each([node for node in lab if node.running],
                       lambda node: question(node, node.number == hog))
    on_each(lab, reset)

    paths = [folder / f"{draw.seed}-{why['node']}.o2ib" for why, _, _ in said]
    for path, (why, _, recording) in zip(paths, said):
        path.write_text(recording)
        path.with_suffix(".json").write_text(json.dumps(why))
    victim = nid(lab[draw.victim])
    return (score(draw, victim, live_findings(why for why, _, _ in said)),
            score(draw, victim, postmortem_findings(paths)),
            [each for why, top, _ in said
             for each in contradictions(why, top)])
