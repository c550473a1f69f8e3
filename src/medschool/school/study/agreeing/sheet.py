"""The wanted columns of a ratings file. Each distinct cell is kept, and later read, only once."""

import json
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from medschool.data.cells import loose, tidy
from medschool.data.grids import NoHeaderError
from medschool.data.rows import Row, broken_rows
from medschool.data.tables import read_table
from medschool.errors import InputError
from medschool.report.text import printable
from medschool.stats.resampling import Integers

FORMULA_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
# Not NA or Nan, which may be a rater's initials or name.
_NO_ID = {"", "nan", "NaN", "n/a", "N/A", "null", "NULL", *FORMULA_ERRORS}
_NAMES_SHOWN = 40
LONGEST_NAME = 60
"""Anything longer may be a patient's text, and is never shown."""


@dataclass(frozen=True)
class Column:
    texts: list[str]
    codes: Integers
    """Each row's place in `texts`."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Column":
        places: dict[str, int] = {}
        codes = [places.setdefault(cell, len(places)) for cell in cells]
        return cls(list(places), np.array(codes, dtype=np.int64))

    def renamed(self, texts: Sequence[str]) -> "Column":
        """With a new text for each of its own. Those that are now equal become one."""
        merged = Column.of(texts)
        return Column(merged.texts, merged.codes[self.codes])

    def blank(self) -> NDArray[np.bool_]:
        return np.array([text in _NO_ID for text in self.texts])[self.codes]

    def at(self, rows: Integers) -> "Column":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Column([self.texts[code] for code in used.tolist()], codes)


class Sheet:
    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        self.path = path
        likeliest: Sequence[str] = ()

        def likeness(row: Sequence[str]) -> tuple[int, bool]:
            return sum(bool(_matches(name, row)) for name in wanted), sum(map(bool, row)) > 1

        def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, Sequence[str]] | None:
            nonlocal likeliest
            for number, row in enumerate(rows):
                if likeness(row)[0] == len(wanted):
                    return number + 1, row
            likeliest = max([likeliest, *rows], key=likeness)
            return None

        try:
            table = read_table(path, find_header)
        except NoHeaderError:
            raise _lacking(path, wanted, likeliest) from None
        # A workbook's only problem is a picture, which does no harm beside a rating.
        problems = [(row, row.problem) for row in table.rows if row.problem]
        if problems and table.format != "workbook":
            raise broken_rows(path, problems)
        if not table.rows:
            raise InputError(f"{path} has no rows of ratings.")
        self.rows, self.notes = table.rows, table.notes
        self._layouts = dict.fromkeys(tuple(row.values) for row in table.rows)
        self.names = list(dict.fromkeys(chain.from_iterable(self._layouts)))
        if not all(_matches(name, self.names) for name in wanted):
            raise _lacking(path, wanted, self.names)

    def column(self, name: str) -> Column:
        """Sheets, or JSON's rows, may each spell the name in their own way."""
        spellings = self.spellings(name)
        if any(len(spellings.intersection(layout)) > 1 for layout in self._layouts):
            raise InputError(f"{self.path} has two columns named {printable(name)}. Rename one.")
        first, *others = spellings
        cells = [row.values.get(first) for row in self.rows]
        for other in others:
            cells = [row.values.get(other, cells[n]) for n, row in enumerate(self.rows)]
        column = Column.of([cell if isinstance(cell, str) else _text(cell) for cell in cells])
        return column.renamed([tidy(text) for text in column.texts])

    def spellings(self, name: str) -> set[str]:
        found = _matches(name, self.names)
        if any(len(found.intersection(layout)) > 1 for layout in self._layouts):
            return {each for each in found if each.strip() == name.strip()} or found
        return found

    def broken(self, rows: Integers, problem: str) -> InputError:
        return broken_rows(self.path, [(row, problem) for row in self.at(rows)])

    def at(self, rows: Integers) -> list[Row]:
        return [self.rows[row] for row in rows.tolist()]


def folded(text: str) -> str:
    """Without what differs between keyboards and hands: case, spaces, the form of an accent."""
    return loose(unicodedata.normalize("NFKC", text))


def _text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


def _matches(name: str, names: Collection[str]) -> set[str]:
    plain = _plain(name)
    return {each for each in names if _plain(each) == plain}


def _plain(name: str) -> str:
    return folded(tidy(name).replace("_", " "))


def _lacking(path: Path, wanted: Sequence[str], names: Sequence[str]) -> InputError:
    absent = [printable(name) for name in dict.fromkeys(wanted) if not _matches(name, names)]
    shown = [printable(name) if len(name) <= LONGEST_NAME else "…" for name in names if name]
    more = f" and {len(shown) - _NAMES_SHOWN:,} more" if len(shown) > _NAMES_SHOWN else ""
    return InputError(
        f"{path} has no column named {' or '.join(absent)}. Its columns are: "
        f"{', '.join(shown[:_NAMES_SHOWN])}{more}. A row should hold one rater's rating of one "
        "item. If each rater has a column, give --wide, and --rating for each."
    )
