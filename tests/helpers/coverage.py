# SPDX-License-Identifier: GPL-2.0
"""A pytest plugin for "make coverage": the lines of lnd/ that tests reach.

Each run adds to build/coverage. A file that has changed starts again.
"""
import json
import subprocess
from collections import defaultdict

import pytest

from conftest import needs
from labkit import host, modules
from labkit.pool import order

TOTALS = host.CHECKOUT / "build/coverage"
GCOV = "/sys/kernel/debug/gcov"


def record_of(name):
    source = (host.CHECKOUT / name).read_bytes()
    return TOTALS / f"{host.digest(name, source)}.json"


def read(name):
    record = record_of(name)
    return json.loads(record.read_text()) if record.exists() else {}


def gcov(built, data):
    """Each line of each file in lnd/, and whether it has run."""
    lines = defaultdict(dict)
    output = subprocess.run(["gcov", "--json-format", "--stdout", *data],
                            check=True, capture_output=True, text=True).stdout
    for report in output.splitlines():
        for file in json.loads(report)["files"]:
            name = file["file"].partition(f"{built}/")[2]
            for line in file["lines"] if name.startswith("lnd/") else ():
                number = str(line["line_number"])
                lines[name][number] = lines[name].get(number) or \
                    line["count"] > 0
    return lines


def collect(lab, node):
    built, _ = modules.locate(lab.config.target(node.number))
    copy = lab.shared / f"gcov{node.number}"
    # These files claim to be empty, so cp and tar would copy nothing.
    node.run(f"rm -rf /shared/{copy.name}; cd {GCOV}{built} || exit 0; "
             "for dir in lnd lnd/*/ lnd/*/*/; do "
             f"mkdir -p /shared/{copy.name}/$dir; done; shopt -s nullglob; "
             "for file in lnd/*.gcda lnd/*/*.gcda lnd/*/*/*.gcda; do "
             f"/lab/busybox dd bs=64k < $file > /shared/{copy.name}/$file; "
             "done")
    data = sorted(copy.rglob("*.gcda"))
    for path in data:
        path.with_suffix(".gcno").symlink_to(
            built / path.relative_to(copy).with_suffix(".gcno"))
    TOTALS.mkdir(exist_ok=True)
    for name, lines in gcov(built, data).items() if data else ():
        before = read(name)
        record_of(name).write_text(json.dumps(before | {
            number: ran or before.get(number, False)
            for number, ran in lines.items()}))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item, nextitem):
    """A guest keeps counting across unloads, so ask it only at its end."""
    lab = (getattr(item, "funcargs", None) or {}).get("lab")
    if not lab or (nextitem and "lab" in nextitem.fixturenames
                   and "spent_lab" not in item.fixturenames
                   and order(**needs(item)) == order(**needs(nextitem))):
        return
    for node in lab:
        if node.running and node.kernel == "debug" and not node.stock:
            collect(lab, node)


def pytest_terminal_summary(terminalreporter):
    reached = total = 0
    for path in sorted(host.CHECKOUT.glob("lnd/**/*.[ch]")):
        name = path.relative_to(host.CHECKOUT).as_posix()
        if lines := read(name):
            missed = sorted(int(line) for line in lines if not lines[line])
            reached += len(lines) - len(missed)
            total += len(lines)
            terminalreporter.write_line(
                f"{name:28} {1 - len(missed) / len(lines):4.0%}  "
                + " ".join(map(str, missed)))
    if total:
        terminalreporter.write_line(
            f"lnd/: {reached} of {total} lines, {reached / total:.1%}")
