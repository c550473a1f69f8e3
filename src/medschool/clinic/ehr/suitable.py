"""Leaving out the confirmed queries that were not written for this database."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import pairwise

import sqlglot
from sqlglot import exp

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.engines.parsing import one_statement, tree_of
from medschool.clinic.ehr.records import Database
from medschool.errors import RefusedError
from medschool.report.numbers import counted
from medschool.report.text import printable

ENGINES = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgres": "PostgreSQL"}
FOR_SQLITE = "written for SQLite"
_ONLY_IN_SQLITE = {"datetime", "julianday", "unixepoch"}
# Most cases differ from another only in their values, and parsing is slow.
_VALUE = re.compile(r"'[^'\\]*'|(?<= )\d+(?=[\s)]|$)")
_NAMED = 5


def faults_of(cases: Mapping[str, Case], database: Database) -> dict[str, list[str]]:
    """The ids of the cases that can't run here, by what is wrong with them."""

    @cache
    def fault(sql: str) -> str | None:
        try:
            tree = tree_of(one_statement(sql, database.dialect), database.dialect)
        except RefusedError:
            tree = None
        if not isinstance(tree, exp.Query | exp.Values):
            return f"not one query in {ENGINES[database.dialect]}'s SQL"
        return _misfit(sql, tree, database)

    found: dict[str, list[str]] = {}
    for id, case in cases.items():
        if case.sql and fault(_VALUE.sub("'0'", case.sql)) and (reason := fault(case.sql)):
            found.setdefault(reason, []).append(id)
    return found


def _misfit(sql: str, tree: exp.Expr, database: Database) -> str | None:
    if database.dialect != "sqlite":
        tokens = sqlglot.tokenize(sql, database.dialect)
        called = (a.text.lower() for a, b in pairwise(tokens) if b.text == "(")
        if _ONLY_IN_SQLITE.intersection(called):
            return FOR_SQLITE
    own = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for table in tree.find_all(exp.Table):
        names = table.name, f"{table.db}.{table.name}"
        if table.name.lower() not in {"", *own} and not any(map(database.schema.table, names)):
            return f"about a table that the database lacks, {printable(table.name)}"
    return None


def described(faults: Mapping[str, list[str]], noun: str = "id") -> str:
    """The commonest faults, each with its first few cases."""
    parts = []
    for reason, ids in sorted(faults.items(), key=lambda pair: -len(pair[1]))[:_NAMED]:
        named = ", ".join(printable(id[:40]) for id in ids[:_NAMED]) + ", …" * (len(ids) > _NAMED)
        verb, plural = ("is", "") if len(ids) == 1 else ("are", "s")
        parts.append(f"{counted(len(ids), 'case')} {verb} {reason} ({noun}{plural} {named})")
    return "; ".join(parts) + "; and so on" * (len(faults) > _NAMED)
