"""Each axis as arrays by question and by pair of sources, whichever way it was rated."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from medschool.school.study.analysis.results import CRITERIA
from medschool.school.study.records import Contents, Design
from medschool.school.study.rubric import Axis
from medschool.school.study.tallies import Counts, Tallies, Values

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
    """(cases, pairs, 3): the shares in which the later was better, level and worse."""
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
    least = 0.0
    for case in contents.cases:
        points = [c.points for c in case.criteria]
        if offered := sum(p for p in points if p > 0):
            least = min(least, sum(p for p in points if p < 0) / offered)
    return least


def _rated(design: Design, axis: Axis, tallies: Tallies) -> Measure:
    scores = tallies.share(axis, axis.counted) if axis.counted else np.full(tallies.shape, np.nan)
    return Measure(
        axis.id,
        axis.title,
        axis.headline or axis.title,
        axis.wanted,
        _gaps(design, scores),
        _outcomes(design, tallies.merit(axis)),
        *_items(tallies.counts(axis)),
        scores=scores,
        axis=axis,
    )


def _criteria(contents: Contents, tallies: Tallies) -> Measure:
    scores = tallies.criteria_score()
    return Measure(
        CRITERIA,
        "Criteria",
        "Criteria score",
        True,
        _gaps(contents.design, scores),
        _outcomes(contents.design, scores),
        *tallies.criteria_counts(),
        scores=scores,
        least=least_score(contents),
    )


def _compared(design: Design, axis: Axis, tallies: Tallies, swapped: Tallies) -> Measure:
    # An option's merit is the first source's, so this order is right on a "worse" axis too.
    order = np.argsort([-(option.merit or 0) for option in axis.options])
    first, turned = tallies.counts(axis)[..., order], swapped.counts(axis)[..., order]
    later_is_first = np.array([slot[0] > slot[1] for slot in design.slots])[:, None]
    outcomes = _shares(np.where(later_is_first, first, first[..., ::-1]))
    return Measure(
        axis.id,
        axis.title,
        "Net preference",
        True,
        outcomes @ _OUTCOMES,
        outcomes,
        *_items(tallies.counts(axis)),
        left=_shares(first - turned + turned[..., ::-1]),
        axis=axis,
    )


def _gaps(design: Design, scores: Values) -> Values:
    earlier, later = np.array(source_pairs(design), dtype=np.int64).reshape(-1, 2).T
    gaps: Values = scores[:, later] - scores[:, earlier]
    return gaps.round(12)  # so that 2/3 − 1/3 equals 1/3 − 0, and equal means tie


def _outcomes(design: Design, merits: Values) -> Values:
    return _shares(np.sign(_gaps(design, merits))[..., None] == _OUTCOMES)


def _shares(counts: Counts) -> Values:
    totals = counts.sum(axis=-1, keepdims=True)
    shares: Values = np.divide(counts, totals, out=np.full(counts.shape, np.nan), where=totals > 0)
    return shares


def _items(counts: Counts) -> tuple[Counts, Counts]:
    cases, slots, options = counts.shape
    return counts.reshape(-1, options), np.repeat(np.arange(cases), slots)
