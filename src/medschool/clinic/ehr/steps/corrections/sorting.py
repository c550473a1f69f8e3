"""Changing an order, and which rows are kept by it: "the last stay", "the 3 highest"."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.corrections.comparisons import Comparison
from medschool.clinic.ehr.steps.corrections.draft import NUMBERS, Draft, Term, unclear
from medschool.clinic.ehr.steps.corrections.request import WHOLE, whole
from medschool.clinic.ehr.steps.corrections.words import UnreadError, meaningful, take
from medschool.clinic.ehr.steps.names import ORDINALS
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.errors import InputError

Measure = Literal["time", "size", "count", "age", "text", "any", "end"]
_WAYS: dict[str, tuple[Measure, bool]] = {
    "(?:in )?(?:ascending|increasing)(?: order)?|asc": ("any", False),
    "(?:in )?(?:descending|decreasing)(?: order)?|desc": ("any", True),
    "alphabetically last|z to a": ("text", True),
    "alphabetically first|a to z|(?:in )?alphabetical(?:ly| order)?": ("text", False),
    "most (?:common|frequent|often)(?:ly)?|commonest": ("count", True),
    "least (?:common|frequent|often)(?:ly)?|rarest": ("count", False),
    "most recent(?:ly)?|latest|newest": ("time", True),
    "earliest|(?:in )?chronological(?:ly| order)?": ("time", False),
    "high(?:est)? to low(?:est)?": ("size", True),
    "lowest(?: to highest)?|low to high|smallest|min(?:imum)?|least|fewest|shortest": (
        "size",
        False,
    ),
    "highest|largest|greatest|biggest|max(?:imum)?|peak|most|longest": ("size", True),
    "oldest": ("age", True),
    "youngest": ("age", False),
    "last|final": ("end", True),
    "first|initial": ("end", False),
    "bottom": ("size", False),
}
_PLACE = rf"(?:({'|'.join(ORDINALS[1:])})|(\d{{1,6}})(?:st|nd|rd|th))(?:[ -](?:to|from(?: the)?))?"
_BY = r"\b(?:(?:sort(?:ed)?|order(?:ed)?|rank(?:ed)?) (?:them )?)?(?:by|according to|based on)\b"


@dataclass(frozen=True)
class Key:
    term: Term
    descending: bool
    text: str = ""
    """As the query has it, while it is unchanged."""


@dataclass(frozen=True)
class Wish:
    key: Key
    count: int | None
    place: int | None
    """From 1."""
    vague: bool
    """It may be of the order alone, or of one row."""


def change(draft: Draft, text: str) -> str:
    spans = _window_keys(draft, draft.step.span) if draft.step.kind == "window" else None
    order = draft.scope.clauses.get("ORDER BY")
    spans = spans or (order.parts if order else [])
    keys = [_key_at(draft, span) for span in spans]
    pieces = re.split(r"(?:^|,? (?:and )?)then ", text.lower())
    wishes = [
        _wish(draft, piece, keys[place] if place < len(keys) else None) if piece else None
        for place, piece in enumerate(pieces)
    ]
    if any(wish and (wish.count or wish.place) for wish in wishes[1:]):
        raise UnreadError
    new = [wish.key if wish else keys[0] for wish in wishes if wish or keys] + keys[len(wishes) :]
    ordering = ", ".join(_written(draft, key) for key in new)
    limit = _limit(draft, text, wishes[0]) if wishes[0] else None
    if not spans:
        return draft.spliced((draft.step.span, f"ORDER BY {ordering} {limit or _tail(draft)}"))
    span = range(spans[0].start, draft.step.span.stop if limit else spans[-1].stop)
    return draft.spliced((span, f"{ordering} {limit}" if limit else ordering))


def reverse(draft: Draft) -> str:
    order = draft.scope.clauses.get("ORDER BY")
    spans = _window_keys(draft, draft.step.span) if draft.step.kind == "window" else None
    if not (spans := spans or (order and order.parts)):
        raise UnreadError
    key = _key_at(draft, spans[0])
    return draft.spliced((spans[0], _written(draft, Key(key.term, not key.descending))))


def rank_test(draft: Draft, term: Term, text: str) -> Comparison:
    """The order that the words imply must be the one that the ranks are in."""
    name = term.sql.rpartition(".")[2].strip('"').lower()
    for step in reversed(draft.plan.steps[: draft.plan.steps.index(draft.step)]):
        items = [item for item in step.scope.items if item.alias.lower() == name]
        if step.kind == "window" and items:
            ranking = draft.at(step)
            key = _key_at(ranking, _window_keys(ranking, items[0].span)[0])
            wish = _wish(ranking, re.sub(r"\branks?\b", "", text.lower()), key, True)
            if wish.key != key:
                raise InputError(f"The order comes from step {step.number}. Change that step.")
            sign = "<=" if wish.count else "="
            return Comparison(term.sql, sign, str(wish.count or wish.place or 1), term)
    raise UnreadError


def _wish(draft: Draft, text: str, old: Key | None, of_ranks: bool = False) -> Wish:
    said = text = _without_values(draft, text).replace("-", " ")
    text = re.sub(r"penultimate|(?:next|second) to last|last but one", "second last", text)
    if nth := re.search(rf"\b{_PLACE}\b", text):
        text = text.replace(nth[0], " ")
    place = (int(nth[2]) if nth[2] else ORDINALS.index(nth[1]) + 1) if nth else None
    way, text = take(_WAYS, text)
    top, text = take({"top": True}, text)
    sorts, text = take({"first$": True}, text)
    single, text = take({"(?<!^)(?<!^the )(?<!^only )(?<!^just )one|single": True}, text)
    if number := re.search(rf"(?<![\w.]){WHOLE}(?!\.\d)", text):
        text = text.replace(number[0], " ", 1)
    count = whole(number[0]) if number else None
    nouns, by = [
        *re.split(_BY, re.sub(r"^sort(?:ed)?(?: them)? (?!by)", "", text), maxsplit=1),
        "",
    ][:2]
    if (
        0 in (count, place)
        or (count and place)
        or not (way or top or count or place or by or nouns)
    ):
        raise UnreadError
    if place and not way and not (of_ranks or top) and old and old.term.sort in TIMES:
        way = ("time", False)
    if top and not way and not of_ranks and not (old and old.descending):
        raise unclear(said.strip(), ["the highest or latest", "the lowest or earliest"])
    if way and way[0] == "end":
        ranked = old and old.term.sort not in TIMES and not way[1] and (count or of_ranks)
        way = None if ranked and not by else ("time", way[1])
    term = _sorted_by(draft, nouns, by, way, old, bool(way or top or count or place))
    descending = bool(way[1] if way else old and old.descending)
    if way and way[0] == "age" and term.sort in TIMES:
        descending = not descending
    key = old if old and (term, descending) == (old.term, old.descending) else Key(term, descending)
    plural = re.search(r"\w[^sui\W]s\b", nouns)
    if way and not (count or place or plural or sorts or way[0] in ("any", "text")):
        one = single or (meaningful(nouns) and draft.are_nouns(nouns))
        return Wish(key, None, 1 if one else None, not one and " to " not in said)
    return Wish(key, count, place, False)


def _sorted_by(
    draft: Draft,
    nouns: str,
    by: str,
    way: tuple[Measure, bool] | None,
    old: Key | None,
    picks: bool,
) -> Term:
    def fits(term: Term) -> bool:
        return {
            "time": term.sort in TIMES,
            "size": term.sort not in (*TIMES, "text") and not term.is_id,
            "count": term.label.startswith("number of") or "count" in term.label.split(),
            "age": term.is_age
            or (term.sort in TIMES and (way == ("age", True) or "birth" in term.label)),
            "text": term.sort == "text",
        }.get(way[0] if way else "any", True)

    shown = [
        draft.term_of(i.node, i.alias or draft.syntax.text(i.span))
        for i in draft.scope.items
        if i.node and not i.node.is_star
    ]
    own = [old.term] if old else []
    rows = draft.are_nouns(nouns) or any(meaningful(nouns) == meaningful(t.label) for t in shown)
    sorts = {"time": TIMES, "size": NUMBERS}.get(way[0] if way else "", ())
    if by and not rows:
        raise UnreadError
    if not by and rows and picks and old and fits(old.term):
        if not (
            way
            and way[0] == "age"
            and old.term.sort in TIMES
            and any(t.is_age for t in draft.terms)
        ):
            return old.term
    if (
        not by
        and rows
        and len(draft.scope.clauses["ORDER BY"].parts if "ORDER BY" in draft.scope.clauses else ())
        > 1
    ):
        raise InputError(
            "Name the column, as in “the latest by …”. For ties, say “then the latest”."
        )
    summed = draft.scope.keys or draft.step.kind == "window"
    term = draft.named(by or nouns, sorts, *own, *(shown if summed else ()))
    if not term and not by and rows and way:
        pool = shown if way[0] in ("size", "count") else draft.terms
        pool = [t for t in pool if fits(t) and (way[0] != "age" or t.is_age or "birth" in t.label)]
        if len(pool) > 1:
            raise unclear(nouns.strip() or "that", [f"“by {term.names[0]}”" for term in pool])
        term = pool[0] if pool else None
    if not term or not fits(term) or (draft.scope.keys and term not in (*own, *shown)):
        raise UnreadError
    return term


def _without_values(draft: Draft, text: str) -> str:
    """ "The last heart rate" only repeats what its SELECT looks for."""
    clause, tokens = draft.scope.clauses.get("WHERE"), draft.syntax.tokens
    for place in clause.span if clause else ():
        value = tokens[place].text.lower()
        if tokens[place].token_type == T.STRING and draft.syntax.kinds[place - 1] == T.EQ:
            if re.search("[a-z]{3}", value) and not take(_WAYS, value)[0]:
                text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "row", text)
    return text


def _limit(draft: Draft, text: str, wish: Wish) -> str | None:
    """None where it stays as it is."""
    tail = _tail(draft).upper()
    counted = re.search(r"(?:LIMIT|FIRST|NEXT) (\d+)", tail)
    count = int(counted[1]) if counted else None
    if draft.step.kind == "window":
        if wish.count or (wish.place or 1) > 1:
            raise UnreadError
        return None
    if wish.vague and count != 1 and (count is None or wish.key.term.sort in TIMES):
        raise unclear(text, [f"“{text} one”", f"“{text.removeprefix('the ')} first”"])
    if not (wish.count or wish.place or wish.vague):
        return None
    offset = f" OFFSET {wish.place - 1}" if (wish.place or 1) > 1 else ""
    limit = f"LIMIT {wish.count or (1 if wish.place else count)}{offset}"
    return None if limit == " ".join(tail.split()) else limit


def _tail(draft: Draft) -> str:
    order, span = draft.scope.clauses.get("ORDER BY"), draft.step.span
    tail = range(order.span.stop, span.stop) if order else span
    return draft.syntax.text(tail) if tail and draft.step.kind == "pick" else ""


def _key_at(draft: Draft, span: range) -> Key:
    syntax = draft.syntax
    ordered, end = syntax.ordering(span), span.stop
    while end - 1 > span.start and syntax.word(end - 1) in ("asc", "desc", "first", "last"):
        end -= 1 + (syntax.word(end - 2) == "nulls")
    sql = syntax.text(range(span.start, end))
    term = draft.term_of(draft.wording.orders.key(ordered.this), sql)
    return Key(replace(term), bool(ordered.args.get("desc")), syntax.text(span))


def _written(draft: Draft, key: Key) -> str:
    """A row without a value is never the lowest or the highest, whatever the engine's habit."""
    gaps_first = draft.dialect == ("postgres" if key.descending else "sqlite")
    nulls = " NULLS LAST" * (gaps_first and not key.term.label.startswith("number of"))
    return key.text or f"{key.term.sql} {'DESC' if key.descending else 'ASC'}{nulls}"


def _window_keys(draft: Draft, span: range) -> list[range]:
    syntax = draft.syntax
    windows = [syntax.inside(p + 1) for p in syntax.own(span) if syntax.kinds[p] == T.OVER]
    orders = [(p, one.stop) for one in windows for p in syntax.places(one, T.ORDER_BY)]
    if len(orders) != 1 or syntax.places(range(*orders[0]), T.ROWS, T.RANGE):
        raise UnreadError
    return syntax.split(range(orders[0][0] + 1, orders[0][1]), T.COMMA)
