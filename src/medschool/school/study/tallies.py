"""Ratings as arrays with a row for each question, which is the unit of every analysis.

People's and a judge's ratings are tallied by the same code, and never in the same tally.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from medschool.school.study.records import Contents, Item, Judge
from medschool.school.study.rubric import UNMET, Axis, criteria_score, criterion_id

Values = NDArray[np.float64]
Counts = NDArray[np.int64]


class Tallies:
    """`Values` are shaped (cases, slots). Each is the mean over an item's ratings, so that an item
    weighs the same however many it has, and is NaN where it has none."""

    def __init__(self, contents: Contents, rated: Iterable[tuple[Item, Mapping[str, str]]]) -> None:
        self._cases = contents.cases
        self.shape = len(contents.cases), len(contents.design.slots)
        self._rated = list(rated)
        items = [item for item, _ in self._rated]
        self._places = np.array([c * self.shape[1] + s for c, s in items], dtype=np.int64)
        self._counts: dict[str, Counts] = {}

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
            numbers: dict[str | None, int] = {o.id: n for n, o in enumerate(axis.options)}
            chosen = np.array(
                [numbers.get(choices.get(axis.id), -1) for _, choices in self._rated],
                dtype=np.int64,
            )
            cells = (self._places * len(numbers) + chosen)[chosen >= 0]
            shape = (*self.shape, len(numbers))
            self._counts[axis.id] = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        return self._counts[axis.id]

    def share(self, axis: Axis, options: Sequence[str]) -> Values:
        return mean_worth(
            self.counts(axis), [float(option.id in options) for option in axis.options]
        )

    def merit(self, axis: Axis) -> Values:
        """From 0 to 1, over the ratings that have one. On a pair it is the first source's, so
        `2 * merit - 1` is its share of wins less its share of losses."""
        return mean_worth(self.counts(axis), [option.merit for option in axis.options])

    def criteria_score(self, tag: str | None = None) -> Values:
        """See `rubric.criteria_score`."""
        scores = np.full(len(self._rated), np.nan)
        for case, rows in self._rows_by_case.items():
            criteria = self._cases[case].criteria
            if any(tag is None or tag in criterion.tags for criterion in criteria):
                scores[rows] = [criteria_score(criteria, self._rated[r][1], tag) for r in rows]
        known, size = ~np.isnan(scores), self.shape[0] * self.shape[1]
        sums = np.bincount(self._places[known], scores[known], size)
        return _ratio(sums, np.bincount(self._places[known], minlength=size)).reshape(self.shape)

    def criteria_counts(self) -> tuple[Counts, Counts]:
        """A row for each criterion of each item: how many found it met and unmet, and its case."""
        sizes = np.array([len(case.criteria) for case in self._cases], dtype=np.int64)
        starts = np.concatenate([[0], np.repeat(sizes, self.shape[1]).cumsum()])
        cells = []
        for case, rows in self._rows_by_case.items():
            ids = [criterion_id(number) for number in range(sizes[case])]
            for row in rows:
                start, choices = int(starts[self._places[row]]), self._rated[row][1]
                cells += [
                    2 * (start + n) + (choices[id] == UNMET)
                    for n, id in enumerate(ids)
                    if id in choices
                ]
        counts = np.bincount(np.array(cells, dtype=np.int64), minlength=2 * starts[-1]).reshape(
            -1, 2
        )
        return counts, np.repeat(np.arange(len(sizes)), sizes * self.shape[1])

    @cached_property
    def _rows_by_case(self) -> dict[int, list[int]]:
        rows = defaultdict(list)
        for row, (item, _) in enumerate(self._rated):
            rows[item.case].append(row)
        return rows


def mean_worth(counts: Counts, worth: Sequence[float | None]) -> Values:
    """Over the ratings whose option, the last dimension of `counts`, has a worth."""
    known = np.array([value is not None for value in worth])
    return _ratio(counts @ np.array([value or 0.0 for value in worth]), counts @ known)


def _ratio(sums: NDArray[np.generic], counts: NDArray[np.generic]) -> Values:
    means: Values = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts != 0)
    return means
