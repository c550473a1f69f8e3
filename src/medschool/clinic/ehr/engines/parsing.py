"""One statement's words and its tree. Text that an engine might read otherwise is refused."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import sqlglot
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from medschool.clinic.ehr.engines.failures import refusal, shortened
from medschool.clinic.ehr.engines.words import Word, words_in
from medschool.clinic.ehr.records import Dialect
from medschool.errors import RefusedError

LONGEST_QUERY = 100_000
DEEPEST = 30

_OPENINGS = {"select", "with", "values", "from", "table", "pivot", "unpivot", "("}
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_UNFIT = re.compile(r"[\0\ud800-\udfff]")
# A word processor leaves these. DuckDB takes some for spaces, and the others take them for letters.
_PASTED = re.compile(r"[\s\u200b-\u200f\u2060\ufeff\u2018\u2019\u201c\u201d\u2013\u2212]")
_STRINGS = {kind for kind in TokenType if kind.name.endswith("STRING")} - {TokenType.HEX_STRING}
_SELECT_ALL = (TokenType.SELECT, TokenType.STAR, TokenType.FROM)
_AFTER_PIVOT = (TokenType.ORDER_BY, TokenType.LIMIT, TokenType.OFFSET, TokenType.R_PAREN)

# It would print the text of a statement that it can't read.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def one_statement(sql: str, dialect: Dialect) -> list[Word]:
    if len(sql) > LONGEST_QUERY:
        raise RefusedError(f"A query may have {LONGEST_QUERY:,} characters. Shorten it.")
    if _UNFIT.search(sql):
        raise RefusedError("The query holds a NUL, or bytes that are not UTF-8.")
    words = words_in(sql, dialect)
    while words and words[-1].text == ";":
        words.pop()
    if not words:
        raise refusal("There is no query.")
    for word in words:
        if word.text == ";":
            raise refusal("There is more than one statement.")
        if word.kind == "bare" and (odd := _PASTED.search(word.text)):
            raise RefusedError(
                f"Character {word.start + odd.start() + 1} of the query is a "
                f"{unicodedata.name(odd[0], 'control character').lower()}. Type it again, with "
                "plain spaces, hyphens and 'straight quotes'."
            )
    if words[0].key not in _OPENINGS:
        raise refusal(f"A query doesn't begin with {shortened(words[0].text, 30)}.")
    if max(accumulate(_DEPTHS.get(word.text, 0) for word in words)) > DEEPEST:
        raise _too_deep()
    return words


def tree_of(words: Sequence[Word], dialect: Dialect) -> Any:
    """Only to be checked: what runs is the text as it was given."""
    text, parsing = _plain(words), sqlglot.Dialect.get_or_raise(dialect)
    try:
        tokens = parsing.tokenize(text)
        _check_same_reading(tokens, words)
        tokens = _tables_spelt_out(tokens)
        if dialect == "duckdb":
            tokens = list(_pivots_in_brackets(tokens))
        elif dialect == "sqlite":
            _spell_out_comma_joins(tokens)
        # sqlglot backtracks: each level of date(date(…)), or JOIN without ON, doubles its work.
        (tree,) = parsing.parser(max_nodes=20_000 + 10 * len(tokens)).parse(tokens, text)
    except RecursionError:
        raise _too_deep() from None
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        if "AST nodes" in str(first.get("description")):
            raise RefusedError(
                "The query is too tangled to check. Give each JOIN its ON, and name nested parts "
                "in a WITH clause."
            ) from None
        near = f"{(first.get('start_context') or '')[-30:]}{first.get('highlight') or ''}"
        raise _unreadable(f"near “{shortened(near, 80)}”") from None
    except (SqlglotError, ValueError, LookupError, AttributeError, TypeError, AssertionError):
        raise _unreadable("(is a quotation mark missing?)") from None
    return tree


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
        adjoining = first.end + 1 == third.start
        if adjoining and (first.key, second.text, third.kind) == ("u", "&", "quoted"):
            raise refusal('A name can\'t be written as U&"…".')


def _tables_spelt_out(tokens: Sequence[Token]) -> list[Token]:
    """sqlglot doesn't know `TABLE name` as a query, and may take it for a column and its alias."""
    spelt: list[Token] = []
    for token in tokens:
        is_name = bool(spelt) and spelt[-1].token_type in (TokenType.DOT, TokenType.ALIAS)
        is_query = token.token_type == TokenType.TABLE and not is_name
        spelt += _at(token, *_SELECT_ALL) if is_query else [token]
    return spelt


def _spell_out_comma_joins(tokens: list[Token]) -> None:
    """sqlglot doesn't know that SQLite allows ON and USING after a comma."""
    commas: list[int | None] = [None]  # the last in each open bracket, unless a JOIN came since
    for place, token in enumerate(tokens):
        kind = token.token_type
        if kind == TokenType.L_PAREN:
            commas.append(None)
        elif kind == TokenType.R_PAREN and len(commas) > 1:
            commas.pop()
        elif kind in (TokenType.COMMA, TokenType.JOIN, TokenType.FROM):
            commas[-1] = place if kind == TokenType.COMMA else None
        elif kind in (TokenType.ON, TokenType.USING) and (comma := commas[-1]):
            (tokens[comma],) = _at(tokens[comma], TokenType.JOIN)


def _pivots_in_brackets(tokens: Sequence[Token]) -> Iterator[Token]:
    """sqlglot knows no ORDER BY or LIMIT after DuckDB's PIVOT statement."""
    states = ["new"]  # of each open bracket
    for token in tokens:
        kind = token.token_type
        if states[-1] == "pivot" and kind in _AFTER_PIVOT:
            yield from _at(token, TokenType.R_PAREN)
            states[-1] = "other"
        if states[-1] == "new" and kind in (TokenType.PIVOT, TokenType.UNPIVOT):
            yield from _at(token, *_SELECT_ALL, TokenType.L_PAREN)
            states[-1] = "pivot"
        elif kind == TokenType.L_PAREN:
            states.append("new")
        elif kind == TokenType.R_PAREN and len(states) > 1:
            states.pop()
        elif states[-1] == "new" and kind in (TokenType.SELECT, TokenType.FROM):
            states[-1] = "other"
        yield token
    if states[-1] == "pivot":
        yield from _at(tokens[-1], TokenType.R_PAREN)


def _at(token: Token, *kinds: TokenType) -> list[Token]:
    return [Token(kind, token.text, start=token.start, end=token.end) for kind in kinds]


def _unreadable(where: str) -> RefusedError:
    return RefusedError(f"The query has a syntax error {where}, so it can't be checked.")


def _too_deep() -> RefusedError:
    return RefusedError(f"A query may be nested {DEEPEST} deep. Name its parts in a WITH clause.")
