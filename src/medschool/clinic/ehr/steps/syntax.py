"""Parts of a query, parsed where they stand, so that each keeps its place in the text."""

from collections.abc import Callable, Iterable
from itertools import pairwise

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect as Grammar
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import Token

from medschool.clinic.ehr.outline import SET_OPERATIONS, Outline, T
from medschool.clinic.ehr.records import Dialect

Node = exp.Expr
# These take keywords between their brackets, or are no functions.
_OWN_SYNTAX = {"cast", "try_cast", "extract", "group", "zone", "position", "overlay", "varying"}
_KEYWORD_FUNCTIONS = (T.DATE, T.DATETIME, T.TIME, T.LEFT, T.RIGHT, T.REPLACE, T.FIRST, T.YEAR)
_QUERY_TAILS = (*SET_OPERATIONS, T.ORDER_BY, T.LIMIT, T.OFFSET, T.FETCH)
_MOST_LOOKS = 50_000


class NoWordsError(Exception):
    """A part of the query has no wording, and is to be quoted."""


class TooIntricateError(Exception):
    """The whole query is to be quoted."""


class Syntax(Outline):
    def __init__(self, sql: str, dialect: Dialect) -> None:
        super().__init__(sql, dialect)
        self.dialect = dialect
        self._parser = Grammar.get_or_raise(dialect).parser()
        self._looks = _MOST_LOOKS
        self._closing: dict[int, int] = {}
        opened = []
        for place, kind in enumerate(self.kinds):
            if kind == T.L_PAREN:
                opened.append(place)
            elif kind == T.R_PAREN and opened:
                self._closing[opened.pop()] = place

    def spend(self) -> None:
        """Aliases that are built on each other can double the words with each."""
        self._looks -= 1
        if self._looks < 0:
            raise TooIntricateError

    def word(self, place: int) -> str:
        return self.tokens[place].text.lower() if place < len(self.tokens) else ""

    def words(self, span: range) -> str:
        return " ".join(map(self.word, span))

    def opens(self, place: int) -> bool:
        return place in self._closing

    def inside(self, opening: int) -> range:
        if not self.opens(opening):
            raise NoWordsError
        return range(opening + 1, self._closing[opening])

    def unbracketed(self, span: range) -> range:
        while self._closing.get(span.start) == span.stop - 1:
            span = self.inside(span.start)
        return span

    def places(self, span: range, *kinds: T) -> list[int]:
        """Of such tokens, outside brackets."""
        return [place for place in self.outside_brackets(span) if self.kinds[place] in kinds]

    def split(self, span: range, *kinds: T) -> list[range]:
        cuts = [span.start - 1, *self.places(span, *kinds), span.stop]
        return [range(a + 1, b) for a, b in pairwise(cuts)]

    def own(self, span: range) -> list[int]:
        """Its places but those within subqueries."""
        found, place = [], span.start
        while place < span.stop:
            found.append(place)
            skips = self.opens(place) and self.is_query(self.inside(place))
            place = self._closing[place] if skips else place + 1
        return found

    def is_query(self, span: range) -> bool:
        if not (span and self.opens(span.start)):
            return bool(span) and self.kinds[span.start] in (T.SELECT, T.WITH, T.FROM)
        first = self.inside(span.start)
        alone = first.stop + 1 == span.stop
        return self.is_query(first) and (alone or self.kinds[first.stop + 1] in _QUERY_TAILS)

    def quoted(self, span: range, subquery: Callable[[range], str] | None = None) -> str:
        """On one line, without its comments, and with words for its subqueries if given."""
        text = self.text(span[:1])
        for before, place in pairwise(self.own(span) if subquery else span):
            if subquery and place > before + 1:
                text += subquery(self.inside(before))
            elif self.tokens[place].start > self.tokens[before].end + 1:
                text += " "
            text += self.text(range(place, place + 1))
        return f"`{text}`"

    def expression(self, span: range) -> Node:
        """A subquery stays a stand-in for `subquery`. A call keeps its name and its arguments'
        order, which sqlglot would otherwise turn into those of a function that it knows."""
        node: Node = self._parsed([], span).expressions[0]
        return node

    def ordering(self, span: range) -> exp.Ordered:
        order = self._parsed([Token.number(1), Token(T.ORDER_BY, "ORDER BY")], span).args["order"]
        ordered: exp.Ordered = order.expressions[0]
        return ordered

    def subquery(self, node: Node) -> range | None:
        node = node.unnest()
        return self.inside(int(node.expressions[0].name)) if isinstance(node, exp.Select) else None

    def call_span(self, node: Node) -> range:
        place = int(node.name.rpartition("@")[2])
        return range(place, self._closing[place + 1] + 1)

    def _parsed(self, opening: list[Token], span: range) -> exp.Select:
        tokens = [Token(T.SELECT, "SELECT"), *opening, *self._masked(span)]
        try:
            tree = self._parser.parse(tokens, self.sql)[0]
        except ParseError as error:
            raise NoWordsError from error
        if not isinstance(tree, exp.Select) or len(tree.expressions) != 1:
            raise NoWordsError
        only(tree, "expressions", *["order"] * bool(opening))
        if any(map(_is_chained, tree.walk())):
            raise NoWordsError
        return tree

    def _masked(self, span: range) -> Iterable[Token]:
        for place in self.own(span):
            token = self.tokens[place]
            if self._is_call(place):
                token = Token(T.VAR, f"{self.word(place)}@{place}")
            yield token
            if self.opens(place) and self.is_query(self.inside(place)):
                yield from (Token(T.SELECT, "SELECT"), Token.number(place))

    def _is_call(self, place: int) -> bool:
        if not self.opens(place + 1) or self.word(place) in _OWN_SYNTAX:
            return False
        return self.kinds[place] in (T.VAR, *_KEYWORD_FUNCTIONS)


def _is_chained(node: Node) -> bool:
    """As in `a = b < c`, which the engines group in different ways."""
    test = isinstance(node, exp.Predicate | exp.Not) and not isinstance(node, exp.SubqueryPredicate)
    return test and isinstance(node.parent, exp.Predicate)


def call_of(node: Node) -> tuple[str, list[Node]]:
    """A function's name in lower case and its arguments; no name for anything else."""
    if isinstance(node, exp.Anonymous) and "@" in node.name:
        return node.name.rpartition("@")[0], node.expressions
    return "", []


def bare(node: Node) -> Node:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def text_of(node: Node) -> str | None:
    return node.name if isinstance(node, exp.Literal) and node.is_string else None


def whole_of(node: Node) -> int | None:
    if isinstance(node, exp.Neg) and (number := whole_of(node.this)) is not None:
        return -number
    plain = isinstance(node, exp.Literal) and not node.is_string and node.name.isdigit()
    return int(node.name) if plain else None


def only(node: Node, *known: str) -> None:
    """What sqlglot found beyond these would otherwise go unsaid."""
    if any(value for name, value in node.args.items() if name not in known):
        raise NoWordsError
