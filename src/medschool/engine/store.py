"""Keys and values by slot."""

from typing import Self

import torch
from torch import Tensor

from medschool.engine.memory import large_tensor


class KeyValueStore:
    """One `(capacity, 2, kv_heads, head_size)` tensor a layer, shaped by its first write."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.layers: dict[int, Tensor] = {}
        self._reserved: dict[int, Tensor] = {}
        self.large_scores: set[int] = set()
        """The layers whose attention scores were seen to be too large for bfloat16."""

    def emptied(self) -> Self:
        """A store of the same layout, with no room yet."""
        store = type(self)(0)
        store.layers = {
            n: stored.new_empty(0, *stored.shape[1:]) for n, stored in self.layers.items()
        }
        store.large_scores = self.large_scores
        return store

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Store `(tokens, kv_heads, head_size)` keys and values; return the layer's tensor."""
        if layer not in self.layers:
            # Two lanes may arrive together, and must end up with the same tensor.
            self.layers.setdefault(layer, value.new_empty(self.capacity, 2, *value.shape[1:]))
        stored = self.layers[layer]
        # index_copy_ moves one element at a time, so wider elements make it several times faster.
        wide = torch.int64 if value.shape[-1] % 4 == 0 else stored.dtype
        pairs = torch.stack([key.to(stored.dtype), value], 1)
        stored.view(wide).index_copy_(0, slots, pairs.view(wide))
        return stored

    def grow(self, capacity: int, reserve: int = 0) -> None:
        """On a CPU, `reserve` costs nothing until it is written, and spares later copies."""
        for layer, stored in self.layers.items():
            if len(self._reserved.get(layer, ())) < capacity:
                shape = (capacity if stored.is_cuda else max(capacity, reserve), *stored.shape[1:])
                self._reserved[layer] = large_tensor(shape, stored.dtype, stored.device)
                self._reserved[layer][: self.capacity] = stored
            self.layers[layer] = self._reserved[layer][:capacity]
        self.capacity = capacity

    def score_dtype(self, layer: int) -> torch.dtype:
        """Only a CPU's bfloat16 products are worth the rounding of scores."""
        stored = self.layers[layer]
        rounded = stored.dtype == torch.bfloat16 and not stored.is_cuda
        return stored.dtype if rounded and layer not in self.large_scores else torch.float32

    @property
    def bytes(self) -> int:
        return sum(stored.nbytes for stored in self.layers.values())
