"""What an answer's template is given."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from medschool.clinic.ehr.answers import Answer
from medschool.clinic.ehr.audited import AuditedDesk
from medschool.clinic.ehr.serving.charts import chart_of
from medschool.clinic.ehr.serving.series import series_of
from medschool.clinic.ehr.showing import (
    basis_of,
    cell_text,
    compared,
    number_columns,
    sheet_warning,
    size_of,
    yes_or_no,
)
from medschool.clinic.ehr.suitable import ENGINES
from medschool.report.numbers import counted
from medschool.web import Visit

ROWS_A_PAGE = 25
LONGEST_CELL = 2_000


class Page(NamedTuple):
    entries: Sequence[Any]
    number: int
    last: int
    start: int
    """The first entry's place, from 1."""
    total: int


def page_number(visit: Visit) -> int:
    text = visit.form.get("page") or visit.request.query_params.get("page", "")
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else 1


def page_of(entries: Sequence[Any], number: int, size: int) -> Page:
    last = max(1, -(-len(entries) // size))
    number = min(max(number, 1), last)
    start = (number - 1) * size
    return Page(entries[start : start + size], number, last, start + 1, len(entries))


def view_of(
    answer: Answer, before: Answer | None, desk: AuditedDesk, number: int
) -> dict[str, Any]:
    page = page_of(answer.rows, number, ROWS_A_PAGE)
    texts = [[None if cell is None else _clipped(cell) for cell in row] for row in page.entries]
    return {
        "answer": answer,
        "page": page._replace(entries=texts),
        "single": _is_single(answer),
        "verdict": yes_or_no(answer),
        "numeric": number_columns(answer),
        "size": size_of(answer),
        "basis": basis_of(answer),
        "charts": [chart_of(series) for series in series_of(answer, desk.database)],
        "lines": compared(answer, before),
        "earlier": None if before is None or before.abstained else _in_brief(before),
        "sheet_warning": sheet_warning(answer),
        "engine": ENGINES[desk.database.dialect],
        "confirmed": desk.home.cases.find(answer.question),
    }


def _is_single(answer: Answer) -> bool:
    return len(answer.rows) == len(answer.columns) == 1 and not answer.cut


def _in_brief(answer: Answer) -> str:
    if _is_single(answer) and len(text := cell_text(answer.rows[0][0])) < 100:
        return yes_or_no(answer) or text
    return "more than " * answer.cut + counted(len(answer.rows), "row")


def _clipped(cell: Any) -> str:
    text = cell_text(cell)
    if len(text) <= LONGEST_CELL:
        return text
    return f"{text[:LONGEST_CELL]}… [{len(text) - LONGEST_CELL:,} more characters]"
