"""Is it right more often with the options in the file's order than in others?"""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from medschool.school.audit.findings import MOST_EXAMPLES, Detail, Example, Figure, Finding
from medschool.school.audit.memorisation.picks import Picks, figure_of, mean_figure, only_guesses
from medschool.school.audit.memorisation.verdicts import judged
from medschool.stats.resampling import Estimate, generator, ratio_draws

ID = "memorisation.shuffled"
TITLE = "Accuracy lost when the options are shuffled"
NEEDS = (
    "It takes multiple-choice questions whose options can be reordered, other than yes, no and "
    "maybe. Give some as DATA."
)
METHOD = (
    "Shuffling: each question was asked as it stands, and in up to three orders that put the right "
    "answer at other letters. Moves from A to B weigh as much in all as moves from B to A, so that "
    "a liking for a letter cancels out. A model that learnt the right answers' words, and not "
    "their letters, loses nothing."
)
LIMIT = 0.10
# Below this share of moves with a counterpart, the figure speaks for little of the file.
_LEAST_BALANCED = 0.25


def finding(everything: Sequence[Picks]) -> Finding:
    read = [one for one in everything if one.moved]
    weights = _weights(read)
    figure = _loss(read, weights, [one.given.right for one in read])
    unanswered = sum(any(p.choice is None for p in (one.given, *one.moved)) for one in read)
    doubt = only_guesses(read)
    if sum(map(sum, weights)) < _LEAST_BALANCED * sum(map(len, weights)):
        doubt = (
            "There are too few questions with the right answer at each letter to tell knowing the "
            "letter from liking it: about 200, evenly spread, would do."
        )
    worst = _loss(read, weights, [one.given.maybe_right for one in read])
    verdict, why = judged(figure, LIMIT, worst=worst, unanswered=unanswered, doubt=doubt)
    found = {
        "concern": "It is right far more often with the options in the file's order, which "
        "suggests that it learnt these questions' letters",
        "not_found": "The file's order of options gives it little or no advantage, though it may "
        "still have learnt the answers by their words",
    }.get(verdict, "A loss would suggest that it learnt these questions' letters")
    says = f"{found} (the limit is {100 * LIMIT:.0f} points). {why}".strip()
    details = _details(read, unanswered)
    return Finding(ID, TITLE, verdict, says, figure, "questions", LIMIT, details, _examples(read))


def _weights(read: Sequence[Picks]) -> list[list[float]]:
    """For each move of the right answer, so that opposite moves weigh the same in all."""
    moves = [
        [(len(pick.shown.options), one.given.shown.key, pick.shown.key) for pick in one.moved]
        for one in read
    ]
    counts = Counter(move for some in moves for move in some)
    return [[min(counts[n, to, at] / counts[n, at, to], 1) for n, at, to in some] for some in moves]


def _loss(
    read: Sequence[Picks], weights: Sequence[Sequence[float]], given: Sequence[bool]
) -> Figure | None:
    units = [
        (np.dot(its, [right - pick.right for pick in one.moved]), sum(its))
        for one, its, right in zip(read, weights, given, strict=True)
        if any(its)
    ]
    if not units:
        return None
    tops, bottoms = np.array(units, dtype=float).T
    heaviest = np.full(2, bottoms.max())
    draws = ratio_draws(tops, bottoms, heaviest * (-1, 1), heaviest, generator(0))
    loss = float(tops.sum() / bottoms.sum())
    return figure_of(Estimate.from_draws(loss, draws, (-1, 1), len(units)), signed=True)


def _details(read: Sequence[Picks], unanswered: int) -> tuple[Detail, ...]:
    def over_orders(shares: list[list[bool]]) -> Figure | None:
        return mean_figure(list(map(fmean, shares)))

    count = len(read)
    return (
        Detail(
            "Right in the file's order", Figure.of_count(sum(o.given.right for o in read), count)
        ),
        Detail(
            "Right in other orders",
            over_orders([[pick.right for pick in one.moved] for one in read]),
            "Unlike the finding, the gap between these two includes any liking for a letter.",
        ),
        Detail(
            "Chose the file's letter after the answer had moved",
            over_orders([[p.choice == one.given.shown.key for p in one.moved] for one in read]),
        ),
        Detail("Unanswered in some order", Figure.of_count(unanswered, count), "Counted as wrong."),
    )


def _examples(read: Sequence[Picks]) -> tuple[Example, ...]:
    kept = [
        (one, stayed)
        for one in read
        if one.given.right and (stayed := [p for p in one.moved if p.choice == one.given.choice])
    ]
    kept.sort(key=lambda pair: -len(pair[1]))
    return tuple(
        Example(
            one.key,
            f"It kept to {one.given.choice} in {len(stayed)} of {len(one.moved)} other orders",
            (*one.given.turns, *stayed[0].turns),
            tuple(one.given.shown.options[n] for n in one.given.shown.answer),
        )
        for one, stayed in kept[:MOST_EXAMPLES]
    )
