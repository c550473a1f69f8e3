"""Each quantity by the judge, by people, and by both (Angelopoulos 2023)."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from medschool.school.study.judging.figures import Figure, Kind, Obstacle
from medschool.school.study.records import Design
from medschool.school.study.tallies import Values
from medschool.stats.powered import prediction_powered
from medschool.stats.resampling import mean_estimate

FEWEST_RATED = 20
"""Questions. With fewer, too little is known of the judge's errors to correct for them."""


class Measured(NamedTuple):
    """A value for each question, or for each question and slot."""

    people: Values
    judge: Values
    least: Values
    most: Values
    """The judge's, with its unreadable replies at their extremes. NaN where it wasn't asked."""


def figures(
    design: Design,
    kind: Kind,
    measured: Measured,
    bounds: tuple[float, float],
    *,
    many_skips: bool,
    seed: int,
) -> Iterator[Figure]:
    """Each slot's, and then the differences between single sources."""
    names = [tuple(design.sources[source].name for source in slot) for slot in design.slots]
    slots = [Measured(*(values[:, n] for values in measured)) for n in range(len(names))]
    for sources, slot in zip(names, slots, strict=True):
        yield _figure(kind, sources, slot, bounds, many_skips, seed)
    if kind == "preference":
        return
    reach = bounds[1] - bounds[0]
    for (earlier, b), (later, a) in combinations(zip(names, slots, strict=True), 2):
        gap = Measured(a.people - b.people, a.judge - b.judge, a.least - b.most, a.most - b.least)
        yield _figure("difference", later + earlier, gap, (-reach, reach), many_skips, seed)


def _figure(
    kind: Kind,
    sources: tuple[str, ...],
    measured: Measured,
    bounds: tuple[float, float],
    many_skips: bool,
    seed: int,
) -> Figure:
    human, judge, least, most = measured
    rated, asked = ~np.isnan(human), ~np.isnan(least)
    people = mean_estimate(human, bounds, seed=seed)
    obstacle = _obstacle(measured, many_skips)
    known = rated | asked
    powered = (
        None if obstacle else prediction_powered(human[known], judge[known], bounds, seed=seed)
    )
    ratio = None
    if powered and people:
        ratio = float(np.ptp(powered.estimate.interval) / np.ptp(people.interval))
    uncertain = (least[asked] < most[asked]).any()
    return Figure(
        kind=kind,
        sources=sources,
        judge=mean_estimate(judge, bounds, seed=seed),
        judge_range=(float(least[asked].mean()), float(most[asked].mean())) if uncertain else None,
        people=people,
        combined=powered and powered.estimate,
        weight=powered and powered.weight,
        width_ratio=ratio,
        obstacle=obstacle,
    )


def _obstacle(measured: Measured, many_skips: bool) -> Obstacle | None:
    rated, read = ~np.isnan(measured.people), ~np.isnan(measured.judge)
    if not rated.any():
        return "no_ratings"
    if many_skips:
        return "many_skips"
    if rated.sum() < FEWEST_RATED:
        return "few_rated"
    if np.isnan(measured.least[~rated]).all():
        return "none_unrated"
    if (rated & read).sum() < FEWEST_RATED or not read[~rated].any():
        return "unreadable"
    return None
