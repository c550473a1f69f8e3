"""Each axis as arrays by question and by pair of sources, whichever way it was rated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from medschool.school.study.records import Contents, Design
from medschool.school.study.rubric import Axis
from medschool.school.study.tallies import Counts, Tallies, Values, score_criteria
from medschool.stats.resampling import Estimate, mean_estimate

CRITERIA = "criteria"
"""The id under which the questions' own criteria stand among the axes."""
_OUTCOMES = np.array([1, 0, -1])


@dataclass(frozen=True)
class Measure:
    id: str
    title: str
    says: str
    wanted: bool | None
    differences: Values
    """(cases, pairs): the later source's figure minus the earlier's."""
    outcomes: Values
    """See `outcomes`."""
    counts: Counts
    """(items, options), for agreement."""
    cases: Counts
    """The case of each of those items."""
    scores: Values | None = None
    """(cases, sources), where answers were rated one at a time."""
    least: float = 0.0
    """The lowest score there can be. The highest is 1."""
    left: Values | None = None
    """As `outcomes`, for the answer that was shown on the left."""
    axis: Axis | None = None


def source_pairs(design: Design) -> list[tuple[int, int]]:
    """Earlier and later. In a pairwise study there is one for each slot."""
    if design.rubric.kind == "pairwise":
        return [(min(slot), max(slot)) for slot in design.slots]
    return list(combinations(range(len(design.sources)), 2))


def measures(contents: Contents, tallies: Tallies) -> Iterator[Measure]:
    """One at a time, as a large study's take much memory."""
    design = contents.design
    if design.rubric.kind == "pairwise":
        turned = ((r.item, r.response.choices) for r in contents.ratings if r.swapped)
        swapped = Tallies(contents, turned)
        yield from (_compared(design, axis, tallies, swapped) for axis in design.rubric.axes)
        return
    yield from (_rated(design, axis, tallies) for axis in design.rubric.axes)
    if any(case.criteria for case in contents.cases):
        yield _criteria(contents, tallies)


def least_score(contents: Contents) -> float:
    """That of an answer which does all that it should not, and nothing that it should."""
    owners = np.array([n for n, case in enumerate(contents.cases) for _ in case.criteria])
    points = np.array([c.points for case in contents.cases for c in case.criteria])
    worst = score_criteria(owners, points, (points < 0).astype(float), len(contents.cases))
    return float(np.nan_to_num(worst).min())


def outcomes(design: Design, tallies: Tallies, axis: Axis | None) -> Values:
    """(cases, pairs, 3): the shares in which the later source was better, level and worse.

    Without an axis, by the criteria score.
    """
    if design.rubric.kind != "pairwise" or not axis:
        return _shares(tallies.contests(axis, source_pairs(design)))
    first = _for_the_first(axis, tallies)
    later_is_first = np.array([slot[0] > slot[1] for slot in design.slots])[:, None]
    return _shares(np.where(later_is_first, first, first[..., ::-1]))


def gaps(design: Design, scores: Values) -> Values:
    """From (cases, sources) to (cases, pairs): the later's minus the earlier's."""
    earlier, later = np.array(source_pairs(design), dtype=np.int64).reshape(-1, 2).T
    found: Values = scores[:, later] - scores[:, earlier]
    return found.round(12)  # so that 2/3 − 1/3 equals 1/3 − 0, and equal means tie


def mean_of(values: Values, least: float = 0, most: float = 1, *, seed: int) -> Estimate | None:
    found = mean_estimate(values, (least, most), seed=seed)
    # Thirds that cancel leave a trace, which would be shown with a sign.
    return replace(found, value=0.0) if found and abs(found.value) < 1e-11 else found


def clipped(score: Estimate | None) -> Estimate | None:
    """HealthBench clips a source's mean at 0, and not each question's score."""
    if score is None:
        return None
    value, low, high = (max(number, 0.0) for number in (score.value, *score.interval))
    return Estimate(value, (low, high), score.units)


def _rated(design: Design, axis: Axis, tallies: Tallies) -> Measure:
    scores = tallies.share(axis, axis.counted) if axis.counted else np.full(tallies.shape, np.nan)
    return Measure(
        axis.id,
        axis.title,
        axis.headline or axis.title,
        axis.wanted,
        gaps(design, scores),
        outcomes(design, tallies, axis),
        *_items(tallies.counts(axis)),
        scores=scores,
        axis=axis,
    )


def _criteria(contents: Contents, tallies: Tallies) -> Measure:
    scores, (counts, items) = tallies.criteria_score(), tallies.criteria_counts()
    return Measure(
        CRITERIA,
        "Criteria",
        "Criteria score",
        True,
        gaps(contents.design, scores),
        outcomes(contents.design, tallies, None),
        counts,
        items // tallies.shape[1],
        scores=scores,
        least=least_score(contents),
    )


def _compared(design: Design, axis: Axis, tallies: Tallies, swapped: Tallies) -> Measure:
    first, turned = _for_the_first(axis, tallies), _for_the_first(axis, swapped)
    shares = outcomes(design, tallies, axis)
    return Measure(
        axis.id,
        axis.title,
        "Net preference",
        True,
        shares @ _OUTCOMES,
        shares,
        *_items(tallies.counts(axis)),
        left=_shares(first - turned + turned[..., ::-1]),
        axis=axis,
    )


def _for_the_first(axis: Axis, tallies: Tallies) -> Counts:
    # An option's merit is the first source's, so this order is right on a "worse" axis too.
    return tallies.counts(axis)[..., np.argsort([-(option.merit or 0) for option in axis.options])]


def _shares(counts: Counts) -> Values:
    totals = counts.sum(axis=-1, keepdims=True)
    shares: Values = np.divide(counts, totals, out=np.full(counts.shape, np.nan), where=totals > 0)
    return shares


def _items(counts: Counts) -> tuple[Counts, Counts]:
    cases, slots, options = counts.shape
    return counts.reshape(-1, options), np.repeat(np.arange(cases), slots)
