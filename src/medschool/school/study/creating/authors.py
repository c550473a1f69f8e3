"""Keeping raters from the questions that they answered, and saying where that can't be done."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from medschool.data.notes import first_few
from medschool.errors import InputError
from medschool.school.study.creating.matching import Match
from medschool.school.study.names import name_words, raters_for
from medschool.school.study.records import Case, Source

_SHOWN = 5


class Barred(NamedTuple):
    cases: list[Case]
    """Their authors include the rater's own spelling of each name."""
    notes: list[str]
    advice: list[str]


def bar_authors(
    matches: Sequence[Match], sources: Sequence[Source], raters: Sequence[str], *, named: bool
) -> Barred:
    """Raters who are not `named` are only numbered."""
    authors = dict.fromkeys(name for match in matches for name in match.case.authors)
    found = raters_for(authors, raters)
    others = [author for author, some in found.items() if not some]
    if others and not named:
        raise InputError(
            "These answers have authors, and with numbered raters nobody could be kept from rating "
            'their own. Give the raters by name: --raters "NAME, NAME, NAME", or a file of names.'
        )
    cases = [
        replace(case, authors=(*dict.fromkeys(n for a in case.authors for n in (a, *found[a])),))
        for case in (match.case for match in matches)
    ]
    advice = []
    near = [
        f"{author} as {' or '.join(some)}"
        for author, some in found.items()
        if some and [name_words(author)] != list(map(name_words, some))
    ]
    if near:
        advice.append(
            "These authors are taken for raters, and kept from their questions: "
            f"{first_few(near, _SHOWN)}."
        )
    if others:
        advice.append(
            f"These authors match no rater: {first_few(others, _SHOWN)}. If one does rate, spell "
            "the name as in --raters, or they may get their own answers."
        )
    notes = []
    for number, source in enumerate(sources):
        unknown = sum(match.entries[number].anonymous for match in matches)
        if unknown and source.model is None:
            notes.append(
                f"{source.name}: {unknown:,} of its answers name no author, so a rater who wrote "
                "one may get it to rate."
            )
    if notes:
        advice.append(
            'If any rater wrote answers, add a column "author" to their file. If a model did, put '
            '"model" in the name of its source.'
        )
    return Barred(cases, notes, advice)
