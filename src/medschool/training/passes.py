"""A batch's log-probabilities and gradient, in passes that fit in memory.

What all rows begin with is computed once and its graph is kept. Each pass reads its keys and values
and adds to their gradient, which goes back through that graph at the end.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial, reduce
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

from medschool.engine.attention import tree_attention
from medschool.engine.lanes import Lanes
from medschool.training import readers
from medschool.training.examples import Example, Tokens, deal, families, fill_passes, shared_stem
from medschool.training.weights import Weights

# Lanes are about an eighth faster, which is lost if one has much more than its share.
_MOST_UNEVEN = 1.15

LossOf = Callable[[Tensor, Sequence[Example]], Tensor]
"""The loss of some examples, from the summed log-probabilities of their rows."""
Logprobs = dict[Example, Tensor]


@dataclass(frozen=True)
class Layout:
    tree: bool
    pass_tokens: int
    lanes: bool = False
    stem_cost: int = 128
    """The tokens that a stem must save, as its own pass reads all the weights again."""


class Passes:
    def __init__(self, model: Any, weights: Weights, layout: Layout) -> None:
        self._model, self._weights, self.layout = model, weights, layout
        self._lanes = Lanes(model.device)
        self._closed = False
        self.computed_tokens = 0

    def close(self) -> None:
        self._closed = True  # after Ctrl-C a lane is still at work
        self._lanes.close()

    def measure(self, examples: Sequence[Example]) -> Logprobs:
        """Each example's rows' summed log-probabilities of their targets."""
        return self._run(examples, None, None)

    def learn(self, examples: Sequence[Example], loss_of: LossOf, gradient: Tensor) -> Logprobs:
        """The same, and add the gradient of the loss to a vector like the weights' `master`."""
        return self._run(examples, loss_of, gradient)

    def _run(
        self, examples: Sequence[Example], loss_of: LossOf | None, gradient: Tensor | None
    ) -> Logprobs:
        if not examples:
            return {}
        found: Logprobs = {}
        for family in families(examples, self.layout.stem_cost) if self.layout.tree else [examples]:
            found |= self._run_family(family, loss_of, gradient)
        return found

    def _run_family(
        self, examples: Sequence[Example], loss_of: LossOf | None, gradient: Tensor | None
    ) -> Logprobs:
        shared, hands = self._plan(examples)
        attention = tree_attention(self._model) if self.layout.tree else nullcontext()
        with attention, torch.set_grad_enabled(loss_of is not None):
            stem = readers.read_stem(self._model, shared) if len(shared) else {}
            leaves = {n: kv.detach().requires_grad_(kv.requires_grad) for n, kv in stem.items()}
            # Each lane has sums of its own, so that the order of additions never varies.
            totals = [gradient]
            totals += [None if gradient is None else self._weights.zeros() for _ in hands[1:]]
            jobs = [
                partial(self._run_lane, passes, leaves, loss_of, total)
                for passes, total in zip(hands, totals, strict=True)
            ]
            logprobs, to_leaves, computed = zip(*self._lanes.run(jobs), strict=True)
            if gradient is not None:
                for total in filter(torch.is_tensor, totals[1:]):
                    gradient += total
                if trained := [kv for kv in stem.values() if kv.requires_grad]:
                    incoming = [
                        reduce(Tensor.add_, parts) for parts in zip(*to_leaves, strict=True)
                    ]
                    self._add_gradients(trained, incoming, self._weights.parts(gradient), [])
        self.computed_tokens += len(shared) + sum(computed)
        return {example: values for part in logprobs for example, values in part.items()}

    def _plan(self, examples: Sequence[Example]) -> tuple[Tokens, list[list[list[Example]]]]:
        """The stem, and each lane's passes."""
        shared = shared_stem(examples)
        if not self.layout.tree:
            return shared[:0], [_padded_passes(examples, self.layout.pass_tokens)]
        stemless = self._deal(examples, 0)
        if len(shared) * (sum(map(len, stemless)) - 1) <= self.layout.stem_cost:
            return shared[:0], stemless
        return shared, self._deal(examples, len(shared))

    def _deal(self, examples: Sequence[Example], stem: int) -> list[list[list[Example]]]:
        sizes = [example.size - stem for example in examples]
        hands = deal(sizes, self._lanes.count_for(sum(sizes)) if self.layout.lanes else 1)
        most = max(sum(sizes[index] for index in hand) for hand in hands)
        if most * len(hands) > _MOST_UNEVEN * sum(sizes):
            hands = deal(sizes, 1)
        limit = self.layout.pass_tokens // len(hands)
        return [fill_passes([examples[index] for index in hand], stem, limit) for hand in hands]

    def _run_lane(
        self,
        passes: Sequence[Sequence[Example]],
        stem: readers.Stem,
        loss_of: LossOf | None,
        gradient: Tensor | None,
    ) -> tuple[Logprobs, list[Tensor], int]:
        leaves = [kv for kv in stem.values() if kv.requires_grad]
        to_leaves = [torch.zeros_like(kv, dtype=torch.float32) for kv in leaves]
        sums = [] if gradient is None else [*self._weights.parts(gradient), *to_leaves]
        found: Logprobs = {}
        computed = 0
        for examples in takewhile(lambda _: not self._closed, passes):
            rows = [row for example in examples for row in example.rows]
            with torch.set_grad_enabled(loss_of is not None):
                if self.layout.tree:
                    logprobs, size = readers.read_packed(self._model, rows, stem)
                else:
                    logprobs, size = readers.read_plain(self._model, rows)
                if loss_of is not None:
                    self._add_gradients([loss_of(logprobs, examples)], None, sums, leaves)
            parts = logprobs.detach().cpu().split([len(example.rows) for example in examples])
            found.update(zip(examples, parts, strict=True))
            computed += size
        return found, to_leaves, computed

    def _add_gradients(
        self,
        outputs: Sequence[Tensor],
        incoming: Sequence[Any] | None,
        sums: Sequence[Tensor],
        leaves: Sequence[Tensor],
    ) -> None:
        inputs = [*self._weights.parameters, *leaves]
        parts = torch.autograd.grad(outputs, inputs, incoming, allow_unused=True)
        for total, part in zip(sums, parts, strict=True):
            if part is not None:
                total += part


def _padded_passes(examples: Sequence[Example], limit: int) -> list[list[Example]]:
    """Examples of like length go together."""

    def width(example: Example) -> int:
        return max(len(row.read) for row in example.rows)

    passes: list[list[Example]] = []
    rows = 0
    for example in sorted(examples, key=width):
        rows += len(example.rows)
        if not passes or rows * width(example) > limit:
            passes.append([])
            rows = len(example.rows)
        passes[-1].append(example)
    return passes
