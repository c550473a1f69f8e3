"""Attention for one sample whose tokens are all in its pages, in as few operations as can be."""

import numpy as np
import torch
from torch import Tensor

from medschool.engine.pages import PAGE, Layout, Pages, weighted_sums
from medschool.engine.samples import Sample


class SoloPass:
    """As `DecodePass`. The pages' unused ends are read too, and masked."""

    def __init__(self, sample: Sample, pages: Pages, layout: Layout) -> None:
        heads, kv_heads, size, _ = layout
        self._pages, self._newest = pages, sample.length - 1
        self.tokens, self.positions = torch.tensor([[sample.last_token], [self._newest]])
        self._page, self._offset = sample.pages[self._newest // PAGE], self._newest % PAGE
        count = self._count = len(sample.pages)
        by_head = np.arange(heads)[:, None] // (heads // kv_heads)
        blocks = (np.asarray(sample.pages) * kv_heads + by_head)[..., None]
        self._key_rows = _indexes(blocks * size + np.arange(size))
        self._key_bags = _indexes(np.arange(heads * count) * size)
        self._value_rows = _indexes(blocks * PAGE + np.arange(PAGE))
        self._value_bags = _indexes(np.arange(heads) * count * PAGE)
        self._masks: dict[int | None, Tensor] = {}

    def _mask(self, window: int | None) -> Tensor:
        if window not in self._masks:
            mask = self._masks[window] = torch.full((self._count * PAGE,), -torch.inf)
            mask[max(0, self._newest - window + 1) if window else 0 : self._newest + 1] = 0
        return self._masks[window]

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
        """Inputs and result are `(1, heads, head_size)`."""
        keys, values = self._pages[layer]
        keys[self._page, :, :, self._offset] = key
        values[self._page, :, self._offset] = value
        _, heads, size = query.shape
        factors = torch.cat([query.to(keys.dtype)] * self._count, -1)
        scores = weighted_sums(keys.view(-1, PAGE), self._key_rows, self._key_bags, factors)
        if softcap:
            scores, scaling = scores.float().mul_(scaling / softcap).tanh_(), softcap
        scores = torch.add(self._mask(window), scores.view(heads, -1), alpha=scaling)
        weights = scores.softmax(-1)
        if sinks is not None:
            weights *= torch.sigmoid(scores.logsumexp(-1) - sinks)[:, None]
        rows, factors = values.view(-1, size), weights.to(values.dtype)
        return weighted_sums(rows, self._value_rows, self._value_bags, factors).view(1, heads, size)


def _indexes(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array.astype(np.int32).ravel())
