"""The output head and its softmax, on target tokens only and a few at a time."""

from typing import Any

import torch
from torch import Tensor

from medschool.engine.onednn import product

# Of the logits that exist at once.
CHUNK_BYTES = {"cpu": 1 << 24, "cuda": 1 << 29}


def chunk_bytes(device: torch.device) -> int:
    return CHUNK_BYTES.get(device.type, CHUNK_BYTES["cpu"])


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
    """The softmax is taken over all tokens but the target, so that it can stay in half precision:
    one minus a rounded probability would be all error where the model is sure.

    A token's gradient is then known up to one factor. Under a frozen head it is carried back at
    once, so that nothing as long as the vocabulary is kept.
    """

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
        rows = max(1, chunk_bytes(states.device) // len(weight) // weight.itemsize)
        trained = learning and any(context.needs_input_grad[1:3])
        chunks = 1 if trained else -(-len(states) // rows)
        slopes, against = [], []
        for part, tokens in zip(states.chunk(chunks), targets.chunk(chunks), strict=True):
            # Not `scatter_`, which in half precision copies the whole tensor twice.
            wanted = torch.arange(len(tokens), device=tokens.device), tokens
            logits, bend = product(part, weight.T, bias=bias), None
            if scale != 1:
                logits *= scale
            if cap:
                bend = 1 - logits.div_(cap).tanh_().square()
                logits *= cap
            own = logits[wanted].float()
            logits[wanted] = -torch.inf
            best_other = logits.amax(-1).float()
            shares = torch.softmax(logits, -1, out=logits)
            against.append(best_other - shares.amax(-1).float().log() - own)
            if learning:
                shares[wanted] = -1
                shares = shares if bend is None else shares.mul_(bend)
                slopes.append(shares if trained else product(shares, weight))
        log_odds_against = torch.cat(against)
        context.save_for_backward(log_odds_against, states if trained else None, weight, *slopes)
        context.scale = scale
        return torch.nn.functional.logsigmoid(-log_odds_against)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        log_odds_against, states, weight, *slopes = context.saved_tensors
        factor = (-context.scale * gradients[0] * log_odds_against.sigmoid())[:, None]
        to_weight = to_bias = None
        if states is not None:
            (every,) = slopes
            to_weight = product(every.T, (states * factor).to(weight.dtype))
            if context.needs_input_grad[2]:
                to_bias = (factor.to(weight.dtype).T @ every)[0]
            slopes = [product(every, weight)]
        return (torch.cat(slopes) * factor).to(weight.dtype), to_weight, to_bias, *[None] * 4
