"""The candidates' commonest result, and the signs of whether it is right."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from medschool.clinic.ehr.agent.confidence import Signs
from medschool.clinic.ehr.agent.running import Ran, Runner
from medschool.clinic.ehr.agent.solving import Attempt
from medschool.clinic.ehr.agent.straying import straying
from medschool.clinic.ehr.knowledge.matching import is_slip
from medschool.clinic.ehr.records import QueryError, Rows
from medschool.clinic.ehr.values import names_of
from medschool.errors import RefusedError

_CANNOT = "The model found that this record can't answer it."


class Verdict(NamedTuple):
    reason: str
    """To give if it is not used."""
    best: Attempt | None = None
    signs: Signs | None = None


def judge(question: str, attempts: Sequence[Attempt], guess: str | None, runner: Runner) -> Verdict:
    """`guess` is the query that the memory was unsure of."""
    groups: dict[Hashable, list[Attempt]] = {}
    for attempt in attempts:
        if attempt.ran:
            groups.setdefault(_vote(attempt.ran, runner), []).append(attempt)
    agreeing = max(groups.values(), key=len, default=[])
    declined = [one for one in attempts if one.written.kind == "cannot"]
    if not agreeing or len(declined) >= len(agreeing):
        return Verdict(_why_none(attempts))
    # One query has steps that can be corrected, so it comes before a program.
    best = min(agreeing, key=lambda a: (a.written.kind != "sql", bool(a.sought), a.doubt or 0))
    assert best.ran
    replaced = [text for one in agreeing for text in _replaced(one, runner)]
    stray = straying(question, best, runner)
    signs = Signs(
        candidates=len(attempts),
        agreeing=len(agreeing),
        replaced=bool(replaced),
        stray=bool(stray),
        blank=_is_blank(best.ran.result),
        doubt=best.doubt,
        as_memory=bool(guess) and same_result(best.ran.result, result_of(guess, runner)),
    )
    reason = "The model is not sure enough of its query."
    if replaced:
        reason = f"The model found no “{replaced[0]}” in the record, and used something else."
    elif stray:
        reason = stray
    elif len(agreeing) < len(attempts):
        reason = (
            f"Only {len(agreeing)} of the model's {len(attempts)} queries gave the same result."
        )
    return Verdict(reason, best, signs)


def result_of(sql: str | None, runner: Runner) -> Rows | None:
    with suppress(QueryError, RefusedError):
        return runner.database.run(sql, runner.limits) if sql else None
    return None


def same_result(one: Rows, other: Rows | None) -> bool:
    return other is not None and _content(one) == _content(other)


def _content(result: Rows) -> Hashable:
    return result.cut, tuple(sorted(tuple(map(_cell, row)) for row in result.rows))


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return str(int(value)) if value == int(value) else f"{value:.6g}"
    return repr(value)


def _is_blank(result: Rows) -> bool:
    return not any(cell for row in result.rows for cell in row)


def _vote(ran: Ran, runner: Runner) -> Hashable:
    """Most wrong queries find nothing, so to agree on that they must have looked in one place."""
    if not _is_blank(ran.result):
        return _content(ran.result)
    tested = frozenset(one.column.name for one in runner.literals_in(ran.queries) if one.column)
    return _content(ran.result), tested or frozenset(runner.tables_in(ran.queries))


def _replaced(attempt: Attempt, runner: Runner) -> list[str]:
    """Values that weren't found, and that the query now has in no other spelling either."""
    assert attempt.ran
    used = [name for one in runner.literals_in(attempt.ran.queries) for name in _names(one.text)]
    return [
        text
        for text in attempt.sought
        if not any(
            len(name) == len(other) and all(map(is_slip, name, other))
            for name in _names(text)
            for other in used
        )
    ]


def _names(text: str) -> list[tuple[str, ...]]:
    return names_of(text.strip("%"))


def _why_none(attempts: Sequence[Attempt]) -> str:
    faults = [one.fault for one in attempts if one.fault]
    if unmatched := [fault for fault in faults if fault.missing]:
        return str(unmatched[0])
    if sought := [text for one in attempts for text in one.sought]:
        return f"The model found no “{sought[0]}” in the record."
    if 2 * len(faults) <= len(attempts):
        return _CANNOT
    return f"The model wrote no query that ran. {faults[-1]}"
