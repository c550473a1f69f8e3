"""A SQLite table's columns, the kind of value that each holds, and its keys."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from medschool.clinic.ehr.engines.catalogue import Field
from medschool.clinic.ehr.engines.words import double_quoted
from medschool.clinic.ehr.records import Kind

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?")
_SAMPLE = 200
_STEPS_FOR_A_SAMPLE = 200_000


def fields_of(connection: sqlite3.Connection, table: str) -> Iterator[Field]:
    columns = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1"
    for name, declared in connection.execute(columns, [table]).fetchall():
        numeric = "INT" in declared.upper()
        kind = _kind(declared.upper(), [] if numeric else _sample(connection, table, name))
        yield Field("main", table, True, name, declared, kind)


def _sample(connection: sqlite3.Connection, table: str, name: str) -> list[Any]:
    column, found = double_quoted(name), []
    query = (
        f"SELECT iif(typeof({column}) IN ('text', 'blob'), substr({column}, 1, 40), {column}) "
        f"FROM {double_quoted(table)} WHERE {column} <> '' LIMIT {_SAMPLE}"
    )
    # A costly view or an almost empty column must not hold up the opening.
    connection.set_progress_handler(lambda: True, _STEPS_FOR_A_SAMPLE)
    with suppress(sqlite3.Error):
        for (value,) in connection.execute(query):
            found.append(value)
    connection.set_progress_handler(None, 0)
    return found


def keys_of(connection: sqlite3.Connection, table: str) -> Iterator[list[str]]:
    keys = 'SELECT "from", "table", "to", seq FROM pragma_foreign_key_list(?)'
    for start, target, end, place in connection.execute(keys, [table]).fetchall():
        key = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
        primary = [name for (name,) in connection.execute(key, [target])]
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
