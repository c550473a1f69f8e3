"""`exam`'s options, checked before anything is read."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from medschool.data.keys import KeyStyle
from medschool.errors import InputError
from medschool.models.profile import Dtype, SamplingChoices
from medschool.runs.options import refuse_limit_with_sample, validated

Name = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]


class ModelOptions(SamplingChoices):
    """Those of any job that puts questions to a model."""

    system: str | None
    chat: bool | None
    dtype: Dtype
    device: str
    seed: int
    memory: float | None = Field(gt=0, allow_inf_nan=False)
    concurrency: int = Field(ge=1, le=1000)
    timeout: float = Field(gt=0, allow_inf_nan=False)


class Options(ModelOptions):
    strategy: str | Callable[..., Any]
    shots: int | None = Field(ge=0, le=1000)
    exemplars: Path | None
    prompt: Literal["default", "lm-eval"]
    template: Path | None
    wording: Path | None
    samples: int | None = Field(ge=1, le=1000)
    refinements: int | None = Field(ge=1, le=3000)
    early_stop: bool
    members: list[Name] = Field(max_length=25)
    select: Literal["confidence", "topic"] | None
    routing: Path | None
    embedder: Name | None
    entailment: Name | None
    abbreviations: list[Path]
    library: Path | None
    pictures: bool
    shuffles: int = Field(ge=0, le=100)
    limit: int | None = Field(ge=1)
    sample: int | None = Field(ge=1)
    include_seen: bool
    keys: KeyStyle | None
    out: Path | None

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        options = validated(cls, values)
        refuse_limit_with_sample(options.limit, options.sample)
        if options.template and options.prompt != "default":
            raise InputError("--template replaces the wording that --prompt chooses. Choose one.")
        if options.routing and options.select == "confidence":
            raise InputError("--routing is for --select topic. Leave one of them out.")
        return options
