"""Whether a query has what each of the question's words stood for in the lessons.

A small model passes over a word that it doesn't expect, and is no less sure for it.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import log, log1p
from typing import NamedTuple

import numpy as np
from scipy import linalg

from medschool.clinic.ehr.learning.notation import LETTERS, Words, facts_in
from medschool.clinic.ehr.memory.features import Columns, Features, masked
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.vocabulary import NEARLY_ALL, is_logical, units_of

# In a ridge regression from words to a query's parts. With less, other words explain the part.
_OWN_WEIGHT = 0.25
# Shares that two queries have in common: those of one kind, and those that barely differ.
_ALIKE, _NEARLY_SAME = 0.7, 0.9
_FLOOR = 0.02


class Reading(NamedTuple):
    prompt: str
    terms: Sequence[str]
    query: Words


class Verdict(NamedTuple):
    unaccounted: list[str]
    """Terms that the query may ignore. With any, it is not to be used."""
    signs: list[float]


def terms_of(question: str, mentions: Sequence[Mention], query: Words) -> list[str]:
    """The question's telling stems, and those of its values that the query leaves out."""
    unused = [m.text for letter, m in zip(LETTERS, mentions, strict=False) if letter not in query]
    units = units_of(masked(question, mentions))
    return list(dict.fromkeys([*units, *(f"={text}" for text in unused)]))


class Familiarity:
    def __init__(self, taught: Iterable[Reading]) -> None:
        inputs, outputs = zip(*((_inputs(one), _parts(one.query)) for one in taught), strict=True)
        self._terms, self._parts = Columns(inputs), Columns(outputs)
        self._sizes = np.array(list(map(len, outputs)))
        self._queries = self._parts.matrix(outputs)
        self._lessons = self._terms.matrix(inputs).T.tocsr()
        """A row for each term."""
        together = (self._lessons @ self._queries).toarray()
        self._usual = together >= NEARLY_ALL * self._lessons.sum(1)[:, None]
        overlaps = (self._lessons @ self._lessons.T).toarray() + np.eye(len(together))
        self._weights = linalg.solve(overlaps, together, assume_a="pos")

    def verdict(self, reading: Reading) -> Verdict:
        parts = _parts(reading.query)
        point = self._parts.matrix([parts]).toarray()[0]
        shared = self._queries @ point
        likeness = shared / (self._sizes + len(parts) - shared)
        unaccounted, gaps, lacks = [], [0.0], []
        for term in reading.terms:
            if (number := self._terms.numbers.get(term)) is None:
                unaccounted.append(term)
                continue
            nearest = float(likeness[self._lessons[[number]].indices].max())
            gaps.append(1 - nearest)
            lacking = self._weights[number, self._usual[number] & (point == 0)]
            if nearest == 1 or not len(lacking):
                continue
            lacks.append(float(lacking.max()))
            if (lacks[-1] >= _OWN_WEIGHT and nearest < _NEARLY_SAME) or (
                is_logical(term) and nearest < _ALIKE
            ):
                unaccounted.append(term)
        # Each word adds its own parts here, so this notices what a new mix of words calls for.
        misses = (self._terms.matrix([_inputs(reading)]) @ self._weights)[0] - point
        strange = [max(gaps), sum(gaps), 1 - float(likeness.max())]
        signs = [*(log(gap + _FLOOR) for gap in strange), log1p(len(lacks)), max([0.0, *lacks])]
        return Verdict(unaccounted, [*signs, float(misses.max()), float(misses.min())])


def _inputs(reading: Reading) -> Features:
    """With one that all have, for the parts that all have."""
    return dict.fromkeys(
        ["", *reading.terms, *(("fact", f) for f in facts_in(reading.prompt))], 1.0
    )


def _parts(query: Words) -> Features:
    words = [word.strip() for word in query if word not in LETTERS]
    return dict.fromkeys([*words, *pairwise(words)], 1.0)
