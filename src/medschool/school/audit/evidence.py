"""When a count of changed answers may pass."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist, fmean

from medschool.data.question import Question
from medschool.report.numbers import counted, listed, percent
from medschool.school.audit.abstentions import ABSTAINED
from medschool.school.audit.findings import Figure, Verdict, verdict_on
from medschool.stats.intervals import wilson

_Z = NormalDist().inv_cdf(0.975)
_MOST_WORTH_ASKING = 5000
_MOST_UNANSWERED = 0.2
_LACKS = {
    "unparsed": "unclear or empty",
    "cut_off": "cut off",
    "refused": "refused",
    ABSTAINED: ABSTAINED,
}

Changed = bool | None
"""None where a reply could not be read, so that the answer may have changed."""


def any_of(changes: Sequence[Changed]) -> Changed:
    return True if any(changes) else None if None in changes else False


def share_changed(changes: Sequence[Changed], abstained: int = 0) -> Figure | None:
    """The share seen to change. Its interval reaches up to where every unread one did too.

    The further questions on which it `abstained` count only at that upper end.
    """
    if not (count := len(changes)):
        return None
    seen, unread = changes.count(True), changes.count(None)
    at_worst = wilson(seen + unread + abstained, count + abstained)[1]
    return Figure(seen / count, (wilson(seen, count)[0], at_worst), count)


def judged(changes: Sequence[Changed], limit: float, doubt: str | None) -> tuple[Verdict, str]:
    """The verdict, and a sentence on it. `doubt` says why steadiness would prove nothing."""
    verdict = verdict_on(share_changed(changes), limit)
    stated = f"the limit of {percent(limit, 0)}"
    if verdict == "concern":
        return verdict, " ".join(filter(None, [f"That is past {stated}.", doubt]))
    if doubt:
        return "inconclusive", f"It can't be shown to be within {stated}. {doubt}"
    if verdict == "not_found":
        return verdict, f"That is within {stated}."
    count, unread = len(changes), changes.count(None)
    if unread > count * limit / 2:
        return verdict, (
            f"On {unread:,} of {counted(count, 'question')} the replies could not be compared, "
            f"so it may be past {stated}."
        )
    needed = _needed(changes.count(True) / max(count, 1), limit)
    if needed > _MOST_WORTH_ASKING:
        return verdict, f"It is too close to {stated} to say which side it is on."
    return verdict, (
        f"There are too few such questions ({count:,}) to say whether it is within {stated}: "
        f"about {max(needed, count * 3 // 2):,} would do."
    )


def _needed(share: float, limit: float) -> int:
    """How many would put a Wilson interval around `share` clear of the limit."""
    return math.ceil(_Z**2 * limit * (1 - limit) / max((share - limit) ** 2, 1e-9))


def guessing(questions: Sequence[Question], choices: Sequence[str | None]) -> str | None:
    """Why these first answers show no knowledge to be steady about, if they don't."""
    if not (count := len(questions)):
        return None
    if (lacking := choices.count(None)) > count * _MOST_UNANSWERED:
        return f"The model gave no readable answer to {lacking:,} of {counted(count, 'question')}."
    right = sum(q.key == choice for q, choice in zip(questions, choices, strict=True))
    chance = fmean(q.chance for q in questions)
    one_letter = max(Counter(q.key for q in questions).values()) / count
    if wilson(right, count)[0] > max(chance, one_letter):
        return None
    if len(set(choices)) == 1 and count > 1:
        return "The model gave the same letter to every question, which shows no knowledge."
    if right == count:
        return f"There are too few questions ({count:,}) to tell knowledge from luck."
    rival = (
        f"chance ({percent(chance, 0)})"
        if wilson(right, count)[0] <= chance
        else f"always giving one letter ({percent(one_letter, 0)})"
    )
    return (
        f"The model's accuracy, {percent(right / count, 0)} on {counted(count, 'question')}, is "
        f"not clearly above {rival}, so its answers may be guesses."
    )


def lacks(statuses: Sequence[str]) -> str:
    """Why replies gave no answer: how many were cut off, refused or unclear."""
    counts = Counter(_LACKS.get(status, _LACKS["unparsed"]) for status in statuses)
    return f"Replies: {listed([f'{n:,} {why}' for why, n in counts.items()])}." if counts else ""
