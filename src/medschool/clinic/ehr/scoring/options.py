"""The options of `ehr eval`, checked before anything is opened."""

from pathlib import Path
from typing import Any, Self, get_args

from pydantic import Field

from medschool.clinic.ehr import desk
from medschool.clinic.ehr.agent import options as agent
from medschool.clinic.ehr.options import DeskOptions
from medschool.errors import InputError
from medschool.runs.options import flag, refuse_limit_with_sample, validated
from medschool.school.exam.options import Name

_OF_A_MODEL = ("examples", *get_args(agent.Part))


class EvalOptions(DeskOptions):
    predictions: Name | None = None
    limit: int | None = Field(default=None, ge=1)
    sample: int | None = Field(default=None, ge=1)
    without: frozenset[desk.Part | agent.Part] = frozenset()
    out: Path | None = None

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        without = values["without"] or ()
        parts = [without] if isinstance(without, str) else without
        known = (*get_args(desk.Part), *get_args(agent.Part))
        if unknown := [part for part in parts if part not in known]:
            raise InputError(f"--without: {unknown[0]!r} is none of {', '.join(known)}.")
        options = validated(cls, values | {"without": parts})
        refuse_limit_with_sample(options.limit, options.sample)
        asking = {"model": options.model, "without": parts, "confidence": options.confidence}
        if options.predictions and (given := next(filter(asking.__getitem__, asking), None)):
            raise InputError(f"--predictions are scored as they are. Remove {flag(given)}.")
        if not options.model and (idle := options.without.intersection(_OF_A_MODEL)):
            raise InputError(f"--without {min(idle)} changes nothing unless there is a --model.")
        return options
