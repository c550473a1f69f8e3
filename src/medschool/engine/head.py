"""The model's last steps: only on the rows where a number is wanted, in float32 where it counts."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from medschool.engine import onednn
from medschool.engine.narrow import NarrowLinear, loses_nothing
from medschool.engine.odds import Odds, likeliest
from medschool.engine.requests import EchoRequest, Wanted

# Nearly all of the probability lies on these, so the normaliser is as exact as the options are.
EXACT_TOP_TOKENS = 64


class _Reading(threading.local):
    rows: Tensor | None = None
    """None outside `Head.read`, where the hooks leave the model as it was."""
    tokens: Tensor
    narrowed: bool
    shape: torch.Size


class Head:
    """Hooks into the model's own `forward`, so that its scaling or capping of logits applies."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self._reading = _Reading()
        head = model.get_output_embeddings()
        head.register_forward_pre_hook(self._narrow)
        head.register_forward_hook(self._sharpen)

    def narrow_last_block(self) -> None:
        """Skip the last feed-forward block for tokens that only supply keys and values."""
        blocks = [m.mlp for m in self.model.get_decoder().modules() if hasattr(m, "mlp")]
        if len(blocks) == self.model.config.get_text_config().num_hidden_layers:
            blocks[-1].register_forward_pre_hook(self._narrow)
            blocks[-1].register_forward_hook(self._widen)

    def read(self, wanted: Sequence[Wanted], **inputs: Any) -> list[Odds]:
        """Run the model on `inputs`. Rows count through the batch as if it were flattened."""
        # Not every kernel takes zero rows, so a pass that only fills the store reads one too.
        pairs = np.array([(item.row, item.token) for item in wanted] or [(0, 0)])
        rows, numbers, tokens = (
            torch.from_numpy(np.ascontiguousarray(array)).to(self.model.device)
            for array in (*np.unique(pairs[:, 0], return_inverse=True), pairs[:, 1])
        )
        logprobs = self._exact_logits(rows, tokens, inputs).float().log_softmax(-1)
        values = logprobs[numbers, tokens].tolist()[: len(wanted)]
        if not any(isinstance(item.branch.request, EchoRequest) for item in wanted):
            return list(map(Odds, values))
        tops = likeliest(logprobs)
        return [Odds(value, tops[n]) for value, n in zip(values, numbers.tolist(), strict=True)]

    def _exact_logits(self, rows: Tensor, tokens: Tensor, inputs: dict[str, Any]) -> Tensor:
        reading = self._reading
        reading.rows, reading.tokens, reading.narrowed = rows, tokens, False
        try:
            logits: Tensor = self.model(**inputs, use_cache=False).logits.flatten(0, 1)
        finally:
            reading.rows = None
        # Some models use the head's weight without calling the head.
        return logits if reading.narrowed else logits[rows]

    def pack(self) -> None:
        """Sampling calls the head for every token."""
        pack_head(self.model)

    def logits(self, *, exact: bool, **inputs: Any) -> Tensor:
        """For every row of a batch of one: as the model gives them, or the largest in float32."""
        if exact:
            rows = torch.arange(inputs["input_ids"].shape[1], device=self.model.device)
            return self._exact_logits(rows, rows[:0], inputs)
        logits: Tensor = self.model(**inputs, use_cache=False).logits[0]
        return logits

    def _narrow(self, _: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        if self._reading.rows is None:
            return inputs
        self._reading.shape = inputs[0].shape
        return (inputs[0].flatten(0, 1)[self._reading.rows][None], *inputs[1:])

    def _widen(self, block: nn.Module, inputs: tuple[Tensor, ...], output: Any) -> Any:
        if self._reading.rows is None:
            return output
        if isinstance(output, tuple):  # expert blocks also return their routing
            return (self._widen(block, inputs, output[0]), *output[1:])
        whole = output.new_zeros(self._reading.shape)
        whole.flatten(0, 1)[self._reading.rows] = output[0]
        return whole

    def _sharpen(self, head: nn.Module, inputs: tuple[Tensor, ...], logits: Tensor) -> Tensor:
        if self._reading.rows is None:
            return logits
        self._reading.narrowed = True
        return sharpened(head, inputs[0], logits, self._reading.tokens)


def pack_head(model: Any) -> None:
    """The head keeps its weight, which may be shared, and its hooks."""
    head = model.get_output_embeddings()
    if model.device.type != "cpu" or type(head) is not nn.Linear:
        return
    if loses_nothing(head):
        vars(head)["forward"] = NarrowLinear(head).forward
    elif onednn.available(model.dtype):
        vars(head)["forward"] = onednn.PackedLinear(head).forward


def sharpened(head: nn.Module, states: Tensor, logits: Tensor, tokens: Tensor) -> Tensor:
    """A batch of one in float32, with the largest logits and those of `tokens` computed again.

    Rounding a logit near 20 to bfloat16 moves it by up to 0.06, which ties close options.
    """
    if logits.dtype == torch.float32 or type(head) is not nn.Linear:
        return logits.float()
    exact = logits[0].float()
    top = exact.topk(min(EXACT_TOP_TOKENS, exact.shape[-1]), sorted=False).indices
    columns = torch.cat([top.flatten(), tokens]).unique()
    bias = None if head.bias is None else head.bias[columns].float()
    weight = head.weight[columns].float()
    exact[:, columns] = nn.functional.linear(states[0].float(), weight, bias)
    return exact[None]
