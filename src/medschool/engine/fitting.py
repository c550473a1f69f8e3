"""Loading a model and making it fast, or finding that it must stay as it is."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from medschool.engine import memory, onednn, support
from medschool.engine.check import ParityCheck
from medschool.engine.fusing import fuse_attention, narrow_weights
from medschool.engine.head import Head
from medschool.engine.lanes import Lanes
from medschool.engine.residual import widen_residual
from medschool.engine.store import KeyValueStore


@dataclass(frozen=True)
class Fitted:
    head: Head
    lanes: Lanes
    plain_reason: str | None
    layout: KeyValueStore
    """The small store of the check at load, which shows what a token takes."""


def load_fitted(load: Callable[[], Any]) -> Fitted:
    memory.keep_freed_memory()
    head = Head(load().eval())
    lanes, layout = Lanes(head.model.device), KeyValueStore(64)
    reason = support.obstacle(head.model)
    if reason is None and (reason := _fit_to_tree(head, lanes, layout)):
        # A change to the model may be the cause, so none is kept.
        del head
        gc.collect()
        head = Head(load().eval())
    return Fitted(head, lanes, reason, layout)


def speed_up(model: Any, *, for_passes: bool = False) -> None:
    """In place, for a model in which `support` finds no obstacle.

    `for_passes` adds what pays only in the engine's own passes.
    """
    widen_residual(model)
    if model.device.type != "cpu":
        return
    decoder = model.get_decoder()
    if for_passes:
        fuse_attention(decoder)
        narrow_weights(decoder)
    if onednn.available(model.dtype):
        onednn.pack_weights(decoder)


@torch.inference_mode()
def _fit_to_tree(head: Head, lanes: Lanes, store: KeyValueStore) -> str | None:
    """Speed the model up, and say why it can't use the tree if it then fails the check."""
    model = head.model
    check = ParityCheck(model)
    try:
        speed_up(model, for_passes=True)
        head.narrow_last_block()
        return check.obstacle(head, lanes, store)
    except Exception as error:
        if memory.is_out_of_memory(error):
            raise
        return f"the check at load failed ({type(error).__name__}: {error})"
