"""`exam`'s options, checked before anything is read."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from medschool.data.keys import KeyStyle
from medschool.errors import InputError
from medschool.models.profile import Dtype


class Options(BaseModel):
    strategy: Literal["direct"]
    shots: int = Field(ge=0, le=1000)
    exemplars: Path | None
    prompt: Literal["default", "lm-eval"]
    template: Path | None
    system: str | None
    chat: bool | None
    shuffles: int = Field(ge=0, le=100)
    limit: int | None = Field(ge=1)
    sample: int | None = Field(ge=1)
    keys: KeyStyle | None
    out: Path | None
    dtype: Dtype
    device: str
    seed: int
    memory: float | None = Field(gt=0, allow_inf_nan=False)

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        try:
            options = cls.model_validate(values)
        except ValidationError as error:
            problems = (f"--{item['loc'][0]}: {item['msg'].lower()}." for item in error.errors())
            raise InputError("\n".join(problems)) from error
        if options.limit and options.sample:
            raise InputError("--limit takes the first rows and --sample random ones. Choose one.")
        if options.template and options.prompt != "default":
            raise InputError("--template replaces the wording that --prompt chooses. Choose one.")
        return options
