"""What in a user's bank may be as its author meant it, but is worth a look."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from medschool.data.question import Question

NO_OPTION = ("n/a", "na", "nan", "null")
# What a spreadsheet makes of a typed 1/2 or -ve.
_MANGLED = re.compile(
    r"\d\d?-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)|#(NAME\?|REF!|VALUE!|DIV/0!|N/A)"
)
_PLACES_SHOWN = 3


class Placed(Protocol):
    @property
    def place(self) -> str: ...


def about(questions: Iterable[Placed], remark: str) -> Iterator[str]:
    """One note that names the rows, or none if there are none."""
    if places := [question.place for question in questions]:
        yield f"{first_few(places, _PLACES_SHOWN)}: {remark}"


def first_few(names: Sequence[str], shown: int, between: str = "; ") -> str:
    more = len(names) - shown
    return between.join(names[:shown]) + (f" and {more:,} more" if more > 0 else "")


def unused_columns(names: Iterable[str]) -> Iterator[str]:
    if unused := list(dict.fromkeys(names)):
        yield f"these columns are not shown to the model: {', '.join(unused[:20])}."


def doubtful_options(questions: Sequence[Question]) -> Iterator[str]:
    yield from about(
        (q for q in questions if any(map(_MANGLED.fullmatch, q.options))),
        "an option is like 2-Jan or #NAME?, so a spreadsheet may have replaced what was typed.",
    )
    yield from about(
        (q for q in questions if q.options[-1].casefold() in NO_OPTION),
        "the last option is like N/A, and is asked. If it stands for no option, empty it.",
    )


def repeats(questions: Sequence[Question]) -> Iterator[str]:
    earliest: dict[object, Question] = {}
    asked = ((q.text, q.context, q.messages, q.options, q.picture_files) for q in questions)
    pairs = [(q, earliest.setdefault(a, q)) for q, a in zip(questions, asked, strict=True)]
    yield from about(
        (q for q, first in pairs if q is not first and q.answer == first.answer),
        "repeats an earlier row, and counts again.",
    )
    yield from about(
        (q for q, first in pairs if q.answer != first.answer),
        "repeats an earlier row with another key, so one of the two is wrong.",
    )
