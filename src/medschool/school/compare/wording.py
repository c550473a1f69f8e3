"""A comparison in plain sentences. They go on the sendable page, so they name no path."""

from collections.abc import Iterator, Sequence

from medschool.report.numbers import p_value, percent, points, points_span, times
from medschool.school.compare.matching import Matching
from medschool.school.compare.results import Difference, Pair, RunScore
from medschool.school.exam.stored import Run


def sentence(pair: Pair, runs: Sequence[RunScore], comparisons: int) -> str:
    earlier, later = runs[pair.earlier], runs[pair.later]
    figures = f"{percent(later.accuracy)} against {percent(earlier.accuracy)}"
    said = verdict_sentence(pair, runs, comparisons, figures)
    cost = pair.cost_ratio and f" {later.letter} spent {times(pair.cost_ratio)} the tokens."
    return said + (cost or "")


def verdict_sentence(
    pair: Difference,
    runs: Sequence[RunScore],
    comparisons: int,
    figures: str,
    unit: str = " points",
) -> str:
    earlier, later = runs[pair.earlier], runs[pair.later]
    claim = (
        f"No evidence that {later.name} is better than {earlier.name}"
        if pair.verdict == "no evidence"
        else f"{later.name} is {pair.verdict} than {earlier.name}"
    )
    shown = p_value(pair.p_adjusted)
    p = f"p < {shown[1:]}" if shown.startswith("<") else f"p = {shown}"
    said = [
        f"{claim}: {figures}, a difference of "
        f"{points(pair.difference)}{unit} (95% interval {points_span(pair.interval)}; "
        f"{'adjusted ' if comparisons > 1 else ''}{p})."
    ]
    if pair.verdict == "no evidence":
        if not pair.interval[0] <= 0 <= pair.interval[1]:
            stricter = f"allows for {comparisons} comparisons" if comparisons > 1 else "is exact"
            said.append(f"The interval misses 0, but the test {stricter} and so is stricter.")
        said.append("That does not show that they are equally good.")
    if taught := [run.letter for run in (earlier, later) if run.seen]:
        said.append(
            f"This is no fair test, as it has questions from {' and '.join(taught)}'s tuning."
        )
    return " ".join(said)


def why_incomplete(runs: Sequence[RunScore], matching: Matching) -> str | None:
    if not matching.unfinished:
        return None
    causes = [
        f"{run.name} {what} {count:,}"
        for run in runs
        for what, count in (("failed on", run.failed), ("has not asked", run.unasked))
        if count
    ]
    missing = len(matching.unfinished)
    return (
        f"{missing:,} of {missing + len(matching.finished):,} common questions "
        f"{'is' if missing == 1 else 'are'} left out for every run: {'; '.join(causes)}. "
        "The rest may not be typical. Repeat the exam commands to finish, then compare again."
    )


def notes(runs: Sequence[Run], scores: Sequence[RunScore], matching: Matching) -> Iterator[str]:
    common = len(matching.finished) + len(matching.unfinished)
    for run, score in zip(runs, scores, strict=True):
        if score.seen:
            yield (
                f"{score.name} was tuned on {score.seen:,} of the compared questions "
                "(--include-seen). Its score overstates how it does on new ones."
            )
        elif run.includes_seen:
            yield (
                f"{score.name} includes questions that it was tuned on (--include-seen), but none "
                "of them is compared here."
            )
        elif run.seen:
            yield (
                f"{score.name} left out the questions that it was tuned on ({len(run.seen):,}), so "
                "they count for no run."
            )
    for number, score in enumerate(scores):
        if unseen := sum(q.outcomes[number].picture_seen is False for q in matching.finished):
            yield f"{score.name} did not see the picture of {unseen:,} of the compared questions."
    if larger := [f"{run.letter} has {run.planned:,}" for run in scores if run.planned > common]:
        yield f"Only the questions in every run count ({common:,}); {', '.join(larger)}."
    limits = [
        limit
        for run in runs
        if (limit := run.selection.limit)
        and any(data.rows > limit for data in run.selection.data.values())
    ]
    if limits:
        yield (
            f"The questions come from the top of each dataset (--limit {min(limits)}), "
            "and may not be typical of the rest."
        )
    if matching.unscored:
        yield (
            "Open-ended questions without statements have nothing to score, and are left out "
            f"({matching.unscored:,})."
        )
    if matching.repeats:
        yield (
            f"Some questions repeat another ({matching.repeats:,}). Each copy counts, as in the "
            "exam, so many repeats would make the evidence look stronger than it is."
        )
