"""What every row has, with options or without: its question, and what is shown before it."""

import re
from collections.abc import Mapping

from medschool.data import cells
from medschool.data.columns import EXPECTED, Columns, find_columns
from medschool.data.question import Question
from medschool.data.rows import Row, RowError

ONLY_IN_EXAM = (
    "this question needs an image, which is shown only with the questions that `exam` asks. "
    "Leave it out."
)


def read_stem(row: Row) -> tuple[Question, Columns]:
    """The row's question, as yet without options, key or references."""
    if row.problem:
        raise RowError(row.problem)
    values = row.values
    columns = find_columns(tuple(values))
    if not columns.question:
        raise RowError(f"there is no question. {EXPECTED}")
    if columns.images and cells.is_set(values[columns.images]):
        raise RowError(ONLY_IN_EXAM)

    stems = [wording(values[column], "the question", columns) for column in columns.question]
    stem = "\n".join(stem for stem in stems if not re.fullmatch(r"[Qq]?\s*\d*\.?", stem))
    if columns.layout == "medxpertqa":  # it repeats its options in the question
        stem = re.split(r"\s*Answer Choices: \(A\)", stem)[0]
    if not stem.strip():
        raise RowError("the question is empty, or only a number. Fill it in or delete the row.")

    question = Question(
        text=stem,
        options=(),
        answer=(),
        context=read_context(row, columns),
        messages=cells.as_messages(values[columns.messages]) if columns.messages else (),
        subject=optional(row, columns.subject),
        id=optional(row, columns.id),
        place=row.place,
        picture_files=row.pictures,
    )
    return question, columns


def read_context(row: Row, columns: Columns) -> str:
    parts = [part for column in columns.context for part in _parts(row.values[column])]
    return "\n".join(filter(None, (wording(part, "the context", columns) for part in parts)))


def wording(value: object, what: str, columns: Columns) -> str:
    # Public sets keep their stray spaces, so that prompts can equal other tools' exactly.
    raw = cells.as_text(value, what)
    return cells.tidy(raw) if columns.layout == "own" else raw


def optional(row: Row, column: str | None) -> str | None:
    value = row.values[column] if column else None
    return cells.tidy(str(value)) or None if isinstance(value, str | int) else None


def _parts(context: object) -> list[object]:
    if isinstance(context, Mapping) and "contexts" in context:  # PubMedQA on the Hub
        context = context["contexts"]
    return context if isinstance(context, list) else [context]
