"""A schema file: checked by the parser, and tried out in an empty database that reaches no file."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import duckdb
import sqlglot
from sqlglot import TokenType, exp

from medschool.clinic.ehr.loading.results import Join
from medschool.clinic.ehr.loading.schemas import DeclaredTable, SchemaFile, first_line, refusal
from medschool.clinic.ehr.loading.work import connect, quoted
from medschool.data.tables import read_text
from medschool.errors import InputError

_OBJECTS = ("TABLE", "INDEX", "VIEW")


def read_schema(path: Path, engine: str) -> SchemaFile:
    schema, joins, primary = SchemaFile(path), {}, {}
    statements = list(_statements(path, engine))
    made = {_name(tree).lower() for _, _, tree in statements if isinstance(tree, exp.Create)}
    for line, sql, tree in statements:
        if not _is_allowed(tree, made):
            raise refusal(path, line)
        if isinstance(tree, exp.Create) and tree.kind == "TABLE":
            references = list(tree.find_all(exp.Reference))
            joins[_name(tree).lower()] = [join for one in references for join in _joins(one)]
            primary[_name(tree).lower()] = _primary_key(tree)
            if references and engine == "duckdb":
                # DuckDB would refuse each row that points nowhere, and real exports have them.
                for reference in references:
                    (reference.find_ancestor(exp.Constraint) or reference.parent or reference).pop()
                sql = tree.sql(engine)
        schema.statements.append((line, sql))
    with closing(sqlite3.connect(":memory:") if engine == "sqlite" else connect(":memory:")) as db:
        schema.run(db)
        listed = "SELECT name, type FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'"
        for name, type_ in db.execute(listed).fetchall():
            if type_ == "view":
                _check_view(db, path, name)
            elif type_ == "table":
                rows = db.execute(
                    "SELECT * FROM pragma_table_info(?)",
                    [name if engine == "sqlite" else quoted(name)],
                ).fetchall()
                schema.tables[name.lower()] = DeclaredTable(name, {r[1]: r[2] for r in rows}, [])
    for name, table in schema.tables.items():
        table.joins = [
            Join(join.column, join.table, key)
            for place, join in joins.get(name, ())
            if join.table.lower() in schema.tables
            for key in ([join.key] if join.key else primary[join.table.lower()][place : place + 1])
        ]
    if not schema.tables:
        raise InputError(f"{path} creates no table.")
    return schema


def _statements(path: Path, engine: str) -> Iterator[tuple[int, str, exp.Expr]]:
    # OMOP's published schemas put this before each name, and web pages indent with hard spaces.
    text = read_text(path).replace("@cdmDatabaseSchema.", "").replace("\u00a0", " ")
    start, line = None, 1
    try:
        for token in sqlglot.tokenize(text + "\n;", read=engine):
            if token.token_type != TokenType.SEMICOLON:
                if start is None:
                    start, line = token.start, token.line
            elif start is not None:
                sql, start = text[start : token.start], None
                if not re.match(r"create|drop", sql, re.IGNORECASE):
                    raise refusal(path, line)
                yield line, sql, sqlglot.parse_one(_parsable(sql), read=engine)
    except sqlglot.errors.SqlglotError:
        raise InputError(
            f"{path}, line {line}: this statement is not valid SQL for {engine}."
        ) from None


def _parsable(sql: str) -> str:
    """sqlglot doesn't know this ending of SQLite's."""
    return re.sub(r"(?i)\)\s*WITHOUT\s+ROWID\s*$", ")", sql)


def _name(tree: exp.Expr) -> str:
    named = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
    return str(named.name) if named else ""


def _is_allowed(tree: exp.Expr, made: set[str]) -> bool:
    if not isinstance(tree, exp.Create | exp.Drop) or tree.kind not in _OBJECTS:
        return False
    tables = list(tree.find_all(exp.Table))
    if any(table.catalog or table.db.lower() not in ("", "main") for table in tables):
        return False
    if isinstance(tree, exp.Drop):
        return all(table.name.lower() in made for table in tables)
    if tree.find(exp.TemporaryProperty):
        return False
    if tree.kind == "VIEW":
        return all(isinstance(table.this, exp.Identifier) for table in tables)
    return tree.kind == "INDEX" or (isinstance(tree.this, exp.Schema) and not tree.expression)


def _primary_key(table: exp.Create) -> list[str]:
    """In the key's own order, which DuckDB's list of columns doesn't give."""
    if key := table.find(exp.PrimaryKey):
        return [name.name for part in key.expressions if (name := part.find(exp.Identifier))]
    mark = table.find(exp.PrimaryKeyColumnConstraint)
    column = mark.find_ancestor(exp.ColumnDef) if mark else None
    return [column.name] if column else []


def _joins(reference: exp.Reference) -> Iterator[tuple[int, Join]]:
    """Each with its place in the foreign key. One to an unnamed column has an empty `key`."""
    owner = reference.find_ancestor(exp.ForeignKey, exp.ColumnDef)
    if owner is None:
        return
    columns = owner.expressions if isinstance(owner, exp.ForeignKey) else [owner]
    keys = [key.name for key in reference.this.expressions] or [""] * len(columns)
    for place, (column, key) in enumerate(zip(columns, keys, strict=False)):
        yield place, Join(column.name, _name(reference), key)


def _check_view(db: sqlite3.Connection | duckdb.DuckDBPyConnection, path: Path, name: str) -> None:
    """SQLite stores a view unread, also one that calls its shell's `readfile`."""
    try:
        db.execute(f"EXPLAIN SELECT * FROM {quoted(name)}")
    except (sqlite3.Error, duckdb.Error) as error:
        raise InputError(f"{path}: the view {name} can't be read: {first_line(error)}") from None
