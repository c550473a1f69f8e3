"""What the terminal and the page both say of an answer, and its rows as CSV."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from medschool.clinic.ehr.answers import Answer
from medschool.report.numbers import counted
from medschool.report.sheets import Cell

NO_VALUE = "(no value)"


def cell_text(cell: Any) -> str:
    """No separators, as a number may be an id or a year. Twelve digits hide binary rounding."""
    if cell is None:
        return NO_VALUE
    if isinstance(cell, float) and abs(cell) < 1e11:
        return f"{cell:.12g}"
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def is_number(cell: Any) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def number_columns(answer: Answer) -> list[bool]:
    places = range(len(answer.columns))
    return [all(row[p] is None or is_number(row[p]) for row in answer.rows) for p in places]


def size_of(answer: Answer) -> str:
    rows = counted(len(answer.rows), "row")
    if answer.cut:
        return f"Cut at {rows}: the query has more."
    return f"{rows}." if answer.rows else "No rows: nothing in the record meets every step."


def basis_of(answer: Answer) -> str:
    """Where it came from."""
    if answer.source == "correction":
        return "This is your own query."
    # Rounded down, as no estimate is a certainty.
    chance = min(int(100 * (answer.confidence or 0)), 99)
    estimate = f"Its estimated chance of being right is {chance}%."
    if answer.source == "model":
        return f"A model wrote this {'code' if answer.code else 'query'}. {estimate}"
    follows = f"This follows the confirmed question “{answer.follows}”."
    return follows if answer.confidence == 1 else f"{follows} The wording differs. {estimate}"


def sheet_rows(answer: Answer) -> Iterator[Sequence[Cell]]:
    """A cut result ends in a row that says so, which stays with the file wherever it goes."""
    for row in answer.rows:
        yield [cell if cell is None or is_number(cell) else cell_text(cell) for cell in row]
    if answer.cut:
        yield [f"INCOMPLETE. {size_of(answer)}", *[None] * (len(answer.columns) - 1)]
