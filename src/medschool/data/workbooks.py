"""An XLSX workbook's cells as their author saw them, which is not always as they are stored."""

import datetime
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape

from medschool.data.rows import MAX_BYTES, Line
from medschool.errors import InputError

_SHIFTED = {
    "superscript": str.maketrans("0123456789+-−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾"),
    "subscript": str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"),
}
# The Symbol font draws "m" as µ: a thousandfold difference in a dose.
_SYMBOL_FONT = str.maketrans("abgdeklmtD£³", "αβγδεκλµτΔ≤≥")
_PICTURE = (
    "this question has a picture in the sheet, which can't be read. Save it as a file, and name "
    'that in a column "image".'
)


@dataclass(frozen=True)
class Sheet:
    title: str
    visible: bool
    lines: list[Line]
    hidden_rows: int

    def hidden_rows_note(self, path: Path) -> Iterator[str]:
        if self.hidden_rows:  # a filter hides rows too, so they can't be taken as retired
            yield (
                f"{path}: sheet {self.title} has {self.hidden_rows:,} hidden rows, which are "
                "read like the others. Delete any that should not count."
            )


def read_sheets(path: Path, content: bytes) -> list[Sheet]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB. Split it.")
        with warnings.catch_warnings(action="ignore"):  # about features that are not used
            book = openpyxl.load_workbook(io.BytesIO(content), data_only=True, rich_text=True)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl raises whatever its XML and zip parsers do
        raise InputError(
            f"{path} is a zip file but not a readable XLSX workbook. Save it as XLSX or CSV."
        ) from error
    return [
        Sheet(s.title, s.sheet_state == "visible", list(_lines(s)), _hidden_rows(s))
        for s in book.worksheets
    ]


def _hidden_rows(sheet: Any) -> int:
    filled = {row for (row, _), cell in sheet._cells.items() if cell.value is not None}
    return sum(size.hidden for row, size in sheet.row_dimensions.items() if row in filled)


def _lines(sheet: Any) -> Iterator[Line]:
    rows: dict[int, dict[int, object]] = defaultdict(dict)
    # `iter_rows` would visit every empty cell up to the farthest one that was ever formatted.
    for (row, column), cell in sheet._cells.items():
        if cell.value is not None and str(shown := _as_displayed(cell)).strip():
            rows[row][column] = shown
    # A vignette merged down several questions belongs to each, but is stored in the first only.
    for merged in sheet.merged_cells.ranges:
        if value := rows.get(merged.min_row, {}).get(merged.min_col):
            for row in range(merged.min_row + 1, merged.max_row + 1):
                if row in rows:
                    rows[row][merged.min_col] = value
    pictured = {
        image.anchor._from.row + 1 for image in sheet._images if hasattr(image.anchor, "_from")
    }
    for row, cells in sorted(rows.items()):
        values = [cells.get(column, "") for column in range(1, max(cells) + 1)]
        yield Line(f"sheet {sheet.title}, row {row}", values, _PICTURE if row in pictured else None)


def _as_displayed(cell: Any) -> object:
    value = cell.value
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return value
    if isinstance(value, CellRichText):
        return unescape("".join(map(_styled_run, value)))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return unescape(str(value))
    return _formatted_number(value, cell.number_format)


def _styled_run(run: Any) -> str:
    """Without its superscript, 10⁹ would read 109."""
    text, font = str(run), getattr(run, "font", None)
    if font is None:
        return text
    if font.strike:
        return ""
    text = text.translate(_SYMBOL_FONT) if font.rFont == "Symbol" else text
    return text.translate(_SHIFTED.get(font.vertAlign, {}))


def _formatted_number(value: float, number_format: str) -> str:
    """A typed "25%" is stored as 0.25."""
    shape = number_format.split(";")[0]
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
