# SPDX-License-Identifier: GPL-2.0
"""The lab itself: if these fail, no other result can be trusted."""
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from helpers.clock import IdleClock
from labkit import CommandFailed, CommandTimeout, Lab, LabError, Node
from labkit.arch import X86
from labkit.checkup import reset
from labkit.console import complaint
from labkit.host import call
from labkit.kernel import get_kernel
from labkit.leaks import entries
from labkit.pool import Pool, Unavailable, resolve
from labkit.qemu import kvm_works, tsc_khz

TESTS = Path(__file__).resolve().parent


def cli(*words: str, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([TESTS / "lab", *words], input=data, timeout=120,
                          capture_output=True)


def wait_until(node: Node, condition: str) -> None:
    node.run(f"until {condition}; do sleep 0.1; done", timeout=60)


def rping(client: Node, server: Node, interface: str = "eth1") -> None:
    address = server.addresses[interface]
    with server.spawn(f"rping -s -a {address} -C 3"):
        wait_until(server, "rdma resource show cm_id | grep -q LISTEN")
        output = client.run(f"rping -c -a {address} -C 3 -v -V").stdout
    assert output.count("ping data") == 3


def test_output_and_status_pass_through(lab: Lab) -> None:
    done = cli("run", "1", "echo out; echo err >&2; exit 3")
    assert (done.returncode, done.stdout, done.stderr) == \
        (3, b"out\n", b"err\n")
    assert cli("run", "2", "printf", "%s|", "a b", "$c").stdout == b"a b|$c|"
    data = os.urandom(1 << 20)
    assert cli("run", "--stdin", "1", "cat", data=data).stdout == data
    assert cli("run", "9", "true").stderr == b"lab: no node 9; the lab has 2\n"
    with pytest.raises(CommandFailed, match="status 1(?s:.*)node1"):
        lab[1].run("hostname; false")


def test_conversation(lab: Lab) -> None:
    command = lab[1].spawn("read -r word; echo got $word; cat")
    command.writeline("this")
    assert command.readline() == "got this"
    with pytest.raises(CommandTimeout):
        command.readline(timeout=0.1)
    command.close_stdin()
    command.wait()
    shown = lab[1].spawn("stty size; echo $TERM", tty=(30, 100, "vt100"))
    assert shown.wait().stdout == "30 100\r\nvt100\r\n"


def test_background_process_lives_on(lab: Lab) -> None:
    lab[1].run("(until [ -e /tmp/go ]; do sleep 0.1; done; echo late; "
               "echo alive > /shared/background; rm /tmp/go) &")
    lab[1].run("touch /tmp/go")
    wait_until(lab[1], "[ ! -e /tmp/go ]")
    assert (lab.shared / "background").read_text() == "alive\n"


@pytest.mark.parametrize("command", [
    "sleep 999 & echo $!; wait",
    "exec chrt -i 0 python3 -c 'import os, time; big = b\"x\" * 2**28; "
    "print(os.getpid(), flush=True); time.sleep(999)'"], ids=["child", "slow"])
def test_command_ends_with_its_caller(lab: Lab, command: str) -> None:
    with subprocess.Popen([TESTS / "lab", "run", "1", command],
                          stdout=subprocess.PIPE) as caller:
        pid = int(caller.stdout.readline())
        # Takes another port, so that nothing but the hangup ends the first.
        watcher = lab[1].spawn(f"while kill -0 {pid}; do sleep 0.1; done")
        caller.kill()
    watcher.wait(timeout=30)


@pytest.mark.lab(kernel="6.12")
def test_a_command_outlives_late_news_of_its_caller(lab: Lab) -> None:
    """A worker brings that news. For 3 s the agent can run, and no worker."""
    hog = lab[1].spawn("""set -e; agents=$(pgrep -x agent)
        share=/sys/kernel/debug/sched/fair_server/cpu0/runtime
        usual=$(< $share); echo 0 > $share
        for pid in $agents; do chrt -fp 60 $pid; done
        chrt -f 50 bash -c 'end=$((SECONDS + 4)); echo starving
            while ((SECONDS < end)); do :; done'
        for pid in $agents; do chrt -op 0 $pid; done
        echo $usual > $share""")
    hog.readline()
    assert lab[1].run("echo answered", timeout=30).stdout == "answered\n"
    hog.wait()


@pytest.mark.parametrize("kernel", [
    pytest.param(name, marks=pytest.mark.lab(kernel=name))
    for name in ("6.12", "debug")])
def test_rping(lab: Lab, kernel: str) -> None:
    assert lab.config.kernel == kernel
    rping(lab[1], lab[2])


def test_emulated_cpu_avoids_qemus_faults(lab: Lab) -> None:
    if kvm_works(X86, get_kernel(lab.config.kernel)):
        pytest.skip("under KVM the guests have the host's CPU")
    cpu = lab[1].run("cat /proc/cpuinfo").stdout
    assert {"cx16", "rdrand"} & set(cpu.split()) == {"rdrand"}


@pytest.mark.lab(cpus=2)
@pytest.mark.soak
def test_the_second_cpu_starts_only_after_the_boot(lab: Lab) -> None:
    assert lab[1].run("nproc").stdout == "2\n"
    assert "Brought up 1 node, 1 CPU" in lab[1].run("dmesg").stdout


def test_guests_are_told_the_rate_of_their_clock(lab: Lab) -> None:
    if kvm_works(X86, get_kernel(lab.config.kernel)):
        pytest.skip("KVM tells them itself")
    for node in lab:
        told = re.search(r"tsc_early_khz=(\d+)",
                         node.run("cat /proc/cmdline").stdout)
        used = re.search(r"BogoMIPS\s*: (\S+)", node.run("cat /proc/cpuinfo")
                         .stdout, re.I)
        assert float(used[1]) * 500 == pytest.approx(int(told[1]), abs=10)
        assert int(told[1]) == pytest.approx(tsc_khz(), rel=1e-3)


def test_the_idle_clock_counts_only_waiting(lab: Lab) -> None:
    with IdleClock(*lab) as clock:
        with pytest.raises(AssertionError, match="waited for"):
            with clock.within(0.5, "a wait"):
                clock.sleep(0.6)
        with lab[2].paused(), clock.within(0.5, "a stalled guest"):
            time.sleep(1)


def test_carrier(lab: Lab) -> None:
    lab[1].link("eth1", up=False)
    wait_until(lab[1], "grep -q 0 /sys/class/net/eth1/carrier")
    lab[1].link("eth1", up=True)
    wait_until(lab[1], "grep -q up /sys/class/net/eth1/operstate")
    rping(lab[1], lab[2])


def test_kill_and_start(lab: Lab) -> None:
    command = lab[1].spawn("sleep 999")
    lab[1].kill()
    with pytest.raises(CommandFailed, match="lost the node"):
        command.wait()
    with pytest.raises(LabError, match="not running"):
        lab[1].run("true")
    lab[1].start()
    assert lab[1].run("cat /sys/class/net/eth1/operstate").stdout == "up\n"
    rping(lab[2], lab[1])


@pytest.mark.lab(nodes=3, links=2)
@pytest.mark.soak
def test_switch_outlives_a_node(lab: Lab) -> None:
    rping(lab[1], lab[3], "eth2")
    lab[1].kill()
    rping(lab[2], lab[3])


@pytest.mark.lab(lustre=True)
def test_lnet_stays_loaded_only_as_new(lab: Lab) -> None:
    def stays(deed: str) -> bool:
        node.run(f"modprobe ko2iblnd && lnetctl lnet configure && {deed}")
        reset(node)
        modules = node.run("ls /sys/module").stdout.split()
        assert "ko2iblnd" not in modules
        return "lnet" in modules

    node = lab[1]
    assert stays("true")
    assert not stays("lnetctl set retry_count 1")
    # As if it had kept a byte that it did not have when it was new.
    try:
        assert not stays("sed -i 's/lnet_memused:/&1/' /run/fresh-lnet")
    finally:
        node.run("rm /run/fresh-lnet")


@pytest.mark.lab(stock=[2])
def test_stock_node(lab: Lab) -> None:
    lab[2].run("! modinfo ko2iblnd_trace && modprobe lnet && "
               "lnetctl lnet configure && "
               "lnetctl net add --net o2ib --if eth1")
    assert lab[2].run("lctl list_nids").stdout == "192.0.2.2@o2ib\n"


@pytest.mark.lab(ppc64le=[2])
def test_ppc64le_node(lab: Lab) -> None:
    node = lab[2]
    assert cli("run", "2", "uname", "-m").stdout == b"ppc64le\n"
    assert node.spawn("stty size", tty=(30, 100, "vt100")).wait().stdout == \
        "30 100\r\n"
    node.run("modprobe ko2iblnd && o2ibctl load --listen eth1 && "
             "tc qdisc add dev eth1 root netem delay 1ms")
    node.link("eth1", up=False)
    wait_until(node, "grep -q 0 /sys/class/net/eth1/carrier")
    reset(node)
    wait_until(node, "grep -q 1 /sys/class/net/eth1/carrier")
    node.run("! lsmod | grep ko2iblnd && ! tc qdisc show | grep netem")


def test_ppc64le_node_needs_its_own_tree() -> None:
    with pytest.raises(Unavailable, match="no Lustre 0.1 tree .*powerpc64le"):
        resolve(nodes=1, ppc64le=[1], lustre="0.1")


@pytest.mark.parametrize("line, bad", [
    ("WARNING: CPU: 0 PID: 9 at lnd/conn.c:10 close+0x1/0x2", True),
    ("BUG: KASAN: slab-use-after-free in close+0x1/0x2", True),
    ("kernel BUG at lib/list_debug.c:29!", True),
    ("rcu: INFO: rcu_sched self-detected stall on CPU", True),
    ("INFO: task rmmod:99 blocked for more than 60 seconds.", True),
    ("LNetError: 9:0:(api-ni.c:1:lnet_fini()) LBUG", True),
    ("LNetError: 9:0:(module.c:1:exit()) Portals memory leaked: 8", True),
    ("LNetError: Timed out tx: active_txs, 5 seconds", False),
    ("DEBUG MARKER: test 1", False)])
def test_complaints(line: str, bad: bool) -> None:
    assert complaint(f"before\n{line}\nafter") == (line if bad else None)


def test_only_lsts_own_warning_is_let_pass() -> None:
    splat = ("--[ cut here ]--\nmemcpy: detected field-spanning write at {0}\n"
             "WARNING: CPU: 0 PID: 9 at {0}\n").format
    known = splat("lustre/lnet/selftest/brw_test.c:314")
    assert not complaint(known)
    assert complaint(known + splat("lnd/engine/conn/send.c:10"))


def test_only_lustres_own_lock_orders_are_let_pass() -> None:
    splat = ("WARNING: possible recursive locking detected\n6.12 #1\n---\n"
             "mount/9 is trying to acquire lock:\nffff (a), at: {}\n\n"
             " *** DEADLOCK ***\n").format
    known = splat("osd_write+0x528/0x8e0 [osd_wbcfs]")
    ours = splat("pump+0x10/0x20 [ko2iblnd]")
    assert not complaint(known)
    assert complaint(known + ours) and complaint(ours + known)


def test_only_stocks_own_lock_order_is_let_pass() -> None:
    splat = ("WARNING: possible circular locking dependency detected\n"
             "-> #2:\n   lnet_parse+0x1/0x2 [lnet]\n   {}+0x1/0x2 [ko2iblnd]\n"
             " *** DEADLOCK ***\n").format
    known, ours = splat("kiblnd_handle_early_rxs"), splat("o2ib_recv_early")
    assert not complaint(known)
    assert complaint(known + ours) and complaint(ours + known)


def test_only_lustres_own_leaks_are_let_pass() -> None:
    def lost(data: str, *frames: str) -> str:
        return (f"unreferenced object 0xff (size 32):\n    2f 66  {data}\n"
                + "".join(f"    {frame}+0x1/0x2\n" for frame in frames))

    known = (lost("/fs/lustre/mds/M", "kobject_get_path", "ptlrpc") +
             lost("", "percpu_ref_init", "ptlrpc", "init", "do_one_initcall"))
    ours = [lost("/fs/lustre/mds/M", "o2ib_receive"),
            lost("/module/ko2iblnd", "kobject_get_path"),
            lost("", "percpu_ref_init", "o2ib_iface_start", "LNetNIInit",
                 "ptlrpc", "init", "do_one_initcall")]
    assert entries(known + "".join(ours) + known) == ours


def test_each_run_of_the_soak_includes_long_tests() -> None:
    runs = [line.partition(" -m pytest ")[2]
            for line in call("make", "-n", "soak").splitlines()
            if " -m pytest " in line]
    choices = {tuple(re.findall(r"-m (\S+)", run)) for run in runs}
    assert len(runs) > 5 and choices == {("soak",), ("lab",)}
    listed = call(sys.executable, "-m", "pytest", "-m", "lab", "-q",
                  "--collect-only", TESTS / "test_handshake.py")
    for name in "claim_nids_without_end", "test_races":
        assert name in listed
    assert "the_model_agrees" not in listed


def inner_run(folder: Path, pool: Pool, source: str) -> str:
    """The output of another pytest, with this conftest.py, on that source."""
    pool.discard()
    for name in ("conftest.py", "pytest.ini"):
        shutil.copy(TESTS / name, folder)
    (folder / "test_inner.py").write_text(source)
    env = os.environ | {"PYTHONPATH": str(TESTS),
                        "O2IB_LAB_DIR": str(folder / ("deep" * 30))}
    return subprocess.run([sys.executable, "-m", "pytest"], cwd=folder,
                          env=env, capture_output=True, text=True).stdout


def test_splat_fails_its_own_test(tmp_path: Path, lab_pool: Pool) -> None:
    output = inner_run(tmp_path, lab_pool, """
import pytest
from labkit import LabError
pytestmark = pytest.mark.lab(nodes=1)

def test_innocent(lab):
    lab[1].run("tc qdisc add dev eth1 root netem delay 1ms; sleep 999 &")

def test_guilty(lab):
    lab[1].run("! tc qdisc show | grep netem && ! pidof sleep")
    with pytest.raises(LabError, match="lost the node"):
        lab[1].run("echo c > /proc/sysrq-trigger")
""")
    assert output.endswith("\n1 passed, 1 failed, 0 skipped\n")
    assert "FAILED test_inner.py::test_guilty" in output
    assert "complained" in output and "Call Trace" in output


@pytest.mark.soak
def test_leak_fails_its_own_test(tmp_path: Path, lab_pool: Pool) -> None:
    output = inner_run(tmp_path, lab_pool, """
import pytest
pytestmark = pytest.mark.lab(nodes=1, kernel="debug")

@pytest.mark.parametrize("module", ["veth", "o2ib_leak", "sch_netem"])
def test_load(lab, module):
    lab[1].run(f"modprobe {module}")
""")
    assert output.endswith("\n2 passed, 1 failed, 0 skipped\n"), output
    assert "FAILED test_inner.py::test_load[o2ib_leak]" in output
    assert "leaked memory" in output and "(size 256)" in output
