"""Embeddings that are computed from content, such as a picture's, as token ids of their own.

Equal content has equal ids and other content never does, so the tree shares exactly what it may.
"""

import itertools
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor

# An id is an inlay's number, and then the row's in these bits. All lie above a soft prompt's.
_ROW_BITS = 32
_FIRST_ID = 1 << _ROW_BITS
_MOST_BYTES = 512 << 20
_numbers = itertools.count(1)


@lru_cache(maxsize=4096)
def inlay_ids(content: Hashable, length: int) -> range:
    """Content that was forgotten gets new ids, and is then computed again."""
    first = next(_numbers) << _ROW_BITS
    return range(first, first + length)


@dataclass(frozen=True)
class Inlay:
    ids: range
    compute: Callable[[Any], Tensor]
    """Is given the model, on one of the engine's threads. A row for each id."""
    mutual: bool = False
    """Its rows attend to later ones too. The tree can't hold that, so it takes the plain path."""

    @property
    def number(self) -> int:
        return self.ids.start >> _ROW_BITS


class InlayStore:
    """Computes an inlay when a prompt's turn has come, and keeps those that were used last."""

    def __init__(self, model: Any, budget: int) -> None:
        self._model, self._limit = model, min(_MOST_BYTES, budget // 16)
        self._rows: OrderedDict[tuple[int, Hashable], Tensor] = OrderedDict()
        self._spliced = self._marks_mutual = False
        self.variant: Hashable = None
        """The one in use. An adapter may change what `compute` gives."""

    @property
    def bytes(self) -> int:
        return sum(rows.nbytes for rows in list(self._rows.values()))

    def holds(self, inlays: Sequence[Inlay]) -> bool:
        return not self.lacking(inlays, self.variant)

    def lacking(self, inlays: Sequence[Inlay], variant: Hashable) -> list[Inlay]:
        return [inlay for inlay in inlays if (inlay.number, variant) not in self._rows]

    def fetch(self, inlays: Sequence[Inlay]) -> None:
        while lacking := self.lacking(inlays, self.variant):
            self.keep(lacking[0], lacking[0].compute(self._model), inlays, self.variant)
        self._refresh(inlays, self.variant)

    def keep(self, inlay: Inlay, rows: Tensor, beside: Sequence[Inlay], variant: Hashable) -> None:
        """One prompt's stay, whatever they take: the context window bounds that."""
        self._prepare_model(inlay)
        self._rows[inlay.number, variant] = rows
        kept = self._refresh(beside, variant)
        while len(self._rows) > kept and self.bytes > self._limit:
            self._rows.popitem(last=False)

    def _refresh(self, inlays: Sequence[Inlay], variant: Hashable) -> int:
        held = {key for inlay in inlays if (key := (inlay.number, variant)) in self._rows}
        for key in held:
            self._rows.move_to_end(key)
        return len(held)

    def _prepare_model(self, inlay: Inlay) -> None:
        """Only now, so that a model that is shown none pays nothing."""
        if not self._spliced:
            embedding = self._model.get_input_embeddings()
            embedding.forward = partial(self._embed, embedding.forward)
        if inlay.mutual and not self._marks_mutual:
            self._model.register_forward_pre_hook(_mark_mutual, with_kwargs=True)
        self._spliced, self._marks_mutual = True, self._marks_mutual or inlay.mutual

    def _embed(self, words: Callable[[Tensor], Tensor], ids: Tensor) -> Tensor:
        inlaid = ids >= _FIRST_ID
        embedded = words(ids.masked_fill(inlaid, 0))
        numbers = ids >> _ROW_BITS
        for number in numbers[inlaid].unique().tolist():
            here, rows = numbers == number, self._rows[number, self.variant]
            embedded[here] = rows[ids[here] % _FIRST_ID].to(embedded.dtype)
        return embedded


def _mark_mutual(
    _: torch.nn.Module, args: tuple[Any, ...], inputs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The model builds its own mask from these, as it does from its processor's."""
    inlaid = inputs["input_ids"] >= _FIRST_ID
    return args, inputs | ({"token_type_ids": inlaid.long()} if inlaid.any() else {})
