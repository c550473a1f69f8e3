"""The outline that every format is read into, before it is cut into passages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from medschool.data.library.document import too_large

MAX_COLUMNS = 100
MINOR = 20
"""The level of a line that only looks like a heading. It goes under every real one."""
BULLET = re.compile(r"[-–*•◦▪■●○·‣➢✓✗☐☑☒→⇒]\s+")
NUMBERED = re.compile(r"\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]\s+")
_LONGEST_LABEL = 300
_MOST_IN_A_TABLE = 20_000_000
_UNSEEN = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\xad\u200b\ufeff\u2060\ud800-\udfff]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_RAISED = str.maketrans("0123456789+-−–()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁽⁾")


@dataclass(frozen=True)
class Heading:
    text: str
    level: int
    page: int = 0


@dataclass(frozen=True)
class Text:
    """A paragraph, or at a depth above 0 a list item or table row, which needs what leads to it."""

    text: str
    depth: int = 0
    page: int = 0
    label: str = ""
    """What to repeat before the rest, if it is too long for one passage."""
    last_page: int = 0


Block = Heading | Text


@dataclass
class Outline:
    blocks: list[Block]
    title: str = ""
    unread: list[str] = field(default_factory=list)


def plain(text: str) -> str:
    return " ".join(_UNSEEN.sub("", text).translate(_LIGATURES).split())


def raised(text: str) -> str:
    """Without its superscript 10⁹ would read 109, and a dose of 5 with footnote 1 would be 51."""
    word = text.strip()
    if not any(map(str.isalnum, word)) and word not in ("+", "-", "−"):
        return text
    if word in ("st", "nd", "rd", "th") or word.startswith("["):
        return text
    if re.fullmatch(r"[-−–+\d(), ]+", word):
        return text.translate(_RAISED)
    return text.replace(word, f"^{word}" if word.isalnum() else f"^({word})")


def underlined(text: str) -> str:
    """A typist's ≥, ≤ or ±, if the sign is all that is underlined."""
    sign = text.strip()
    return text.replace(sign, {">": "≥", "<": "≤", "+": "±"}.get(sign, sign))


def looks_like_heading(text: str) -> bool:
    return len(text) <= 90 and any(map(str.isalpha, text)) and text[-1] not in ".,;!"


def table_rows(
    rows: Sequence[Sequence[str]], headers: int, depth: int = 0, pages: Sequence[int] = ()
) -> Iterator[Text]:
    """Each row as "Drug: gentamicin; Dose: 5 mg/kg", so that it can be read without the others.

    A merged cell is given in every place that it covers. `headers` is how many rows the file marks
    as headers. Under a row of one cell, such as "Children", the others are a level deeper.
    """
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS:
        raise too_large(f"{MAX_COLUMNS} columns in a table")
    if sum(len(cell) for row in rows for cell in row) > _MOST_IN_A_TABLE:
        raise too_large(f"{_MOST_IN_A_TABLE:,} characters in a table")
    headers = sum(map(any, rows[:headers]))
    body = [pair for pair in zip(rows, pages or [0] * len(rows), strict=True) if any(pair[0])]
    depth += 1
    if len(body) > 1 and _is_band(body[0][0]) and not _is_band(body[1][0]):
        title, page = body.pop(0)
        yield Text(title[0], depth, page)
        headers, depth = max(0, headers - 1), depth + 1
    if not 0 < headers < len(body):
        headers = int(len(body) > 1 and _names_columns(body[0][0]))
    head = [row for row, _ in body[:headers]]
    names = [", ".join(filter(None, dict.fromkeys(_at(r, n) for r in head))) for n in range(width)]
    names = [name[:_LONGEST_LABEL].rstrip(":") for name in names]
    banded = False
    for number, (row, page) in enumerate(body[headers:]):
        if _is_band(row):
            yield Text(row[0], depth, page)
            banded = True
        elif not headers:
            # The first row may or may not name the columns, so it stays above the others as it is.
            yield Text(" | ".join(row), depth + banded, page, row[0])
            depth += number == 0
        elif row not in head:
            cells = [f"{n}: {c}" if n else c for n, c in zip(names, row, strict=False) if c]
            yield Text("; ".join(dict.fromkeys(cells)), depth + banded, page, cells[0])


def _at(row: Sequence[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _is_band(row: Sequence[str]) -> bool:
    return len(set(row)) == 1


def _names_columns(row: Sequence[str]) -> bool:
    return len(row) > 2 and all(len(cell) < 60 and not cell[:1].isdigit() for cell in row)
