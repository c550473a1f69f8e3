"""What a schema file declares, and running it where it can reach no file."""

import re
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from medschool.clinic.ehr.loading.readings import Kind
from medschool.clinic.ehr.loading.results import Join
from medschool.errors import InputError, RefusedError

_KINDS: dict[Kind, str] = {
    "text": "CHAR|TEXT|CLOB|STRING|UUID|ENUM",
    "time": "DATE|TIMESTAMP",
    "integer": r"INT(?!ERVAL)|SERIAL",
    "number": "REAL|FLOA|DOUB|DEC|NUM|MONEY",
    "boolean": "BOOL",
}
_SQLITE_FORBIDS = (
    sqlite3.SQLITE_ATTACH,
    sqlite3.SQLITE_CREATE_VTABLE,
    sqlite3.SQLITE_CREATE_TRIGGER,
    sqlite3.SQLITE_PRAGMA,
)


@dataclass
class DeclaredTable:
    name: str
    columns: dict[str, str]
    joins: list[Join]

    def kinds(self) -> dict[str, Kind | None]:
        return {name.lower(): kind_of(type_) for name, type_ in self.columns.items()}


@dataclass
class SchemaFile:
    path: Path
    statements: list[tuple[int, str]] = field(default_factory=list)
    """Each with its line."""
    tables: dict[str, DeclaredTable] = field(default_factory=dict)
    """By their names in lower case."""

    def run(self, db: sqlite3.Connection | duckdb.DuckDBPyConnection) -> None:
        if isinstance(db, sqlite3.Connection):
            db.set_authorizer(lambda action, *_: int(action in _SQLITE_FORBIDS))
        else:
            db.execute("SET enable_external_access = false; SET lock_configuration = true")
        for line, sql in self.statements:
            try:
                if (
                    isinstance(db, duckdb.DuckDBPyConnection)
                    and len(db.extract_statements(sql)) > 1
                ):
                    raise refusal(self.path, line)
                db.execute(sql)
            except duckdb.PermissionException:
                raise refusal(self.path, line) from None
            except (sqlite3.Error, duckdb.Error) as error:
                raise InputError(f"{self.path}, line {line}: {first_line(error)}") from None
        if isinstance(db, sqlite3.Connection):
            db.set_authorizer(None)


def kind_of(type_: str) -> Kind | None:
    return next((kind for kind, words in _KINDS.items() if re.search(words, type_.upper())), None)


def first_line(error: Exception) -> str:
    return str(error).splitlines()[0]


def refusal(path: Path, line: int) -> RefusedError:
    return RefusedError(
        f"{path}, line {line}: a schema file may only create empty tables, indexes and views, "
        "and drop those. It may reach no file or other database."
    )
