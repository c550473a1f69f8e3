"""Questions on pictures that have a short answer and no options: VQA-RAD, and files like it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from medschool.data import cells
from medschool.data.columns import find_columns
from medschool.data.kinds import refuse_misplaced_options
from medschool.data.picture_columns import PictureFinder
from medschool.data.question import Question
from medschool.data.rows import Row, RowError, broken_rows
from medschool.data.stems import read_stem
from medschool.errors import InputError

CLOSED = ("yes", "no")
_SHORT_CHARACTERS = 30
_VQA_RAD_COLUMNS = {"qid", "phrase_type", "image_name", "question", "answer", "answer_type"}
_VQA_RAD_FOLDER = "VQA_RAD Image Folder"


def is_vqa_rad(rows: Sequence[Row]) -> bool:
    return bool(rows) and set(rows[0].values) >= _VQA_RAD_COLUMNS


def read_vqa_rad(path: Path, rows: Sequence[Row], *, whole: bool) -> tuple[list[Question], int]:
    """The test split, unless `whole`. Also how many were left out, as their picture is missing."""
    test = [row for row in rows if str(row.values.get("phrase_type")).startswith("test")]
    rows, finder = rows if whole else test or rows, PictureFinder(path, _VQA_RAD_FOLDER)
    kept = []
    for row in rows:
        name = str(row.values.get("image_name"))
        if row.problem or finder.path(name):
            values = {column: row.values.get(column) for column in ("qid", "question", "answer")}
            row = replace(row, values=values | {"subject": row.values.get("image_organ")})
            try:
                kept.append(replace(row, pictures=tuple(finder.files(name))))
            except RowError as error:
                kept.append(replace(row, problem=row.problem or str(error)))
    if not kept:
        raise InputError(
            f'None of the pictures of {path} is there. Put them in a folder "images" beside it.'
        )
    return _questions(path, kept), len(rows) - len(kept)


def has_short_answers(rows: Sequence[Row]) -> bool:
    """A column such as "reference answer" says that they are for raters, however short."""
    if not any(row.pictures for row in rows):
        return False
    lengths = [len(str(answer)) for row in rows if not cells.is_blank(answer := _answer(row))]
    return bool(lengths) and median(lengths) < _SHORT_CHARACTERS


def read_visual(path: Path, rows: Sequence[Row]) -> list[Question]:
    refuse_misplaced_options(path, [row for row in rows if not (row.problem or _closed(row))])
    return _questions(path, rows)


def _answer(row: Row) -> object:
    keys = find_columns(tuple(row.values)).keys
    return row.values[keys[0]] if keys else None


def _closed(row: Row) -> tuple[int, ...]:
    """The key, if the answer is yes or no."""
    said = cells.loose(str(_answer(row)))
    said = {"true": "yes", "false": "no"}.get(said, said)
    return (CLOSED.index(said),) if said in CLOSED else ()


def _questions(path: Path, rows: Sequence[Row]) -> list[Question]:
    questions, problems = [], []
    for row in rows:
        try:
            questions.append(_question(row))
        except RowError as error:
            problems.append((row, str(error)))
    if problems:
        raise broken_rows(path, problems)
    return questions


def _question(row: Row) -> Question:
    question, _ = read_stem(row)
    if key := _closed(row):
        return replace(question, options=CLOSED, answer=key)
    given = cells.unpacked(_answer(row))
    listed = given if isinstance(given, list) else [given]
    answers = tuple(filter(None, (cells.tidy(cells.as_text(a, "the answer")) for a in listed)))
    if not answers:
        raise RowError('there is no answer. Put it under "answer".')
    return replace(question, references=answers, short_answer=True)
