"""One file as plain text to pretrain on."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from medschool.data import cells
from medschool.data.columns import plain_name
from medschool.data.folders import TABLE_SUFFIXES, is_liveqa
from medschool.data.grids import NoHeaderError
from medschool.data.lesson import Lesson
from medschool.data.lesson_columns import find_lesson_header
from medschool.data.lessons import Found, NothingToLearnError, Reading, holds_lessons, lessons_of
from medschool.data.question import FINGERPRINT_LENGTH, LETTERS, Question
from medschool.data.rows import HeaderFinder, Row, RowError, Table, broken_rows
from medschool.data.tables import read_table, read_text
from medschool.errors import InputError

DOCUMENT_SUFFIXES = {".txt", ".text", ".md", ".markdown", ".rst"}
_TEXT_LIKE = re.compile(r".*(text|content|abstract|document|body|note|article|passage|report)s?")
_NAME = re.compile(r"(?!\d+$)[\w()#/-]{1,40}( [\w()#/-]{1,20}){0,3}:?")
_COLUMNS_SHOWN = 20

Header = tuple[int, Sequence[str]] | None


class AmbiguousColumnError(InputError):
    """Several columns could hold the text."""


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_documents(path: Path, reading: Reading, column: str | None) -> Found:
    table = _table(path, column)
    if table is None:
        if not (text := cells.tidy(read_text(path))):
            raise NothingToLearnError(f"{path} is empty.")
        return Found([_document("", text)])
    if not table.rows:
        raise NothingToLearnError(f"{path} has no rows.")
    names = list(dict.fromkeys(name for row in table.rows for name in row.values))
    named = [name for name in names if name == column] or [
        name for name in names if column and plain_name(name) == plain_name(column)
    ]
    if named or not holds_lessons(table.rows):
        if broken := [(row, row.problem) for row in table.rows if row.problem]:
            raise broken_rows(path, broken)
        found = _from_column(path, table, named[0] if named else _text_column(path, names, column))
        if holds_lessons(table.rows):
            with suppress(InputError):  # the column is readable, whatever the others hold
                _tie_to_questions(found, lessons_of(path, table, reading))
        return found
    found = lessons_of(path, table, reading)
    found.lessons = [
        replace(lesson, questions=(), text="\n\n".join(map(_written_out, lesson.questions)))
        for lesson in found.lessons
    ]
    if column:
        found.notes.append(
            f'{path} has no column "{column}", so its questions and answers are used.'
        )
    return found


def _tie_to_questions(found: Found, asked: Found) -> None:
    """A column of an exam gives its rows' questions away, and a test split's rows stay out."""
    before = len(found.lessons)
    marks = dict.fromkeys(asked.no_target, tuple[str, ...]())
    marks |= {lesson.place: lesson.fingerprints for lesson in asked.lessons}
    found.lessons = [
        replace(lesson, fingerprints=(*marks[lesson.place], *lesson.fingerprints))
        for lesson in found.lessons
        if lesson.place in marks
    ]
    if dropped := before - len(found.lessons):
        found.notes.append(f"Left out {dropped:,} rows that belong to a test split.")


def _table(path: Path, column: str | None) -> Table | None:
    """None for a document."""
    if suffix(path) in TABLE_SUFFIXES - DOCUMENT_SUFFIXES or is_liveqa(path):
        finders: Sequence[HeaderFinder] = (
            find_lesson_header,
            partial(_text_header, column=column),
            partial(_any_header, width=2),
            partial(_any_header, width=1),
        )
        for finder in finders:
            with suppress(NoHeaderError):
                return read_table(path, finder)
        raise NothingToLearnError(
            f'{path} has no header row. Name its column of text "text", or save plain text as .txt.'
        )

    # Prose may quote a table or begin with a bracket, so it must be a table from its first line.
    def on_first_line(rows: Sequence[Sequence[str]]) -> Header:
        first = [row for row in rows[:1] if len(row) > 1 and row[0]]
        named = any(cell in ("text", column) for row in first for cell in row)
        return (1, first[0]) if named else find_lesson_header(first)

    with suppress(InputError):
        table = read_table(path, on_first_line)
        if table.rows and not table.rows[0].problem:
            return table
    return None


def _text_header(rows: Sequence[Sequence[str]], column: str | None) -> Header:
    def names_the_text(cell: str) -> bool:
        if cell == column or not _NAME.fullmatch(cell):
            return cell == column
        name = plain_name(cell)
        return name == plain_name(column) if column else bool(_TEXT_LIKE.fullmatch(name))

    def is_header(row: Sequence[str]) -> bool:
        found = [cell.strip('" ') for joined in row for cell in re.split(r"[,;\t|]", joined)]
        return all(map(_NAME.fullmatch, filter(None, found))) and any(map(names_the_text, found))

    for number, row in enumerate(rows):
        # A title such as "Clinical notes" is followed by the real header.
        title = sum(map(bool, row)) == 1 and any(map(is_header, rows[number + 1 : number + 4]))
        short = all(len(cell) < 80 for cell in row)
        if short and any(map(names_the_text, row)) and not title:
            return number + 1, row
    return None


def _any_header(rows: Sequence[Sequence[str]], width: int) -> Header:
    """So that an error can list the columns. Only what is like a name may be quoted there."""
    for number, row in enumerate(rows[: 5 if width > 1 else 1]):
        names = list(filter(None, row))
        if len(names) >= width and all(map(_NAME.fullmatch, names)):
            return number + 1, row
    return None


def _text_column(path: Path, names: Sequence[str], wanted: str | None) -> str:
    likely = [name for name in names if plain_name(name) == "text"] or [
        name for name in names if _TEXT_LIKE.fullmatch(plain_name(name))
    ]
    if len(likely) == 1 and not wanted:
        return likely[0]
    listed = ", ".join(name[:40] for name in names[:_COLUMNS_SHOWN]) or "none"
    advice = f"Its columns are: {listed}. Name the one that holds the text with --column."
    if wanted:
        raise NothingToLearnError(f'{path} has no column "{wanted}". {advice}')
    if likely:
        raise AmbiguousColumnError(f"{path} has several columns that could be the text. {advice}")
    raise NothingToLearnError(f'{path} has no column named like "text". {advice}')


def _from_column(path: Path, table: Table, column: str) -> Found:
    found = Found(notes=list(table.notes))
    problems: list[tuple[Row, str]] = []
    for row in table.rows:
        try:
            if text := cells.tidy(cells.as_text(row.values.get(column), f'"{column}"')):
                found.lessons.append(_document(row.place, text))
            else:
                found.no_target.append(row.place)
        except RowError as error:
            problems.append((row, str(error)))
    if problems:
        raise broken_rows(path, problems)
    if not found.lessons:
        raise NothingToLearnError(
            f'{path} has no text under "{column}". Name another with --column.'
        )
    if plain_name(column) != "text":
        found.notes.append(f'{path}: the text is taken from the column "{column}".')
    return found


def _document(place: str, text: str) -> Lesson:
    hashed = hashlib.sha256(text.encode()).hexdigest()[:FINGERPRINT_LENGTH]
    return Lesson(place, (f"text:{hashed}",), text=text)


def _written_out(question: Question) -> str:
    options = [f"{letter}. {text}" for letter, text in zip(LETTERS, question.options, strict=False)]
    shown = question.options if question.yes_no else options
    answer = "; ".join([*(shown[index] for index in question.answer), *question.references])
    lines = [question.context, f"Question: {question.text}", *([] if question.yes_no else options)]
    return "\n".join(filter(None, [*lines, f"Answer: {answer}"]))
