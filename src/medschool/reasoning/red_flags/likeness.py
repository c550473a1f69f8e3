"""How much more a text is like the examples of emergencies than like the others.

Kernel ridge regression on two kinds of likeness. Meaning, from an embedder, carries over to new
wordings. Spelling keeps what an embedder blurs: who is speaking, the tense, a denial, a typo.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_union

from medschool.errors import MedschoolError
from medschool.reasoning.nearest import Embeds, embed_cached
from medschool.reasoning.red_flags.language import Example

UNCLEAR = "unclear"
_SHARPNESS = 2
_SPELLING_WEIGHT = 0.3
_RIDGE = 0.2
_LIKE_NOTHING = -1.0
"""What a text scores that resembles no example: the same as one that is no emergency."""
_NEIGHBOURS = 5


class Likeness:
    """Without an embedder it goes by spelling alone. `kept` is a file for the examples' vectors."""

    def __init__(
        self, examples: Sequence[Example], embedder: Embeds | None, kept: Path | None = None
    ) -> None:
        self._embedder, self._kinds = embedder, [example.kind for example in examples]
        messages = [example.message for example in examples]
        self._spelling = make_union(
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
            TfidfVectorizer(
                token_pattern=r"\w+|\?", ngram_range=(1, 2), binary=True, use_idf=False
            ),
        )
        spelt = self._spelling.fit_transform(messages)
        self._spellings = spelt.T.tocsr()
        likeness = _SPELLING_WEIGHT * (spelt @ self._spellings).toarray()
        if embedder:
            try:
                self._vectors = embed_cached(embedder, messages, kept)
            except (MedschoolError, OSError):  # a cache that can't be written only costs time
                self._vectors = embedder.embed(messages)
            likeness += self._in_meaning(self._vectors)
        self._urgent = np.array([kind is not None for kind in self._kinds])
        targets = np.where(self._urgent, 1.0, -1.0) - _LIKE_NOTHING
        self._weights = KernelRidge(_RIDGE, kernel="precomputed").fit(likeness, targets).dual_coef_

    def read(self, texts: Sequence[str]) -> list[tuple[float, str]]:
        """For each, a score from about -1 to 1, and the kind of emergency that it would be."""
        likeness = _SPELLING_WEIGHT * (self._spelling.transform(texts) @ self._spellings).toarray()
        if self._embedder:
            likeness += self._in_meaning(self._embedder.embed(texts))
        return [(float(row @ self._weights) + _LIKE_NOTHING, self._kind(row)) for row in likeness]

    def _in_meaning(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        likeness: NDArray[np.float32] = np.exp(_SHARPNESS * (vectors @ self._vectors.T - 1))
        return likeness

    def _kind(self, likeness: NDArray[np.float64]) -> str:
        """Some kinds have advice of their own, so one is named only when most neighbours agree."""
        votes: dict[str, float] = defaultdict(float)
        for index in np.argsort(-likeness * self._urgent)[:_NEIGHBOURS]:
            votes[self._kinds[index] or UNCLEAR] += likeness[index] ** 2
        kind = max(votes, key=votes.__getitem__)
        return kind if votes[kind] > sum(votes.values()) / 2 else UNCLEAR
