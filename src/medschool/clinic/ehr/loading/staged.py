"""A table as first read, with what every cell shows about its column."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from medschool.clinic.ehr.loading import names, shapes
from medschool.clinic.ehr.loading.delimited import Delimited
from medschool.clinic.ehr.loading.guesses import Guess
from medschool.clinic.ehr.loading.parts import TableFiles
from medschool.clinic.ehr.loading.readings import Kind
from medschool.clinic.ehr.loading.shapes import S, Shape
from medschool.clinic.ehr.loading.work import Work, quoted

SAMPLE_ROWS = 2048


@dataclass
class Column:
    name: str
    declared: Kind | None = None
    shapes: Shape = S.NONE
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
    """Its first column has no words, so "Total" there is a spreadsheet's sum and no row."""

    @property
    def sql(self) -> str:
        return quoted(self.files.name)


def observe(work: Work, rows: str, columns: Mapping[str, Column]) -> None:
    """Add the shapes of these rows' cells, each given as SQL, to their columns."""
    listed = [item for item in columns.items() if item[1].declared != "text"]
    if not listed:
        return
    dated = [i for i, (_, column) in enumerate(listed) if may_be_compact(column)]
    shape = shapes.shape_of("x", f"list_contains({dated}::INT[], i)")
    cells = ", ".join(cell for cell, _ in listed)
    found = work.db.execute(f"""
        SELECT i, bit_or({shape}) FROM (
            SELECT i, {shapes.trimmed("cell")} AS x FROM (
                SELECT DISTINCT * FROM (
                    SELECT unnest({list(range(len(listed)))}) AS i, unnest([{cells}]) AS cell
                    FROM {rows})))
        GROUP BY i""")
    for i, bits in found.fetchall():
        listed[i][1].shapes |= Shape(bits)


def may_be_compact(column: Column) -> bool:
    return column.declared == "time" if column.declared else names.is_dated(column.name)


def observe_the_undecided(work: Work, table: Staged) -> None:
    """One word or leading zero settles that a column is text. Others need all their cells seen."""
    for column in table.columns:
        is_text = column.shapes & (S.WORD | S.ZERO_LED | S.LONG) or names.is_code(column.name)
        if not column.guess and not column.typed and (column.declared or not is_text):
            cell = quoted(column.name)
            observe(work, f"(SELECT DISTINCT {cell} FROM {table.sql})", {cell: column})
