"""A profile: a small TOML file that stands wherever a model does."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from medschool.data.tables import read_text
from medschool.errors import InputError

Dtype = Literal["auto", "float32", "bfloat16", "float16"]


class AdapterEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str
    weight: FiniteFloat = 1.0


class Profile(BaseModel):
    # A misspelt "system" must not pass as no system prompt.
    model_config = ConfigDict(extra="forbid")

    model: str
    revision: str | None = None
    adapters: list[AdapterEntry] = []
    system: str | None = None
    dtype: Dtype = "auto"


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
