"""Giving staged columns their final types, alike wherever tables share a key."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from medschool.clinic.ehr.loading import names, shapes
from medschool.clinic.ehr.loading.from_text import UNFIT, read_rows
from medschool.clinic.ehr.loading.readings import (
    Evidence,
    Reading,
    UnreadableError,
    decide,
)
from medschool.clinic.ehr.loading.repeats import drop_sum_row, refuse_snapshots
from medschool.clinic.ehr.loading.results import LoadedTable
from medschool.clinic.ehr.loading.shapes import S
from medschool.clinic.ehr.loading.staged import Column, Staged, may_be_compact
from medschool.clinic.ehr.loading.tidying import tidy_text
from medschool.clinic.ehr.loading.work import Work, quoted
from medschool.errors import InputError

_DIGITS = S.INTEGER | S.WHOLE | S.ZERO_LED | S.LONG | S.MISSING


@dataclass
class _Choice:
    table: Staged
    column: Column
    reading: Reading


def settle(work: Work, tables: list[Staged]) -> list[LoadedTable]:
    choices = [list(_choose(work, table)) for table in tables]
    for group in _sharing([choice for some in choices for choice in some]):
        _make_alike(group)
    return [_apply(work, table, some) for table, some in zip(tables, choices, strict=True)]


def _choose(work: Work, table: Staged) -> Iterator[_Choice]:
    in_file = S.NONE
    for column in table.columns:
        if column.shapes in shapes.NUMBERS | shapes.TIMES | S.MISSING and not names.is_code(
            column.name
        ):
            in_file |= column.shapes
    evidence = Evidence(
        work.conventions, table.layouts[0].delimiter if table.layouts else ",", in_file
    )
    for column in table.columns:
        if column.typed:
            yield _Choice(table, column, Reading(column.typed))
            continue
        try:
            reading = decide(column.name, column.shapes, evidence, column.declared)
        except UnreadableError as error:
            shape = shapes.shape_of("{x}", str(may_be_compact(column)))
            raise _refusal(
                work, table, column, f"({shape}) & {error.shapes.value} > 0", str(error)
            ) from None
        reading = _with_currency(table, column, reading)
        if column.declared and (reading.type == "BOOLEAN" or column.shapes & (S.LONG | S.ZERO_LED)):
            _refuse_losses(work, table, column, reading)
        yield _Choice(table, column, reading)


def _with_currency(table: Staged, column: Column, reading: Reading) -> Reading:
    """A sign that all amounts share can go. Two that differ are part of the values."""
    signs = set(shapes.CURRENCIES) & set("".join(column.marks))
    if not signs or not reading.convert:
        return reading
    if len(signs) == 1:
        column.add_note(f"amounts in {signs.pop()}")
        return reading
    if column.declared:
        raise InputError(
            f"{table.files.paths[0]}, column {column.name}: its amounts are in several "
            "currencies. Declare the column as TEXT."
        )
    return Reading("VARCHAR", note="kept as text: its amounts are in several currencies")


def _refuse_losses(work: Work, table: Staged, column: Column, reading: Reading) -> None:
    """These shapes don't tell if a value fits the type that the schema declares."""
    if reading.convert is None:
        return
    lost = f"{reading.convert('{x}')} IS NULL"
    if reading.type == "BIGINT":
        lost += " OR " + shapes.matches("{x}", r".*\.\d*[1-9]\d*")
    test = f"{{x}} <> '' AND {{x}} NOT IN {shapes.MARKERS} AND ({lost})"
    if _first(work, table, column, test):
        problem = "its type in the schema can't hold this value. Declare the column as TEXT."
        raise _refusal(work, table, column, test, problem)


def _first(work: Work, table: Staged, column: Column, test: str) -> tuple[Any, ...] | None:
    """The text and row of the first cell `{x}` that passes `test`."""
    if column.guess:
        column.guess = None
        read_rows(work, table)
    cell = quoted(column.name)
    return work.db.execute(f"""
        SELECT cell, number FROM (
            SELECT *, {shapes.undressed(shapes.trimmed("cell"))} AS x
            FROM (SELECT {cell}, min(rowid) FROM {table.sql} GROUP BY 1) cells(cell, number))
        WHERE {test.replace("{x}", "x")} ORDER BY number LIMIT 1""").fetchone()


def _refusal(work: Work, table: Staged, column: Column, test: str, problem: str) -> InputError:
    """Point to a cell by its line, and never by its value."""
    value, row = _first(work, table, column, test) or (None, 0)
    index = table.columns.index(column)
    places = (
        f"{layout.path}, line {line:,}"
        for layout in table.layouts
        for line, cells in layout.rows()
        if cells[index : index + 1] == [value]
    )
    place = next(places, f"{table.files.paths[0]}, row {row + 1:,}")
    return InputError(f"{place}, column {column.name}: {problem}")


def _sharing(choices: list[_Choice]) -> Iterator[list[_Choice]]:
    """Columns that may be joined: those of one key, and those of one name that hold digits."""
    subjects = [names.subject(c.table.files.name, c.column.name) for c in choices]
    keys = {s for s, c in zip(subjects, choices, strict=True) if names.is_key(c.column.name)}
    groups: dict[str, list[_Choice]] = defaultdict(list)
    for subject, choice in zip(subjects, choices, strict=True):
        if names.is_key(choice.column.name):
            # `admit_provider_id` is a `provider_id`.
            parts = subject.split("_")
            endings = ("_".join(parts[i:]) for i in reversed(range(len(parts))))
            groups[next(ending for ending in endings if ending in keys)].append(choice)
        elif choice.column.shapes in _DIGITS:
            groups[subject].append(choice)
    for subject, group in groups.items():
        if subject in keys or any(c.column.shapes & (S.ZERO_LED | S.LONG) for c in group):
            yield group


def _make_alike(group: list[_Choice]) -> None:
    def is_empty(choice: _Choice) -> bool:
        column = choice.column
        return not (column.shapes or column.typed or column.declared or names.is_code(column.name))

    filled = [choice for choice in group if not is_empty(choice)]
    text = next((choice for choice in filled if choice.reading.type == "VARCHAR"), None)
    for choice in group:
        column = choice.column
        if is_empty(choice) and filled:
            choice.reading = Reading((text or filled[0]).reading.type, lambda _: "NULL")
        elif text and choice.reading.type.endswith(("INT", "INTEGER")) and not column.declared:
            note = f"kept as text, as {text.table.files.name}.{text.column.name} is"
            whole = None if column.shapes in S.INTEGER else _digits
            choice.reading = Reading("VARCHAR", whole, note)


def _digits(cell: str) -> str:
    return (
        f"CASE WHEN {cell} NOT IN {shapes.MARKERS} THEN nullif(split_part({cell}, '.', 1), '') END"
    )


def _needs_its_text(choice: _Choice) -> bool:
    """1.50 can't be had back from 1.5, nor the number 20240131 from a date."""
    guess, reading = choice.column.guess, choice.reading
    if not guess or guess.exact:
        return False
    return not reading.convert or (guess.type == "DATE" and reading.type in ("BIGINT", "DOUBLE"))


def _apply(work: Work, table: Staged, choices: list[_Choice]) -> LoadedTable:
    if lost := [choice.column for choice in choices if _needs_its_text(choice)]:
        for column in lost:
            column.guess = None
        read_rows(work, table)
    for choice in choices:
        _convert(work, table, choice.column, choice.reading)
        choice.column.add_note(choice.reading.note)
    if table.layouts:
        tidy_text(work, table, [c.column for c in choices if c.reading.type == "VARCHAR"])
    spare = [quoted(column.name) for column in table.columns if column.spare]
    for name in spare + [UNFIT] * bool(table.layouts):
        work.db.execute(f"ALTER TABLE {table.sql} DROP {name}")
    if table.layouts:
        drop_sum_row(work, table)
    refuse_snapshots(work, table)
    notes = {column.name: column.note for column in table.columns if column.note}
    rows = work.one(f"SELECT count(*) FROM {table.sql}")
    return LoadedTable(table.files.name, rows, work.types(table.sql), decisions=notes)


def _convert(work: Work, table: Staged, column: Column, reading: Reading) -> None:
    def value(text: str) -> str:
        if not reading.convert:
            return text
        cell = shapes.trimmed(text)
        if column.is_dressed:
            cell = shapes.undressed(cell)
        return f"CASE WHEN {cell} NOT IN {shapes.MARKERS} THEN {reading.convert(cell)} END"

    name, is_text = quoted(column.name), column.stored == "VARCHAR"
    if reading.type != column.stored or (is_text and reading.convert):
        using = f"USING {value(name)}" if is_text else ""
        work.db.execute(f"ALTER TABLE {table.sql} ALTER {name} TYPE {reading.type} {using}")
    if column.unfit:
        work.db.execute(
            f"UPDATE {table.sql} SET {name} = {value(column.unfit)} WHERE {UNFIT} IS NOT NULL"
        )
