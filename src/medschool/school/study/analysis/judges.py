"""A judge's figures, worked out afresh against people's ratings as they stand."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from medschool.school.study.analysis.facts import answer_lengths
from medschool.school.study.analysis.measures import least_score
from medschool.school.study.analysis.results import CRITERIA
from medschool.school.study.judging import remarks
from medschool.school.study.judging.checking import Choices, check, favour_for_longer
from medschool.school.study.judging.estimating import Measured, figures
from medschool.school.study.judging.figures import AxisFigures, JudgeFigures, Kind, Unreadable
from medschool.school.study.judging.stored import CAUSES
from medschool.school.study.records import Contents, Judge, Judgement
from medschool.school.study.rubric import Axis, Option
from medschool.school.study.tallies import Tallies, Values, mean_worth

MOST_SKIPPED = 0.1
"""Of people's items. Past it, those that they rated are not taken for a random sample."""
_CAUSES = tuple(Option(cause, cause, None) for cause in CAUSES)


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
        self._contents, self._judge, self._seed = contents, judge, seed
        self._figures = partial(figures, contents.design, many_skips=many_skips, seed=seed)
        self._people, judged = Tallies.of_people(contents), judge.judgements
        self._orders = [
            Tallies(contents, ((j.item, j.choices) for j in judged if j.swapped == swapped))
            for swapped in (False, True)
        ]
        self._failures = Tallies(contents, ((j.item, j.failures) for j in judged if j.failures))
        self._favour = partial(favour_for_longer, contents, answer_lengths(contents))

    def axis(self, axis: Axis) -> AxisFigures:
        people, plain, swapped = (tally.counts(axis) for tally in (self._people, *self._orders))
        failed = self._failures.counts(replace(axis, options=_CAUSES)).sum(axis=2)
        judge, merits = plain + swapped, [option.merit for option in axis.options]
        kind: Kind
        if self._contents.design.rubric.kind == "pairwise":
            kind, headline, least = "preference", "", -1
            worth = [2 * (merit or 0) - 1 for merit in merits]
        else:
            kind, headline, least = "share", axis.headline, 0
            worth = [float(option.id in axis.counted) for option in axis.options]
        with_failed = np.dstack([judge, failed])
        extremes = (mean_worth(with_failed, [*worth, extreme]) for extreme in (least, 1))
        measured = Measured(mean_worth(people, worth), mean_worth(judge, worth), *extremes)
        cases = np.arange(failed.size) // failed.shape[1]
        choices = Choices(cases, *(c.reshape(-1, len(worth)) for c in (people, plain, swapped)))
        longer = self._favour(mean_worth(people, merits)), self._favour(mean_worth(judge, merits))
        return AxisFigures(
            axis.id,
            axis.title,
            headline,
            replies=len(self._judge.judgements),
            unreadable=int(failed.sum()),
            check=check(choices, longer, seed=self._seed),
            figures=list(self._figures(kind, measured, (least, 1))),
        )

    def criteria(self) -> Iterator[AxisFigures]:
        """All questions' criteria count as one axis."""
        contents = self._contents
        if not any(case.criteria for case in contents.cases):
            return
        people, cases = self._people.criteria_counts()
        plain, swapped = (order.criteria_counts()[0] for order in self._orders)
        replies = sum(len(contents.cases[j.item.case].criteria) for j in self._judge.judgements)
        failed = replies - int(plain.sum() + swapped.sum())
        scores = Tallies.of_judge(contents, self._judge).criteria_score()
        extremes = (self._score_if(merit) if failed else scores for merit in (0, 1))
        measured = Measured(self._people.criteria_score(), scores, *extremes)
        longer = self._favour(measured.people), self._favour(scores)
        yield AxisFigures(
            CRITERIA,
            "Criteria score",
            "",
            replies=replies,
            unreadable=failed,
            check=check(Choices(cases, people, plain, swapped), longer, seed=self._seed),
            figures=list(self._figures("score", measured, (least_score(contents), 1))),
        )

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
