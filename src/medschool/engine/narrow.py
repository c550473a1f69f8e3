"""Float32 products over weights that are held in 16 bits, as their checkpoint had them.

A step of a few samples waits for its weights to come from memory, so half the bytes take half the
time. FBGEMM, which ships inside PyTorch, widens them again in registers. This is not quantising: a
layer is left alone unless float16 holds it as closely as float32 rounds.
"""

from functools import cache

import torch
from torch import Tensor, nn

# Only the few bfloat16 weights below 8e-6 change at all, each by 3e-8 or less.
_ROUNDING = 2.0**-24


class NarrowLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        bias = None if linear.bias is None else linear.bias.data
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.data, bias)
        self._product = torch.ops.quantized.linear_dynamic_fp16

    def forward(self, states: Tensor) -> Tensor:
        # Asking the packed weight whether it overrides torch takes longer than a small product.
        with torch._C.DisableTorchFunction():
            output: Tensor = self._product(states, self._packed)
        return output


def loses_nothing(linear: nn.Linear) -> bool:
    weight = linear.weight.data
    if weight.dtype != torch.float32 or not weight.is_cpu or not _available():
        return False
    return all(
        # In pieces, so that a large output head is not copied whole.
        torch.dist(rows, rows.half().float()) <= _ROUNDING * torch.linalg.vector_norm(rows)
        for rows in weight.split(1024)
    )


@cache
def _available() -> bool:
    """These operators are private and depend on the processor, so they are tried, not assumed."""
    try:
        linear = nn.utils.skip_init(nn.Linear, 32, 16, bias=False, dtype=torch.float32)
        linear.weight.data = torch.linspace(-1, 1, 16 * 32).half().float().view(16, 32)
        states = torch.linspace(-1, 1, 3 * 32).view(1, 3, 32)
        # So close that an engine which rounded the states to 16 bits would fail.
        return torch.allclose(NarrowLinear(linear)(states), linear(states), rtol=1e-6, atol=2e-6)
    except (AttributeError, RuntimeError):
        return False
