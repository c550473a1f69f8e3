"""A judge against people, and against itself in the other order."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from medschool.school.study.judging.figures import Check
from medschool.school.study.records import Contents
from medschool.school.study.tallies import Counts, Values
from medschool.stats.agreement import agreement, agreement_between
from medschool.stats.resampling import Estimate, mean_estimate


class Choices(NamedTuple):
    """Counts have a row for each thing rated, and a column for each option."""

    cases: Counts
    """Each row's question."""
    people: Counts
    plain: Counts
    swapped: Counts
    """This and `plain` are the judge's two orders."""


def check(choices: Choices, longer: tuple[Values, Values], *, seed: int) -> Check:
    """`longer` is people's and the judge's, from `favour_for_longer`."""
    cases, people, plain, swapped = choices
    judge = plain + swapped
    raters = np.where(judge.any(axis=1), people.sum(axis=1), 0)
    same = raters >= (2 if (raters >= 2).any() else 1)
    both = plain.any(axis=1) & swapped.any(axis=1)
    first = (plain[:, 0] - plain[:, -1] + swapped[:, -1] - swapped[:, 0]) / 2

    def by_question(values: Values, least: float) -> Estimate | None:
        sizes = np.bincount(cases[both])
        means = np.bincount(cases[both], values[both])[sizes > 0] / sizes[sizes > 0]
        return mean_estimate(means, (least, 1), seed=seed)

    by_people, by_judge = longer
    shared = ~np.isnan(by_people + by_judge)
    return Check(
        with_people=agreement_between(people[same], judge[same], cases[same], seed=seed),
        among_people=agreement(people[same], cases[same], seed=seed),
        orders_agree=by_question((plain * swapped).sum(axis=1), 0),
        first_lean=by_question(first, -1),
        longer_judge=mean_estimate(
            by_judge[shared] if shared.any() else by_judge, (-1, 1), seed=seed
        ),
        longer_people=mean_estimate(by_people[shared], (-1, 1), seed=seed),
    )


def favour_for_longer(contents: Contents, lengths: Counts, merits: Values) -> Values:
    """For each question, from -1, the shorter answer was always rated better, to 1."""
    slots = contents.design.slots
    if contents.design.rubric.kind == "pairwise":
        pairs, leads = list(slots), 2 * merits - 1
    else:
        columns = list(combinations(range(len(slots)), 2))
        pairs = [slots[a] + slots[b] for a, b in columns]
        leads = merits[:, [a for a, _ in columns]] - merits[:, [b for _, b in columns]]
    longer = np.sign(lengths[:, [a for a, _ in pairs]] - lengths[:, [b for _, b in pairs]])
    known = (longer != 0) & ~np.isnan(leads)
    sums = np.where(known, np.sign(leads) * longer, 0).sum(axis=1)
    favour: Values = np.where(known.any(axis=1), sums / known.sum(axis=1).clip(1), np.nan)
    return favour
