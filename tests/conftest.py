# SPDX-License-Identifier: GPL-2.0
"""The "lab" fixture and mark. See docs/dev/lab.md."""
import contextlib
import os
import signal
from collections.abc import Iterator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from labkit import Lab, LabError, host
from labkit.pool import Pool, Unavailable, order, resolve

POOL = pytest.StashKey[Pool]()
# Tests whose verdict waits for a leak scan, each with its reports.
HELD = pytest.StashKey[list[tuple[pytest.Item, list[pytest.TestReport]]]]()
# On a test: whether the next one needs another lab, or none.
LAST = pytest.StashKey[bool]()
TESTS_PER_SCAN = 24
LEAKS_SHOWN = 10


def needs(item: pytest.Item) -> dict[str, Any]:
    """The module's mark, overridden by the test's, then by its parameter's."""
    marks = [mark for node in item.listchain() for mark in node.own_markers
             if mark.name == "lab"]
    return {key: value for mark in marks for key, value in mark.kwargs.items()}


def is_spending(item: pytest.Item) -> bool:
    return "spent_lab" in item.fixturenames


@pytest.fixture(scope="session")
def lab_pool(request: pytest.FixtureRequest) -> Iterator[Pool]:
    pool = request.config.stash[POOL] = Pool(host.lab_folder() / "pytest")
    # The later labs' modules are built while the first labs run.
    waiting = [item for item in request.session.items
               if "lab" in item.fixturenames]
    for item in {order(**needs(item)): item for item in waiting}.values():
        with contextlib.suppress(LabError):
            pool.prepare(resolve(**needs(item)))
    yield pool
    pool.close(scan=not request.session.shouldstop)


@pytest.fixture
def lab(request: pytest.FixtureRequest, lab_pool: Pool,
        monkeypatch: pytest.MonkeyPatch) -> Iterator[Lab]:
    try:
        config = resolve(**needs(request.node))
    except Unavailable as reason:
        pytest.skip(str(reason))
    running = lab_pool.acquire(config)
    if request.node.get_closest_marker("loads_lnet") \
            or is_spending(request.node):
        for node in running:
            node.unload_lnet()
    # For a test that calls tests/lab.
    monkeypatch.setenv("O2IB_LAB_DIR", str(running.folder))
    yield running
    if not request.session.shouldstop and (problems := lab_pool.release(
            request.node.nodeid, request.node.stash[LAST])):
        pytest.fail("\n".join(problems), pytrace=False)


@pytest.fixture
def spent_lab(lab: Lab, lab_pool: Pool) -> Lab:
    """For a test that rewires its guests. The next test gets new ones."""
    lab_pool.spent = True
    return lab


def pytest_configure() -> None:
    os.environ["O2IB_TEST_MODULES"] = "1"
    # So that these too take the guests down.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)


def pytest_itemcollected(item: pytest.Item) -> None:
    """So that "-m lab" picks every test that needs guests."""
    if "lab" in item.fixturenames:
        item.add_marker("lab")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """As few labs as can be: a test that spends one is the last to use it.

    Tests with no lab come last, as some run make, and builds are over by then.
    """
    items.sort(key=lambda item: (0, order(**needs(item)), is_spending(item))
               if "lab" in item.fixturenames else (1,))


def condemn(verdict: pytest.TestReport, text: str) -> None:
    if verdict.failed:
        verdict.sections.append(("After the test", text))
    else:
        verdict.outcome, verdict.longrepr = "failed", text
        vars(verdict).pop("wasxfail", None)


def announce(item: pytest.Item, reports: list[pytest.TestReport],
             leaks: list[tuple[str, str]]) -> None:
    if own := [text for test, text in leaks if test == item.nodeid]:
        condemn(reports[-2], "\n".join(own[:LEAKS_SHOWN]))
    where = {"nodeid": item.nodeid, "location": item.location}
    item.ihook.pytest_runtest_logstart(**where)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(**where)


def pytest_runtest_protocol(item: pytest.Item,
                            nextitem: pytest.Item | None) -> bool:
    """Give each test one verdict, which includes what was found after it."""
    item.stash[LAST] = not nextitem or "lab" not in nextitem.fixturenames \
        or order(**needs(nextitem)) != order(**needs(item))
    try:
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
    except KeyboardInterrupt:
        item.session.shouldstop = "interrupted"
        raise
    verdict, teardown = reports[-2:]
    if teardown.failed:
        condemn(verdict, teardown.longreprtext)
        teardown.outcome, teardown.longrepr = "passed", None

    held = item.config.stash.setdefault(HELD, [])
    held.append((item, reports))
    pool = item.config.stash.get(POOL, None)
    if pool and (verdict.failed or len(held) >= TESTS_PER_SCAN):
        pool.scan()
    while held and not (pool and pool.hunt.awaits(held[0][0].nodeid)):
        announce(*held.pop(0), pool.leaks if pool else [])
    return True


def pytest_unconfigure(config: pytest.Config) -> None:
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or config.option.help or config.option.collectonly:
        return

    def count(*outcomes: str) -> int:
        return sum(len(reporter.stats.get(name, ())) for name in outcomes)

    reporter.write_line(f"{count('passed', 'xpassed')} passed, "
                        f"{count('failed', 'error')} failed, "
                        f"{count('skipped', 'xfailed')} skipped")
