"""Each quantity by the judge, by people, and by both (Angelopoulos 2023)."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from medschool.school.study.judging.figures import Figure, Kind, Obstacle
from medschool.school.study.measures import clipped, mean_of
from medschool.school.study.records import Design
from medschool.school.study.tallies import Values
from medschool.stats.powered import prediction_powered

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
    skipped: Collection[int],
    seed: int,
) -> Iterator[Figure]:
    """Each slot's, and then the differences. `skipped` are the slots that people often skipped."""
    names = [tuple(design.sources[source].name for source in slot) for slot in design.slots]
    slots = [Measured(*(values[:, n] for values in measured)) for n in range(len(names))]
    for n, (numbers, slot) in enumerate(zip(design.slots, slots, strict=True)):
        if numbers[0] < numbers[-1]:  # a pair's values are its first source's
            turned = Measured(-slot.people, -slot.judge, -slot.most, -slot.least)
            yield _figure(kind, names[n][::-1], turned, bounds, n in skipped, seed)
        else:
            yield _figure(kind, names[n], slot, bounds, n in skipped, seed)
    if kind == "preference":
        return
    reach = bounds[1] - bounds[0]
    for (earlier, b), (later, a) in combinations(enumerate(slots), 2):
        gap = Measured(a.people - b.people, a.judge - b.judge, a.least - b.most, a.most - b.least)
        sources, many_skips = names[later] + names[earlier], earlier in skipped or later in skipped
        yield _figure(kind, sources, gap, (-reach, reach), many_skips, seed)


def _figure(
    kind: Kind,
    sources: tuple[str, ...],
    measured: Measured,
    bounds: tuple[float, float],
    many_skips: bool,
    seed: int,
) -> Figure:
    """A share or score of two sources is their difference."""
    human, judge, least, most = measured
    rated, asked, read = ~np.isnan(human), ~np.isnan(least), ~np.isnan(judge)
    people, own = (mean_of(values, *bounds, seed=seed) for values in (human, judge))
    obstacle = _obstacle(measured, many_skips)
    known = rated | asked
    powered = (
        None if obstacle else prediction_powered(human[known], judge[known], bounds, seed=seed)
    )
    combined, ratio, span = powered.estimate if powered else None, None, None
    if combined and people:
        ratio = float(np.ptp(combined.interval) / np.ptp(people.interval))
    if (least[asked] < most[asked]).any():
        low, high = float(least[asked].mean()), float(most[asked].mean())
        span = (max(low, 0.0), max(high, 0.0)) if len(sources) == 1 else (low, high)
        # One unreadable criterion takes all that was read of an answer out of the mean.
        dropped = kind == "score" and (asked & ~read).any()
        if dropped or (own and not low - 1e-9 <= own.value <= high + 1e-9):
            own = None
    if len(sources) == 1:
        own, people, combined = map(clipped, (own, people, combined))
    return Figure(
        kind="difference" if len(sources) == 2 and kind != "preference" else kind,
        sources=sources,
        judge=own,
        asked=int(asked.sum()),
        readable=int(read.sum()),
        judge_range=span,
        people=people,
        combined=combined,
        weight=powered.weight if powered else None,
        width_ratio=ratio,
        obstacle=obstacle,
    )


def _obstacle(measured: Measured, many_skips: bool) -> Obstacle | None:
    rated, read = ~np.isnan(measured.people), ~np.isnan(measured.judge)
    if many_skips:
        return "many_skips"
    if not rated.any():
        return "no_ratings"
    if rated.sum() < FEWEST_RATED:
        return "few_rated"
    if np.isnan(measured.least[~rated]).all():
        return "none_unrated"
    if (rated & read).sum() < FEWEST_RATED or not read[~rated].any():
        return "unreadable"
    return None
