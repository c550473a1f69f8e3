"""Ranking by the words that a passage shares with a query (BM25)."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, Self

import bm25s
import numpy as np
import Stemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS
from numpy.typing import NDArray

# Hepatitis A, ALL, vitamin D, Down syndrome, T cells and group O need theirs.
_STOPWORDS = frozenset(STOPWORDS_EN_PLUS) - {"a", "all", "d", "down", "t", "o"}
_CONTRACTION = re.compile(r"['’](?:s|t|d|m|re|ve|ll)\b")
_BRITISH = re.compile("[ao](?=e[a-z]{2}|ea)")  # haem, oedema, diarrhoea
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad]")
# Thai, kana, Chinese and Korean don't put spaces around each word, so pairs of signs stand in.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# A number keeps its decimals and loses its unit. `\w` lacks the vowel signs of India's scripts.
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W_](?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])*")
_MATRIX = ("data", "indices", "indptr")


def terms(text: str, stemmer: Any) -> list[str]:
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    text = _CONTRACTION.sub("", unicodedata.normalize("NFC", text))
    pairs = [
        run[start : start + 2]
        for run in _UNSPACED_RUN.findall(text)
        for start in range(max(len(run) - 1, 1))
    ]
    words = _WORD.findall(_UNSPACED_RUN.sub(" ", text) if pairs else text)
    kept = " ".join([word for word in words if word not in _STOPWORDS])
    return [*stemmer.stemWords(_BRITISH.sub("", kept).split()), *pairs]


class Words:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.arrays = arrays
        """All that there is to store."""
        vocabulary = arrays["vocabulary"].tobytes().decode().split("\n")
        self._ids = {term: number for number, term in enumerate(vocabulary)}
        self._bm25 = bm25s.BM25()
        self._bm25.scores = {key: arrays[key] for key in _MATRIX}
        self._bm25.scores["num_docs"] = int(arrays["count"])
        self._bm25.nonoccurrence_array = None

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        stemmer, ids = Stemmer.Stemmer("english", 100_000), {"": 0}
        # bm25s divides by the mean length, so a text without words gets one that no query has.
        rows = [
            [ids.setdefault(term, len(ids)) for term in terms(text, stemmer)] or [0]
            for text in texts
        ]
        bm25 = bm25s.BM25(csc_backend="scipy")
        bm25.index((rows or [[0]], ids), show_progress=False)
        vocabulary = np.frombuffer("\n".join(ids).encode(), np.uint8)
        matrix = {key: bm25.scores[key] for key in _MATRIX}
        return cls({**matrix, "vocabulary": vocabulary, "count": np.array(len(rows))})

    def scores(self, query: str) -> NDArray[np.float32]:
        """One a passage. It is 0 where no word is shared."""
        scores: NDArray[np.float32] = self._bm25.get_scores_from_ids(sorted(self._in(query) - {0}))
        return scores

    def has(self, phrase: str) -> bool:
        """Whether some passage has all of its words."""
        starts, rows = self.arrays["indptr"], self.arrays["indices"]
        if not (ids := self._in(phrase)) or 0 in ids:
            return not ids  # stop words are everywhere
        return bool(reduce(np.intersect1d, (rows[starts[n] : starts[n + 1]] for n in ids)).size)

    def _in(self, text: str) -> set[int]:
        """The ids of its terms, with 0 for those that no passage has."""
        # A stemmer can't serve two threads.
        return {self._ids.get(term, 0) for term in terms(text, Stemmer.Stemmer("english"))}
