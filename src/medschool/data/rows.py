"""What a file holds once it is parsed, before its columns mean anything."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from medschool.data.question import PictureFile
from medschool.errors import InputError

MAX_BYTES = 512 << 20
PROBLEMS_SHOWN = 10

HeaderFinder = Callable[[Sequence[Sequence[str]]], tuple[int, Sequence[str]] | None]


class RowError(Exception):
    """What to change in one row. The reader adds the file and line."""


class BrokenRowsError(InputError):
    def __init__(self, message: str, places: Collection[str] = ()) -> None:
        super().__init__(message)
        self.places = places


class Line(NamedTuple):
    """A row of a sheet or of delimited text. A cell is text, unless it is stored as a date."""

    place: str
    cells: Sequence[object]
    problem: str | None = None


@dataclass(frozen=True)
class Row:
    place: str
    """Where a person finds it: "line 12", or "sheet Renal, row 4"."""
    values: Mapping[str, object]
    problem: str | None = None
    """Why the row could not be parsed, if so."""
    unnamed: tuple[object, ...] = ()
    """Its filled cells that have no header above them."""
    pictures: tuple[PictureFile, ...] = ()


@dataclass(frozen=True)
class Table:
    format: Literal["delimited", "workbook", "json", "parquet", "xml", "list"]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


def broken_rows(path: Path, problems: Sequence[tuple[Row, str]]) -> InputError:
    """One error for all of a file's broken rows, so that one round of edits mends them."""
    places = {row.place for row, _ in problems}
    if len(problems) > PROBLEMS_SHOWN and len({problem for _, problem in problems}) == 1:
        row, problem = problems[0]
        return BrokenRowsError(
            f"{path}, {row.place} and {len(problems) - 1:,} more rows: {problem}", places
        )
    lines = [f"{path}, {row.place}: {problem}" for row, problem in problems[:PROBLEMS_SHOWN]]
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(f"… and {len(problems) - PROBLEMS_SHOWN:,} more broken rows.")
    return BrokenRowsError("\n".join(lines), places)
