"""From words and meanings to a shortlist, and from a reranker's reading of it to scores."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from medschool.reasoning.checking.words import content
from medschool.reasoning.library.contents import Contents, Entry
from medschool.reasoning.library.helpers import Reranks
from medschool.reasoning.nearest import NearestTexts, Vectors
from medschool.reasoning.queries import names_something

_SHORTLIST = 20
_RIVALS_A_FILE = 2
# These three were tuned on benchmarks/cases/search_*seen.jsonl.
_WORDS_WEIGHT = 0.2
_RERANKER_WEIGHT = 0.02
_LEAST_EVIDENCE = 0.4
# Rerankers give a chart's terse lines their lowest marks, and "nothing relevant" would be taken
# for "he has none". So a chart gives its nearest passages unless the query is plainly off it.
_LEAST_COSINE_OF_A_CHART = 0.3
_LEAST_COSINE_ABOUT_THE_PATIENT = 0.1
_THE_PATIENT = re.compile(r"\b(?:s?he|hi[ms]|her|they|their|patient|pt|mrs?|ms|chart)\b", re.I)


@dataclass(frozen=True)
class Hit:
    file: str
    """Relative to the library, with `/`. Of a library that is one file, its name."""
    title: str = field(repr=False)
    heading: str = field(repr=False)
    place: str
    text: str = field(repr=False)
    score: float
    """Higher is better. Most lie between 0 and 1."""
    relevant: bool = True


class Match(NamedTuple):
    entry: Entry
    cosine: float
    score: float
    """By words and meaning together."""

    @property
    def file(self) -> str:
        return self.entry.file


class Ranker:
    """It never changes, so a search may go on while the library is refreshed."""

    def __init__(self, contents: Contents, vectors: Vectors) -> None:
        self.contents, self.nearest = contents, NearestTexts(vectors)

    def shortlist(self, query: str, vector: Vectors, top: int, one_per_file: bool) -> list[Match]:
        """Enough for the reranker to find `top` in, best first."""
        cosines, words = self.nearest.similarities(vector), self.contents.words.scores(query)
        scores = (1 - _WORDS_WEIGHT) * cosines + _WORDS_WEIGHT * words / (words.max() or 1)
        matches: Iterable[Match] = (
            Match(self.contents.entries[row], float(cosines[row]), float(scores[row]))
            for row in np.argsort(-scores, kind="stable")
        )
        if one_per_file and len(self.contents.files) > 1:
            matches = _capped(matches, _RIVALS_A_FILE)
        return list(islice(matches, max(_SHORTLIST, _RIVALS_A_FILE * top)))

    def reranked(
        self, query: str, shortlist: list[Match], reranker: Reranks, one_per_file: bool
    ) -> list[Hit]:
        logits = reranker.scores(query, [match.entry.indexed for match in shortlist])
        hits = [self._hit(query, *pair) for pair in zip(shortlist, logits, strict=True)]
        hits.sort(key=lambda hit: -hit.score)
        return list(_capped(hits, 1)) if one_per_file else hits

    def _hit(self, query: str, match: Match, logit: float) -> Hit:
        # BM25 is no evidence here: its score is relative to the best passage, however poor.
        relevant = match.cosine + _RERANKER_WEIGHT * logit >= _LEAST_EVIDENCE
        # One drug's name among many words hardly moves a passage's embedding.
        wanted, has = content(query), content(match.entry.text)
        relevant |= bool(wanted) and wanted <= has and names_something(query)
        if self.contents.files[match.file].patient:
            personal = _THE_PATIENT.search(query)
            least = _LEAST_COSINE_ABOUT_THE_PATIENT if personal else _LEAST_COSINE_OF_A_CHART
            relevant |= match.cosine >= least or bool(wanted & has)
        return Hit(*match.entry, match.score + _RERANKER_WEIGHT * logit, relevant)


Found = TypeVar("Found", Match, Hit)


def _capped(found: Iterable[Found], most_a_file: int) -> Iterator[Found]:
    seen = Counter[str]()
    for one in found:
        seen[one.file] += 1
        if seen[one.file] <= most_a_file:
            yield one
