"""A model's Python, whose one way to the record is `query`."""

import math
from datetime import date, datetime
from time import monotonic
from typing import Any

from medschool.clinic.ehr.agent.running import Fault, Ran, Runner
from medschool.clinic.ehr.engines.results import fit
from medschool.clinic.ehr.engines.words import edited, words_in
from medschool.clinic.ehr.outline import string_literal
from medschool.clinic.ehr.records import Rows
from medschool.sandbox.limits import CodeError, Limits
from medschool.sandbox.running import Sandbox

LIMITS = Limits(calls=100)
_LONGEST_DETAIL = 600


def run_program(code: str, runner: Runner) -> Ran:
    """Raises `Fault`. Once it has rows, the model learns only an error's kind and line."""
    queries: dict[str, None] = {}
    wording = runner.wording
    cut = wording("fault.cut", rows=f"{runner.limits.rows:,}")

    # The sandbox's clock stops while a query runs.
    end = monotonic() + LIMITS.seconds + runner.limits.seconds

    def query(sql: str, *values: object) -> list[dict[str, Any]]:
        if monotonic() > end:
            raise Fault(wording("fault.slow"))
        own_words = runner.show_rows or not queries or (not values and str(sql) in code)
        sql = _filled(str(sql), values, runner)
        try:
            found = runner.run(sql)
        except Fault as fault:
            if own_words:
                raise
            raise Fault(
                fault.for_model and wording("fault.withheld"), str(fault), fault.missing
            ) from None
        queries[sql] = None
        if found.cut:
            raise Fault(cut)
        if len(set(found.columns)) < len(found.columns):
            raise Fault(wording("fault.same_name"))
        return [dict(zip(found.columns, row, strict=True)) for row in found.rows]

    ((present,),) = runner.run("SELECT current_timestamp").rows
    now = datetime.fromisoformat(present).replace(tzinfo=None)
    try:
        with (
            Sandbox(LIMITS, workers=1) as sandbox,
            sandbox.program(code, {"query": query}, now) as program,
        ):
            try:
                answer = program.evaluate("answer")
            except CodeError as error:
                if error.fault == "raised":
                    raise Fault(wording("fault.no_answer")) from None
                raise
    except CodeError as error:
        told = str(error)
        if runner.show_rows or not queries:
            printed = error.printed and f"It printed: {error.printed[-_LONGEST_DETAIL:]!r}"
            told = f"{told} {error.detail[:_LONGEST_DETAIL]} {printed}".strip()
        raise Fault(told, str(error)) from None
    if (result := _as_rows(answer)) is None:
        raise Fault(wording("fault.no_answer"))
    if len(result.rows) > runner.limits.rows:
        raise Fault(cut)
    return Ran(tuple(queries), result)


def _filled(sql: str, values: tuple[object, ...], runner: Runner) -> str:
    if not values:
        return sql
    if len(values) == 1 and isinstance(values[0], list | tuple):  # as sqlite3 takes them
        values = tuple(values[0])
    marks = [word for word in words_in(sql, runner.database.dialect) if word.text == "?"]
    literals = [text for text in map(_literal, values) if text]
    if not len(marks) == len(literals) == len(values):
        raise Fault(runner.wording("fault.values"))
    pairs = zip(marks, literals, strict=True)
    return edited(sql, [(mark.start, mark.end, text) for mark, text in pairs])


def _literal(value: object) -> str | None:
    if value is None:
        return "NULL"
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return f"({value})" if value < 0 else str(value)  # after a minus, it would be a comment
    return string_literal(fit(value)) if isinstance(value, str | date) else None


def _as_rows(answer: object) -> Rows | None:
    if isinstance(answer, set | frozenset):
        answer = sorted(answer, key=str)
    items = fit(answer if isinstance(answer, list) else [answer])
    if items and all(isinstance(item, dict) for item in items):
        columns = list(items[0])
        same = bool(columns) and all(item.keys() == items[0].keys() for item in items)
        return Rows(columns, [[item[name] for name in columns] for item in items]) if same else None
    rows = [item if isinstance(item, list) else [item] for item in items]
    widths = {len(row) for row in rows} or {1}
    if len(widths) > 1 or not (width := widths.pop()):
        return None
    return Rows(["answer"] if width == 1 else [f"answer {n + 1}" for n in range(width)], rows)
