"""Rows from delimited text and workbooks, where the header has to be found first."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

from medschool.data.rows import MAX_BYTES, HeaderFinder, Line, Row, Table
from medschool.errors import InputError

SEPARATORS = ",\t;|"
HEADER_SEARCH_ROWS = 50
_TOO_MANY_CELLS = (
    "there are more cells than the header has columns. "
    "Put quotes around a cell that contains the separator."
)
_OPEN_QUOTE = (
    "a quotation mark is not closed where its cell ends. "
    'Put the whole cell in quotes, and write a quote inside it twice ("").'
)


class NoHeaderError(InputError):
    """The file holds no table with the wanted columns."""


def delimited_table(path: Path, text: str, find_header: HeaderFinder) -> Table:
    """The separator is whichever one makes the wanted header appear."""
    csv.field_size_limit(MAX_BYTES)
    for separator in SEPARATORS:
        # The search is lenient, as a wrong separator makes sound quotes look broken.
        head = islice(_split(text, separator, strict=False), HEADER_SEARCH_ROWS)
        if find_header(list(map(_as_text, head))):
            lines = _split(text, separator, strict=True)
            # Only an open quote above the header can hide it from the strict reading.
            rows = _under_header(lines, find_header, _TOO_MANY_CELLS)
            unclosed = [Row("above the header", {}, _OPEN_QUOTE)]
            return Table("delimited", unclosed if rows is None else rows)
    raise NoHeaderError(f"{path} has no header row that names the needed columns.")


def _split(text: str, separator: str, *, strict: bool) -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    start = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield Line(f"line {start}", cells)
            start = reader.line_num + 1
    except csv.Error:  # where the later rows begin is anyone's guess
        yield Line(f"line {start}", [], _OPEN_QUOTE)


def workbook_table(path: Path, content: bytes, find_header: HeaderFinder) -> Table:
    """Read every visible sheet that has the wanted header."""
    from medschool.data.workbooks import read_sheets

    table, found = Table("workbook", []), False
    for sheet in read_sheets(path, content):
        # A remark beside the table shifts nothing, unlike an extra cell in delimited text.
        rows = _under_header(sheet.lines, find_header, None) if sheet.visible else None
        if rows is not None:
            table.rows.extend(rows)
            found = True
            table.notes.extend(sheet.hidden_rows_note(path))
        elif sheet.lines:
            reason = "has no header with the needed columns" if sheet.visible else "is hidden"
            table.notes.append(f"{path}: sheet {sheet.title} {reason}, and was left out.")
    if not found:
        raise NoHeaderError(f"{path} has no sheet whose header row names the needed columns.")
    return table


def _as_text(line: Line) -> list[str]:
    return [str(cell).strip() for cell in line.cells]


def _under_header(
    lines: Iterable[Line], find_header: HeaderFinder, too_wide: str | None
) -> list[Row] | None:
    rest = iter(lines)
    head = list(islice(rest, HEADER_SEARCH_ROWS))
    header = find_header(list(map(_as_text, head)))
    if header is None:
        return None
    start, names = header
    rows = []
    for line in chain(head[start:], rest):
        cells = _as_text(line)
        if cells != list(names):  # joined files repeat the header
            problem = line.problem or (too_wide if any(cells[len(names) :]) else None)
            pairs = zip(cells, chain(names, repeat("")), strict=False)
            unnamed = tuple(cell for cell, name in pairs if cell and not name)
            rows.append(Row(line.place, _named(line.cells, names), problem, unnamed))
    return rows


def _named(cells: Sequence[object], names: Sequence[str]) -> dict[str, object]:
    values: dict[str, object] = {}
    for name, cell in zip(names, chain(cells, repeat("")), strict=False):
        while name in values:  # a repeated name stays visible to whoever needs that column
            name += " "
        if name.strip():
            values[name] = cell
    return values
