"""What a source has to offer, before its questions are matched with the other sources'."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from medschool.data.question import Message, Question
from medschool.models.thinking import part_thinking
from medschool.school.study.records import Answer, Source

MAX_SOURCES = 26
State = Literal["answered", "refused", "unanswered", "failed"]


@dataclass(frozen=True, slots=True)
class Entry:
    """One source's copy of a question, with its answer if there is one."""

    dataset: str
    place: str
    id: str | None
    turns: tuple[Message, ...]
    """All that came before the last reply."""
    context: str
    answer: Answer | None = None
    state: State = "unanswered"
    authors: tuple[str, ...] = ()
    """Of any answer in its row."""
    anonymous: bool = False
    """A file gave the answer, and doesn't say who wrote it."""
    row: int = 0
    conversation: bool = False
    """The source also wrote the earlier replies, so those may differ from another source's."""


@dataclass
class Offer:
    source: Source
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)
    """For the study's report, so without paths or people's names. Each follows `source.name`."""
    advice: list[str] = field(default_factory=list)
    """For the organiser alone."""
    table: tuple[Path, str] | None = None
    """Its file, and which of that file's rows. Offers with the same are columns side by side.
    A run or study has none: its writers saw only the question, so any copy of that is as good."""


def asked(question: Question) -> tuple[Message, ...]:
    return (*question.messages, Message("user", question.text))


def reply(text: str) -> Message:
    """Without thinking, which only a model has."""
    return Message("assistant", part_thinking(text).text.strip())
