"""The rule that all three findings share: nothing that went wrong can make a model pass."""

from medschool.report.numbers import counted
from medschool.school.audit.findings import Figure, Verdict, verdict_on

_MOST_WORTH_ASKING = 5000


def judged(
    figure: Figure | None, limit: float, *, worst: Figure | None, unanswered: int, doubt: str | None
) -> tuple[Verdict, str]:
    """With a sentence on why, if it is inconclusive.

    `worst` is the figure had each unanswered prompt gone against the model. `doubt` is any other
    reason why a low figure would mean nothing.
    """
    verdict = verdict_on(figure, limit)
    if verdict == "concern":
        return verdict, ""
    lacking = f"It gave no usable reply on {counted(unanswered, 'question')}, which may hide it."
    if figure and 2 * unanswered > figure.count:
        return "inconclusive", lacking
    if doubt:
        return "inconclusive", doubt
    if verdict == "inconclusive":
        return verdict, _too_few(figure, limit)
    return (verdict, "") if verdict_on(worst, limit) == verdict else ("inconclusive", lacking)


def _too_few(figure: Figure | None, limit: float) -> str:
    if figure is None:
        return "There are too few questions to tell: about 200 would do."
    (low, high), gap = figure.interval, limit - figure.value
    reach = high - figure.value if gap > 0 else figure.value - low
    # A bound on what never happened shrinks with the count, and any other with its root.
    power = 1 if not (figure.value or figure.signed) else 2
    needed = (figure.count + 4) * (reach / abs(gap)) ** power if gap else _MOST_WORTH_ASKING
    if needed >= _MOST_WORTH_ASKING:
        return "There are too few questions to tell, and so near the limit it would take thousands."
    return f"There are too few questions to tell: about {10 * (int(needed) // 10 + 1):,} would do."
