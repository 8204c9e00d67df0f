# SPDX-License-Identifier: GPL-2.0
"""How "o2ibctl cluster" asks nodes. A stand-in takes the place of ssh."""
import contextlib
import gzip
import json
import os
import random
import signal
import subprocess
from pathlib import Path

import pytest

from helpers import load
from helpers.site import O2IBCTL, Site, by_node, suspects
from helpers.wait import until
from labkit import host

HANG = "sleep 600 & echo $! > $NODE.pid; wait"


class Nodes:
    """The only ssh on the path is the stand-in."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.site = Site(folder, 6, 2)
        (folder / "bin").mkdir()
        (folder / "bin/ssh").symlink_to(
            host.CHECKOUT / "tests/doubles/fake_ssh.bash")
        for name in "sleep", "cat", "yes":
            (folder / "bin" / name).symlink_to(host.program(name))

    def does(self, name, script):
        (self.folder / name).write_text(script + "\n")

    def answers(self, name, before="", after=""):
        self.does(name, f"{before}\necho '{self.site.printed(name)}'\n{after}")

    def start(self, *words, prefix=()):
        process = self.stack.enter_context(subprocess.Popen(
            [*prefix, O2IBCTL, "cluster", *words], text=True, cwd=self.folder,
            env={**self.site.env, "NODES": self.folder,
                 "PATH": self.folder / "bin"}, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.stack.callback(process.terminate)
        return process

    def run(self, *words, **keywords):
        process = self.start(*words, **keywords)
        output, self.errors = process.communicate(timeout=120)
        self.status = process.returncode
        return output

    def report(self, *words, **keywords):
        return json.loads(self.run(*words, "--json", **keywords))

    def pid(self, name):
        file = self.folder / f"{name}.pid"
        until(lambda: file.exists() and file.read_text(), "it has not begun")
        return int(file.read_text())


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.fixture(scope="module")
def built():
    host.call("make", "-s", "build/bin/o2ibctl")


@pytest.fixture
def nodes(built, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Nodes(tmp_path, stack)


def test_each_node_is_asked_once_and_the_answers_are_merged(nodes):
    nodes.site.cut_off("oss1")
    for name in nodes.site.nodes:
        nodes.answers(name, 'echo "$@" >> asked; echo Welcome', "echo Bye")
    (nodes.folder / "list").write_bytes(
        b'\xef\xbb\xbf# servers\r\n"oss0";oss1 # both\r\n\r\ncn1')
    report = nodes.report("why", "cn[0-5]", "--nodes", "list", "--since", "60")
    assert suspects(report) == [("oss1", "peer_unreachable")]
    assert (nodes.folder / "asked").read_text() == \
        "why --json --since 60\n" * 8


def test_an_answer_of_several_lines_is_joined(nodes):
    for client in range(120):
        nodes.site.says("oss0", f"cn{client}", "link_down", "oss0")
    nodes.answers("oss0", "echo Welcome,", "echo Bye")
    assert suspects(nodes.report("why", "oss0")) == [("oss0", "link_down")]


def test_the_way_to_the_nodes_can_be_chosen(nodes):
    nodes.answers("cn0", '[ "$WHO" = me ] || exit')
    (nodes.folder / "bin/ssh").rename(nodes.folder / "bin/my ssh")
    assert "cn0: cannot run ssh: No such file" in nodes.run("why", "cn0")
    nodes.run("why", "cn0", "--ssh", "'my ssh' -l admin",
              "--program", "WHO=me o2ibctl")
    assert nodes.status == 0


def test_nodes_that_fail_are_named_and_are_no_all_clear(nodes):
    nodes.answers("oss0")
    nodes.answers("oss1", after="exit 3")
    nodes.does("cn2", r"printf 'one\n\033[2Jno driver\n' >&2; exit 1")
    nodes.does("cn3", "yes")
    nodes.does("cn4", "true")
    nodes.does("cn5", "kill -9 $$")
    report = nodes.report("why", *nodes.site.nodes)
    assert (nodes.status, report["outcome"]) == (1, "unknown")
    assert {tuple(each["nodes"]): each["reason"]
            for each in report["no_answer"]} == {
        ("cn0", "cn1"): "ssh: connect to host NODE port 22: No route to host",
        ("cn2",): "?[2Jno driver",
        ("cn3",): "its answer is longer than 16 MiB",
        ("cn4",): "its answer is not that of 'o2ibctl why --json'",
        ("cn5",): "ended by signal 9", ("oss1",): "exit status 3"}
    assert "no all-clear" in nodes.run("why", "oss0,cn0")


def test_a_node_that_hangs_is_given_up(nodes):
    nodes.does("cn0", HANG)
    nodes.does("cn1", "yes >&2")
    report = nodes.report("why", "cn[0-1]", "--timeout", "1")
    assert report["no_answer"] == [
        {"reason": "not done within 1 s", "nodes": ["cn0", "cn1"]}]


def test_a_node_that_hangs_holds_no_other_up(nodes):
    nodes.answers("cn0", "until [ -e reached ]; do sleep 0.05; done")
    nodes.answers("cn1", ": > reached")
    assert nodes.report("why", "cn[0-1]", "--fanout", "1")["answered"] == 2


def test_a_process_that_keeps_the_pipes_is_not_waited_for(nodes):
    nodes.answers("cn0", "sleep 600 & echo $! > $NODE.pid")
    report = nodes.report("why", "cn0")
    os.kill(nodes.pid("cn0"), signal.SIGKILL)
    assert report["outcome"] == "healthy"


def test_few_file_descriptors_only_lower_the_fanout(nodes):
    report = nodes.report("why", "n[1-60]", prefix=(
        host.program("prlimit"), "--nofile=48:48"))
    assert [len(each["nodes"]) for each in report["no_answer"]
            if "No route" in each["reason"]] == [60]


def test_an_interrupt_reports_what_has_come_and_leaves_nothing(nodes):
    nodes.answers("cn0", "echo $$ > $NODE.pid")
    nodes.does("cn1", HANG)
    process = nodes.start("why", "cn[0-1]", "--json")
    first, sleeper = nodes.pid("cn0"), nodes.pid("cn1")
    until(lambda: not Path(f"/proc/{first}").exists(), "cn0 has not ended")
    process.terminate()
    report = json.loads(process.communicate(timeout=60)[0])
    assert by_node(report["no_answer"]) == {"cn1": "interrupted"}
    until(lambda: has_ended(sleeper), "it was left behind")


def test_only_whole_bundles_are_kept(nodes):
    bundle = gzip.compress(random.Random(1).randbytes(300_000))
    (nodes.folder / "bundle").write_bytes(bundle)
    nodes.does("cn0", '[ "$*" = "bundle -" ] && cat bundle')
    nodes.does("cn1", "cat bundle; exit 255")
    nodes.does("cn2", "echo Welcome; cat bundle")
    nodes.does("cn3", "true")
    report = nodes.report("bundle", "out", "cn[0-4]")
    assert nodes.status == 1 and report["saved"] == [
        {"node": "cn0", "file": "cn0.tar.gz", "bytes": len(bundle)}]
    assert sorted(by_node(report["missing"])) == ["cn1", "cn2", "cn3", "cn4"]
    file, = (nodes.folder / "out").iterdir()
    assert file.read_bytes() == bundle and file.stat().st_mode & 0o77 == 0

    assert nodes.run("bundle", "out", "cn0") == ""
    assert "already has cn0.tar.gz" in nodes.errors
    assert "cn0: cannot write its file here: File too large" in nodes.run(
        "bundle", "full", "cn0",
        prefix=(host.program("prlimit"), "--fsize=100000"))
    assert not any((nodes.folder / "full").iterdir())


def test_masked_bundles_are_numbered_and_the_key_stays_one_word(nodes):
    key = "/root/it's a $(key); *"
    nodes.does("cn0", r'printf "\037\213%s|" "$4"')
    assert nodes.run("bundle", "out", "cn0", "--mask-key", key) \
        .startswith("Saved 1 of 1 bundles")
    assert nodes.status == 0 and b"\x1f\x8b" + key.encode() + b"|" == \
        (nodes.folder / "out/node1.tar.gz").read_bytes()


def test_wrong_usage_is_named_before_any_node_is_asked(nodes):
    nodes.does("cn0", ": > asked")
    (nodes.folder / "list").write_text("cn0\ncn[2-1]\n")
    for words, status, named in (
            ("", 2, "'why'"), ("why", 2, "nodes"), ("bundle", 2, "FOLDER"),
            ("why cn0 -- -v", 2, "'-v'"), ("why cn0 a/b", 2, "'a/b'"),
            ("why cn0 a$b", 2, "letters"), ("why cn0 a[1-", 2, "range"),
            ("why cn0 a[1-9/0]", 2, "range"), ("why cn0 a[]", 2, "range"),
            ("why cn0 @all", 2, "nodeset"), ("why " + "a" * 101, 2, "100"),
            ("why cn0 a[1-999999999]b[1-999999999]", 2, "100000"),
            ("why cn0 --fanout 1025", 2, "1024"),
            ("why cn0 --ssh a|b", 2, "--ssh"),
            ("why cn0 --mask-key k", 2, "'bundle'"),
            ("bundle out cn0 --since 1", 2, "'why'"),
            ("why --answers - --timeout 1", 2, "nobody"),
            ("why --nodes list", 1, "list, line 2"),
            ("why --answers none", 1, "none"), ("why --nodes .", 1, "read"),
            ("bundle list cn0", 1, "list")):
        assert nodes.run(*words.split()) == "", words
        assert nodes.status == status and named in nodes.errors, words
        assert nodes.errors.count("\n") == 1
    assert not (nodes.folder / "asked").exists()


@pytest.mark.soak
def test_real_bundles_come_whole_and_postmortem_reads_them(lab, tmp_path):
    client, server = lab
    load.pair(client, server)
    load.run(client, server, "--op put --size 8 --count 1")
    done = subprocess.run(
        [O2IBCTL, "cluster", "bundle", tmp_path, "[1-3]", "--json",
         "--ssh", f"{host.CHECKOUT}/tests/lab run"], capture_output=True,
        timeout=240)
    report = json.loads(done.stdout)
    assert [each["node"] for each in report["saved"]] == ["1", "2"], report
    assert by_node(report["missing"]).keys() == {"3"}
    timeline = host.call(O2IBCTL, "postmortem", "--timeline", tmp_path)
    assert "node1" in timeline and "node2" in timeline
