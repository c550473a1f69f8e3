"""Keys and values by slot."""

from typing import Self

import torch
from torch import Tensor


class KeyValueStore:
    """One `(capacity, 2, kv_heads, head_size)` tensor a layer, shaped by its first write."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.layers: dict[int, Tensor] = {}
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

    def grow(self, capacity: int) -> None:
        for layer, stored in self.layers.items():
            self.layers[layer] = stored.new_empty(capacity, *stored.shape[1:])
            self.layers[layer][: self.capacity] = stored
        self.capacity = capacity

    def score_dtype(self, layer: int) -> torch.dtype:
        """Only a CPU's bfloat16 products are worth the rounding of scores."""
        stored = self.layers[layer]
        rounded = stored.dtype == torch.bfloat16 and not stored.is_cuda
        return stored.dtype if rounded and layer not in self.large_scores else torch.float32

    @property
    def bytes(self) -> int:
        return sum(stored.nbytes for stored in self.layers.values())
