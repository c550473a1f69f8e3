"""Putting one question to a strategy, and marking its answer as a row."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from medschool.data.question import LETTERS, Question, letters
from medschool.errors import ItemError, OutOfMemoryError, TooLongError
from medschool.reasoning.answers import Answer, Attempt, Choice
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.shuffling import shuffled
from medschool.reasoning.strategies import Strategy
from medschool.runs.loop import together
from medschool.school.exam.libraries import recorded
from medschool.school.exam.picturing import with_its_pictures
from medschool.school.exam.plan import Part
from medschool.school.exam.rows import AnswerRow, Detail, MemberAnswer, Shuffle, Spent
from medschool.school.exam.short_answers import short_marks

Value = TypeVar("Value")


async def ask(
    strategy: Strategy,
    candidate: Candidate,
    part: Part,
    index: int,
    shuffles: int,
    shots: int = 0,
    *,
    sees: bool = False,
) -> AnswerRow:
    question = part.dataset.questions[index]
    known: dict[str, Any] = {
        "dataset": part.dataset.name,
        "index": index,
        "id": question.id,
        "subject": question.subject,
        "key": question.key,
        "picture_seen": sees if question.picture_files else None,
    }
    if question.open_ended:
        known |= {"question": question.text, "references": question.references}
        known["correct"] = False if question.short_answer else None
    try:
        question = await with_its_pictures(question) if sees else question
    except ItemError as error:
        return AnswerRow(**known, status="error", message=str(error))
    versions = [(question, tuple(range(len(question.options))))]
    if not candidate.steps.prompter.template_for(question).by_word:  # or no options are shown
        others = (shuffled(question, f"{candidate.seed} {n}") for n in range(shuffles))
        versions += filter(None, others)
    sitters = [candidate.afresh() for _ in versions]
    advice = " Fewer --shots would shorten the prompt." if shots else ""
    try:
        answers = await together(*map(strategy, sitters, (shown for shown, _ in versions)))
        if answers[0].status == "cut_off" and sitters[0].transcript.overflow:
            raise sitters[0].transcript.overflow
    except TooLongError as error:
        return AnswerRow(**known | _said(sitters[0]), status="too_long", message=f"{error}{advice}")
    except OutOfMemoryError as error:
        return AnswerRow(**known, status="error", message=f"{error}{advice}")
    except ItemError as error:
        return AnswerRow(**known, status="error", message=str(error))
    in_other_orders = [
        Shuffle(
            **_marked(answer, question, order),
            order=_shown(order),
            replies=[attempt.reply.text for attempt in sitter.transcript.attempts],
        )
        for answer, sitter, (_, order) in list(zip(answers, sitters, versions, strict=True))[1:]
    ]
    values = _marked(answers[0], question, versions[0][1]) | _evidence(answers[0], question)
    row = AnswerRow(**values | known | _said(sitters[0]), shuffles=in_other_orders)
    if question.short_answer:
        row.correct = bool(short_marks(row)["exact"])
    return row


def _marked(answer: Answer, question: Question, order: Sequence[int]) -> dict[str, Any]:
    choice = letters(order[n] for n in answer.choice) if answer.choice else None
    logprobs = _by_letters(answer.logprobs, order)
    return {"choice": choice, "correct": choice == question.key, "logprobs": logprobs}


def _evidence(answer: Answer, question: Question) -> dict[str, Any]:
    options = range(len(question.options))
    members = {
        name: MemberAnswer(choice=_named(own.choice), confidence=own.confidence)
        for name, own in (answer.members or {}).items()
    }
    return {
        "status": answer.status,
        "confidence": answer.confidence,
        "scored_by": None if question.open_ended else answer.scored_by,
        "missing": [LETTERS[n] for n in options if answer.logprobs and (n,) not in answer.logprobs],
        "votes": _by_letters(answer.votes, options),
        "members": members or None,
        "answer": answer.text if question.open_ended else None,
        # A user's strategy may leave anything here.
        "trace": json.loads(
            json.dumps(dict(answer.trace), default=str, skipkeys=True), parse_constant=str
        ),
    }


def _said(candidate: Candidate) -> dict[str, Any]:
    attempts = candidate.transcript.attempts
    uncounted = any(not a.reply.prompt_tokens and a.reply.tokens for a in attempts)  # by a server
    thinking = [attempt.reply.thinking for attempt in attempts]
    return {
        "replies": [attempt.reply.text for attempt in attempts],
        "details": list(map(_detail, attempts)),
        "thinking": thinking if any(thinking) else [],
        "tokens": None if uncounted else Spent(**asdict(candidate.transcript.cost)),
        **recorded(candidate.transcript.grounds),
    }


def _detail(attempt: Attempt) -> Detail:
    return Detail(
        stage=attempt.stage,
        member=attempt.member,
        order=_shown(attempt.order) if attempt.order else None,
        choice=_named(attempt.choice),
        status=attempt.status,
        finish=attempt.reply.finish,
        final=attempt.final,
        tokens=attempt.reply.tokens,
        thinking_tokens=attempt.reply.thinking_tokens,
    )


def _by_letters(
    values: Mapping[Choice, Value] | None, order: Sequence[int]
) -> dict[str, Value] | None:
    named = {letters(order[n] for n in shown): value for shown, value in (values or {}).items()}
    return {name: named[name] for name in sorted(named, key=lambda n: (len(n), n))} or None


def _named(choice: Choice | None) -> str | None:
    return letters(choice) if choice else None


def _shown(order: Sequence[int]) -> str:
    return "".join(LETTERS[n] for n in order)
