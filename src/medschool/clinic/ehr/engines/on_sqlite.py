"""SQLite: the file is opened read-only, and an authorizer allows reads of its own tables alone."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from medschool.clinic.ehr.engines.catalogue import Catalogue, Field
from medschool.clinic.ehr.engines.failures import ONLY_READS, failed, shortened
from medschool.clinic.ehr.engines.results import LARGEST_CELL, MOST_BYTES, TOO_LARGE, Collector
from medschool.clinic.ehr.engines.words import double_quoted, edited, words_in
from medschool.clinic.ehr.records import InvalidQueryError, Kind, QueryError
from medschool.errors import InputError, RefusedError

_FORBIDDEN = re.compile(r"load_extension|fts3_tokenizer|optimize|sqlite_|fts5($|_)|rtree")
_ROW_SOURCES = ("json_each", "json_tree", "jsonb_each", "jsonb_tree")
_CATALOGUES = ("sqlite_master", "sqlite_schema", "sqlite_temp_master", "sqlite_temp_schema")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?")
_SAMPLE = 200
_STEPS_FOR_A_SAMPLE = 200_000


def connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True, isolation_level=None)
    connection.text_factory = lambda text: text.decode(errors="replace")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # VACUUM INTO attaches too
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, max(LARGEST_CELL, MOST_BYTES))
    connection.execute("PRAGMA query_only = ON")
    connection.execute("PRAGMA cache_size = -65536")
    return connection


class Session:
    def __init__(self, settings: dict[str, str]) -> None:
        try:
            self._connection = connect(settings["path"])
            stored = self._names("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        except sqlite3.Error as error:
            raise InputError(f"Can't open {settings['path']}: {error}.") from error
        self._tables = sorted(name for name in stored if not name.lower().startswith("sqlite_"))
        self._readable = {name.lower() for name in (*self._tables, *_ROW_SOURCES)}
        built_in = self._names("SELECT name FROM pragma_module_list WHERE name GLOB '*stat'")
        built_in += self._names("SELECT 'pragma_' || name FROM pragma_pragma_list")
        self._internal = {*_CATALOGUES, *stored, *built_in} - {*self._tables} - self._readable
        self._denied = False
        # A virtual table's first use declares it, which the authorizer would take for a write.
        for name in (*self._tables, *_ROW_SOURCES):
            with suppress(sqlite3.Error):
                self._connection.execute(f"EXPLAIN SELECT * FROM {double_quoted(name)}").close()

    def catalogue(self) -> Catalogue:
        self._connection.set_authorizer(None)
        functions = self._names("SELECT DISTINCT name FROM pragma_function_list")
        fields, keys = [], []
        for table in self._tables:
            with suppress(sqlite3.OperationalError):  # a view of a table that is gone
                fields += list(self._fields(table))
                keys += list(self._keys(table))
        return Catalogue(
            "main",
            fields,
            keys,
            sorted(self._internal),
            harmless=[*functions, *_ROW_SOURCES],
            forbidden=[name for name in functions if _FORBIDDEN.match(name)],
            parts=[["main", table] for table in self._tables],
        )

    def read(self, sql: str, seconds: float, into: Collector) -> None:
        self._connection.set_authorizer(self._authorize)
        self._denied = False
        if (strict := _in_backticks(sql)) != sql:
            self._compile(strict, " Text goes in 'single quotes'.")
        try:
            with closing(self._connection.execute(sql)) as cursor:
                if cursor.description is None:
                    raise RefusedError(ONLY_READS)
                into.begin([column[0] for column in cursor.description])
                all(map(into.add, cursor))
        except sqlite3.Error as error:
            self._compile(sql)
            if isinstance(error, sqlite3.DataError):
                raise QueryError(TOO_LARGE) from error
            raise (RefusedError(ONLY_READS) if self._denied else failed(str(error))) from error

    def _compile(self, sql: str, hint: str = "") -> None:
        try:
            self._connection.execute(f"EXPLAIN {sql}").close()
        except sqlite3.Error as error:
            if self._denied or "one statement" in str(error):
                raise RefusedError(f"SQLite refused it. {ONLY_READS}") from error
            hint *= str(error).startswith("no such column")
            raise InvalidQueryError(
                f"The query is wrong: {shortened(str(error))}.{hint}"
            ) from error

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

    def _names(self, sql: str, *values: str) -> list[str]:
        return [row[0] for row in self._connection.execute(sql, values)]

    def _fields(self, table: str) -> Iterator[Field]:
        columns = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1"
        for name, declared in self._connection.execute(columns, [table]).fetchall():
            numeric = "INT" in declared.upper()
            kind = _kind(declared.upper(), [] if numeric else self._sample(table, name))
            yield Field("main", table, True, name, declared, kind)

    def _sample(self, table: str, name: str) -> list[Any]:
        column, found = double_quoted(name), []
        query = (
            f"SELECT iif(typeof({column}) IN ('text', 'blob'), substr({column}, 1, 40), {column}) "
            f"FROM {double_quoted(table)} WHERE {column} <> '' LIMIT {_SAMPLE}"
        )
        # A costly view or an almost empty column must not hold up the opening.
        self._connection.set_progress_handler(lambda: True, _STEPS_FOR_A_SAMPLE)
        with suppress(sqlite3.Error):
            for (value,) in self._connection.execute(query):
                found.append(value)
        self._connection.set_progress_handler(None, 0)
        return found

    def _keys(self, table: str) -> Iterator[list[str]]:
        keys = 'SELECT "from", "table", "to", seq FROM pragma_foreign_key_list(?)'
        for start, target, end, place in self._connection.execute(keys, [table]).fetchall():
            primary = self._names(
                "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", target
            )
            for column in [end] if end else primary[place : place + 1]:
                yield ["main", table, start, "main", target, column]


def _kind(declared: str, sample: list[Any]) -> Kind:
    """SQLite stores any value in any column, so the values come before the declaration."""
    texts = [value for value in sample if isinstance(value, str)]
    if texts:
        if len(texts) == len(sample) and all(map(_ISO_TIME.fullmatch, texts)):
            return "time"
        mostly_numbers = len(texts) * 2 < len(sample) and re.search(
            "REAL|FLOA|DOUB|NUM|DEC", declared
        )
        return "number" if mostly_numbers else "text"
    if sample:
        return "other" if isinstance(sample[0], bytes) else "number"
    if re.search("DATE|TIME", declared):
        return "time"
    if re.search("CHAR|CLOB|TEXT", declared):
        return "text"
    return "number" if re.search("INT|REAL|FLOA|DOUB|NUM|DEC", declared) else "other"


def _in_backticks(sql: str) -> str:
    """SQLite takes an unknown "name" for a string, but never an unknown `name`."""
    quoted = [word for word in words_in(sql, "sqlite") if word.text[0] == '"'] if '"' in sql else []
    names = [word.text[1:-1].replace('""', '"').replace("`", "``") for word in quoted]
    return edited(sql, [(w.start, w.end, f" `{n}` ") for w, n in zip(quoted, names, strict=True)])
