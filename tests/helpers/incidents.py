# SPDX-License-Identifier: GPL-2.0
"""Faults staged between two nodes, with either driver.

Each staging is a context manager on a Scene, and the fault lasts for its
body. Node a sends, and node b is its peer.
"""
import contextlib
import time
from contextlib import contextmanager

from . import caller, faults, lnet
from .wait import until

TIMEOUT = 3
SMALL = 64
BULK = 64 << 10
# In stock's log, closer losses may be of connections that died together.
SAME_LOSS_S = 1
# Opcodes of RoCE. Only the connection manager sends the second.
SMALL_SEND, DATAGRAM = 0x04, 0x64


class Scene:
    """Traffic from the load module, which needs no Lustre."""
    net = 999

    def __init__(self, lab):
        self.a, self.b = lab

    def nid(self, node):
        return f"{node.address}@o2ib{self.net or ''}"

    def start(self, node, net=None, **params):
        node.run(f"modprobe ko2iblnd {lnet.options(params)} && "
                 f"o2ibctl load --listen eth1 --net {net or self.net}")

    def both(self, **params):
        self.start(self.a, **params)
        self.start(self.b, **params)

    def hurry(self):
        """Once connected: a busy host may need longer than this for that."""
        self.a.run(f"echo {TIMEOUT} > /sys/module/ko2iblnd/parameters/timeout")

    def send(self, size=SMALL, op="put", count=1, back=False):
        """Whether all of it got through."""
        source, target = (self.b, self.a) if back else (self.a, self.b)
        return not source.run(
            f"o2ibctl load {target.address} --op {op} --size {size} "
            f"--count {count}", check=False).returncode

    def records(self):
        """What each living node has to show, by file name."""
        found = {}
        for name, node in ("a", self.a), ("b", self.b):
            commands = {"dmesg": "dmesg", "dk": "lctl dk"} if node.stock \
                else {"o2ib": "o2ibctl dump -"}
            for kind, command in commands.items() if node.running else ():
                found[f"{name}.{kind}"] = node.run(command, check=False).stdout
        return {name: text for name, text in found.items() if text}


class LnetScene(Scene):
    """Traffic through real LNet, which stock needs."""
    net = 0

    def __init__(self, lab):
        super().__init__(lab)
        for node in lab:
            node.run("dmesg -C")

    def start(self, node, net=None, **params):
        lnet.start(node, [(f"o2ib{net or ''}", "eth1")], **params)
        # One message is then one attempt.
        node.run("lnetctl set discovery 0 && lnetctl set retry_count 0")
        caller.start(node, patience=2 * TIMEOUT + 2)

    def send(self, size=SMALL, op="put", count=1, back=False,
             layout=caller.WHOLE):
        source, target = (self.b, self.a) if back else (self.a, self.b)
        if size == SMALL:
            return all(lnet.ping(source, self.nid(target), timeout=10)
                       for _ in range(count))
        buffer = caller.Buffer(size, layout=layout)
        moves = count * [caller.Move(op, buffer, caller.Buffer(size))]
        return all(end == (0, size, True) for ends in caller.run(
            source, target, self.nid(target), moves) for end in ends)


@contextmanager
def netem(node, rule):
    node.run(f"tc qdisc add dev eth1 root netem {rule}")
    try:
        yield
    finally:
        node.run("tc qdisc del dev eth1 root")


@contextmanager
def losing_sends(node, share, opcode=SMALL_SEND):
    """Only one-packet SENDs, so by default handshakes and closes get by."""
    node.run("tc qdisc add dev eth1 root handle 1: prio bands 4 && "
             f"tc qdisc add dev eth1 parent 1:4 netem loss {share} && "
             "tc filter add dev eth1 parent 1: protocol ip u32 "
             f"match u8 {opcode} 0xff at 28 flowid 1:4")
    try:
        yield
    finally:
        node.run("tc qdisc del dev eth1 root")


@contextmanager
def dropping_large_frames(node):
    """On arrival, since Soft-RoCE notices a drop on the way out."""
    node.run("tc qdisc add dev eth1 ingress && for bit in 0x800 0x1000; do "
             "tc filter add dev eth1 ingress protocol ip u32 "
             "match u16 $bit $bit at 2 action drop || exit; done")
    try:
        yield
    finally:
        node.run("tc qdisc del dev eth1 ingress")


@contextmanager
def delaying(node, seconds, kind="PUT"):
    """LNet holds each such message, and the driver's receive with it."""
    node.run("lctl net_delay_add -s '*@o2ib' -d '*@o2ib' -r 1 "
             f"-m {kind} -l {seconds}")
    try:
        yield
    finally:
        node.run("lctl net_delay_del -a")


@contextmanager
def healthy(scene):
    scene.both()
    assert scene.send() and scene.send(BULK) and scene.send(BULK, "get")
    yield


@contextmanager
def dead_peer(scene):
    scene.both(timeout=10)
    assert scene.send()
    scene.b.kill()
    assert not scene.send()
    # Or else it would take up to a minute to go stale.
    scene.a.run("ip neighbour flush dev eth1")
    assert not scene.send()
    yield


@contextmanager
def no_listener(scene, **params):
    scene.start(scene.a, **params)
    for _ in range(3):
        assert not scene.send()
    yield


@contextmanager
def depth_mismatch(scene):
    scene.start(scene.a, peer_credits=32)
    scene.start(scene.b, peer_credits=8)
    assert scene.send()
    yield


@contextmanager
def refused_port(scene):
    scene.both(use_privileged_port=0, require_privileged_port=1)
    assert not scene.send()
    yield


@contextmanager
def wrong_net(scene):
    scene.start(scene.a)
    scene.start(scene.b, net=5)
    assert not scene.send()
    yield


@contextmanager
def peer_restart(scene):
    scene.both()
    assert scene.send()
    scene.b.kill()
    scene.b.start()
    scene.b.run("dmesg -C")
    scene.start(scene.b)
    assert scene.send(back=True)
    yield


@contextmanager
def packet_loss(scene):
    """Enough of it to break two connections."""
    scene.both(retry_count=0)
    assert scene.send()
    with losing_sends(scene.a, "20%"):
        for _ in range(2):
            until(lambda: not scene.send(count=20), "nothing is lost", 120)
            time.sleep(SAME_LOSS_S)
            until(scene.send, "nothing gets through", 120)
        yield


@contextmanager
def large_frames(scene):
    scene.both(retry_count=1)
    with dropping_large_frames(scene.b):
        for _ in range(2):
            assert scene.send()
            assert not scene.send(BULK)
            time.sleep(SAME_LOSS_S)
        yield


@contextmanager
def stalled_peer(scene):
    """This one needs an LnetScene."""
    scene.both()
    assert scene.send(BULK)
    scene.hurry()
    with delaying(scene.b, 60):
        for _ in range(2):
            assert not scene.send(BULK)
        yield


@contextmanager
def link_down(scene):
    scene.both(retry_count=1)
    assert scene.send()
    scene.a.link("eth1", up=False)
    until(lambda: "DOWN" in scene.a.run("rdma link").stdout, "it stays up")
    assert not scene.send()
    yield
    scene.a.link("eth1", up=True)


@contextmanager
def device_removal(scene):
    node = scene.a
    scene.both()
    assert scene.send()
    removal = node.spawn("rdma link delete rxe0")
    if node.stock:
        until(lambda: "device removal" in node.run("dmesg").stdout, "no word")
    else:
        removal.wait(30)
    try:
        yield
    finally:
        # Stock holds on to the device, and LNet's shutdown then hangs too.
        if node.stock:
            node.kill()
        else:
            node.run("rdma link add rxe0 type rxe netdev eth1")


@contextmanager
def registration_failure(scene):
    """Stock cannot register a buffer with gaps; this driver can."""
    if scene.a.stock:
        scene.both()
        assert not scene.send(BULK, "get", layout=caller.RAGGED)
    else:
        scene.both(max_region_pages=4)
        assert not scene.send(BULK, "get")
    yield


@contextmanager
def no_queues(scene):
    """Stock asks too much of Soft-RoCE. This driver needs the debug kernel."""
    scene.both(peer_credits=128)
    with contextlib.nullcontext() if scene.a.stock \
            else faults.no_memory_in(scene.a, "o2ib_queues_create"):
        assert not scene.send()
    yield


@contextmanager
def exhausted_pool(scene):
    """This driver only, on the debug kernel."""
    scene.both()
    with faults.no_memory_in(scene.a, "o2ib_pool_grow_work"):
        assert scene.send()
        scene.hurry()
        assert not scene.send(BULK, "get")
        yield


@contextmanager
def one_lost_send(scene):
    """Nothing is tried afterwards, so nothing tells why."""
    scene.both(retry_count=1)
    assert scene.send()
    with netem(scene.a, "loss 100%"):
        assert not scene.send(3000)
        yield
