"""Errors of a running query. The engine's message may quote the record, in any form.

So nothing of it reaches a model: the text for one is chosen from those below.
"""

import re

from medschool.clinic.ehr.records import InvalidQueryError, QueryError
from medschool.errors import RefusedError

WITHHELD = "The engine's message is withheld, as it may quote the record."
_ONLY_READS = "Only one query that reads the database's own tables is allowed."

_CAUSES = {
    r"more than one row returned": "A subquery gave several rows where one value is needed. "
    "Use IN, an aggregate, or ORDER BY with LIMIT 1.",
    r"division by zero": "It divided by zero. Put NULLIF(…, 0) around the divisor.",
    r"(?:malformed|invalid)[^'\"]* json|json path": "A value or a path is not valid JSON.",
    r"(?:invalid|could not|field value)[^'\"]*(?:date|time|format specifier)|date/time|"
    r"according to format|invalid value": "A value could not be read as a date or time, or is not "
    "in the given format.",
    r"conversion error|invalid input (?!error)|could not convert|datatype mismatch|cannot cast": (
        "A value could not be converted to the type that a cast or comparison needs. A text column "
        "may hold values that are not numbers: compare it with text, or leave those out."
    ),
    r"overflow|out of range": "A number is too large for its type, or outside a function's range.",
    r"regular expression|regex|pattern": "A pattern is not valid.",
}


def refusal(cause: str) -> RefusedError:
    return RefusedError(f"{cause} {_ONLY_READS}")


def invalid(message: str, hint: str = "") -> QueryError:
    """A fault that the engine found in the text alone, so a model may read it."""
    return InvalidQueryError(f"The query is wrong: {shortened(message).rstrip('.')}.{hint}")


def failed(message: str) -> QueryError:
    cause = next(
        (text for sign, text in _CAUSES.items() if re.search(sign, message, re.IGNORECASE)),
        WITHHELD,
    )
    return QueryError(f"The query failed: {shortened(message)}", f"The query failed. {cause}")


def shortened(message: str, most: int = 600) -> str:
    line = " ".join(message.split())
    return line if len(line) <= most else f"{line[:most]}…"


def too_slow(seconds: float) -> QueryError:
    return QueryError(f"The query was stopped at the time limit of {seconds:g} s. Narrow it.")


def too_hungry() -> QueryError:
    return QueryError("The query was stopped at the memory limit. Narrow it.")
