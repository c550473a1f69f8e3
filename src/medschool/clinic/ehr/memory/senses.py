"""Two things that a question's set of words doesn't show: their order, and what is asked for."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from medschool.clinic.ehr.memory.features import stems_of
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.patterns import Variable
from medschool.clinic.ehr.outline import Outline, T
from medschool.clinic.ehr.records import Kind, Schema

Gives = Kind | Literal["test"] | None
"""A query's one column: a table's own, a count, or yes or no. None for anything else."""

_PLACES = frozenset(stems_of("first second third last latest earliest"))
_RELATIONS = frozenset(stems_of("before after prior following previously then"))
SPANS = frozenset(stems_of("year month week day night"))
_ONE_OCCASION = re.compile(
    r"\bfor the \w+ time\b|^\W*(?:the )?(?:first|last) time\b", re.IGNORECASE
)
_TIME = re.compile(r"\b(?:when|time|timestamp|dates?|day|birth\w*|born|dob|death)\b", re.IGNORECASE)
_WHEN = re.compile(
    r"(?:^|[,:;]|\b(?:me|us|know))\W*when (?:was|were|is|are|did|do|does|has|have)\b"
    r"|\b(?:what|which) (?:time|date|day)\b|^\W*when\b[^,]*$",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"\b(?:how many|count|(?:the|total) number of)\b", re.IGNORECASE)
_HOW = re.compile(r"\bhow (?:many|much|often|long|frequently)\b", re.IGNORECASE)
_TESTS = {T.GT, T.GTE, T.LT, T.LTE, T.EQ, T.NEQ, T.EXISTS}


def order_of(words: Sequence[str], values: Iterable[tuple[Mention, Variable]]) -> tuple[str, ...]:
    """Of the words that can change places, as in "the first value of the last stay".

    Empty if there are too few of them to do so.
    """
    texts = sorted((mention.start, v) for mention, v in values if v.shape == "text")
    roles = iter(f"{variable.role} {variable.rank}" for _, variable in texts)
    order, places = [], set()
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word in _PLACES and following not in SPANS:
            places.add(word)
            order.append(word)
        elif word in _RELATIONS:
            order.append(word)
        elif word == "<text>":
            order.append(next(roles, ""))
    return tuple(order) if len(places) > 1 or len(texts) > 1 else ()


def gives_of(outline: Outline, schema: Schema) -> Gives:
    outermost = next((block for block in outline.blocks if not block.parent), None)
    if not outermost or len(parts := outermost.clauses[0].parts) != 1:
        return None
    (shown,) = parts
    own = [outline.kinds[place] for place in outline.outside_brackets(shown)]
    if _TESTS.intersection(own) and T.CASE not in own:
        return "test"
    if outline.tokens[shown.start].text.lower() == "count" and own[-1] == T.R_PAREN:
        return "number"
    for span, column in outline.columns(shown, schema):
        if all(place in span or outline.kinds[place] == T.DISTINCT for place in shown):
            return column.kind
    return None


def asks_for(question: str, gives: Gives) -> bool:
    """Whether a query that gives this may be what is asked for."""
    if gives == "time":
        return bool(_TIME.search(_ONE_OCCASION.sub("", question)))
    if gives and _WHEN.search(question):
        return False
    if gives == "test":
        return not _HOW.search(question)
    return gives != "text" or not _AMOUNT.search(question)
