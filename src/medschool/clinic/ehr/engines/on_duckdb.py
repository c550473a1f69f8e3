"""DuckDB: read-only, with no way to a file, the network or an extension, and locked."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import duckdb

from medschool.clinic.ehr.engines.catalogue import Catalogue, Field
from medschool.clinic.ehr.engines.failures import (
    WITHHELD,
    failed,
    invalid,
    refusal,
    shortened,
    too_hungry,
)
from medschool.clinic.ehr.engines.results import Collector
from medschool.clinic.ehr.engines.words import words_in
from medschool.clinic.ehr.records import Kind, QueryError
from medschool.errors import InputError

# The rest is for what DuckDB doesn't count, and for the result.
_SHARE_OF_MEMORY = 0.6
_MOST_SPILT = "20GB"
_ROWS_AT_ONCE = 64
_FORBIDDEN = re.compile(
    r"(pg_|duckdb_|has_\w+_privilege|inet_|txid_|current_(?!date|local)|json_\w*serialize_|__)|("
    r"getenv|getvariable|nextval|currval|setval|setseed|sleep_ms|write_log|version|stats|user|"
    r"session_user|in_search_path|get_block_size|format_type|\w*_description)$"
)
_ROW_SOURCES = ("generate_series", "range", "unnest", "json_each", "json_tree")
_SYNTAX = ("unlist", "ifnull", "if", "date", "try", "grouping_id", "columns", "unpack")
_KINDS: dict[Kind, str] = {
    "text": r"VARCHAR|ENUM|UUID",
    "number": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)|BIGNUM",
    "time": r"DATE|TIMESTAMP[\w ]*",
}
_REFERENCE = re.compile(r"references (.+?)\((.+?)\)")
_ENUM_VALUES = re.compile(r"ENUM\((?:'(?:[^']|'')*'|[, ])*\)")


class Session:
    def __init__(self, settings: dict[str, str]) -> None:
        path = settings["path"]
        config: dict[str, Any] = {
            "memory_limit": f"{int(int(settings['memory']) * _SHARE_OF_MEMORY)}B",
            "temp_directory": settings["folder"],
            "max_temp_directory_size": _MOST_SPILT,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
        }
        try:
            # Without the prefix, the end of the file's name would decide how it is read.
            self._connection = duckdb.connect(f"duckdb:{path}", read_only=True, config=config)
            self._connection.execute(
                "SET enable_progress_bar = false; SET enable_external_access = false; "
                "SET lock_configuration = true"
            )
        except duckdb.Error as error:
            busy = " Close the program that is writing to it." * ("set lock" in str(error))
            raise InputError(f"Can't open {path}: {shortened(str(error))}{busy}") from error

    def catalogue(self) -> Catalogue:
        columns = self._all(
            "SELECT schema_name, table_name, column_name, data_type FROM system.duckdb_columns() "
            "WHERE NOT internal ORDER BY schema_name <> 'main', 1, 2, column_index"
        )
        fields = []
        for schema, table, name, declared in columns:
            type_ = _ENUM_VALUES.sub("ENUM", declared)
            kinds = (kind for kind, types in _KINDS.items() if re.fullmatch(types, type_))
            fields.append(Field(schema, table, schema == "main", name, type_, next(kinds, "other")))
        keys = self._all(
            "SELECT schema_name, table_name, unnest(constraint_column_names), schema_name, "
            "referenced_table, unnest(referenced_column_names) FROM system.duckdb_constraints() "
            "WHERE constraint_type = 'FOREIGN KEY'"
        )
        # DuckDB enforces a foreign key, so `ehr load` writes its joins as comments instead.
        comments = self._all(
            "SELECT schema_name, table_name, column_name, comment FROM system.duckdb_columns() "
            "WHERE comment IS NOT NULL"
        )
        for *start, comment in comments:
            keys += [(*start, start[0], *end) for end in _REFERENCE.findall(comment)]
        views = self._all(
            "SELECT view_name FROM system.duckdb_views() "
            "WHERE internal AND schema_name <> 'information_schema'"
        )
        functions = self._all(
            "SELECT function_name, bool_and(internal) AND bool_or(function_type NOT IN "
            "('table', 'table_macro', 'pragma')) FROM system.duckdb_functions() GROUP BY 1"
        )
        harmless = {name for name, computes in functions if computes and not _FORBIDDEN.match(name)}
        harmless |= {*_ROW_SOURCES, *_SYNTAX}
        keywords = {
            word for (word,) in self._all("SELECT keyword_name FROM system.duckdb_keywords()")
        }
        own = {found.table for found in fields}
        return Catalogue(
            "duckdb",
            self._all("SELECT system.current_database()")[0][0],
            fields,
            [list(key) for key in keys],
            ["information_schema", *(name for (name,) in views if name not in own)],
            harmless=sorted(harmless | keywords),
            forbidden=sorted({name for name, _ in functions} - harmless - {"show"}),
        )

    def read(self, sql: str, seconds: float, into: Collector) -> None:
        try:
            # A read-only connection still makes temporary tables and attaches ':memory:'.
            statements = self._connection.extract_statements(sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                hint = " List a PIVOT's columns with IN (…)." * ("pivot" in sql.lower())
                raise refusal(f"DuckDB refused it.{hint}")
            bound = self._connection.sql(sql)
            names, types = bound.columns, [_ENUM_VALUES.sub("ENUM", str(t)) for t in bound.types]
        except duckdb.Error as error:
            raise _explained(error, lambda message: _invalid(message, sql)) from error
        into.begin(names)
        casts = [_cast_for(type_) for type_ in types]

        def decoded(row: Sequence[Any]) -> list[Any]:
            pairs = zip(row, casts, strict=True)
            return [json.loads(c) if c and cast == "::JSON" else c for c, cast in pairs]

        try:
            result = self._connection.execute(_with_casts(sql, casts) if any(casts) else sql)
            rows = chain.from_iterable(iter(lambda: result.fetchmany(_ROWS_AT_ONCE), []))
            all(map(into.add, map(decoded, rows) if "::JSON" in casts else rows))
        except duckdb.Error as error:
            raise _explained(error, failed) from error
        finally:
            self._connection.abort()

    def _all(self, sql: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql).fetchall()


def _cast_for(type_: str) -> str:
    """Python's types would make a month 30 days, infinity the year 9999, and 98.6 98.599998."""
    if floats := re.fullmatch(r"FLOAT((?:\[\d*\])*)", type_):
        return f"::VARCHAR{floats[1]}::DOUBLE{floats[1]}"
    if not re.search("INTERVAL|TIME|DATE", type_):
        return ""
    return "::JSON" if type_.endswith((")", "]")) else "::VARCHAR"


def _with_casts(sql: str, casts: list[str]) -> str:
    end = max(word.end for word in words_in(sql, "duckdb") if word.text != ";")
    columns = ", ".join(f"#{number}{cast}" for number, cast in enumerate(casts, 1))
    return f"SELECT {columns} FROM ({sql[:end]})"


def _invalid(message: str, sql: str) -> QueryError:
    """An enum's values are the record's, and DuckDB knows them before it reads a row."""
    error = invalid(_ENUM_VALUES.sub("ENUM", message))
    if re.search("enum_|pivot", sql, re.IGNORECASE):
        error.for_model = f"The query is wrong. {WITHHELD}"
    return error


def _explained(error: duckdb.Error, otherwise: Callable[[str], QueryError]) -> Exception:
    if isinstance(error, duckdb.PermissionException):
        return refusal("DuckDB refused to reach outside the database.")
    if isinstance(error, duckdb.OutOfMemoryException):
        return too_hungry()
    # An error that comes while rows are fetched is wrapped in another.
    return otherwise(str(error).partition("\n\nLINE ")[0].rpartition("result\nError: ")[2])
