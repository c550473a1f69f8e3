"""The same layers with their gradients written out: fewer passes over memory, and less of it kept.

The modules and their weights stay the model's and PEFT's own. Only `forward` is stood in for.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from peft.tuners import lora
from torch import Tensor, nn

from medschool.engine import onednn
from medschool.engine.onednn import product

# These classes compute exactly `weight * x / sqrt(mean(x ** 2) + variance_epsilon)`.
_NORMS = {
    f"{family}RMSNorm"
    for family in (
        "Llama",
        "Mistral",
        "Mixtral",
        "Phi3",
        "Qwen2",
        "Qwen3",
        "Qwen3Moe",
        "Granite",
        "SmolLM3",
    )
}


def install(model: nn.Module) -> list[nn.Module]:
    """Returns the modules that were changed, for `uninstall`."""
    changed = {module: forward for module in model.modules() if (forward := _stand_in(module))}
    for module, forward in changed.items():
        vars(module)["forward"] = forward
    return list(changed)


def uninstall(changed: Sequence[nn.Module]) -> None:
    for module in changed:
        del vars(module)["forward"]


def _stand_in(module: Any) -> Callable[[Tensor], Tensor] | None:
    if "forward" in vars(module):
        return None
    if type(module).__name__ in _NORMS:
        return partial(_call, _Norm, module.variance_epsilon, module.weight)
    if onednn.is_gated_block(module):
        parts = [_Projection.of(m) for m in (module.gate_proj, module.up_proj, module.down_proj)]
        if all(parts):
            return partial(_call, _Gated, *(field for part in parts for field in part or ()))
    projection = _Projection.of(module)
    return projection and partial(_call, _Linear, *projection)


def _call(function: Any, *arguments: Any) -> Tensor:
    """A module's input comes last, and goes first, as rows."""
    *fields, states = arguments
    output: Tensor = function.apply(states.reshape(-1, states.shape[-1]), *fields)
    return output.view(*states.shape[:-1], -1)


class _Projection(NamedTuple):
    """`x @ weight.T + bias`, plus LoRA's `scale * x @ down.T @ up.T`."""

    weight: Tensor
    bias: Tensor | None
    down: Tensor | None = None
    up: Tensor | None = None
    scale: float = 1.0

    @classmethod
    def of(cls, module: Any) -> "_Projection | None":
        if type(module) is nn.Linear:
            return cls(module.weight, module.bias)
        if type(module) is not lora.Linear or type(module.base_layer) is not nn.Linear:
            return None
        (name,) = module.active_adapters
        down, up, base = module.lora_A[name], module.lora_B[name], module.base_layer
        if module.lora_variant or up.bias is not None:
            return None
        return cls(base.weight, base.bias, down.weight, up.weight, module.scaling[name])

    @property
    def learns(self) -> bool:
        return self.down is not None or self.weight.requires_grad

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor | None]:
        """Also LoRA's thin middle."""
        output = product(states, self.weight.T, bias=self.bias)
        if self.down is None or self.up is None:
            return output, None
        thin = product(states, self.down.T).mul_(self.scale)
        return product(thin, self.up.T, onto=output), thin

    def backward(
        self, incoming: Tensor, states: Tensor, thin: Tensor, onto: Tensor | None = None
    ) -> tuple[Tensor, Sequence[Tensor | None]]:
        """The gradient of the input, added `onto` another, and that of each field."""
        to_states = product(incoming, self.weight, onto=onto)
        to_weight = product(incoming.T, states) if self.weight.requires_grad else None
        to_bias = incoming.sum(0) if self.bias is not None and self.bias.requires_grad else None
        to_down = to_up = None
        if self.down is not None and self.up is not None:
            to_thin = product(incoming, self.up).mul_(self.scale)
            to_states = product(to_thin, self.down, onto=to_states)
            to_down, to_up = product(to_thin.T, states), product(incoming.T, thin)
        return to_states, (to_weight, to_bias, to_down, to_up, None)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: Tensor, *fields: Any) -> Tensor:
        context.projection = projection = _Projection(*fields)
        output, thin = projection.forward(states)
        context.save_for_backward(states if projection.learns else None, thin)
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        to_states, to_fields = context.projection.backward(gradients[0], *context.saved_tensors)
        return to_states, *to_fields


class _Gated(torch.autograd.Function):
    """`down(silu(gate(x)) * up(x))`. Of its four wide values it keeps two."""

    @staticmethod
    def forward(context: Any, states: Tensor, *fields: Any) -> Tensor:
        count = len(_Projection._fields)
        context.parts = [_Projection(*fields[n * count :][:count]) for n in range(3)]
        gate, up, down = context.parts
        (gated, gate_thin), (raised, up_thin) = gate.forward(states), up.forward(states)
        output, down_thin = down.forward(nn.functional.silu(gated).mul_(raised))
        kept = states if gate.learns or up.learns else None
        context.save_for_backward(kept, gated, raised, gate_thin, up_thin, down_thin)
        return output  # type: ignore[no-any-return]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        states, gated, raised, gate_thin, up_thin, down_thin = context.saved_tensors
        gate, up, down = context.parts
        active = nn.functional.silu(gated)
        inner = active * raised if down.learns else None
        to_inner, to_down = down.backward(gradients[0], inner, down_thin)
        to_states, to_up = up.backward(active.mul_(to_inner), states, up_thin)
        to_gated = torch.ops.aten.silu_backward(to_inner.mul_(raised), gated)
        to_states, to_gate = gate.backward(to_gated, states, gate_thin, onto=to_states)
        return to_states, *to_gate, *to_up, *to_down


class _Norm(torch.autograd.Function):
    """It keeps its input as it is, where autograd would keep float32 copies."""

    @staticmethod
    def forward(context: Any, states: Tensor, epsilon: float, weight: Tensor) -> Tensor:
        exact = states.to(torch.float32, copy=True)
        length = torch.linalg.vector_norm(exact, dim=-1, keepdim=True)
        scale = length.square_().div_(states.shape[-1]).add_(epsilon).rsqrt_()
        context.save_for_backward(states, scale, weight)
        return exact.mul_(scale).to(states.dtype).mul_(weight)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (states, scale, weight), (incoming,) = context.saved_tensors, gradients
        scale = scale.to(states.dtype)
        normed = states * scale
        to_weight = (incoming * normed).sum(0) if weight.requires_grad else None
        to_normed = incoming * weight
        along = (to_normed * normed).mean(-1, keepdim=True)
        return to_normed.addcmul_(normed, along, value=-1).mul_(scale), None, to_weight
