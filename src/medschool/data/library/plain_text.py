"""The headings, lists and tables that people type in plain text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from medschool.data.library.blocks import (
    BULLET,
    MINOR,
    NUMBERED,
    Block,
    Heading,
    Text,
    looks_like_heading,
    plain,
    table_rows,
)

_RULE = re.compile(r"[-=_*+|: ]{3,}")
_HASHES = re.compile(r"(#{1,6}) +(?=[^\W\d])")
_TITLE = re.compile(
    r"(?P<number>\d{1,2}(?P<within>(?:\.\d{1,2})*)\.? )?"
    r"(?P<words>[^\W\d_]+(?:[ '/-][^\W\d_]+){0,5})"
)
_GAP = re.compile(r" {2,}")
_WRAPPED = 50


def typed_blocks(text: str, *, headings: bool = True) -> Iterator[Block]:
    for filled, group in groupby(text.splitlines(), key=lambda line: bool(line.strip())):
        if not filled:
            continue
        paragraph = list(group)
        if headings and len(paragraph) == 1 and (title := _lone_title(plain(paragraph[0]))):
            yield title
            continue
        for tabular, lines in _runs(paragraph):
            if tabular:
                yield from table_rows([_cells(line) for line in lines], headers=0)
            else:
                yield from _prose(lines, headings)


def _cells(line: str) -> list[str]:
    if "|" in line:
        cells = line.strip().removeprefix("|").removesuffix("|").split("|")
    else:
        cells = line.split("\t") if "\t" in line.strip() else _GAP.split(line.strip())
    return list(map(plain, cells))


def _is_row(line: str) -> bool:
    if BULLET.match(line.lstrip()) or NUMBERED.match(line.lstrip()):
        return False
    cells = _cells(line)
    # Typists put two spaces after a full stop.
    return 1 < len(cells) <= 20 and not any(cell.endswith((".", "?", "!")) for cell in cells[:-1])


def _runs(lines: Sequence[str]) -> Iterator[tuple[bool, list[str]]]:
    """Where a row has fewer cells than its header, nothing says which column is empty."""
    kept = [
        line
        for number, line in enumerate(lines)
        if not _RULE.fullmatch(line) or (number and not _is_row(lines[number - 1]))
    ]
    for tabular, group in groupby(kept, key=_is_row):
        run = list(group)
        yield tabular and len(run) > 1 and len({len(_cells(line)) for line in run}) == 1, run


def _prose(lines: Sequence[str], headings: bool) -> Iterator[Block]:
    held: list[str] = []
    depth = 0
    indents: list[int] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        text = plain(line)
        if not text or _RULE.fullmatch(text):
            continue
        item = BULLET.match(text) or NUMBERED.match(text)
        heading = _heading(text, following.strip()) if headings else None
        wrapped = held and (len(held[-1]) >= _WRAPPED or text[0].islower())
        if held and (heading or item or not wrapped or _is_row(line)):
            yield Text(" ".join(held), depth)
            held = []
        if heading:
            yield heading
            continue
        if item:
            indent = len(line) - len(line.lstrip())
            indents = [*(outer for outer in indents if outer < indent), indent]
        if not held:
            depth = len(indents) if item else 0
        held.append(text)
    yield Text(" ".join(held), depth)


def _heading(text: str, following: str) -> Heading | None:
    if hashes := _HASHES.match(text):
        return Heading(text[hashes.end() :], len(hashes[1]))
    if not looks_like_heading(text) or BULLET.match(text):
        return None
    if len(following) >= 3 and set(following) in ({"="}, {"-"}):
        return Heading(text, 1 if following[0] == "=" else 2)
    # "BP 120/80" is in capitals too.
    if text.isupper() and len(text) > 3 and not re.search(r"\d|: ", text.lstrip("0123456789. ")):
        return Heading(text, MINOR)
    return None


def _lone_title(text: str) -> Heading | None:
    """A few words between blank lines, such as "2.1 Adults"."""
    title = _TITLE.fullmatch(text)
    if not title or text.isupper() or not title["words"][0].isupper():
        return None
    return Heading(text, MINOR + 1 + (title["within"].count(".") if title["number"] else 5))
