"""Where a figure would mislead. These go on the sendable page, so they name no rater or path."""

from collections.abc import Iterator
from math import isclose

from medschool.report.numbers import counted, listed, percent
from medschool.school.study.analysis.figures import LEVEL
from medschool.school.study.analysis.results import Completeness, Results
from medschool.school.study.measures import CRITERIA
from medschool.stats.intervals import wilson
from medschool.stats.resampling import DRAWS

FEW_QUESTIONS = 30
WEAK_KAPPA = 0.4
_NOTABLE = 0.05  # as a share of ratings, or a gap between two shares
_FEWEST_SKIPS = 3  # in a small study, one or two are a notable share


def why_incomplete(done: Completeness, kind: str, judged: bool) -> str | None:
    """A skip is a rater's answer, so skips alone leave a study finished, with a caution."""
    noun = "answer" if kind == "write" else "rating"
    if done.open:
        state = (
            f"{done.ratings:,} of {counted(done.ratings_planned, noun)} done, and {done.open:,} "
            "still with raters."
            if done.ratings
            else f"There is no {noun} by a person yet."
        )
        return f"{state} `medschool study serve` gives raters their links and moves abandoned work."
    if not done.ratings and (done.items or not judged):
        return f"There is no {noun} to count: every item was skipped, or its raters are left out."
    return None


def cautions(results: Results) -> Iterator[str]:
    if results.axes:
        for check in (_size, _tests, _cover, _skips, _raters, _length, _clipping):
            yield from check(results)


def _size(results: Results) -> Iterator[str]:
    done = results.completeness
    shared = [d.questions for axis in results.axes for d in axis.differences]
    if done.questions < FEW_QUESTIONS:
        yield (
            f"The figures rest on only {counted(done.questions, 'question')}. Go by the intervals: "
            "a real difference is easily missed at this size."
        )
    elif shared and min(shared) < FEW_QUESTIONS:
        yield f"Some differences rest on only {counted(min(shared), 'question')}."


def _tests(results: Results) -> Iterator[str]:
    found = [(axis.title, d) for axis in results.axes for d in axis.differences]
    # The least p that draws can give. An exact test has no such floor.
    if any(isclose(d.p, 1 / (DRAWS + 1)) and d.p_adjusted >= LEVEL for _, d in found):
        yield (
            f"With {results.comparisons:,} comparisons, a test by {DRAWS:,} permutations can't "
            "pass the adjustment. Study fewer sources or axes at once."
        )
    if titles := {
        t: d for t, d in found if d.p_adjusted < LEVEL and d.interval[0] <= 0 <= d.interval[1]
    }:
        yield (
            f"On {listed(list(titles))}, a verdict stands beside an interval that holds 0. The "
            "verdict follows the test, and the interval also allows for a larger difference on a "
            "question than any that was seen. Report both, and take the evidence as weak."
        )


def _cover(results: Results) -> Iterator[str]:
    done, rated = results.completeness, [source for source in results.sources if source.ratings]
    if done.covered < done.items:
        yield (
            f"Of {counted(done.items, 'item')}, {done.items - done.covered:,} got fewer ratings "
            "than planned. A rated question weighs the same however many it got."
        )
    if done.mixed:
        yield (
            f"On {counted(done.mixed, 'question')}, the answers did not all have the same raters. "
            "There a harsh rater can pass for a worse source."
        )
    if missing := [source.name for source in results.sources if not source.ratings]:
        yield f"Nothing has been rated from {listed(missing)}."
    if results.kind == "single" and any(s.questions < done.questions for s in rated):
        yield (
            "The sources were not all rated on the same questions. A difference uses only those "
            "with both, so it may not equal the gap between two shares."
        )


def _skips(results: Results) -> Iterator[str]:
    done = results.completeness
    shown = [source for source in results.sources if source.ratings + source.skips]
    rates = {source.name: source.skips / (source.ratings + source.skips) for source in shown}
    least, most = (pick(shown, key=lambda source: rates[source.name]) for pick in (min, max))
    below, above = (wilson(s.skips, s.ratings + s.skips) for s in (least, most))
    uneven = rates[most.name] - rates[least.name] >= _NOTABLE or below[1] < above[0]
    if uneven and most.skips >= _FEWEST_SKIPS:
        yield (
            f"Raters skipped {percent(rates[most.name])} of items with {most.name}, and "
            f"{percent(rates[least.name])} of those with {least.name}. Skips that depend on the "
            "source bias the comparison: read their reasons."
        )
    elif done.skips >= max(_FEWEST_SKIPS, 2 * _NOTABLE * (done.ratings + done.skips)):
        yield (
            f"Raters skipped {percent(done.skips / (done.ratings + done.skips))} of their items. "
            "The rest may not be typical: read the reasons."
        )


def _raters(results: Results) -> Iterator[str]:
    done = results.completeness
    if done.raters == 1:
        yield "All ratings are one person's. Another rater might reach other results."
    elif not any(axis.agreement for axis in results.axes):
        yield "No item has two ratings, so nothing shows how far the raters agree."
    weak = [a.title for a in results.axes if a.agreement and a.agreement.kappa.value < WEAK_KAPPA]
    if weak:
        which = "every axis" if 1 < len(weak) == len(results.axes) else listed(weak)
        yield f"Raters agreed poorly (kappa below {WEAK_KAPPA}) on {which}."
    hasty = [r for r in results.raters if r.fast >= max(5, 0.5 * r.ratings)]
    if hasty or done.fast >= _NOTABLE * done.ratings:
        yield (
            f"{done.fast:,} of {counted(done.ratings, 'rating')} took under a second an axis, and "
            "still count. --without shows whether the results rest on a hasty rater."
        )
    if sided := [a.title for a in results.axes if a.left and a.left.p_adjusted < LEVEL]:
        yield (
            f"Raters favoured one side of the page on {listed(sided)}. Sides were drawn at "
            "random, so that blurs a preference and does not make one."
        )


def _length(results: Results) -> Iterator[str]:
    leans = [(axis.title, axis.longer) for axis in results.axes if axis.longer]
    if swayed := [title for title, lean in leans if lean.p_adjusted < LEVEL and lean.net.value > 0]:
        yield (
            f"The longer answer tended to do better on {listed(swayed)}. It may really be better, "
            "or its length may have swayed raters."
        )


def _clipping(results: Results) -> Iterator[str]:
    scores = [s.estimate for axis in results.axes if axis.id == CRITERIA for s in axis.sources]
    if len(scores) > 1 and any(estimate and not estimate.value for estimate in scores):
        yield (
            "A criteria score of 0 may have been below 0, as the mean is clipped. Differences are "
            "of the scores before clipping."
        )
