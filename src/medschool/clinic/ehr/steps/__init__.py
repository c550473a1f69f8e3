"""A query as numbered steps in plain words, and worded corrections to one of them."""

from medschool.clinic.ehr.answers import Step
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.steps.corrections.request import is_correction, read_request
from medschool.clinic.ehr.values import Values
from medschool.errors import InputError

__all__ = ["changed", "is_correction", "steps_of"]


def steps_of(sql: str, database: Database, first: int = 1) -> list[Step]:
    return [Step(f"Run `{sql}`.")]


def changed(sql: str, correction: str, database: Database, values: Values) -> str:
    raise InputError(f"Step {read_request(correction).step} is SQL, which words can't change.")
