"""Ratings as arrays with a row for each question, which is the unit of every analysis.

People's and a judge's ratings are tallied by the same code, and never in the same tally.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from medschool.school.study.records import Contents, Item, Judge
from medschool.school.study.rubric import MET, UNMET, Axis, criterion_id

Values = NDArray[np.float64]
Counts = NDArray[np.int64]


class Tallies:
    """`Values` are shaped (cases, slots). Each is the mean over an item's ratings, so that an item
    weighs the same however many it has, and is NaN where it has none."""

    def __init__(self, contents: Contents, rated: Iterable[tuple[Item, Mapping[str, str]]]) -> None:
        self._cases = contents.cases
        self.shape = len(contents.cases), len(contents.design.slots)
        rated = list(rated)
        self._rated = [choices for _, choices in rated]
        self._places = np.array([c * self.shape[1] + s for (c, s), _ in rated], dtype=np.int64)
        self._counts: dict[str, Counts] = {}
        self._chosen: dict[str, Counts] = {}

    @classmethod
    def of_people(cls, contents: Contents) -> Self:
        return cls(contents, ((r.item, r.response.choices) for r in contents.ratings))

    @classmethod
    def of_judge(cls, contents: Contents, judge: Judge) -> Self:
        """Its two orders count as two ratings."""
        return cls(contents, ((j.item, j.choices) for j in judge.judgements))

    def counts(self, axis: Axis) -> Counts:
        """How often each of a rubric's options was chosen: (cases, slots, options)."""
        if axis.id not in self._counts:
            chosen, shape = self._choices(axis), (*self.shape, len(axis.options))
            cells = (self._places * len(axis.options) + chosen)[chosen >= 0]
            self._counts[axis.id] = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        return self._counts[axis.id]

    def share(self, axis: Axis, options: Sequence[str]) -> Values:
        return mean_worth(
            self.counts(axis), [float(option.id in options) for option in axis.options]
        )

    def criteria_score(self) -> Values:
        scores, size = self.rating_scores, self.shape[0] * self.shape[1]
        known = ~np.isnan(scores)
        sums = np.bincount(self._places[known], scores[known], size)
        return _ratio(sums, np.bincount(self._places[known], minlength=size)).reshape(self.shape)

    @cached_property
    def rating_scores(self) -> Values:
        """Each rating's criteria score, in the order given. NaN if it lacks a criterion."""
        ratings, numbers, met = self._marks
        points = np.array([c.points for case in self._cases for c in case.criteria])
        firsts = (self._sizes.cumsum() - self._sizes)[self._places // self.shape[1]]
        return score_criteria(ratings, points[firsts[ratings] + numbers], met, len(self._rated))

    def criteria_counts(self) -> tuple[Counts, Counts]:
        """A row for each criterion of each item: how many found it met and unmet, and its item."""
        ratings, numbers, met = self._marks
        sizes = self._sizes.repeat(self.shape[1])
        rows = (sizes.cumsum() - sizes)[self._places[ratings]] + numbers
        counts = [np.bincount(rows[met == mark], minlength=sizes.sum()) for mark in (1, 0)]
        return np.column_stack(counts), np.arange(len(sizes)).repeat(sizes)

    def contests(self, axis: Axis | None, pairs: Sequence[tuple[int, int]]) -> Counts:
        """Each rating of a pair's second slot against each of its first: how often it was better,
        level and worse, as (cases, pairs, 3). Without an axis, by the criteria score.

        Which of two means is the higher would be clearer the more raters there are.
        """
        if axis:
            merits = np.array([*(option.merit for option in axis.options), None], dtype=float)
            ranks = _ranks(merits)[self._choices(axis)]
        else:
            ranks = _ranks(self.rating_scores.round(12))
        (cases, slots), steps = self.shape, int(ranks.max(initial=0)) + 1
        # In this order an item's ratings are together, from its worst to its best.
        keys = np.sort((self._places * steps + ranks)[ranks >= 0])
        case, slot, rank = np.unravel_index(keys, (cases, slots, steps))
        found = np.zeros((cases, len(pairs), 3), dtype=np.int64)
        for number, (first, second) in enumerate(pairs):
            own = slot == second
            start = (case[own] * slots + first) * steps
            edges = start, start + rank[own], start + rank[own] + 1, start + steps
            for outcome, counts in enumerate(np.diff(keys.searchsorted(edges), axis=0)):
                found[:, number, outcome] = np.bincount(case[own], counts, cases)
        return found

    def _choices(self, axis: Axis) -> Counts:
        """The number of each rating's option, or -1."""
        if axis.id not in self._chosen:
            numbers: dict[str | None, int] = {o.id: n for n, o in enumerate(axis.options)}
            chosen = [numbers.get(choices.get(axis.id), -1) for choices in self._rated]
            self._chosen[axis.id] = np.array(chosen, dtype=np.int64)
        return self._chosen[axis.id]

    @cached_property
    def _sizes(self) -> Counts:
        return np.array([len(case.criteria) for case in self._cases], dtype=np.int64)

    @cached_property
    def _marks(self) -> tuple[Counts, Counts, Values]:
        """For each criterion of each rating: the rating, its own number, and 1 if it was met."""
        sizes = self._sizes[self._places // self.shape[1]]
        ids = [criterion_id(number) for number in range(self._sizes.max())]
        marks = {MET: 1.0, UNMET: 0.0, None: np.nan}
        rated = zip(self._rated, sizes.tolist(), strict=True)
        met = [marks[choices.get(id)] for choices, size in rated for id in ids[:size]]
        ratings = np.arange(len(sizes)).repeat(sizes)
        return ratings, np.arange(len(met)) - (sizes.cumsum() - sizes)[ratings], np.array(met)


def score_criteria(owners: Counts, points: Values, met: Values, size: int) -> Values:
    """HealthBench's score for each of `size` owners of criteria: points met over the positive
    points on offer. It can be below 0, and is NaN where none are on offer."""
    earned, offered = (np.bincount(owners, p, size) for p in (points * met, points.clip(min=0)))
    return _ratio(earned, offered)


def mean_worth(counts: Counts, worth: Sequence[float | None]) -> Values:
    """Over the ratings whose option, the last dimension of `counts`, has a worth."""
    known = np.array([value is not None for value in worth])
    return _ratio(counts @ np.array([value or 0.0 for value in worth]), counts @ known)


def _ranks(values: Values) -> Counts:
    """From 0, and the same for equal values. NaN has -1."""
    return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])


def _ratio(sums: NDArray[np.generic], counts: NDArray[np.generic]) -> Values:
    means: Values = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts != 0)
    return means
