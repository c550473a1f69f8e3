"""A row of `answers.jsonl`, and how one is earned."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from medschool.data.question import letters
from medschool.errors import ItemError, OutOfMemoryError, TooLongError
from medschool.models.protocol import Model
from medschool.reasoning.direct import Answer, direct
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.shuffling import shuffled
from medschool.school.exam.plan import Part

Status = Literal["answered", "unparsed", "cut_off", "refused", "too_long", "error"]
FAILURES: tuple[Status, ...] = ("too_long", "error")


class Shuffle(BaseModel):
    order: str
    """The file's options in the order shown: "CABD" showed option C first."""
    choice: str
    correct: bool
    logprobs: dict[str, float]


class Spent(BaseModel):
    """A question's tokens over all its calls. A prompt counts once, however many samples it has."""

    prompt: int
    generated: int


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
    """None for a question without options."""
    confidence: float | None = None
    logprobs: dict[str, float] | None = None
    shuffles: list[Shuffle] = []
    replies: list[str] = []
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


async def ask(
    model: Model, part: Part, prompter: Prompter, index: int, shuffles: int, seed: int
) -> AnswerRow:
    question = part.dataset.questions[index]
    known: dict[str, Any] = {
        "dataset": part.dataset.name,
        "index": index,
        "id": question.id,
        "subject": question.subject,
        "key": question.key,
    }
    versions = [(question, tuple(range(len(question.options))))]
    if not prompter.template_for(question).by_word:  # or no list of options is shown
        versions += filter(None, (shuffled(question, f"{seed} {n}") for n in range(shuffles)))
    try:
        answers = await asyncio.gather(*(direct(model, shown, prompter) for shown, _ in versions))
    except TooLongError as error:
        return AnswerRow(**known, status="too_long", message=str(error))
    except (ItemError, OutOfMemoryError) as error:
        return AnswerRow(**known, status="error", message=str(error))
    first, *others = (
        _in_file_order(answer, order, question.key)
        for answer, (_, order) in zip(answers, versions, strict=True)
    )
    return AnswerRow(
        **known,
        **first.model_dump(exclude={"order"}),
        status="answered",
        confidence=answers[0].confidence,
        shuffles=others,
    )


def _in_file_order(answer: Answer, order: Sequence[int], key: str) -> Shuffle:
    logprobs = {letters(order[n] for n in shown): value for shown, value in answer.logprobs.items()}
    choice = letters(order[n] for n in answer.choice)
    return Shuffle(
        order="".join(letters([n]) for n in order),
        choice=choice,
        correct=choice == key,
        logprobs={name: logprobs[name] for name in sorted(logprobs, key=lambda n: (len(n), n))},
    )
