"""Each quantity by the judge, by people, and by both (Angelopoulos 2023)."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from medschool.school.study.judging.figures import Figure, Kind, Obstacle
from medschool.school.study.records import Design
from medschool.school.study.tallies import Values
from medschool.stats.powered import prediction_powered
from medschool.stats.resampling import Estimate, mean_estimate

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
    for numbers, sources, slot in zip(design.slots, names, slots, strict=True):
        if numbers[0] < numbers[-1]:  # a pair's values are its first source's
            turned = Measured(-slot.people, -slot.judge, -slot.most, -slot.least)
            yield _figure(kind, sources[::-1], turned, bounds, many_skips, seed)
        else:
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
    ratio = span = None
    if powered and people:
        ratio = float(np.ptp(powered.estimate.interval) / np.ptp(people.interval))
    floor = 0.0 if kind == "score" else -np.inf  # HealthBench clips the mean, not each score
    if (least[asked] < most[asked]).any():
        span = max(floor, float(least[asked].mean())), max(floor, float(most[asked].mean()))
    return Figure(
        kind=kind,
        sources=sources,
        judge=_clipped(mean_estimate(judge, bounds, seed=seed), floor),
        judge_range=span,
        people=_clipped(people, floor),
        combined=_clipped(powered.estimate, floor) if powered else None,
        weight=powered.weight if powered else None,
        width_ratio=ratio,
        obstacle=obstacle,
    )


def _clipped(estimate: Estimate | None, floor: float) -> Estimate | None:
    if estimate is None:
        return None
    value, low, high = (max(floor, number) for number in (estimate.value, *estimate.interval))
    return Estimate(value, (low, high), estimate.units)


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
