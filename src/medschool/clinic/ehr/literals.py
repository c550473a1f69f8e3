"""A query's literals, each with the column that it is held against."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from medschool.clinic.ehr.outline import LITERALS, Outline, T
from medschool.clinic.ehr.records import Column, Schema

SPAN = re.compile(r"([+-]?)(\d+(?:\.\d+)?)( [a-z]+)", re.IGNORECASE)
"""Of time, as in '-3 days'."""
_COMPARISONS = {T.EQ, T.NEQ, T.GT, T.GTE, T.LT, T.LTE, T.BETWEEN, T.IN, T.LIKE, T.ILIKE}
_FOLDINGS = ("lower", "upper")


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


def literals_of(outline: Outline, schema: Schema) -> list[Literal]:
    found = []
    for block in outline.blocks:
        for clause in block.clauses:
            for part in clause.parts:
                own = [place for place in part if outline.owners[place] is block]
                places = [place for place in own if outline.kinds[place] in LITERALS]
                named = outline.columns(part, schema) if places else ()
                columns = [(span, c) for span, c in named if outline.owners[span[0]] is block]
                found += [_literal(outline, place, part, columns) for place in places]
    return sorted(found, key=lambda literal: literal.place)


def _literal(
    outline: Outline, place: int, part: range, columns: Sequence[tuple[range, Column]]
) -> Literal:
    tokens, kinds = outline.tokens, outline.kinds
    around = [token.text.lower() for token in tokens[max(0, place - 3) : place + 3]]
    around[min(3, place)] = re.sub(r"[\d.]+", "", _affixed(tokens[place].text))
    earlier = [(span, column) for span, column in columns if span.stop <= place]
    span, column = earlier[-1] if earlier else (part, None)
    direct = (
        bool(column) and kinds[min(place, span.stop + (kinds[span.stop] == T.NOT))] in _COMPARISONS
    )
    between = kinds[span.stop : place]
    operator = next((kind for kind in between if kind in _COMPARISONS), None)
    column = column if operator else None
    call = tokens[span.start - 2].text.lower() if column and span.start > 1 else ""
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
        call if call in _FOLDINGS else "",
    )


def _affixed(text: str) -> str:
    return text if SPAN.fullmatch(text) else ""
