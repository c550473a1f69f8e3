"""The output head and its softmax, on target tokens only and a few at a time."""

from typing import Any

import torch
from torch import Tensor

from medschool.engine.onednn import product

# The float32 logits that exist at once.
CHUNK_VALUES = {"cpu": 1 << 22, "cuda": 1 << 27}


def target_logprobs(model: Any, states: Tensor, targets: Tensor) -> Tensor:
    """Float32 `(tokens,)` from the decoder's `(tokens, width)`, as the model's `forward` would."""
    config, head = model.config.get_text_config(), model.get_output_embeddings()
    scale = (getattr(config, "logit_scale", None) or 1) / getattr(config, "logits_scaling", 1)
    cap = getattr(config, "final_logit_softcapping", None)
    logprobs: Tensor = _TargetLogprobs.apply(  # type: ignore[no-untyped-call]
        states, head.weight, head.bias, targets, scale, cap, torch.is_grad_enabled()
    )
    return logprobs


class _TargetLogprobs(torch.autograd.Function):
    """A token's gradient is known up to one factor as soon as its softmax is. Under a frozen head
    it is carried back at once, so that nothing as long as the vocabulary is kept."""

    @staticmethod
    def forward(
        context: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        scale: float,
        cap: float | None,
        learning: bool,
    ) -> Tensor:
        rows = max(1, CHUNK_VALUES.get(states.device.type, CHUNK_VALUES["cpu"]) // len(weight))
        trained = any(context.needs_input_grad[1:3])
        width = len(weight) if trained else states.shape[1]
        slopes = states.new_empty(len(states) if learning else 0, width)
        logprobs = states.new_empty(len(states), dtype=torch.float32)
        for first in range(0, len(states), rows):
            part = slice(first, first + rows)
            logits = product(states[part], weight.T, bias=bias).float()
            if scale != 1:
                logits *= scale
            squashed = logits.div_(cap).tanh_() if cap else None
            if squashed is not None and cap:
                logits = squashed * cap
            wanted = targets[part, None]
            chosen = logits.gather(1, wanted)[:, 0] - logits.amax(-1)
            shares = torch.softmax(logits, -1, out=logits)
            logprobs[part] = chosen + shares.amax(-1).log()  # a small share would underflow
            if learning:
                shares.scatter_(1, wanted, shares.gather(1, wanted) - 1)
                if squashed is not None:
                    shares *= 1 - squashed.square_()
                slopes[part] = shares if trained else product(shares.to(weight.dtype), weight)
        context.save_for_backward(slopes, *((states, weight) if trained else ()))
        context.scale = scale
        return logprobs

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        slopes, *trained = context.saved_tensors
        factor = -context.scale * gradients[0][:, None]
        if not trained:
            return (slopes * factor).to(slopes.dtype), *[None] * 6
        states, weight = trained
        to_states = (product(slopes, weight) * factor).to(slopes.dtype)
        to_weight = product(slopes.T, (states * factor).to(slopes.dtype))
        to_bias = (factor.to(slopes.dtype).T @ slopes)[0] if context.needs_input_grad[2] else None
        return to_states, to_weight, to_bias, *[None] * 4
