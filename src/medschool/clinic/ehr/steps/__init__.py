"""A query as numbered steps in plain words, and worded corrections to one of them."""

from sqlglot.errors import TokenError

from medschool.clinic.ehr.answers import Step
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.steps.corrections.request import is_afterthought, is_correction
from medschool.clinic.ehr.steps.counting import counts_of
from medschool.clinic.ehr.steps.planner import plan_of
from medschool.clinic.ehr.values import Values

__all__ = ["changed", "is_afterthought", "is_correction", "steps_of"]

COUNTING_SECONDS = 0.6


def steps_of(
    sql: str, database: Database, first: int = 1, *, seconds: float = COUNTING_SECONDS
) -> list[Step]:
    """Of a query that runs. `first` is the first one's number, and `seconds` is for counting."""
    try:
        steps = plan_of(sql, database, first).steps
    except TokenError:  # the engine reads some strings that sqlglot can't
        return [Step(f"Run `{sql}`.")]
    counts = counts_of(steps, database, seconds)
    return [Step(step.text, rows) for step, rows in zip(steps, counts, strict=True)]


def changed(sql: str, correction: str, database: Database, values: Values) -> str:
    from medschool.clinic.ehr.steps.corrections import change

    return change.changed(sql, correction, database, values)
