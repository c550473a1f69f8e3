"""What every part of `ehr` knows of a database, whichever engine holds it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from medschool.errors import MedschoolError

Dialect = Literal["sqlite", "duckdb", "postgres"]
"""As sqlglot names them."""
Kind = Literal["text", "number", "time", "other"]


@dataclass(frozen=True)
class Column:
    table: str
    name: str
    type: str
    """As the database declares it."""
    kind: Kind

    def __str__(self) -> str:
        return f"{self.table}.{self.name}"


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    sql: str
    """Its name as a query writes it: quoted, and with its schema if it needs one."""


@dataclass(frozen=True)
class Schema:
    tables: tuple[Table, ...]
    joins: tuple[tuple[Column, Column], ...] = ()
    """The declared foreign keys: a column, and the one that it points to."""

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {table.name.lower(): table for table in self.tables}

    @cached_property
    def _columns(self) -> dict[tuple[str, str], Column]:
        return {(column.table.lower(), column.name.lower()): column for column in self.columns()}

    def columns(self) -> Iterator[Column]:
        return (column for table in self.tables for column in table.columns)

    def table(self, name: str) -> Table | None:
        return self._tables.get(name.lower())

    def column(self, table: str, name: str) -> Column | None:
        return self._columns.get((table.lower(), name.lower()))


@dataclass(frozen=True)
class Limits:
    rows: int = 10_000
    seconds: float = 30


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[list[Any]]
    """Cells are fit for JSON."""
    cut: bool = False
    """There were more than the limit."""
    sql: str = field(default="", compare=False)
    """The query as it ran, with the present written out."""


class QueryError(MedschoolError):
    """The engine could not run a query that was allowed, or it ran past a limit."""

    def __init__(self, message: str, for_model: str | None = None) -> None:
        super().__init__(message)
        self.for_model = message if for_model is None else for_model
        """Without any stored value. The engine's own message may quote one."""


class InvalidQueryError(QueryError):
    """The engine found a fault in the query's text, before it read any row."""

    kind = "bad_input"
    exit_code = 2


class UnreachableError(QueryError):
    """It says nothing of the query, so it is neither an abstention nor a wrong answer."""


class Database(Protocol):
    dialect: Dialect
    schema: Schema
    identity: str
    """Its resolved path, or its URL without a password."""

    def pinned(self, sql: str) -> str:
        """As `run` sends it: with the present, or the time given for it, written out."""
        ...

    def run(self, sql: str, limits: Limits | None = None) -> Rows:
        """Raises `RefusedError` for anything but one read of its own tables, or `QueryError`."""
        ...
