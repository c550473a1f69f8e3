"""What the steps of one load share."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from medschool.errors import InputError
from medschool.runs.progress import Reporter

INTEGER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
"""DuckDB's, as far as BIGINT holds them."""


@dataclass(frozen=True)
class Conventions:
    """What the user says about values that can be read in two ways."""

    dates: str | None = None
    decimal: str | None = None
    timezone: str | None = None
    last_year: int | None = None

    def __post_init__(self) -> None:
        if self.dates not in (None, "day-first", "month-first"):
            raise InputError("--dates is day-first or month-first.")
        if self.decimal not in (None, "point", "comma"):
            raise InputError("--decimal is point or comma.")
        if self.last_year is not None and self.last_year not in range(1900, 3000):
            raise InputError("--last-year is a year of four digits, such as 2030.")

    @property
    def zone(self) -> str:
        return self.timezone or "UTC"


@dataclass(frozen=True)
class Work:
    db: duckdb.DuckDBPyConnection
    folder: Path
    """Private, and removed when the load ends."""
    conventions: Conventions
    reporter: Reporter
    notes: list[str] = field(default_factory=list)

    def one(self, sql: str) -> Any:
        row = self.db.execute(sql).fetchone()
        return row[0] if row else None

    def types(self, relation: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self.db.execute(f"DESCRIBE FROM {relation}").fetchall()}


def connect(file: Path | str) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(
        file, config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
    return db


@contextmanager
def interruptible(db: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """DuckDB turns Ctrl-C into a RuntimeError, and its other threads carry on with the query."""
    try:
        yield
    except RuntimeError as error:
        if str(error) != "Query interrupted":
            raise
        with suppress(duckdb.ConnectionException):
            db.interrupt()
        raise KeyboardInterrupt from None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
