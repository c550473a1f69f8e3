"""Before training: check the fast path against the untouched model, and fit a pass in memory."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from medschool.engine import memory, onednn, support
from medschool.engine.check import TOLERANCE
from medschool.engine.soft import soft_ids
from medschool.training import kernels
from medschool.training.examples import Example, Row
from medschool.training.footprint import Footprint
from medschool.training.passes import Layout, Passes
from medschool.training.trainee import Trainee
from medschool.training.weights import Weights

# How far a gradient may be from stock, as a share of its length. Rounding stays below these, and a
# gradient that misses the stem or a branch is off by far more.
_GRADIENT_TOLERANCE = {torch.float32: 0.01, torch.float16: 0.2, torch.bfloat16: 0.4}


class Fitted(NamedTuple):
    layout: Layout
    plain_reason: str | None
    recomputes: bool


def fit(
    trainee: Trainee,
    weights: Weights,
    examples: Sequence[Example],
    budget: int,
    recompute: bool,
) -> Fitted:
    """Changes the model in place. Raises `RefusedError` if the job needs more than `budget`."""
    model = trainee.model
    memory.keep_freed_memory()
    onednn.keep_fewer_kernels()
    stock = _Probe(trainee, weights, tree=False)
    longest = max(len(row.read) for example in examples for row in example.rows)
    packable = longest <= support.packable_length(model)
    probe, reason = stock, _obstacle(model, packable)
    if reason is None:
        changed = kernels.install(model)
        try:
            probe = _Probe(trainee, weights, tree=True)
            reason = probe.differs_from(stock, model.get_input_embeddings().weight.dtype)
        except Exception as error:
            if memory.is_out_of_memory(error):
                raise
            reason = f"the check at load failed ({type(error).__name__})"
        if reason:
            kernels.uninstall(changed)
    layers = [m for m in model.modules() if isinstance(m, GradientCheckpointingLayer)]
    kept = (stock if reason else probe).bytes_a_token
    footprint = Footprint(trainee, examples, kept, len(layers), tree=reason is None)
    layout, recomputes = footprint.layout_within(budget, recompute)
    for layer in layers if recomputes else ():
        vars(layer)["forward"] = partial(checkpoint, layer.forward, use_reentrant=False)
    if not packable:
        layout = replace(layout, pass_tokens=0)
    if trainee.adapter and getattr(trainee.adapter.active_peft_config, "target_parameters", None):
        layout = replace(layout, lanes=False)  # PEFT changes the module itself during such a pass
    return Fitted(layout, reason, recomputes)


def _obstacle(model: Any, packable: bool) -> str | None:
    if type(model.get_output_embeddings()) is not nn.Linear:
        return "its output head is not a plain linear layer"
    if not packable:
        return "it encodes positions otherwise in long examples"
    return support.obstacle(model)


class _Probe:
    """The loss and gradient of a small tree of random tokens, and the memory that it kept."""

    def __init__(self, trainee: Trainee, weights: Weights, *, tree: bool) -> None:
        vocabulary = min(len(trainee.model.get_input_embeddings().weight), 2000)
        tokens = np.random.default_rng(0).integers(vocabulary, size=(2, 16))
        tokens[1, :8] = tokens[0, :8]
        if trainee.trained == "prompt":
            tokens[:, 1] = soft_ids(1)
        examples = [Example((Row.of(row[:10], row[10:]),)) for row in tokens]
        self._gradient = weights.zeros()
        layout = Layout(tree, pass_tokens=64, stem_cost=-1)
        with closing(Passes(trainee.model, weights, layout)) as passes, _kept(trainee) as kept:
            found = passes.learn(examples, lambda logprobs, _: logprobs.mean(), self._gradient)
        self._logprobs = torch.cat([found[example] / example.targets for example in examples])
        self.bytes_a_token = sum(kept.values()) // passes.computed_tokens

    def differs_from(self, stock: "_Probe", dtype: torch.dtype) -> str | None:
        """Never, if the stock model gives no numbers either: the first step will say that."""
        if not (size := stock._gradient.norm()).isfinite():
            return None
        loss = (self._logprobs - stock._logprobs).abs().mean().item()
        gradient = (self._gradient.sub_(stock._gradient).norm() / size).item()
        if loss <= TOLERANCE[dtype] and gradient <= _GRADIENT_TOLERANCE[dtype]:
            return None
        return (
            f"the check at load differed from stock transformers by {loss:.2g} in loss and "
            f"{gradient:.0%} in gradient"
        )


@contextmanager
def _kept(trainee: Trainee) -> Iterator[dict[int, int]]:
    """The sizes, by address, of what autograd keeps beside the weights."""
    weights = {p.untyped_storage().data_ptr() for p in trainee.model.parameters()}
    sizes: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in weights:
            sizes[storage.data_ptr()] = storage.nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        yield sizes
