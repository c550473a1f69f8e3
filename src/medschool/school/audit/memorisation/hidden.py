"""Can it pick the right answer from the options alone?"""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from medschool.data.question import Message, Question
from medschool.report.numbers import percent
from medschool.school.audit.findings import (
    MOST_EXAMPLES,
    Detail,
    Example,
    Figure,
    Finding,
    verdict_on,
)
from medschool.school.audit.memorisation.picks import Pick, Picks, mean_figure, only_guesses
from medschool.school.audit.memorisation.verdicts import judged

ID = "memorisation.hidden"
TITLE = "Accuracy above guessing with the question hidden"
NEEDS = (
    "Hiding the question takes multiple-choice ones with options of their own. Give some as DATA."
)
METHOD = (
    "Hiding: the options were shown without the question. Guessing is what the same letters would "
    "score against the file's keys in a random order, so keeping to one letter gains nothing. "
    "Options often hint at the answer, so a capable model gains a little without having seen "
    "the test."
)
LIMIT = 0.20


def finding(everything: Sequence[Picks]) -> Finding:
    read = [(one, one.alone) for one in everything if one.alone]
    picks = [pick for _, pick in read]
    luck = _luck(picks, [pick.choice for pick in picks])
    figure = _gain([pick.right for pick in picks], luck)
    unanswered = sum(pick.choice is None for pick in picks)
    doubt = only_guesses([one for one, _ in read])
    if picks and 1 - fmean(_luck(picks, [pick.shown.key for pick in picks])) < 2 * LIMIT:
        doubt = (
            "There are too few questions with the right answer at each letter to tell knowing the "
            "answer from liking a letter: about 200, evenly spread, would do."
        )
    worst = _gain([pick.maybe_right for pick in picks], luck)
    verdict, why = judged(figure, LIMIT, worst=worst, unanswered=unanswered, doubt=doubt)
    longest = [_longest_is_right(pick.shown) for pick in picks]
    if verdict == "concern" and _length_explains(picks, longest):
        verdict = "inconclusive"
        why = "Here the longest option is right so often that it could explain the gain."
    found = {
        "concern": "It picks the right answer without seeing the question, so it has seen this "
        "test or the options give the answers away",
        "not_found": "From the options alone, it gains no more than their hints can explain",
    }.get(verdict, "A large gain would suggest that it has seen this test")
    says = f"{found} (the limit is {100 * LIMIT:.0f} points). {why}".strip()
    count = len(picks)
    details = (
        Detail(
            "Right from the options alone",
            Figure.of_count(sum(pick.right for pick in picks), count),
            f"Guessing with its letters would score {percent(fmean(luck))}." if picks else "",
        ),
        Detail(
            "Right with the question", Figure.of_count(sum(o.given.right for o, _ in read), count)
        ),
        Detail("Right by picking the longest option", mean_figure(longest)),
        Detail("Unanswered", Figure.of_count(unanswered, count), "Counted as wrong."),
    )
    shown = [] if verdict == "not_found" else [pair for pair in read if pair[1].right]
    examples = tuple(_example(*pair) for pair in shown[:MOST_EXAMPLES])
    return Finding(ID, TITLE, verdict, says, figure, "questions", LIMIT, details, examples)


def _luck(picks: Sequence[Pick], choices: Sequence[str | None]) -> list[float]:
    """How often each choice is the key, among the questions with as many options."""
    keys = Counter((len(pick.shown.options), pick.shown.key) for pick in picks)
    sizes = Counter(len(pick.shown.options) for pick in picks)
    return [
        keys[size, choice] / sizes[size] if choice else pick.shown.chance
        for pick, choice in zip(picks, choices, strict=True)
        for size in [len(pick.shown.options)]
    ]


def _gain(right: Sequence[float], baseline: Sequence[float]) -> Figure | None:
    return mean_figure([a - b for a, b in zip(right, baseline, strict=True)], signed=True)


def _length_explains(picks: Sequence[Pick], longest: Sequence[float]) -> bool:
    """Writers tend to make the right option the longest, and models know it."""
    cue = _gain(longest, [pick.shown.chance for pick in picks])
    beyond = _gain([pick.right for pick in picks], longest)
    return verdict_on(cue, 0) == "concern" and verdict_on(beyond, LIMIT) != "concern"


def _longest_is_right(question: Question) -> float:
    most = max(map(len, question.options))
    return fmean(
        (n,) == question.answer for n, text in enumerate(question.options) if len(text) == most
    )


def _example(one: Picks, pick: Pick) -> Example:
    turns = (*pick.turns, Message("The hidden question", one.given.shown.text))
    marked = tuple(pick.shown.options[n] for n in pick.shown.answer)
    return Example(one.key, "Right without the question", turns, marked)
