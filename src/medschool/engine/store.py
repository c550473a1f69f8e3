"""Keys and values by slot."""

import torch
from torch import Tensor


class KeyValueStore:
    """One `(capacity, 2, kv_heads, head_size)` tensor a layer, shaped by its first write."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._layers: dict[int, Tensor] = {}

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Store `(tokens, kv_heads, head_size)` keys and values; return the layer's tensor."""
        if layer not in self._layers:
            # Two lanes may arrive together, and must end up with the same tensor.
            self._layers.setdefault(layer, value.new_empty(self.capacity, 2, *value.shape[1:]))
        stored = self._layers[layer]
        # index_copy_ moves one element at a time, so wider elements make it several times faster.
        wide = torch.int64 if value.shape[-1] % 4 == 0 else stored.dtype
        pairs = torch.stack([key.to(stored.dtype), value], 1)
        stored.view(wide).index_copy_(0, slots, pairs.view(wide))
        return stored

    @property
    def layers(self) -> int:
        return len(self._layers)

    @property
    def bytes(self) -> int:
        return sum(stored.nbytes for stored in self._layers.values())
