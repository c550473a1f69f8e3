"""Queries that learn about a database. One that fails teaches nothing, and stops nothing."""

from typing import Any

from medschool.clinic.ehr.records import Column, Database, Limits, QueryError
from medschool.errors import RefusedError

_PROBING = Limits(rows=100_000, seconds=60)


def probe(database: Database, sql: str) -> list[list[Any]]:
    try:
        return database.run(sql, _PROBING).rows
    except (QueryError, RefusedError):  # such as a view of a file
        return []


def source(database: Database, column: Column) -> str:
    table = database.schema.table(column.table)
    assert table
    return table.sql
