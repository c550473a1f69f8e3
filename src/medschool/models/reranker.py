"""How well a passage answers a question, from a cross-encoder that reads the two together."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from medschool.errors import InputError, MedschoolError
from medschool.models.locate import ModelSpec, find_files, read_json

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

_LONGEST_PAIR = 512
_LONGEST_QUESTION = 128
_FIELDS = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}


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
            tokenizer, logits_of = self._loaded
            question = _shortened(question, tokenizer)
            logits = logits_of([tokenizer.encode(question, text) for text in passages])[:, 0]
        if not logits.isfinite().all():
            raise MedschoolError(
                f"{self._spec.name} gives unusable scores. Copy or download it again."
            )
        return list(logits.tolist())

    @cached_property
    def _loaded(self) -> tuple[Any, Callable[[list[Any]], Any]]:
        """A `tokenizers.Tokenizer`, and the function from its encodings to logits."""
        from medschool.models.bert import load_bert

        is_default = self._spec.name == DEFAULT_RERANKER
        if is_default and (bert := load_bert(self._spec.base.folder, self._device)):
            return _for_pairs(bert.tokenizer, _LONGEST_PAIR), bert.logits

        from medschool.models.entailment.classifier import load_classifier

        stock, classifier = load_classifier(self._spec, self._device)
        inputs = {key: _FIELDS[key] for key in stock.model_input_names}

        def logits(pairs: list[Any]) -> Any:
            rows = [{key: getattr(pair, name) for key, name in inputs.items()} for pair in pairs]
            return classifier.logits(rows)

        longest = min(stock.model_max_length, _LONGEST_PAIR)
        return _for_pairs(stock.backend_tokenizer, longest), logits


def _for_pairs(tokenizer: Any, longest: int) -> Any:
    tokenizer.encode_special_tokens = True  # a text that spells out "[SEP]" stays text
    tokenizer.no_padding()
    tokenizer.enable_truncation(longest)
    return tokenizer


def _shortened(question: str, tokenizer: Any) -> str:
    """A long one says who it is about first, and what it asks last."""
    settings = tokenizer.truncation
    tokenizer.no_truncation()
    spans = tokenizer.encode(question, add_special_tokens=False).offsets
    tokenizer.enable_truncation(**settings)
    if len(spans) <= _LONGEST_QUESTION:
        return question
    half = _LONGEST_QUESTION // 2
    return f"{question[: spans[half][0]]} {question[spans[-half][0] :]}"
