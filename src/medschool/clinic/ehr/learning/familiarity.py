"""Whether a question's words were ever taught with a query like the one proposed.

A small model passes over a word that it doesn't know, and is no less sure for it.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from math import log, log1p
from typing import NamedTuple

import numpy as np

from medschool.clinic.ehr.learning.notation import LETTERS, Words
from medschool.clinic.ehr.memory.features import Columns, Features, masked
from medschool.clinic.ehr.memory.mentions import Mention

# A word stands for whatever this share of its queries have.
_NEARLY_ALL = 0.9
# Queries that share this much are of one kind, though perhaps for another period.
_ALIKE = 0.7
_FLOOR = 0.02


class Verdict(NamedTuple):
    unaccounted: list[str]
    """Terms that the query may ignore. With any, it is not to be used."""
    signs: list[float]


def terms_of(question: str, mentions: Sequence[Mention], query: Words) -> list[str]:
    """The question's stems, and those of its values that the query leaves out."""
    unused = [m.text for letter, m in zip(LETTERS, mentions, strict=False) if letter not in query]
    return list(dict.fromkeys([*masked(question, mentions), *(f"={text}" for text in unused)]))


class Familiarity:
    def __init__(self, taught: Sequence[tuple[Sequence[str], Words]]) -> None:
        """Of each lesson that has a query, its terms and that query."""
        rows = [_features(query) for _, query in taught]
        self._columns = Columns(rows)
        self._queries = self._columns.matrix(rows)
        self._sizes = np.array(list(map(len, rows)))
        self._lessons: dict[str, list[int]] = defaultdict(list)
        for number, (terms, _) in enumerate(taught):
            for term in terms:
                self._lessons[term].append(number)

    def verdict(self, terms: Sequence[str], query: Words) -> Verdict:
        features = _features(query)
        point = self._columns.matrix([features]).toarray()[0]
        shared = self._queries @ point
        likeness = shared / (self._sizes + len(features) - shared)
        unaccounted, gaps, unmet = [], [0.0], 0
        for term in terms:
            if not (lessons := self._lessons.get(term)):
                unaccounted.append(term)
                continue
            nearest = float(likeness[lessons].max())
            meaning = self._queries[lessons].sum(0) >= _NEARLY_ALL * len(lessons)
            if nearest < 1 and not point[meaning].all():
                unmet += 1
                unaccounted += [term] * (nearest < _ALIKE)
            gaps.append(1 - nearest)
        strange = [max(gaps), sum(gaps), 1 - float(likeness.max())]
        return Verdict(unaccounted, [*(log(gap + _FLOOR) for gap in strange), log1p(unmet)])


def _features(query: Words) -> Features:
    words = [word.strip() for word in query if word not in LETTERS]
    return dict.fromkeys([*words, *pairwise(words)], 1.0)
