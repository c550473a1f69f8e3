"""The two helper models that search a library."""

import os
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from medschool.data.sources import Source
from medschool.models.embedder import DEFAULT_EMBEDDER, Embedder
from medschool.models.reranker import DEFAULT_RERANKER, Reranker
from medschool.reasoning.language import is_foreign
from medschool.reasoning.library.contents import Entry
from medschool.reasoning.nearest import Embeds

ENGLISH = (DEFAULT_EMBEDDER, DEFAULT_RERANKER)
MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
)

_SAMPLE = 200
_FOREIGN_SHARE = 0.2


class Reranks(Protocol):
    revision: str

    def scores(self, question: str, passages: Sequence[str]) -> list[float]: ...


class Helpers(NamedTuple):
    embedder: Embeds
    reranker: Reranks
    english_only: bool


class Wishes(NamedTuple):
    """What the user chose, if anything."""

    embedder: Source | Embeds | None
    reranker: Source | Reranks | None
    multilingual: bool
    device: str

    def helpers(self, entries: Sequence[Entry]) -> Helpers:
        """The English pair is several times faster, and so serves a library in English."""
        sample = entries[:: len(entries) // _SAMPLE + 1]
        foreign = sum(is_foreign(entry.text) for entry in sample) > _FOREIGN_SHARE * len(sample)
        usual = MULTILINGUAL if self.multilingual or foreign else ENGLISH
        embedder = self.embedder or os.environ.get("MEDSCHOOL_EMBEDDER") or usual[0]
        reranker = self.reranker or os.environ.get("MEDSCHOOL_RERANKER") or usual[1]
        english_only = embedder in ENGLISH or reranker in ENGLISH
        if isinstance(embedder, str | os.PathLike):
            embedder = Embedder(os.fspath(embedder), device=self.device)
        if isinstance(reranker, str | os.PathLike):
            reranker = Reranker(os.fspath(reranker), device=self.device)
        return Helpers(embedder, reranker, english_only)
