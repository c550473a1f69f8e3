"""`tune`'s options, checked before anything is read, and the defaults that need no sweep."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field

from medschool.data.keys import KeyStyle
from medschool.errors import InputError
from medschool.models.profile import Dtype
from medschool.runs.options import flag, validated

METHODS = ("prompt", "lora", "full", "dpo", "pretrain")
SOFT_TOKENS = 100
RANK = 16
BETA = 0.1
WINDOW = 1024
MAX_STEPS = 10_000_000

_WITH_QUESTIONS = ("prompt", "lora", "full", "dpo")
_ONLY_FOR = {
    "instruction": _WITH_QUESTIONS,
    "exemplars": _WITH_QUESTIONS,
    "shots": _WITH_QUESTIONS,
    "chat": _WITH_QUESTIONS,
    "soft_tokens": ("prompt",),
    "rank": ("lora", "dpo", "pretrain"),
    "train": ("dpo", "pretrain"),
    "beta": ("dpo",),
    "from_scratch": ("pretrain",),
    "column": ("pretrain",),
}
# Passes over the data, and the fewest steps. Past `_STEPS_FOR_ONE_EPOCH` one pass is made.
_LENGTH = {
    "prompt": (5, 100),
    "lora": (3, 30),
    "full": (2, 30),
    "dpo": (2, 30),
    "pretrain": (1, 30),
}
_STEPS_FOR_ONE_EPOCH = 1000

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Options(BaseModel):
    method: str
    out: Path
    weights: list[Positive] | None
    instruction: Path | None
    exemplars: Path | None
    shots: int | None = Field(ge=0, le=1000)
    steps: int | None = Field(ge=1, le=MAX_STEPS)
    epochs: Positive | None
    batch_size: int = Field(ge=1, le=100_000)
    learning_rate: Positive | None
    weight_decay: float = Field(ge=0, le=1)
    validation: float | None = Field(ge=0, lt=1)
    evaluate_every: int | None = Field(ge=1)
    save_every: int | None = Field(ge=1)
    max_length: int | None = Field(ge=2)
    soft_tokens: int | None = Field(ge=1, le=2000)
    rank: int | None = Field(ge=1, le=1024)
    train: Literal["lora", "full"] | None
    beta: Positive | None
    from_scratch: bool
    column: str | None
    chat: bool | None
    keys: KeyStyle | None
    recompute: bool
    memory: Positive | None
    dtype: Dtype
    device: str
    seed: int = Field(ge=-(2**63), lt=2**63)

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        if (method := values["method"]) not in METHODS:
            raise InputError(f"There is no method {method}. Choose from {', '.join(METHODS)}.")
        options = validated(cls, values)
        for name, methods in _ONLY_FOR.items():
            unset = False if name == "from_scratch" else None
            if getattr(options, name) is not unset and method not in methods:
                raise InputError(f"{flag(name)} is for {', '.join(methods)}, not for {method}.")
        if options.steps and options.epochs:
            raise InputError("--steps and --epochs both set the length of the run. Choose one.")
        if options.shots and not options.exemplars:
            raise InputError("--shots takes the first N of --exemplars FILE. Add that.")
        if options.from_scratch and options.trained == "lora":
            raise InputError("--from-scratch trains all weights. Leave out --train lora.")
        if options.rank and options.trained == "full":
            raise InputError("--rank is a LoRA adapter's. Add --train lora, or leave it out.")
        return options

    @property
    def trained(self) -> str:
        return self.train or {"dpo": "lora", "pretrain": "full"}.get(self.method, self.method)

    def steps_for(self, examples: int, batch_size: int) -> int:
        if self.steps:
            return self.steps
        epoch = examples / batch_size
        if self.epochs:
            if self.epochs * epoch > MAX_STEPS:
                raise InputError(f"That is over {MAX_STEPS:,} steps. Lower --epochs.")
            return math.ceil(self.epochs * epoch)
        epochs, least = _LENGTH[self.method]
        return math.ceil(max(least, epoch, min(epochs * epoch, _STEPS_FOR_ONE_EPOCH)))

    def rate_for(self, trained: str, width: int) -> float:
        """A wider model needs a lower rate when all of its weights move."""
        if self.learning_rate:
            return self.learning_rate
        if self.from_scratch:
            rate = min(3e-3, 0.5 / width)
        else:
            rate = {"prompt": 0.02, "lora": 3e-4, "full": 0.04 / width}[trained]
        return float(f"{rate / 5 if self.method == 'dpo' else rate:.2g}")
