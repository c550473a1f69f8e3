"""Changing an order, and which rows are kept by it: "the last stay", "the 3 highest"."""

import re

from sqlglot import exp

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.corrections.comparisons import Comparison, comparison_at
from medschool.clinic.ehr.steps.corrections.draft import Draft, Term, unclear
from medschool.clinic.ehr.steps.corrections.request import WHOLE
from medschool.clinic.ehr.steps.corrections.wishes import PLACE, Key, Wish, read_wish
from medschool.clinic.ehr.steps.corrections.words import MisplacedError, UnreadError
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.errors import InputError


def change(draft: Draft, text: str, old: str = "") -> str:
    """`old` is what the words replace, if that is said. The rest then stays."""
    spans = _key_spans(draft)
    keys = [_key_at(draft, span) for span in spans]
    pieces = re.split(r"(?:^|,? (?:and )?)then ", text.lower())
    wishes = [
        read_wish(draft, piece, keys[place] if place < len(keys) else None) if piece else None
        for place, piece in enumerate(pieces)
    ]
    if any(wish and (wish.count or wish.place) for wish in wishes[1:]):
        raise UnreadError
    new = [wish.key if wish else keys[0] for wish in wishes if wish or keys]
    turns = len(wishes) == 1 and keys and new[0] == _turned(keys[0])
    new = _reversed(keys) if turns else new + keys[len(wishes) :]
    ordering = ", ".join(_written(draft, key) for key in new)
    limit = _limit(draft, text, wishes[0], old) if wishes[0] else None
    if not spans:
        return draft.spliced((draft.step.span, f"ORDER BY {ordering} {limit or _tail(draft)}"))
    span = range(spans[0].start, draft.step.span.stop if limit else spans[-1].stop)
    return draft.spliced((span, f"{ordering} {limit}" if limit else ordering))


def reverse(draft: Draft) -> str:
    if not (spans := _key_spans(draft)):
        raise UnreadError
    keys = _reversed([_key_at(draft, span) for span in spans])
    ordering = ", ".join(_written(draft, key) for key in keys)
    return draft.spliced((range(spans[0].start, spans[-1].stop), ordering))


def _reversed(keys: list[Key]) -> list[Key]:
    """The latest by year and month has the latest month. After a value, ties stay as they were."""
    return [_turned(keys[0]), *(_turned(key) if keys[0].is_time else key for key in keys[1:])]


def _turned(key: Key) -> Key:
    return Key(key.term, not key.descending)


def _key_spans(draft: Draft) -> list[range]:
    if draft.step.kind == "window":
        return _window_keys(draft, draft.step.span)
    order = draft.scope.clauses.get("ORDER BY")
    return order.parts if order else []


def rank_test(draft: Draft, term: Term, text: str) -> Comparison:
    """The order that the words imply must be the one that the ranks are in."""
    name = term.sql.rpartition(".")[2].strip('"').lower()
    for step in reversed(draft.plan.steps[: draft.plan.steps.index(draft.step)]):
        items = [item for item in step.scope.items if item.alias.lower() == name]
        if step.kind == "window" and items:
            ranking = draft.at(step)
            key = _key_at(ranking, _window_keys(ranking, items[0].span)[0])
            wish = read_wish(ranking, re.sub(r"\branks?\b", "", text.lower()), key, True)
            if wish.key != key:
                raise MisplacedError(f"The order comes from step {step.number}. Change that step.")
            sign = "<=" if wish.count else "="
            return Comparison(term.sql, sign, str(wish.count or wish.place or 1), term)
    raise UnreadError


def qualify(draft: Draft, text: str) -> str:
    """One step both ranks the rows and picks by rank, as `QUALIFY row_number() OVER (…) = 1`."""
    test = comparison_at(draft, draft.step.span)
    left, syntax = test.spans[0], draft.syntax
    ranks = syntax.word(left.start) in ("row_number", "rank", "dense_rank")
    alone = (
        ranks and syntax.opens(left.start + 4) and syntax.inside(left.start + 4).stop == left[-1]
    )
    if not (alone and test.sign in ("=", "<=") and test.right.isdigit()):
        raise UnreadError
    if left.start > test.spans[1].start or syntax.kinds[draft.step.span.start] == T.NOT:
        raise UnreadError
    spans = _window_keys(draft, left)
    keys = [_key_at(draft, span) for span in spans]
    wish = read_wish(draft, text.lower(), keys[0])
    if wish.several or not (wish.count or wish.place or test.right == "1"):
        raise InputError("Say how many to keep, as in “the latest one” or “the 3 latest”.")
    new = _reversed(keys) if wish.key == _turned(keys[0]) else [wish.key, *keys[1:]]
    kept = f"<= {wish.count}" if wish.count else f"= {wish.place or 1}"
    return draft.spliced(
        (range(spans[0].start, spans[-1].stop), ", ".join(_written(draft, key) for key in new)),
        (range(left.stop, test.spans[1].stop), kept),
    )


def _limit(draft: Draft, text: str, wish: Wish, old: str) -> str | None:
    """None where it stays as it is."""
    tail = _tail(draft).upper()
    counted = re.search(r"(?:LIMIT|FIRST|NEXT) (\d+)", tail)
    count = int(counted[1]) if counted else None
    if draft.step.kind == "window":
        if wish.count or (wish.place or 1) > 1:
            raise UnreadError
        return None
    if wish.several and count in (None, 1):
        raise InputError(
            "Say how many to keep, as in “the 3 latest”, or only sort: “latest first”."
        )
    if wish.vague and old and not re.search(rf"\b(?:{PLACE}|{WHOLE})", old.lower()):
        return None
    if wish.vague and count != 1:
        raise unclear(text, [f"“{text} one”", f"“{text.removeprefix('the ')} first”"])
    if not (wish.count or wish.place or wish.vague):
        return None
    offset = f" OFFSET {wish.place - 1}" if wish.place and wish.place > 1 else ""
    limit = f"LIMIT {wish.count or 1}{offset}"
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
    node = draft.wording.orders.key(ordered.this)
    term = draft.term_of(node, sql)
    is_time = term.sort in TIMES or (not node.find(exp.Select) and bool(draft.wording.part(node)))
    return Key(term, bool(ordered.args.get("desc")), syntax.text(span), is_time)


def _written(draft: Draft, key: Key) -> str:
    """A row without a value is never the lowest or the highest, whatever the engine's habit."""
    gaps_first = draft.dialect == ("postgres" if key.descending else "sqlite")
    nulls = " NULLS LAST" * (gaps_first and not key.term.counts)
    return key.text or f"{key.term.sql} {'DESC' if key.descending else 'ASC'}{nulls}"


def _window_keys(draft: Draft, span: range) -> list[range]:
    syntax = draft.syntax
    windows = [syntax.inside(p + 1) for p in syntax.own(span) if syntax.kinds[p] == T.OVER]
    orders = [(p, one.stop) for one in windows for p in syntax.places(one, T.ORDER_BY)]
    if len(orders) != 1 or syntax.places(range(*orders[0]), T.ROWS, T.RANGE):
        raise UnreadError
    return syntax.split(range(orders[0][0] + 1, orders[0][1]), T.COMMA)
