"""SQLite: the file is opened read-only, and an authorizer allows reads of its own tables alone."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from medschool.clinic.ehr.engines.catalogue import Catalogue
from medschool.clinic.ehr.engines.failures import failed, invalid, refusal
from medschool.clinic.ehr.engines.places import head_of
from medschool.clinic.ehr.engines.results import LARGEST_CELL, MOST_BYTES, TOO_LARGE, Collector
from medschool.clinic.ehr.engines.sqlite_catalogue import fields_of, keys_of
from medschool.clinic.ehr.engines.words import double_quoted, edited, words_in
from medschool.clinic.ehr.records import QueryError
from medschool.errors import InputError, MedschoolError

_T = TypeVar("_T")
_FORBIDDEN = re.compile(r"load_extension|fts3_tokenizer|optimize|sqlite_|fts5($|_)|rtree")
_ROW_SOURCES = ("json_each", "json_tree", "jsonb_each", "jsonb_tree")
_CATALOGUES = ("sqlite_master", "sqlite_schema", "sqlite_temp_master", "sqlite_temp_schema")
_SECONDS_FOR_A_WRITER = 5
_UNFINISHED = "a write to it was cut short. Open it once with sqlite3, which undoes that write"
_BUSY = "Another program is writing to the database. Try again."


def _connect(path: str, immutable: bool) -> sqlite3.Connection:
    uri = f"{Path(path).as_uri()}?mode=ro&immutable={immutable:d}"
    connection = sqlite3.connect(uri, _SECONDS_FOR_A_WRITER, uri=True, isolation_level=None)
    connection.text_factory = lambda text: text.decode(errors="replace")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # VACUUM INTO attaches too
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, max(LARGEST_CELL, MOST_BYTES))
    connection.execute("PRAGMA query_only = ON")
    connection.execute("PRAGMA cache_size = -65536")
    return connection


def _stamp(path: str) -> tuple[int, ...]:
    found = Path(path).stat()
    return found.st_ino, found.st_size, found.st_mtime_ns


class Session:
    def __init__(self, settings: dict[str, str]) -> None:
        self._path = settings["path"]
        self._is_open = False

    def catalogue(self) -> Catalogue:
        return self._connected(self._catalogue)

    def read(self, sql: str, seconds: float, into: Collector) -> None:
        self._connected(lambda: self._read(sql, into))

    def _connected(self, work: Callable[[], _T]) -> _T:
        """In WAL mode a reader makes two files beside the database, and can't remove them.

        So a file that nobody is using is read without them, and again if a writer came meanwhile.
        """
        if head_of(self._path)[18:19] != b"\2":
            if not self._is_open:
                self._open(immutable=False)
            return work()
        stamp = _stamp(self._path)
        if not Path(f"{self._path}-wal").exists():
            try:
                found = self._briefly(work, immutable=True)
                if stamp == _stamp(self._path):
                    return found
            except MedschoolError:
                if stamp == _stamp(self._path):
                    raise
        return self._briefly(work, immutable=False)

    def _briefly(self, work: Callable[[], _T], immutable: bool) -> _T:
        """A writer removes its files only if it is the last to leave."""
        try:
            self._open(immutable)
            return work()
        finally:
            self._close()

    def _close(self) -> None:
        if self._is_open:
            self._connection.close()
        self._is_open = False

    def _open(self, immutable: bool) -> None:
        self._close()
        try:
            self._connection = _connect(self._path, immutable)
            stored = self._names("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        except sqlite3.Error as error:
            cause = _UNFINISHED if error.sqlite_errorname == "SQLITE_READONLY_ROLLBACK" else error
            raise InputError(f"Can't open {self._path}: {cause}.") from error
        self._is_open = True
        self._tables = sorted(name for name in stored if not name.lower().startswith("sqlite_"))
        self._readable = {name.lower() for name in (*self._tables, *_ROW_SOURCES)}
        built_in = self._names("SELECT name FROM pragma_module_list WHERE name GLOB '*stat'")
        built_in += self._names("SELECT 'pragma_' || name FROM pragma_pragma_list")
        self._internal = {*_CATALOGUES, *stored, *built_in} - {*self._tables} - self._readable
        self._denied = False
        # A virtual table's first use declares it, which the authorizer would take for a write.
        virtual = self._names("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%'")
        for name in (*virtual, *_ROW_SOURCES):
            with suppress(sqlite3.Error):
                self._connection.execute(f"EXPLAIN SELECT * FROM {double_quoted(name)}").close()

    def _catalogue(self) -> Catalogue:
        self._connection.set_authorizer(None)
        functions = self._names("SELECT DISTINCT name FROM pragma_function_list")
        fields, keys = [], []
        for table in self._tables:
            with suppress(sqlite3.OperationalError):  # a view of a table that is gone
                fields += list(fields_of(self._connection, table))
                keys += list(keys_of(self._connection, table))
        return Catalogue(
            "sqlite",
            "main",
            fields,
            keys,
            sorted(self._internal),
            harmless=[*functions, *_ROW_SOURCES],
            forbidden=[name for name in functions if _FORBIDDEN.match(name)],
            parts=[["main", table] for table in self._tables],
        )

    def _read(self, sql: str, into: Collector) -> None:
        self._connection.set_authorizer(self._authorize)
        self._denied = False
        if (strict := _in_backticks(sql)) != sql:
            self._compile(strict, " Text goes in 'single quotes'.")
        try:
            with closing(self._connection.execute(sql)) as cursor:
                if cursor.description is None:
                    raise refusal("This is not a query.")
                into.begin([column[0] for column in cursor.description])
                all(map(into.add, cursor))
        except sqlite3.Error as error:
            if "is locked" in str(error):
                raise QueryError(_BUSY) from error
            self._compile(sql)
            if isinstance(error, sqlite3.DataError):
                raise QueryError(TOO_LARGE) from error
            raise (refusal("SQLite refused it.") if self._denied else failed(str(error))) from error

    def _compile(self, sql: str, hint: str = "") -> None:
        try:
            self._connection.execute(f"EXPLAIN {sql}").close()
        except sqlite3.Error as error:
            if self._denied or "one statement" in str(error):
                raise refusal("SQLite refused it.") from error
            hint *= str(error).startswith("no such column")
            raise invalid(str(error), hint) from error

    def _authorize(self, action: int, first: str | None, second: str | None, *_: object) -> int:
        name = (first or "").lower()
        if action == sqlite3.SQLITE_READ:
            # Counting the rows of a WITH query reads no column, under that query's name.
            internal = name in self._internal or name.startswith("sqlite_")
            allowed = name in self._readable or not (second or internal)
        elif action == sqlite3.SQLITE_FUNCTION:
            allowed = not _FORBIDDEN.match((second or "").lower())
        elif action == sqlite3.SQLITE_PRAGMA:
            allowed = name == "data_version"  # a full-text table asks for it
        else:
            allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE)
        self._denied |= not allowed
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    def _names(self, sql: str) -> list[str]:
        return [row[0] for row in self._connection.execute(sql)]


def _in_backticks(sql: str) -> str:
    """SQLite takes an unknown "name" for a string, but never an unknown `name`."""
    quoted = [word for word in words_in(sql, "sqlite") if word.text[0] == '"'] if '"' in sql else []
    names = [word.text[1:-1].replace('""', '"').replace("`", "``") for word in quoted]
    return edited(sql, [(w.start, w.end, f" `{n}` ") for w, n in zip(quoted, names, strict=True)])
