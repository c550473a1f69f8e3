"""The parser's check: one query, of the database's own tables, with harmless functions only."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from sqlglot import exp

from medschool.clinic.ehr.engines.catalogue import Catalogue, Field
from medschool.clinic.ehr.engines.failures import refusal, shortened
from medschool.clinic.ehr.engines.parsing import one_statement, tree_of
from medschool.clinic.ehr.engines.words import NO_WORD, Word
from medschool.errors import RefusedError

_QUERIES = (exp.Query, exp.Values, exp.Pivot)
_NOT_READS = (
    *(exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock),
    *(exp.Describe, exp.Show, exp.Summarize, exp.Pragma, exp.Set, exp.Operator),
)
_ROW_SOURCES = {"generate_series", "range", "unnest", "json_each", "json_tree"}
_ROW_SOURCES |= {"jsonb_each", "jsonb_tree"}
_SETTINGS = {"current_user", "session_user", "system_user", "current_role", "current_catalog"}
_SETTINGS |= {"current_schema", "user"}
_DUCKDB_CATALOGUE_QUERIES = ("show", "describe", "desc", "summarize")


class Guard:
    def __init__(self, catalogue: Catalogue) -> None:
        self._dialect = dialect = catalogue.dialect
        self._database, self._tables = catalogue.name.lower(), catalogue.tables()
        self._table_names = {table for _, table in self._tables}
        columns = _lower(Field._make(found).name for found in catalogue.fields)
        self._forbidden = _lower(catalogue.forbidden)
        self._harmless = _lower(catalogue.harmless) - self._forbidden
        self._unary = _lower(catalogue.unary) - columns - self._table_names
        self._internal = _lower(catalogue.internal) - columns
        self._settings = set() if dialect == "sqlite" else _SETTINGS - columns - self._table_names

    def check(self, sql: str) -> None:
        """Raises `RefusedError`."""
        words = one_statement(sql, self._dialect)
        tree = tree_of(words, self._dialect)
        if not isinstance(tree, _QUERIES):
            raise refusal("This is not a query.")
        nodes = list(tree.walk())
        aliases = [node.this for node in nodes if isinstance(node, exp.TableAlias) and node.this]
        self._check_words(words, {alias.meta.get("start") for alias in aliases})
        named = {node.alias.lower() for node in nodes if isinstance(node, exp.CTE)}
        for node in nodes:
            if isinstance(node, _NOT_READS):
                raise refusal(f"{node.key.upper()} does more than read a table.")
            if isinstance(node, exp.Anonymous) and node.name.lower() not in self._harmless:
                raise _no_function(node.name)
            if isinstance(node, exp.Table | exp.Lateral) and isinstance(node.this, exp.Func):
                self._check_row_source(node.this)
            elif isinstance(node, exp.Table) and not node.args.get("rows_from"):
                self._check_table(node, named)

    def _check_words(self, words: Sequence[Word], aliases: set[int | None]) -> None:
        """The tree has lost some functions' names, and takes some tables for columns."""
        padded = [NO_WORD, NO_WORD, *words, NO_WORD]
        for qualifier, before, word, after in zip(*(padded[n:] for n in range(4)), strict=False):
            if not word.is_name:
                continue
            if word.key in self._internal:
                raise refusal(f"{word.text} belongs to the engine's catalogue.")
            if word.kind == "bare" and before.key not in (".", "as") and word.key in self._settings:
                raise refusal(f"{word.text} is a setting of the connection.")
            if after.text == "(" and word.start not in aliases:
                if word.key in self._forbidden:
                    raise _no_function(word.text)
                foreign = before.text == "." and qualifier.key != "pg_catalog"
                if foreign and self._dialect == "postgres":
                    raise _no_function(f"{qualifier.text}.{word.text}")
            if before.text == "." and after.text != "." and word.key in self._unary:
                raise _no_function(word.text)
            opens = before.text == "(" and word.text.lower() in _DUCKDB_CATALOGUE_QUERIES
            if opens and self._dialect == "duckdb":
                raise refusal(f"{word.text} does more than read a table.")

    def _check_row_source(self, function: exp.Func) -> None:
        name = function.name if isinstance(function, exp.Anonymous) else function.sql_name()
        if isinstance(function, exp.GenerateSeries | exp.Explode | exp.Unnest):
            return
        # In PostgreSQL any function may stand for a table, and it is the same function there.
        allowed = self._harmless if self._dialect == "postgres" else _ROW_SOURCES
        if name.lower() not in allowed:
            raise _no_function(name.lower())

    def _check_table(self, table: exp.Table, named: set[str]) -> None:
        *within, name = [part.name.lower() for part in table.parts] or [""]
        if within[:1] == [self._database] and (within[-1], name) not in self._tables:
            known = len(within) == 1 and name in self._table_names
        elif within:
            known = within[:-1] in ([], [self._database]) and (within[-1], name) in self._tables
        else:
            known = name in self._table_names or name in named
        if not known:
            close = get_close_matches(name, sorted(self._table_names), 3)
            hint = f" The nearest: {', '.join(close)}." if close else ""
            written = shortened(".".join(part.name for part in table.parts), 100)
            raise refusal(f"The database has no table {written}.{hint}")


def _lower(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}


def _no_function(name: str) -> RefusedError:
    return RefusedError(
        f"The function {shortened(name, 100)} is misspelt, or is not one of this engine's built-in "
        "functions that only compute a value."
    )
