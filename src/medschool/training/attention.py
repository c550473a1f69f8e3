"""Tree attention with a gradient, over the engine's tiles."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from medschool.engine import onednn, varlen
from medschool.engine.scheduler import Segment
from medschool.engine.tiles import Tile, masked_scores, plan_tiles, too_coarse


class TrainingPass:
    """What the engine's attention function calls, in place of a pass over its store.

    `stem` has each layer's keys and values, `(tokens, 2, kv_heads, head_size)`, for the tokens that
    come before this pass. A pass that is given none keeps its own in `kept`.
    """

    def __init__(self, segments: Sequence[Segment], stem: Mapping[int, Tensor] | None) -> None:
        self._segments, self._stem = segments, stem
        self._longest_path = max(len(segment.path) for segment in segments)
        self._tiles: dict[tuple[int | None, int], list[Tile]] = {}
        self._sequences: varlen.Sequences | None = None
        self.kept: dict[int, Tensor] = {}

    def attend(
        self,
        layer: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scaling: float,
        window: int | None,
        softcap: float | None,
        sinks: Tensor | None,
    ) -> Tensor:
        """Inputs and result are `(tokens, heads, head_size)`."""
        query, stored = query.to(value.dtype), torch.stack([key.to(value.dtype), value], 1)
        if self._stem is None:
            self.kept.setdefault(layer, stored)  # a recomputed layer comes here again
        elif self._stem:
            stored = torch.cat([self._stem[layer], stored])
        window = window if window and window < self._longest_path else None
        if not (window or softcap) and sinks is None and varlen.usable(query):
            if self._sequences is None:
                self._sequences = varlen.Sequences(self._segments, query.device)
            # Or the kernel would keep a copy of the stem's keys and values for every row.
            attend = partial(checkpoint, self._sequences.attend, use_reentrant=False)
            return torch.as_tensor(attend(query, stored, scaling))
        plan = window, key.shape[1]
        if plan not in self._tiles:
            rows, by_head = np.arange(len(query)), query.detach().transpose(0, 1)
            self._tiles[plan] = plan_tiles(self._segments, rows, window, by_head, key.shape[1])
        output: Tensor = _TileAttention.apply(  # type: ignore[no-untyped-call]
            query, stored, sinks, self._tiles[plan], scaling, softcap
        )
        return output


def _weights(scores: Tensor, sinks: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """The softmax, in place, and the share of each query that its head's sink takes."""
    if sinks is None:
        return torch.softmax(scores, -1, out=scores), None
    sunk = torch.sigmoid(sinks[:, None] - scores.float().logsumexp(-1).view(len(sinks), -1))
    torch.softmax(scores, -1, out=scores)
    return scores.mul_((1 - sunk).view(len(scores), -1, 1)), sunk


def _transposed_product(wide: Tensor, narrow: Tensor, scale: float) -> Tensor:
    """`scale * wide.mT @ narrow`. In float32 a transposed left side is copied, so not the wide."""
    if wide.dtype == torch.float32:
        return onednn.scaled_product(narrow.mT, wide, scale).mT
    return onednn.scaled_product(wide.mT, narrow, scale)


class _TileAttention(torch.autograd.Function):
    """The weights are computed again for the gradient, as keeping them takes quadratic memory."""

    @staticmethod
    def forward(
        context: Any,
        query: Tensor,
        stored: Tensor,
        sinks: Tensor | None,
        tiles: Sequence[Tile],
        scaling: float,
        softcap: float | None,
    ) -> Tensor:
        (_, heads, size), kv_heads, dtype = query.shape, stored.shape[2], query.dtype
        output = query.new_empty(query.shape)
        for tile in tiles:
            key, value = (
                stored.view(-1, size).index_select(0, tile.keys).view(2, kv_heads, -1, size)
            )
            grouped = query[tile.rows].transpose(0, 1).reshape(kv_heads, -1, size)
            scores = masked_scores(tile, grouped, key, dtype, scaling, softcap)
            if tile is tiles[0] and too_coarse(scores):
                scores = masked_scores(tile, grouped, key, dtype := torch.float32, scaling, softcap)
            attended = onednn.scaled_product(_weights(scores, sinks)[0].to(value.dtype), value, 1)
            output[tile.rows] = attended.view(heads, -1, size).transpose(0, 1)
        context.save_for_backward(query, stored, sinks)
        context.settings = tiles, dtype, scaling, softcap
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (query, stored, sinks), (to_output,) = context.saved_tensors, gradients
        tiles, dtype, scaling, softcap = context.settings
        (_, heads, size), kv_heads = query.shape, stored.shape[2]
        to_query = query.new_empty(query.shape)
        to_stored = torch.zeros_like(stored, dtype=torch.float32)
        to_sinks = None if sinks is None else torch.zeros_like(sinks, dtype=torch.float32)
        for tile in tiles:
            key, value = (
                stored.view(-1, size).index_select(0, tile.keys).view(2, kv_heads, -1, size)
            )
            grouped, incoming = (
                states[tile.rows].transpose(0, 1).reshape(kv_heads, -1, size)
                for states in (query, to_output)
            )
            scores = masked_scores(tile, grouped, key, dtype, scaling, softcap)
            slope = (1 - (scores / softcap).square_()).clamp_(min=0) if softcap else None
            weights, sunk = _weights(scores, sinks)
            weights = weights.to(value.dtype)
            to_weights = onednn.scaled_product(incoming, value.mT, 1)
            if to_sinks is not None and sunk is not None:
                to_sinks -= (sunk * (to_weights * weights).float().sum(-1).view(heads, -1)).sum(-1)
            to_scores = torch._softmax_backward_data(to_weights, weights, -1, weights.dtype)
            if slope is not None:
                to_scores.mul_(slope)
            to_grouped = onednn.scaled_product(to_scores, key, scaling)
            to_query[tile.rows] = to_grouped.view(heads, -1, size).transpose(0, 1)
            to_key = _transposed_product(to_scores, grouped, scaling)
            to_value = _transposed_product(weights, incoming, 1)
            to_seen = torch.cat([to_key, to_value]).reshape(-1, size).float()
            to_stored.view(-1, size).index_add_(0, tile.keys, to_seen)
        return to_query, to_stored.to(stored.dtype), to_sinks, None, None, None
