"""Changing what a SELECT gives, and what it groups its rows by."""

import re

from sqlglot import exp

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.corrections.comparisons import tested_at
from medschool.clinic.ehr.steps.corrections.dates import period_key
from medschool.clinic.ehr.steps.corrections.draft import NUMBERS, Draft, Term, unclear
from medschool.clinic.ehr.steps.corrections.words import (
    MisplacedError,
    UnreadError,
    alike,
    meaningful,
    take,
)
from medschool.clinic.ehr.steps.names import says_nothing
from medschool.clinic.ehr.steps.scopes import TIMES, Item
from medschool.errors import InputError

_SUMMARIES = {
    "(?:total )?(?:number|count)(?: of)?|how many": ("COUNT", ()),
    "average|mean|avg": ("AVG", NUMBERS),
    "median": ("MEDIAN", NUMBERS),
    "sum": ("SUM", NUMBERS),
    "min(?:imum)?|lowest|smallest": ("MIN", (*NUMBERS, *TIMES)),
    "max(?:imum)?|highest|largest|greatest|peak": ("MAX", (*NUMBERS, *TIMES)),
    "earliest|first": ("MIN", TIMES),
    "latest|last|most recent": ("MAX", TIMES),
    "total": ("SUM", NUMBERS),  # last, as a column may be a "total cost"
}
_DISTINCT = {
    "not (?:distinct|unique)|(?:with|including|keep) (?:the )?(?:duplicates|repeats)": False,
    "distinct|different|unique|each (?:only )?once": True,
    "(?:without|no|remove) (?:duplicates|repeats)": True,
}
_CALLS = ("count", "avg", "sum", "min", "max", "median")
_PERIODS = {
    "(?:calendar )?day|daily": "day",
    "month(?:ly)?": "month",
    "year(?:ly)?|annually": "year",
}
_GROUPING = r"^(?:group(?:ed)? |broken down |split )?(?:them |it )?(?:by|per|for each|each) "


def change(draft: Draft, text: str, old: str = "") -> str:
    """`old` may name the one of several items that is meant."""
    syntax, items, text = draft.syntax, draft.scope.items, text.lower()
    calls = [call for item in items for call in _calls(draft, item)]
    if old and len(items) > 1:
        items = [item for item in items if _is_named(draft, item, old)]
        calls = [call for item in items for call in _calls(draft, item)]
    distinct, text = take(_DISTINCT, text)
    summary, rest = (None, text) if draft.named(text) else take(_SUMMARIES, text)
    listing, rest = (
        take({"list(?: of)?|each|every|all": True}, rest) if not summary else (None, rest)
    )
    if len(calls) == 1 and not listing:
        item = next(item for item in items if calls[0].start in item.span)
        new = _summed(draft, calls[0], summary, rest, distinct)
        span = _replaced(draft, _body(draft, item), calls[0], new, bool(summary))
        return draft.spliced((span, new), *_unnamed(draft, item))
    if (
        not items
        or draft.scope.keys
        or (calls and not (listing or summary))
        or (calls and len(draft.scope.items) > 1)
    ):
        raise UnreadError
    head = range(draft.step.span.start, draft.scope.items[0].span.start)
    was_distinct = syntax.kinds[head[-1]] == T.DISTINCT
    if len(head) > 1 + was_distinct:
        raise UnreadError
    span = range(items[0].span.start, items[-1].span.stop)
    if summary:
        if (
            len(draft.scope.items) > 1
            or {"ORDER BY", "LIMIT", "FETCH"} & draft.scope.clauses.keys()
        ):
            raise MisplacedError(
                "A summary takes one column, and no step before it may sort or pick."
            )
        if was_distinct and summary[0] != "COUNT":
            raise InputError("Remove the step that drops repeats first.")
        distinct = (was_distinct or None) if distinct is None else distinct
        new = _summary(draft, draft.term_at(_body(draft, items[0])), summary, rest, distinct)
        body = range(head.start + 1, _body(draft, items[0]).stop)
        return draft.spliced((body, new), *_unnamed(draft, items[0]))
    edits = [] if distinct is None else [(head, "SELECT" + " DISTINCT" * distinct)]
    if meaningful(rest) or not edits:
        columns = ", ".join(term.sql for term in _columns(draft, rest))
        if len(items) == 1 and "," not in columns:
            edits += [(_body(draft, items[0]), columns), *_unnamed(draft, items[0])]
        else:
            edits.append((span, columns))
    return draft.spliced(*edits)


def add(draft: Draft, text: str) -> str:
    scope = draft.scope
    summary, rest = (None, text) if draft.named(text) else take(_SUMMARIES, text.lower())
    calls = [call for item in scope.items for call in _calls(draft, item)]
    if bool(summary) != bool(calls or scope.keys) or scope.role != "shown":
        raise UnreadError
    if summary:
        distinct, rest = take(_DISTINCT, rest)
        more = _summary(
            draft, _argument(draft, calls[-1]) if calls else None, summary, rest, distinct
        )
    else:
        more = ", ".join(term.sql for term in _columns(draft, rest))
    last = scope.items[-1].span
    return draft.spliced((last, f"{draft.syntax.text(last)}, {more}"))


def regroup(draft: Draft, text: str, adds: bool = False) -> str:
    """Where the SELECT shows or sorts by the key, that follows: it is the same thing."""
    scope, syntax, parts = draft.scope, draft.syntax, draft.scope.clauses["GROUP BY"].parts
    shapes = [draft.wording.shape(key) for key in scope.keys]
    copies = [
        item for item in scope.items if item.node and draft.wording.shape(item.node) in shapes
    ]
    own = tested_at(draft, _body(draft, copies[0]) if copies else parts[0])
    pieces = re.split(r",? and |, ", re.sub(_GROUPING, "", text.lower()))
    keys = ", ".join(_group_key(draft, re.sub(_GROUPING, "", piece), own) for piece in pieces)
    by_place = scope.role != "shown" or _by_place(draft)  # no column may then move
    if adds:
        after = scope.items if copies and by_place else copies
        ends = [parts[-1], *(item.span for item in after[-1:])]
        return draft.spliced(*((span, f"{syntax.text(span)}, {keys}") for span in ends))
    edits = [(range(parts[0].start, parts[-1].stop), keys)]
    if copies:
        if scope.items[: len(copies)] != copies or (len(copies) != len(pieces) and by_place):
            raise UnreadError
        edits.append((range(copies[0].span.start, copies[-1].span.stop), keys))
    for part in scope.clauses["ORDER BY"].parts if "ORDER BY" in scope.clauses else ():
        key = draft.wording.orders.key(syntax.ordering(part).this)
        if draft.wording.shape(key) in shapes:
            if {"LIMIT", "FETCH"} & scope.clauses.keys():
                raise InputError("A later step picks by what it groups by. Remove that first.")
            edits.append((part, keys + " DESC" * bool(syntax.ordering(part).args.get("desc"))))
    return draft.spliced(*edits)


def _by_place(draft: Draft) -> bool:
    order = draft.scope.clauses.get("ORDER BY")
    return any(draft.syntax.word(p.start).isdigit() for p in (order.parts if order else ()))


def _group_key(draft: Draft, text: str, own: Term | None) -> str:
    if term := draft.named(text):
        return term.sql
    unit, rest = take(_PERIODS, text)
    times = [own] if own and own.sort in TIMES else [t for t in draft.terms if t.sort in TIMES]
    if meaningful(rest):
        times = [term] if (term := draft.named(rest, TIMES)) else []
    if not (unit and times):
        raise UnreadError
    if len(times) > 1:
        raise unclear(text, [f"“{unit} of the {term.names[0]}”" for term in times])
    return period_key(draft, times[0], unit)


def _replaced(draft: Draft, body: range, call: range, new: str, is_named: bool) -> range:
    """What gives way to the new summary. A formula around the old one may not suit it."""
    syntax = draft.syntax
    around = syntax.words(range(body.start, call.start)), syntax.words(range(call.stop, body.stop))
    if around == ("", "> 0") and new.startswith("COUNT"):  # from "are there any" to "how many"
        return body if is_named else call
    counts = new.startswith("COUNT") or syntax.word(call.start) == "count"
    own = _argument(draft, call)
    same = own and new.endswith((f"({own.sql})", f" {own.sql})")) and not counts
    if same or re.fullmatch(r"\||round \(\|(?:, \d+ )?\)", "|".join(around)):
        return call
    raise InputError("Its summary is part of a formula, which may not suit another. Write the SQL.")


def _summed(
    draft: Draft,
    call: range,
    summary: tuple[str, tuple[str, ...]] | None,
    text: str,
    distinct: bool | None,
) -> str:
    name = draft.syntax.word(call.start).upper()
    if not (summary or meaningful(text) or distinct is not None):
        raise UnreadError
    if not summary:  # the step's own is kept, which must make sense of the column
        term = draft.named(text)
        if term and take(_SUMMARIES, text)[0]:
            raise unclear(text, [f"“the {one} of the {term.label}”" for one in ("sum", "average")])
        if name == "COUNT" and term and not (term.is_id or distinct):
            raise UnreadError(
                f"Say what to work out, as in “the number of different {term.label}s”."
            )
        if name != "COUNT" and term in (None, _argument(draft, call)):
            raise UnreadError
    summary = summary or next(one for one in _SUMMARIES.values() if one[0] == name)
    if distinct is None and summary[0] == name and not meaningful(text):
        distinct = draft.syntax.kinds[call.start + 2] == T.DISTINCT
    return _summary(draft, _argument(draft, call), summary, text, distinct)


def _summary(
    draft: Draft,
    own: Term | None,
    summary: tuple[str, tuple[str, ...]],
    text: str,
    distinct: bool | None,
) -> str:
    name, sorts = summary
    term = own
    if meaningful(text):
        term = _summarised(draft, own, name, sorts, text)
    of_texts = term and meaningful(text) and term.sort == "text" and not term.is_id
    if name == "COUNT" and distinct is None and term and of_texts:
        raise unclear(text, [f"“different {term.label}s”", "“the number of rows”"])
    if name == "COUNT" and distinct is None:  # "the number of patients" counts each once
        distinct = bool(term and term.is_id)
    if not term and (name != "COUNT" or distinct):
        raise InputError("Name the column too, as in “the average age” or “different patients”.")
    if term and sorts and (term.is_id or term.sort not in (*sorts, "other")):
        raise MisplacedError(
            f"The {term.label} is not a {'number' if 'whole' in sorts else 'time'}."
        )
    if distinct and name != "COUNT":
        raise InputError("Only a count can leave out repeats.")
    argument = "DISTINCT " * bool(distinct) + (term.sql if term else "*")
    if name != "MEDIAN" or draft.dialect == "duckdb":
        return f"{name}({argument})"
    if draft.dialect == "sqlite":
        raise InputError("SQLite can't work out a median.")
    return f"percentile_cont(0.5) WITHIN GROUP (ORDER BY {argument})"


def _summarised(
    draft: Draft, own: Term | None, name: str, sorts: tuple[str, ...], text: str
) -> Term | None:
    """The column that the words name. None is for the rows themselves."""
    words = meaningful(text)
    if words in (["row"], ["record"], ["all", "row"]):
        return None
    term, of_rows = draft.named(text, sorts, *([own] if own else [])), draft.are_nouns(text)
    if term and term.sort in TIMES and term != own and of_rows and "time" not in alike(words):
        raise UnreadError  # "the last stay" is a row to pick, and not its time
    if term:
        return term
    sources = draft.scope.sources
    repeated = len(sources) > 1 or any(source.relation.step for source in sources)
    if name == "COUNT" and of_rows and not repeated:
        return None
    # "The total prescriptions" is no sum of their doses.
    if name != "COUNT" and of_rows and (sorts == TIMES or "value" in alike(words)):
        return own
    raise UnreadError


def _columns(draft: Draft, text: str) -> list[Term]:
    terms = [draft.named(piece) for piece in re.split(r",? and |, ", text)]
    if not all(terms):
        raise UnreadError
    return [term for term in terms if term]


def _calls(draft: Draft, item: Item) -> list[range]:
    """Its summaries of one value, outside any window."""
    syntax, own = draft.syntax, draft.syntax.own(item.span)
    if any(syntax.kinds[place] == T.OVER for place in own):
        return []
    insides = [
        syntax.inside(p + 1) for p in own if syntax.word(p) in _CALLS and syntax.opens(p + 1)
    ]
    return [range(s.start - 2, s.stop + 1) for s in insides if s and not syntax.places(s, T.COMMA)]


def _argument(draft: Draft, call: range) -> Term | None:
    span = call[2 + (draft.syntax.kinds[call.start + 2] == T.DISTINCT) : -1]
    return None if draft.syntax.text(span) in ("*", "1") else draft.term_at(span)


def _body(draft: Draft, item: Item) -> range:
    alias = 1 + (draft.syntax.kinds[item.span.stop - 2] == T.ALIAS) if item.alias else 0
    return item.span[: len(item.span) - alias]


def _unnamed(draft: Draft, item: Item) -> list[tuple[range, str]]:
    """The edits that drop a heading such as "average_age", which would now mislead.

    An order that names the item by its heading or place gets the item itself, and so stays.
    """
    syntax, scope, body = draft.syntax, draft.scope, _body(draft, item)
    order, names = (
        scope.clauses.get("ORDER BY"),
        (item.alias.lower(), str(scope.items.index(item) + 1)),
    )
    starts = [part.start for part in order.parts] if order else []
    keys = [p for p in starts if syntax.word(p) in names and syntax.word(p + 1) not in (".", "(")]
    edits = [(range(place, place + 1), syntax.text(body)) for place in keys]
    if scope.role != "table" and item.alias:
        return [*edits, (range(body.stop, item.span.stop), "")]
    if not says_nothing(item.alias):
        raise InputError(f"Later steps call it “{item.alias}”, which would then mislead.")
    return edits


def _is_named(draft: Draft, item: Item, text: str) -> bool:
    if not item.node or item.node.find(exp.Select):
        return False
    summary, rest = take(_SUMMARIES, text.lower())
    if summary and (calls := _calls(draft, item)):
        label = meaningful(draft.term_at(calls[0]).label)
        same = draft.syntax.word(calls[0].start).upper() == summary[0]
        return same and set(meaningful(rest)) <= set(label)
    term = draft.term_at(_body(draft, item))
    return draft.named(text, (), term) == term
