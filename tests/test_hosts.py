# SPDX-License-Identifier: GPL-2.0
"""Host names and groups beside NIDs: tools/common/hosts.c."""
import os
import random
import re
import subprocess

import pytest

from labkit import host

NAMES = "192.0.2.1 cn1 alias\n192.0.2.2 cn2\n"
GROUPS = "192.0.2.[1,3-4]@o2ib rack 1\n192.0.* rest\n"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("hosts") / "hosts"
    host.call("gcc", "-D_GNU_SOURCE", "-I.", "-Itools", "-o", path,
              "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
              "tests/doubles/hosts_main.c",
              *(f"tools/common/{name}.c" for name in
                ("hosts", "pattern", "format", "nid", "cli")))
    return path


@pytest.fixture
def files(tmp_path):
    return {"O2IB_HOSTS": tmp_path / "hosts",
            "O2IB_GROUPS": tmp_path / "groups"}


@pytest.fixture
def look_up(program, files):
    def run(names, groups, *nids):
        for path, text in zip(files.values(), (names, groups)):
            if text is not None:
                path.write_bytes(
                    text if isinstance(text, bytes) else text.encode())
        done = subprocess.run([program], input="\n".join(nids), env=files,
                              capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines(), done.stderr
    return run


def test_the_first_line_that_fits_counts_and_a_nid_before_an_address(look_up):
    names = NAMES + ("::1 localhost\nfe80::1%ib0 six\n192.0.2.1 late\n"
                     "rail: 192.0.2.2@o2ib1\nrail: 192.0.2.7@tcp\n"
                     "# 192.0.2.9 gone\n")
    assert look_up(names, GROUPS, "192.0.2.1@o2ib", "192.0.2.1@o2ib1",
                   "192.0.2.2@o2ib", "192.0.2.2@o2ib1", "192.0.2.7@o2ib",
                   "192.0.2.9@o2ib", "10.0.0.1@o2ib", "none") == (
        ["cn1|rack 1", "cn1|rest", "cn2|rest", "rail|rest", "|rest", "|rest",
         "|", "|"], "")


@pytest.mark.parametrize("save", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r").rstrip(),
    lambda text: re.sub(r"(?m)^(\S+) (.*)", r'"\1";"\2";;', text),
    lambda text: re.sub(r"(?m)^(\S+) (.*)", r"  \1,\2 # note\n", text)])
def test_files_from_editors_and_spreadsheets(look_up, save):
    assert look_up(save(NAMES), save(GROUPS), "192.0.2.1@o2ib",
                   "192.0.2.2@o2ib") == (["cn1|rack 1", "cn2|rest"], "")


def test_a_wrong_line_is_named_and_the_rest_is_used(look_up):
    found, said = look_up(
        "\n192.0.2.1 \x1b[2J alias\n192.0.2.300 x\n" + NAMES,
        "rack0 192.0.2.1\n192.0.2.1 a\x07\n192.0.2.[1 x\n192.0.2.1\n"
        "192.0.2.1@o2ib 192.0.2.2@o2ib both\n192.0.2.1,r1,remark\n" + GROUPS,
        "192.0.2.1@o2ib")
    assert found == ["cn1|rack 1"]
    assert "hosts: skipped line 2 and 1 more" in said
    assert "groups: skipped line 1 and 5 more" in said


def test_a_file_that_cannot_be_used_is_named(look_up, files):
    def complaint(names):
        found, said = look_up(names, GROUPS, "192.0.2.1@o2ib")
        assert found == ["|rack 1"]
        return said

    assert "No such file" in complaint(None)
    assert "UTF-8" in complaint(NAMES.encode("utf-16"))
    os.truncate(files["O2IB_HOSTS"], 33 << 20)
    assert "32 MiB" in complaint(None)
    files["O2IB_HOSTS"].unlink()
    os.mkfifo(files["O2IB_HOSTS"])
    assert "not a regular file" in complaint(None)


def test_a_changed_file_is_read_again(program, files):
    files["O2IB_GROUPS"].write_text(GROUPS)
    with subprocess.Popen([program], env=files, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        for name in "old", "newer":
            files["O2IB_HOSTS"].write_text(f"192.0.2.2 {name}\n")
            print("192.0.2.2@o2ib", file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{name}|rest\n"


def test_any_site_is_read_right_and_damage_stays_text(look_up):
    rng = random.Random(1)
    nodes = rng.sample([(a, b) for a in range(40) for b in range(250)], 3000)
    nids = [f"10.0.{a}.{b}@o2ib" for a, b in nodes]
    names = "".join(f"10.0.{a}.{b} n{a}-{b}\n" for a, b in nodes)
    groups = "".join(f"10.0.{a}.[{odd}-255/2] r{a}.{odd}\n"
                     for a in range(40) for odd in (0, 1))
    assert look_up(names, groups, *nids) == (
        [f"n{a}-{b}|r{a}.{b % 2}" for a, b in nodes], "")

    def damaged(text):
        return bytes(rng.randrange(1, 256) if rng.random() < 0.03 else byte
                     for byte in text.encode())

    found, said = look_up(damaged(names), damaged(groups), *nids)
    assert len(found) == len(nids)
    assert re.fullmatch("[ -~\n]*", "".join(found) + said)
