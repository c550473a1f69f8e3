"""Rows from delimited text and workbooks, where the header has to be found first."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

from medschool.data.rows import MAX_BYTES, HeaderFinder, Row, Table
from medschool.errors import InputError

SEPARATORS = ",\t;|"
HEADER_SEARCH_ROWS = 50

# A row's place, and its cells. A cell is text, unless a spreadsheet turned it into a date.
_Line = tuple[str, Sequence[object]]


class NoHeaderError(InputError):
    """The file holds no table with the wanted columns."""


def delimited_table(path: Path, text: str, find_header: HeaderFinder) -> Table:
    """The separator is whichever one makes the wanted header appear."""
    csv.field_size_limit(MAX_BYTES)
    for separator in SEPARATORS:
        # The search is lenient, as a wrong separator makes sound quotes look broken.
        head = list(islice(_split(path, text, separator, strict=False), HEADER_SEARCH_ROWS))
        if find_header(_as_text(head)):
            rows = _under_header(_split(path, text, separator, strict=True), find_header)
            return Table("delimited", rows or [])
    raise NoHeaderError(f"{path} has no header row that names the needed columns.")


def _split(path: Path, text: str, separator: str, *, strict: bool) -> Iterator[_Line]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    start = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield f"line {start}", cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start}: a quotation mark is not closed where its cell ends. "
            'Put the whole cell in quotes, and write a quote inside it twice ("").'
        ) from error


def workbook_table(path: Path, content: bytes, find_header: HeaderFinder) -> Table:
    """Read every visible sheet that has the wanted header."""
    table, found = Table("workbook", []), False
    for title, visible, lines in _sheets(path, content):
        rows = _under_header(lines, find_header) if visible else None
        if rows is not None:
            table.rows.extend(rows)
            found = True
        elif lines:
            reason = "has no header with the needed columns" if visible else "is hidden"
            table.notes.append(f"{path}: sheet {title} {reason}, and was left out.")
    if not found:
        raise NoHeaderError(f"{path} has no sheet whose header row names the needed columns.")
    return table


def _sheets(path: Path, content: bytes) -> list[tuple[str, bool, list[_Line]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB. Split it.")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not used
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return [
                (sheet.title, sheet.sheet_state == "visible", list(_sheet_lines(sheet)))
                for sheet in book.worksheets
            ]
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl raises whatever its XML and zip parsers do
        raise InputError(
            f"{path} is a zip file but not a readable XLSX workbook. Save it as XLSX or CSV."
        ) from error


def _sheet_lines(sheet: Any) -> Iterator[_Line]:
    sheet.reset_dimensions()  # some writers record a wrong size, which would drop rows
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_as_displayed(cell) for cell in row]
        if any(str(cell).strip() for cell in cells):
            yield f"sheet {sheet.title}, row {number}", cells


def _as_displayed(cell: Any) -> object:
    """A typed "25%" is stored as 0.25, and the model must see what the author saw."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return value
    if not isinstance(value, int | float):
        from openpyxl.utils.escape import unescape

        return re.sub(r"\r\n?", "\n", unescape(str(value)))
    shape = cell.number_format.split(";")[0]
    literal = "".join(a or b for a, b in re.findall(r'"([^"]*)"|\\(.)', shape))
    shape = re.sub(r'"[^"]*"|\\.|\[[^\]]*\]', "", shape)
    if "?/" in shape:
        return str(Fraction(value).limit_denominator(999))
    if "%" in shape:
        value, literal = value * 100, "%" + literal
    text = f"{value:.15g}"
    if zeros := re.search(r"\.(0+)", shape):
        # Trailing zeros are restored, but digits that the format hides are kept.
        text = max(text, f"{value:.{len(zeros[1])}f}", key=len)
    return text + literal


def _as_text(lines: Iterable[_Line]) -> list[list[str]]:
    return [[str(cell).strip() for cell in cells] for _, cells in lines]


def _under_header(lines: Iterable[_Line], find_header: HeaderFinder) -> list[Row] | None:
    rest = iter(lines)
    head = list(islice(rest, HEADER_SEARCH_ROWS))
    header = find_header(_as_text(head))
    if header is None:
        return None
    start, names = header
    return [
        _named(place, cells, names)
        for place, cells in chain(head[start:], rest)
        if [str(cell).strip() for cell in cells] != list(names)  # joined files repeat the header
    ]


def _named(place: str, cells: Sequence[object], names: Sequence[str]) -> Row:
    if place.startswith("line") and any(str(cell).strip() for cell in cells[len(names) :]):
        return Row(
            place,
            {},
            f"there are more cells than the header's {len(names)} columns. "
            "Put quotes around a cell that contains the separator.",
        )
    values: dict[str, object] = {}
    for name, cell in zip(names, chain(cells, [""] * len(names)), strict=False):
        while name in values:  # a repeated name stays visible to whoever needs that column
            name += " "
        if name.strip():
            values[name] = cell
    return Row(place, values)
