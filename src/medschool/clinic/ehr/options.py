"""The options of each command that puts questions to a record."""

from datetime import datetime

from pydantic import Field, field_validator

from medschool.clinic.ehr.agent.options import AgentOptions
from medschool.clinic.ehr.engines import read_time
from medschool.clinic.ehr.records import Limits
from medschool.school.exam.options import Name

MOST_ROWS = 1_000_000


class DeskOptions(AgentOptions):
    """Make one with `validated(DeskOptions, locals())`."""

    memory_folder: Name | None = Field(default=None, validation_alias="memory")
    """Here `--memory` names the solved questions, so a model's gigabytes are `--model-memory`."""
    memory: float | None = Field(
        default=None, gt=0, allow_inf_nan=False, validation_alias="model_memory"
    )
    model: Name | None = None
    now: datetime | None = None
    home: Name | None = None
    confidence: float | None = Field(default=None, ge=0, le=1)
    max_rows: int = Field(default=Limits.rows, ge=1, le=MOST_ROWS)
    max_seconds: float = Field(default=Limits.seconds, gt=0, allow_inf_nan=False)

    @field_validator("now", mode="before")
    @classmethod
    def _time(cls, value: object) -> datetime | None:
        return None if value is None else read_time(str(value))

    @property
    def limits(self) -> Limits:
        return Limits(self.max_rows, self.max_seconds)
