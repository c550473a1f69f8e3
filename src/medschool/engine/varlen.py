"""Tree attention as one call of CUDA's variable-length flash kernel.

It serves plain causal attention only, all of which the check at load exercises on the user's GPU.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from medschool.engine.scheduler import Segment


def usable(query: Tensor) -> bool:
    size = query.shape[-1]
    return (
        query.is_cuda
        and query.dtype in (torch.bfloat16, torch.float16)
        and size % 8 == 0
        and size <= 256
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(query.device) >= (8, 0)
    )


class Sequences:
    """Each segment as a sequence of its own, with a copy of its path's keys.

    The copy costs a few percent of the matrix products that a shared prefix saves.
    """

    def __init__(self, segments: Sequence[Segment], device: torch.device) -> None:
        queries = [len(segment.tokens) for segment in segments]
        keys = [len(segment.path) for segment in segments]
        self._longest = max(queries), max(keys)
        self._bounds = [
            torch.from_numpy(np.cumsum([0, *lengths], dtype=np.int32)).to(device)
            for lengths in (queries, keys)
        ]
        self._slots = torch.from_numpy(np.concatenate([s.path for s in segments])).to(device)

    def attend(self, query: Tensor, stored: Tensor, scaling: float) -> Tensor:
        """`query` and the result are `(tokens, heads, head_size)`."""
        key, value = stored.index_select(0, self._slots).unbind(1)
        # This kernel aligns its causal mask with the last key, as stored prefixes need.
        outputs: tuple[Tensor, ...] = torch.ops.aten._flash_attention_forward(
            query,
            key,
            value,
            *self._bounds,
            *self._longest,
            dropout_p=0.0,
            is_causal=True,
            return_debug_mask=False,
            scale=scaling,
        )
        return outputs[0]
