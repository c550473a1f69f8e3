"""One value, span of time or column in place of another, wherever it stands in a step."""

import re
from collections.abc import Iterator

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.corrections.comparisons import (
    among,
    comparison_at,
    conditions_of,
    parts_of,
)
from medschool.clinic.ehr.steps.corrections.dates import SPAN
from medschool.clinic.ehr.steps.corrections.draft import Draft, Term
from medschool.clinic.ehr.steps.corrections.stored import check_stored, spelt
from medschool.clinic.ehr.steps.corrections.words import UnreadError, first_of, marked, unquoted
from medschool.clinic.ehr.steps.names import says_nothing
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.values import folded
from medschool.errors import InputError

Edits = list[tuple[range, str]]
_WRITTEN_SPAN = re.compile(r"(?i)(interval )?'?([+-]?)(\d+)'? ([a-z]+?)s?'?")


def swap(draft: Draft, new: str, old: str) -> str:
    readings = [
        lambda: _value(draft, new, old),
        lambda: _span(draft, new, old),
        lambda: _figure(draft, new, old),
        lambda: _column(draft, new, old),
    ]
    return draft.spliced(*first_of(readings))


def respan(draft: Draft, new: str) -> str:
    """ "14 days", for the step's only span of time."""
    if any(_ends_a_window(draft, span, match) for span, match in _spans(draft)):
        new = re.sub(r"(?i)^(?:within|at most|up to) ", "", new)
    return draft.spliced(*_span(draft, new, ""))


def _ends_a_window(draft: Draft, span: range, match: re.Match[str]) -> bool:
    """As in `readmitted <= discharged + 30 days`."""
    signs = (T.LTE, T.LT, T.GT, T.GTE, T.EQ, T.AND, T.OR, T.DASH)
    before = [k for k in draft.syntax.kinds[draft.step.span.start : span.start] if k in signs]
    return before[-1:] == [T.LTE] and match[2] != "-"


def _value(draft: Draft, new: str, old: str) -> Edits:
    """The rest of a list stays, and so does a NOT."""
    edits: Edits = []
    filters = draft.step.kind == "filter"
    for part in parts_of(draft, draft.step.span) if filters else conditions_of(draft):
        test = comparison_at(draft, part)
        named = [
            c
            for c in test.choices
            if folded(unquoted(c).replace("''", "'")) == folded(unquoted(old))
        ]
        if not (named and test.term):
            continue
        if test.term.sort == "text":
            others = spelt(draft, test.term, new)
        elif test.term.is_id and new.isascii() and new.isdigit():
            check_stored(draft, test.term, "=", new)
            others = [new]
        else:
            continue
        choices = [one for c in test.choices for one in (others if c in named else [c])]
        changed = among(test.term, tuple(choices))
        edits.append((part, str(changed.opposite() if test.is_negative else changed)))
    if len(edits) > 1:
        raise InputError(f"It has “{old}” more than once. Write the SQL.")
    if not edits:
        raise UnreadError
    return edits


def _span(draft: Draft, new: str, old: str) -> Edits:
    (form, amounts), (old_form, old_amounts) = marked(new), marked(old)
    asked = re.fullmatch(SPAN + "|#" * (old_form == "#"), form)
    named = re.fullmatch(rf"{SPAN}|#|", old_form)
    found = [
        (span, match)
        for span, match in _spans(draft)
        if int(match[3]) and all(one.value == match[3] for one in old_amounts)
    ]
    if not (asked and named and amounts and "digits" in amounts[0].forms and len(found) == 1):
        raise UnreadError
    (span, match), count, unit = found[0], int(amounts[0].value), asked[2]
    unit = unit or match[4].lower()
    # After "start of year", days would move the start off every year's.
    if re.search("start of|trunc", draft.syntax.text(draft.step.span).lower()) or count > 1000:
        raise UnreadError
    if named[2] not in (None, match[4].lower()):
        raise UnreadError
    count, unit = (7 * count, "day") if unit == "week" else (count, unit)
    return [(span, f"{match[1] or ''}'{match[2]}{count} {unit}'")]


def _spans(draft: Draft) -> Iterator[tuple[range, re.Match[str]]]:
    syntax = draft.syntax
    for place in syntax.own(draft.step.span):
        widths = {T.INTERVAL: (2, 3), T.STRING: (1,) * (syntax.kinds[place - 1] == T.COMMA)}
        for width in widths.get(syntax.kinds[place], ()):
            span = range(place, min(place + width, len(syntax.tokens)))
            match = _WRITTEN_SPAN.fullmatch(syntax.text(span))
            if match and re.fullmatch(SPAN, match[4].lower()):
                yield span, match
                break


def _figure(draft: Draft, new: str, old: str) -> Edits:
    (form, news), (old_form, olds) = marked(new), marked(old)
    if (form, old_form) != ("#", "#") or draft.step.kind in ("pick", "order", "group", "sql"):
        raise UnreadError
    syntax, edits = draft.syntax, []
    numbers = "number" in news[0].forms and "decade" not in (news[0].shape, olds[0].shape)
    for place in syntax.own(draft.step.span):
        text, span = syntax.word(place), range(place, place + 1)
        signed = syntax.kinds[place - 1] == T.DASH
        if syntax.kinds[place] == T.NUMBER and numbers and not signed:
            if re.fullmatch(rf"{re.escape(olds[0].value)}(\.0*)?", text):
                point = ".0" * ("." in text and "." not in news[0].value)  # it may be a divisor
                edits.append((span, news[0].value + point))
        elif syntax.kinds[place] == T.STRING and news[0].shape == olds[0].shape != "count":
            names = [name for name, written in olds[0].forms.items() if written == text]
            edits += [(span, f"'{news[0].forms[name]}'") for name in names[:1]]
    if len(edits) != 1 or "identifier" in (news[0].shape, olds[0].shape):
        raise UnreadError
    return edits


def _column(draft: Draft, new: str, old: str) -> Edits:
    """Of the same sort. A text column has values of its own, so its test must be said anew."""
    syntax, own = draft.syntax, draft.syntax.own(draft.step.span)
    places: dict[Term, list[range]] = {}
    for term in draft.terms:
        source, _, name = term.sql.replace('"', "").lower().rpartition(".")
        for place in own:
            dotted = syntax.kinds[place - 1] == T.DOT
            plain = syntax.kinds[place] != T.STRING and not syntax.opens(place + 1)
            ours = not dotted or syntax.word(place - 2) == source
            if syntax.word(place) == name and plain and ours and syntax.kinds[place - 1] != T.ALIAS:
                places.setdefault(term, []).append(range(place - 2 * dotted, place + 1))
    before = draft.named(old, (), *places)
    if before not in places or draft.step.kind in ("pick", "order", "group"):
        raise UnreadError
    assert before
    after = draft.named(new, TIMES if before.sort in TIMES else ())
    if not after or not (
        {before.sort, after.sort} <= {*TIMES} or (before.is_measure and after.is_measure)
    ):
        raise UnreadError
    if draft.step.kind == "output" and draft.wording.is_key(syntax.expression(places[before][0])):
        raise UnreadError
    headed = not all(says_nothing(item.alias) for item in draft.scope.items)
    if headed and draft.step.kind in ("output", "distinct"):
        raise UnreadError  # its heading would name the old column
    return [(span, after.sql) for span in places[before]]
