# SPDX-License-Identifier: GPL-2.0
"""The folders of tools/ stay small, and depend on each other one way."""
import collections
import graphlib
import re
from pathlib import Path

from labkit import host

TOOLS = (host.CHECKOUT / "tools").resolve()
SOURCES = sorted(TOOLS.rglob("*.[ch]"))
FILES_MAX = 24


def includes(source: Path) -> list[Path]:
    """The headers of the tools that it names, found as the compiler would."""
    found = []
    for name in re.findall(r'#\s*include\s*["<](.+?)[">]', source.read_text()):
        paths = (each / name for each in (source.parent, TOOLS, TOOLS.parent))
        found += [path.resolve() for path in paths if path.is_file()][:1]
    return [path for path in found if path.is_relative_to(TOOLS)]


def test_no_cycle_between_folders():
    uses = collections.defaultdict(set)
    for source in SOURCES:
        uses[source.parent] |= {
            header.parent for header in includes(source)} - {source.parent}
    assert TOOLS / "common" in uses[TOOLS / "o2ibctl"]
    graphlib.TopologicalSorter(uses).prepare()


def test_no_folder_is_crowded():
    counts = collections.Counter(source.parent for source in SOURCES)
    assert [each for each in counts if counts[each] > FILES_MAX] == []


def test_only_o2ibctl_includes_its_headers():
    own = TOOLS / "o2ibctl"
    assert [source for source in SOURCES if not source.is_relative_to(own)
            and any(each.is_relative_to(own) for each in includes(source))
            ] == []
