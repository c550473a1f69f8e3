"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from medschool.runs.folder import write_whole

Cell = str | int | float | None
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    write_whole(path, sheet_lines(header, rows))


def sheet_lines(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[str]:
    """All text is quoted, so that no other separator can start a cell inside it."""
    yield "\ufeff"  # without it, Excel takes UTF-8 for the local code page
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for row in chain([header], rows):
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in row])
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
