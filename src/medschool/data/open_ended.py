"""Rows without options: questions for long answers, and whatever raters may compare them with."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

from medschool.data import cells, notes
from medschool.data.columns import EXPECTED, Columns, names_the_question
from medschool.data.healthbench import in_usual_columns
from medschool.data.kinds import lists_options, refuse_misplaced_options
from medschool.data.question import Question
from medschool.data.rows import Row, RowError, broken_rows
from medschool.data.stems import read_stem
from medschool.errors import InputError

NO_REFERENCE = {"", "-", "–", "—", "no answer", "no answers", "unanswerable", *notes.NO_OPTION}
_ROW_NUMBER = re.compile(r"\d*,(?=[^\d\s])")


def read_open_ended(path: Path, rows: Sequence[Row]) -> tuple[list[Question], list[str]]:
    """The questions, and notes about them."""
    rows = [in_usual_columns(row) for row in rows if not is_filler(row)]
    if not rows:
        raise InputError(f"{path} holds no questions. {EXPECTED}")
    refuse_misplaced_options(path, [row for row in rows if not row.problem])
    read, problems = [], []
    for row in rows:
        try:
            read.append(_question(row))
        except RowError as error:
            problems.append((row, str(error)))
    if problems:
        raise broken_rows(path, problems)

    questions = [question for question, _ in read]
    remarks = list(_notes(questions, [columns for _, columns in read]))
    # The public JSON copy of HealthSearchQA was cut from the lines of a CSV file.
    if sum(bool(_ROW_NUMBER.match(q.text)) for q in questions) > 0.9 * len(questions):
        questions = [replace(q, text=_without_csv_remains(q.text)) for q in questions]
        remarks.append('the questions begin with what is left of row numbers ("12,"), now removed.')
    return questions, remarks


def is_filler(row: Row) -> bool:
    """A row without a word, or a header that became a row when the table was converted."""
    texts = (str(value) for value in (*row.values.values(), *row.unnamed) if value is not None)
    return not row.problem and all(
        names_the_question(text) for text in texts if re.search(r"\w", text)
    )


def _question(row: Row) -> tuple[Question, Columns]:
    question, columns = read_stem(row)

    def texts(names: Sequence[str], what: str, *, a_line_each: bool = False) -> tuple[str, ...]:
        found = []
        for value in (cells.unpacked(row.values[name]) for name in names):
            if isinstance(value, list):
                found += [cells.tidy(cells.as_text(item, what)) for item in value]
            else:
                text = cells.tidy(cells.as_text(value, what))
                found += text.split("\n") if a_line_each else [text]
        return tuple(text for text in found if cells.loose(text) not in NO_REFERENCE)

    references = (texts([name], "a reference answer") for name in columns.references)
    return replace(
        question,
        references=tuple(dict.fromkeys(text for found in references for text in found)),
        must_have=texts(columns.must_have, "a statement", a_line_each=True),
        nice_to_have=texts(columns.nice_to_have, "a statement", a_line_each=True),
    ), columns


def _notes(questions: Sequence[Question], described: Sequence[Columns]) -> Iterator[str]:
    unread = (
        name
        for columns in dict.fromkeys(described)
        for name in (*columns.unknown, *columns.keys)
        if name not in columns.references
    )
    yield from notes.unused_columns(unread)
    lengths = [len(reference) for q in questions for reference in q.references]
    if lengths and median(lengths) < 30 and not described[0].says_open_ended:
        yield (
            "no column holds options, so replies are stored and not scored. The short answers are "
            "kept as references. If they are keys, add the options."
        )
    yield from notes.about(
        (question for question in questions if lists_options(question.text)),
        "options seem to be typed into the question. It is asked as it stands, and not scored.",
    )


def _without_csv_remains(text: str) -> str:
    if number := _ROW_NUMBER.match(text):
        text = text[number.end() :]
    if quoted := re.fullmatch(r'"(.+)"', text):
        text = quoted[1].replace('""', '"')
    with suppress(UnicodeError):  # "Addison\'s", and accents as the octal bytes of UTF-8
        escapes = r"(?:\\'|\\[23][0-7]{2})+"
        return re.sub(
            escapes,
            lambda m: codecs.decode(m[0], "unicode_escape").encode("latin-1").decode(),
            text,
        )
    return text
