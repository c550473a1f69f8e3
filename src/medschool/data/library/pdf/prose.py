"""Joining a PDF's lines into paragraphs, list items and headings."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from medschool.data.library.blocks import (
    BULLET,
    MINOR,
    NUMBERED,
    Block,
    Heading,
    Text,
    looks_like_heading,
)
from medschool.data.library.pdf.spans import LARGER, Span, body_size

_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)?")
_HYPHENS = ("-", "\u2010")
_PREFIXES = [
    "non",
    "co",
    "self",
    "anti",
    "post",
    "once",
    "twice",
    "low",
    "high",
    "long",
    "short",
    "twenty",
    "thirty",
    "forty",
    "fifty",
    "sixty",
    "seventy",
    "eighty",
    "ninety",
]
_SECTION = re.compile(r"\d{1,2}((?:\.\d{1,2})*)\.? ")
CAPTION = re.compile(r"(?:Table|Figure|Box) \d")


class Typography:
    """What a whole document shows of its words and of the sizes of its type."""

    def __init__(self, spans: Sequence[Span]) -> None:
        body = body_size(spans)
        self.larger = sorted({s.size for s in spans if s.size > LARGER * body}, reverse=True)
        self.words = {word.lower() for span in spans for word in _WORD.findall(span.text)}

    def join(self, lines: Sequence[Span]) -> str:
        ends = [self._line_end(line.text, below.text) for line, below in pairwise(lines)]
        return "".join([*ends, lines[-1].text])

    def _line_end(self, line: str, below: str) -> str:
        if not line.endswith((*_HYPHENS, "–", "/")) or line[-2:-1] in ("", " "):
            return line + " "
        start, end = _WORD.findall(line[-40:-1])[-1:], _WORD.match(below)
        if not (line[-2].isalpha() and line.endswith(_HYPHENS) and end and below[0].islower()):
            return line  # "5-" and "10 mg" is never 510 mg
        first, second = start[0].lower(), end[0].lower()
        compound = f"{first}-{second}" in self.words or first in _PREFIXES or line[-2].isupper()
        return line if compound and first + second not in self.words else line[:-1]

    def blocks(self, lines: Sequence[Span]) -> Iterator[Block]:
        above: list[float] = []
        for paragraph in _paragraphs(lines):
            first, text = paragraph[0], self.join(paragraph)
            if (level := self._level(first, text)) is not None:
                above = []
                yield Heading(text, level, first.page)
                continue
            # Browsers draw their bullets as shapes, so the indent alone may show a list.
            left = min(line.left for line in paragraph) + _is_item(first) * first.size / 2
            above = [outer for outer in above if 3 < left - outer < 120]
            yield Text(
                text, max(len(above), _is_item(first)), first.page, last_page=paragraph[-1].page
            )
            above.append(left)

    def _level(self, first: Span, text: str) -> int | None:
        if CAPTION.match(text) or BULLET.match(text):
            return None
        section = _SECTION.match(text)
        within = section[1].count(".") if section else 5
        if first.size in self.larger and len(text) < 200 and not text.endswith("."):
            return min(self.larger.index(first.size) + 1, MINOR - 1)
        return MINOR + within if first.bold and looks_like_heading(text) else None


def _is_item(line: Span) -> bool:
    return bool(BULLET.match(line.text) or NUMBERED.match(line.text))


def _paragraphs(lines: Sequence[Span]) -> Iterator[list[Span]]:
    held: list[Span] = []
    for number, line in enumerate(lines):
        if held and not _runs_on(held[-1], line, lines[max(0, number - 4) : number + 3]):
            yield held
            held = []
        held.append(line)
    if held:
        yield held


def _runs_on(last: Span, line: Span, around: Sequence[Span]) -> bool:
    if _is_item(line) or abs(line.size - last.size) > 0.6:
        return False
    unfinished = last.text[-1] not in ".!?:"
    if line.page != last.page or line.y < last.y:
        return unfinished and not last.bold and not line.bold
    if line.y - last.y > 2.6 * line.size:
        return False
    edge = max(other.right for other in around if abs(other.left - last.left) < 60)
    word = (line.right - line.left) * (len(line.text.split()[0]) + 2) / len(line.text)
    full = last.right + word > edge and len(last.text) > 25
    if line.bold != last.bold:
        return full and line.text[0].islower()
    return last.text.endswith(_HYPHENS) or (
        full and (unfinished or line.y - last.y < 1.5 * line.size)
    )
