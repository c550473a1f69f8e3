"""A delimited file's layout, and the slow, careful reader for one that DuckDB can't take."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from medschool.clinic.ehr.loading import text_files
from medschool.clinic.ehr.loading.work import counted, literal
from medschool.data.grids import HEADER_SEARCH_ROWS, SEPARATORS
from medschool.errors import InputError

LONGEST_LINE = 2**26
OFTEN_UNQUOTED = "\t|"
"""With these separators, as in OMOP's vocabularies, `"` may be a character like any other."""
_VALUE = re.compile(r"-?[\d.,]*\d|\d{4}-\d\d-\d\d.*|[0-9a-f]{8}(-[0-9a-f]{4,12}){4}")
Record = tuple[int, list[str]]
"""The line that it starts on, and its cells."""


@dataclass(frozen=True)
class Delimited:
    path: Path
    delimiter: str
    header: list[str]
    header_line: int
    plain: bool
    """Nothing seen so far keeps DuckDB from reading it."""
    crlf: bool = False
    padded: bool = False
    """A space follows each delimiter."""

    def scan(self, paths: Iterable[Path] = ()) -> str:
        """Its rows, or those of files like it, as SQL: in columns c0, c1 and so on, all text."""
        files = ", ".join(map(file_literal, paths or [self.path]))
        columns = {f"c{i}": "VARCHAR" for i in range(len(self.header))}
        compression = "gzip" if text_files.is_gzip(self.path) else "none"
        longest = "" if self.plain else f", max_line_size = {LONGEST_LINE}, parallel = false"
        return f"""read_csv([{files}], columns = {columns}, header = true,
            auto_detect = false, delim = {literal(self.delimiter)}, quote = '"', escape = '"',
            strict_mode = true, hive_partitioning = false,
            compression = '{compression}'{longest})"""

    def rows(self) -> Iterator[Record]:
        """Each has the header's width."""
        width = len(self.header)
        quotes = self.delimiter not in OFTEN_UNQUOTED or self._has_quoted_cells()
        for line, cells in _records(self.path, self.delimiter, quotes=quotes, padded=self.padded):
            if line <= self.header_line or not cells:
                continue
            if len(cells) != width:
                filled = any(cell.strip() for cell in cells)
                if any(cell.strip() for cell in cells[width:]) or (
                    filled and any(self.header[len(cells) :])
                ):
                    raise InputError(
                        f"{self.path}, line {line:,}: the row has {counted(len(cells), 'cell')}, "
                        f"but the header has {width}. Give it one cell a column, with quotes "
                        "around a cell that contains the separator, or remove it."
                    )
                cells = (cells * filled + [""] * width)[:width]
            yield line, cells

    def _has_quoted_cells(self) -> bool:
        whole = re.compile(r'"([^"]|"")*"')
        stray = False
        for line in islice(text_files.lines(self.path), self.header_line, None):
            if line.strip() and line.count(self.delimiter) != len(self.header) - 1:
                return True
            if not stray and '"' in line:
                cells = line.rstrip("\n").split(self.delimiter)
                stray = any(cell[:1] == '"' and not whole.fullmatch(cell) for cell in cells)
        return not stray

    def rewritten(self, path: Path) -> "Delimited":
        """A copy as strict UTF-8 CSV."""
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerow(f"c{i}" for i in range(len(self.header)))
            writer.writerows(cells for _, cells in self.rows())
        return replace(self, path=path, delimiter=",", header_line=1, plain=False, crlf=False)


def file_literal(path: Path) -> str:
    """DuckDB takes any path as a pattern."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path.absolute())))


def read_layout(path: Path) -> Delimited:
    start = list(islice(text_files.lines(path), 4 * HEADER_SEARCH_ROWS))
    if not "".join(start).strip():
        raise InputError(f"{path} is empty. Give it a header row, or remove it.")
    csv.field_size_limit(LONGEST_LINE)
    tried = {separator: _first_records(start, separator) for separator in SEPARATORS}
    delimiter = max(tried, key=lambda separator: _regularity(tried[separator]))
    records = tried[delimiter]
    if not records:
        raise InputError(f"{path} has no header row. Name the columns in its first line.")
    line, cells = records[_header_index(records)]
    header = [cell.strip() for cell in cells]
    named = [cell for cell in header if cell]
    values = [bool(_VALUE.fullmatch(cell)) for cell in named]
    # A wide table has years or days for names, but never in its first column.
    if values[0] or _is_like_the_next(header, records, has_values=any(values)):
        raise InputError(
            f"{path}, line {line}: this looks like data, not a header. Name the columns above it."
        )
    if units := _units_line([record for record in records if record[0] > line]):
        raise InputError(f"{path}, line {units}: this looks like units, not a row. Remove it.")
    padded = len(cells) > 1 and start[line - 1].count(delimiter + " ") >= len(cells) - 1
    head = text_files.head(path, 2**16)
    usual = b"\n" in head and text_files.unicode_encoding(path) == "utf-8-sig"
    plain = usual and line == 1 and not padded
    return Delimited(path, delimiter, header, line, plain, b"\r\n" in head, padded)


def _first_records(start: list[str], delimiter: str) -> list[Record]:
    reader = csv.reader(start, delimiter=delimiter, skipinitialspace=True)
    records, line = [], 1
    for cells in reader:
        remark = line == 1 and start[0].lower().startswith("sep=")
        if any(cell.strip() for cell in cells) and not remark:
            records.append((line, cells))
        line = reader.line_num + 1
    return records


def _width(records: list[Record]) -> int:
    return Counter(len(cells) for _, cells in records).most_common(1)[0][0]


def _header_index(records: list[Record]) -> int:
    """Above the header may be titles, `#` comments, and names for groups of columns."""
    width = max(len(cells) for _, cells in records[:HEADER_SEARCH_ROWS])
    if _width(records) == 1 and len(records[0][1]) == 1 and len(records[-1][1]) == 1:
        return 0
    for index, (_, cells) in enumerate(records[:HEADER_SEARCH_ROWS]):
        comment = cells[0].startswith("#") and len(cells) != _width(records)
        indexed = len(cells) == width == 2 and not cells[0]
        filled = sum(bool(cell.strip()) for cell in cells)
        below = records[index + 1][1] if records[index + 1 :] else [""]
        groups = 2 * filled <= len(cells) and all(re.match(r"\s*[^\W\d]", x) for x in below)
        if (filled > 1 and not comment and not groups) or indexed:
            return index
    return 0


def _regularity(records: list[Record]) -> tuple[bool, float, int]:
    if not records:
        return False, 0, 0
    table = records[_header_index(records) :]
    width = len(table[0][1])
    return width > 1, sum(len(cells) == width for _, cells in table) / len(records), width


def _is_like_the_next(header: list[str], records: list[Record], *, has_values: bool) -> bool:
    """Its words recur below it. One alone may be a flag that is named for its value."""
    below = [cells for _, cells in records[1:] if len(cells) == len(header)]
    below = [cells for cells in below if [cell.strip() for cell in cells] != header]
    recurring = {i for cells in below for i, name in enumerate(header) if name and cells[i] == name}
    if has_values:
        return bool(recurring or re.search(r"\d", header[0]))
    return len(recurring) > max(1, len(header) / 2)


def _units_line(rows: list[Record]) -> int | None:
    """The first row, if it has no id, and words only above columns of numbers."""
    if len(rows) < 3 or rows[0][1][0] or not all(cells[0] for _, cells in rows[1:]):
        return None
    line, units = rows[0]
    for i, unit in enumerate(units):
        below = [cell for _, cells in rows[1:] for cell in cells[i : i + 1] if cell]
        if unit and (_VALUE.fullmatch(unit) or not below or not all(map(_VALUE.fullmatch, below))):
            return None
    return line


def _records(path: Path, delimiter: str, *, quotes: bool, padded: bool) -> Iterator[Record]:
    reader = csv.reader(
        text_files.lines(path),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=padded,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells] if padded else cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line:,}: a quotation mark is not closed where its cell ends. "
            'Put the whole cell in quotes, and write a quote inside it twice ("").'
        ) from None
