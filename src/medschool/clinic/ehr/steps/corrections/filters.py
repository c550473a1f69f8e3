"""Changing, adding to and removing a step that keeps the rows that meet a condition."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.corrections.comparisons import (
    Comparison,
    among,
    comparison_at,
    parts_of,
)
from medschool.clinic.ehr.steps.corrections.draft import Draft, Term, unclear
from medschool.clinic.ehr.steps.corrections.predicates import ORDERINGS, predicate
from medschool.clinic.ehr.steps.corrections.words import UnreadError, first_of, meaningful
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.errors import InputError

FILTERS = ("filter", "having", "qualify")
ANY = re.compile(r"(?:any|all|each|every|one)(?: one)? of (?:them|those|these)", re.IGNORECASE)
_LONGEST_OPENING, _LONGEST_ENDING = 12, 3
_STATED = re.compile(r"\b(?:is|are|only|just)\b", re.IGNORECASE)
_UNSET = Comparison("")


def change(draft: Draft, text: str, replaces: bool) -> str:
    """With `replaces`, the words are known to stand in place of the whole condition."""
    span = draft.step.span
    old, parts = comparison_at(draft, span), parts_of(draft, span)
    if ANY.fullmatch(text) and old.sign == "=" and draft.syntax.is_query(old.spans[1]):
        return draft.spliced((range(old.spans[0].stop, old.spans[1].start), "IN"))
    if len(parts) > 1 and not old.term:
        edits = _all_of(partial(_changed, draft, part, text, None) for part in parts)
        if len(edits) > 1:
            raise InputError("That fits several parts of the step. Say “… instead of …”.")
        if edits:
            return edits[0]
    return _changed(draft, span, text, replaces)


def _changed(draft: Draft, span: range, text: str, replaces: bool | None) -> str:
    old = comparison_at(draft, span)
    new = _read(draft, text, _UNSET if replaces else old, old.term, replaces is not None)
    assert new.term
    if new.term != old.term:
        _check_alone(draft, new, lambda other: True)
        times = old.term and {new.term.sort, old.term.sort} <= {*TIMES}
        if not (replaces or (times and ("IS" in new.sign) == ("IS" in old.sign))):
            raise unclear(text, [f"“also {text}”", f"“{text} instead”"])
    elif new.is_closed and old.sign in ORDERINGS:  # the other end of a range would still hold
        _check_alone(draft, new, lambda other: other.sign in ORDERINGS)
    return draft.spliced((span, str(new)))


def add(draft: Draft, text: str) -> str:
    filters = draft.step.kind in FILTERS
    old = comparison_at(draft, draft.step.span) if filters else _UNSET
    widens = re.match(r"(?:include|allow|count) ", text, re.IGNORECASE)
    new = _read(draft, text[widens.end() if widens else 0 :], _UNSET, old.term, True)
    is_choice = new.term == old.term and new.is_closed
    if new.is_closed:
        _check_alone(draft, new, lambda other: other.is_closed and not is_choice)
    if is_choice and old.is_closed:
        assert new.term
        either = Comparison(f"({old} OR {new})")
        merged = among(new.term, old.choices + new.choices) if old.choices else either
        return draft.spliced((draft.step.span, str(merged if new.choices else either)))
    if widens or (is_choice and "IS" not in old.sign):
        raise InputError("That could keep more rows or fewer. Say all that the step should keep.")
    return with_condition(draft, str(new))


def with_condition(draft: Draft, condition: str) -> str:
    """A table or a join gets a step after it. A condition stays one step."""
    syntax, span = draft.syntax, draft.step.span
    if draft.step.kind in FILTERS:
        return draft.spliced((span, f"({_bracketed(draft, span)} AND {condition})"))
    if "FROM" not in draft.scope.clauses:
        raise UnreadError
    if where := draft.scope.clauses.get("WHERE"):
        return draft.spliced(
            (where.parts[0], f"{condition} AND {_bracketed(draft, where.parts[0])}")
        )
    last = draft.scope.clauses["FROM"].span[-1:]
    return draft.spliced((last, f"{syntax.text(last)} WHERE {condition}"))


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


def _read(draft: Draft, text: str, old: Comparison, own: Term | None, others: bool) -> Comparison:
    """As "[the stays whose] [age is] over 65", or "emergency [admissions]"."""

    def of(term: Term, rest: str, opening: str) -> Comparison:
        if re.search(r"patients|people|\bwho\b", opening, re.I) and term.is_measure and term.column:
            if not (term.is_age or draft.named(opening, (), term)):
                raise UnreadError
        before = old if term == own else _UNSET
        new = first_of(
            partial(predicate, draft, term, words, before, bool(_STATED.search(opening)))
            for words in _without_endings(draft, term, rest)
        )
        return replace(new, term=term)

    def of_any(rest: str, opening: str) -> Comparison:
        trial = draft.at(draft.step)
        found = [t for t in draft.terms if t != own and _speaks_of(trial, t, rest)]
        if len(found) > 1:
            raise unclear(rest, [f"the {term.names[0]}" for term in found])
        return first_of(partial(of, term, rest, opening) for term in found)

    def after(opening: str, rest: str) -> Comparison:
        words = opening.split()
        nouns = (cut for cut in range(len(words)) if _are_nouns(draft, " ".join(words[:cut])))
        mine = [own] if own else []
        named = (draft.named(" ".join(words[cut:]), (), *mine) for cut in nouns)
        term = next(filter(None, named), None)
        readings = [partial(of, term, rest, opening)] if term and (others or term == own) else []
        # After "patient", a bare number is no value of whatever else the step tests.
        if _are_nouns(draft, opening) and not (term and rest.lstrip("#")[:1].isdigit()):
            readings += [partial(of, one, rest, opening) for one in mine]
            readings += [partial(of_any, rest, opening)] * others
        return first_of(readings)

    gaps = list(re.finditer(r"^|\s+|(?<=\w)(?=[<>=!≤≥≠])", text))[:_LONGEST_OPENING]
    return first_of(partial(after, text[: gap.start()], text[gap.end() :]) for gap in gaps)


def _are_nouns(draft: Draft, text: str) -> bool:
    return draft.are_nouns(re.sub(r"(?i)\b(?:patients?|people)\b", "", text))


def _without_endings(draft: Draft, term: Term, text: str) -> Iterator[str]:
    words = text.split()
    yield text
    for cut in range(len(words) - 1, max(0, len(words) - 1 - _LONGEST_ENDING), -1):
        ending = " ".join(words[cut:])
        if _are_nouns(draft, ending) or meaningful(ending) == meaningful(term.label):
            yield " ".join(words[:cut]).rstrip(",")


def _speaks_of(draft: Draft, term: Term, text: str) -> bool:
    """The words could be about it although they don't name it."""
    if term.is_id or (term.is_measure and not re.search(r"[^\d\s.,]", text)):
        return False
    readings = (
        partial(predicate, draft, term, w, _UNSET, True)
        for w in _without_endings(draft, term, text)
    )
    with suppress(UnreadError, InputError):
        return bool(first_of(readings))
    return False


def _check_alone(draft: Draft, new: Comparison, clashes: Callable[[Comparison], bool]) -> None:
    """Two steps that each name a patient, say, would leave no rows."""
    assert new.term
    for step in draft.plan.steps:
        near = step.scope is draft.scope or new.term.is_id
        if step.kind in FILTERS and step is not draft.step and near:
            other = comparison_at(draft.at(step), step.span)
            if not (other.term and clashes(other)) or (new.term.is_id and not other.choices):
                continue
            if other.term == new.term or (new.term.is_id and other.term.label == new.term.label):
                raise InputError(
                    f"Step {step.number} already tests the {new.term.label}. "
                    "Change that step, or remove it first."
                )


def _all_of(readings: Iterator[Callable[[], str]]) -> list[str]:
    found = []
    for reading in readings:
        with suppress(UnreadError, InputError):
            found.append(reading())
    return found


def _bracketed(draft: Draft, span: range) -> str:
    text = draft.syntax.text(span)
    return f"({text})" if draft.syntax.places(span, T.OR) else text
