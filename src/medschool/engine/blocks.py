"""Shared keys and values laid out for matrix products, and kept so from one step to the next."""

from collections.abc import Hashable

import torch
from torch import Tensor

from medschool.engine.store import KeyValueStore
from medschool.engine.tiles import store_rows
from medschool.engine.tree import Ints


class Block:
    """Some slots of the store, by head. Gathering them costs about as much as attending to them."""

    def __init__(self, slots: Ints, store: KeyValueStore, *, kept: bool) -> None:
        self._slots, self._store, self.kept = slots, store, kept
        self._rows: Tensor | None = None
        self._layers: dict[int, tuple[Tensor, Tensor]] = {}

    def __getitem__(self, layer: int) -> tuple[Tensor, Tensor]:
        """Keys and values, each `(kv_heads, slots, head_size)`."""
        if layer in self._layers:
            return self._layers[layer]
        if not self.kept:
            self._layers.clear()
        stored = self._store.layers[layer]
        _, _, kv_heads, size = stored.shape
        if self._rows is None:
            self._rows = torch.from_numpy(store_rows(self._slots, kv_heads)).to(stored.device)
        keys, values = stored.view(-1, size).index_select(0, self._rows).view(2, kv_heads, -1, size)
        self._layers[layer] = keys, values
        return keys, values


class Blocks:
    """Keeps what the last step used, up to `limit` tokens."""

    def __init__(self, store: KeyValueStore) -> None:
        self._store, self._room = store, 0
        self._used: dict[Hashable, Block] = {}
        self._idle: dict[Hashable, Block] = {}

    def begin_step(self, limit: int) -> None:
        self._used, self._idle, self._room = {}, self._used, limit

    def get(self, content: Hashable, slots: Ints) -> Block:
        """`content` names the tokens in `slots`, as a freed slot may soon hold another."""
        key = content, slots.tobytes()
        if key not in self._used:
            fits, block = len(slots) <= self._room, self._idle.pop(key, None)
            self._room -= len(slots) * fits
            if block is None or block.kept != fits:
                block = Block(slots, self._store, kept=fits)
            self._used[key] = block
        return self._used[key]

    def end_planning(self) -> None:
        self._idle.clear()
