"""Whether two results are the same, by the EHRSQL task's rule, and what that makes an answer."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from medschool.clinic.ehr.records import Database, Limits, QueryError

Compared = list[list[str]]
Status = Literal["right", "wrong", "abstained", "error"]

COMPARED_ROWS = 100
_SHOWN_ROWS = 5


class Mark(BaseModel):
    """A row of `answers.jsonl`."""

    index: int
    id: str
    answerable: bool
    status: Status
    source: str | None = None
    confidence: float | None = None
    sql: str | None = None
    code: str | None = None
    rows: Compared = []
    """The first few, as they were compared."""
    reason: str = ""
    """Why it abstained or failed."""
    follows: str | None = None

    def points(self, penalty: int) -> int:
        if self.status == "abstained":
            return 0 if self.answerable else 1
        return 1 if self.status == "right" else -penalty


def compared(rows: Iterable[Sequence[Any]]) -> Compared:
    """The order of rows doesn't count. Repeated rows and the order of columns do."""
    return sorted([_cell(cell) for cell in row] for row in rows)[:COMPARED_ROWS]


def _cell(cell: Any) -> str:
    try:
        return str(round(float(cell), 3))
    except (TypeError, ValueError, OverflowError):
        return str(cell)


def shown(rows: Compared) -> Compared:
    return rows[:_SHOWN_ROWS]


def result_of(sql: str, database: Database, limits: Limits) -> Compared:
    """Raises `QueryError` or `RefusedError`."""
    found = database.run(sql, limits)
    if found.cut:  # the rows that sort first may be among those left out
        raise QueryError(f"Its result was cut at {len(found.rows):,} rows. Raise --max-rows.")
    return compared(found.rows)
