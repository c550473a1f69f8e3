"""A judge's figures, worked out afresh against people's ratings as they stand."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from medschool.school.study.judging import remarks
from medschool.school.study.judging.checking import Choices, check
from medschool.school.study.judging.estimating import Measured, figures
from medschool.school.study.judging.figures import (
    AxisFigures,
    Check,
    JudgeFigures,
    Kind,
    Unreadable,
)
from medschool.school.study.judging.stored import CAUSES
from medschool.school.study.lengths import Lengths
from medschool.school.study.measures import CRITERIA, least_score, outcomes
from medschool.school.study.records import Contents, Judge, Judgement
from medschool.school.study.rubric import Axis, Option
from medschool.school.study.tallies import Counts, Tallies, Values, mean_worth

MOST_SKIPPED = 0.1
"""Of people's items of one source or pair. Past it, the rest are not taken for a random sample."""
_CAUSES = tuple(Option(cause, cause, None) for cause in CAUSES)


def judge_figures(contents: Contents, judge: Judge, *, seed: int) -> JudgeFigures:
    design, skipped = contents.design, _much_skipped(contents)
    analysis = _Analysis(contents, judge, skipped.keys(), seed)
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


def _much_skipped(contents: Contents) -> dict[int, float]:
    """By slot, the share of the items that people answered which have only skips."""
    opened, rated = (
        Counter(item.slot for item in {response.item for response in responses})
        for responses in (contents.responses, contents.ratings)
    )
    shares = {slot: (opened[slot] - rated[slot]) / opened[slot] for slot in sorted(opened)}
    return {slot: share for slot, share in shares.items() if share > MOST_SKIPPED}


class _Analysis:
    def __init__(
        self, contents: Contents, judge: Judge, skipped: Collection[int], seed: int
    ) -> None:
        self._contents, self._judge, self._seed = contents, judge, seed
        self._figures = partial(figures, contents.design, skipped=skipped, seed=seed)
        self._people, judged = Tallies.of_people(contents), judge.judgements
        self._model = Tallies.of_judge(contents, judge)
        self._swapped = Tallies(contents, ((j.item, j.choices) for j in judged if j.swapped))
        self._failures = Tallies(contents, ((j.item, j.failures) for j in judged if j.failures))
        self._lengths = Lengths(contents)

    def axis(self, axis: Axis) -> AxisFigures:
        people, judge, swapped = (
            t.counts(axis) for t in (self._people, self._model, self._swapped)
        )
        failed = self._failures.counts(replace(axis, options=_CAUSES)).sum(axis=2)
        kind: Kind
        if self._contents.design.rubric.kind == "pairwise":
            kind, headline, least = "preference", "", -1
            worth = [2 * (option.merit or 0) - 1 for option in axis.options]
        else:
            kind, headline, least = "share", axis.headline, 0
            worth = [float(option.id in axis.counted) for option in axis.options]
        with_failed = np.dstack([judge, failed])
        extremes = (mean_worth(with_failed, [*worth, extreme]) for extreme in (least, 1))
        measured = Measured(mean_worth(people, worth), mean_worth(judge, worth), *extremes)
        rows = (counts.reshape(-1, len(worth)) for counts in (people, judge, swapped))
        return AxisFigures(
            axis.id,
            axis.title,
            headline,
            replies=len(self._judge.judgements),
            unreadable=int(failed.sum()),
            check=self._check(axis, np.arange(failed.size), *rows),
            figures=list(self._figures(kind, measured, (least, 1))),
        )

    def criteria(self) -> Iterator[AxisFigures]:
        """All questions' criteria count as one axis."""
        contents = self._contents
        if not any(case.criteria for case in contents.cases):
            return
        people, items = self._people.criteria_counts()
        judge, swapped = (tally.criteria_counts()[0] for tally in (self._model, self._swapped))
        replies = sum(len(contents.cases[j.item.case].criteria) for j in self._judge.judgements)
        failed = replies - int(judge.sum())
        scores = self._model.criteria_score()
        extremes = (self._score_if(merit) if failed else scores for merit in (0, 1))
        measured = Measured(self._people.criteria_score(), scores, *extremes)
        yield AxisFigures(
            CRITERIA,
            "Criteria score",
            "",
            replies=replies,
            unreadable=failed,
            check=self._check(None, items, people, judge, swapped),
            figures=list(self._figures("score", measured, (least_score(contents), 1))),
        )

    def _check(self, axis: Axis | None, items: Counts, *counts: Counts) -> Check:
        design = self._contents.design
        by_people, by_judge = (
            self._lengths.for_the_longer(outcomes(design, tallies, axis))
            for tallies in (self._people, self._model)
        )
        choices = Choices(items, items // len(design.slots), *counts)
        return check(choices, (by_people, by_judge), seed=self._seed)

    def _score_if(self, merit: int) -> Values:
        """If every unreadable reply meant the worse option, or the better."""

        def filled(judgement: Judgement) -> Mapping[str, str]:
            if not judgement.failures:
                return judgement.choices
            axes = self._contents.design.axes(self._contents.cases[judgement.item.case])
            guesses = {a.id: o.id for a in axes for o in a.options if o.merit == merit}
            return {**guesses, **judgement.choices}

        rated = ((j.item, filled(j)) for j in self._judge.judgements)
        return Tallies(self._contents, rated).criteria_score()
