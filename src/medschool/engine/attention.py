"""The attention function that stock `transformers` models call in place of their own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface

from medschool.engine import varlen
from medschool.engine.bands import DecodePass
from medschool.engine.scheduler import Step
from medschool.engine.solo import SoloPass
from medschool.engine.store import KeyValueStore
from medschool.engine.tiles import Tile, attend_tiles, plan_tiles

IMPLEMENTATION = "medschool_tree"


class TreePass:
    """One forward pass's tensors. The first layer that needs an index plan makes it for all.

    A pass may run beside an `earlier` one whose keys it reads, as long as it stays behind it.
    """

    def __init__(
        self,
        step: Step,
        store: KeyValueStore,
        device: torch.device,
        layers: int,
        earlier: "TreePass | None",
    ) -> None:
        columns = [
            np.concatenate([s.tokens for s in step.segments]),
            np.concatenate([np.arange(s.start, len(s.path)) for s in step.segments]),
            np.concatenate([s.path[s.start :] for s in step.segments]),
        ]
        self.tokens, self.positions, self._slots = torch.from_numpy(np.stack(columns)).to(device)
        self.step, self._store, self._layers, self._earlier = step, store, layers, earlier
        self._longest_path = max(len(segment.path) for segment in step.segments)
        self._layers_stored = threading.Semaphore(0)
        self._tiles: dict[tuple[int | None, int, bool], list[Tile]] = {}
        self._sequences: varlen.Sequences | None = None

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
        stored = self._store.write(layer, self._slots, key, value)
        if self._earlier:
            self._earlier._layers_stored.acquire()
        self._layers_stored.release()
        query = query.to(stored.dtype)
        window = window if window and window < self._longest_path else None
        if not (window or softcap) and sinks is None and varlen.usable(query):
            if self._sequences is None:
                self._sequences = varlen.Sequences(self.step.segments, query.device)
            return self._sequences.attend(query, stored, scaling)

        # After the last layer only the rows that reach the output head matter.
        last = layer == self._layers - 1
        output = (query.new_zeros if last else query.new_empty)(query.shape)
        by_head, kv_heads = query.transpose(0, 1), key.shape[1]
        plan = (window, kv_heads, last)
        if plan not in self._tiles:
            rows = np.unique([w.row for w in self.step.wanted]) if last else np.arange(len(query))
            self._tiles[plan] = plan_tiles(self.step.segments, rows, window, by_head, kv_heads)
        tiles = self._tiles[plan]
        attend_tiles(
            tiles, by_head, self._store, layer, output.transpose(0, 1), scaling, softcap, sinks
        )
        return output

    def end(self) -> None:
        """Also after a failure, so that a later pass is not left waiting."""
        self._layers_stored.release(self._layers)


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    tree_pass: TreePass | DecodePass | SoloPass,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """`tree_pass` has no default, so a model that drops extra arguments fails the load check."""
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    scaling = query.shape[-1] ** -0.5 if scaling is None else scaling
    output = tree_pass.attend(
        module.layer_idx, query, key, value, scaling, sliding_window, softcap, s_aux
    )
    return output[None], None


AttentionInterface.register(IMPLEMENTATION, _attend)


@contextmanager
def tree_attention(model: Any) -> Iterator[None]:
    config = model.config.get_text_config()
    before = config._attn_implementation
    config._attn_implementation = IMPLEMENTATION
    try:
        yield
    finally:
        config._attn_implementation = before
