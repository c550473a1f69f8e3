"""What the terminal and the page both say of an answer, and its rows as CSV."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from medschool.clinic.ehr.answers import Answer, Step
from medschool.report.numbers import counted, listed
from medschool.report.sheets import Cell

NO_VALUE = "(no value)"
_OTHER_STEP = re.compile(r"(?<=\bstep )\d+|(?<=\bsteps )\d+(?:(?:,| and| to) \d+)*", re.IGNORECASE)
# A spreadsheet takes these for numbers, and keeps 15 digits.
_FRAGILE = re.compile(r"0[0-9.]*[0-9]|[0-9]{16,}|[0-9]+\.[0-9]*0|[0-9]+[Ee][0-9]+")


class Line(NamedTuple):
    """A step, beside the one that stood in its place before a change."""

    number: int
    step: Step | None
    """None if it was removed."""
    was: Step | None
    changed: bool


def compared(answer: Answer, before: Answer | None) -> list[Line]:
    old, new = list(before.steps if before else ()), list(answer.steps)
    # Adding or removing a step renumbers those that others refer to, which changes none of them.
    masked = "" if len(old) == len(new) else "#"
    left, right = ([_OTHER_STEP.sub(masked or r"\g<0>", s.text) for s in v] for v in (old, new))
    lines, number = [], 0
    for kind, a, b, c, d in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
        for was, step in zip_longest(old[a:b], new[c:d]):
            number += step is not None
            lines.append(Line(number, step, was, bool(old) and kind != "equal"))
    return lines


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


def yes_or_no(answer: Answer) -> str | None:
    """SQLite gives the result of a test as 1 or 0, which would pass for a count."""
    if answer.cut or list(answer.rows) not in ([[0]], [[1]]):
        return None
    if not isinstance(cell := answer.rows[0][0], bool):
        try:
            tree = sqlglot.parse_one(answer.query or "", "sqlite")
        except (SqlglotError, RecursionError):
            return None
        shown = tree.selects[0].unalias().unnest() if isinstance(tree, exp.Select) else None
        if not isinstance(shown, exp.Predicate | exp.Connector | exp.Not):
            return None
    return "Yes" if cell else "No"


def size_of(answer: Answer) -> str:
    rows = counted(len(answer.rows), "row")
    if answer.cut:
        return f"Cut at {rows}: the query has more."
    return f"{rows}." if answer.rows else "No rows: nothing in the record meets every step."


def basis_of(answer: Answer) -> str:
    """Where it came from."""
    if answer.source == "correction":
        return "This is the query as you wrote or changed it."
    # Rounded down, as no estimate is a certainty.
    chance = min(int(100 * (answer.confidence or 0)), 99)
    estimate = f"Its estimated chance of being right is {chance}%."
    if answer.code:
        return f"A model wrote this code. The steps are only the queries that it ran. {estimate}"
    if answer.source == "model":
        return f"A model wrote this query. {estimate}"
    follows = f"This follows the confirmed question: “{answer.follows}”"
    return follows if answer.confidence == 1 else f"{follows} The wording differs. {estimate}"


def sheet_warning(answer: Answer) -> str | None:
    """CSV has no types. Its quotes keep these for LibreOffice and for programs, but not Excel."""
    fragile = [
        name
        for place, name in enumerate(answer.columns)
        if any(_is_fragile(row[place]) for row in answer.rows)
    ]
    if not fragile:
        return None
    return (
        f"Opened with a double click, Excel would change some text in {listed(fragile)}, as it "
        "does 0389 to 389. Import the file with Data > From Text/CSV, and set the type to text."
    )


def _is_fragile(cell: Any) -> bool:
    if isinstance(cell, int):
        return abs(cell) >= 10**15
    return isinstance(cell, str) and bool(_FRAGILE.fullmatch(cell))


def sheet_rows(answer: Answer) -> Iterator[Sequence[Cell]]:
    """A cut result ends in a row that says so, which stays with the file wherever it goes."""
    for row in answer.rows:
        yield [cell if cell is None or is_number(cell) else cell_text(cell) for cell in row]
    if answer.cut:
        yield [f"INCOMPLETE. {size_of(answer)}", *[None] * (len(answer.columns) - 1)]
