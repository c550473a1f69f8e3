"""The keys and values that only one sample reads, in pages, and attention over them in place.

Each sample has a single query a step, for which a matrix product spends its time repacking the
keys. `embedding_bag` is a weighted sum of scattered rows: with keys stored by dimension it gives
the scores, and with values stored by token the result, at twice the speed and with no copy.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from medschool.engine.memory import large_tensor
from medschool.engine.store import KeyValueStore
from medschool.engine.tree import Ints

PAGE = 64
# Values are read in runs of this many, so the empty end of a last page costs little.
RUN = 16


def pages_for(tokens: int) -> int:
    return -(-tokens // PAGE)


class Layout(NamedTuple):
    heads: int
    kv_heads: int
    head_size: int
    device: torch.device


class Pages:
    """A layer's keys are `(pages, kv_heads, head_size, PAGE)`, its values the transpose."""

    def __init__(self, capacity: int, store: KeyValueStore) -> None:
        self.capacity, self._store = capacity, store
        # Lowest first: the system commits memory only for the pages that are ever touched.
        self._free = list(range(capacity))
        self._layers: dict[int, tuple[Tensor, Tensor]] = {}

    @property
    def free(self) -> int:
        return len(self._free)

    def take(self, count: int) -> list[int]:
        return [heapq.heappop(self._free) for _ in range(count)]

    def release(self, pages: Sequence[int]) -> None:
        for page in pages:
            heapq.heappush(self._free, page)

    def prepare(self) -> None:
        """Call before a pass. Keys are kept in the dtype that their layer's scores need."""
        for layer, stored in self._store.layers.items():
            _, _, heads, size = stored.shape
            dtype = self._store.score_dtype(layer)
            if layer not in self._layers:
                keys = large_tensor((self.capacity, heads, size, PAGE), dtype, stored.device)
                self._layers[layer] = (
                    keys,
                    large_tensor((self.capacity, heads, PAGE, size), stored.dtype, stored.device),
                )
            elif (keys := self._layers[layer][0]).dtype != dtype:
                self._layers[layer] = keys.to(dtype), self._layers[layer][1]

    def __getitem__(self, layer: int) -> tuple[Tensor, Tensor]:
        return self._layers[layer]

    def clear(self, pages: Sequence[int]) -> None:
        """Unwritten memory may hold NaN, which no mask removes."""
        index = self._on_device(np.asarray(pages, np.int64))
        for keys, values in self._layers.values():
            for tensor in (keys, values):
                tensor.view(self.capacity, -1).view(torch.int64).index_fill_(0, index, 0)

    def copy_in(self, pages: Sequence[int], slots: Ints) -> None:
        """Fill whole pages from the store."""
        index, source = self._on_device(np.asarray(pages, np.int64)), self._on_device(slots)
        for layer, (keys, values) in self._layers.items():
            pairs = self._store.layers[layer].index_select(0, source).unflatten(0, (-1, PAGE))
            _put(keys, index, pairs[:, :, 0].permute(0, 2, 3, 1).to(keys.dtype))
            _put(values, index, pairs[:, :, 1].transpose(1, 2))

    def copy_out(self, places: Ints, slots: Ints) -> None:
        """Write tokens to the store. A token's place is `page * PAGE + offset`."""
        pages, numbers = np.unique(places // PAGE, return_inverse=True)
        index, rows, target = map(self._on_device, (pages, numbers * PAGE + places % PAGE, slots))
        for layer, (keys, values) in self._layers.items():
            key = keys.index_select(0, index).permute(0, 3, 1, 2).flatten(0, 1)
            value = values.index_select(0, index).transpose(1, 2).flatten(0, 1)
            self._store.write(layer, target, key.index_select(0, rows), value.index_select(0, rows))

    def _on_device(self, array: Ints) -> Tensor:
        return torch.from_numpy(array).to(self._layers[0][0].device)


def _put(pool: Tensor, index: Tensor, pages: Tensor) -> None:
    # index_copy_ moves one element at a time, so wider elements make it several times faster.
    wide = pages.contiguous().flatten(1).view(torch.int64)
    pool.flatten(1).view(torch.int64).index_copy_(0, index, wide)


class PageReader:
    """Index plans for some samples. Queries and weights are `(kv_heads, samples, group, …)`."""

    def __init__(self, table: Ints, lengths: Ints, layout: Layout) -> None:
        """`table` is `(samples, pages)`."""
        heads, kv_heads, size, device = layout
        group = heads // kv_heads
        self.width = table.shape[1] * PAGE
        blocks = table[None, :, None] * kv_heads + np.arange(kv_heads)[:, None, None, None]

        def plan(starts: Ints, step: int, span: int) -> tuple[np.ndarray, Ints, Tensor]:
            """The runs of `step` tokens in use, by query, and their `span` rows from `starts`."""
            used = np.arange(0, self.width, step) < lengths[:, None]
            used = np.broadcast_to(
                used[None, :, None], (kv_heads, len(table), group, used.shape[1])
            )
            first = np.broadcast_to(starts, used.shape)[used].astype(np.int32)
            rows = torch.from_numpy(first).to(device)[:, None] + _range(span, device)
            return used.reshape(-1, used.shape[-1]), np.flatnonzero(used), rows.view(-1)

        def offsets(counts: Ints) -> Tensor:
            return torch.from_numpy((np.cumsum(counts) - counts).astype(np.int32)).to(device)

        # A bag for each page of each query. An empty one costs nothing, and gives zeros.
        used, numbers, self._key_rows = plan(blocks * size, PAGE, size)
        self._key_bags = offsets(used.ravel() * size)
        self._queries = torch.from_numpy(numbers // table.shape[1]).to(device)

        runs = blocks[..., None] * PAGE + np.arange(0, PAGE, RUN)
        used, numbers, self._value_rows = plan(runs.reshape(*blocks.shape[:3], -1), RUN, RUN)
        self._value_bags = offsets(used.sum(1) * RUN)
        self._weights = torch.from_numpy(numbers).to(device)

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        factors = query.flatten(0, 2).index_select(0, self._queries)
        scores = weighted_sums(keys.view(-1, PAGE), self._key_rows, self._key_bags, factors)
        return scores.view(*query.shape[:3], self.width)

    def attended(self, weights: Tensor, values: Tensor) -> Tensor:
        factors = weights.view(-1, RUN).index_select(0, self._weights)
        sums = weighted_sums(values.flatten(0, 2), self._value_rows, self._value_bags, factors)
        return sums.view(*weights.shape[:3], -1)


def _range(end: int, device: torch.device) -> Tensor:
    return torch.arange(end, dtype=torch.int32, device=device)


def weighted_sums(table: Tensor, rows: Tensor, bags: Tensor, factors: Tensor) -> Tensor:
    return torch.embedding_bag(table, rows, bags, False, 0, False, factors.view(-1))[0]
