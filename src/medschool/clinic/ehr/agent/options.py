"""The agent's options, checked before anything is opened."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from medschool.models.profile import Dtype
from medschool.school.exam.options import ModelOptions

MOST_RETRIES = 10

Part = Literal["knowledge", "debugging", "retries", "python"]
"""What an ablation may switch off here: all but the names and types of the schema, the call that
finds an error's cause, trying again, and Python."""


class ReaderOptions(ModelOptions):
    """Of any model that is shown a database's description."""

    wording: Path | None = None
    system: str | None = None
    chat: bool | None = None
    dtype: Dtype = "auto"
    device: str = "auto"
    seed: int = 0
    memory: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    concurrency: int = Field(default=16, ge=1, le=1000)
    timeout: float = Field(default=600, gt=0, allow_inf_nan=False)


class AgentOptions(ReaderOptions):
    knowledge: Path | None = None
    show_rows: bool = False
    candidates: int = Field(default=5, ge=1, le=25)
    retries: int = Field(default=MOST_RETRIES, ge=0, le=MOST_RETRIES)
    trials: int = Field(default=120, ge=0, le=2000)
