# SPDX-License-Identifier: GPL-2.0
"""The driver's folders use each other as docs/dev/architecture.md says."""
import os
import re
from collections import Counter
from pathlib import Path

from labkit.host import CHECKOUT

ENGINE = Path("lnd/engine")
# From the bottom. Each may use those before it.
ORDER = [ENGINE / name
         for name in ("core", "mem", "conn", "peer", "status", "")]
API = ENGINE / "engine.h"
UPWARD = ENGINE / "core/upward.h"
FILES_MAX = 22
LUSTRE = re.compile(r"(^|/)(lnet|libcfs|lustre)")


def sources(*folders):
    return sorted(path.relative_to(CHECKOUT) for folder in folders
                  for path in (CHECKOUT / folder).rglob("*.[ch]"))


def includes(path):
    """Each from the top of the checkout if it is ours, or else as written."""
    text = (CHECKOUT / path).read_text()
    for mark, name in re.findall(r'^\s*#\s*include\s*([<"])(.*?)[>"]', text,
                                 re.M):
        beside = Path(os.path.normpath(path.parent / name))
        yield beside if mark == '"' and (CHECKOUT / beside).exists() \
            else Path(name)


def code(path):
    """Without comments, strings and includes."""
    return re.sub(r'/\*.*?\*/|//[^\n]*|"(\\.|[^"\\])*"|#include[^\n]*', "",
                  (CHECKOUT / path).read_text(), flags=re.S)


def names(path):
    """All but those of members and types, which belong to no file."""
    return set(re.findall(r"(?<![\w.])(?<!->)(?<!struct )\w+", code(path)))


def defined(path):
    """The functions and variables that other files can link to."""
    return set(re.findall(r"^(?!static\b)\w[\w *]*[ *](\w+)"
                          r"(?:\([^;{]*\)\n\{|(?:\[.*\])?(?:;| =))",
                          code(path), re.M)) if path.suffix == ".c" else set()


def height(path):
    return ORDER.index(path.parent)


def upward_uses():
    home = {name: path for path in sources(ENGINE) for name in defined(path)}
    assert home["o2ib_conn_end"] == ENGINE / "conn/conn.c"
    return {(str(path), name) for path in sources(ENGINE) if path != UPWARD
            for name in names(path) & home.keys()
            if height(home[name]) > height(path)}


def test_each_folder_of_the_engine_has_its_place():
    assert {path.parent for path in sources(ENGINE)} == set(ORDER)


def test_the_engine_includes_only_downward():
    """All may include the API, which they implement."""
    assert [(str(path), str(header)) for path in sources(ENGINE)
            for header in includes(path)
            if ENGINE in header.parents and header != API
            and height(header) > height(path)] == []


def test_the_api_and_the_upward_header_lead_to_no_folder():
    assert [str(header) for path in (API, UPWARD) for header in includes(path)
            if ENGINE in header.parents] == []


def test_the_engine_calls_upward_only_as_one_header_declares():
    declared = set(re.findall(r"(\w+)\(", code(UPWARD)))
    uses = upward_uses()
    assert {use for use in uses if use[1] not in declared} == set()
    assert declared - {name for _, name in uses} == set()


def test_users_of_the_engine_include_only_its_api():
    assert [(str(path), str(header)) for path in sources("lnd", "trace")
            for header in includes(path)
            if ENGINE not in path.parents and ENGINE in header.parents
            and header != API] == []


def test_no_two_files_of_the_engine_share_a_name():
    """A fault point is known by the name of its file."""
    counts = Counter(path.name for path in sources(ENGINE))
    assert [name for name, count in counts.items() if count > 1] == []


def test_no_folder_is_crowded():
    counts = Counter(str(path.parent) for path in sources("lnd"))
    assert {folder: count for folder, count in counts.items()
            if count > FILES_MAX} == {}


def test_the_modules_include_nothing_of_the_tools():
    assert [(str(path), str(header)) for path in sources("lnd", "trace")
            for header in includes(path) if header.parts[0] == "tools"] == []


def test_only_the_binding_includes_lustre():
    """main.c sees lnet/binding.h, which must therefore include none of it."""
    face = Path("lnd/lnet/binding.h")
    assert [(str(path), str(header)) for path in sources("lnd", "trace")
            for header in includes(path)
            if (path == face or path.parent.name not in ("lnet", "compat"))
            and header != face and LUSTRE.search(str(header))] == []
