"""Stacked bars with intervals, as SVG for a page or as a file for a paper.

Every label is a user's text, so it is laid out here and escaped by the template. Matplotlib would
take a tenth of a second a panel, and a study has dozens.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from markupsafe import Markup

from medschool.report.html import render
from medschool.report.text import printable

# Blue against orange stays distinct under every common colour blindness, and on light and dark.
GOOD, BAD, NEITHER = ("#3f8fcb", "#b5d8f0"), ("#dc6b22", "#f8cfa0"), ("#c3cacf", "#8a959d")
UNORDERED = (
    *("#56b4e9", "#e69f00", "#009e73", "#f0e442", "#cc79a7"),
    *("#d55e00", "#3f8fcb", "#c3cacf", "#a6761d", "#99ddcc"),
)
_WIDTH, _MARGIN, _GAP, _LINE, _FONT = 400, 12, 20, 16, 12.5
_WORD = re.compile(r"[^ /_-]*[ /_-]+|.+")  # with what may end a line after it
_ON_PAPER = {"ink": "#17232d", "muted": "#56646f", "rule": "#c9d2d9", "paper": "#ffffff"}
_ON_PAGE = {name: f"var(--{name})" for name in _ON_PAPER}


class Key(NamedTuple):
    label: str
    colour: str


class Bar(NamedTuple):
    label: str
    figure: str
    """Written at the right, above the bar."""
    shares: Sequence[float] = ()
    """One for each of the panel's keys, or none for an empty bar."""
    intervals: Sequence[tuple[float, float]] = ()
    """Places along the bar, from 0 to 1."""


@dataclass(frozen=True)
class Panel:
    title: str
    subtitle: str
    keys: Sequence[Key]
    bars: Sequence[Bar]


def shades(ends: tuple[str, str], count: int) -> list[str]:
    start, end = (bytes.fromhex(colour[1:]) for colour in ends)
    steps = (step / max(count - 1, 1) for step in range(count))
    return [
        "#" + bytes(round(a + (b - a) * step) for a, b in zip(start, end, strict=True)).hex()
        for step in steps
    ]


def on_page(panels: Sequence[Panel]) -> list[Markup]:
    """An SVG for each, in the page's colours. Their bars line up when they are side by side."""
    return [
        Markup(_svg([{**laid, "x": 0, "y": 0}], _ON_PAGE, "")) for laid in _side_by_side(panels)
    ]


def as_file(rows: Sequence[Sequence[Panel]], caption: str) -> str:
    """One figure on white, with its text as text."""
    placed, top = [], _MARGIN
    for row in rows:
        laid = _side_by_side(row)
        placed += [{**p, "x": n * (_WIDTH + _GAP), "y": top} for n, p in enumerate(laid)]
        top += max(panel["height"] for panel in laid) + _GAP
    return _svg(placed, _ON_PAPER, caption)


def _svg(panels: Sequence[dict[str, Any]], colours: dict[str, str], caption: str) -> str:
    width = max(panel["x"] for panel in panels) + _WIDTH
    bottom = max(panel["y"] + panel["height"] for panel in panels)
    lines = _wrapped(caption, width - 2 * _MARGIN, 11) if caption else []
    parts = render(
        __package__,
        "bars.svg",
        panels=panels,
        colours=colours,
        alone=colours is _ON_PAPER,
        width=width,
        bottom=bottom,
        height=bottom + (len(lines) + bool(lines)) * _LINE,
        caption=lines,
        margin=_MARGIN,
        across=_WIDTH - 2 * _MARGIN,
        line=_LINE,
        font=_FONT,
    )
    return "".join(parts)


def _side_by_side(panels: Sequence[Panel]) -> list[dict[str, Any]]:
    heads = [_head(panel) for panel in panels]
    top = max(head["below"] for head in heads) + 6
    return [head | _bars(panel.bars, top) for panel, head in zip(panels, heads, strict=True)]


def _head(panel: Panel) -> dict[str, Any]:
    room = _WIDTH - 2 * _MARGIN
    title, subtitle = _wrapped(panel.title, room, 15), _wrapped(panel.subtitle, room, _FONT)
    keys, x, y = [], 0.0, (len(title) + len(subtitle) + 1) * _LINE + 6
    for label, colour in panel.keys:
        lines = _wrapped(label, room - 15, _FONT) or [""]
        needed = 15 + _length(label, _FONT)
        if x and x + needed > room:
            x, y = 0, y + _LINE + 1
        keys.append({"x": round(x), "y": y, "lines": lines, "colour": colour})
        x, y = x + needed + 12, y + (len(lines) - 1) * _LINE
    said = "; ".join(f"{bar.label}: {bar.figure}" for bar in panel.bars)
    summary = printable(f"{panel.title}. {panel.subtitle}. {said}")
    return {"title": title, "subtitle": subtitle, "keys": keys, "below": y, "summary": summary}


def _bars(bars: Sequence[Bar], top: int) -> dict[str, Any]:
    laid = []
    for bar in bars:
        lines = _wrapped(bar.label, _WIDTH - 2 * _MARGIN - _length(bar.figure, _FONT) - 10, _FONT)
        top += len(lines) * _LINE + 3
        laid.append({"bar": bar, "lines": lines, "y": top + 5})
        top += 25
    return {"bars": laid, "height": top + 24}


def _wrapped(text: str, room: float, size: float) -> list[str]:
    """Nothing is cut, as long names often differ only at their ends."""
    lines: list[str] = []
    for word in _WORD.findall(printable(" ".join(text.split()))):
        if lines and _length(lines[-1] + word.rstrip(), size) <= room:
            lines[-1] += word
        else:
            lines += _pieces(word, room, size)
    return [line.rstrip() for line in lines if line.strip()]


def _pieces(word: str, room: float, size: float) -> Iterator[str]:
    start, used = 0, 0.0
    for place, character in enumerate(word):
        used += (width := _length(character, size))
        if used > room:
            yield word[start:place]
            start, used = place, width
    yield word[start:]


def _length(text: str, size: float) -> float:
    """A little over what Arial takes. The reader's font is not known."""
    return size * sum(
        1.0
        if c in "mwMW%@—" or unicodedata.east_asian_width(c) in "WF"
        else 0.3
        if c in " fijlt.,:;'()/|!"
        else 0.74
        if c.isupper()
        else 0.57
        for c in text
    )
