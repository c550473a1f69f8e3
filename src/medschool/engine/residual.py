"""A float32 residual stream for half-precision models. The matrix products keep their dtype.

Every layer adds to one running sum, and rounding that sum twice a layer is the largest error of a
bfloat16 pass. Keeping it in float32 removes about a third of the error in option scores.
"""

from typing import Any

import torch
from torch import Tensor, nn

# In these families every block reads the stream through a norm with the formula below.
_FAMILIES = frozenset(
    {"granite", "llama", "mistral", "mixtral", "phi3", "qwen2", "qwen3", "qwen3_moe", "smollm3"}
)


class NarrowingNorm(nn.Module):
    """RMS normalisation that reads float32 and rounds once, to the dtype of the next product."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.weight = norm.weight
        self._wide_weight: Tensor = norm.weight.data.float()
        self._epsilon: float = norm.variance_epsilon
        self._floor = self._wide_weight.new_tensor(self._epsilon)  # a number is slower to add
        self._dtype: torch.dtype = norm.weight.dtype

    def forward(self, states: Tensor) -> Tensor:
        size = states.shape[-1]
        if states.is_cuda:
            normed = nn.functional.rms_norm(states, (size,), self._wide_weight, self._epsilon)
        else:  # the CPU has no fused kernel, and this form makes the fewest passes over memory
            length = torch.linalg.vector_norm(states, dim=-1, keepdim=True)
            scale = torch.addcmul(self._floor, length, length, value=1 / size).rsqrt_()
            normed = (states * scale).mul_(self._wide_weight)
        return normed if self._dtype == torch.float32 else normed.to(self._dtype)


def widen_residual(model: Any) -> None:
    """Change the model in place, if its family allows it. In float32 the norms are just quicker."""
    if model.config.model_type not in _FAMILIES:
        return
    dtype, decoder = model.dtype, model.get_decoder()
    names = "input_layernorm", "post_attention_layernorm"
    places = [(decoder, "norm"), *((layer, name) for layer in decoder.layers for name in names)]
    if not all(type(getattr(*place)).__name__.endswith("RMSNorm") for place in places):
        return  # an adapter has its own copies, and switches between them
    for parent, name in places:
        setattr(parent, name, NarrowingNorm(getattr(parent, name)))
    if dtype == torch.float32:
        return
    decoder.embed_tokens.register_forward_hook(lambda _, __, embedded: embedded.float())
    decoder.rotary_emb.register_forward_hook(
        lambda _, __, waves: tuple(wave.to(dtype) for wave in waves)
    )
