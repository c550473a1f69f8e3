"""`medschool.ehr.load`."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb

from medschool.clinic.ehr.loading.declared import as_declared, note_dangling
from medschool.clinic.ehr.loading.from_parquet import stage_parquet
from medschool.clinic.ehr.loading.from_text import stage_text
from medschool.clinic.ehr.loading.output import check_free, private_folder, publish
from medschool.clinic.ehr.loading.results import Loaded, LoadedTable
from medschool.clinic.ehr.loading.schemas import SchemaFile, first_line
from medschool.clinic.ehr.loading.settling import settle
from medschool.clinic.ehr.loading.sources import Sources, find_sources
from medschool.clinic.ehr.loading.to_duckdb import copy_into_schema, declare_joins
from medschool.clinic.ehr.loading.to_sqlite import write_sqlite
from medschool.clinic.ehr.loading.work import Conventions, Work, connect, interruptible, literal
from medschool.errors import InputError, MedschoolError
from medschool.runs.progress import Reporter

Place = str | os.PathLike[str]
_MACHINE_FAULTS = (
    OSError,
    duckdb.OperationalError,
    duckdb.FatalException,
    sqlite3.OperationalError,
)


def load(
    source: Place,
    out: Place,
    *,
    schema: Place | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    timezone: str | None = None,
    last_year: int | None = None,
    replace: bool = False,
    progress: bool = True,
) -> Loaded:
    """Make a database from CSV, TSV or Parquet tables, FHIR R4 bundles or FHIR NDJSON.

    It is DuckDB, or SQLite if `out` ends in `.sqlite`. See docs/ehr-load.md.
    """
    conventions = Conventions(dates, decimal, timezone, last_year)
    path = _path(out)
    engine = "sqlite" if path.suffix.lower() in (".sqlite", ".sqlite3") else "duckdb"
    check_free(path, replace=replace)
    declared = None
    if schema is not None:
        from medschool.clinic.ehr.loading.schema_parsing import read_schema

        declared = read_schema(_path(schema), engine)
    sources = find_sources(_path(source), declared.tables if declared else ())
    if declared and sources.fhir:
        raise InputError("FHIR becomes tables of a fixed layout. Leave out --schema.")
    with private_folder(path) as folder:
        try:
            with closing(connect(folder / "staged.duckdb")) as db, interruptible(db):
                work = Work(db, folder, conventions, Reporter(progress), sources.notes)
                file, tables = _write(work, _read(work, sources, declared), declared, engine)
        except _MACHINE_FAULTS as error:
            raise MedschoolError(f"Can't make {path}: {first_line(error)}") from None
        publish(file, path, replace=replace)
    return Loaded(path, engine, sorted(tables, key=lambda table: table.name), work.notes)


def _path(place: Place) -> Path:
    return Path(os.path.expanduser(place))  # noqa: PTH111 - Path's raises on an unknown user


def _read(work: Work, sources: Sources, schema: SchemaFile | None) -> list[LoadedTable]:
    zone = work.conventions.timezone
    if zone and not work.one(f"SELECT 1 FROM pg_timezone_names() WHERE name = {literal(zone)}"):
        raise InputError(f"--timezone: {zone} is not a zone. Give a name like America/New_York.")
    staged = []
    with work.reporter.counting("Tables", 0, len(sources.tables)) as advance:
        for files in sources.tables:
            declared = schema.tables.get(files.name) if schema else None
            stage = stage_parquet if files.format == "parquet" else stage_text
            staged.append(stage(work, files, declared.kinds() if declared else {}))
            advance(files.name)
    tables = settle(work, staged)
    if sources.fhir:
        from medschool.clinic.ehr.loading.fhir.storing import load_fhir

        tables += load_fhir(work, sources.fhir, {table.name for table in tables})
        if not tables:
            raise InputError(
                f"{sources.fhir[0]} holds no FHIR resource, alone or in a bundle. Export it again."
            )
    return tables


def _write(
    work: Work, tables: list[LoadedTable], schema: SchemaFile | None, engine: str
) -> tuple[Path, list[LoadedTable]]:
    staged, file = work.folder / "staged.duckdb", work.folder / "loaded"
    if schema:
        tables = as_declared(work, schema, tables)
    note_dangling(work, tables)
    if engine == "sqlite":
        return file, write_sqlite(work, file, schema, tables)
    if not schema:
        declare_joins(work.db, tables)
    work.db.execute("CHECKPOINT")
    work.db.close()
    if not schema:
        return staged, tables
    copy_into_schema(staged, file, schema, tables, work.conventions.zone)
    return file, tables
