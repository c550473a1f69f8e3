"""Two things that a question's set of words doesn't show: their order, and what is asked for."""

import re
from collections.abc import Iterable, Sequence

from medschool.clinic.ehr.memory.features import stems_of
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.patterns import Variable
from medschool.clinic.ehr.records import Kind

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


def asks_for(question: str, gives: Kind | None) -> bool:
    """Whether a query that gives one plain column of this kind may be what is asked for."""
    if gives == "time":
        return bool(_TIME.search(_ONE_OCCASION.sub("", question)))
    if gives and _WHEN.search(question):
        return False
    return gives != "text" or not _AMOUNT.search(question)
