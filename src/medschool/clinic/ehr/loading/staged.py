"""A table as first read, with what every cell shows about its column."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from medschool.clinic.ehr.loading import names, shapes
from medschool.clinic.ehr.loading.delimited import Delimited
from medschool.clinic.ehr.loading.parts import TableFiles
from medschool.clinic.ehr.loading.readings import Kind
from medschool.clinic.ehr.loading.shapes import S, Shape
from medschool.clinic.ehr.loading.work import Work, literal, quoted

SAMPLE_ROWS = 50_000
_HIDDEN_BETWEEN_EXTREMES = ("%E+%", '="%', "% ")


@dataclass(frozen=True)
class Guess:
    type: str
    value: str
    fits: str
    """SQL that holds only if `value` is surely what the text means."""
    exact: bool = False
    """The value prints as the very text that it came from."""


@dataclass
class Column:
    name: str
    declared: Kind | None = None
    shapes: Shape = S.NONE
    examples: list[str] = field(default_factory=list)
    marks: set[str] = field(default_factory=set)
    """The `NULLS` in it, and what its dressed numbers have besides digits."""
    guess: Guess | None = None
    unfit: str | None = None
    """SQL for its text in the rows that kept theirs."""
    typed: str | None = None
    """The type that its Parquet file gives it, where that stands."""
    note: str = ""
    spare: bool = False
    """Neither named nor filled, as after a separator at the end of each line."""

    @property
    def stored(self) -> str:
        return self.guess.type if self.guess else self.typed or "VARCHAR"

    @property
    def is_dressed(self) -> bool:
        return bool(self.marks.difference(shapes.NULLS))

    @property
    def seems_numbered(self) -> bool:
        """All its examples have a digit, as codes, ids and results do."""
        return all(re.search(r"\d", cell) or cell in shapes.GAPS for cell in self.examples)

    def add_note(self, note: str) -> None:
        self.note = "; ".join(filter(None, [self.note, note]))


@dataclass
class Staged:
    files: TableFiles
    columns: list[Column]
    layouts: list[Delimited] = field(default_factory=list)
    readable: list[Delimited] = field(default_factory=list)
    """The same files, or their rewritten copies."""
    constants: list[list[str]] = field(default_factory=list)
    """For each file, the values of the last columns, which come from its path."""
    may_have_totals: bool = True
    """Its first column has ids or no words, so "Total" there is a spreadsheet's sum and no row."""

    @property
    def sql(self) -> str:
        return quoted(self.files.name)


def observe_sample(work: Work, rows: str, columns: Mapping[str, Column]) -> None:
    """Of the first rows' cells, the least and greatest of each length show most of their shapes."""
    if not columns:
        return
    odd = ", ".join(f"cell LIKE '{pattern}'" for pattern in _HIDDEN_BETWEEN_EXTREMES)
    work.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE extremes AS SELECT i, unnest([min(cell), max(cell)]) AS cell
        FROM {_cells(f"(FROM {rows} LIMIT {SAMPLE_ROWS})", list(columns))}
        WHERE cell <> '' GROUP BY i, least(strlen(cell), 40), {odd}""")
    listed = list(columns.values())
    for i, cells in work.db.execute("SELECT i, list(cell) FROM extremes GROUP BY i").fetchall():
        listed[i].examples = cells
    _add_shapes(work, "extremes", listed)
    work.db.execute("DROP TABLE temp.extremes")


def observe(work: Work, rows: str, columns: Mapping[str, Column]) -> None:
    """Add the shapes of these rows' cells, each given as SQL, to their columns."""
    if columns:
        cells = f"(SELECT DISTINCT * FROM {_cells(rows, list(columns))})"
        _add_shapes(work, cells, list(columns.values()))


def _cells(rows: str, cells: list[str]) -> str:
    numbers = list(range(len(cells)))
    return f"(SELECT unnest({numbers}) AS i, unnest([{', '.join(cells)}]) AS cell FROM {rows})"


def _add_shapes(work: Work, cells: str, columns: list[Column]) -> None:
    dated = [i for i, column in enumerate(columns) if may_be_compact(column)]
    shape = shapes.shape_of("x", f"list_contains({dated}::INT[], i)")
    mark = rf"""CASE WHEN x IN ({", ".join(map(literal, shapes.NULLS))}) THEN x
        WHEN x <> bare THEN regexp_replace(bare, '\pN', '', 'g') END"""
    found = work.db.execute(f"""
        SELECT i, bit_or({shape}), {mark} AS mark FROM (
            SELECT *, {shapes.undressed("bare")} AS x
            FROM (SELECT i, {shapes.trimmed("cell")} AS bare FROM {cells}))
        GROUP BY i, mark""")
    for i, bits, seen in found.fetchall():
        if columns[i].declared != "text":
            columns[i].shapes |= Shape(bits)
            columns[i].marks |= {seen} - {None}


def may_be_compact(column: Column) -> bool:
    return column.declared == "time" if column.declared else names.is_dated(column.name)


def observe_the_undecided(work: Work, table: Staged) -> None:
    """One word or leading zero settles that a column is text. Others need all their cells seen."""
    for column in table.columns:
        settling = S.WORD | S.ZERO_LED | S.LONG
        if names.is_code(column.name):
            settling |= shapes.NUMBERS
        is_text = column.shapes & settling
        undecided = column.declared != "text" and (column.declared or not is_text)
        if undecided and not column.guess and not column.typed:
            cell = quoted(column.name)
            observe(work, f"(SELECT DISTINCT {cell} FROM {table.sql})", {cell: column})
