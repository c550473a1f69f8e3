"""The output head: only on the rows where a number is wanted, and in float32 where it counts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from medschool.engine.requests import Readout

# Nearly all of the probability lies on these, so the normaliser is as exact as the options are.
EXACT_TOP_TOKENS = 64


@contextmanager
def hooks(
    module: nn.Module, before: Callable[[Tensor], Tensor], after: Callable[[Tensor, Any], Any]
) -> Iterator[None]:
    """For one pass, change a module's first input and its output. The model itself stays stock."""
    with (
        module.register_forward_pre_hook(lambda _, inputs: (before(inputs[0]), *inputs[1:])),
        module.register_forward_hook(lambda _, inputs, output: after(inputs[0], output)),
    ):
        yield


def read_logprobs(model: Any, readout: Readout, **inputs: Any) -> list[float]:
    """Run the model's own `forward`, so that its scaling or capping of logits still applies.

    Rows count through the batch as if it were flattened.
    """
    rows, head_rows, tokens = (
        torch.tensor(list(values), dtype=torch.long, device=model.device)
        for values in (readout.rows, readout.head_rows, readout.tokens)
    )
    head = model.get_output_embeddings()
    narrowed = False

    def narrow(hidden: Tensor) -> Tensor:
        nonlocal narrowed
        narrowed = True
        return hidden.flatten(0, 1)[rows][None]

    def sharpen(hidden: Tensor, logits: Tensor) -> Tensor:
        # Rounding a logit near 20 to bfloat16 moves it by up to 0.06, which ties close options.
        if logits.dtype == torch.float32 or type(head) is not nn.Linear:
            return logits.float()
        exact = logits[0].float()
        top = exact.topk(min(EXACT_TOP_TOKENS, exact.shape[-1]), sorted=False).indices
        columns = torch.cat([top.flatten(), tokens]).unique()
        bias = None if head.bias is None else head.bias[columns].float()
        weight = head.weight[columns].float()
        exact[:, columns] = nn.functional.linear(hidden[0].float(), weight, bias)
        return exact[None]

    with hooks(head, narrow, sharpen):
        logits = model(**inputs, use_cache=False).logits.flatten(0, 1)
    if not narrowed:  # the model used the head's weight without calling the head
        logits = logits[rows]
    logprobs: list[float] = logits.float().log_softmax(-1)[head_rows, tokens].tolist()
    return logprobs
