"""Attention for a step in which each sample has one new token.

A band is some samples under one softmax over three parts: the stem that all of them share (the
exemplars), a branch for each prompt (its question), and each sample's own pages. A shared part is
read once for all who share it.
"""

import math
from collections.abc import Hashable, Sequence
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from medschool.engine import onednn
from medschool.engine.banding import Shape, band_shapes
from medschool.engine.blocks import Blocks
from medschool.engine.pages import PAGE, Layout, PageReader, Pages
from medschool.engine.samples import Sample
from medschool.engine.tiles import KEY_MULTIPLE

# float32 and bfloat16 reach from 1e-38 to 3e38.
_SAFE_TOTAL = 1e25
_LN_2 = math.log(2)


def _content(sample: Sample, length: int) -> Hashable:
    return sample.variant, sample.prompt[:length].tobytes()


def _in_bits(scores: Tensor) -> bool:
    """Whether they are powers of 2. MKL's `exp` takes twice as long on AMD processors."""
    return scores.dtype == torch.float32 and scores.is_cpu


def _exponential(scores: Tensor) -> Tensor:
    return scores.exp2_() if _in_bits(scores) else scores.exp_()


class _Band:
    def __init__(self, shape: Shape, blocks: Blocks, layout: Layout) -> None:
        self._device, self.rows = layout.device, shape.rows
        samples = [sample for group in shape.groups for sample in group]
        self._stem, self._branch = shape.stem, shape.branch
        self._shared = np.array([sample.shared_length for sample in samples])
        self._own = np.array([sample.own_length for sample in samples])
        table = np.zeros((len(samples), max(len(sample.pages) for sample in samples)), np.int64)
        for row, sample in enumerate(samples):
            table[row, : len(sample.pages)] = sample.pages
        self._pages = PageReader(table, self._own, layout)
        first = samples[0]
        self._stems = blocks.get(_content(first, self._stem), first.shared_slots[: self._stem])
        # Padding repeats a real key: unwritten memory may hold NaN, which no mask removes.
        paths = [group[0].shared_slots for group in shape.groups]
        columns = np.arange(self._stem, self._stem + self._branch)
        filler = max(paths, key=len)
        padded = [(path if len(path) else filler).take(columns, mode="clip") for path in paths]
        contents = tuple(_content(group[0], group[0].shared_length) for group in shape.groups)
        self._branches = blocks.get(contents, np.concatenate(padded))

        # Branches are one batched product, so each gets as many rows as the fullest.
        counts = np.array([len(group) for group in shape.groups])
        self._to_grid = self._from_grid = None
        if counts.min() < shape.most:
            real = np.arange(shape.most) < counts[:, None]
            self._from_grid = self._tensor(np.flatnonzero(real))
            self._to_grid = self._tensor(np.cumsum(real) - 1)
        self._masks: dict[int | None, list[tuple[int, Tensor]]] = {}

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def _masks_for(self, window: int | None, like: Tensor) -> list[tuple[int, Tensor]]:
        """For each part: the first column that needs one, and the additive mask from there on."""
        if window not in self._masks:
            shared, newest = self._shared[:, None], (self._shared + self._own - 1)[:, None]
            oldest = np.maximum(newest - window + 1, 0) if window else 0
            parts = [
                (self._pages.width, shared, newest),
                (self._branch, self._stem, shared - 1),
                (self._stem, 0, shared - 1),
            ]
            self._masks[window] = []
            for width, start, last in (part for part in parts if part[0]):
                positions = start + np.arange(width)
                hidden = (positions < oldest) | (positions > last)
                first = int(np.append(hidden.any(0), True).argmax()) // KEY_MULTIPLE * KEY_MULTIPLE
                mask = like.new_zeros(self.rows, 1, width - first)
                mask.masked_fill_(self._tensor(hidden[:, None, first:]), -torch.inf)
                self._masks[window].append((first, mask))
        return self._masks[window]

    def _by_branch(self, left: Tensor, right: Tensor) -> Tensor:
        """Each row of `left` times its own prompt's matrix."""
        if self._to_grid is not None:
            left = left.index_select(1, self._to_grid)
        product = torch.bmm(left.reshape(len(right), -1, left.shape[-1]), right)
        product = product.view(*left.shape[:3], -1)
        return product if self._from_grid is None else product.index_select(1, self._from_grid)

    def attend(
        self,
        query: Tensor,
        layer: int,
        own: tuple[Tensor, Tensor],
        window: int | None,
        softcap: float | None,
        sinks: Tensor | None,
    ) -> Tensor:
        """`query` is scaled, and in the dtype for scores. The result has its shape."""
        keys, values = own
        sinks = None if sinks is None else sinks.view(len(query), 1, -1, 1)

        def exponentials(*, shifted: bool) -> tuple[list[Tensor], Tensor]:
            """Part by part, as joining them for one softmax would copy every score twice."""
            parts = self._scores(query, layer, keys, softcap)
            for part, (first, mask) in zip(parts, self._masks_for(window, values), strict=True):
                if mask.numel():
                    part[..., first:].add_(mask)
            if sinks is not None:
                parts.append(sinks.to(query.dtype).repeat(1, self.rows, 1, 1))
            if shifted:
                top = reduce(torch.maximum, (part.amax(-1, keepdim=True) for part in parts))
                parts = [part.sub_(top) for part in parts]
            sums = torch.cat([_exponential(part).sum(-1, keepdim=True) for part in parts], -1)
            total = sums.sum(-1, keepdim=True, dtype=torch.float32)
            return parts if sinks is None else parts[:-1], total

        # Subtracting the largest score costs two more passes, and is seldom needed.
        if values.dtype != torch.float16 and not query.is_cuda:
            weights, total = exponentials(shifted=False)
            if torch.equal(total, total.clamp(1 / _SAFE_TOTAL, _SAFE_TOTAL)):
                return self._attended(weights, layer, values).div_(total)
        weights, total = exponentials(shifted=True)
        return self._attended([part.div_(total) for part in weights], layer, values)

    def _scores(
        self, query: Tensor, layer: int, keys: Tensor, softcap: float | None
    ) -> list[Tensor]:
        parts = [self._pages.scores(query, keys)]
        if self._branch:
            keys = self._branches[layer][0].view(-1, self._branch, query.shape[-1])
            parts.append(self._by_branch(query, keys.to(query.dtype).mT))
        if self._stem:
            keys = self._stems[layer][0].to(query.dtype)
            scores = onednn.scaled_product(query.flatten(1, 2), keys.mT, 1.0)
            parts.append(scores.view(*query.shape[:3], -1))
        return [part.div_(softcap).tanh_().mul_(softcap) for part in parts] if softcap else parts

    def _attended(self, weights: list[Tensor], layer: int, values: Tensor) -> Tensor:
        weights = [part.to(values.dtype) for part in weights]
        attended = self._pages.attended(weights[0], values)
        if self._branch:
            values = self._branches[layer][1].view(-1, self._branch, attended.shape[-1])
            attended += self._by_branch(weights[1], values)
        if self._stem:
            on_stem = onednn.scaled_product(weights[-1].flatten(1, 2), self._stems[layer][1], 1.0)
            attended += on_stem.view_as(attended)
        return attended


class DecodePass:
    """One forward pass over `samples`, which are in band order and have a page for their token."""

    def __init__(
        self, samples: Sequence[Sample], blocks: Blocks, pages: Pages, layout: Layout
    ) -> None:
        self._pages, device = pages, layout.device
        columns = []
        for sample in samples:
            page, offset = divmod(sample.own_length - 1, PAGE)
            columns.append((sample.last_token, sample.length - 1, sample.pages[page], offset))
        self.tokens, self.positions, self._page, self._offset = (
            torch.tensor(columns).T.contiguous().to(device)
        )
        self._longest = max(sample.length for sample in samples)
        shapes = band_shapes(samples, layout.heads, "cuda" if device.type == "cuda" else "cpu")
        self._bands = [_Band(shape, blocks, layout) for shape in shapes]
        self._sizes = [band.rows for band in self._bands]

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
        """Inputs and result are `(samples, heads, head_size)`."""
        own = keys, values = self._pages[layer]
        keys[self._page, :, :, self._offset] = key.to(keys.dtype)
        values[self._page, :, self._offset] = value
        if _in_bits(keys):
            scaling, softcap = scaling / _LN_2, softcap and softcap / _LN_2
            sinks = None if sinks is None else sinks.float() / _LN_2
        by_head = (query.to(keys.dtype) * scaling).unflatten(1, (key.shape[1], -1)).transpose(0, 1)
        window = window if window and window < self._longest else None
        if len(self._bands) == 1:
            band, part = self._bands[0], by_head.contiguous()
            attended = band.attend(part, layer, own, window, softcap, sinks)
            return attended.transpose(0, 1).contiguous().view(query.shape)
        parts = [
            band.attend(part.contiguous(), layer, own, window, softcap, sinks).transpose(0, 1)
            for band, part in zip(self._bands, by_head.split(self._sizes, 1), strict=True)
        ]
        return torch.cat(parts).view(query.shape)
