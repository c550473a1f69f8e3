"""What `ehr learn` did, and what its folder remembers for asking."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from medschool.clinic.ehr.records import Dialect
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.runs.folder import hashed, run_at

JOB = "ehr learn"
MODEL, CASES, LESSONS, PHRASEBOOK = "model", "cases", "lessons.jsonl", "phrasebook.json"
STAGES = "stages"
"""What only an unfinished run needs."""


class Tally(BaseModel):
    """Held-out cases that the rest of the memory did not answer, and what the model adds."""

    questions: int
    answered: int
    wrong: int


class Learned(BaseModel):
    folder: Path
    dialect: Dialect
    identity: str = ""
    """A hash of all that it was made from."""
    cases: int
    lessons: int
    """The distinct examples that it was tuned on."""
    held_out: int
    unfit: int
    """Cases that could not be made a lesson."""
    steps: int
    loss: dict[str, float | None]
    calibrated: bool
    """If not, the held-out cases were too few to tell when it is right, and it always abstains."""
    known_kinds: Tally
    new_kinds: Tally
    """Of kinds that were held out whole."""

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"identity"})


def find_learned(model: Source) -> Learned | None:
    """None unless MODEL is a folder of this job's."""
    if not (run := run_at(model, JOB)):
        return None
    folder, record = run.path, run.record
    try:
        found = {"folder": folder, "identity": hashed(record["settings"])}
        return Learned.model_validate({**record["result"], **found})
    except (KeyError, TypeError, ValidationError):
        raise InputError(
            f"{folder} holds no finished model yet. Wait for it, or run the same "
            "`medschool ehr learn` command again: it continues where it stopped."
        ) from None
