"""A query's literals, each with the column that it is held against."""

import re
import typing
from collections.abc import Sequence
from dataclasses import dataclass

from medschool.clinic.ehr.outline import LITERALS, Outline, T, quoted_name
from medschool.clinic.ehr.records import Column, Schema

SPAN = re.compile(r"([+-]?)(\d+(?:\.\d+)?)( [a-z]+)", re.IGNORECASE)
"""Of time, as in '-3 days'."""
_COMPARISONS = {T.EQ, T.NEQ, T.GT, T.GTE, T.LT, T.LTE, T.BETWEEN, T.IN, T.LIKE, T.ILIKE}
_MATCHES = (T.EQ, T.NEQ, T.IN, T.LIKE, T.ILIKE)
_BEYOND = {T.OR, T.WHEN, T.THEN, T.ELSE}
"""What follows one of these is no part of an earlier comparison."""
_ARITHMETIC = {T.STAR, T.SLASH, T.PLUS, T.DASH, T.MOD}
_FOLDINGS = ("lower", "upper")
_TEXT_FUNCTIONS = {*_FOLDINGS, "trim", "ltrim", "rtrim", "substr", "substring", "left", "right"}
_TEXT_FUNCTIONS |= {"replace", "coalesce", "ifnull", "split_part"}
_SHAPING = {"round", "substr", "substring", "left", "right", "decimal", "numeric", "nullif"}

Use = typing.Literal["compared", "operand", "limit", "layout", "label", "other"]
"""Layout is a column's place in ORDER BY, digits to round to, or the 100 of a percentage."""


@dataclass(frozen=True)
class Literal:
    place: int
    text: str
    quoted: bool
    setting: str
    """The tokens around it."""
    condition: range
    column: Column | None
    """The one that it is compared with."""
    operator: T | None
    negated: bool
    direct: bool
    """Nothing is computed from the column first."""
    folding: str
    """ "lower" or "upper", if the column is put in that case."""
    use: Use
    tested: str | None
    """The column's bare name, within any text functions around it. None if more is computed."""

    @property
    def number(self) -> float | None:
        """Also that of a quoted number, or of a span of time."""
        digits = span[2] if (span := SPAN.fullmatch(self.text)) else self.text
        return float(digits) if re.fullmatch(r"\d+\.?\d*|\.\d+", digits) else None

    @property
    def is_match(self) -> bool:
        """Whether it is looked for, rather than a bound."""
        return self.operator in _MATCHES


def literals_of(outline: Outline, schema: Schema) -> list[Literal]:
    found = []
    for block in outline.blocks:
        for clause in block.clauses:
            for part in clause.parts:
                own = [place for place in part if outline.owners[place] is block]
                places = [place for place in own if outline.kinds[place] in LITERALS]
                named = outline.columns(part, schema) if places else ()
                columns = [(span, c) for span, c in named if outline.owners[span[0]] is block]
                found += [
                    _literal(outline, place, clause.keyword, part, columns) for place in places
                ]
    return sorted(found, key=lambda literal: literal.place)


def _literal(
    outline: Outline, place: int, keyword: str, part: range, columns: Sequence[tuple[range, Column]]
) -> Literal:
    tokens, kinds = outline.tokens, outline.kinds
    around = [token.text.lower() for token in tokens[max(0, place - 3) : place + 3]]
    around[min(3, place)] = re.sub(r"[\d.]+", "", _affixed(tokens[place].text))
    earlier = [(span, column) for span, column in columns if span.stop <= place]
    span, column = earlier[-1] if earlier else (part, None)
    between = kinds[span.stop : place]
    operator = next((kind for kind in between if kind in _COMPARISONS), None)
    if not (column and operator) or _BEYOND.intersection(between):
        column, operator = None, None
    direct = bool(column) and kinds[span.stop + (kinds[span.stop] == T.NOT)] in _COMPARISONS
    calls, tested = _wrapping(outline, span, column) if column else ([], None)
    return Literal(
        place,
        tokens[place].text,
        kinds[place] == T.STRING,
        " ".join(around[: min(3, place) + 1 + (part.stop > place + 1) * 2]),
        part,
        column,
        operator,
        bool({T.NOT, T.NEQ}.intersection(between)),
        direct,
        next((call for call in reversed(calls) if call in _FOLDINGS), ""),
        _use(outline, place, keyword, part),
        tested,
    )


def _wrapping(outline: Outline, span: range, column: Column) -> tuple[list[str], str | None]:
    """The text functions around a column, from the innermost, and the column within them."""
    kinds, calls, text = outline.kinds, [], quoted_name(column.name)
    while span.start > 1 and kinds[span.start - 1] == T.L_PAREN:
        if (call := outline.tokens[span.start - 2].text.lower()) not in _TEXT_FUNCTIONS:
            break
        end = span.stop
        while kinds[end : end + 1] == [T.COMMA] and kinds[end + 1] in LITERALS:
            end += 2
        if kinds[end : end + 1] != [T.R_PAREN]:
            break
        calls.append(call)
        text = f"{call}({text}{outline.text(range(span.stop, end + 1))}"
        span = range(span.start - 2, end + 1)
    return calls, text if {T.NOT, *_COMPARISONS}.intersection(kinds[span.stop :][:1]) else None


def _use(outline: Outline, place: int, keyword: str, part: range) -> Use:
    kinds, text = outline.kinds, outline.tokens[place].text
    signed = kinds[place - 1] == T.DASH and kinds[place - 2] in (*_COMPARISONS, T.AND)
    typed = kinds[place - 1] in (T.DATE, T.TIMESTAMP, T.TIMESTAMPNTZ)
    before = kinds[place - 1 - (signed or typed)]
    after = kinds[place + 1] if place + 1 in part else None
    if T.STAR in (before, after) and re.fullmatch(r"100(?:\.0*)?", text):
        return "layout"
    if _ARITHMETIC & {before, after}:
        return "operand"
    if keyword in ("LIMIT", "OFFSET", "FETCH"):
        return "limit"
    if before in (*_COMPARISONS, T.AND) or after in _COMPARISONS:
        return "compared"
    if kinds[place] == T.STRING:
        shown = before in (T.THEN, T.ELSE) or T.DPIPE in (before, after) or place == part.start
        return "label" if shown and keyword == "SELECT" else "other"
    if keyword in ("GROUP BY", "ORDER BY") and place == part.start:
        return "layout"
    outer = (p for p in range(place, 0, -1) if outline.depths[p] < outline.depths[place])
    call = outline.tokens[next(outer, 1) - 1].text.lower()
    return "layout" if call in _SHAPING and before == T.COMMA else "other"


def _affixed(text: str) -> str:
    return text if SPAN.fullmatch(text) else ""
