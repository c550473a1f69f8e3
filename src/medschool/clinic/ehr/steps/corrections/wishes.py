"""What words such as "the second to last stay" or "top 5 by dose" ask of an order."""

import re
from dataclasses import dataclass
from typing import Literal

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.corrections.draft import NUMBERS, Draft, Term, unclear
from medschool.clinic.ehr.steps.corrections.request import WHOLE, whole
from medschool.clinic.ehr.steps.corrections.words import PEOPLE, UnreadError, meaningful, take
from medschool.clinic.ehr.steps.names import ORDINALS, ordinal
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.errors import InputError

Measure = Literal["time", "size", "count", "length", "age", "text", "any", "end"]
Way = tuple[Measure, bool]
"""What the rows are sorted by, and whether downwards."""
_WAYS: dict[str, Way] = {
    "(?:in )?(?:ascending|increasing)(?: order)?|asc": ("any", False),
    "(?:in )?(?:descending|decreasing)(?: order)?|desc": ("any", True),
    "alphabetically last|z to a": ("text", True),
    "alphabetically first|a to z|(?:in )?alphabetical(?:ly| order)?": ("text", False),
    "most (?:common|frequent|often)(?:ly)?|commonest": ("count", True),
    "least (?:common|frequent|often)(?:ly)?|rarest": ("count", False),
    "most recent(?:ly)?|latest|newest": ("time", True),
    "earliest|(?:in )?chronological(?:ly| order)?": ("time", False),
    "high(?:est)? to low(?:est)?": ("size", True),
    "lowest(?: to highest)?|low to high|smallest|min(?:imum)?|least": ("size", False),
    "highest|largest|greatest|biggest|max(?:imum)?|peak": ("size", True),
    "fewest": ("count", False),
    "most": ("count", True),
    "shortest": ("length", False),
    "longest": ("length", True),
    "oldest": ("age", True),
    "youngest": ("age", False),
    "last|final": ("end", True),
    "first|initial": ("end", False),
    "bottom": ("size", False),
}
_YEARS = range(1900, 2300)
PLACE = rf"(?:({'|'.join(ORDINALS[1:])})|(\d{{1,6}})(?:st|nd|rd|th))(?:[ -](?:to|from(?: the)?))?"
_BY = r"\b(?:(?:sort(?:ed)?|order(?:ed)?|rank(?:ed)?) (?:them )?)?(?:by|according to|based on)\b"


@dataclass(frozen=True)
class Key:
    term: Term
    descending: bool
    text: str = ""
    """As the query has it, while it is unchanged."""
    is_time: bool = False
    """It is a time, or a part of one such as its year."""


@dataclass(frozen=True)
class Wish:
    key: Key
    count: int | None
    place: int | None
    """From 1."""
    vague: bool
    """It may be of the order alone, or of one row."""
    several: bool = False
    """More than one row is wanted, and it isn't said how many."""


def read_wish(draft: Draft, text: str, old: Key | None, of_ranks: bool = False) -> Wish:
    said = text = re.sub(r"(?<=\w)-(?=\w)", " ", _without_values(draft, text))
    text = re.sub(
        r"penultimate|(?:next|second) to last|last but one|one before (?:the )?last",
        "second last",
        text,
    )
    text = re.sub(r"^limit (?:to )?|\bvery ", "", text)
    if nth := re.search(rf"\b{PLACE}\b", text):
        text = text.replace(nth[0], " ")
    place = (int(nth[2]) if nth[2] else ORDINALS.index(nth[1]) + 1) if nth else None
    way, text = take(_WAYS, text)
    top, text = take({"top": True}, text)
    sorts, text = take({"first$": True}, text)
    single, text = take({"(?<!^)(?<!^the )(?<!^only )(?<!^just )one|single": True}, text)
    count, text = _count(text)
    text = re.sub(r"^sort(?:ed)?(?: them)?(?: (?!by)|$)", "", text)
    nouns, by, *_ = *re.split(_BY, text, maxsplit=1), ""
    picks = bool(way or top or count or place)
    if 0 in (count, place) or (count and place) or not (picks or by or not draft.are_nouns(nouns)):
        raise UnreadError
    if place and not (way or top or by) and old and old.term.sort in TIMES:
        if old.descending and not set(meaningful(nouns)) - {"one"}:
            raise unclear(said, [f"“{ordinal(place)} {end}”" for end in ("earliest", "latest")])
        way = ("time", False)
    if top and not way and by:
        way = ("any", True)
    if top and not way and not of_ranks and not (old and old.descending):
        raise unclear(said.strip(), ["the highest or latest", "the lowest or earliest"])
    if way and way[0] == "end":
        ranked = old and old.term.sort not in TIMES and not way[1] and (count or of_ranks)
        way = None if ranked and not by else ("time", way[1])
    term = _sorted_by(draft, nouns, by, way, old, picks)
    bare = count and not (way or top or of_ranks)
    if (bare and draft.step.kind != "pick") or (count in _YEARS and (bare or term.sort in TIMES)):
        raise UnreadError
    descending = bool(way[1] if way else old and old.descending)
    if way and way[0] == "age" and term.sort in TIMES:
        descending = not descending
    key = old if old and (term, descending) == (old.term, old.descending) else Key(term, descending)
    plural = re.search(r"\w[^sui\W]s\b", nouns)
    if way and not (count or place or plural or sorts or way[0] in ("any", "text")):
        one = single or (meaningful(nouns) and draft.are_nouns(nouns))
        return Wish(key, None, 1 if one else None, not one and " to " not in said)
    return Wish(key, count, place, False, bool(way and plural and not (count or sorts)))


def _count(text: str) -> tuple[int | None, str]:
    """How many, and the text without it. After a noun, as in "patient 2", it is no count."""
    if not (number := re.search(rf"(?<![\w.]){WHOLE}(?!\.\d)", text)):
        return None, text
    before = text[: number.start()]
    if meaningful(before) and not re.search(_BY, before):
        raise UnreadError
    return whole(number[0]), f"{before} {text[number.end() :]}"


def _fits(term: Term, way: Way | None) -> bool:
    is_time = term.sort in TIMES
    return {
        "time": is_time,
        "size": not (is_time or term.sort == "text" or term.is_id),
        "count": term.is_count,
        "length": term.is_length,
        "age": term.is_age or (is_time and (way == ("age", True) or "birth" in term.label)),
        "text": term.sort == "text",
    }.get(way[0] if way else "any", True)


def _sorted_by(
    draft: Draft, nouns: str, by: str, way: Way | None, old: Key | None, picks: bool
) -> Term:
    measure, own = way[0] if way else "any", [old.term] if old else []
    items = [item for item in draft.scope.items if item.node and not item.node.is_star]
    shown = [draft.term_of(i.node, i.alias or draft.syntax.text(i.span)) for i in items if i.node]
    summed = shown if draft.scope.keys or draft.step.kind == "window" else []
    sorts = {"time": TIMES, "size": NUMBERS}.get(measure, ())
    ages = [t for t in draft.terms if t.is_age or (t.sort in TIMES and "birth" in t.label)]
    # After a join, "the last stay" must not turn the order of its tests around.
    sorted_column = [t.column for t in own if t.column and measure == "time" and not by]
    rows = draft.are_nouns(
        PEOPLE.sub("", nouns) if measure == "age" else nouns, draft.keys or sorted_column
    )
    rows = rows or any(meaningful(nouns) == meaningful(term.label) for term in shown)
    clauses = draft.scope.clauses
    if not rows and (by or draft.are_nouns(nouns)):
        raise UnreadError
    term = None
    if by or not rows or measure == "size":
        term = draft.named(by or nouns, sorts, *own, *summed)
        term = term if by or (term and not term.is_id) else None
    if not (term or by) and rows and picks and old and _fits(old.term, way):
        term = old.term
        of_events = measure == "age" and term.sort in TIMES and term not in ages
        if of_events and ages and not PEOPLE.search(nouns):
            raise unclear("oldest", ["“the earliest”", "“the oldest patient”"])
        term = None if of_events and PEOPLE.search(nouns) else term
    if not (term or by) and rows and way:
        if "ORDER BY" in clauses and len(clauses["ORDER BY"].parts) > 1:
            raise InputError(
                "Name the column, as in “the latest by …”. For ties, say “then the latest”."
            )
        pool = ages if measure == "age" else shown if measure in ("size", "count") else draft.terms
        pool = [one for one in pool if _fits(one, way)]
        if len(pool) > 1:
            raise unclear(nouns.strip() or "That order", [f"“by {one.names[0]}”" for one in pool])
        term = pool[0] if pool else None
    if not term or not _fits(term, way) or (draft.scope.keys and term not in (*own, *shown)):
        raise UnreadError
    return term


def _without_values(draft: Draft, text: str) -> str:
    """ "The last heart rate" only repeats what its SELECT looks for."""
    clause, tokens = draft.scope.clauses.get("WHERE"), draft.syntax.tokens
    for place in clause.span if clause else ():
        value = tokens[place].text.lower()
        sought = draft.syntax.kinds[place - 1 : place + 1] == [T.EQ, T.STRING]
        if sought and re.search("[a-z]{3}", value) and not take(_WAYS, value)[0]:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "row", text)
    return text
