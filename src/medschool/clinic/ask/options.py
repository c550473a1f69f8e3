"""`ask`'s options, checked before anything is read."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from medschool.school.exam.options import ModelOptions, Name

_Several = BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given or [])


class Style(BaseModel):
    """How answers are to be written. What is left unset adds nothing to the prompt."""

    audience: Literal["clinician", "patient"] | None = None
    length: Literal["brief", "detailed"] | None = None
    format: Literal["prose", "bullets", "steps"] | None = None
    tone: Literal["formal", "warm"] | None = None
    language: str | None = Field(default=None, max_length=60)
    instruction: Annotated[list[str], _Several] = []


class Options(ModelOptions, Style):
    library: Name | None
    image: Annotated[list[Path], _Several]
    strategy: str | Callable[..., Any]
    samples: int | None = Field(ge=1, le=1000)
    twice: bool
    notes: Path | None
    wording: Path | None
    entailment: Name | None
    abbreviations: Annotated[list[Path], _Several]
