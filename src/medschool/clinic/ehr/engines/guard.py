"""The parser's check: one query, of the database's own tables, with harmless functions only."""

import logging
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import accumulate
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token, TokenType

from medschool.clinic.ehr.engines.catalogue import Catalogue, Field
from medschool.clinic.ehr.engines.failures import ONLY_READS, shortened
from medschool.clinic.ehr.engines.words import NO_WORD, Word, words_in
from medschool.clinic.ehr.records import Dialect
from medschool.errors import RefusedError

LONGEST_QUERY = 100_000
DEEPEST = 30

_OPENINGS = {"select", "with", "values", "from", "table", "pivot", "unpivot", "("}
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
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_UNFIT = re.compile(r"[\0\ud800-\udfff]")
_STRINGS = {kind for kind in TokenType if kind.name.endswith("STRING")} - {TokenType.HEX_STRING}

# It would print the text of a statement that it can't read.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


class Guard:
    def __init__(self, catalogue: Catalogue, dialect: Dialect) -> None:
        self._dialect, self._parsing = dialect, sqlglot.Dialect.get_or_raise(dialect)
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
        words = self._one_statement(sql)
        tree = self._parsed(words)
        if not isinstance(tree, _QUERIES):
            raise _refusal("This is not a query.")
        nodes = list(tree.walk())
        aliases = [node.this for node in nodes if isinstance(node, exp.TableAlias) and node.this]
        self._check_words(words, {alias.meta.get("start") for alias in aliases})
        named = {node.alias.lower() for node in nodes if isinstance(node, exp.CTE)}
        for node in nodes:
            if isinstance(node, _NOT_READS):
                raise _refusal(f"{node.key.upper()} does more than read a table.")
            if isinstance(node, exp.Anonymous) and node.name.lower() not in self._harmless:
                raise _no_function(node.name)
            if isinstance(node, exp.Table | exp.Lateral) and isinstance(node.this, exp.Func):
                self._check_row_source(node.this)
            elif isinstance(node, exp.Table) and not node.args.get("rows_from"):
                self._check_table(node, named)

    def _one_statement(self, sql: str) -> list[Word]:
        if len(sql) > LONGEST_QUERY:
            raise RefusedError(f"A query may have {LONGEST_QUERY:,} characters. Shorten it.")
        if _UNFIT.search(sql):
            raise RefusedError("The query holds a NUL, or bytes that are not UTF-8.")
        words = words_in(sql, self._dialect)
        while words and words[-1].text == ";":
            words.pop()
        if not words:
            raise _refusal("There is no query.")
        if any(word.text == ";" for word in words):
            raise _refusal("There is more than one statement.")
        if words[0].key not in _OPENINGS:
            raise _refusal(f"A query doesn't begin with {shortened(words[0].text, 30)}.")
        if max(accumulate(_DEPTHS.get(word.text, 0) for word in words)) > DEEPEST:
            raise _too_deep()
        return words

    def _parsed(self, words: Sequence[Word]) -> Any:
        text = _plain(words)
        try:
            tokens = self._parsing.tokenize(text)
            _check_same_reading(tokens, words)
            (tree,) = self._parsing.parser().parse(_spelt_out(tokens), text)
        except RecursionError:
            raise _too_deep() from None
        except ParseError as error:
            first = error.errors[0] if error.errors else {}
            near = f"{(first.get('start_context') or '')[-30:]}{first.get('highlight') or ''}"
            raise _unreadable(f"near “{shortened(near, 80)}”") from None
        except (SqlglotError, ValueError, LookupError, AttributeError, TypeError, AssertionError):
            raise _unreadable("(is a quotation mark missing?)") from None
        return tree

    def _check_words(self, words: Sequence[Word], aliases: set[int | None]) -> None:
        """By words, as the tree has lost some functions' names and takes some tables for columns."""
        padded = [NO_WORD, NO_WORD, *words, NO_WORD]
        for qualifier, before, word, after in zip(*(padded[n:] for n in range(4)), strict=False):
            if not word.is_name:
                continue
            if word.key in self._internal:
                raise _refusal(f"{word.text} belongs to the engine's catalogue.")
            if word.kind == "bare" and before.key not in (".", "as") and word.key in self._settings:
                raise _refusal(f"{word.text} is a setting of the connection.")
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
                raise _refusal(f"{word.text} does more than read a table.")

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
            raise _refusal(f"The database has no table {written}.{hint}")


def _plain(words: Sequence[Word]) -> str:
    """Each word in its place, without comments, and with no string that can be read two ways."""
    parts, place = [], 0
    for word in words:
        text = f"'{'1' * (len(word.text) - 2)}'" if word.kind == "escaped" else word.text
        parts += [" " * (word.start - place), text]
        place = word.end
    return "".join(parts)


def _check_same_reading(tokens: Sequence[Token], words: Sequence[Word]) -> None:
    strings = {word.end for word in words if word.kind in ("string", "escaped")}
    for token in tokens:
        if token.comments or (token.token_type in _STRINGS and token.end + 1 not in strings):
            raise _unreadable(f"at character {token.start + 1}")
    for first, second, third in zip(words, words[1:], words[2:], strict=False):
        if (first.key, second.text, third.kind) == (
            "u",
            "&",
            "quoted",
        ) and first.end + 1 == third.start:
            raise _refusal('A name can\'t be written as U&"…".')


def _spelt_out(tokens: Sequence[Token]) -> list[Token]:
    """sqlglot doesn't know `TABLE name` as a query, and may take it for a column and its alias."""
    spelt: list[Token] = []
    for token in tokens:
        is_name = bool(spelt) and spelt[-1].token_type in (TokenType.DOT, TokenType.ALIAS)
        if token.token_type == TokenType.TABLE and not is_name:
            kinds = (TokenType.SELECT, TokenType.STAR, TokenType.FROM)
            spelt += [Token(kind, token.text, start=token.start, end=token.end) for kind in kinds]
        else:
            spelt.append(token)
    return spelt


def _lower(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}


def _refusal(cause: str) -> RefusedError:
    return RefusedError(f"{cause} {ONLY_READS}")


def _no_function(name: str) -> RefusedError:
    return RefusedError(
        f"The function {shortened(name, 100)} is not one of this engine's built-in functions that "
        "only compute a value."
    )


def _unreadable(where: str) -> RefusedError:
    return RefusedError(f"The query has a syntax error {where}, so it can't be checked.")


def _too_deep() -> RefusedError:
    return RefusedError(f"A query may be nested {DEEPEST} deep. Name its parts in a WITH clause.")
