"""One file of questions, public or a user's own, as `Question` records."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from medschool.data import cells, notes
from medschool.data.columns import EXPECTED, Columns, find_columns, find_header, find_open_header
from medschool.data.grids import NoHeaderError
from medschool.data.keys import AmbiguousKeysError, KeyStyle, Readings, read_key, settle
from medschool.data.kinds import has_options
from medschool.data.medec import find_error_header, has_error_columns, read_error_texts
from medschool.data.open_ended import read_open_ended
from medschool.data.picture_columns import with_picture_files
from medschool.data.question import LETTERS, Layout, Question
from medschool.data.rows import Row, RowError, Table, broken_rows
from medschool.data.stems import ONLY_IN_EXAM, optional, read_stem, wording
from medschool.data.tables import read_list, read_table
from medschool.data.visual import has_short_answers, is_vqa_rad, read_visual, read_vqa_rad
from medschool.errors import InputError

# Every combination of options is scored: 1,023 of them for ten.
MAX_SELECT_ALL_OPTIONS = 10
_ROWS_TO_TELL = 20
_ONE_KIND = "Add them, or move open questions to a file of their own."
_PUBMEDQA_OPTIONS = ("yes", "no", "maybe")


@dataclass(frozen=True)
class Bank:
    questions: tuple[Question, ...]
    layout: Layout
    notes: tuple[str, ...]
    missing_pictures: int = 0


@dataclass(frozen=True)
class _Draft:
    """A question whose key may wait for the rest of the file."""

    row: Row
    columns: Columns
    question: Question
    readings: Readings


def read_bank(
    path: Path,
    keys: KeyStyle | None = None,
    *,
    first: int | None = None,
    pictures: bool = False,
    whole: bool = True,
) -> Bank:
    """Read every row, or the `first` so many. Broken rows raise one error that names them.

    A row with a picture is broken unless `pictures`. Unless `whole`, VQA-RAD gives its test split.
    """
    table = _find_table(path, first)
    rows = table.rows[:first]
    if any(has_error_columns(row.values) for row in rows[:_ROWS_TO_TELL]):
        return Bank(tuple(read_error_texts(path, rows)), "medec", tuple(table.notes))
    if pictures and is_vqa_rad(rows):
        questions, missing = read_vqa_rad(path, rows, whole=whole)
        return Bank(tuple(questions), "vqa-rad", tuple(table.notes), missing)
    rows = with_picture_files(path, rows) if pictures else rows
    return bank_of(path, replace(table, rows=rows), keys)


def bank_of(path: Path, table: Table, keys: KeyStyle | None) -> Bank:
    rows = table.rows
    layout: Layout = "own"
    if is_vqa_rad(rows):
        raise InputError(f"{path}, {rows[0].place}: {ONLY_IN_EXAM}")
    if has_options(rows):
        questions, remarks, layout = _read_choices(path, rows, keys, table.format == "parquet")
    elif has_short_answers(rows):
        unused = (name for row in rows for name in find_columns(tuple(row.values)).unused)
        questions, layout = read_visual(path, rows), "visual"
        remarks = list(notes.unused_columns(unused))
    else:
        questions, remarks = read_open_ended(path, rows)
    return Bank(
        tuple(_with_one_spelling_a_subject(questions)),
        layout,
        (*table.notes, *(f"{path}: {remark}" for remark in remarks)),
    )


def _find_table(path: Path, first: int | None) -> Table:
    """The fullest header is sought first: a title such as "Questions" passes for a lesser."""
    with suppress(NoHeaderError):
        return read_table(path, lambda rows: find_header(rows) or find_error_header(rows), first)
    try:
        return read_table(path, find_open_header, first)
    except NoHeaderError as error:
        if table := read_list(path):
            return table
        raise NoHeaderError(
            f'{error} {EXPECTED} If this is a plain list, make "question" its first line.'
        ) from error


def _read_choices(
    path: Path, rows: list[Row], keys: KeyStyle | None, from_hub: bool
) -> tuple[list[Question], list[str], Layout]:
    drafts, problems = [], {}
    for row in rows:
        try:
            drafts.append(_draft(row, from_hub=from_hub))
        except RowError as error:
            problems[id(row)] = str(error)

    undecided = [draft for draft in drafts if not draft.question.answer]
    try:
        settled = iter(settle([draft.readings for draft in undecided], keys))
    except AmbiguousKeysError as error:
        # A broken row may be the one that would have settled it, so those are reported first.
        problems = problems or {id(undecided[error.row].row): str(error)}
        drafts = []
    questions = []
    for draft in drafts:
        try:
            questions.append(_with_answer(draft, draft.question.answer or next(settled)))
        except RowError as error:
            problems[id(draft.row)] = str(error)
    if problems:
        raise broken_rows(path, [(row, problems[id(row)]) for row in rows if id(row) in problems])

    return questions, list(_notes(drafts, questions)), drafts[0].columns.layout


def _with_one_spelling_a_subject(questions: list[Question]) -> list[Question]:
    """Subjects typed as "Renal" and as "renal." are one, spelt as it was first."""
    spellings: dict[str, str] = {}

    def spelt(subject: str) -> str:
        return spellings.setdefault(cells.loose(unicodedata.normalize("NFKC", subject)), subject)

    return [replace(q, subject=spelt(q.subject)) if q.subject else q for q in questions]


def _notes(drafts: list[_Draft], questions: list[Question]) -> Iterator[str]:
    if drafts[0].columns.layout != "own":
        return
    yield from notes.unused_columns(name for draft in drafts for name in draft.columns.unused)
    if not drafts[0].columns.select_all and not all(question.select_all for question in questions):
        yield from notes.about(
            (question for question in questions if question.select_all),
            'several keys, so asked as "select all". To ask others so, add a column "select all".',
        )
    pairs = zip(drafts, questions, strict=True)
    yield from notes.about(
        (q for draft, q in pairs if draft.readings.get("text", q.answer) != q.answer),
        "the key is read like the file's other keys, though it is also another option's text.",
    )
    yield from notes.doubtful_options(questions)


def _draft(row: Row, *, from_hub: bool) -> _Draft:
    stem, columns = read_stem(row)
    values = row.values
    labelled = _labelled_options(values, columns)
    options = [wording(value, f"option {label}", columns) for label, value in labelled]
    # A dash fills an unused column, unless the options are signs such as + and -.
    signs = any(option and not re.search(r"\w", option) for option in options[:2])
    fillers = ("",) if signs or columns.layout != "own" else ("", "-", "--", "–", "—")
    while options and options[-1].strip() in fillers:
        options.pop()
    if (
        len(options) > 3
        and options[-1] == options[-2]
        and options[-1].casefold() in notes.NO_OPTION
    ):
        filler = options[-1]  # given twice, it can't be a real option
        while options and options[-1] == filler:
            options.pop()
    _check_options(options, [label for label, _ in labelled], columns)
    if columns.layout == "own":
        options = cells.without_labels(options)

    readings, confirmed = _read_keys(values, columns, options, [label for label, _ in labelled])
    if columns.counts_from_zero or (from_hub and columns.layout == "mmlu"):
        confirmed = confirmed or readings.get("from-0", ())
        if not confirmed and "from-1" in readings:
            raise RowError(f"in this layout keys run from 0 to {len(options) - 1}. Correct it.")
    question = replace(
        stem,
        options=tuple(options),
        answer=confirmed,
        explanation=optional(row, columns.explanation) or "",
        select_all=bool(columns.select_all and cells.is_set(values[columns.select_all])),
        yes_no=columns.layout == "pubmedqa",
    )
    return _Draft(row, columns, question, readings)


def _labelled_options(values: Mapping[str, object], columns: Columns) -> list[tuple[str, object]]:
    if columns.layout == "pubmedqa":
        return list(zip(LETTERS, _PUBMEDQA_OPTIONS, strict=False))
    if columns.options:
        return cells.labelled_options(values[columns.options])
    return [(label, values[column]) for label, column in columns.option_columns]


def _check_options(options: list[str], labels: list[str], columns: Columns) -> None:
    if not (columns.options or labels):
        others = ", ".join(columns.unused[:10]) or "none"
        raise RowError(f"no column holds options (unknown columns: {others}). {_ONE_KIND}")
    if len(options) < 2:
        raise RowError(f"a question needs at least two options. {_ONE_KIND}")
    if len(options) > len(LETTERS):
        raise RowError(f"a question may have at most {len(LETTERS)} options.")
    for label, option in zip(labels, options, strict=False):
        if not option.strip():
            raise RowError(f"option {label} is empty, but a later one is not. Fill it in.")


def is_given(key: object) -> bool:
    return key not in (None, []) and bool(str(key).strip())


def _read_keys(
    values: Mapping[str, object], columns: Columns, options: list[str], labels: list[str]
) -> tuple[Readings, tuple[int, ...]]:
    """The key's readings, and its answer too if a second key column confirms just one."""
    given = [c for c in columns.keys if is_given(values[c])]
    if not given:
        raise RowError('there is no answer key. Put the right option\'s letter under "answer".')
    readings, *others = (read_key(values[column], options, labels) for column in given)
    if columns.layout == "medmcqa":  # `cop` is a position, also where the options are numbers
        readings.pop("text", None)
    if not readings and re.match(r"\(?[A-Za-z][.)]\s+\S", str(values[given[0]])):
        raise RowError("the answer key's letter and text don't name the same option. Keep one.")
    if not readings:
        raise RowError(
            f"the answer key names no single option. Write a letter from A to "
            f"{LETTERS[len(options) - 1]}, or an option's exact text."
        )
    for column in columns.possible_keys:
        if re.fullmatch(r"[A-Za-z]", letter := str(values[column]).strip()):
            given.append(column)
            others.append(read_key(letter, options, labels))
    answers = set(readings.values())
    for column, other in zip(given[1:], others, strict=True):
        answers &= set(other.values()) or answers
        if not answers:
            raise RowError(f'"{given[0]}" and "{column}" name different options. Keep one.')
    return readings, answers.pop() if any(others) and len(answers) == 1 else ()


def _with_answer(draft: _Draft, answer: tuple[int, ...] | RowError) -> Question:
    if isinstance(answer, RowError):
        raise answer
    # FrenchMedMCQA never tells the candidate how many options are right.
    select_all = (
        len(answer) > 1 or draft.question.select_all or draft.columns.layout == "frenchmedmcqa"
    )
    if select_all and len(draft.question.options) > MAX_SELECT_ALL_OPTIONS:
        raise RowError(
            f"a question with several right answers may have at most {MAX_SELECT_ALL_OPTIONS} "
            "options. Remove some."
        )
    return replace(draft.question, answer=answer, select_all=select_all)
