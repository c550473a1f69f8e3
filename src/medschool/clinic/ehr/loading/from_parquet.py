"""Reading a table's Parquet files into DuckDB."""

from collections.abc import Mapping

import duckdb

from medschool.clinic.ehr.loading import names, shapes
from medschool.clinic.ehr.loading.delimited import file_literal
from medschool.clinic.ehr.loading.parts import SOURCE_FILE, TableFiles
from medschool.clinic.ehr.loading.readings import Kind, zone_note
from medschool.clinic.ehr.loading.shapes import S
from medschool.clinic.ehr.loading.staged import (
    Column,
    Staged,
    observe_sample,
    observe_the_undecided,
)
from medschool.clinic.ehr.loading.work import INTEGER_TYPES, Work, quoted
from medschool.errors import InputError

_ZONED = "TIMESTAMP WITH TIME ZONE"


def stage_parquet(work: Work, files: TableFiles, declared: Mapping[str, Kind | None]) -> Staged:
    try:
        return _stage(work, files, declared)
    except (duckdb.OperationalError, duckdb.InterruptException):
        raise
    except duckdb.Error:
        raise InputError(
            f"{files.paths[0]} is a damaged Parquet file, or its parts differ in their "
            "types. Export it again."
        ) from None


def _stage(work: Work, files: TableFiles, declared: Mapping[str, Kind | None]) -> Staged:
    paths = ", ".join(map(file_literal, files.paths))
    partitioned = bool(files.partitions[0])
    scan = f"""read_parquet([{paths}], union_by_name = true, hive_partitioning = {partitioned},
        hive_types_autocast = false)"""
    if files.numbered and not declared and SOURCE_FILE not in work.types(scan):
        scan = f"(SELECT *, parse_filename(filename) AS {SOURCE_FILE} FROM {scan})"
    types = work.types(scan)
    if len(files.paths) > 1:
        _refuse_merged_types(work, files, types)
    table = Staged(files, [Column(n, declared.get(n.lower())) for n in names.distinct(types)])
    pairs = list(zip(types, table.columns, strict=True))
    texts = {quoted(name): column for name, column in pairs if types[name] == "VARCHAR"}
    observe_sample(work, scan, texts)
    cells = (
        f"{_parquet_cell(work, quoted(name), types[name], column)} AS {quoted(column.name)}"
        for name, column in pairs
    )
    work.db.execute(f"CREATE TABLE {table.sql} AS SELECT {', '.join(cells)} FROM {scan}")
    observe_the_undecided(work, table)
    for column in texts.values():
        if not column.declared and column.shapes not in shapes.ISO | S.COMPACT_DATE:
            column.typed = "VARCHAR"
    return table


def _refuse_merged_types(work: Work, files: TableFiles, merged: dict[str, str]) -> None:
    """One type for all parts could round a long id, or take a local time for UTC."""
    for path in files.paths:
        part = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
        for name, own in work.types(part).items():
            cell, type_ = quoted(name), merged.get(name, own)
            if type_ == own:
                continue
            back = f"try_cast({cell}::{type_} AS {own})"
            lost = f"{cell} IS NOT NULL" if type_ == _ZONED else f"{back} IS DISTINCT FROM {cell}"
            if work.one(f"SELECT 1 FROM {part} WHERE {lost} LIMIT 1"):
                raise InputError(
                    f"{path}, column {name}: it is {own} here and {type_} in another part, "
                    "which would change its values. Export all parts with one type."
                )


def _parquet_cell(work: Work, cell: str, type_: str, column: Column) -> str:
    """Parquet's types stand, but for codes, keys and dates that were saved as something else."""
    name, floating = column.name, type_ in ("FLOAT", "DOUBLE")
    if type_ == "VARCHAR":
        if not column.declared and column.shapes not in shapes.ISO | S.COMPACT_DATE:
            column.typed = type_
        return f"nullif({cell}, '')"
    if type_ == _ZONED:
        cell, type_ = shapes.in_zone(cell, work.conventions.zone), "TIMESTAMP"
        column.note = zone_note(work.conventions)
    elif type_.startswith("TIMESTAMP_"):
        cell, type_ = f"{cell}::TIMESTAMP", "TIMESTAMP"
    elif floating:
        cell = f"CASE WHEN NOT isnan({cell}) THEN {cell} END"
    number = floating or type_ in INTEGER_TYPES
    if floating and names.is_code(name):
        return rf"regexp_replace(({cell})::VARCHAR, '\.0$', '')"
    if type_.startswith("DECIMAL") and (names.is_code(name) or names.is_key(name)):
        # Spark gives Oracle's whole numbers ten decimals. 250.00 is a code as it stands.
        return rf"regexp_replace({cell}::VARCHAR, '\.0{{3,}}$', '')"
    if column.declared or type_ == "UUID" or (number and names.is_code(name)):
        return f"({cell})::VARCHAR"
    if (type_ in INTEGER_TYPES and names.is_dated(name)) or (floating and names.is_key(name)):
        return f"({cell})::VARCHAR"
    if type_ in INTEGER_TYPES and names.is_key(name):
        cell, type_ = f"{cell}::BIGINT", "BIGINT"
    column.typed = type_
    return cell
