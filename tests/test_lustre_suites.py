# SPDX-License-Identifier: GPL-2.0
"""Lustre's own tests, on this driver and on stock, side by side."""
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import suites

pytestmark = [pytest.mark.soak,
              pytest.mark.lab(lustre="2.17", adapter=True, links=2)]

# The others need tcp or kfi, or check only LNet's own tables and tools.
LNET = """101 103 110 112 150 199 204 205 206 207 209 210 211 212 215 216 217
    218 219 231 232 233 234 235 241 245 252 260 265 266 301 302 310 350 401 402
    404 500 501 502 617"""
ROUTERS = "100 102 105 106 111 220 221 222 223 224 225 226 227 228 236 256 257"
# A choice of those that move file data, and that the memory back end can run.
IO = """23b 23c 23d 34c 34d 34e 34f 34g 34h 42d 43c 44A 44a 63a 63b 64a 64c
    69 77a 77b 77c 77d 77f 77g 101b 101c 101e 101g 101h 101i 101j
    117 118a 118b 118f 118g 118h 118i 118j 118k 118l 118m 119a 119b 119c
    119j 119m 119p 119q 150a 155a 155b 155c 155d 224a 224b 224c 231a 231b 248a
    248b 248c 251a 251b 271a 271d 271f"""


@pytest.mark.parametrize("script, tests", [
    pytest.param("sanity-lnet.sh", LNET, id="lnet",
                 marks=pytest.mark.lab(nodes=4, stock=[2, 3, 4])),
    pytest.param("sanity-lnet.sh", ROUTERS, id="routers",
                 marks=pytest.mark.lab(nodes=8, stock=[5, 6, 7, 8])),
    pytest.param("sanity.sh", IO, id="io",
                 marks=pytest.mark.lab(nodes=4, stock=[3, 4], memory=4096))])
def test_nothing_fails_that_stock_passes(spent_lab, script, tests):
    tests = os.environ.get("O2IB_SUITE_TESTS", tests).split()
    nodes = list(spent_lab)
    halves = nodes[:len(nodes) // 2], nodes[len(nodes) // 2:]
    with ThreadPoolExecutor() as threads:
        (new, output), (stock, _) = threads.map(
            lambda half: suites.run(spent_lab, half, script, tests), halves)
    passed = [test for test in tests if stock.get(test) == "PASS"]
    print(f"Of {len(tests)}, stock passes {len(passed)}.")
    for test in tests:
        if {new.get(test), stock.get(test)} != {"PASS"}:
            print(f"{test}: new {new.get(test)}, stock {stock.get(test)}")
    assert len(passed) > 0.75 * len(tests), "the scripts do not work here"
    assert not [test for test in passed if new.get(test) != "PASS"], output
