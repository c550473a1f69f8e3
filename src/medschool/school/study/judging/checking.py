"""A judge against people, and against itself in the other order."""

from typing import NamedTuple

import numpy as np

from medschool.school.study.judging.figures import Check
from medschool.school.study.lengths import by_question, net
from medschool.school.study.measures import mean_of
from medschool.school.study.tallies import Counts, Values
from medschool.stats.agreement import agreement, agreement_between
from medschool.stats.resampling import Estimate

FEWEST_DOUBLY_RATED = 20
"""Items. With so many, the judge is checked on just those on which people can check each other."""


class Choices(NamedTuple):
    """Counts have a row for each thing rated, and a column for each option."""

    items: Counts
    cases: Counts
    """Each row's item and question."""
    people: Counts
    judge: Counts
    swapped: Counts
    """The part of `judge` that is from its second order."""


def check(choices: Choices, longer: tuple[Values, Values], *, seed: int) -> Check:
    """`longer` is people's and the judge's, from `Lengths.for_the_longer`."""
    items, cases, people, judge, swapped = choices
    plain = judge - swapped
    raters = np.where(judge.any(axis=1), people.sum(axis=1), 0)
    same = raters >= (2 if len(np.unique(items[raters >= 2])) >= FEWEST_DOUBLY_RATED else 1)
    both = plain.any(axis=1) & swapped.any(axis=1)
    first = (plain[:, 0] - plain[:, -1] + swapped[:, -1] - swapped[:, 0]) / 2

    def of_orders(values: Values, least: float) -> Estimate | None:
        sizes = np.bincount(cases[both])
        means = np.bincount(cases[both], values[both])[sizes > 0] / sizes[sizes > 0]
        return mean_of(means, least, seed=seed)

    def lean(outcomes: Values) -> Estimate | None:
        return mean_of(net(by_question(outcomes)), -1, seed=seed)

    shared = ~np.isnan(longer[0] + longer[1])
    by_people, by_judge = (np.where(shared, outcomes, np.nan) for outcomes in longer)
    return Check(
        with_people=agreement_between(people[same], judge[same], cases[same], seed=seed),
        among_people=agreement(people[same], cases[same], seed=seed),
        options_used=int(judge.any(axis=0).sum()),
        orders_agree=of_orders((plain * swapped).sum(axis=1), 0),
        first_lean=of_orders(first, -1),
        longer_judge=lean(by_judge if shared.any() else longer[1]),
        longer_people=lean(by_people),
    )
