# SPDX-License-Identifier: GPL-2.0
"""The page of "o2ibctl postmortem --html", in Chromium."""
import html
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from helpers.logs import (A, B, T0, added, cluster, eviction, log, loses, run,
                          save, stock)
from labkit import host

# Runs after the page's own script, and leaves its answer in the title.
PROBE = """<script>
const all = query => [...document.querySelectorAll(query)];
const texts = query => all(query).map(each => each.textContent);
const type = text => {
    all("#search")[0].value = text;
    all("#search")[0].dispatchEvent(new Event("input"));
};
const point = (target, name, x) => target.dispatchEvent(
    new PointerEvent(name, {clientX: x, bubbles: true}));
const middle = element => element.getBoundingClientRect().x + 4;
try {
    document.title = JSON.stringify((() => { %s })());
} catch (error) {
    document.title = JSON.stringify(String(error));
}
</script>"""


def write_page(folder: Path, *args: object, stdin: bytes = b"") -> Path:
    page = folder / "page.html"
    done = run("--html", page, *args, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return page


def ask(page: Path, script: str, *flags: str):
    probed = page.with_name("probed.html")
    probed.write_text(page.read_text() + PROBE % script)
    done = subprocess.run(
        [host.program("chromium"), "--headless", "--disable-gpu",
         "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         *(["--no-sandbox"] if os.geteuid() == 0 else []),
         f"--user-data-dir={page.with_name('profile')}",
         "--window-size=1400,1000", "--enable-logging=stderr", *flags,
         "--dump-dom", probed.as_uri()],
        capture_output=True, text=True, timeout=120, check=True)
    assert "CONSOLE" not in done.stderr
    return json.loads(html.unescape(
        re.search(r"<title>(.*?)</title>", done.stdout)[1]))


def test_hundreds_of_nodes_get_a_lane_each(tmp_path):
    page = write_page(tmp_path, "-", stdin=cluster(400, 250))
    assert not re.search(r"https?:|\b(src|href)=|url\(", page.read_text())
    seen = ask(page, """
        const seen = {
            open: texts(".incident[open] strong"),
            headings: texts("h2"),
            lanes: texts("#lanes .name"),
            firsts: all("#lanes .g0").length,
            wide: document.documentElement.scrollWidth > innerWidth,
        };
        all("#troubled")[0].click();
        seen.troubled = all("#lanes .lane").length;
        all("#troubled")[0].click();
        type("c17");
        seen.sought = [texts("#lanes .name"), all("#events tr").length];
        return seen;""")
    assert seen["open"] == ["1. oss1 (10.0.0.1@o2ib): peer unreachable"]
    assert seen["headings"][0] == "Incidents"
    assert (len(seen["lanes"]), seen["lanes"][0]) == (401, "oss1")
    assert (seen["firsts"], seen["troubled"]) == (250, 251)
    assert seen["sought"] == [["c17"], 5]
    assert not seen["wide"]


def test_a_click_finds_an_event_and_a_drag_zooms(tmp_path):
    page = write_page(tmp_path, "-", stdin=eviction())
    picked, before, after = ask(page, """
        const mark = all("#lanes .mark").find(
            each => each.title.includes("evicting"));
        const x = middle(mark), before = texts("#events .kind");
        point(mark, "pointerdown", x);
        point(mark, "pointerup", x);
        const picked = texts(".picked .when");
        point(mark, "pointerdown", x - 30);
        point(mark, "pointermove", x + 30);
        point(mark, "pointerup", x + 30);
        return [picked, before, texts("#events .kind")];""")
    assert picked == ["2026-12-25 04:00:25.000000"]
    assert (before[0], len(before), after) == ("link down", 10, ["evicted"])


def test_log_text_stays_text(tmp_path):
    markup = "</script><!--<img src=x onerror=alert(1)><textarea>&copy;\\ \"'"
    lines = [(T0 - 9, added(A)),
             *((time, f"{text} {markup}") for time, text in loses(B, T0)),
             (T0 + 1, stock(markup))]
    [path] = save(tmp_path, **{"<b>file": log(lines)})
    elements, raw, names = ask(write_page(tmp_path, f"<b>node={path}"), """
        return [all("img, b, textarea").length, texts("#events .raw"),
                texts("#lanes .name")];""")
    assert elements == 0 and markup in raw
    assert names == [B, "<b>node"]


@pytest.mark.parametrize("scheme", [0, 1], ids=["dark", "light"])
def test_it_follows_the_colour_scheme(scheme, tmp_path):
    page = write_page(tmp_path, "-", stdin=log([(T0, added(A))]).encode())
    colours = ask(page, """const style = getComputedStyle(document.body);
                  return [style.backgroundColor, style.color];""",
                  f"--blink-settings=preferredColorScheme={scheme}")
    ground, ink = (int(re.search(r"\d+", each)[0]) for each in colours)
    assert (ground - ink if scheme else ink - ground) > 150


def test_a_crowded_page_keeps_the_first_error(tmp_path):
    noise = [(T0 + n / 100, stock(f"PUT_NACK from {B}")) for n in range(60000)]
    page = write_page(tmp_path, "-",
                      stdin=log(noise + loses(B, T0 + 700)).encode())
    data = json.loads(re.search(r'id="data">(.*?)</script>',
                                page.read_text())[1])
    assert (data["events_selected"], len(data["rows"])) == (60005, 50000)
    assert "retries_exceeded" in data["rows"][-5]
