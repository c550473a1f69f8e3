"""Two ways to a pass's log-probabilities: packed on the prefix tree, or plain for any model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from medschool.engine.scheduler import Segment
from medschool.training.attention import TrainingPass
from medschool.training.examples import Row, Tokens, pack
from medschool.training.head import target_logprobs

Stem = Mapping[int, Tensor]
"""Each layer's keys and values for the tokens that all rows begin with."""


def read_stem(model: Any, tokens: Tokens) -> Stem:
    positions = np.arange(len(tokens))
    attention = TrainingPass([Segment(tokens.astype(np.int64), positions)], None)
    _decode(model, tokens, positions, attention)
    return attention.kept


def read_packed(model: Any, rows: Sequence[Row], stem: Stem) -> tuple[Tensor, int]:
    """Each row's summed log-probability of its targets, and the tokens that were computed."""
    packed = pack(rows, len(stem[0]) if stem else 0)
    states = _decode(model, packed.tokens, packed.positions, TrainingPass(packed.segments, stem))
    predicting, targets = _on(model, packed.predicting), _on(model, packed.targets)
    logprobs = target_logprobs(model, states.index_select(0, predicting), targets)
    return torch.stack([part.sum() for part in logprobs.split(packed.counts)]), len(states)


def read_plain(model: Any, rows: Sequence[Row]) -> tuple[Tensor, int]:
    """Through the model's own `forward`, padded on the right, where no causal model can see it."""
    tokens = pad_sequence([_on(model, row.read) for row in rows], batch_first=True)
    sums = []
    for row, logits in zip(rows, model(input_ids=tokens, use_cache=False).logits, strict=True):
        logprobs = logits[_on(model, row.targets - 1)].float().log_softmax(-1)
        sums.append(logprobs.gather(1, _on(model, row.tokens[row.targets])[:, None]).sum())
    return torch.stack(sums), tokens.numel()


def _decode(model: Any, tokens: Tokens, positions: Tokens, attention: TrainingPass) -> Tensor:
    states: Tensor = model.get_decoder()(
        input_ids=_on(model, tokens)[None],
        position_ids=_on(model, positions)[None],
        tree_pass=attention,
        use_cache=False,
    ).last_hidden_state
    return states[0]


def _on(model: Any, values: Tokens) -> Tensor:
    return torch.from_numpy(values).to(model.device, torch.int64)
