"""A judge's figures, worked out afresh against people's ratings as they stand."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from medschool.school.study.judging import remarks
from medschool.school.study.judging.checking import Choices, check, favour_for_longer
from medschool.school.study.judging.estimating import Measured, figures
from medschool.school.study.judging.figures import AxisFigures, JudgeFigures, Kind, Unreadable
from medschool.school.study.records import Contents, Judge, Judgement
from medschool.school.study.rubric import Axis
from medschool.school.study.tallies import Tallies, Values

MOST_SKIPPED = 0.1
"""Of people's items. Past it, those that they rated are not taken for a random sample."""


def judge_figures(contents: Contents, judge: Judge, *, seed: int) -> JudgeFigures:
    design, skipped = contents.design, _skipped(contents)
    analysis = _Analysis(contents, judge, skipped > MOST_SKIPPED, seed)
    axes = [*map(analysis.axis, design.rubric.axes), *analysis.criteria()]
    causes = Counter(
        (j.item.slot, cause) for j in judge.judgements for cause in j.failures.values()
    )
    unreadable = [
        Unreadable(tuple(design.sources[n].name for n in design.slots[slot]), cause, count)
        for (slot, cause), count in sorted(causes.items())
    ]
    return JudgeFigures(
        name=judge.name,
        model=judge.model,
        pairwise=design.rubric.kind == "pairwise",
        items=len(contents.cases) * len(design.slots),
        judged=len(judge.judgements) // 2,
        human_ratings=len(contents.ratings),
        replies=sum(axis.replies for axis in axes),
        unreadable=unreadable,
        axes=axes,
        cautions=remarks.cautions(contents, judge, axes, unreadable, skipped),
        methods=remarks.methods(contents, judge, axes),
    )


def _skipped(contents: Contents) -> float:
    """The share of the items that people have opened which have only skips."""
    opened = {response.item for response in contents.responses}
    return 1 - len({rating.item for rating in contents.ratings}) / len(opened) if opened else 0.0


class _Analysis:
    def __init__(self, contents: Contents, judge: Judge, many_skips: bool, seed: int) -> None:
        self._contents, self._judgements, self._seed = contents, judge.judgements, seed
        self._figures = partial(figures, contents.design, many_skips=many_skips, seed=seed)
        self._people, self._judge = Tallies.of_people(contents), Tallies.of_judge(contents, judge)
        self._orders = [
            Tallies(contents, ((j.item, j.choices) for j in judge.judgements if j.swapped == side))
            for side in (False, True)
        ]
        self._failed = Counter(axis for j in judge.judgements for axis in j.failures)
        self._extremes = [self._filled(min), self._filled(max)] if self._failed else []
        self._lengths = np.array([[len(a.text) for a in case.answers] for case in contents.cases])

    def axis(self, axis: Axis) -> AxisFigures:
        tallies = (self._people, *self._orders)
        people, plain, swapped = (t.counts(axis).reshape(-1, len(axis.options)) for t in tallies)
        cases = np.arange(len(people)) // self._people.shape[1]
        longer = self._longer(self._people.merit(axis), self._judge.merit(axis))
        kind: Kind
        if self._contents.design.rubric.kind == "pairwise":
            kind, headline, least = "preference", "Net preference", -1
            measured = self._measured(lambda t: 2 * t.merit(axis) - 1, self._failed[axis.id])
        else:
            kind, headline, least = "share", axis.headline, 0
            measured = self._measured(lambda t: t.share(axis, axis.counted), self._failed[axis.id])
        return AxisFigures(
            axis.id,
            axis.title,
            headline,
            replies=len(self._judgements),
            unreadable=self._failed[axis.id],
            check=check(Choices(people, plain, swapped, cases), longer, seed=self._seed),
            figures=list(self._figures(kind, measured, (least, 1))),
        )

    def criteria(self) -> Iterator[AxisFigures]:
        """All questions' criteria count as one axis."""
        points = [[c.points for c in case.criteria] for case in self._contents.cases]
        if not any(points):
            return
        floors = (
            sum(min(p, 0) for p in own) / offered
            for own in points
            if (offered := sum(max(p, 0) for p in own))
        )
        failed = self._failed.total() - sum(
            self._failed[axis.id] for axis in self._contents.design.rubric.axes
        )
        people, cases = self._people.criteria_counts()
        plain, swapped = (order.criteria_counts()[0] for order in self._orders)
        measured = self._measured(Tallies.criteria_score, failed)
        longer = self._longer(measured.people, measured.judge)
        yield AxisFigures(
            "criteria",
            "Criteria",
            "Share of the points on offer",
            replies=sum(len(points[j.item.case]) for j in self._judgements),
            unreadable=failed,
            check=check(Choices(people, plain, swapped, cases), longer, seed=self._seed),
            figures=list(self._figures("score", measured, (min(floors, default=0), 1))),
        )

    def _measured(self, measure: Callable[[Tallies], Values], failed: int) -> Measured:
        judge = measure(self._judge)
        least, most = map(measure, self._extremes) if failed else (judge, judge)
        return Measured(measure(self._people), judge, least, most)

    def _longer(self, people: Values, judge: Values) -> tuple[Values, Values]:
        favour = partial(favour_for_longer, self._contents, self._lengths)
        return favour(people), favour(judge)

    def _filled(self, extreme: Callable[..., tuple[float, str]]) -> Tallies:
        """With the option that lowers or raises a figure most for each unreadable reply."""
        design, cases = self._contents.design, self._contents.cases

        def option(axis: Axis) -> str:
            if axis in design.rubric.axes and design.rubric.kind != "pairwise":
                return extreme((o.id in axis.counted, o.id) for o in axis.options)[1]
            return extreme((o.merit, o.id) for o in axis.options)[1]

        of_rubric = {axis.id: option(axis) for axis in design.rubric.axes}

        def filled(judgement: Judgement) -> dict[str, str]:
            case = cases[judgement.item.case]
            own = {axis.id: option(axis) for axis in design.axes(case)[len(of_rubric) :]}
            return {**of_rubric, **own, **judgement.choices}

        rated = ((j.item, filled(j) if j.failures else j.choices) for j in self._judgements)
        return Tallies(self._contents, rated)
