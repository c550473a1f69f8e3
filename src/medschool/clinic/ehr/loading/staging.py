"""Reading a table's files into DuckDB, with what every cell shows about its column."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from medschool.clinic.ehr.loading import names, shapes, text_files
from medschool.clinic.ehr.loading.delimited import Delimited, file_literal, read_layout
from medschool.clinic.ehr.loading.guesses import Guess, guess
from medschool.clinic.ehr.loading.readings import Kind, zone_note
from medschool.clinic.ehr.loading.shapes import S, Shape
from medschool.clinic.ehr.loading.sources import TableFiles
from medschool.clinic.ehr.loading.work import INTEGER_TYPES, Work, counted, literal, quoted
from medschool.errors import InputError

SAMPLE_ROWS = 2048
UNFIT = '"cells  as written"'
"""For a row with a cell that misses its guess, a JSON list. No header has a double space."""
_UNREADABLE = (
    duckdb.InvalidInputException,
    duckdb.ConversionException,
    duckdb.NotImplementedException,
)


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

    @property
    def sql(self) -> str:
        return quoted(self.files.name)


def stage(work: Work, files: TableFiles, declared: Mapping[str, Kind | None]) -> Staged:
    if files.format == "parquet":
        try:
            return _stage_parquet(work, files, declared)
        except (duckdb.OperationalError, duckdb.InterruptException):
            raise
        except duckdb.Error:
            raise InputError(
                f"{files.paths[0]} is a damaged Parquet file, or its parts differ in their "
                "types. Export it again."
            ) from None
    layouts = [read_layout(path) for path in files.paths]
    first = layouts[0]
    for layout in layouts:
        if layout.header != first.header:
            raise InputError(
                f"{first.path} and {layout.path} are named as parts of one table, but their "
                "headers differ. Name each file after its table."
            )
        if layout.header_line > 1:
            work.notes.append(f"{layout.path}: the header is on line {layout.header_line}.")
    header = names.distinct(first.header)
    pairs = zip(first.header, header, strict=True)
    if renamed := [new for old, new in pairs if " ".join(old.split()) != new]:
        work.notes.append(f"{first.path}: empty or repeated headers became {', '.join(renamed)}.")
    table = Staged(files, [Column(name, declared.get(name.lower())) for name in header], layouts)
    for layout in layouts:
        _check_gzip(layout.path)
    try:
        table.readable = [one if one.plain else _rewritten(work, one) for one in layouts]
        skipped = _stage_text(work, table)
    except _UNREADABLE:
        # DuckDB's message would quote the row. The careful reader mends the file, or says why not.
        table.readable = [_rewritten(work, one) if one.plain else one for one in table.readable]
        skipped = _stage_text(work, table)
    work.notes.extend(f"{first.path}: left out {counted(n, kind)}." for kind, n in skipped.items())
    return table


def _check_gzip(path: Path) -> None:
    """DuckDB doesn't read gzip's checksum, and takes a file that was cut short for a whole one."""
    if text_files.is_gzip(path):
        with text_files.opened(path) as file:
            while file.read(2**20):
                pass


def _rewritten(work: Work, layout: Delimited) -> Delimited:
    return layout.rewritten(work.folder / f"{len(list(work.folder.glob('*.csv')))}.csv")


def _stage_text(work: Work, table: Staged) -> dict[str, int]:
    cells = {f"c{i}": column for i, column in enumerate(table.columns)}
    sample = f"(FROM {_scan(table)} WHERE skip IS NULL LIMIT {SAMPLE_ROWS})"
    for column in table.columns:
        column.shapes, column.unfit = S.NONE, None
    _observe(work, sample, cells)
    decimal = work.conventions.decimal
    sure = decimal == "point" or table.layouts[0].delimiter == ","
    for cell, column in cells.items():
        points = decimal != "comma" and bool(sure or column.shapes & shapes.POINTED)
        found = guess(column.name, column.shapes, cell, f"v{cell}", work.conventions.zone, points)
        column.guess = None if column.declared == "text" else found
    skipped = read_rows(work, table)
    unfit = {column.unfit: column for column in table.columns if column.unfit}
    _observe(work, f"(FROM {table.sql} WHERE {UNFIT} IS NOT NULL)", unfit)
    _observe_the_undecided(work, table)
    return skipped


def _scan(table: Staged) -> str:
    header = table.layouts[0].header
    blank = " AND ".join(f"(c{i} IS NULL OR c{i} = ' ')" for i in range(len(header)))
    again = " AND ".join(
        f"c{i} IN ({literal(name)}, {literal(chr(0xFEFF) + name)})"
        for i, name in enumerate(header)
        if name
    )
    parts = " UNION ALL ".join(f"FROM {layout.scan()}" for layout in table.readable)
    # In one column alone, the header's word may well be a value.
    repeated = f"WHEN {again} THEN 'repeated header'" if len(header) > 1 else ""
    return f"(SELECT *, CASE WHEN {blank} THEN 'blank row' {repeated} END AS skip FROM ({parts}))"


def read_rows(work: Work, table: Staged) -> dict[str, int]:
    """Fill the table by its columns' guesses. Returns the counts of lines that were no rows."""
    values, fits, kept, selected = ["*"], ["true"], [], []
    for i, column in enumerate(table.columns):
        cell = f"c{i}"
        if column.guess:
            column.unfit = f"({UNFIT} ->> {len(kept)})"
            values.append(f"{column.guess.value} AS v{cell}")
            fits.append(f"({column.guess.fits} OR {cell} IS NULL)")
            kept.append(cell)
            cell = f"v{cell}"
        else:
            column.unfit = None
            if any(layout.crlf for layout in table.readable):
                cell = f"replace({cell}, '\r\n', '\n')"
            if any(layout.delimiter == "\t" for layout in table.readable):
                cell = f"if(contains({cell}, '\t'), error('a quote may have joined rows'), {cell})"
        selected.append(f"{cell} AS {quoted(column.name)}")
    work.db.execute(f"""
        CREATE OR REPLACE TABLE {table.sql} AS SELECT {", ".join(selected)},
            CASE WHEN skip IS NOT NULL THEN skip WHEN {" AND ".join(fits)} THEN NULL
                ELSE json_array({", ".join(kept)})::VARCHAR END AS {UNFIT}
        FROM (SELECT {", ".join(values)} FROM {_scan(table)})""")
    no_rows = f"FROM {table.sql} WHERE {UNFIT} IN ('blank row', 'repeated header')"
    skipped = work.db.execute(
        f"SELECT {UNFIT}, count(*) {no_rows} GROUP BY 1 ORDER BY 1"
    ).fetchall()
    if skipped:
        work.db.execute(f"DELETE {no_rows}")
    if not work.one(f"SELECT 1 FROM {table.sql} WHERE {UNFIT} IS NOT NULL LIMIT 1"):
        for column in table.columns:
            column.unfit = None
    return dict(skipped)


def _observe(work: Work, rows: str, columns: Mapping[str, Column]) -> None:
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


def _observe_the_undecided(work: Work, table: Staged) -> None:
    """One word or leading zero settles that a column is text. Others need all their cells seen."""
    for column in table.columns:
        is_text = column.shapes & (S.WORD | S.ZERO_LED | S.LONG) or names.is_code(column.name)
        if not column.guess and not column.typed and (column.declared or not is_text):
            cell = quoted(column.name)
            _observe(work, f"(SELECT DISTINCT {cell} FROM {table.sql})", {cell: column})


def _stage_parquet(work: Work, files: TableFiles, declared: Mapping[str, Kind | None]) -> Staged:
    paths = ", ".join(map(file_literal, files.paths))
    partitioned = "=" in files.paths[0].parent.name
    scan = f"""read_parquet([{paths}], union_by_name = true, hive_partitioning = {partitioned},
        hive_types_autocast = false)"""
    types = work.types(scan)
    table = Staged(files, [Column(n, declared.get(n.lower())) for n in names.distinct(types)])
    pairs = list(zip(types, table.columns, strict=True))
    texts = {quoted(name): column for name, column in pairs if types[name] == "VARCHAR"}
    _observe(work, f"(FROM {scan} LIMIT {SAMPLE_ROWS})", texts)
    cells = (
        f"{_parquet_cell(work, quoted(name), types[name], column)} AS {quoted(column.name)}"
        for name, column in pairs
    )
    work.db.execute(f"CREATE TABLE {table.sql} AS SELECT {', '.join(cells)} FROM {scan}")
    _observe_the_undecided(work, table)
    for column in texts.values():
        if not column.declared and column.shapes not in shapes.ISO | S.COMPACT_DATE:
            column.typed = "VARCHAR"
    return table


def _parquet_cell(work: Work, cell: str, type_: str, column: Column) -> str:
    """Parquet's types stand, but for codes, keys and dates that were saved as something else."""
    name, floating = column.name, type_ in ("FLOAT", "DOUBLE")
    if type_ == "VARCHAR":
        if not column.declared and column.shapes not in shapes.ISO | S.COMPACT_DATE:
            column.typed = type_
        return f"nullif({cell}, '')"
    if type_ == "TIMESTAMP WITH TIME ZONE":
        cell, type_ = shapes.in_zone(cell, work.conventions.zone), "TIMESTAMP"
        column.note = zone_note(work.conventions)
    elif type_.startswith("TIMESTAMP_"):
        cell, type_ = f"{cell}::TIMESTAMP", "TIMESTAMP"
    elif floating:
        cell = f"CASE WHEN NOT isnan({cell}) THEN {cell} END"
    number = floating or type_ in INTEGER_TYPES
    if floating and names.is_code(name):
        return rf"regexp_replace(({cell})::VARCHAR, '\.0$', '')"
    if column.declared or type_ == "UUID" or (number and names.is_code(name)):
        return f"({cell})::VARCHAR"
    if (type_ in INTEGER_TYPES and names.is_dated(name)) or (floating and names.is_key(name)):
        return f"({cell})::VARCHAR"
    if type_ in INTEGER_TYPES and names.is_key(name):
        cell, type_ = f"{cell}::BIGINT", "BIGINT"
    column.typed = type_
    return cell
