"""Copying the loaded tables into SQLite, with dates as ISO text and indexes on keys."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from medschool.clinic.ehr.loading import names
from medschool.clinic.ehr.loading.results import LoadedTable
from medschool.clinic.ehr.loading.schemas import SchemaFile, kind_of
from medschool.clinic.ehr.loading.work import INTEGER_TYPES, Work, quoted
from medschool.errors import InputError

_BATCH_ROWS = 10_000


def write_sqlite(
    work: Work, file: Path, schema: SchemaFile | None, tables: list[LoadedTable]
) -> list[LoadedTable]:
    """Returns the tables with the types that they have there."""
    written = []
    with closing(sqlite3.connect(file)) as db:
        # A load that fails is thrown away whole, so nothing needs a journal.
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        if schema:
            schema.run(db)
        for table in tables:
            if not schema or table.name.lower() not in schema.tables:
                table = replace(table, columns={n: _type(t) for n, t in table.columns.items()})
                _create(db, table, tables)
            if table.rows:
                _copy(work, db, table)
            _index(db, table, tables)
            written.append(table)
        db.execute("ANALYZE")
        db.commit()
    return written


def _type(stored: str) -> str:
    if stored in INTEGER_TYPES:
        return "INTEGER"
    if stored in ("FLOAT", "DOUBLE"):
        return "REAL"
    if stored.startswith("DECIMAL(") and stored.endswith(")"):
        whole, long = stored.endswith(",0)"), int(stored[8:].partition(",")[0]) > 18
        return ("TEXT" if long else "INTEGER") if whole else "REAL"
    return stored if stored in ("DATE", "TIMESTAMP", "BOOLEAN", "BLOB") else "TEXT"


def _create(db: sqlite3.Connection, table: LoadedTable, tables: list[LoadedTable]) -> None:
    parts = [f"{quoted(name)} {type_}" for name, type_ in table.columns.items()]
    parts += (f"UNIQUE ({quoted(key)})" for key in _referenced(table, tables))
    parts += (
        f"FOREIGN KEY ({quoted(join.column)}) REFERENCES {quoted(join.table)} ({quoted(join.key)})"
        for join in table.joins
    )
    db.execute(f"CREATE TABLE {quoted(table.name)} ({', '.join(parts)})")


def _referenced(table: LoadedTable, tables: list[LoadedTable]) -> list[str]:
    return sorted({j.key for other in tables for j in other.joins if j.table == table.name})


def _copy(work: Work, db: sqlite3.Connection, table: LoadedTable) -> None:
    name = quoted(table.name)
    stored = work.types(name)
    _refuse_numeric_affinity(work, table, stored)
    casts = {"INTEGER": "BIGINT", "REAL": "VARCHAR::DOUBLE", "BOOLEAN": "BOOLEAN", "BLOB": "BLOB"}
    cells = (
        quoted(column) + ("" if type_ == "DOUBLE" else f"::{casts.get(_type(type_), 'VARCHAR')}")
        for column, type_ in stored.items()
    )
    rows = work.db.execute(f"SELECT {', '.join(cells)} FROM {name}")
    insert = (
        f"INSERT OR ABORT INTO {name} ({', '.join(map(quoted, stored))}) "
        f"VALUES ({', '.join('?' * len(stored))})"
    )
    before = db.total_changes
    while batch := rows.fetchmany(_BATCH_ROWS):
        try:
            db.executemany(insert, batch)
        except sqlite3.IntegrityError as error:
            raise InputError(
                f"{table.name}, row {db.total_changes - before + 1:,} breaks a rule of the "
                f"schema: {error}. Mend the file or the schema."
            ) from None


def _refuse_numeric_affinity(work: Work, table: LoadedTable, stored: dict[str, str]) -> None:
    """In a column of a type that it doesn't know, such as STRING, SQLite turns 007 into 7."""
    texts = {name.lower() for name, type_ in stored.items() if type_ == "VARCHAR"}
    for name, type_ in table.columns.items():
        safe = not type_ or any(word in type_.upper() for word in ("CHAR", "CLOB", "TEXT", "BLOB"))
        if safe or name.lower() not in texts or kind_of(type_) not in ("text", None):
            continue
        numeric = f"try_cast({quoted(name)} AS DOUBLE) IS NOT NULL"
        if work.one(f"SELECT 1 FROM {quoted(table.name)} WHERE {numeric} LIMIT 1"):
            raise InputError(
                f"{table.name}.{name} is declared {type_}, in which SQLite turns text into "
                "numbers and drops leading zeros. Declare it as TEXT."
            )


def _index(db: sqlite3.Connection, table: LoadedTable, tables: list[LoadedTable]) -> None:
    leading = db.execute(
        """SELECT lower(info.name)
        FROM pragma_index_list(?1) list, pragma_index_info(list.name) info
        WHERE seqno = 0 AND NOT partial
        UNION SELECT lower(name) FROM pragma_table_info(?1) WHERE pk = 1""",
        [table.name],
    )
    indexed = {name for (name,) in leading}
    joined = {join.column for join in table.joins}
    subjects = {names.subject(other.name, "id") for other in tables}
    for column in table.columns:
        is_key = names.is_key(column) or column in joined or column.lower() in subjects
        if (is_key or names.is_code(column)) and column.lower() not in indexed:
            index = quoted(f"{table.name} by {column}")
            db.execute(f"CREATE INDEX {index} ON {quoted(table.name)} ({quoted(column)})")
