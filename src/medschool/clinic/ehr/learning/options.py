"""`ehr learn`'s options, checked before anything is opened."""

from pydantic import Field

from medschool.clinic.ehr.options import DeskOptions
from medschool.school.exam.options import Name

LAYERS = 4
EPOCHS = 8


class Options(DeskOptions):
    out: Name
    layers: int = Field(ge=1, le=1000)
    epochs: float = Field(gt=0, le=1000)
    learning_rate: float | None = Field(gt=0, le=1)
    seed: int = Field(default=0, ge=-(2**63), lt=2**63)
    progress: bool
