"""Changing a condition by which a join matches its rows."""

from contextlib import suppress

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.corrections import filters
from medschool.clinic.ehr.steps.corrections.comparisons import (
    ORDERINGS,
    UNSET,
    Comparison,
    comparison_at,
    conditions_of,
    leave_nothing,
    on_span,
)
from medschool.clinic.ehr.steps.corrections.draft import Draft, Term, unclear
from medschool.clinic.ehr.steps.corrections.subjects import read_condition
from medschool.clinic.ehr.steps.corrections.words import PEOPLE, UnreadError, meaningful
from medschool.errors import InputError


def change(draft: Draft, text: str, old: str) -> str:
    """Of the one condition that the words fit. `old` is what they replace, if that is said."""
    tests = {part: comparison_at(draft, part) for part in conditions_of(draft)}
    fits: dict[range, Comparison] = {}
    for part, test in tests.items():
        said = meaningful(draft.wording.said(part, draft.wording.condition))
        if old and (len(test.choices) > 1 or not set(meaningful(old)) <= set(said)):
            continue
        with suppress(UnreadError):
            new = read_condition(draft, text, test, test.term, False)
            others = [one for p, one in tests.items() if p != part and one.term == test.term]
            same_end = new.sign in ORDERINGS and new.sign[0] == test.sign[:1]
            if others and same_end and leave_nothing([new, *others]):
                raise InputError("Its range would end before it starts. Change its other end.")
            if same_end or not others:
                fits[part] = new
    if len(fits) > 1:
        raise InputError("That fits several parts of the step. Say “… instead of …”.")
    if not fits:
        raise UnreadError
    ((part, new),) = fits.items()
    if (other := _subject(draft, text)) and new.term and other != new.term:
        raise unclear(text, [f"the {term.names[0]}" for term in (new.term, other)])
    return draft.spliced((part, str(new)))


def _subject(draft: Draft, text: str) -> Term | None:
    """By the words alone: "men" is a gender, although a title may contain it."""
    with suppress(UnreadError, InputError):
        return read_condition(draft, text, UNSET, None, True).term
    return None


def add(draft: Draft, text: str) -> str:
    """A filter after an outer join would drop the rows that it says stay, so it goes in ON."""
    syntax, source, on = draft.syntax, draft.step.source, on_span(draft)
    after = filters.add(draft, text)
    outer = syntax.places(draft.step.span[:2], T.LEFT, T.RIGHT, T.FULL)
    if not (outer and source):
        return after
    new = read_condition(draft, text, UNSET, None, True)
    assert new.term
    left = syntax.kinds[outer[0]] == T.LEFT
    if left and source.alias and not new.term.sql.startswith(f"{source.alias}."):
        return after
    if not (left and on and source.alias) or new.sign.startswith("IS") or PEOPLE.search(text):
        raise InputError("That could keep the rows without a match, or drop them. Write the SQL.")
    return draft.spliced((on, f"{filters.bracketed(draft, on)} AND {new}"))
