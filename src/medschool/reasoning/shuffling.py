"""The same question with its options in another order."""

import random
import re
from dataclasses import replace

from medschool.data.question import Question

# "None of the above" must stay last; with "Both A and C", nothing can move.
_REFERS_TO_PLACE = re.compile(
    r"\b(of (the )?above|the above|above are|of these|preceding|ci-dessus|précédentes?)\b|以上|上述"
    r"|^\W*(all|none|both|neither)\W*$",
    re.IGNORECASE,
)
_NAMES_OPTIONS = re.compile(
    r"\b(options?|choices?|answers?) \(?[a-j]\b(?! [a-z]{4})"
    r"|^\W*((both|only|either|neither)\W+)?[a-j]((\W+(and|or|nor|et)\b)?\W+[a-j])+\b\W*"
    r"(both|only|(are )?(correct|true))?\W*$",
    re.IGNORECASE,
)


def shuffled(question: Question, seed: str) -> tuple[Question, tuple[int, ...]] | None:
    """The reordered question, and for each new position the option's index in `question`.

    None where the order is part of the meaning. The order is never the one given.
    """
    given = list(range(len(question.options)))
    movable = [n for n in given if not _REFERS_TO_PLACE.search(question.options[n])]
    if len(movable) < 2 or any(map(_NAMES_OPTIONS.search, question.options)):
        return None
    if movable != given[: len(movable)]:  # what stands above it would change
        return None
    generator, order = random.Random(f"{seed} {question.fingerprint}"), given
    while order == given:
        moved = dict(zip(movable, generator.sample(movable, len(movable)), strict=True))
        order = [moved.get(n, n) for n in given]
    options = tuple(question.options[n] for n in order)
    answer = tuple(sorted(order.index(n) for n in question.answer))
    return replace(question, options=options, answer=answer), tuple(order)
