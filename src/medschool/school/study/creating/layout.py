"""Which column means what in a file of answers or criteria."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from medschool.data import cells
from medschool.data.columns import find_columns, names_the_question, plain_name
from medschool.data.grids import NoHeaderError
from medschool.data.healthbench import in_usual_columns
from medschool.data.open_ended import is_filler
from medschool.data.question import Message
from medschool.data.rows import Row, RowError, Table, broken_rows
from medschool.data.stems import optional, read_context, read_stem
from medschool.data.tables import read_table
from medschool.data.transcripts import UnusableError, read_turns
from medschool.errors import InputError
from medschool.report.text import printable
from medschool.school.study.creating.offers import Entry, asked
from medschool.school.study.creating.writers import ANSWER, AUTHOR, ROLE, is_sentence

_TURNS = ("messages", "conversation", "conversations")
_MESSAGE = ("patientmessage", "message", "usermessage", "instruction", "input")
# Those that `exam` has no need of. A patient's id is none, as a patient may ask many things.
_IDS = (
    *(
        f"{what}{id}"
        for what in ("message", "msg", "question", "q", "item", "prompt", "query", "case")
        for id in ("id", "no", "nr", "num", "number")
    ),
    *(f"{what}id" for what in ("encounter", "conversation", "thread", "chat", "visit", "scenario")),
    "nr",
)
# Only the first kind that a file has is read: beside "answer", "reference" is often a citation.
_ANSWERS = (
    re.compile(rf".*{ANSWER}(s|text|[a-z]|\d+)?|replies"),
    re.compile(rf"{ANSWER}(?!.*(id|date|time|by|source|note|comment|score|rating|type)s?$).+"),
    re.compile(r"references?\d*|gold|groundtruth|assistant|a|答案|antwort|respuesta|réponse"),
)
_NOT_PROSE = re.compile(r"[\d\W_]*(T[\d\W]+Z?|s|ms|min|h|hours?|days?)?|yes|no|true|false", re.I)
MODELS = ("model", "modelname")
_SOURCE = (*MODELS, "arm", "answersource", "answertype", "source", "type", "group", "variant")


@dataclass(frozen=True)
class Layout:
    """Columns go by their `plain_name`, as joined files and sheets may spell them otherwise."""

    rows: list[Row]
    names: dict[str, str]
    """Each column as it was first spelt."""
    notes: list[str]

    def first(self, candidates: Iterable[str]) -> str | None:
        return next((name for name in candidates if name in self.names), None)

    def answers(self) -> list[str]:
        free = [name for name in self.names if not self.asks(name) and not AUTHOR.fullmatch(name)]
        found: list[str] = []
        for kind in _ANSWERS:
            named = [name for name in free if kind.fullmatch(name)]
            alone = len(named) == 1 and not self.first(_TURNS)
            if found := named if alone else list(filter(self._holds_prose, named)):
                break
        return [
            name
            for name in self.names
            if name in found or (ROLE.fullmatch(name) and self._holds_sentences(name))
        ]

    def source(self) -> str | None:
        return self.first(_SOURCE)

    def asks(self, name: str) -> bool:
        """Whether it is part of the question, or its id."""
        columns = find_columns((name,))
        return bool(name in _TURNS or columns.question or columns.context or columns.id)

    def has_options(self) -> bool:
        try:
            columns = find_columns(tuple(n for n in self.names if not _ANSWERS[0].fullmatch(n)))
        except RowError:
            return True
        return bool(columns.options or columns.option_columns)

    def question(self, row: Row, dataset: str) -> Entry:
        """A row's turns are all kept, so in a whole conversation they end in a reply."""
        values = {n: v for n, v in row.values.items() if n in self._asking and n not in _TURNS}
        turns = _turns(row.values.get(column), column) if (column := self.first(_TURNS)) else ()
        stem = replace(row, values=values)
        columns = find_columns(tuple(values))
        if not turns or not all(cells.is_blank(values[name]) for name in columns.question):
            question = replace(read_stem(stem)[0], messages=turns)
            return Entry(dataset, row.place, question.id, asked(question), question.context)
        return Entry(
            dataset, row.place, optional(stem, columns.id), turns, read_context(stem, columns)
        )

    @cached_property
    def _asking(self) -> set[str]:
        return set(filter(self.asks, self.names))

    def _holds_sentences(self, name: str) -> bool:
        texts = [text for row in self.rows if (text := str(row.values.get(name) or "").strip())]
        return 2 * sum(map(is_sentence, texts)) >= len(texts) > 0

    def _holds_prose(self, name: str) -> bool:
        """Unlike "time to reply" or "has answer"."""
        texts = (str(row.values.get(name) or "").strip() for row in self.rows)
        return not all(map(_NOT_PROSE.fullmatch, texts))


def read_layout(path: Path, expected: str) -> Layout:
    try:
        table = read_table(path, _find_header)
    except NoHeaderError as error:
        raise InputError(f"{error} {expected}") from error
    rows = [in_usual_columns(row) for row in table.rows if not is_filler(row)]
    if broken := [(row, row.problem) for row in rows if row.problem]:
        raise broken_rows(path, broken)
    return _in_plain_names(path, replace(table, rows=rows), expected)


def _in_plain_names(path: Path, table: Table, expected: str) -> Layout:
    written = dict.fromkeys(name for row in table.rows for name in row.values)
    plain = {name: _plain(name) for name in written}
    if not any(map(names_the_question, written)) and not {*plain.values()} & {*_TURNS}:
        message = next((n for wanted in _MESSAGE for n in written if plain[n] == wanted), None)
        if message is None:
            raise InputError(f"{path} has no questions. {expected}")
        plain[message] = "question"
    if not any(find_columns((name,)).id for name in plain.values()):
        plain |= [(n, "id") for wanted in _IDS for n in written if plain[n] == wanted][:1]
    rows = []
    for row in table.rows:
        values = {plain[name]: value for name, value in row.values.items()}
        if len(values) < len(row.values):
            counts = Counter(plain[name] for name in row.values)
            twice = printable(next(name for name in row.values if counts[plain[name]] > 1))
            raise InputError(f'{path}: two columns are named "{twice}". Rename or remove one.')
        rows.append(replace(row, values=values))
    names: dict[str, str] = {}
    for name in written:
        names.setdefault(plain[name], printable(name.strip()))
    return Layout(rows, names, table.notes)


def _plain(name: str) -> str:
    """Brackets tell "Answer (GPT-4)" from "Answer (nurse)"."""
    plain = plain_name(name)
    inside = re.fullmatch(r"(.*)\((.+)\)\s*", name)
    if inside and re.fullmatch(f"{ANSWER}|author", plain):
        return plain_name(inside[2]) + plain
    return plain or name


def _turns(value: object, column: str) -> tuple[Message, ...]:
    try:
        return tuple(turn.message for turn in read_turns(value, column))
    except UnusableError as error:
        raise RowError(
            "a conversation may hold only text, and no tool calls or images. Remove those turns."
        ) from error


def _find_header(rows: Sequence[Sequence[str]]) -> tuple[int, Sequence[str]] | None:
    """The widest row that names the question: a title such as "Questions" is narrower."""
    found = [
        (-sum(0 < len(cell) < 80 for cell in row), number)
        for number, row in enumerate(rows)
        if any(
            names_the_question(cell) or (len(cell) < 80 and plain_name(cell) in _TURNS + _MESSAGE)
            for cell in row
        )
    ]
    if not found:
        return None
    header = rows[min(found)[1]]
    filled = [plain_name(cell) for cell in header if cell]
    return (min(found)[1] + 1, header) if len(filled) > 1 or filled[0] in _TURNS else None
