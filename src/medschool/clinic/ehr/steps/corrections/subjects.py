"""Which column a worded condition is about, whether or not it names one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from medschool.clinic.ehr.steps.corrections.comparisons import (
    UNSET,
    Comparison,
)
from medschool.clinic.ehr.steps.corrections.draft import Draft, Term, unclear
from medschool.clinic.ehr.steps.corrections.predicates import predicate
from medschool.clinic.ehr.steps.corrections.words import (
    PEOPLE,
    MisplacedError,
    UnreadError,
    alike,
    first_of,
    meaningful,
)
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.errors import InputError

_LONGEST_OPENING, _LONGEST_ENDING = 12, 3
_STATED = re.compile(r"\b(?:is|are|only|just)\b", re.IGNORECASE)
_OF_AGE = re.compile(r"\b(?:over|under|old|older|younger|between|of age)\b|0'?s\b|\d\+", re.I)
_AGE_GROUP = re.compile(
    r"(?:only |the )*(?:patients|people) (?:who are )?(?:over|under|above|below) \d+", re.I
)
_NEGATED = re.compile(r"\b(?:not|non|without|exclud\w+|leave out)\b", re.IGNORECASE)


def read_condition(
    draft: Draft, text: str, old: Comparison, own: Term | None, others: bool
) -> Comparison:
    """As "[the stays whose] [age is] over 65", or "emergency [admissions]".

    `own` is the column that the step tests, and `old` its test. `others` allows another column.
    """

    def of(term: Term, rest: str, opening: str) -> Comparison:
        # "Patients over 65" is of their age, whatever number the step tests.
        of_age = term.column and _is_of_people(opening) and not term.is_age
        doubtful = of_age or opening.lower().endswith("from")
        names = (draft.named(words, (), term) for words in (opening, PEOPLE.sub("", opening)))
        if term.is_measure and doubtful and term not in names:
            raise UnreadError
        if term.is_measure and not term.is_age and _AGE_GROUP.fullmatch(text):
            raise UnreadError
        before = old if term == own else UNSET
        new = first_of(
            partial(predicate, draft, term, words, before, bool(_STATED.search(opening)))
            for words in _without_endings(draft, term, rest)
        )
        negated = (
            new.sign != "IS NOT"
            if new.is_negative
            else len(before.choices) > 1 and _NEGATED.search(rest)
        )
        of_rows = term.column and not (term.is_id or PEOPLE.search(term.column.table))
        if negated and of_rows and _is_of_people(text):
            raise InputError(
                f"It can drop rows by their {term.label}, but a patient with other rows "
                "would stay. If that is meant, say it without “patients” or “who”."
            )
        return replace(new, term=term)

    def of_any(rest: str, opening: str) -> Comparison:
        """Only an age, a time or a stored text tells by itself which column it is of."""
        trial = draft.at(draft.step)
        found = [t for t in draft.terms if t != own and _speaks_of(trial, t, rest)]
        if _is_of_people(opening):
            found = [term for term in found if term.is_age or not term.is_measure]
        if len(found) > 1:
            doubt = unclear(rest, [f"the {term.names[0]}" for term in found])
            raise MisplacedError(str(doubt)) if own else doubt
        for term in found:
            if term.is_measure and not (term.is_age and _OF_AGE.search(rest)):
                raise UnreadError(f"Name the column, as in “{term.label} {rest}”.")
        new = first_of(partial(of, term, rest, opening) for term in found)
        if own and own.sort in TIMES and new.term and new.term.sort in TIMES:
            raise UnreadError  # it is the step's own time that was meant, and could not be read
        return new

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

    if own and own.is_id:  # "not patient 1" is "patient not 1"
        text = re.sub(r"(?i)^(not|anything but|except) ([a-z]+(?: id)?) ", r"\2 \1 ", text)
    gaps = list(re.finditer(r"^|\s+|(?<=\w)(?=[<>=!≤≥≠])", text))[:_LONGEST_OPENING]
    return first_of(partial(after, text[: gap.start()], text[gap.end() :]) for gap in gaps)


def _are_nouns(draft: Draft, text: str) -> bool:
    return draft.are_nouns(PEOPLE.sub("", text))


def _is_of_people(text: str) -> bool:
    return bool(re.search(r"\b(?:patients|people|who)\b", text, re.IGNORECASE))


def _without_endings(draft: Draft, term: Term, text: str) -> Iterator[str]:
    """After a number a noun is its unit, as in "2 stays", and the "A" of a name is no article."""
    words = text.split()
    yield text
    for cut in range(len(words) - 1, max(0, len(words) - 1 - _LONGEST_ENDING), -1):
        ending = " ".join(words[cut:])
        if not (nouns := meaningful(ending)):
            fits = ending.lower() in ("only", "ones", "ones only")
        elif term.sort == "text" or term.sort in TIMES:
            fits = _are_nouns(draft, ending) or nouns == meaningful(term.label)
        else:
            counted = alike(nouns) <= alike(meaningful(term.label))
            fits = counted and term.is_count and not term.is_length
        if fits and words[cut].lower() not in ("a", "s"):
            yield " ".join(words[:cut]).rstrip(",")


def _speaks_of(draft: Draft, term: Term, text: str) -> bool:
    """The words could be about it although they don't name it."""
    if term.is_id or (term.is_measure and not re.search(r"[^\d\s.,]", text)):
        return False
    readings = (
        partial(predicate, draft, term, w, UNSET, True) for w in _without_endings(draft, term, text)
    )
    with suppress(UnreadError, InputError):
        return bool(first_of(readings))
    return False
