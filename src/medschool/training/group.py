"""The processes that `accelerate launch` started, or this one alone. Each holds the whole model."""

import atexit
import os
from collections.abc import Sequence
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from torch import Tensor

from medschool.errors import InputError
from medschool.training.examples import Example, deal

Value = TypeVar("Value")

# The others wait while the main process saves, which on network storage outlasts NCCL's default.
_LONGEST_WAIT = timedelta(hours=3)


class Group:
    def __init__(self, device: str) -> None:
        for sharding in ("FSDP", "DEEPSPEED", "MEGATRON_LM"):
            if os.environ.get(f"ACCELERATE_USE_{sharding}", "").lower() == "true":
                raise InputError(
                    f"tune keeps the whole model on each device, and can't use {sharding}. "
                    "Start it with `accelerate launch --multi_gpu` and no such configuration."
                )
        self._state = PartialState(cpu=device == "cpu", timeout=_LONGEST_WAIT)
        self.size: int = self._state.num_processes
        if self.size > 1:  # gloo's threads abort the process if they outlive the interpreter
            atexit.register(self._state.destroy_process_group)
        self.is_main: bool = self._state.is_main_process
        self.device = str(self._state.device) if self.size > 1 and device != "cpu" else device
        self.sharing_memory = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if device == "cpu" else 1
        """How many processes draw on this device's memory."""

    def share(self, examples: Sequence[Example]) -> list[int]:
        """The indexes of this process's examples."""
        sizes = [example.size for example in examples]
        return sorted(deal(sizes, self.size)[self._state.process_index])

    def add_up(self, values: Tensor) -> Tensor:
        """In place, if they are on the device."""
        if self.size == 1:
            return values
        summed = values.to(self.device)
        torch.distributed.all_reduce(summed)
        return summed.to(values.device)

    def copy_from_main(self, values: Tensor) -> None:
        if self.size > 1:
            torch.distributed.broadcast(values, 0)

    def from_main(self, value: Value) -> Value:
        received: list[Value] = broadcast_object_list([value]) if self.size > 1 else [value]
        return received[0]
