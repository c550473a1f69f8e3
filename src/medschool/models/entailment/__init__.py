"""Whether one text entails or contradicts another, from a model trained for that (NLI)."""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from medschool.errors import InputError, MedschoolError, TooLongError
from medschool.models.entailment.sharing import Shared
from medschool.models.locate import Files, ModelSpec, find_files, read_json

DEFAULT_ENTAILMENT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

_PAIRS_TOKENISED_AT_ONCE = 256
# For the marks around a pair, and for a window's edges, which may be split otherwise when alone.
_SPARE_TOKENS = 12


class Relation(NamedTuple):
    """Probabilities. For a premise that was read in windows, each is the highest of any window."""

    entails: float
    contradicts: float


class Entailment:
    """Making one finds its files. The first pair loads them."""

    def __init__(
        self, name: str = DEFAULT_ENTAILMENT, *, device: str = "cpu", two_way: bool = False
    ) -> None:
        """`two_way` allows a model that knows no contradiction, which is then always 0."""
        self._files = find_files(name, Path(), None)
        self.revision = self._files.revision
        """The Hub's commit, or a hash of a local folder."""
        self.local = self.revision.startswith("sha256:")
        self.name = self._files.folder.resolve().name if self.local else name
        """Safe to show: it is never a whole path."""
        self._columns = _columns(self.name, self._files, two_way)
        self._device = device
        self._tokenising = threading.Lock()  # a fast tokenizer can't serve two threads
        self._shared = Shared[Any, list[float]]()

    async def relate(self, pairs: Sequence[tuple[str, str]]) -> list[Relation]:
        """`relations`, off the event loop."""
        return await asyncio.to_thread(self.relations, pairs)

    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[Relation]:
        """One for each premise and hypothesis. Threads that call at the same time share batches.

        Raises `TooLongError` for a hypothesis that fills over half of the model's window.
        """
        if not pairs:
            return []
        found = dict.fromkeys(((premise, claim) for premise, claim in pairs), Relation(0.0, 0.0))
        with self._tokenising:
            owners, parts = zip(*self._parts(list(found)), strict=True)
        for pair, scores in zip(owners, self._shared.run(self._scores, parts), strict=True):
            found[pair] = Relation(*map(max, found[pair], [*scores, 0.0]))
        return [found[premise, claim] for premise, claim in pairs]

    def _parts(self, pairs: list[tuple[str, str]]) -> Iterator[tuple[tuple[str, str], Any]]:
        """Each pair with its tokens, once for each window."""
        for start in range(0, len(pairs), _PAIRS_TOKENISED_AT_ONCE):
            some = pairs[start : start + _PAIRS_TOKENISED_AT_ONCE]
            for pair, whole in zip(
                some, self._encode(*map(list, zip(*some, strict=True))), strict=True
            ):
                fits = len(whole["input_ids"]) <= self._window
                for part in [whole] if fits else self._windows(*pair):
                    yield pair, part

    def _windows(self, premise: str, hypothesis: str) -> list[dict[str, Any]]:
        """They overlap by a third."""
        window = self._window
        length = len(self._encode([hypothesis], add_special_tokens=False)[0]["input_ids"])
        if length > window // 2:
            raise TooLongError(
                f"A statement has {length:,} tokens, but {self.name} checks at most "
                f"{window // 2:,}. Split it into sentences."
            )
        [spans] = self._encode([premise], add_special_tokens=False, return_offsets_mapping=True)
        offsets, room = spans["offset_mapping"], window - length - _SPARE_TOKENS
        starts = range(0, max(len(offsets) - room // 3, 1), room - room // 3)
        shown = [offsets[start : start + room] for start in starts]
        passages = [premise[tokens[0][0] : tokens[-1][1]] for tokens in shown]
        return self._encode(passages, [hypothesis] * len(passages))

    def _encode(self, *texts: list[str], **settings: bool) -> list[dict[str, Any]]:
        """Given in lists, as a bare empty hypothesis would be taken for none."""
        batch = self._loaded[0](*texts, truncation=False, verbose=False, **settings)
        return [dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)]

    def _scores(self, encoded: Sequence[Any]) -> list[list[float]]:
        shares = self._loaded[1].logits(encoded).softmax(-1)
        if not shares.isfinite().all():
            raise MedschoolError(f"{self.name} gives unusable scores. Copy or download it again.")
        return list(shares[:, self._columns].tolist())

    @cached_property
    def _window(self) -> int:
        tokenizer, classifier = self._loaded
        # RoBERTa keeps two of its positions for padding.
        positions = getattr(classifier.model.config, "max_position_embeddings", 514) - 2
        return int(min(tokenizer.model_max_length, positions))

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from medschool.models.entailment.classifier import load_classifier

        return load_classifier(ModelSpec(self.name, self._files), self._device)


def _columns(name: str, files: Files, two_way: bool) -> list[int]:
    """Where the model puts entailment and contradiction. Models differ."""
    labels = read_json(files.folder / "config.json").get("id2label") or {}
    columns = [
        [int(column) for column, label in labels.items() if str(label).lower().startswith(wanted)]
        for wanted in ("entail", "contradict")
    ]
    if two_way and not columns[1]:
        columns.pop()
    if any(len(found) != 1 for found in columns):
        raise InputError(
            f"{name} is not an entailment model: id2label in its config.json must name entailment "
            f"and contradiction. Choose one that is, such as {DEFAULT_ENTAILMENT}."
        )
    if not any(files.folder.glob("model*.safetensors")):
        raise InputError(
            f"{name} has no weights in safetensors format. Pickles (.bin) are never loaded: "
            "convert a copy that you trust with save_pretrained()."
        )
    return [found[0] for found in columns]
