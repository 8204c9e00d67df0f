# SPDX-License-Identifier: GPL-2.0
"""Runs the KUnit suites of tests/kunit, under KASAN."""
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.lab(kernel="debug")
SOURCES = Path(__file__).parent / "kunit"


def test_every_case_passes(lab):
    sources = "".join(path.read_text() for path in SOURCES.glob("*_test.c"))
    cases = re.findall(r"KUNIT_CASE(?:_PARAM)?\((\w+)", sources)
    samples = re.findall(r"(?m)^([A-Z_]+) [AB] ",
                         (SOURCES / "stock-messages.txt").read_text())
    expected = cases + [f"{number}_{kind}"
                        for number, kind in enumerate(samples, 1)]

    report = lab[1].run("dmesg -C && modprobe ko2iblnd_kunit && dmesg -t",
                        timeout=300).stdout
    assert "not ok" not in report, report
    passed = re.findall(r"(?m)^\s+ok \d+ (\w+)", report)
    assert sorted(passed) == sorted(expected), report
