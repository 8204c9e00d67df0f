# SPDX-License-Identifier: GPL-2.0
"""docs/reliability.md names only tests that exist."""
import re

from labkit.host import CHECKOUT

TESTS = CHECKOUT / "tests"


def exists(file, name):
    if file == "KUnit":
        return any(f"KUNIT_CASE({name})" in path.read_text()
                   for path in TESTS.glob("kunit/*_test.c"))
    return f"def test_{name}(" in (TESTS / f"test_{file}.py").read_text()


def test_each_test_that_is_cited_exists():
    page = (CHECKOUT / "docs/reliability.md").read_text()
    cited = set(re.findall(r"`(\w+): (\w+)`", page)) - {("file", "test")}
    assert cited
    assert {each for each in cited if not exists(*each)} == set()
