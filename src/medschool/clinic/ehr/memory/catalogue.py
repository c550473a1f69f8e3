"""A memory's cores and periods as points, and the patterns that lie nearest to an estimate."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from medschool.clinic.ehr.memory import features
from medschool.clinic.ehr.memory.patterns import Pattern, Period
from medschool.clinic.ehr.memory.regression import Floats

_CORES_TRIED, _PERIODS_TRIED = 6, 2


class Entry(NamedTuple):
    pattern: Pattern
    core: int
    point: Floats


class Catalogue:
    """A core counts once for each place that it takes a period in. Any period may go there."""

    def __init__(self, patterns: Sequence[Pattern | None]) -> None:
        by_core: dict[Pattern, list[int]] = defaultdict(list)
        periods: dict[Period, int] = {(): 0}
        period_numbers = np.zeros(len(patterns), int)
        for case, pattern in enumerate(patterns):
            if pattern:
                by_core[pattern._replace(period=())].append(case)
                period_numbers[case] = periods.setdefault(pattern.period, len(periods))
        self._cores, self._periods = list(by_core), list(periods)
        self.cases = list(by_core.values())
        """Of each core."""
        families: dict[Hashable, int] = {}
        self.families = [families.setdefault(features.family_of(c), len(families)) for c in by_core]
        """Of each core."""

        of_cores = [features.of_core(core.core, core.hooks) for core in self._cores]
        of_periods = [features.of_period(period) for period in self._periods]
        columns = features.Columns([{"no query": 1}, *of_cores, *of_periods])
        self._core_points: Floats = columns.matrix(of_cores).toarray()
        self._period_points: Floats = columns.matrix(of_periods).toarray()
        self._hooked = np.array([bool(core.hooks) for core in self._cores])
        self.points = np.zeros((len(patterns), len(columns.numbers)), np.float32)
        """Of each case. The first column marks those without a pattern."""
        self.points[:, 0] = [pattern is None for pattern in patterns]
        for point, cases in zip(self._core_points, self.cases, strict=True):
            self.points[cases] = point + self._period_points[period_numbers[cases]]

    def nearest(self, estimate: Floats, absent: frozenset[int]) -> list[Entry]:
        """The nearest first, without the cores that only `absent` cases have."""
        # For a point of noughts and ones, this is its squared distance less a constant.
        to_cores = self._core_points @ (1 - 2 * estimate)
        to_periods = self._period_points @ (1 - 2 * estimate)
        periods = 1 + np.argsort(to_periods[1:])[:_PERIODS_TRIED]
        best_period = to_periods[periods].min(initial=np.inf)
        order = np.argsort(to_cores + np.where(self._hooked, best_period, to_periods[0]))
        present = (int(core) for core in order if not absent.issuperset(self.cases[core]))
        pairs = [
            (core, period)
            for core in islice(present, _CORES_TRIED)
            for period in (periods if self._hooked[core] else [0])
        ]
        pairs.sort(key=lambda pair: to_cores[pair[0]] + to_periods[pair[1]])
        return [
            Entry(
                self._cores[core]._replace(period=self._periods[period]),
                core,
                self._core_points[core] + self._period_points[period],
            )
            for core, period in pairs
        ]
