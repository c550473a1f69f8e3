"""How well a passage answers a question, from a cross-encoder that reads the two together."""

import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from medschool.errors import InputError, MedschoolError
from medschool.models.locate import ModelSpec, find_files, read_json

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

_LONGEST_PAIR = 512
_LONGEST_QUESTION = 128


class Reranker:
    """Making one finds its files. The first `scores` loads them."""

    def __init__(self, name: str = DEFAULT_RERANKER, *, device: str = "cpu") -> None:
        files = find_files(name, Path(), None)
        self.revision = files.revision
        """The Hub's commit, or a hash of a local folder."""
        self._spec = ModelSpec(files.folder.resolve().name if files.is_local else name, files)
        if len(read_json(files.folder / "config.json").get("id2label") or ()) != 1:
            raise InputError(
                f"{self._spec.name} is not a reranker: id2label in its config.json must have one "
                f"label. Choose a cross-encoder, such as {DEFAULT_RERANKER}."
            )
        self._device = device
        self._one_at_a_time = threading.Lock()  # a fast tokenizer can't serve two threads

    def scores(self, question: str, passages: Sequence[str]) -> list[float]:
        """A logit a passage."""
        if not passages:
            return []
        with self._one_at_a_time:
            tokenizer, classifier = self._loaded
            pairs = tokenizer(
                [self._shortened(question)] * len(passages),
                list(passages),
                truncation=True,
                max_length=min(tokenizer.model_max_length, _LONGEST_PAIR),
            )
            rows = [dict(zip(pairs, row, strict=True)) for row in zip(*pairs.values(), strict=True)]
            logits = classifier.logits(rows)[:, 0]
        if not logits.isfinite().all():
            raise MedschoolError(
                f"{self._spec.name} gives unusable scores. Copy or download it again."
            )
        return list(logits.tolist())

    def _shortened(self, question: str) -> str:
        """A long one says who it is about first, and what it asks last."""
        spans = self._loaded[0](
            question, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        if len(spans) <= _LONGEST_QUESTION:
            return question
        half = _LONGEST_QUESTION // 2
        return f"{question[: spans[half][0]]} {question[spans[-half][0] :]}"

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from medschool.models.entailment.classifier import load_classifier

        return load_classifier(self._spec, self._device)
