"""From people's ratings to each axis's estimates and tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from medschool.school.study.analysis.results import (
    AxisFigures,
    Band,
    Difference,
    Lean,
    Score,
    Split,
    Verdict,
)
from medschool.school.study.analysis.scales import scale_numbers
from medschool.school.study.analysis.tags import tag_scores
from medschool.school.study.lengths import Lengths, by_question, net
from medschool.school.study.measures import (
    CRITERIA,
    Measure,
    clipped,
    gaps,
    mean_of,
    measures,
    source_pairs,
)
from medschool.school.study.records import Contents
from medschool.school.study.rubric import Axis
from medschool.school.study.tallies import Tallies, Values, mean_worth
from medschool.stats.agreement import agreement
from medschool.stats.paired import holm
from medschool.stats.resampling import Estimate, sign_flip_p

LEVEL = 0.05
ALIKE = 1.25
"""Two answers are alike in length if the longer is at most this many times the shorter."""
LEAST_ALIKE = 10
_BANDS = (1, ALIKE, 1.5, 2, 4, np.inf)
_Numbered = dict[int, Estimate | None]


class Analysis:
    def __init__(self, contents: Contents, lengths: Lengths, seed: int) -> None:
        self._contents, self._lengths, self._seed = contents, lengths, seed
        self._mean = partial(mean_of, seed=seed)
        self._tallies = Tallies.of_people(contents)
        self._names = [source.name for source in contents.design.sources]
        self._pairs = source_pairs(contents.design)

    def figures(self) -> tuple[list[AxisFigures], dict[str, list[Score]], list[Band]]:
        axes, tags, summed = [], {}, np.zeros((*self._lengths.ratios.shape, 3))
        for measure in measures(self._contents, self._tallies):
            longer = self._lengths.for_the_longer(measure.outcomes)
            summed += np.nan_to_num(longer)
            axes.append(self._axis(measure, longer))
            if measure.id == CRITERIA:
                tags = {
                    tag: self._scores(scores, least)
                    for tag, scores, least in tag_scores(self._contents, measure.counts)
                }
        return _adjusted(axes), tags, list(self._bands(summed)) if summed.any() else []

    def _axis(self, measure: Measure, longer: Values) -> AxisFigures:
        axis, scores = measure.axis, []
        if measure.scores is not None:
            options = axis.options if axis else ()
            shares = {o.id: self._tallies.share(axis, [o.id]) for o in options if axis}
            scores = self._scores(measure.scores, measure.least, shares)
        means, mean_gaps = self._means(axis)
        scores = [replace(score, mean=means.get(n)) for n, score in enumerate(scores)]
        nominal = agreement(measure.counts, measure.cases, seed=self._seed)
        ordinal = None
        if axis and axis.ordinal:
            ordinal = agreement(measure.counts, measure.cases, ordinal=True, seed=self._seed)
        return AxisFigures(
            measure.id,
            measure.title,
            measure.says,
            measure.wanted,
            scores,
            list(self._differences(measure, mean_gaps)),
            nominal,
            ordinal.alpha if ordinal else None,
            self._lean(longer),
            None if measure.left is None else self._lean(measure.left),
        )

    def _scores(
        self, scores: Values, least: float, shares: dict[str, Values] | None = None
    ) -> list[Score]:
        found = []
        for number, name in enumerate(self._names):
            estimate = clipped(self._mean(scores[:, number], least))
            options = {id: self._mean(values[:, number]) for id, values in (shares or {}).items()}
            found.append(Score(name, estimate, {id: e for id, e in options.items() if e}))
        return found

    def _means(self, axis: Axis | None) -> tuple[_Numbered, _Numbered]:
        """On a numbered scale: each source's mean rating, and each pair's difference."""
        if not axis or not (numbers := scale_numbers(axis)):
            return {}, {}
        low, *_, high = sorted(number for number in numbers if number is not None)
        means = mean_worth(self._tallies.counts(axis), numbers)
        apart = gaps(self._contents.design, means)
        return (
            {n: self._mean(values, low, high) for n, values in enumerate(means.T)},
            {n: self._mean(values, low - high, high - low) for n, values in enumerate(apart.T)},
        )

    def _differences(self, measure: Measure, means: _Numbered) -> Iterator[Difference]:
        reach = 1 - measure.least
        for number, (earlier, later) in enumerate(self._pairs):
            apart = measure.differences[:, number]
            if not (tested := self._tested(apart, reach)):
                continue
            estimate, p = tested
            alike = self._mean(apart[self._lengths.ratios[:, number] <= ALIKE], -reach, reach)
            yield Difference(
                self._names[earlier],
                self._names[later],
                estimate.units,
                estimate.value,
                estimate.interval,
                p,
                p,
                "no evidence",
                self._split(measure.outcomes[:, number]) if measure.scores is None else None,
                alike if alike and alike.units >= LEAST_ALIKE else None,
                means.get(number),
            )

    def _bands(self, summed: Values) -> Iterator[Band]:
        for low, high in pairwise(_BANDS):
            inside = (low < self._lengths.ratios) & (self._lengths.ratios <= high)
            split = self._split(by_question(summed * inside[..., None]))
            yield Band(low, high if np.isfinite(high) else None, split)

    def _lean(self, outcomes: Values) -> Lean | None:
        shares = by_question(outcomes)
        split, tested = self._split(shares), self._tested(net(shares))
        return Lean(split, *tested, tested[1]) if split and tested else None

    def _split(self, shares: Values) -> Split | None:
        preferred, tied, not_preferred = map(self._mean, shares.T)
        return (
            Split(preferred, tied, not_preferred) if preferred and tied and not_preferred else None
        )

    def _tested(self, apart: Values, reach: float = 1) -> tuple[Estimate, float] | None:
        estimate, p = self._mean(apart, -reach, reach), sign_flip_p(apart, seed=self._seed)
        return (estimate, p) if estimate and p is not None else None


def _adjusted(axes: Sequence[AxisFigures]) -> list[AxisFigures]:
    """Holm's adjustment within three families: the differences, length, and side."""
    adjusted = iter(holm([d.p for axis in axes for d in axis.differences]))
    longer = _adjusted_leans([axis.longer for axis in axes])
    left = _adjusted_leans([axis.left for axis in axes])
    return [
        replace(
            axis,
            differences=[_decided(d, next(adjusted), axis.wanted) for d in axis.differences],
            longer=longer[number],
            left=left[number],
        )
        for number, axis in enumerate(axes)
    ]


def _adjusted_leans(leans: Sequence[Lean | None]) -> list[Lean | None]:
    adjusted = iter(holm([lean.p for lean in leans if lean]))
    return [lean and replace(lean, p_adjusted=next(adjusted)) for lean in leans]


def _decided(difference: Difference, p: float, wanted: bool | None) -> Difference:
    verdict: Verdict
    if p >= LEVEL:
        verdict = "no evidence"
    elif wanted is None:
        verdict = "higher" if difference.difference > 0 else "lower"
    else:
        verdict = "better" if (difference.difference > 0) == wanted else "worse"
    return replace(difference, p_adjusted=p, verdict=verdict)
