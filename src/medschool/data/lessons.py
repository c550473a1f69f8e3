"""One table of exam questions, answers, transcripts or preferences as lessons."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from medschool.data import notes
from medschool.data.bank import Bank, bank_of, is_given
from medschool.data.columns import find_columns, plain_name
from medschool.data.exchanges import read_exchange
from medschool.data.folders import subject_in_name
from medschool.data.giveaways import fingerprints
from medschool.data.grids import NoHeaderError
from medschool.data.keys import KeyStyle
from medschool.data.kinds import has_options, lists_options, refuse_misplaced_options
from medschool.data.lesson import Lesson
from medschool.data.lesson_columns import Shape, find_lesson_header, find_shape
from medschool.data.open_ended import is_filler
from medschool.data.question import Message, Question
from medschool.data.rows import BrokenRowsError, Row, RowError, Table, broken_rows
from medschool.data.standard import OPEN_ENDED, Standard, pubmedqa_test_ids, recognise
from medschool.data.tables import read_table
from medschool.data.transcripts import UnusableError
from medschool.errors import InputError

_ANSWERS = (
    'Give rows with "question" and "answer" (and options, if any), "prompt" and "completion", '
    '"instruction" and "output", "source" and "target", or a transcript under "messages". '
    "Plain text is for `tune pretrain`."
)
_PAIRS = (
    'Give rows with "prompt", "chosen" and "rejected", or multiple-choice questions. Plain '
    "questions and answers have no worse answer to compare with; `tune lora` learns those."
)
_KEY = re.compile(r"\W?[A-J](\W{1,2}[A-J])*\W?", re.IGNORECASE)


class NothingToLearnError(InputError):
    """The file is not broken, but holds nothing of the wanted kind."""


@dataclass(frozen=True)
class Reading:
    """How to read a file."""

    pairs: bool = False
    keys: KeyStyle | None = None
    seed: int = 0
    whole: bool = True
    """The user named the file itself, so PubMedQA's test half stays in."""
    downloaded: bool = False
    """The user can't mend it, so broken rows are left out."""


@dataclass
class Found:
    """What one file holds."""

    lessons: list[Lesson] = field(default_factory=list)
    no_target: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    public: Standard | None = None


def read_lessons(path: Path, reading: Reading) -> Found:
    try:
        table = read_table(path, find_lesson_header)
    except NoHeaderError as error:
        raise NothingToLearnError(f"{error} {_PAIRS if reading.pairs else _ANSWERS}") from error
    return lessons_of(path, table, reading)


def holds_lessons(rows: Sequence[Row]) -> bool:
    """Whether the columns are those of an exam, or of prompts with answers."""
    with suppress(RowError):
        shapes = map(find_shape, {tuple(row.values) for row in rows})
        return any(s.teaches or (s.exam.question and s.exam.keys) for s in shapes)
    return True  # reading them explains it


def lessons_of(path: Path, table: Table, reading: Reading) -> Found:
    if _is_exam(table.rows):
        found = _from_exam(path, table, reading)
    else:
        found = _from_exchanges(path, table.rows, reading)
        found.notes[:0] = table.notes
    if not found.lessons:
        what, expected = ("preferences", _PAIRS) if reading.pairs else ("answers", _ANSWERS)
        raise NothingToLearnError(
            "\n".join([f"{path} holds no {what} to learn. {expected}", *found.notes])
        )
    if found.public:
        found.notes.append(
            f"{path} is a public test set: {found.public.title}. `exam` will leave out the "
            "questions that the model is tuned on."
        )
    return found


def _is_exam(rows: Sequence[Row]) -> bool:
    """A transcript that was made from an exam may keep the options, but has no question column."""
    with suppress(RowError):
        shapes = [find_shape(names) for names in {tuple(row.values) for row in rows} if names]
        if all(shape.turns and not shape.exam.question for shape in shapes):
            return False
    return has_options(rows)


def _from_exam(path: Path, table: Table, reading: Reading) -> Found:
    found, keyed = Found(), []
    for row in table.rows:
        if _lacks_key(row):
            found.no_target.append(row.place)
        else:
            keyed.append(row)
    if not keyed:
        return found
    bank = _bank(path, replace(table, rows=keyed), reading, found)
    questions = bank.questions
    found.notes += bank.notes
    if bank.layout == "mmlu":
        questions = tuple(replace(q, subject=q.subject or subject_in_name(path)) for q in questions)
    if bank.layout == "pubmedqa":
        questions = _pubmedqa(path, questions, reading, found)
    found.public = recognise(questions)
    for question in questions:
        rejected = _wrong_options(question, reading.seed) if reading.pairs else None
        if rejected == ():
            found.no_target.append(question.place)
        else:
            found.lessons.append(Lesson(question.place, _given(question), (question,), rejected))
    return found


def _lacks_key(row: Row) -> bool:
    with suppress(RowError):
        columns = find_columns(tuple(row.values))
        withheld = columns.layout == "medmcqa" and row.values.get("cop") == -1
        return not row.problem and (
            withheld or not any(is_given(row.values[name]) for name in columns.keys)
        )
    return False


def _bank(path: Path, table: Table, reading: Reading, found: Found) -> Bank:
    try:
        return bank_of(path, table, reading.keys)
    except BrokenRowsError as error:
        sound = [row for row in table.rows if row.place not in error.places]
        if not (reading.downloaded and sound):
            raise
        found.no_target += [row.place for row in table.rows if row.place in error.places]
        return bank_of(path, replace(table, rows=sound), reading.keys)


def _pubmedqa(
    path: Path, questions: tuple[Question, ...], reading: Reading, found: Found
) -> tuple[Question, ...]:
    rest = tuple(question for question in questions if question.id not in pubmedqa_test_ids())
    if tested := len(questions) - len(rest):
        if not reading.whole:
            found.notes.append(
                f"{path}: took the {len(rest):,} questions outside PubMedQA's test split."
            )
            return rest
        if rest:
            found.notes.append(
                f"{path} is used whole, so `exam` will leave out its {tested:,} questions of "
                "PubMedQA's public test set. To keep them for testing, give its folder instead."
            )
    return questions


def _given(question: Question) -> tuple[str, ...]:
    if not question.messages:
        return (question.fingerprint,)
    asked = Message("user", f"{question.context} {question.text}")
    return tuple(dict.fromkeys([*fingerprints([*question.messages, asked]), question.fingerprint]))


def _wrong_options(question: Question, seed: int) -> tuple[int, ...]:
    """The choice depends on the question and the seed, not on the rows around it."""
    right = {question.options[index] for index in question.answer}
    wrong = [(index,) for index, option in enumerate(question.options) if option not in right]
    if not wrong and len(question.answer) > 1:  # all are right, so naming just one is wrong
        wrong = [(index,) for index in question.answer]
    return random.Random(f"{seed} {question.fingerprint}").choice(wrong) if wrong else ()


def _from_exchanges(path: Path, rows: Sequence[Row], reading: Reading) -> Found:
    found, problems, asked = Found(), [], []
    remarks: dict[str, list[Row]] = defaultdict(list)
    shapes: dict[tuple[str, ...], Shape] = {}
    for row in rows:
        try:
            if row.problem:
                raise RowError(row.problem)
            names = tuple(row.values)
            shape = shapes[names] = find_shape(names)
            if not shape.teaches:
                found.no_target.append(row.place)
                continue
            exchange = read_exchange(row, shape, pairs=reading.pairs)
        except RowError as error:
            problems.append((row, str(error)))
            continue
        except UnusableError as error:
            remarks[str(error)].append(row)
            found.no_target.append(row.place)
            continue
        found.lessons += exchange.lessons
        if exchange.remark:
            remarks[exchange.remark].append(row)
        if exchange.lessons or not is_filler(row):
            asked.append(exchange.asked)
            found.no_target += [] if exchange.lessons else [row.place]
    if problems:
        raise broken_rows(path, problems)
    if _are_keys_without_options(found.lessons):
        refuse_misplaced_options(path, rows)
    if any(len(asked) == standard.size for standard in OPEN_ENDED):
        found.public = recognise([Question(text, (), ()) for text in asked])
    said = [note for remark, among in remarks.items() for note in notes.about(among, remark)]
    said += notes.unused_columns(name for shape in shapes.values() for name in shape.unused)
    if any(shape.system and plain_name(shape.system) == "system" for shape in shapes.values()):
        said.append(
            'the column "system" is the system prompt, except where it only names a subject in up '
            "to three words."
        )
    found.notes = [f"{path}: {note}" for note in said]
    return found


def _are_keys_without_options(lessons: Sequence[Lesson]) -> bool:
    """An exam whose options went unrecognised would teach the model to say "B" to anything."""
    questions = [lesson.questions[-1] for lesson in lessons]
    keys = sum(
        bool(_KEY.fullmatch(q.references[0])) and not (q.messages or lists_options(q.text))
        for q in questions
    )
    return keys > len(questions) / 2
