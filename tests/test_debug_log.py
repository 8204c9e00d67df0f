# SPDX-License-Identifier: GPL-2.0
"""Lustre's debug log in a bundle."""
import random
import struct
import subprocess

import pytest

from helpers import bundles, lnet
from helpers.lnet import nid
from helpers.wait import until

FOLDER = "/var/tmp/o2ib-lustre-log"
ERROR, NET = 0x20000, 0x200


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return bundles.double(tmp_path_factory, "debug_records")


def record(second, mask=ERROR):
    strings = b"a.c\0f\0" + b"at %d\n" % second
    return struct.pack("=IIIIHHIQIIII", 48 + len(strings), 0, 0x800, mask, 3,
                       1, 1700000000 + second, 42, 0, 7, 0, 99) + strings


def line(second, mask=ERROR):
    return (f"00000800:{mask:08x}:3.1:{1700000000 + second}.000042:0:7:0:"
            f"(a.c:99:f()) at {second}\n")


def text(program, folder, *files, most=1 << 20):
    for number, data in enumerate(files):
        (folder / str(number)).write_bytes(data)
    return subprocess.check_output(
        [program, str(most), *map(str, range(len(files)))], cwd=folder,
        text=True, errors="replace")


def test_files_are_merged_by_time(program, tmp_path):
    assert text(program, tmp_path, record(3) + record(1), b"", record(2)) == \
        line(1) + line(2) + line(3) + \
        "Debug log: 3 lines, 3 kept, 0 dropped, 0 bad.\n"


def test_at_the_limit_errors_come_before_newer_chatter(program, tmp_path):
    data = record(1) + b"".join(record(each, NET) for each in range(2, 9))
    assert text(program, tmp_path, data, most=3 * len(line(1)) + 9) == \
        line(1) + line(7, NET) + line(8, NET) + \
        "Debug log: 8 lines, 3 kept, 5 dropped, 0 bad.\n"


def test_a_cut_anywhere_loses_only_its_record(program, tmp_path):
    chance = random.Random(1)
    for _ in range(20):
        cut = chance.randrange(1, len(record(5)))
        assert text(program, tmp_path, record(1) + record(5)[cut:] +
                    record(2) + record(6)[:cut]) == line(1) + line(2) + \
            "Debug log: 4 lines, 2 kept, 0 dropped, 2 bad.\n"


def bundled(lab, options=""):
    said = lab[2].run(f"o2ibctl bundle /shared/debug.tgz {options}").stdout
    return said, bundles.members(lab.shared / "debug.tgz")


@pytest.mark.lab(stock=[2], lustre="2.17", adapter="preferred")
def test_a_stock_node_loses_none_of_its_log(lab):
    stock = lab[2]
    stock.run(f"rm -rf {FOLDER}")
    lnet.start(stock)
    assert not lnet.ping(stock, nid(lab[1]))
    said, first = bundled(lab)
    assert FOLDER in said
    *lines, _ = first["lustre-debug.log"].splitlines()
    assert any(f"{nid(lab[1])} rejected: no listener" in each
               for each in lines)
    kept = stock.run(f"lctl debug_file {FOLDER}/*").stdout.splitlines()
    assert sorted(kept[:-1]) == sorted(lines)
    assert "no listener" in stock.run(f"o2ibctl postmortem {FOLDER}").stdout
    later = bundled(lab, "--mask")[1]["lustre-debug.log"]
    assert "rejected: no listener" in later and lab[1].address not in later
    assert {each.split("(")[0] for each in later.splitlines()} > \
        {each.split("(")[0] for each in lines}


@pytest.mark.soak
@pytest.mark.lab(stock=[2], lustre="2.17", adapter="preferred")
def test_the_log_stays_where_it_cannot_be_moved_safely(lab):
    stock = lab[2]
    lnet.start(stock)
    stock.run(f"rm -rf {FOLDER}; lctl mark early; mkdir -m 777 {FOLDER}")
    assert "root's alone" in bundled(lab)[1]["lustre-debug.log.error"]
    stock.run(f"mount -t tmpfs -o size=4k,mode=700 small {FOLDER}")
    assert "MiB free" in bundled(lab)[1]["lustre-debug.log.error"]
    stock.run(f"umount {FOLDER} && rmdir {FOLDER} && "
              "lctl debug_daemon start /tmp/daemon 20")
    until(lambda: "early" in stock.run("lctl debug_file /tmp/daemon",
                                       check=False).stdout, "no daemon")
    assert "DEBUG MARKER: early" in bundled(lab)[1]["lustre-debug.log"]
    stock.run(f"lctl debug_daemon stop; rm /tmp/daemon; test ! -e {FOLDER}")
