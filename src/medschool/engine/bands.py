"""Attention for a step in which each sample has one new token.

A band is some samples under one softmax over three parts: the stem that all of them share (the
exemplars), a branch for each prompt (its question), and each sample's own pages. A shared part is
read once for all who share it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from medschool.engine import onednn
from medschool.engine.pages import PAGE, PageReader, Pages
from medschool.engine.samples import Sample
from medschool.engine.store import KeyValueStore
from medschool.engine.tiles import KEY_MULTIPLE, MAX_SCORES, softmax_, store_rows
from medschool.engine.tree import Ints, common_length

BAND_ROWS = {"cpu": 96, "cuda": 1024}
# Costs in units of one query meeting one shared key, measured on a CPU. They only shape the bands.
_CALLS_COST = {"cpu": 30_000, "cuda": 3_000_000}
_FETCH_COST = 10
_OWN_KEY_COST = 4
_WEIGHTS_COST = 2500
# Prompts whose paths agree this far probably share their exemplars.
_STEM_SIGN = 127


def in_band_order(samples: Sequence[Sample]) -> list[Sample]:
    def place(sample: Sample) -> tuple[int, ...]:
        slots = sample.shared_slots
        sign = slots[_STEM_SIGN] if len(slots) > _STEM_SIGN else -1
        return int(sign), len(slots), _prompt_of(sample), sample.own_length

    return sorted(samples, key=place)


def row_cost(sample: Sample) -> int:
    return _WEIGHTS_COST + sample.shared_length + _OWN_KEY_COST * sample.own_length


def _prompt_of(sample: Sample) -> int:
    """A slot has one path to the root, so the last one names all."""
    return int(sample.shared_slots[-1]) if sample.shared_length else -1


@dataclass(frozen=True)
class _Shape:
    groups: tuple[list[Sample], ...]
    """The samples of a group share all their slots."""
    common: int
    longest: int
    rows: int
    most: int
    own: int

    @property
    def stem(self) -> int:
        return self.common // KEY_MULTIPLE * KEY_MULTIPLE

    @property
    def branch(self) -> int:
        return -(-(self.longest - self.stem) // KEY_MULTIPLE) * KEY_MULTIPLE

    @property
    def scores(self) -> int:
        return self.rows * (self.longest + self.own)

    def cost(self) -> float:
        branches = len(self.groups) * self.branch * (_FETCH_COST + self.most / 2)
        return self.stem * (_FETCH_COST + self.rows / 2) + branches + self.scores / 2

    def joined(self, other: "_Shape") -> "_Shape":
        ours, theirs = self.groups[0][0].shared_slots, other.groups[0][0].shared_slots
        return _Shape(
            self.groups + other.groups,
            common_length(ours[: self.common], theirs),
            max(self.longest, other.longest),
            self.rows + other.rows,
            max(self.most, other.most),
            max(self.own, other.own),
        )


def _shapes(samples: Sequence[Sample], heads: int, kind: str) -> Iterator[_Shape]:
    """Join neighbours for as long as their padding costs less than a band of their own."""
    band = None
    for _, members in groupby(samples, _prompt_of):
        group = list(members)
        length, own = group[0].shared_length, max(sample.own_length for sample in group)
        fitting = max(1, min(BAND_ROWS[kind], MAX_SCORES[kind] // heads // (length + own)))
        size = -(-len(group) // -(-len(group) // fitting))
        for part in (group[first : first + size] for first in range(0, len(group), size)):
            own = max(sample.own_length for sample in part)
            alone = _Shape((part,), length, length, len(part), len(part), own)
            both = band and band.joined(alone)
            if (
                band
                and both
                and both.rows <= BAND_ROWS[kind]
                and both.scores * heads <= MAX_SCORES[kind]
                and both.cost() <= band.cost() + alone.cost() + _CALLS_COST[kind]
            ):
                band = both
                continue
            if band:
                yield band
            band = alone
    if band:
        yield band


class _Band:
    def __init__(self, shape: _Shape, query: Tensor) -> None:
        """`query` is `(kv_heads, rows, group, head_size)`."""
        self._device, self._kv_heads = query.device, query.shape[0]
        samples = [sample for group in shape.groups for sample in group]
        self._stem, self._branch, self._groups = shape.stem, shape.branch, len(shape.groups)
        self._shared = np.array([sample.shared_length for sample in samples])
        self._own = np.array([sample.own_length for sample in samples])
        table = np.zeros((len(samples), max(len(sample.pages) for sample in samples)), np.int64)
        for row, sample in enumerate(samples):
            table[row, : len(sample.pages)] = sample.pages
        self._pages = PageReader(
            table, self._own, query.shape, self._stem + self._branch, self._device
        )
        self._stem_rows = self._fetching(samples[0].shared_slots[: self._stem])
        # Padding repeats a real key: unwritten memory may hold NaN, which no mask removes.
        paths = [group[0].shared_slots for group in shape.groups]
        columns = np.arange(self._stem, self._stem + self._branch)
        filler = max(paths, key=len)
        padded = [(path if len(path) else filler).take(columns, mode="clip") for path in paths]
        self._branch_rows = self._fetching(np.concatenate(padded))

        # Branches are one batched product, so each gets as many rows as the fullest.
        counts = np.array([len(group) for group in shape.groups])
        self._to_grid = self._from_grid = None
        if counts.min() < shape.most:
            real = np.arange(shape.most) < counts[:, None]
            self._from_grid = self._tensor(np.flatnonzero(real))
            self._to_grid = self._tensor(np.cumsum(real) - 1)
        self._masks: dict[int | None, tuple[int, Tensor]] = {}

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def _fetching(self, slots: Ints) -> Tensor:
        return self._tensor(store_rows(slots, self._kv_heads))

    def _mask(self, window: int | None, like: Tensor) -> tuple[int, Tensor]:
        """The first column that needs one, and the additive mask from there on."""
        if window not in self._masks:
            first = 0 if window else self._stem
            in_store = np.arange(first, self._stem + self._branch)
            shared, newest = self._shared[:, None], (self._shared + self._own - 1)[:, None]
            positions = np.hstack(
                [np.where(in_store < shared, in_store, -1), shared + np.arange(self._pages.width)]
            )
            oldest = np.maximum(newest - window + 1, 0) if window else 0
            hidden = self._tensor((positions < oldest) | (positions > newest))[:, None]
            mask = like.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
            self._masks[window] = first, mask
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
        stored: Tensor,
        own: tuple[Tensor, Tensor],
        window: int | None,
        softcap: float | None,
        sinks: Tensor | None,
    ) -> Tensor:
        """`query` is scaled, and in the dtype for scores. The result has its shape."""
        kv_heads, rows, group, size = query.shape
        flat, parts = stored.view(-1, size), []
        if self._stem:
            stem = flat.index_select(0, self._stem_rows).view(2, kv_heads, -1, size)
            scores = onednn.scaled_product(query.flatten(1, 2), stem[0].to(query.dtype).mT, 1.0)
            parts.append(scores.view(kv_heads, rows, group, -1))
        if self._branch:
            branches = flat.index_select(0, self._branch_rows).view(2, -1, self._branch, size)
            parts.append(self._by_branch(query, branches[0].to(query.dtype).mT))
        scores = torch.cat([*parts, self._pages.scores(query, own[0])], -1)
        if softcap:
            scores.div_(softcap).tanh_().mul_(softcap)
        first, mask = self._mask(window, stored)
        scores[..., first:].add_(mask)
        kept = softmax_(scores, None if sinks is None else sinks.view(kv_heads, 1, group))
        weights = scores.to(stored.dtype)

        attended = self._pages.attended(weights, own[1])
        if self._branch:
            attended += self._by_branch(weights.narrow(-1, self._stem, self._branch), branches[1])
        if self._stem:
            on_stem = weights.flatten(1, 2)[..., : self._stem].contiguous()
            attended += onednn.scaled_product(on_stem, stem[1], 1.0).view_as(attended)
        return attended if kept is None else attended.mul_(kept)


class DecodePass:
    """One forward pass over `samples`, which are in band order and have a page for their token."""

    def __init__(
        self, samples: Sequence[Sample], store: KeyValueStore, pages: Pages, device: torch.device
    ) -> None:
        self.samples, self._store, self._pages = samples, store, pages
        columns = []
        for sample in samples:
            page, offset = divmod(sample.own_length - 1, PAGE)
            columns.append((sample.last_token, sample.length - 1, sample.pages[page], offset))
        self.tokens, self.positions, self._page, self._offset = (
            torch.tensor(columns).T.contiguous().to(device)
        )
        self._longest = max(sample.length for sample in samples)
        self._bands: list[_Band] = []
        self._sizes: list[int] = []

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
        by_head = (query.to(keys.dtype) * scaling).unflatten(1, (key.shape[1], -1)).transpose(0, 1)
        if not self._bands:
            shapes = list(_shapes(self.samples, query.shape[1], "cuda" if key.is_cuda else "cpu"))
            self._sizes = [shape.rows for shape in shapes]
            self._bands = list(map(_Band, shapes, by_head.split(self._sizes, 1)))
        window = window if window and window < self._longest else None
        stored = self._store.layers[layer]
        parts = [
            band.attend(part.contiguous(), stored, own, window, softcap, sinks).transpose(0, 1)
            for band, part in zip(self._bands, by_head.split(self._sizes, 1), strict=True)
        ]
        return torch.cat(parts).view(query.shape)
