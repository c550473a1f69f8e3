"""The two ways to run a forward pass: packed on the prefix tree, or as a plain padded batch."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor

from medschool.engine import attention
from medschool.engine.head import hooks, read_logprobs
from medschool.engine.requests import Branch, Readout
from medschool.engine.scheduler import MAX_HEAD_ROWS, plan_step
from medschool.engine.store import KeyValueStore
from medschool.engine.tree import PrefixTree


@contextmanager
def attention_as(model: Any, implementation: str) -> Iterator[None]:
    config = model.config.get_text_config()
    before = config._attn_implementation
    config._attn_implementation = implementation
    try:
        yield
    finally:
        config._attn_implementation = before


class TreePath:
    """Computes each distinct prefix once, and keeps up to `capacity` tokens for later passes."""

    def __init__(self, model: Any, capacity: int) -> None:
        self._model = model
        self._tree = PrefixTree(capacity)
        self.store = KeyValueStore(capacity)
        self._last_layer = model.config.get_text_config().num_hidden_layers - 1
        blocks = [module.mlp for module in model.get_decoder().modules() if hasattr(module, "mlp")]
        self._last_block = blocks[-1] if len(blocks) == self._last_layer + 1 else None

    def run(self, waiting: Iterable[Branch], step_tokens: int) -> tuple[int, Readout, list[float]]:
        """Run one pass. After a failure the store is half written, and this object is spent."""
        step = plan_step(self._tree, waiting, step_tokens)
        if not step.size:
            return 0, step.readout, []
        tree_pass = attention.TreePass(step, self.store, self._model.device, self._last_layer)
        with (
            attention_as(self._model, attention.IMPLEMENTATION),
            self._narrow_last_block(step.readout, step.size),
        ):
            logprobs = read_logprobs(
                self._model,
                step.readout,
                input_ids=tree_pass.tokens[None],
                position_ids=tree_pass.positions[None],
                tree_pass=tree_pass,
            )
        return step.size, step.readout, logprobs

    def _narrow_last_block(self, readout: Readout, size: int) -> AbstractContextManager[None]:
        """Other tokens only supply keys and values, which the last layer has made by then."""
        if self._last_block is None:
            return nullcontext()
        rows = torch.tensor(list(readout.rows) or [0], device=self._model.device)

        def widen(_: Tensor, output: Any) -> Any:
            if isinstance(output, tuple):  # expert blocks also return their routing
                return (widen(_, output[0]), *output[1:])
            return output.new_zeros(1, size, output.shape[-1]).index_copy_(1, rows, output)

        return hooks(self._last_block, lambda hidden: hidden[:, rows], widen)


def run_plain(
    model: Any, waiting: Iterable[Branch], step_tokens: int
) -> tuple[int, Readout, list[float]]:
    """Run the first branch, and others of about its length, through the model's own attention.

    Padding goes on the right, where a causal model of any kind can't see it.
    """
    first, *others = waiting
    batch = [first]
    for branch in sorted(others, key=lambda other: abs(other.length - first.length)):
        lengths = [member.length for member in (*batch, branch)]
        wanted = sum(len(member.targets) for member in (*batch, branch))
        if max(lengths) * len(lengths) > step_tokens or wanted > MAX_HEAD_ROWS:
            break
        batch.append(branch)
    width = max(branch.length for branch in batch)
    tokens = torch.zeros(len(batch), width, dtype=torch.long)
    readout = Readout()
    for number, branch in enumerate(batch):
        tokens[number, : branch.length] = torch.from_numpy(branch.tokens())
        for position in range(branch.next_wanted, branch.length):
            readout.want(branch, position, number * width + position)
    logprobs = read_logprobs(model, readout, input_ids=tokens.to(model.device))
    return sum(branch.length for branch in batch), readout, logprobs
