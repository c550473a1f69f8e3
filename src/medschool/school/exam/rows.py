"""A row of `answers.jsonl`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

Status = Literal["answered", "unparsed", "cut_off", "refused", "too_long", "error"]
FAILURES: tuple[Status, ...] = ("too_long", "error")
QUESTIONS = "asked-questions.jsonl"


class Shuffle(BaseModel):
    order: str
    """The file's options in the order shown: "CABD" showed option C first."""
    choice: str | None
    correct: bool
    logprobs: dict[str, float] | None
    replies: list[str] = []
    """Their letters are those that were shown."""


class Spent(BaseModel):
    """A question's tokens over all its calls. A prompt counts once, however many samples it has."""

    prompt: int
    generated: int


class Detail(BaseModel):
    """About one reply."""

    stage: str
    member: str | None
    order: str | None
    choice: str | None
    status: Status | None
    finish: str
    final: str | None
    """What the model answered when asked to conclude, its reply having reached the limit."""
    tokens: int
    thinking_tokens: int


class Passage(BaseModel):
    """From the library."""

    file: str
    title: str
    heading: str
    place: str
    text: str
    score: float
    summary: str | None = None
    """The model's own, which `retrieval` shows in place of the text."""


class MemberAnswer(BaseModel):
    choice: str | None
    confidence: float | None


class AnswerRow(BaseModel):
    """Every letter is the option's letter in the file, however the options were shown."""

    dataset: str
    index: int
    id: str | None = None
    subject: str | None = None
    key: str
    status: Status
    choice: str | None = None
    correct: bool | None = False
    """None for a long answer. For a short one, whether it is an exact match."""
    confidence: float | None = None
    scored_by: Literal["logprobs", "top_logprobs", "text"] | None = None
    logprobs: dict[str, float] | None = None
    missing: list[str] = []
    """The options that a server's list of likeliest tokens left out."""
    votes: dict[str, int] | None = None
    members: dict[str, MemberAnswer] | None = None
    question: str | None = None
    """This, `answer` and `references` are for a question without options."""
    answer: str | None = None
    references: list[str] = []
    replies: list[str] = []
    """Without thinking. `details` and `thinking` are in the same order."""
    details: list[Detail] = []
    thinking: list[str] = []
    """Empty if no reply had any."""
    sources: list[Passage] | None = None
    """What the model was shown: the first is cited as [1]. None without a library."""
    dropped: list[Passage] = []
    """Found too, but they did not fit the context window."""
    queries: list[str] = []
    picture_seen: bool | None = None
    """None for a question without a picture."""
    trace: dict[str, Any] = {}
    shuffles: list[Shuffle] = []
    tokens: Spent | None = None
    message: str | None = None
    """Why a row failed."""


Rows = dict[tuple[str, int], AnswerRow]


def latest_rows(stored: Iterable[dict[str, Any]]) -> Rows:
    rows: Rows = {}
    for values in stored:
        with suppress(ValidationError):  # a damaged row is asked again
            row = AnswerRow.model_validate(values)
            rows[row.dataset, row.index] = row
    return rows
