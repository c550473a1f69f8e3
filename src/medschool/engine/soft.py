"""A soft prompt as token ids, so that trees, stores and batches need not know of it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from medschool.errors import InputError

# Far above any vocabulary, and still within 32 bits.
_FIRST_ID = 2**30

Table = Callable[[], Tensor | None]
"""Gives the soft prompt in use, `(soft tokens, embedding width)`, if there is one."""


def soft_ids(count: int) -> list[int]:
    return list(range(_FIRST_ID, _FIRST_ID + count))


def splice_soft_prompt(model: Any, table: Table) -> None:
    """Make the model read `soft_ids` as the rows of `table()`. Attach any LoRA first.

    As in PEFT, the rows stand for the embedding module's output: they miss the scaling inside
    Gemma's module, and get what Granite and BLOOM apply after theirs.
    """
    if getattr(model.config.get_text_config(), "hidden_size_per_layer_input", None):
        raise InputError(
            "This model looks up each token again in every layer, so it can't read a soft prompt. "
            "Use LoRA."
        )
    embedding = model.get_input_embeddings()
    embedding.forward = partial(_embed, embedding.forward, table)


def _embed(words: Callable[[Tensor], Tensor], table: Table, ids: Tensor) -> Tensor:
    if (rows := table()) is None:
        return words(ids)
    # No branch on the ids: reading them would make the host wait for a GPU.
    soft = ids >= _FIRST_ID
    embedded = words(ids.masked_fill(soft, 0))
    learned = torch.nn.functional.embedding((ids - _FIRST_ID).clamp(min=0), rows)
    return torch.where(soft[..., None], learned.to(embedded.dtype), embedded)
