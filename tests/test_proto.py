# SPDX-License-Identifier: GPL-2.0
"""lnd/proto in user space, under ASan and UBSan: simulated and fuzzed."""
import re
import shutil
import subprocess

import pytest

from labkit.host import CHECKOUT

SIM = sorted(CHECKOUT.glob("tests/sim/*.c"))
FUZZ = ["-fsanitize=fuzzer", CHECKOUT / "tests/fuzz/wire.c"]
SAMPLES = CHECKOUT / "tests/kunit/stock-messages.txt"


def build(folder, sources, bug=None):
    """A bug is a file of lnd/proto, a text in it, and its replacement."""
    proto = shutil.copytree(CHECKOUT / "lnd/proto", folder / "lnd/proto")
    if bug:
        name, right, wrong = bug
        text = (proto / name).read_text()
        assert text.count(right) == 1, f"{name} no longer has {right!r}"
        (proto / name).write_text(text.replace(right, wrong))
    subprocess.run(["clang", "-O1", "-g", "-fsanitize=address,undefined",
                    "-fno-sanitize-recover=all", "-Wall", "-Werror",
                    "-Wno-address-of-packed-member", f"-I{folder}",
                    f"-I{CHECKOUT}", "-o", folder / "program", *sources,
                    *proto.glob("*.c")], check=True)
    return folder / "program"


def run(program, *arguments):
    return subprocess.run([program, *map(str, arguments)], text=True,
                          cwd=program.parent, capture_output=True)


def failures(program, last):
    """A run ends at its first, which need not be the bug's only effect."""
    first = 1
    while said := run(program, first, last - first + 1).stderr:
        yield said
        first = int(re.match(r"seed (\d+):", said)[1]) + 1


def fuzz(folder, runs, bug=None):
    """It starts from the messages that stock was seen to send."""
    corpus = folder / "corpus"
    corpus.mkdir()
    for number, digits in enumerate(
            re.findall(r"(?m)^[A-Z_]+ [AB] (\w+)", SAMPLES.read_text())):
        (corpus / str(number)).write_bytes(bytes.fromhex(digits))
    return run(build(folder, FUZZ, bug), "-seed=1", f"-runs={runs}",
               "-max_len=4096", corpus)


@pytest.mark.parametrize(
    "seeds", [10_000, pytest.param(200_000, marks=pytest.mark.soak)])
def test_no_interleaving_deadlocks_or_overruns(tmp_path, seeds):
    result = run(build(tmp_path, SIM), 1, seeds)
    assert result.returncode == 0, result.stderr
    reached = dict(pair.split("=") for pair in result.stdout.split())
    assert reached and "0" not in reached.values(), reached


@pytest.mark.parametrize(
    "runs", [200_000, pytest.param(20_000_000, marks=pytest.mark.soak)])
def test_no_bytes_mislead_the_parser(tmp_path, runs):
    result = fuzz(tmp_path, runs)
    assert result.returncode == 0, result.stderr[-4000:]
    assert f"Done {runs} runs" in result.stderr


@pytest.mark.soak
@pytest.mark.parametrize("verdict, bug", [
    ("a message finds no receive",
     ("credits.h", "2 * depth + O2IB_NOOPS_MAX", "2 * depth")),
    ("deadlock|cannot send", ("credits.h", "cr->owed < cr->mark", "1")),
    ("credit is lost", ("credits.h", " && type != O2IB_MSG_PUT_REQ", "")),
    ("deadlock", ("credits.h", "(cr->old ? 1 : 0)", "0")),
    ("starve|leave none", ("share.h", "posted + share->wanted / 4", "~0U")),
    ("starve|leave none|no receive",
     ("share.h", "wanted + share->missing", "wanted")),
    ("overflows", ("share.h", "missing, share->capacity)", "missing, ~0U)")),
    ("does not shrink", ("share.h", "share->wanted / 2", "share->wanted")),
    ("both ends lose", ("negotiate.c", "initiator < acceptor && "
                        "race_hash(initiator) < race_hash(acceptor)",
                        "race_hash(initiator) != race_hash(acceptor)")),
    ("not the smaller",
     ("negotiate.c", "offer->stamp && offer->stamp != rej->stamp", "0")),
])
def test_the_simulation_finds_a_planted_bug(tmp_path, verdict, bug):
    assert any(re.search(verdict, said) for said in
               failures(build(tmp_path, SIM, bug), 20_000))


@pytest.mark.soak
@pytest.mark.parametrize("bug", [
    ("decode.h", "desc->nfrags * O2IB_FRAG_SIZE > room", "0"),
    ("decode.h", "msg->payload_len > room", "0"),
    ("decode.h", "wire->len > len", "0"),
    ("decode.h", "wire->len < fixed", "0"),
    ("decode.h", " || wire->checksum", ""),
    ("wire.c", "claimed > len", "0"),
    ("wire.c", "len < sizeof(*wire)", "0"),
    ("negotiate.c", " || terms->depth < O2IB_DEPTH_MIN", ""),
])
def test_the_fuzzer_finds_a_planted_bug(tmp_path, bug):
    assert re.search("ERROR: AddressSanitizer|Assertion",
                     fuzz(tmp_path, 2_000_000, bug).stderr)
