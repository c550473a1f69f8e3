"""Finishing a DuckDB database."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path

import duckdb

from medschool.clinic.ehr.loading.results import LoadedTable
from medschool.clinic.ehr.loading.schemas import SchemaFile
from medschool.clinic.ehr.loading.work import connect, literal, quoted
from medschool.errors import InputError


def declare_joins(db: duckdb.DuckDBPyConnection, tables: list[LoadedTable]) -> None:
    """As comments: DuckDB's foreign keys refuse dangling rows, and keep indexes in memory."""
    for table in tables:
        targets = defaultdict(list)
        for join in table.joins:
            targets[join.column].append(f"references {join.table}({join.key})")
        for column, said in targets.items():
            name = f"{quoted(table.name)}.{quoted(column)}"
            db.execute(f"COMMENT ON COLUMN {name} IS {literal('; '.join(said))}")


def copy_into_schema(
    staged: Path, file: Path, schema: SchemaFile, tables: list[LoadedTable], zone: str
) -> None:
    with closing(connect(file)) as db:
        db.execute(
            f"ATTACH {literal(staged)} AS staged (READ_ONLY); SET TimeZone = {literal(zone)}"
        )
        schema.run(db)
        for table in tables:
            name = quoted(table.name)
            if table.name.lower() not in schema.tables:
                db.execute(f"CREATE TABLE {name} AS FROM staged.main.{name}")
            elif table.rows:
                _refuse_losses(db, table)
                try:
                    db.execute(f"INSERT INTO {name} BY NAME FROM staged.main.{name}")
                except duckdb.ConstraintException as error:
                    # Only this message of DuckDB's quotes no value.
                    rule = (
                        str(error)
                        if "NOT NULL" in str(error)
                        else "a key repeats, or a CHECK fails"
                    )
                    raise InputError(
                        f"The rows of {table.name} break a rule of {schema.path}: "
                        f"{rule.removeprefix('Constraint Error: ')}. Mend the file or the schema."
                    ) from None
        declare_joins(db, tables)
        db.execute("CHECKPOINT")


def _refuse_losses(db: duckdb.DuckDBPyConnection, table: LoadedTable) -> None:
    """An insert would round 1.256 to fit DECIMAL(4, 2), and cut a time to fit DATE."""
    staged = f"staged.main.{quoted(table.name)}"
    declared = {name.lower(): type_ for name, type_ in table.columns.items()}
    for name, stored, *_ in db.execute(f"DESCRIBE {staged}").fetchall():
        type_, cell = declared[name.lower()], quoted(name)
        if type_ == stored:
            continue
        cast = f"try_cast({cell} AS {type_})"
        if stored == "VARCHAR":
            lost = f"{cell} IS NOT NULL AND {cast} IS NULL"
        else:
            shown = f"{cast}::VARCHAR" if type_ == "FLOAT" else cast
            lost = f"try_cast({shown} AS {stored}) IS DISTINCT FROM {cell}"
        found = db.execute(f"SELECT rowid FROM {staged} WHERE {lost} LIMIT 1").fetchone()
        if found:
            raise InputError(
                f"{table.name}, row {found[0] + 1:,}, column {name}: {type_} can't hold the value "
                "exactly. Declare a wider type, such as BIGINT, DOUBLE or TIMESTAMP."
            )
