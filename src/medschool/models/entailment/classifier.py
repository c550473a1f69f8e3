"""Runs a classifier over any number of tokenised pairs, by the fastest way that is right for it."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from medschool.engine import onednn
from medschool.errors import InputError
from medschool.models.entailment.deberta import Deberta, Row, is_deberta_v3
from medschool.models.hardware import choose_device
from medschool.models.locate import ModelSpec
from medschool.models.weights import loading

_CPU_TOKENS = 1024
_GPU_TOKENS = 8192
# A further pass reads all the weights again, which on a CPU takes as long as this many tokens.
_PASS_COST = 32
_TOLERANCE = 1e-4
_PROBE = [("He has no fever.", "He is quite well."), ("Rest.", "Run."), ("Run.", "Rest.")]


class Classifier:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self._tokenizer = model, tokenizer
        self.shortcut = self._checked_shortcut() if is_deberta_v3(model.config) else None
        if self.shortcut and model.device.type == "cpu" and _packing_pays():
            onednn.pack_weights(model.deberta.encoder.layer)

    @torch.inference_mode()
    def logits(self, rows: Sequence[Row]) -> Tensor:
        """(row, label), on the CPU."""
        order = sorted(range(len(rows)), key=lambda index: -len(rows[index]["input_ids"]))
        batches = self._batches([rows[index] for index in order])
        logits = torch.cat([(self.shortcut or self._stock)(batch) for batch in batches]).cpu()
        return logits[torch.tensor(order).argsort()]

    def _batches(self, longest_first: list[Row]) -> Iterator[list[Row]]:
        on_cpu = self.model.device.type == "cpu"
        batch: list[Row] = []
        tokens = padding = 0
        for row in longest_first:
            length = len(row["input_ids"])
            padded = len(batch[0]["input_ids"]) if batch and not self.shortcut else length
            tokens, padding = tokens + padded, padding + padded - length
            full = tokens > _CPU_TOKENS or padding > _PASS_COST if on_cpu else tokens > _GPU_TOKENS
            if batch and full:
                yield batch
                batch, tokens, padding = [], length, 0
            batch.append(row)
        yield batch

    def _stock(self, rows: Sequence[Row]) -> Tensor:
        batch = self._tokenizer.pad(list(rows), return_tensors="pt", verbose=False)
        logits: Tensor = self.model(**batch.to(self.model.device)).logits
        return logits

    @torch.inference_mode()
    def _checked_shortcut(self) -> Deberta | None:
        """It leans on the model's inner parts, which a release of transformers may change."""
        rows = [self._tokenizer(*pair) for pair in _PROBE]
        try:
            shortcut = Deberta(self.model)
            same = torch.allclose(shortcut(rows), self._stock(rows), atol=_TOLERANCE, rtol=0)
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return None
        return shortcut if same else None


def load_classifier(spec: ModelSpec, device: str) -> tuple[Any, Classifier]:
    """With its tokenizer."""
    folder = spec.base.folder
    safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    with loading(spec):
        # A text that spells out "[SEP]" stays text.
        tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True, **safely)
        model, found = AutoModelForSequenceClassification.from_pretrained(
            folder, use_safetensors=True, dtype="float32", output_loading_info=True, **safely
        )
        model.to(choose_device(device))
    # Without their files, both are made up rather than refused.
    if found["missing_keys"] or len(tokenizer) <= len(tokenizer.all_special_ids) + 2:
        raise InputError(
            f"{spec.name} lacks some of its weights or its tokenizer. Copy or download it again."
        )
    return tokenizer, Classifier(model, tokenizer)


def _packing_pays() -> bool:
    """With AVX2 alone, packed float32 layers are a seventh slower than plain ones."""
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and onednn.available(torch.float32)
