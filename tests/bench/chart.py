# SPDX-License-Identifier: GPL-2.0
"""Instructions for each operation, as bars in an SVG picture."""
from .operations import Samples
from .report import middle

BARS = {"new": ("#1f6fb2", "new to new"),
        "new-to-stock": ("#8fbce0", "new to stock"),
        "floor": ("#9a9a9a", "bare verbs")}
LEFT, TOP, UNIT, BAR, GAP, WIDTH = 90, 74, 480, 13, 10, 700


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{words}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return (f'<rect x="{x}" y="{y}" width="{width:.0f}" height="{BAR - 1}" '
            f'fill="{colour}"/>')


def draw(results: Samples, device: str = "Soft-RoCE") -> str:
    """Every case must have been run with stock."""
    parts = [text(LEFT, 18, "Instructions for each operation, as a share of "
                  f"stock's ({device}, emulated)")]
    for place, (colour, name) in enumerate(BARS.values()):
        parts += [box(LEFT + 130 * place, 30, BAR, colour),
                  text(LEFT + 130 * place + 18, 40, name)]
    y = TOP
    for case, setups in results.items():
        parts.append(text(LEFT - 8, y + 10, case, "end"))
        stock = middle(setups["stock"], "instructions")
        for setup in filter(setups.__contains__, BARS):
            share = middle(setups[setup], "instructions") / stock
            parts += [box(LEFT, y, UNIT * share, BARS[setup][0]),
                      text(LEFT + UNIT * share + 5, y + 10, f"{share:.2f}")]
            y += BAR
        y += GAP
    line = (f'<path d="M{LEFT + UNIT} {TOP - 6}V{y}" stroke="#c0392b" '
            'stroke-opacity=".5" stroke-dasharray="4 3"/>')
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
        f'height="{y + 8}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>', line,
        text(LEFT + UNIT, TOP - 12, "stock", "middle"), *parts, "</svg>\n"])
