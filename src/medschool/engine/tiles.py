"""Tree attention from matrix products, for any device, dtype and attention variant.

A tile is a few consecutive queries with the union of the keys that they may see, so a shared prefix
is read once a tile however many branches the tile holds. On CPU this is two to three times as fast
as PyTorch's fused kernel, whose products don't use the processor's bfloat16 instructions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from medschool.engine import onednn
from medschool.engine.scheduler import Segment
from medschool.engine.store import KeyValueStore
from medschool.engine.tree import Ints

TILE_ROWS = {"cpu": 96, "cuda": 1024}
MAX_SCORES = {"cpu": 1 << 23, "cuda": 1 << 27}
# oneDNN compiles a kernel for each new shape, so key counts are rounded up to few distinct values.
KEY_MULTIPLE = 32
# From here on bfloat16 has steps of 0.25 or more, too coarse for a softmax. A bias on the keys can
# put a layer's scores in the thousands; such a layer computes them in float32.
MAX_ROUNDED_SCORE = 32


@dataclass(frozen=True)
class Tile:
    rows: slice | Tensor
    keys: Tensor
    """See `store_rows`."""
    masked_from: int
    """Every query sees the keys before this one."""
    mask: Tensor
    """`(queries, keys - masked_from)`, additive."""


def plan_tiles(
    segments: Sequence[Segment], rows: Ints, window: int | None, query: Tensor, kv_heads: int
) -> list[Tile]:
    """Cover `rows`, ascending rows of the packed pass, with tiles."""
    owners = np.repeat(np.arange(len(segments)), [len(s.tokens) for s in segments])
    positions = np.concatenate([np.arange(s.start, len(s.path)) for s in segments])
    kind = "cuda" if query.is_cuda else "cpu"

    def cover(part: Ints) -> Iterator[Tile]:
        paths = []
        for owner in np.unique(owners[part]):
            members = np.flatnonzero(owners[part] == owner)
            at = positions[part[members]]
            seen = np.arange(max(0, at[0] - window + 1) if window else 0, at[-1] + 1)
            paths.append((members, at, seen, segments[owner].path[seen]))
        # Ordered by position, the keys that all queries share come first.
        stride = 1 + max(int(slots.max()) for *_, slots in paths)
        ordered = np.unique(np.concatenate([seen * stride + slots for *_, seen, slots in paths]))
        if len(part) > 1 and len(part) * len(ordered) * len(query) > MAX_SCORES[kind]:
            for half in np.array_split(part, 2):
                yield from cover(half)
            return
        padding = -len(ordered) % _key_multiple(len(ordered))
        visible = np.zeros((len(part), len(ordered) + padding), bool)
        for members, at, seen, slots in paths:
            distance = at[:, None] - seen
            columns = np.searchsorted(ordered, seen * stride + slots)
            visible[members[:, None], columns] = (distance >= 0) & (distance < (window or np.inf))
        # Padding repeats a real key: unwritten memory may hold NaN, which no mask removes.
        yield _tile(part, np.pad(ordered % stride, (0, padding), "edge"), visible, query, kv_heads)

    size = TILE_ROWS[kind]
    return [tile for first in range(0, len(rows), size) for tile in cover(rows[first:][:size])]


def _key_multiple(keys: int) -> int:
    """Past 2,048 keys, eight sizes for each doubling, so that a long text's kernels stay cached."""
    return KEY_MULTIPLE if keys < 2048 else 1 << (keys.bit_length() - 4)


def _tile(rows: Ints, slots: Ints, visible: np.ndarray, query: Tensor, kv_heads: int) -> Tile:
    masked_from = int(visible.all(axis=0).argmin()) // KEY_MULTIPLE * KEY_MULTIPLE
    hidden = torch.from_numpy(~visible[:, masked_from:]).to(query.device)
    consecutive = rows[-1] - rows[0] + 1 == len(rows)
    return Tile(
        slice(rows[0], rows[-1] + 1) if consecutive else torch.from_numpy(rows).to(query.device),
        torch.from_numpy(store_rows(slots, kv_heads)).to(query.device),
        masked_from,
        query.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf),
    )


def store_rows(slots: Ints, kv_heads: int) -> Ints:
    """`(2 * kv_heads * slots,)`: the flattened store's rows of keys, then values, by head."""
    return (slots * 2 * kv_heads + np.arange(2 * kv_heads)[:, None]).ravel()


def masked_scores(
    tile: Tile,
    grouped: Tensor,
    key: Tensor,
    dtype: torch.dtype,
    scaling: float,
    softcap: float | None,
) -> Tensor:
    """In `grouped`, query heads that share a key head are rows of one product."""
    scores = onednn.scaled_product(grouped.to(dtype), key.to(dtype).mT, scaling)
    if softcap:
        scores.div_(softcap).tanh_().mul_(softcap)
    scores.view(-1, len(tile.mask), scores.shape[-1])[..., tile.masked_from :].add_(tile.mask)
    return scores


def too_coarse(scores: Tensor) -> bool:
    """Whether these must be computed again in float32."""
    return scores.dtype != torch.float32 and bool(scores.amax(-1).abs().max() >= MAX_ROUNDED_SCORE)


def attend_tiles(
    tiles: Sequence[Tile],
    query: Tensor,
    store: KeyValueStore,
    layer: int,
    output: Tensor,
    scaling: float,
    softcap: float | None,
    sinks: Tensor | None,
) -> None:
    """Fill `output`. It and `query` are `(heads, tokens, head_size)`."""
    heads, _, size = query.shape
    stored, dtype = store.layers[layer], store.score_dtype(layer)
    kv_heads = stored.shape[2]
    flat = stored.view(-1, size)

    for tile in tiles:
        key, value = flat.index_select(0, tile.keys).view(2, kv_heads, -1, size)
        grouped = query[:, tile.rows].reshape(kv_heads, -1, size)
        scores = masked_scores(tile, grouped, key, dtype, scaling, softcap)
        # Large scores come from a layer's weights, so the first tile speaks for the rest.
        if tile is tiles[0] and too_coarse(scores):
            store.large_scores.add(layer)
            scores = masked_scores(tile, grouped, key, dtype := torch.float32, scaling, softcap)
        kept = None
        if sinks is not None:
            kept = torch.sigmoid(scores.float().logsumexp(-1).view(heads, -1) - sinks[:, None])
        torch.softmax(scores, -1, out=scores)
        attended = onednn.scaled_product(scores.to(value.dtype), value, 1.0).view(heads, -1, size)
        output[:, tile.rows] = attended if kept is None else attended.mul_(kept[..., None])
