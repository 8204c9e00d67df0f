# SPDX-License-Identifier: GPL-2.0
"""The errors and warnings in a Lustre tree, as a log would have them.

"python3 -m helpers.sources TREE..." in tests/ prints how many of them
"o2ibctl postmortem" understands, and those that it does not.
"""
import re
import sys
from pathlib import Path

from .logs import B, T0, log, report

PARTS = {"o2iblnd": ["lnet/klnds/o2iblnd/**/*.[ch]"],
         "LNet": ["lnet/lnet/*.c", "**/lnet/lib-lnet.h"]}

STRING = r'"(?:\\.|[^"\\])*"'
CALL = re.compile(r"\b(CERROR|CWARN|CNETERR|CEMERG|LCONSOLE_(?:ERROR|WARN|"
                  r"EMERG)\w*|CDEBUG(?:_LIMIT)?)\s*\("
                  rf"([^;\"]*)((?:{STRING}\s*)+)((?:{STRING}|[^;\"])*)\);")
CONVERSION = re.compile(r"%[-#0 +]*(\d*\.?[\d*]*)[hlzL]*(pI\w+|p[xK]?|\w)")
# What an argument prints, by words in its expression.
ARGUMENTS = {
    "libcfs_id": f"12345-{B}", r"libcfs_nid|(_|^)nid\b": B,
    "libcfs_net": "o2ib1", "queue2str": "active_txs",
    "reconnect": "reconnect", "msgtyp": "PUT",
    r"\bold\b": "up", r"\balive\b": "down", "^reason": "conn race",
    '""': "",
}
# These list a structure, line by line, for a debugger's eye.
DUMPS = re.compile(r"lnet_print_hdr|lib_me_dump|lnet_debug_peer|lnet_syntax"
                   r"|lnet_print_text_bufs")


def split(arguments: str) -> list[str]:
    found, depth = [], 0
    for token in re.findall(rf"{STRING}|.", arguments, re.S):
        depth += (token in "([") - (token in ")]")
        if token == "," and not depth:
            found.append("")
        elif found:
            found[-1] += token
    return [each.strip() for each in found]


def fill(form: str, arguments: list[str]) -> str:
    def convert(match: re.Match) -> str:
        width, kind = match.groups()
        del arguments[:width.count("*")]
        argument = arguments.pop(0) if arguments else ""
        if kind == "s":
            return next((text for words, text in ARGUMENTS.items()
                         if re.search(words, argument)), "ib0")
        if kind.startswith("pI"):
            return "192.0.2.2"
        return "00000000efa2f849" if kind[0] == "p" else "12"

    text = CONVERSION.sub(convert, form).replace('\\"', '"')
    return text.replace("\\t", " ").split("\\n")[0]


def messages(tree: Path, part: str) -> list[str]:
    """Each once, with the head that the console gives it."""
    found = {}
    for path in sorted(each for pattern in PARTS[part]
                       for each in tree.glob(pattern)):
        source = path.read_text(errors="replace").replace("\\\n", "")
        for call in CALL.finditer(source):
            macro, mask, strings, arguments = call.groups()
            function = source[source.rfind("\n}", 0, call.start()) + 1:
                              call.start()].split("\n{")[0]
            if DUMPS.search(function) or (
                    macro.startswith("CDEBUG")
                    and not re.search("ERROR|WARNING|level|mask", mask)):
                continue
            form = "".join(each[1:-1] for each in re.findall(STRING, strings))
            found.setdefault(
                fill(form, split(arguments)), "" if "CONSOLE" in macro
                else f"7:0:({path.name}:1:function()) ")
    return [f"LNetError: {site}{text}" for text, site in found.items()]


def unknown(lines: list[str]) -> list[str]:
    stdin = log((T0 + 1000 * n, line) for n, line in enumerate(lines))
    whole = report("--timeline", "-", stdin=stdin.encode())
    found = [lines[each["line"] - 1] for each in whole["timeline"]
             if each["kind"] == "unknown_error"]
    assert whole["inputs"][0]["understood_lines"] == len(lines) - len(found)
    return found


if __name__ == "__main__":
    for name in sys.argv[1:]:
        for each_part in PARTS:
            every = messages(Path(name), each_part)
            missed = unknown(every)
            print(f"{name}: {each_part}: {len(every) - len(missed)} of "
                  f"{len(every)}", *missed, sep="\n  ")
