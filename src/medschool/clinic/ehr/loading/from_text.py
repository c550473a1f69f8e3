"""Reading a table's delimited files into DuckDB."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from uuid import uuid4

import duckdb

from medschool.clinic.ehr.loading import names, text_files
from medschool.clinic.ehr.loading.delimited import OFTEN_UNQUOTED, Delimited, read_layout
from medschool.clinic.ehr.loading.guesses import guess
from medschool.clinic.ehr.loading.parts import SOURCE_FILE, TableFiles
from medschool.clinic.ehr.loading.readings import Kind
from medschool.clinic.ehr.loading.shapes import S
from medschool.clinic.ehr.loading.staged import (
    Column,
    Staged,
    observe,
    observe_sample,
    observe_the_undecided,
)
from medschool.clinic.ehr.loading.work import Work, counted, literal, quoted
from medschool.errors import InputError

UNFIT = '"cells  as written"'
"""For a row with a cell that misses its guess, a JSON list. No header has a double space."""
_TOTALS = ("Total", "TOTAL", "Total:", "Totals", "Grand Total", "Sum")
_UNREADABLE = (
    duckdb.InvalidInputException,
    duckdb.ConversionException,
    duckdb.IOException,
    duckdb.NotImplementedException,
)


def stage_text(work: Work, files: TableFiles, declared: Mapping[str, Kind | None]) -> Staged:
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
    constants = [
        partitions | ({SOURCE_FILE: path.name} if files.numbered and not declared else {})
        for path, partitions in zip(files.paths, files.partitions, strict=True)
    ]
    added = list(dict.fromkeys(key for one in constants for key in one if key not in first.header))
    header = names.distinct(first.header + added)
    table = Staged(files, [Column(name, declared.get(name.lower())) for name in header], layouts)
    table.constants = [[one.get(key, "") for key in added] for one in constants]
    with ThreadPoolExecutor(1) as beside:
        checked = beside.map(_check_gzip, files.paths)
        try:
            table.readable = [one if one.plain else _rewritten(work, one) for one in layouts]
            skipped = _stage(work, table)
        except _UNREADABLE:
            # DuckDB's message would quote the row. The careful reader mends it, or says why not.
            table.readable = [_rewritten(work, one) if one.plain else one for one in table.readable]
            skipped = _stage(work, table)
        list(checked)
    work.notes.extend(f"{first.path}: left out {counted(n, kind)}." for kind, n in skipped.items())
    for given, column in zip(first.header, table.columns, strict=False):
        if not given and not column.shapes:
            column.spare = True
        elif " ".join(given.split()) != column.name:
            column.note = "named anew, as its header is empty or repeated"
    return table


def _check_gzip(path: Path) -> None:
    """DuckDB doesn't read gzip's checksum, and takes a file that was cut short for a whole one."""
    if text_files.is_gzip(path):
        with text_files.opened(path) as file:
            while file.read(2**20):
                pass


def _rewritten(work: Work, layout: Delimited) -> Delimited:
    return layout.rewritten(work.folder / f"{uuid4()}.csv")


def _stage(work: Work, table: Staged) -> dict[str, int]:
    cells = {f"c{i}": column for i, column in enumerate(table.columns)}
    for column in table.columns:
        column.shapes, column.unfit = S.NONE, None
    observe_sample(work, f"{_scan(table)} WHERE skip IS NULL", cells)
    leading = table.columns[0]
    wordless = leading.shapes and S.WORD not in leading.shapes
    ids = names.is_key(leading.name) and leading.seems_numbered
    table.may_have_totals = bool(wordless or ids)
    for cell, column in cells.items():
        column.guess = guess(column, cell, work.conventions, table.layouts[0].delimiter)
    skipped = read_rows(work, table)
    unfit = {column.unfit: column for column in table.columns if column.unfit}
    observe(work, f"(FROM {table.sql} WHERE {UNFIT} IS NOT NULL)", unfit)
    observe_the_undecided(work, table)
    return skipped


def _scan(table: Staged) -> str:
    header = table.layouts[0].header
    blank = " AND ".join(f"(c{i} IS NULL OR c{i} = ' ')" for i in range(len(header)))
    again = " AND ".join(
        f"c{i} IN ({literal(name)}, {literal(chr(0xFEFF) + name)})"
        for i, name in enumerate(header)
        if name
    )
    parts = " UNION ALL ".join(_scans(table))
    # In one column alone, the header's word may well be a value.
    repeated = f"WHEN {again} THEN 'repeated header'" if len(header) > 1 else ""
    total = f"WHEN c0 IN {_TOTALS} THEN 'total row'" if table.may_have_totals else ""
    skip = f"CASE WHEN {blank} THEN 'blank row' {repeated} {total} END"
    return f"(SELECT *, {skip} AS skip FROM ({parts}))"


def _scans(table: Staged) -> Iterator[str]:
    """One for each run of files that are read alike: there may be a file for each patient."""
    files = zip(table.readable, table.constants, strict=True)
    runs = groupby(files, lambda f: (f[0].delimiter, f[0].plain, text_files.is_gzip(f[0].path)))
    for _, run in runs:
        layouts, constants = zip(*run, strict=True)
        added = "".join(
            f", nullif([{', '.join(map(literal, values))}][file_index::INT + 1], '') AS c{i}"
            for i, values in enumerate(zip(*constants, strict=True), len(layouts[0].header))
        )
        yield f"SELECT *{added} FROM {layouts[0].scan([layout.path for layout in layouts])}"


def read_rows(work: Work, table: Staged) -> dict[str, int]:
    """Fill the table by its columns' guesses. Returns the counts of lines that were no rows."""
    values, fits, selected = ["*"], ["true"], []
    kept: list[str] = []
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
            for mark in {layout.delimiter for layout in table.readable} & set(OFTEN_UNQUOTED):
                cell = f"if(contains({cell}, '{mark}'), error('a quote may join rows'), {cell})"
        selected.append(f"{cell} AS {quoted(column.name)}")
    work.db.execute(f"""
        CREATE OR REPLACE TABLE {table.sql} AS SELECT {", ".join(selected)},
            CASE WHEN skip IS NOT NULL THEN skip WHEN {" AND ".join(fits)} THEN NULL
                ELSE json_array({", ".join(kept)})::VARCHAR END AS {UNFIT}
        FROM (SELECT {", ".join(values)} FROM {_scan(table)})""")
    no_rows = f"FROM {table.sql} WHERE {UNFIT} IN ('blank row', 'repeated header', 'total row')"
    skipped = work.db.execute(
        f"SELECT {UNFIT}, count(*) {no_rows} GROUP BY 1 ORDER BY 1"
    ).fetchall()
    if skipped:
        work.db.execute(f"DELETE {no_rows}")
    if not work.one(f"SELECT 1 FROM {table.sql} WHERE {UNFIT} IS NOT NULL LIMIT 1"):
        for column in table.columns:
            column.unfit = None
    return dict(skipped)
