"""A profile: a small TOML file that stands wherever a model does."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, field_validator
from pydantic_core import PydanticCustomError

from medschool.data.tables import read_text
from medschool.errors import InputError

Dtype = Literal["auto", "float32", "bfloat16", "float16"]
MAX_TOKENS = 1_000_000


class AdapterEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str
    weight: FiniteFloat = 1.0


class SamplingChoices(BaseModel):
    """None leaves it to the profile, and then to the strategy."""

    temperature: float | None = Field(default=None, ge=0, le=100)
    top_p: float | None = Field(default=None, gt=0, le=1)
    top_k: int | None = Field(default=None, ge=0)
    min_tokens: int | None = Field(default=None, ge=0, le=MAX_TOKENS)
    max_tokens: int | None = Field(default=None, ge=1, le=MAX_TOKENS)
    thinking: Literal["auto", "on", "off"] | int | None = None

    @field_validator("thinking", mode="before")
    @classmethod
    def _switch_or_budget(cls, value: object) -> object:
        if isinstance(value, bool):
            return "on" if value else "off"
        text = str(value).lower()
        if text.isdecimal() and int(text) <= MAX_TOKENS:
            return int(text) or "off"
        if value is None or text in ("auto", "on", "off"):
            return value and text
        raise PydanticCustomError("thinking", "give on, off, auto or a number of tokens")

    @property
    def chosen(self) -> dict[str, Any]:
        return self.model_dump(include=set(SamplingChoices.model_fields), exclude_none=True)


class Profile(SamplingChoices):
    # A misspelt "system" must not pass as no system prompt.
    model_config = ConfigDict(extra="forbid")

    model: str
    revision: str | None = None
    adapters: list[AdapterEntry] = []
    system: str | None = None
    dtype: Dtype = "auto"
    split_pictures: bool | None = None
    library: str | None = Field(default=None, min_length=1)


def _plain(problem: Mapping[str, Any]) -> str:
    return {"extra_forbidden": "unknown key", "missing": "missing"}.get(problem["type"]) or str(
        problem["msg"]
    )


def read_profile(path: Path) -> Profile:
    try:
        return Profile.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not a profile, as it is not valid TOML: {error}. MODEL is a Hub id, a "
            'folder, or a TOML file with a line such as model = "owner/name".'
        ) from error
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, item['loc']))}: {_plain(item)}" for item in error.errors()
        )
        raise InputError(
            f"{path}: {problems}. A profile's keys are {', '.join(Profile.model_fields)}."
        ) from error


def library_unused(job: str) -> str:
    """For a job that takes a profile and can't honour all of it."""
    return (
        f"The profile names a library, which `{job}` does not use: the model is shown no passages."
    )
