"""From words and meanings to a shortlist, and from a reranker's reading of it to scores."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from medschool.reasoning.library.contents import Contents, Entry
from medschool.reasoning.library.helpers import Reranks
from medschool.reasoning.nearest import NearestTexts, Vectors

_WORDS_WEIGHT = 0.2
_SHORTLIST = 20
_RIVALS_A_FILE = 2
_LEAST_SCORE = 0.5


class Match(NamedTuple):
    entry: Entry
    score: float


class Ranker:
    """It never changes, so a search may go on while the library is refreshed."""

    def __init__(self, contents: Contents, vectors: Vectors) -> None:
        self.contents, self.nearest = contents, NearestTexts(vectors)

    def shortlist(self, query: str, vector: Vectors, top: int, one_per_file: bool) -> list[Match]:
        """Enough for the reranker to find `top` in."""
        words = self.contents.words.scores(query)
        scores = (1 - _WORDS_WEIGHT) * self.nearest.similarities(vector)
        scores += _WORDS_WEIGHT * words / (words.max() or 1)
        entries = self.contents.entries
        matches = (
            Match(entries[row], float(scores[row])) for row in np.argsort(-scores, kind="stable")
        )
        if one_per_file:
            return list(islice(capped(matches, _RIVALS_A_FILE), max(_SHORTLIST, 2 * top)))
        return list(islice(matches, max(_SHORTLIST, 2 * top)))


def reranked(query: str, shortlist: Sequence[Match], reranker: Reranks) -> list[Match]:
    logits = reranker.scores(query, [match.entry.indexed for match in shortlist])
    matches = [
        Match(match.entry, float(1 / (1 + np.exp(-(logit / 4 + 10 * (match.score - 0.55))))))
        for match, logit in zip(shortlist, logits, strict=True)
    ]
    return sorted(matches, key=lambda match: -match.score)


def is_relevant(score: float) -> bool:
    return score >= _LEAST_SCORE


def capped(matches: Iterable[Match], most_a_file: int) -> Iterable[Match]:
    seen = Counter[str]()
    for match in matches:
        seen[match.entry.file] += 1
        if seen[match.entry.file] <= most_a_file:
            yield match
