"""The same matrix products, faster on CPU, through the oneDNN that ships inside PyTorch."""

import os
from functools import cache

import torch
from torch import Tensor, nn

# Tells oneDNN which layout to pack for. Any number of rows works afterwards.
_TYPICAL_ROWS = 1024
# With fewer multiplications, compiling a kernel for a new shape costs more than it saves.
_LEAST_PRODUCT = 1 << 22
# These classes compute exactly `down_proj(act_fn(gate_proj(x)) * up_proj(x))`.
_GATED_BLOCKS = {
    f"{family}MLP"
    for family in (
        "Llama",
        "Mistral",
        "Qwen2",
        "Qwen3",
        "Olmo",
        "Olmo2",
        "Olmo3",
        "Granite",
        "Cohere",
        "SmolLM3",
    )
}


class PackedLinear(nn.Module):
    """A linear layer whose weight is stored in the order that the kernel reads it."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.data, _TYPICAL_ROWS)
        self.bias = linear.bias

    def forward(self, states: Tensor, activation: str = "none") -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            states, self.weight, self.bias, activation, [], ""
        )
        return output

    def times(self, states: Tensor, factor: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise.binary(
            states, factor, self.weight, self.bias, "mul"
        )
        return output


class FusedGatedBlock(nn.Module):
    """A gated feed-forward block whose activation and product happen inside the matrix kernels."""

    def __init__(self, gate: PackedLinear, up: PackedLinear, down: PackedLinear) -> None:
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = gate, up, down

    def forward(self, states: Tensor) -> Tensor:
        output: Tensor = self.down_proj(self.up_proj.times(states, self.gate_proj(states, "swish")))
        return output


@cache
def available(dtype: torch.dtype) -> bool:
    """These operators are private and depend on the processor, so they are tried, not assumed."""
    try:
        linear = nn.utils.skip_init(nn.Linear, 32, 16, bias=False, dtype=dtype)
        linear.weight.data = torch.linspace(-1, 1, 16 * 32, dtype=dtype).view(16, 32)
        states = torch.linspace(-1, 1, 3 * 32, dtype=dtype).view(1, 3, 32)
        packed, plain = PackedLinear(linear), linear(states)
        fused = packed.times(states, packed(states, "swish"))
        return torch.allclose(fused, nn.functional.silu(plain) * plain, rtol=0.05, atol=0.01)
    except (AttributeError, RuntimeError):
        return False


def keep_fewer_kernels() -> None:
    """oneDNN keeps 1,024 compiled kernels of nearly 1 MB each, and in training most shapes never
    come again. It reads this at its first product, so in a process that has made one it stays."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")


def keep_memory_flat() -> None:
    """A server meets prompts of every length, and PyTorch has a cache of 1,024 kernels too."""
    keep_fewer_kernels()
    os.environ.setdefault("LRU_CACHE_CAPACITY", "96")


def is_gated_block(module: nn.Module) -> bool:
    return type(module).__name__ in _GATED_BLOCKS and "SiLU" in type(module.act_fn).__name__


def belongs_to_lora(name: str, module: nn.Module) -> bool:
    """LoRA's own matrices are too thin to gain, and its variants read the base weight."""
    return name.startswith("lora_") or bool(getattr(module, "lora_variant", None))


def pack_weights(parent: nn.Module) -> None:
    """Swap the layers below `parent` for packed ones, in place. They can no longer be trained."""
    for name, child in parent.named_children():
        if belongs_to_lora(name, child):
            continue
        if type(child) is nn.Linear:
            setattr(parent, name, PackedLinear(child))
            continue
        pack_weights(child)
        if is_gated_block(child):
            parts = [child.gate_proj, child.up_proj, child.down_proj]
            packed = [part for part in parts if isinstance(part, PackedLinear)]
            if len(packed) == len(parts):  # not so where an adapter wraps one
                setattr(parent, name, FusedGatedBlock(*packed))


def _beats_mkl(left: Tensor, right: Tensor) -> bool:
    """PyTorch gives float32 products to MKL, which runs at half speed on AMD processors."""
    large = left.shape[-2] * left.shape[-1] * right.shape[-1] >= _LEAST_PRODUCT
    return large and left.dtype == torch.float32 and left.is_cpu and available(left.dtype)


def product(
    left: Tensor, right: Tensor, *, bias: Tensor | None = None, onto: Tensor | None = None
) -> Tensor:
    """`left @ right` of two matrices, plus a `bias` or else added in place `onto` a third."""
    if _beats_mkl(left, right):
        output: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            left, right.T, bias, "none", [], ""
        )
        return output if onto is None else onto.add_(output)
    if onto is not None:
        return onto.addmm_(left, right)
    return left @ right if bias is None else torch.addmm(bias, left, right)


def scaled_product(left: Tensor, right: Tensor, scale: float) -> Tensor:
    """`scale * left @ right` over a batch, rounded once."""
    if _beats_mkl(left, right):
        left = left if scale == 1 else left * scale
        return torch.stack([product(a, b) for a, b in zip(left, right, strict=True)])
    output = left.new_empty(*left.shape[:2], right.shape[2])
    return output.baddbmm_(left, right, beta=0, alpha=scale)
