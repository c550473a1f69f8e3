"""Changing, adding to and removing a step that keeps the rows that meet a condition."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.corrections.comparisons import (
    ORDERINGS,
    UNSET,
    Comparison,
    among,
    comparison_at,
    conditions_of,
    leave_nothing,
    parts_of,
)
from medschool.clinic.ehr.steps.corrections.draft import Draft, unclear
from medschool.clinic.ehr.steps.corrections.subjects import read_condition
from medschool.clinic.ehr.steps.corrections.words import MisplacedError, UnreadError
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.errors import InputError

FILTERS = ("filter", "having", "qualify")
ANY = re.compile(r"(?:any|all|each|every|one)(?: one)? of (?:them|those|these)", re.IGNORECASE)
_WHATEVER = re.compile(r"(?:include )?(?:all|any|every|both|either) (.+)", re.IGNORECASE)


def change(draft: Draft, text: str, replaces: bool, swaps: bool) -> str:
    """With `replaces`, the words stand in place of the whole condition, and may be of another
    column. With `swaps` they stand in place of its value, so its sign and its NOT still count."""
    span = draft.step.span
    old, parts = comparison_at(draft, span), parts_of(draft, span)
    searches = draft.syntax.is_query(old.spans[1])
    if ANY.fullmatch(text) and old.sign == "=" and searches:
        return draft.spliced((range(old.spans[0].stop, old.spans[1].start), "IN"))
    match = _WHATEVER.fullmatch(text)
    if match and old.term and not searches and draft.named(match[1], (), old.term) == old.term:
        return remove(draft)
    if len(parts) > 1 and not old.term and not replaces:
        edits = _all_of(partial(_within, draft, part, text) for part in parts)
        if len(edits) > 1:
            raise InputError("That fits several parts of the step. Say “… instead of …”.")
        if edits:
            return edits[0]
    new = read_condition(draft, text, old if swaps or not replaces else UNSET, old.term, True)
    assert new.term
    if new.term != old.term:
        _check_alone(draft, new, lambda other: True)
        times = old.term and {new.term.sort, old.term.sort} <= {*TIMES}
        if not (replaces or (times and "IS" not in new.sign + old.sign)):
            raise MisplacedError(str(unclear(text, [f"“also {text}”", f"“{text} instead”"])))
    elif new.is_closed and old.sign in ORDERINGS:  # the other end of a range would still hold
        _check_alone(draft, new, lambda other: other.sign in ORDERINGS)
    return draft.spliced((span, str(new)))


def _within(draft: Draft, part: range, text: str) -> str:
    old = comparison_at(draft, part)
    return draft.spliced((part, str(read_condition(draft, text, old, old.term, False))))


def add(draft: Draft, text: str) -> str:
    filters = draft.step.kind in FILTERS
    old = comparison_at(draft, draft.step.span) if filters else UNSET
    widens = re.match(r"(?:include|allow|count) ", text, re.IGNORECASE)
    new = read_condition(draft, text[widens.end() if widens else 0 :], UNSET, old.term, True)
    is_choice = new.term == old.term and new.is_closed
    if new.is_closed:
        _check_alone(draft, new, lambda other: other.is_closed and not is_choice)
    if is_choice and old.is_closed:
        assert new.term
        either = Comparison(f"({old} OR {new})")
        merged = among(new.term, old.choices + new.choices) if old.choices else either
        return draft.spliced((draft.step.span, str(merged if new.choices else either)))
    same = new.term == old.term and not (new.is_negative or old.sign == "IS NOT")
    clash = is_choice or old.is_closed or "IS" in (old.sign, new.sign) or leave_nothing([old, new])
    if widens or (same and clash):
        raise InputError("That could keep more rows or fewer. Say all that the step should keep.")
    return with_condition(draft, str(new))


def with_condition(draft: Draft, condition: str) -> str:
    """A table or a join gets a step after it. A condition stays one step."""
    syntax, span = draft.syntax, draft.step.span
    if draft.step.kind in FILTERS:
        return draft.spliced((span, f"({bracketed(draft, span)} AND {condition})"))
    if "FROM" not in draft.scope.clauses:
        raise UnreadError
    if where := draft.scope.clauses.get("WHERE"):
        return draft.spliced(
            (where.parts[0], f"{condition} AND {bracketed(draft, where.parts[0])}")
        )
    last = draft.scope.clauses["FROM"].span[-1:]
    return draft.spliced((last, f"{syntax.text(last)} WHERE {condition}"))


def trim(draft: Draft, text: str) -> str:
    """The rest of its list stays, and so does a NOT."""
    old = comparison_at(draft, draft.step.span)
    if not (old.term and len(old.choices) > 1):
        raise MisplacedError("It has no list to take that from. Remove the step, or change it.")
    named = read_condition(draft, text, UNSET, old.term, False)
    if named.is_negative or not (named.choices and set(named.choices) < set(old.choices)):
        raise InputError(f"That is not a part of its list. It is: {draft.step.text}")
    new = among(old.term, tuple(one for one in old.choices if one not in named.choices))
    return draft.spliced((draft.step.span, str(new.opposite() if old.is_negative else new)))


def negate(draft: Draft) -> str:
    old = comparison_at(draft, draft.step.span)
    return draft.spliced((draft.step.span, str(old.opposite())))


def remove(draft: Draft) -> str:
    span, clause = draft.step.span, draft.step.clause
    assert clause
    if len(clause.parts) == 1:
        return draft.spliced((clause.span, ""))
    first = span.start == clause.parts[0].start
    return draft.spliced((range(span.start - (not first), span.stop + first), ""))


def _check_alone(draft: Draft, new: Comparison, clashes: Callable[[Comparison], bool]) -> None:
    """Two steps that each name a patient, say, would leave no rows."""
    assert new.term
    for step in draft.plan.steps:
        near = step.scope is draft.scope or new.term.is_id
        own = step is draft.step and step.kind in FILTERS
        for other in tests_of(draft.at(step)) if near and not own else ():
            if not (other.term and clashes(other)) or (new.term.is_id and not other.choices):
                continue
            if other.term == new.term or (new.term.is_id and other.term.label == new.term.label):
                raise MisplacedError(
                    f"Step {step.number} already tests the {new.term.label}. "
                    "Change that step, or remove it first."
                )


def tests_of(draft: Draft) -> list[Comparison]:
    spans = [draft.step.span] if draft.step.kind in FILTERS else conditions_of(draft)
    return [comparison_at(draft, span) for span in spans]


def twins(draft: Draft, after: Draft) -> list[int]:
    """The numbers of the other steps that still name the patient or stay that this one named."""
    if not draft.step.kind == after.step.kind == "filter":
        return []
    own, new = (comparison_at(one, one.step.span) for one in (draft, after))
    if not (own.term and own.term.is_id and own.choices and new.term == own.term):
        return []
    steps = [step for step in draft.plan.steps if step.kind == "filter" and step is not draft.step]
    tests = {step.number: comparison_at(draft.at(step), step.span) for step in steps}
    return [
        number
        for number, test in tests.items()
        if test.term and (test.term.label, test.choices) == (own.term.label, own.choices)
    ]


def _all_of(readings: Iterator[Callable[[], str]]) -> list[str]:
    found = []
    for reading in readings:
        with suppress(UnreadError, InputError):
            found.append(reading())
    return found


def bracketed(draft: Draft, span: range) -> str:
    text = draft.syntax.text(span)
    return f"({text})" if draft.syntax.places(span, T.OR) else text
