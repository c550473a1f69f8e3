"""In a column that stays text: markers that can only mean a gap, and padding around codes."""

from medschool.clinic.ehr.loading import names, shapes
from medschool.clinic.ehr.loading.staged import Column, Staged
from medschool.clinic.ehr.loading.work import Work, literal, quoted


def tidy_text(work: Work, table: Staged, texts: list[Column]) -> None:
    """Left alone, `NA` would be a diagnosis to count, and `E11 ` would not be `E11`."""
    # Among words, NULL may be a surname. It is a gap if the file's numbers and dates use it so.
    others = (column for column in table.columns if column not in texts)
    nulls = set(shapes.NULLS) & {mark for column in others for mark in column.marks}
    for column in texts:
        cell = quoted(column.name)
        if names.is_code(column.name) or names.is_key(column.name):
            padded = f"starts_with({cell}, ' ') OR ends_with({cell}, ' ')"
            if _change(work, table, cell, f"nullif(trim({cell}), '')", padded):
                column.add_note("spaces around codes removed")
        gap = " OR ".join(f"{cell} = {literal(null)}" for null in nulls)
        if column.seems_numbered and _has_markers_among_numbers(work, table, cell):
            gap = shapes.is_marker(cell)
        if gap and _change(work, table, cell, "NULL", gap):
            column.add_note(shapes.MARKERS_NOTE)


def _change(work: Work, table: Staged, cell: str, value: str, test: str) -> int:
    return int(work.one(f"UPDATE {table.sql} SET {cell} = {value} WHERE {test}"))


def _has_markers_among_numbers(work: Work, table: Staged, cell: str) -> bool:
    marked, digit = shapes.is_marker(cell), rf"regexp_matches({cell}, '\d')"
    if not work.one(f"SELECT 1 FROM {table.sql} WHERE {marked} LIMIT 1"):
        return False
    return bool(work.one(f"SELECT bool_and({digit}) FROM {table.sql} WHERE NOT {marked}"))
