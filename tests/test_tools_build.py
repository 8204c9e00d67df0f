# SPDX-License-Identifier: GPL-2.0
"""Building the tools on a node that lacks something, or has older things."""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import load
from helpers.top import NOTHING_LOST, Top
from labkit import host

OLD = Path(os.environ.get("O2IB_OLD_LIBS", "/usr/src/o2ib-old-libs"))
# What a test file has in it if it runs a tool on the host.
RUNS_A_TOOL = r"build/bin|helpers(\.| import .*)(logs|rows|bundles)"


def run(*words, cwd=host.CHECKOUT, **variables):
    """As a user would: with nothing of the tests' own make or settings."""
    return subprocess.run(words, cwd=cwd, text=True, capture_output=True,
                          env={"PATH": os.environ["PATH"], **variables})


def make(folder, *words, **variables):
    return run("make", "-s", f"TOOLS_BUILD={folder}", "LUSTRE=", "OFED=",
               *words, **variables)


def shadowing(folder, *headers, text="#error"):
    """Flags under which these headers hold only that text."""
    for name in headers:
        path = folder / "include" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    return f"CPPFLAGS=-I{folder}/include"


def test_what_is_missing_is_named_with_its_packages(tmp_path):
    said = make(tmp_path, "tools", "BPFTOOL=false",
                shadowing(tmp_path, "json-c/json.h", "curses.h"))
    assert said.returncode and not said.stdout
    assert re.findall(r"\S+ install .*", said.stderr) == [
        "dnf install json-c-devel ncurses-devel bpftool",
        "apt-get install libjson-c-dev libncurses-dev bpftool",
        "zypper install libjson-c-devel ncurses-devel bpftool"]
    assert "#error" not in said.stderr


def test_the_check_says_whether_they_can_be_built(tmp_path):
    said = make(tmp_path, "tools-check", "CC=false", "CLANG=false")
    assert said.returncode
    assert "dnf install gcc glibc-devel clang\n" in said.stderr
    said = make(tmp_path, "tools-check", shadowing(tmp_path, "microhttpd.h"))
    assert (said.returncode, said.stdout, said.stderr) == (0, "", "")


def test_optional_libraries_are_left_out_until_they_come(tmp_path):
    host.call("make", "-s", "tools")
    shutil.copytree(host.CHECKOUT / "build/obj", tmp_path / "obj")
    (tmp_path / "obj/left-out").unlink()
    program = tmp_path / "bin/o2ibctl"
    flags = shadowing(tmp_path, "libkdumpfile/kdumpfile.h", "microhttpd.h")
    said = make(tmp_path, program, flags)
    assert said.returncode == 0, said.stderr
    dumps, server = said.stderr.splitlines()
    assert "libkdumpfile-devel" in dumps and "libmicrohttpd-devel" in server

    core = tmp_path / "vmcore"
    core.write_bytes(b"KDUMP   " + bytes(4096))
    for words, package in (
            (("export", "--listen", "127.0.0.1:0"), "libmicrohttpd-devel"),
            (("dump", "--vmcore", core, tmp_path / "x"), "libkdumpfile-devel"),
            (("postmortem", core), "libkdumpfile-devel")):
        said = run("timeout", "30", program, *words)
        assert said.returncode == 1, said
        assert re.search(f"install {package} .* again$", said.stderr, re.M)
    assert "o2ib_" in run(program, "export", "--textfile", "-").stdout

    (tmp_path / "include/libkdumpfile/kdumpfile.h").unlink()
    assert make(tmp_path, program, flags).stderr.splitlines() == [server]
    core.write_bytes(b"\x7fELF")
    assert "cannot be read as a crash dump" in \
        run(program, "postmortem", core).stderr


def test_the_man_pages_are_left_out_without_scdoc(tmp_path):
    said = make(tmp_path, "man", "SCDOC=absent")
    assert said.returncode == 0 and "scdoc" in said.stderr
    assert not any(tmp_path.iterdir())


def test_a_warning_stops_only_the_tests_and_the_linters(tmp_path):
    (tmp_path / "obj").mkdir()
    (tmp_path / "obj/left-out").touch()
    words = (tmp_path / "obj/tools/common/library.o",
             shadowing(tmp_path, "dlfcn.h",
                       text="#include_next <dlfcn.h>\nstatic int idle;"))
    said = make(tmp_path, *words)
    assert said.returncode == 0 and "idle" in said.stderr
    assert "-Werror" in make(tmp_path, "-n", "lint").stdout
    assert "-Werror=unused" in make(tmp_path, *words, **os.environ).stderr
    assert "-Werror=unused" in make(tmp_path, *words).stderr


@pytest.fixture(scope="module")
def old_checkout(tmp_path_factory):
    """A copy of the checkout, built with the old set, and the path for it."""
    if not (OLD / "bin/gcc").exists():
        pytest.skip(f"{OLD} has no old compiler and libraries; "
                    "see docs/dev/testing.md")
    copy = tmp_path_factory.mktemp("old") / "checkout"
    shutil.copytree(host.CHECKOUT, copy, symlinks=True,
                    ignore=shutil.ignore_patterns("build", ".git"))
    path = f"{OLD}/bin:{os.environ['PATH']}"
    said = run("make", "-s", "WERROR=1", "tools", cwd=copy, PATH=path)
    assert (said.returncode, said.stderr) == (0, "")
    needed = host.call("readelf", "-d", copy / "build/bin/o2ibctl")
    assert re.search(r"libbpf\.so\.0\b", needed)
    assert re.search(r"libjson-c\.so\.[34]\b", needed)
    return copy, path


@pytest.mark.soak
def test_the_hosts_tests_pass_with_the_oldest_libraries(old_checkout):
    copy, path = old_checkout
    files = [each for each in sorted(copy.glob("tests/test_*.py"))
             if re.search(RUNS_A_TOOL, each.read_text())
             and each.name != Path(__file__).name]
    assert len(files) >= 20
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "not lab and not soak",
         *files], cwd=copy, env={**os.environ, "PATH": path})
    assert done.returncode == 0


@pytest.mark.soak
def test_bpf_works_with_the_oldest_libraries(old_checkout, lab):
    client, server = lab
    shutil.copytree(old_checkout[0] / "build/bin", lab.shared / "old")
    old = "env PATH=/shared/old"
    # These two tell one errno from another.
    for command in "o2ibtop --count 1", "o2ibctl trace --seconds 1":
        said = client.run(f"{old} {command}", check=False)
        assert "tracepoints are missing" in said.stderr

    top = Top(client, runner=old)
    trace = client.spawn(f"exec {old} o2ibctl trace --kind msg_done "
                         "--count 1 --json 2>&1")
    assert "attached" in trace.readline()
    load.pair(client, server)
    client.run(f"{old} {load.command(server, '--op put --size 8K --count 9')}")
    assert '"event":"o2ib_msg_done"' in trace.wait().stdout
    report = top.until(lambda report:
                       report["overall"]["totals"]["sent_bytes"] == 9 << 13)
    assert report["bpf_unavailable"] is None
    assert report["lost_events"] == NOTHING_LOST
    top.stop()
