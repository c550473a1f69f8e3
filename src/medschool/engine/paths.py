"""The two ways to run a step: packed on the prefix tree, or as a plain padded batch."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import torch

from medschool.engine.attention import IMPLEMENTATION, TreePass
from medschool.engine.head import Head
from medschool.engine.lanes import Lanes
from medschool.engine.requests import Branch, Wanted, wanted_at
from medschool.engine.scheduler import max_head_rows, plan_step
from medschool.engine.store import KeyValueStore
from medschool.engine.tree import PrefixTree

Outcome = tuple[int, list[Wanted], list[float]]
"""How many tokens were computed, what was wanted of them, and those log-probabilities."""


@contextmanager
def _tree_attention(model: Any) -> Iterator[None]:
    config = model.config.get_text_config()
    before = config._attn_implementation
    config._attn_implementation = IMPLEMENTATION
    try:
        yield
    finally:
        config._attn_implementation = before


class TreePath:
    """Computes each distinct prefix once, and keeps up to `capacity` tokens for later steps."""

    def __init__(self, head: Head, lanes: Lanes, capacity: int) -> None:
        self._head, self._lanes = head, lanes
        self._tree = PrefixTree(capacity)
        self.store = KeyValueStore(capacity)

    def run(self, waiting: Iterable[Branch], step_tokens: int) -> Outcome:
        """Run one step. After a failure the store is half written, and this object is spent."""
        step = plan_step(self._tree, waiting, step_tokens)
        model, count = self._head.model, self._lanes.count_for(step.size)
        layers = model.config.get_text_config().num_hidden_layers
        passes: list[TreePass] = []
        for first, end in pairwise(step.size * n // count for n in range(count + 1)):
            earlier = passes[-1] if passes else None
            passes.append(
                TreePass(step.rows(first, end), self.store, model.device, layers, earlier)
            )
        with _tree_attention(model):
            logprobs = self._lanes.run([partial(self._forward, tree_pass) for tree_pass in passes])
        wanted = [item for tree_pass in passes for item in tree_pass.step.wanted]
        return step.size, wanted, [value for values in logprobs for value in values]

    def _forward(self, tree_pass: TreePass) -> list[float]:
        try:
            return self._head.read(
                tree_pass.step.wanted,
                input_ids=tree_pass.tokens[None],
                position_ids=tree_pass.positions[None],
                tree_pass=tree_pass,
            )
        finally:
            tree_pass.end()


def run_plain(head: Head, waiting: Iterable[Branch], step_tokens: int) -> Outcome:
    """Run the first branch, and others of about its length, through the model's own attention.

    Padding goes on the right, where a causal model of any kind can't see it.
    """
    first, *others = waiting
    batch, width, head_rows = [first], first.length, len(first.targets)
    for branch in sorted(others, key=lambda other: abs(other.length - first.length)):
        head_rows += len(branch.targets)
        if max(width, branch.length) * (len(batch) + 1) > step_tokens or head_rows > max_head_rows(
            step_tokens
        ):
            break
        batch.append(branch)
        width = max(width, branch.length)
    tokens = torch.zeros(len(batch), width, dtype=torch.long)
    wanted = []
    for number, branch in enumerate(batch):
        tokens[number, : branch.length] = torch.from_numpy(branch.tokens())
        for position in range(branch.next_wanted, branch.length):
            wanted += wanted_at(branch, position, number * width + position)
    logprobs = head.read(wanted, input_ids=tokens.to(head.model.device))
    return sum(branch.length for branch in batch), wanted, logprobs
