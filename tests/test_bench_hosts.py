# SPDX-License-Identifier: GPL-2.0
"""The comparison between two real hosts, on fake ones and on two guests."""
import ast
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from helpers import lnet, lst
from helpers.image import Image
from helpers.newcomer import lustre_tree
from helpers.wait import until
from labkit import host
from labkit.lustre import Contents

TESTS = host.CHECKOUT / "tests"
ADDRESSES = {"one": "192.0.2.7", "two": "192.0.2.8"}
HARMLESS = ("bash awk cat cp cut diff find flock getconf grep mkdir paste rm "
            "sed sort tac true").split()
FILES = {
    "calls": "", "faults": "", "routing": "", "errors": "0",
    "stats": "recv_count: 4294967000 send_length: 0 recv_length: 0\n",
    "perf": "# started\n\n4000;;cpu_core/instructions/;1\n"
            "2000;;cpu_atom/instructions/;1\n",
    "proc/mounts": "", "proc/modules": "", "proc/uptime": "5 0\n",
    "proc/stat": "cpu 0 0 0 0 0 0 0 0\ncpu0\n",
    "proc/cpuinfo": "cpu family\t: 6\nmodel name\t: Fast \x1b[1m\n",
    "sys/class/net/ib7/device/infiniband/mlx5_1/fw_ver": "20.1",
    "sys/module/none": "", "run/none": "",
    "lib/modules/1.0/ko2iblnd.ko": "", "lib/modules/1.0/o2ib-ko2iblnd.ko": ""}
IN_USE = ("modprobe ko2iblnd; modprobe ptlrpc; echo 'nid: 10.0.0.1@tcp' > "
          "$root/nets; echo 9 > /sys/module/ko2iblnd/parameters/timeout")


def compare(folder, *options, launch=subprocess.run, **more):
    # A shell's background job ignores Ctrl-C, and the tool would respect that.
    return launch(
        [sys.executable, TESTS / "bench-hosts", "--run", *options], cwd=folder,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **more)


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.shell = ["bash", f"{TESTS}/doubles/fake_host.bash", str(folder)]
        self.env = {"PATH": str(folder / "bin")}
        (folder / "bin").mkdir()
        for name in HARMLESS:
            (folder / "bin" / name).symlink_to(shutil.which(name))
        for name, address in ADDRESSES.items():
            self.write(name, {**FILES, "address": address,
                              "proc/sys/kernel/random/boot_id": name})

    def write(self, name, files):
        for path, text in files.items():
            file = self.folder / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text)

    def on(self, name, command):
        subprocess.run([*self.shell, name, command], env=self.env, check=True)

    def state(self):
        return {str(path): path.read_text() for name in ADDRESSES
                for part in ("sys/**/*", "var/**/*", "run/**/*", "nets")
                for path in (self.folder / name).glob(part) if path.is_file()}

    def compare(self, *cases):
        return compare(self.folder, "--hosts", *ADDRESSES.values(),
                       "--shell", " ".join(self.shell), "--repeats", "1",
                       "--targets", *ADDRESSES,
                       "--cases", *cases or ["ping-1"], env=self.env)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def figures(table):
    return {(case, title): rest.split() for case, title, rest in re.findall(
        r"^(\w+-\w+) +(\S.*?)  +(\d.*)$", table, re.M)}


def test_the_table_has_the_figures_and_the_hosts_are_put_back(site):
    site.on("one", IN_USE + "; o2ib-switch stock")
    site.write("two", {"faults": '[ "$call" != perf ]'})
    before = site.state()
    done = site.compare("ping-1", "read-4K")
    assert done.returncode == 0 and site.state() == before, done.stderr

    each = {"RPC/s": "1000 2000 2.00", "client CPU us/RPC": "500 125 0.25",
            "server CPU us/RPC": "500 125 0.25",
            "client instr./RPC": "2 1 0.50"}
    assert {key: " ".join(row[:3])
            for key, row in figures(done.stdout).items()} == {
        **{(case, title): row for title, row in each.items()
           for case in ("ping-1", "read-4K")},
        ("ping-1", "latency, us"): "1000 500 0.50",
        ("read-4K", "MiB/s"): "3.906 7.812 2.00"}
    for fact in ("firmware +20.1", r"cpu +Fast \?\[1m", "adapter +mlx5_1",
                 "new parameters +pool_idle=30 timeout=50",
                 "stock at rest +0.01 CPUs busy"):
        assert re.search(f"^{fact}$", done.stdout, re.M), done.stdout
    saved = (site.folder / "bench-hosts.json").read_text()
    sample, = json.loads(saved)["cases"]["read-4K"]["new"]
    assert sample["server"]["rpcs_per_second"] == 2000
    assert not re.search(r"192\.0|ib7|Welcome|\btwo\b", saved + done.stdout)


def test_unfit_hosts_are_refused_with_every_reason(site):
    site.write("one", {"faults": '[ "$call" != id ]'})
    site.on("two", IN_USE)
    site.write("two", {
        "proc/mounts": "a@o2ib:/fs /mnt lustre rw 0 0\n", "address": "",
        "lib/modules/1.0/ko2iblnd.ko": None, "routing": "enable: 1",
        "sys/module/ko2iblnd/srcversion": "OLD", "run/o2ib-bench/chosen": "",
        "faults": '[ "$call" != "modinfo lnet_selftest" ]'})
    before = site.state()
    done = site.compare()
    assert (done.returncode, done.stdout, site.state()) == (1, "", before)
    for reason in ("(one): the remote shell does not log in as root",
                   "(two): Lustre is mounted", "Lustre's own ko2iblnd is not",
                   "not the installed one", "lnet_selftest is not installed",
                   "LNet router", "was cut off", "the address 192.0.2.8"):
        assert reason in done.stderr


INTERRUPT = ("p=$$; until grep -qa bench-hosts /proc/$p/cmdline; do "
             "read -r _ _ _ p _ < /proc/$p/stat; done; kill -INT $p")


MISHAPS = [
    ({"faults": '[ "$call" != "o2ib-switch stock" ]'}, "cannot load stock"),
    ({"faults": '[ "$call" != "modprobe ko2iblnd" ] || rm -rf $root/var/lib'},
     "stock was chosen, but o2ib is loaded"),
    ({"errors": "1"}, "failed RPCs in ping-1"),
    ({"faults": '[ "$call" != "sleep 3" ] || rm -f $root/../running'},
     "stood still")]


@pytest.mark.parametrize("files, status, reason", [
    pytest.param({"faults": f'[ "$call" != "lst run ping-1" ] || '
                            f"{{ {INTERRUPT}; }}"}, 130, "interrupted",
                 id="ctrl-c"),
    *(pytest.param(files, 1, reason, id=reason, marks=pytest.mark.soak)
      for files, reason in MISHAPS)])
def test_a_run_that_goes_wrong_gives_no_table_and_is_undone(
        site, files, status, reason):
    site.on("two", IN_USE)
    site.write("one", files)
    before = site.state()
    done = site.compare()
    assert (done.returncode, done.stdout, site.state()) == (status, "", before)
    assert reason in done.stderr


@pytest.mark.soak
def test_a_host_that_is_not_put_back_is_named_and_can_be_by_hand(site):
    site.on("one", IN_USE)
    before = site.state()
    site.write("one", {"faults": '[ "$call" != "lnetctl import" ]'})
    done = site.compare()
    assert done.returncode == 1 and figures(done.stdout)
    assert re.findall(r"\((\w+)\) is NOT as it was", done.stderr) == ["one"]
    site.write("one", {"faults": ""})
    site.on("one", "bash /run/o2ib-bench/host.sh restore")
    assert site.state() == before


@pytest.mark.parametrize("options, status, cause", [
    (["--shell", "/no/such"], 1, "cannot run /no/such"),
    (["--shell", "true"], 1, "passed on no answer"),
    (["--shell", "false"], 1, "'check' failed on the client (192.0.2.7)"),
    (["--shell", "false", "--save", "/no/such/file"], 2, "cannot write"),
    (["--shell", "false", "--targets", "a", "-o x"], 2, "names no host")])
def test_bad_options_are_named(tmp_path, options, status, cause):
    done = compare(tmp_path, "--hosts", *ADDRESSES.values(), *options)
    assert done.returncode == status and cause in done.stderr


def test_it_needs_only_the_syntax_of_python_36_and_nothing_of_the_lab():
    names = subprocess.check_output(
        [sys.executable, "-Sc", "import bench.hosts, sys; print(*(getattr("
         "each, '__file__', '') for each in sys.modules.values()))"],
        cwd=TESTS, text=True).split()
    ours = [name for name in names if name.startswith(str(TESTS))]
    assert {os.path.dirname(name) for name in ours} == {str(TESTS / "bench")}
    for name in ours:
        with open(name) as file:
            ast.parse(file.read(), feature_version=(3, 6))


def install_both(node, image):
    """Give a guest the image's modules, o2ib-switch, and a writable root."""
    root = f"/host{image.root}"
    node.run("mount -o remount,rw / && "
             f"cp -a {root}/lib/{{depmod.d,modprobe.d}} /run && "
             f"cp -a {root}/lib/modules /mnt && "
             f"mount --bind /mnt/modules/{image.release} "
             f"/lib/modules/{image.release} && "
             f"mount --bind {root}/usr/local /usr/local && "
             "mount -t tmpfs tmpfs /var/lib")


@pytest.fixture
def guests(spent_lab, tmp_path):
    """The options that name them, with both drivers installed."""
    image = Image.scratch(tmp_path / "root")
    image.add_lustre(lustre_tree())
    image.add("extra", [Contents(lustre_tree()).modules["lnet_selftest.ko"]])
    image.make("install")
    for node in spent_lab:
        install_both(node, image)
    return ["--hosts", *(node.address for node in spent_lab),
            "--targets", "1", "2", "--shell", f"{TESTS}/lab run"]


def state(nodes):
    return "".join(node.run(
        "/usr/local/sbin/o2ib-switch && lnetctl export --backup; "
        "ls -d /run/o2ib*; lsmod | grep -oE '^(lnet|ko2ib)\\w*' | sort"
    ).stdout for node in nodes)


@pytest.mark.soak
@pytest.mark.lab(lustre=True)
def test_on_two_guests(spent_lab, guests, tmp_path):
    _, server = spent_lab
    # The client is as booted. The server runs stock, with settings of its own.
    server.run("/usr/local/sbin/o2ib-switch stock && modprobe ko2iblnd && "
               "lnetctl lnet configure && "
               "lnetctl net add --net o2ib3 --if eth1 --peer-credits 12 && "
               "lnetctl route add --net o2ib4 --gateway 192.0.2.10@o2ib3 && "
               "lnetctl peer add --prim_nid 192.0.2.9@o2ib3")

    before = state(spent_lab)
    done = compare(tmp_path, *guests, "--cases", "ping-1", "write-64K",
                   "--repeats", "1")
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert state(spent_lab) == before
    # Only the peer that was added by hand has LNet's flag for that.
    assert [peer["primary nid"] for peer in
            lnet.ask(server, "peer show -v 3")["peer"]
            if peer["peer state"] & 8] == ["192.0.2.9@o2ib3"]
    assert lnet.local_ni(server, lnet.nid(server, "o2ib3"))["status"] == "up"

    results = json.loads((tmp_path / "bench-hosts.json").read_text())
    for driver, roles in results["drivers"].items():
        for each in roles.values():
            assert ("pool_idle" in each["parameters"]) == (driver == "new")
    assert results["hosts"]["client"]["adapter"] == "rxe0"
    assert {("ping-1", "latency, us"), ("write-64K", "MiB/s"),
            ("write-64K", "server CPU us/RPC")} <= figures(done.stdout).keys()


@pytest.mark.soak
@pytest.mark.lab(lustre=True)
def test_guests_are_put_back_after_ctrl_c_under_load(spent_lab, guests,
                                                     tmp_path):
    """A session that ends under load leaves an lst that never unloads."""
    _, server = spent_lab
    before = state(spent_lab)
    running = compare(tmp_path, *guests, "--cases", "write-1M", "--repeats",
                      "100", launch=subprocess.Popen)
    try:
        assert any("write-1M" in line for line in running.stderr)
        until(lambda: lst.moved(server) > 16 << 20, "nothing moves")
        running.send_signal(signal.SIGINT)
        _, said = running.communicate(timeout=120)
    finally:
        running.kill()
    assert (running.returncode, state(spent_lab)) == (130, before), said
