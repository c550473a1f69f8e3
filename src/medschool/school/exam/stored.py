"""An exam's run folder, reduced to what other jobs need. Text stays on disk until shown."""

import hashlib
import json
import random
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError, field_validator

from medschool.data.question import LETTERS, ErrorKey, Message
from medschool.errors import InputError
from medschool.runs.folder import StoredRun
from medschool.school.exam.rows import FAILURES, AnswerRow, latest_rows
from medschool.school.exam.statements.judgements import has_statements

ANSWERS, QUESTIONS = "answers.jsonl", "asked-questions.jsonl"
ScoredOn = Literal["options", "statements", "errors", "words"]


class DataSettings(BaseModel):
    rows: int = Field(ge=0, le=10_000_000)
    sha256: str
    exemplars: Any = None
    templates: Any = None


class Selection(BaseModel):
    """The settings that say which questions a run was to ask."""

    data: dict[str, DataSettings]
    limit: int | None = Field(None, ge=1)
    sample: int | None = Field(None, ge=1)
    seed: int = 0

    def places(self) -> Iterator[tuple[str, int]]:
        """How rows were chosen before runs listed them in `asked-questions.jsonl`."""
        for name, data in self.data.items():
            rows = range(data.rows)
            drawn = random.Random(self.seed).sample(rows, min(self.sample or 0, data.rows))
            yield from ((name, index) for index in drawn or rows[: self.limit])


class SeenInDataset(BaseModel):
    dataset: str
    indexes: list[int]


class SeenRecord(BaseModel):
    """The questions that a run's model was tuned on."""

    included: bool = False
    datasets: list[SeenInDataset] = []


class StoredQuestion(BaseModel):
    """A line of `asked-questions.jsonl`."""

    dataset: str
    index: int
    question: str
    context: str | None = ""
    messages: list[Message] = []
    options: list[str] = Field(max_length=len(LETTERS))
    key: str
    must_have: list[str] = []
    nice_to_have: list[str] = []
    error_key: ErrorKey | None = None
    references: list[str] = []
    short_answer: bool = False
    pictures: list[str] = []
    """Their digests."""

    @field_validator("messages", "must_have", "nice_to_have", "references", mode="before")
    @classmethod
    def _none_is_empty(cls, value: object) -> object:
        return value or []

    @property
    def scored_on(self) -> ScoredOn | None:
        if self.key:
            return "options"
        if self.short_answer:
            return "words"
        return "errors" if self.error_key else "statements" if has_statements(self) else None

    @property
    def content(self) -> bytes:
        """Equal for copies with the same wording, options in any order, and the same key.

        A fingerprint would not do: it ignores signs, so "pH < 7.2" would pair with "pH > 7.2".
        """
        turns = [turn.content for turn in self.messages]
        wording = unspaced("".join([*turns, self.context or "", self.question])).casefold()
        options = sorted(
            (unspaced(text), letter in self.key)
            for letter, text in zip(LETTERS, self.options, strict=False)
        )
        statements = [sorted(map(unspaced, some)) for some in (self.must_have, self.nice_to_have)]
        keys = [options] if self.key else [statements, self.error_key]
        short = sorted(map(unspaced, self.references)) if self.short_answer else []
        return hashlib.sha256(json.dumps([wording, keys, short, self.pictures]).encode()).digest()


def unspaced(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).split())


class Outcome(NamedTuple):
    correct: bool
    answered: bool
    tokens: tuple[int, int] | None
    """Prompt and generated."""
    offset: int
    picture_seen: bool | None = None


@dataclass(slots=True)
class Item:
    """A question that a run was to ask."""

    dataset: str
    index: int
    origin: tuple[str, int]
    """Its dataset's hash and its index, which identify it even where its text is not stored."""
    content: bytes | None = None
    offset: int | None = None
    """Of its line in `asked-questions.jsonl`."""
    scored_on: ScoredOn | None = "options"
    outcome: Outcome | None = None
    failed: bool = False
    """It has no outcome although it was asked."""

    @property
    def open_ended(self) -> bool:
        return self.scored_on != "options"


class Run:
    def __init__(self, path: Path) -> None:
        self.folder = StoredRun(path, "exam")
        self.settings: dict[str, Any] = self.folder.record["settings"]
        try:
            self.selection = Selection.model_validate(self.settings)
            seen = SeenRecord.model_validate(self.folder.record.get("seen", {}))
        except ValidationError as error:
            raise InputError(
                f"{path / 'run.json'} is damaged: it doesn't say which questions were asked. "
                "Run the exam again with another --out."
            ) from error
        self.seen = {(part.dataset, index) for part in seen.datasets for index in part.indexes}
        self.includes_seen = seen.included
        self.items: list[Item] = []

    def read(self) -> None:
        """Fill `items`, in the order of the datasets and their rows."""
        data, items = self.selection.data, dict[tuple[str, int], Item]()

        def item_at(dataset: str, index: int) -> Item:
            place = (dataset, index)
            return items.setdefault(place, Item(*place, (data[dataset].sha256, index)))

        for offset, values in self.folder.rows(QUESTIONS):
            with suppress(ValidationError):  # its row can still be paired by its origin
                question = StoredQuestion.model_validate(values)
                if question.dataset in data:
                    item = item_at(question.dataset, question.index)
                    item.content, item.offset = question.content, offset
                    item.scored_on = question.scored_on
        if not items:
            for place in self.selection.places():
                item_at(*place)
        for offset, values in self.folder.rows(ANSWERS):
            for row in latest_rows([values]).values():  # one at a time, to let its replies go
                if row.dataset in data:
                    item = item_at(row.dataset, row.index)
                    if item.offset is None and not row.key:
                        item.scored_on = None
                    item.failed = row.status in FAILURES
                    item.outcome = None if item.failed else _outcome(row, offset)
        order = {name: number for number, name in enumerate(data)}
        self.items = sorted(items.values(), key=lambda item: (order[item.dataset], item.index))

    def question(self, item: Item) -> StoredQuestion | None:
        if item.offset is None:
            return None
        return StoredQuestion.model_validate(self.folder.row_at(QUESTIONS, item.offset))

    def row(self, outcome: Outcome) -> AnswerRow:
        return AnswerRow.model_validate(self.folder.row_at(ANSWERS, outcome.offset))


def _outcome(row: AnswerRow, offset: int) -> Outcome:
    answered = row.status == "answered"
    tokens = (row.tokens.prompt, row.tokens.generated) if row.tokens else None
    return Outcome(answered and bool(row.correct), answered, tokens, offset, row.picture_seen)
