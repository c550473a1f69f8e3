"""`medschool.ehr.sql`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from medschool.clinic.ehr.home.opening import open_logged
from medschool.clinic.ehr.options import DeskOptions
from medschool.clinic.ehr.records import Limits
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.runs.options import validated


@dataclass(frozen=True)
class SqlResult:
    sql: str
    """As it ran, with the present written out."""
    columns: list[str]
    rows: list[list[Any]] = field(repr=False)
    cut: bool
    """There are more rows than these."""

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def sql(
    database: Source,
    query: str,
    *,
    now: datetime | str | None = None,
    home: Source | None = None,
    max_rows: int = Limits.rows,
    max_seconds: float = Limits.seconds,
) -> SqlResult:
    """Run one query that reads the database's own tables, and put it in the audit log.

    The keywords are the options of `medschool ehr sql`, which docs/ehr-databases.md describes.

    Raises `RefusedError` for anything but one such read, `InputError` for bad input, and
    `QueryError` if the engine can't run the query or it passes the time or memory limit.
    """
    options = validated(DeskOptions, locals())
    if not isinstance(query, str):
        raise InputError("Give the query as text.")
    # Editors on Windows begin a file with a byte-order mark.
    query = query.removeprefix("\ufeff")
    with (
        open_logged(database, options.home, options.now or datetime.now()) as (record, kept),
        kept.log.about("sql") as request,
    ):
        request.sql = query
        found = record.run(query, options.limits)
        request.sql, request.rows = found.sql, len(found.rows)
        request.outcome = "cut" if found.cut else "answered"
    return SqlResult(found.sql, found.columns, found.rows, found.cut)
