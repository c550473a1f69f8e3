"""How much memory training needs beyond the model, and the fastest layout that fits a budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from medschool.engine import memory
from medschool.errors import RefusedError
from medschool.training.examples import Example, shared_stem
from medschool.training.head import chunk_bytes
from medschool.training.passes import Layout
from medschool.training.trainee import Trainee

# Larger passes gain next to nothing.
PASS_TOKENS = {"cpu": 1024, "cuda": 16384}
_LEAST_PASS_TOKENS = 128
# Each lane sums a gradient of its own, which for more parameters costs more than lanes gain.
_MOST_PARAMETERS_IN_LANES = 50_000_000
# Temporaries, and what the allocator can't reuse.
_SLACK = 1.3


def optimizer_bytes(trainee: Trainee) -> int:
    """Float32 weights, their gradient and AdamW's two moments, and one pass's own gradient."""
    needed = 0
    for parameter, dtype in zip(trainee.parameters, trainee.dtypes, strict=True):
        needed += parameter.numel() * (12 + dtype.itemsize + 4 * (dtype != torch.float32))
    return needed


def no_room(trainee: Trainee, needed: int, budget: int, longest: int | None = None) -> RefusedError:
    changes = ["use `tune lora` or --train lora"] if trainee.trained == "full" else []
    if longest and optimizer_bytes(trainee) < budget:
        changes.append(f"set --max-length below the longest example's {longest:,} tokens")
    if trainee.model.dtype == torch.float32:
        changes.append("use --dtype bfloat16")
    return RefusedError(
        f"This tuning needs about {needed / 1e9:.2g} GB beside the model's weights, and "
        f"{budget / 1e9:.2g} GB is available. Free some memory or raise --memory; or "
        f"{''.join(f'{change}, or ' for change in changes)}choose a smaller model. "
        "--batch-size makes no difference, as a batch is run in parts."
    )


@dataclass(frozen=True)
class Footprint:
    trainee: Trainee
    examples: Sequence[Example]
    kept_a_token: int
    """Bytes from the forward pass that the backward pass needs, as measured."""
    layers: int
    tree: bool

    def layout_within(self, budget: int, recompute: bool) -> tuple[Layout, bool]:
        """Also whether layers must be computed again for the backward pass, instead of kept."""
        device = self.trainee.model.device.type
        parameters = sum(parameter.numel() for parameter in self.trainee.parameters)
        small = parameters <= _MOST_PARAMETERS_IN_LANES
        best = PASS_TOKENS.get(device, PASS_TOKENS["cpu"])
        layouts = [Layout(self.tree, best, lanes=self.tree and small and device == "cpu")]
        while best >= _LEAST_PASS_TOKENS:
            layouts.append(Layout(self.tree, best))
            best //= 2
        for recomputes in sorted({recompute, True}) if self.layers else [False]:
            for layout in layouts:
                if (needed := self.bytes(layout, recomputes)) <= budget:
                    return layout, recomputes
        widest = max(len(row.tokens) for example in self.examples for row in example.rows)
        raise no_room(self.trainee, needed, budget, widest)

    def bytes(self, layout: Layout, recomputes: bool) -> int:
        model = self.trainee.model
        config, size = model.config.get_text_config(), model.dtype.itemsize
        a_token = self.kept_a_token
        if recomputes:  # each layer's input, a stem's keys and values, and one layer in full
            a_token //= self.layers
            a_token += self.layers * config.hidden_size * size
        a_token += (self.trainee.trained == "full") * config.vocab_size * size
        a_token += memory.working_bytes_per_token(model)
        if not self.tree:  # whole logits, and attention weights that may be kept whole
            heads = getattr(config, "num_attention_heads", 0) or 0
            a_token += 16 * config.vocab_size
            a_token += 4 * heads * self._longest * (1 if recomputes else self.layers)
        lanes = 2 if layout.lanes else 1
        tokens = self._stem + lanes * max(layout.pass_tokens // lanes, self._longest - self._stem)
        # The stem's keys and values have a copy and a float32 gradient in each lane.
        stem = self._stem * lanes * 4 * memory.cached_bytes_per_token(model)
        head = lanes * 3 * chunk_bytes(model.device)
        second = (lanes - 1) * 6 * sum(p.numel() for p in self.trainee.parameters)
        return optimizer_bytes(self.trainee) + second + stem + head + int(_SLACK * tokens * a_token)

    @cached_property
    def _longest(self) -> int:
        if self.tree:
            return max(example.size for example in self.examples)
        return max(len(e.rows) * max(len(row.read) for row in e.rows) for e in self.examples)

    @cached_property
    def _stem(self) -> int:
        return len(shared_stem(self.examples)) if self.tree else 0
