"""Common blocks in fewer operations. With one sample, calling them costs as much as their work."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from medschool.engine import onednn
from medschool.engine.narrow import NarrowLinear, loses_nothing

# These project, perhaps normalise each head, rotate the two halves of a whole head, and attend.
_ROTARY_BLOCKS = {"LlamaAttention", "MistralAttention", "Qwen2Attention", "Qwen3Attention"}
_PROJECTIONS = ("q_proj", "k_proj", "v_proj")


def _joined(parts: Sequence[nn.Module]) -> nn.Linear | None:
    """One layer that gives all of their outputs, end to end. None where an adapter wraps one."""
    linears = [part for part in parts if type(part) is nn.Linear]
    if len(linears) < len(parts) or len({part.bias is None for part in linears}) > 1:
        return None
    rows = sum(part.out_features for part in linears)
    joined = nn.Linear(linears[0].in_features, rows, bias=False, device="meta")
    for name in ("weight",) if linears[0].bias is None else ("weight", "bias"):
        whole = torch.cat([getattr(part, name).data for part in linears])
        setattr(joined, name, nn.Parameter(whole, requires_grad=False))
    return joined


class JoinedGatedBlock(nn.Module):
    def __init__(self, gate_and_up: NarrowLinear, down: NarrowLinear) -> None:
        super().__init__()
        self._gate_and_up, self._down = gate_and_up.forward, down.forward

    def forward(self, states: Tensor) -> Tensor:
        gate, up = self._gate_and_up(states).chunk(2, -1)
        return self._down(nn.functional.silu(gate).mul_(up))


def narrow_weights(parent: nn.Module) -> None:
    """Swap the layers below `parent` that lose nothing in 16 bits, in place."""
    for name, child in parent.named_children():
        if onednn.belongs_to_lora(name, child):
            continue
        if type(child) is nn.Linear and loses_nothing(child):
            setattr(parent, name, NarrowLinear(child))
        elif onednn.is_gated_block(child) and (block := _joined_gated_block(child)):
            setattr(parent, name, block)
        else:
            narrow_weights(child)


def _joined_gated_block(block: Any) -> JoinedGatedBlock | None:
    parts = block.gate_proj, block.up_proj, block.down_proj
    if not all(type(part) is nn.Linear and loses_nothing(part) for part in parts):
        return None
    joined = _joined(parts[:2])
    return JoinedGatedBlock(NarrowLinear(joined), NarrowLinear(block.down_proj)) if joined else None


class _Waves(tuple[Tensor, Tensor]):
    """A pass's cosines and sines, which every layer rotates by."""

    @cached_property
    def by_row(self) -> tuple[Tensor, Tensor]:
        """`(tokens, 1, head_size)`. The sines carry the sign of the half that is swapped in."""
        cos, sin = (wave[0, :, None] for wave in self)
        first, second = sin.chunk(2, -1)
        return cos, torch.cat([-first, second], -1)


class _RotaryAttention:
    """The forward of an attention block. Outside the engine's passes, the block's own runs."""

    def __init__(self, block: Any) -> None:
        self._block, self._stock = block, block.forward
        config = block.config
        heads, kv_heads = config.num_attention_heads, config.num_key_value_heads
        self._heads, self._rotated = (heads, kv_heads), (heads + kv_heads, kv_heads)
        self._normalised = hasattr(block, "q_norm")
        mistral = type(block).__name__ == "MistralAttention"
        self._window = getattr(config if mistral else block, "sliding_window", None)
        joined = _joined([getattr(block, name) for name in _PROJECTIONS])
        self._is_joined = joined is not None
        if joined is not None:
            block.qkv_proj, start = joined, 0
            for name in _PROJECTIONS:
                end = start + getattr(block, name).out_features
                delattr(block, name)
                setattr(block, name, partial(self._columns, slice(start, end)))
                start = end

    def _columns(self, columns: slice, states: Tensor) -> Tensor:
        output: Tensor = self._block.qkv_proj(states)[..., columns].contiguous()
        return output

    def __call__(self, *args: Any, tree_pass: Any = None, **inputs: Any) -> Any:
        if tree_pass is None:
            return self._stock(*args, **inputs)
        block, states = self._block, inputs["hidden_states"]
        rows, size = states.shape[1], block.head_dim
        if self._is_joined:
            projected = block.qkv_proj.forward(states)
        else:
            projected = torch.cat([getattr(block, name)(states) for name in _PROJECTIONS], -1)
        both, value = projected.view(rows, -1, size).split_with_sizes(self._rotated, 1)
        if self._normalised:
            query, key = both.split_with_sizes(self._heads, 1)
            both = torch.cat([block.q_norm(query), block.k_norm(key)], 1)
        cos, sin = inputs["position_embeddings"].by_row
        rotated = both.roll(size // 2, -1).mul_(sin).addcmul_(both, cos)
        query, key = rotated.split_with_sizes(self._heads, 1)
        attended = tree_pass.attend(
            block.layer_idx, query, key, value, block.scaling, self._window, None, None
        )
        return block.o_proj.forward(attended.view(1, rows, -1)), None


def fuse_attention(decoder: Any) -> None:
    """In place, and before any packing of weights."""
    blocks = [module for module in decoder.modules() if type(module).__name__ in _ROTARY_BLOCKS]
    for block in blocks:
        vars(block)["forward"] = _RotaryAttention(block)
    if blocks:
        decoder.rotary_emb.register_forward_hook(lambda _, __, waves: _Waves(waves))
