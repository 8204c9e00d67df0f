# SPDX-License-Identifier: GPL-2.0
"""The manual names only tests, pages and headings that exist."""
import re

import pytest

from labkit.host import CHECKOUT

TESTS = CHECKOUT / "tests"
MANUAL = sorted(CHECKOUT.glob("docs/*.md"))
README = CHECKOUT / "README.md"
SOURCES = ("bpf", "lnd", "packaging", "tests", "tools", "trace")

each_page = pytest.mark.parametrize("page", [README, *MANUAL],
                                    ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def citations(page):
    return set(re.findall(r"`(\w+):\s(\w+)`", prose(page))) - \
        {("file", "test")}


def is_a_test(file, name):
    if file == "KUnit":
        return any(re.search(rf"KUNIT_CASE\w*\({name}\b", path.read_text())
                   for path in TESTS.glob("kunit/*_test.c"))
    path = TESTS / f"test_{file}.py"
    return path.exists() and f"def test_{name}(" in path.read_text()


def links(page):
    return set(re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)))


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", prose(page), re.M)}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_each_test_that_is_cited_exists(page):
    assert {each for each in citations(page) if not is_a_test(*each)} == set()


@pytest.mark.parametrize("name", ["reliability.md", "tickets.md"])
def test_citations_are_recognised(name):
    assert len(citations(CHECKOUT / "docs" / name)) > 10


@each_page
def test_each_link_leads_somewhere(page):
    assert {link for link in links(page)
            if not leads_somewhere(page, link)} == set()


def test_the_readme_links_every_page():
    assert {f"docs/{page.name}" for page in MANUAL} - links(README) == set()


def test_each_page_that_the_source_names_exists():
    named = {(str(path.relative_to(CHECKOUT)), page)
             for folder in SOURCES for path in (CHECKOUT / folder).rglob("*")
             if path.is_file() and path.suffix != ".pyc"
             for page in re.findall(r"\bdocs/\w+\.md\b",
                                    path.read_text(errors="replace"))}
    assert named
    assert {(source, page) for source, page in named
            if not (CHECKOUT / page).exists()} == set()
