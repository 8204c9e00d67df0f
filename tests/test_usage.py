# SPDX-License-Identifier: GPL-2.0
"""The commands' own documentation, and wrong usage. No guest is needed."""
import re
import subprocess

import pytest

from labkit import host

BIN = host.CHECKOUT / "build/bin"
COMPLETION = host.CHECKOUT / "tools/completion.bash"


@pytest.fixture(scope="module", autouse=True)
def built():
    host.call("make", "-s", "tools", "man")


def run(*words):
    return subprocess.run([BIN / words[0], *words[1:]], text=True,
                          capture_output=True, stdin=subprocess.DEVNULL)


def commands():
    names = re.findall(r"^  (\w+)  ", run("o2ibctl", "--help").stdout, re.M)
    assert len(names) >= 13
    return [("o2ibtop",)] + [("o2ibctl", name) for name in names]


def flags_of(command):
    usage = run(*command, "--help").stdout.partition("Examples:")[0]
    return set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)", usage, re.M))


def complete(*words):
    script = (f'PATH={BIN}:$PATH; . {COMPLETION}; COMP_WORDS=("$@"); '
              'COMP_CWORD=$(($# - 1)); _o2ib; echo "${COMPREPLY[@]}"')
    return set(subprocess.run(["bash", "-c", script, "-", *words], text=True,
                              capture_output=True, check=True).stdout.split())


def test_each_command_has_examples_a_manual_and_completion():
    for command in commands():
        assert "Examples:" in run(*command, "--help").stdout, command
        page = subprocess.run(
            ["man", "--warnings", "-l",
             host.CHECKOUT / f"build/man/{command[0]}.8"], text=True,
            capture_output=True, check=True, env={"MANWIDTH": "200"})
        assert page.stderr == ""
        manual = page.stdout
        if command[1:]:
            manual = re.search(rf"^   {command[1]}\b.*?(?=^ {{0,3}}\S)",
                               manual, re.M | re.S)[0]
            assert command[1] in complete("o2ibctl", "")
        flags = flags_of(command)
        assert flags and flags <= complete(*command, "--"), command
        assert flags <= set(re.findall(r"--[a-z-]+", manual)), command
    assert complete("o2ibctl", "trace", "--kind", "conn_c") == {"conn_close"}
    assert complete("o2ibctl", "cluster", "") == {"why", "bundle"}
    assert complete("o2ibctl", "conns", "--view", "c") == {"credits", "cq"}


def test_a_wrong_flag_gets_one_line():
    cases = [((*command, "--nonsense"), "--nonsense")
             for command in commands()]
    cases += [(("o2ibctl", *words.split()), named) for words, named in (
        ("peers node7", "'node7'"), ("peers 10.[5-2].*", "'10.[5-2].*'"),
        ("peers 10.[1.*", "'10.[1.*'"), ("conns --view all", "'all'"),
        ("conns 10.* 11.*", "'11.*'"), ("pools --clients 0", "--clients"),
        ("trace --kind conn", "'conn'"), ("trace --kind conn_open,", "''"),
        ("trace --slower 5", "'5'"), ("trace --slower -1ms", "'-1ms'"),
        ("trace --slower 1s --kind conn_open", "duration"),
        ("trace --recorded --kind msg_stage", "recorded"),
        ("dump", "FILE"), ("dump a b", "FILE"), ("bundle a b", "'b'"))]
    for words, named in cases:
        result = run(*words)
        assert (result.returncode, result.stdout) == (2, ""), words
        line, = result.stderr.splitlines()
        assert named in line and "--help" in line
