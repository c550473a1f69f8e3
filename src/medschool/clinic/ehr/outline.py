"""A query's SELECTs, clauses and conditions as spans of its own text.

Writing a parsed query out again may change its functions, so edits are made to the text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sqlglot import tokenize
from sqlglot.tokenizer_core import Token, TokenType

from medschool.clinic.ehr.records import Column, Dialect, Schema

T = TokenType
_CLAUSES = {
    T.SELECT: "SELECT",
    T.FROM: "FROM",
    T.WHERE: "WHERE",
    T.GROUP_BY: "GROUP BY",
    T.HAVING: "HAVING",
    T.WINDOW: "WINDOW",
    T.QUALIFY: "QUALIFY",
    T.ORDER_BY: "ORDER BY",
    T.LIMIT: "LIMIT",
    T.OFFSET: "OFFSET",
    T.FETCH: "FETCH",
}
CONDITIONS = ("WHERE", "HAVING", "QUALIFY")
_LISTS = ("SELECT", "GROUP BY", "ORDER BY")
SET_OPERATIONS = (T.UNION, T.EXCEPT, T.INTERSECT)
_OPENING, _CLOSING = (T.L_PAREN, T.L_BRACKET, T.L_BRACE), (T.R_PAREN, T.R_BRACKET, T.R_BRACE)
LITERALS = (T.STRING, T.NUMBER)


@dataclass
class Clause:
    keyword: str
    span: range
    """Of tokens, with the keyword."""
    parts: list[range]
    """The conditions that AND joins, the items of a list, or else the whole clause."""


@dataclass
class Block:
    """One SELECT, without the brackets around it."""

    parent: "Block | None"
    span: range = range(0)
    clauses: list[Clause] = field(default_factory=list)
    tables: dict[str, str] = field(default_factory=dict)
    """The tables that it reads, by their names within it, in lower case."""


class Outline:
    """Raises sqlglot's `TokenError` for text that isn't made of SQL's tokens."""

    def __init__(self, sql: str, dialect: Dialect) -> None:
        self.sql = sql
        self.tokens: list[Token] = [
            t for t in tokenize(sql, dialect) if t.token_type != T.SEMICOLON
        ]
        self.kinds = [token.token_type for token in self.tokens]
        self.depths = _depths(self.kinds)
        self.blocks: list[Block] = []
        """In the order that they begin."""
        self.owners: list[Block | None] = [None] * len(self.tokens)
        """The innermost block of each token."""
        for place, kind in enumerate(self.kinds):
            if kind == T.SELECT:
                self._read_block(place)

    def text(self, span: range) -> str:
        return self.sql[self.characters(span)]

    def characters(self, span: range) -> slice:
        return slice(self.tokens[span[0]].start, self.tokens[span[-1]].end + 1)

    def outside_brackets(self, span: range) -> list[int]:
        """The places in `span` that lie within none of its brackets."""
        return [place for place in span if self.depths[place] == self.depths[span.start]]

    def clauses(self, span: range) -> list[Clause]:
        """Of one SELECT, or of what follows a set operation."""
        own, found = self.outside_brackets(span), []
        starts = [place for place in own if self._begins_clause(place)]
        for start, stop in pairwise([*starts, span.stop]):
            keyword, inside = _CLAUSES[self.kinds[start]], [p for p in own if start < p < stop]
            cuts = [start, *self._separators(keyword, inside), stop]
            parts = [range(a + 1, b) for a, b in pairwise(cuts) if a + 1 < b]
            found.append(Clause(keyword, range(start, stop), parts))
        return found

    def columns(self, span: range, schema: Schema) -> Iterator[tuple[range, Column]]:
        """The tables' own columns that `span` names, in subqueries too."""
        for place in span:
            after = self.kinds[place + 1 : place + 2]
            if self.kinds[place] in LITERALS or after in ([T.DOT], [T.L_PAREN]):
                continue
            qualified = place > 1 and self.kinds[place - 1] == T.DOT
            source = self.tokens[place - 2].text.lower() if qualified else None
            if column := self._column(self.owners[place], source, self.tokens[place].text, schema):
                yield range(place - 2 * qualified, place + 1), column

    def _column(
        self, block: Block | None, source: str | None, name: str, schema: Schema
    ) -> Column | None:
        while block:
            for known_as, table in block.tables.items():
                if source in (None, known_as) and (column := schema.column(table, name)):
                    return column
            # A bare name may be a subquery's or an alias, so only a qualified one is followed out.
            block = block.parent if source else None
        return None

    def _read_block(self, first: int) -> None:
        block, depth, end = Block(self.owners[first]), self.depths[first], first + 1
        while end < len(self.kinds) and self.depths[end] >= depth:
            if self.depths[end] == depth and self.kinds[end] in SET_OPERATIONS:
                break
            end += 1
        block.span = range(first, end)
        self.blocks.append(block)
        self.owners[first:end] = [block] * (end - first)
        block.clauses = self.clauses(block.span)
        for clause in block.clauses:
            if clause.keyword == "FROM":
                block.tables = self._tables(self.outside_brackets(clause.span), clause.span.stop)

    def _begins_clause(self, place: int) -> bool:
        kind, before = self.kinds[place], self.kinds[max(0, place - 1) : place]
        if kind == T.FROM and before == [T.DISTINCT]:  # IS DISTINCT FROM
            return False
        return kind in _CLAUSES and before not in ([T.DOT], [T.ALIAS])

    def _separators(self, keyword: str, places: Sequence[int]) -> list[int]:
        if keyword in _LISTS:
            return [place for place in places if self.kinds[place] == T.COMMA]
        if keyword not in CONDITIONS:
            return []
        found, cases, betweens = [], 0, 0
        for place in places:
            kind = self.kinds[place]
            cases += (kind == T.CASE) - (kind == T.END and cases > 0)
            if cases:
                continue
            if kind == T.OR:  # it binds less tightly, so the ANDs are not the clause's own
                return []
            if kind == T.BETWEEN:
                betweens += 1
            elif kind == T.AND and betweens:
                betweens -= 1
            elif kind == T.AND:
                found.append(place)
        return found

    def _tables(self, places: Sequence[int], stop: int) -> dict[str, str]:
        tables = {}
        for place in places:
            if self.kinds[place] not in (T.FROM, T.JOIN, T.COMMA) or place + 1 >= stop:
                continue
            name = place + 1
            while name + 2 < stop and self.kinds[name + 1] == T.DOT:
                name += 2
            if self.kinds[name] == T.L_PAREN:
                continue
            alias = name + 1 + (self.kinds[name + 1 : name + 2] == [T.ALIAS])
            named = alias < stop and (
                alias > name + 1 or self.kinds[alias] in (T.VAR, T.IDENTIFIER)
            )
            tables[self.tokens[alias if named else name].text.lower()] = self.tokens[name].text
        return tables


def _depths(kinds: Sequence[TokenType]) -> list[int]:
    """A bracket counts as outside itself."""
    depths, depth = [], 0
    for kind in kinds:
        depth -= kind in _CLOSING
        depths.append(depth)
        depth += kind in _OPENING
    return depths


def string_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quoted_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
