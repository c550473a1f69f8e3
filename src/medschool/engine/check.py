"""The check at load: a small tree must give what the stock model gives for each branch alone."""

from typing import Any

import torch

from medschool.engine.head import Head
from medschool.engine.lanes import Lanes
from medschool.engine.paths import TreePath
from medschool.engine.requests import Request, deliver

# Mean difference in log-probability. Rounding stays well below these; a tree that leaks between
# branches or ignores a feature of the model is off by 0.4 or more.
TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.1, torch.bfloat16: 0.25}
_PROMPT, _BRANCH = 8, 8


class ParityCheck:
    def __init__(self, model: Any) -> None:
        """Take the reference now, before anything about the model is changed."""
        self._model = model
        vocabulary = min(model.get_input_embeddings().weight.shape[0], 2000)
        generator = torch.Generator().manual_seed(0)
        tokens = torch.randint(vocabulary, (3, _PROMPT + _BRANCH), generator=generator)
        tokens[:, :_PROMPT] = tokens[0, :_PROMPT].clone()
        self._tokens = tokens.tolist()
        logits = model(input_ids=tokens.to(model.device), use_cache=False).logits.cpu()
        logprobs = logits[:, _PROMPT - 1 : -1].float().log_softmax(-1)
        self._expected = logprobs.gather(2, tokens[:, _PROMPT:, None]).flatten()
        self.bytes_per_token = 0

    def obstacle(self, head: Head, lanes: Lanes) -> str | None:
        """Why the tree must not be used, if so. Also measures `bytes_per_token` of the store."""
        requests = [
            Request(row[:position], [[row[position]]])
            for row in self._tokens
            for position in range(len(row) - 1, _PROMPT - 1, -1)
        ]
        branches = [request.branches[0] for request in requests]
        path = TreePath(head, lanes, capacity=64)
        # Short steps, so that prefixes are read both from the same step and from the store.
        while waiting := [branch for branch in branches if not branch.finished]:
            _, wanted, logprobs = path.run(waiting, step_tokens=24)
            deliver(wanted, logprobs)
        if path.store.layers != self._model.config.get_text_config().num_hidden_layers:
            return "some of its layers don't use the attention interface"
        self.bytes_per_token = path.store.bytes // path.store.capacity
        actual = torch.tensor([request.future.result()[0] for request in requests])
        difference = (actual.view(3, -1).flip(1).flatten() - self._expected).abs().mean().item()
        if not difference <= TOLERANCE[self._model.dtype]:
            return f"the check at load differed from stock transformers by {difference:.2g}"
        return None
