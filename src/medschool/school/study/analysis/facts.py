"""Counts of what was done, by whom, and to which answers."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import median

import numpy as np

from medschool.school.study.analysis.results import Completeness, RaterFacts, SourceFacts
from medschool.school.study.records import Contents, Item, Rating
from medschool.school.study.tallies import Counts

LEAST_SECONDS = 3


def is_fast(rating: Rating) -> bool:
    """Under a second an axis. A correction is quick by nature, so it never is."""
    enough = max(len(rating.response.choices), LEAST_SECONDS)
    return rating.seconds is not None and rating.seconds < enough and rating.revision == 1


def rater_facts(contents: Contents, in_hand: Mapping[int, int]) -> dict[int, RaterFacts]:
    own = defaultdict(list)
    for rating in contents.ratings:
        own[rating.rater].append(rating)
    responses = Counter(response.rater for response in contents.responses)
    facts = {}
    for number, (id, name) in enumerate(contents.raters.items(), 1):
        ratings = own[id]
        seconds = [r.seconds for r in ratings if r.seconds is not None and r.revision == 1]
        facts[id] = RaterFacts(
            number,
            name,
            ratings=len(ratings),
            skips=responses[id] - len(ratings),
            open=in_hand.get(id, 0),
            fast=sum(map(is_fast, ratings)),
            median_seconds=median(seconds) if seconds else None,
        )
    return facts


def source_facts(contents: Contents, lengths: Counts) -> list[SourceFacts]:
    design, facts = contents.design, []
    rated = _cover(contents)
    skipped = Counter(r.item.slot for r in contents.responses if r.response.skipped)
    for number, source in enumerate(design.sources):
        slots = [slot for slot, shown in enumerate(design.slots) if number in shown]
        cases = np.flatnonzero(rated[:, slots].any(axis=1))
        answers = [contents.cases[case].answers[number] for case in cases.tolist()]
        quartiles = np.percentile(lengths[cases, number], (25, 50, 75)) if answers else None
        facts.append(
            SourceFacts(
                source.name,
                source.model,
                questions=len(answers),
                ratings=int(rated[:, slots].sum()),
                skips=sum(skipped[slot] for slot in slots),
                characters=None if quartiles is None else tuple(quartiles.tolist()),
                cut_off=sum(answer.cut_off for answer in answers),
                masked=sum(answer.masked is not None for answer in answers),
            )
        )
    return facts


def completeness(contents: Contents, raters: list[RaterFacts]) -> Completeness:
    rated, per_item = _cover(contents), contents.design.per_item
    cases = [contents.cases[case] for case in np.flatnonzero(rated.any(axis=1)).tolist()]
    return Completeness(
        questions=len(cases),
        questions_planned=len({item.case for item in contents.planned}),
        items=len(contents.planned),
        covered=int((rated >= per_item).sum()),
        ratings=len(contents.ratings),
        ratings_planned=len(contents.planned) * per_item,
        open=sum(rater.open for rater in raters),
        raters=sum(rater.ratings > 0 for rater in raters),
        skips=sum(rater.skips for rater in raters),
        corrections=sum(rating.revision > 1 for rating in contents.ratings),
        fast=sum(rater.fast for rater in raters),
        identical=sum(len({a.shown for a in c.answers}) < len(c.answers) for c in cases),
        mixed=_mixed(contents) if contents.design.rubric.kind == "single" else 0,
    )


def _mixed(contents: Contents) -> int:
    teams: dict[Item, int] = defaultdict(int)
    for rating in contents.ratings:
        teams[rating.item] |= 1 << rating.rater
    by_case = Counter(case for case, _ in {(item.case, team) for item, team in teams.items()})
    return sum(count > 1 for count in by_case.values())


def _cover(contents: Contents) -> Counts:
    """How many ratings each item has: (cases, slots)."""
    cases, slots = len(contents.cases), len(contents.design.slots)
    places = [rating.item.case * slots + rating.item.slot for rating in contents.ratings]
    return np.bincount(np.array(places, dtype=np.int64), minlength=cases * slots).reshape(-1, slots)
