"""In a column that stays text: what an export added, and would spoil a count or a comparison."""

import re

from medschool.clinic.ehr.loading import names, shapes, text_files
from medschool.clinic.ehr.loading.delimited import Delimited
from medschool.clinic.ehr.loading.staged import Column, Staged
from medschool.clinic.ehr.loading.work import Work, literal, quoted

_FORMULA = '="([^"]*)"'
_CLOCK = r"\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?"


def tidy_text(work: Work, table: Staged, texts: list[Column]) -> None:
    """Left alone, `NA` would be a diagnosis to count, and `E11 ` would not be `E11`."""
    # Among words, NULL may be a surname. It is a gap if the file's numbers and dates use it so.
    others = (column for column in table.columns if column not in texts)
    nulls = set(shapes.NULLS) & {mark for column in others for mark in column.marks}
    if all(map(_has_bare_gaps, table.layouts)):
        nulls.add("NA")
    for column in texts:
        cell = quoted(column.name)
        # A column that a schema declares as text is rewritten only as a code or key.
        examples = [] if column.declared else column.examples
        if any(re.fullmatch(_FORMULA, example) for example in examples):
            inner = f"nullif(regexp_extract({cell}, '{_FORMULA}', 1), '')"
            _change(work, table, cell, inner, shapes.matches(cell, _FORMULA))
            column.add_note('="…" around values removed')
        is_padded = any(example != example.strip(" ") for example in examples)
        if is_padded or names.is_code(column.name) or names.is_key(column.name):
            padded = f"starts_with({cell}, ' ') OR ends_with({cell}, ' ')"
            if _change(work, table, cell, f"nullif(trim({cell}), '')", padded):
                column.add_note("spaces around values removed")
        if _are_unsorted_clocks(column.name, examples):
            _change(work, table, cell, _sortable_clock(cell), shapes.matches(cell, _CLOCK))
            column.add_note("times of day written as 08:30 and 13:05")
        gap = " OR ".join(f"{cell} = {literal(null)}" for null in nulls)
        if column.seems_numbered and _has_markers_among_numbers(work, table, cell):
            gap = shapes.is_marker(cell)
        if gap and _change(work, table, cell, "NULL", gap):
            column.add_note(shapes.MARKERS_NOTE)


def _has_bare_gaps(layout: Delimited) -> bool:
    """R puts all text in quotes, so that a bare NA is a gap and "NA" is sodium."""
    start = text_files.head(layout.path, 2**16).rpartition(b"\n")[0]
    words = set(re.findall(rb"\b[A-Za-z]+\b", re.sub(rb'"[^"]*("|$)', b"", start)))
    if words - {b"TRUE", b"FALSE", b"NaN", b"Inf"} != {b"NA"}:
        return False
    return not any('"NA"' in line for line in text_files.lines(layout.path))


def _are_unsorted_clocks(name: str, examples: list[str]) -> bool:
    """As text, 8:30 comes after 18:00. Without AM or a telling name, 1:40 may be a titre."""
    cells = [cell.strip().upper() for cell in examples if cell not in shapes.GAPS]
    if not all(re.fullmatch(_CLOCK, cell) for cell in cells):
        return False
    timed = any(word.endswith("time") for word in names.words(name))
    return any(cell.endswith("M") or (timed and cell[1] == ":") for cell in cells)


def _sortable_clock(cell: str) -> str:
    hour, half = f"split_part({cell}, ':', 1)::INT", f"upper(right({cell}, 2))"
    of_day = f"if({half} IN ('AM', 'PM'), {hour} % 12 + if({half} = 'PM', 12, 0), {hour})"
    return rf"printf('%02d', {of_day}) || regexp_extract({cell}, '(:\d\d)+')"


def _change(work: Work, table: Staged, cell: str, value: str, test: str) -> int:
    return int(work.one(f"UPDATE {table.sql} SET {cell} = {value} WHERE {test}"))


def _has_markers_among_numbers(work: Work, table: Staged, cell: str) -> bool:
    marked, digit = shapes.is_marker(cell), rf"regexp_matches({cell}, '\d')"
    if not work.one(f"SELECT 1 FROM {table.sql} WHERE {marked} LIMIT 1"):
        return False
    return bool(work.one(f"SELECT bool_and({digit}) FROM {table.sql} WHERE NOT {marked}"))
