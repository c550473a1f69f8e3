"""Finding the names of facts in a table that may have any columns."""

import re
from collections.abc import Sequence
from statistics import median_low

from medschool.clinic.write.describe.facts import UNITS, key
from medschool.clinic.write.describe.figures import is_unit
from medschool.data.grids import SEPARATORS

_NUMBER = re.compile(r"[<>+-]?[\d.,]+")

Rows = Sequence[Sequence[str]]


def column_names(rows: Rows) -> tuple[int, Sequence[str]] | None:
    """The first row that is no title, and where the data starts. A row of units joins the names."""
    widths = [len(list(filter(None, row))) for row in rows] or [0]
    # A title is narrower than the usual row of data, and at most half as wide as the table.
    widest_title = min(median_low(widths[len(widths) // 2 :]) - 1, max(widths) // 2)
    for number, row in enumerate(rows):
        cells, below = list(filter(None, row)), rows[number + 1 :]
        if _is_title(cells, widest_title):
            continue
        if any(map(_NUMBER.fullmatch, cells)) or _is_split_wrongly(cells, below):
            return None
        if below and _gives_units(row, below[0]):
            units = dict(enumerate(unit.strip("()") for unit in below[0]))
            return number + 2, [
                f"{name} ({units[n]})" if name and units.get(n) else name
                for n, name in enumerate(row)
            ]
        return number + 1, row
    return None


def _is_title(cells: Sequence[str], widest: int) -> bool:
    """Such as a hospital's name, or "Printed:" and a date."""
    if len(cells) <= max(1, widest):
        return True
    return cells[0].endswith(":") and not cells[1].endswith(":")


def _gives_units(names: Sequence[str], row: Sequence[str]) -> bool:
    """Sex and side, "F,L", are no units, nor is a test "Mg" that has no result beside its unit."""
    if any(key(name) in UNITS for name in names) or max(map(len, row), default=0) < 2:
        return False
    return all(map(is_unit, filter(None, row)))


def _is_split_wrongly(cells: Sequence[str], below: Rows) -> bool:
    """Another separator in the header shows it, and so do lines that stayed in one piece."""
    if any(separator in cell for cell in cells for separator in SEPARATORS.replace(",", "")):
        return True
    unsplit = [len(row) == 1 and any(s in row[0] for s in SEPARATORS) for row in below]
    return any(unsplit[:1]) or 2 * sum(unsplit) > len(unsplit)
