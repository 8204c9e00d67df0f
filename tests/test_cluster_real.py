# SPDX-License-Identifier: GPL-2.0
"""Asking a site through the real ssh, clush and pdsh. No socket listens: each
call of ssh starts an sshd of its own, whose command knows the node's answer.
"""
import gzip
import json
import os
import random
import shlex
import subprocess

import pytest

from helpers.site import O2IBCTL, Site, by_node, suspects
from labkit import LabError, host

pytestmark = pytest.mark.soak
# A server that has lost them all has an answer of megabytes.
CLIENTS = 5000
ASKED = "cn[0-3],oss[0-1]"
NODES = {"cn2": "exit 1", "cn3": "exec sleep 60"}


def program(name):
    try:
        return host.program(name)
    except LabError:
        pytest.skip("needs openssh-server, clustershell and pdsh")


class Admin:
    def __init__(self, folder, domain):
        self.folder, self.domain = folder, domain
        self.site = Site(folder, CLIENTS, 2)
        self.site.cut_off("oss1")
        for name in "cn0", "cn1", "oss0", "oss1":
            (folder / f"{name}{domain}").write_text(self.site.printed(name))
        host.call(program("ssh-keygen"), "-qN", "", "-ted25519", "-f",
                  folder / "key")
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\n"
            f"StrictModes no\nBanner {folder}/banner\nLogLevel QUIET\n")
        (folder / "banner").write_text("Authorized use only\n")
        (folder / "ssh_config").write_text("".join(
            f"Host {name}{domain}\n ProxyCommand sh -c '{command}'\n"
            for name, command in NODES.items()) + (
            f"Host *\n IdentityFile {folder}/key\n StrictHostKeyChecking no\n"
            f" UserKnownHostsFile {folder}/known\n ProxyCommand "
            f"{program('sshd')} -if {folder}/sshd_config "
            f"-o 'ForceCommand cat {folder}/%h'\n"))
        (folder / "bin").mkdir()
        (folder / "bin/ssh").write_text(
            f'#!/bin/sh\nexec {program("ssh")} -F {folder}/ssh_config "$@"')
        (folder / "bin/ssh").chmod(0o755)
        (folder / "bin/o2ibctl").symlink_to(O2IBCTL)
        self.asked = ",".join(each + domain for each in ASKED.split(","))

    def report(self, command):
        return json.loads(subprocess.run(
            command.replace("NODES", shlex.quote(self.asked)), shell=True,
            cwd=self.folder, stdout=subprocess.PIPE, timeout=120, env={
                **self.site.env, "PDSH_RCMD_TYPE": "ssh",
                "PATH": f"{self.folder}/bin:{os.defpath}"}).stdout)


@pytest.fixture(params=["", ".site.example"])
def admin(request, tmp_path):
    host.call("make", "-s", "build/bin/o2ibctl")
    program("clush"), program("pdsh")
    if not os.getuid() and not os.path.isdir("/run/sshd"):
        pytest.skip("as root, sshd needs the folder /run/sshd")
    return Admin(tmp_path, request.param)


MERGE = "o2ibctl cluster why NODES --json --answers -"


@pytest.mark.parametrize("command", [
    "o2ibctl cluster why NODES --json --timeout 15",
    f"clush -w NODES -u 15 o2ibctl why --json 2>&1 | {MERGE}",
    f"pdsh -w NODES -u 15 o2ibctl why --json 2>&1 | {MERGE}"],
    ids=["ssh", "clush", "pdsh"])
def test_the_sick_node_and_the_silent_ones_are_named(admin, command):
    report = admin.report(command)
    silent = by_node(report["no_answer"])
    assert sorted(silent) == [name + admin.domain for name in NODES]
    assert suspects(report) == [(f"oss1{admin.domain}", "peer_unreachable")]
    assert not [reason for reason in silent.values() if "use only" in reason]


def test_a_bundle_comes_whole(admin):
    bundle = gzip.compress(random.Random(1).randbytes(3_000_000))
    (admin.folder / f"cn0{admin.domain}").write_bytes(bundle)
    admin.report(f"o2ibctl cluster bundle out cn0{admin.domain} --json")
    saved, = (admin.folder / "out").iterdir()
    assert saved.read_bytes() == bundle
