"""The checks before use: a small tree must give what the stock model gives each branch alone."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from medschool.engine import memory
from medschool.engine.batch import Batch
from medschool.engine.head import Head
from medschool.engine.lanes import Lanes
from medschool.engine.paths import TreePath
from medschool.engine.requests import Request, deliver
from medschool.engine.samples import Decoding, Sample
from medschool.engine.store import KeyValueStore

# Mean difference in log-probability. Rounding stays well below these; a tree that leaks between
# branches or ignores a feature of the model is off by 0.4 or more.
TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.1, torch.bfloat16: 0.25}
_PROMPT, _BRANCH = 8, 8
_SAMPLED_PROMPT = 38


class ParityCheck:
    def __init__(self, model: Any) -> None:
        """Take the reference now, before anything about the model is changed."""
        self._model = model
        tokens = random_tokens(model, 3, _PROMPT + _BRANCH)
        tokens[:, :_PROMPT] = tokens[0, :_PROMPT].clone()
        self._tokens = tokens.tolist()
        logits = model(input_ids=tokens.to(model.device), use_cache=False).logits.cpu()
        logprobs = logits[:, _PROMPT - 1 : -1].float().log_softmax(-1)
        self._expected = logprobs.gather(2, tokens[:, _PROMPT:, None]).flatten()

    def obstacle(self, head: Head, lanes: Lanes, store: KeyValueStore) -> str | None:
        """Why the tree must not be used, if so. Also gives `store` its layout."""
        requests = [
            Request(row[:position], [[row[position]]])
            for row in self._tokens
            for position in range(len(row) - 1, _PROMPT - 1, -1)
        ]
        branches = [request.branches[0] for request in requests]
        path = TreePath(head, lanes, store, store.capacity)
        # Short steps, so that prefixes are read both from the same step and from the store.
        while waiting := [branch for branch in branches if not branch.finished]:
            path.begin_step((), 0)
            outcome = path.run(waiting, step_tokens=24)
            deliver(outcome.wanted, outcome.odds)
        if len(store.layers) != self._model.config.get_text_config().num_hidden_layers:
            return "some of its layers don't use the attention interface"
        actual = torch.tensor([request.future.result()[0] for request in requests])
        difference = actual.view(3, -1).flip(1).flatten() - self._expected
        return _too_far("at load", difference, self._model.dtype)


def sampling_obstacle(head: Head, lanes: Lanes, layout: KeyValueStore) -> str | None:
    """Why samples must not run on the tree, if so. They get a stem, branches and own pages."""
    model = head.model
    seen: dict[Sample, Tensor] = {}
    tokens = random_tokens(model, 2, _SAMPLED_PROMPT + 1)
    tokens[1, :-4] = tokens[0, :-4]
    prompts = [row[:-1].numpy() for row in tokens]
    samples = [Sample(prompts[row], Decoding(9), 0, None, None, alone=False) for row in (0, 0, 1)]

    def note(logits: Tensor, rows: Sequence[Sample]) -> list[int]:
        seen.update(zip(rows, logits.float().log_softmax(-1).cpu(), strict=True))
        return [int(tokens[0, -1])] * len(rows)

    try:
        path = TreePath(head, lanes, layout.emptied(), limit=64)
        batch = Batch(path, len(samples), deque(samples), budget=0)
        fills = batch.admit(8, _SAMPLED_PROMPT)
        path.begin_step((), path.limit)
        batch.start(path.run(fills, 64).stored)
        for _ in range(2):
            batch.add(batch.write_tokens(None, 64, note))
        actual = torch.stack([seen[sample] for sample in samples])
    except Exception as error:
        if memory.is_out_of_memory(error):
            raise
        return f"the check of sampling failed ({type(error).__name__}: {error})"
    tokens[:, -1] = tokens[0, -1]
    logits = model(input_ids=tokens.to(model.device), use_cache=False).logits[[0, 0, 1], -1]
    return _too_far("of sampling", actual - logits.float().log_softmax(-1).cpu(), model.dtype)


def random_tokens(model: Any, rows: int, length: int) -> Tensor:
    vocabulary = min(model.get_input_embeddings().weight.shape[0], 2000)
    return torch.randint(vocabulary, (rows, length), generator=torch.Generator().manual_seed(0))


def _too_far(which: str, differences: Tensor, dtype: torch.dtype) -> str | None:
    mean = differences.abs().mean().item()
    if mean <= TOLERANCE[dtype]:
        return None
    return f"the check {which} differed from stock transformers by {mean:.2g}"
