"""A source from the long answers in one of `exam`'s run folders."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from medschool.data.question import Message
from medschool.errors import InputError
from medschool.report.text import printable
from medschool.runs.folder import StoredRun
from medschool.school.exam.rows import FAILURES, QUESTIONS, AnswerRow, latest_rows
from medschool.school.study.creating.offers import Entry, Offer, reply
from medschool.school.study.records import Answer, Source


class _Asked(BaseModel):
    dataset: str
    index: int
    question: str
    context: str | None = None
    messages: list[Message] | None = None
    key: str
    pictures: list[str] = []


def read_run(path: Path) -> Offer:
    run = StoredRun(path, "exam")
    rows = latest_rows(values for _, values in run.rows("answers.jsonl"))
    questions = _questions(run)
    if any(q.pictures and not q.key for q in questions):
        raise InputError(
            f"{path} has questions with pictures, which a study can't show its raters. Examine "
            "the other questions by themselves."
        )
    entries = [_entry(q, rows.get((q.dataset, q.index))) for q in questions if not q.key]
    if not entries:
        raise InputError(
            f"{path} is a multiple-choice run, so it has no long answers to rate. Run `medschool "
            "exam` on questions without options, or use `medschool compare`."
        )
    model = printable(str(run.record.get("model") or "unknown model"))
    offer = Offer(Source(path.resolve().name, model, str(path)), entries)
    if choices := len(questions) - len(entries):
        offer.notes.append(f"its multiple-choice questions ({choices:,}) are left out.")
    with suppress(KeyError, TypeError):
        seen = run.record["seen"]
        fate = "They are rated, which flatters it" if seen["included"] else "They are left out"
        offer.notes.append(
            f"its model was tuned on {seen['questions']:,} of the questions. {fate}."
        )
    return offer


def _questions(run: StoredRun) -> list[_Asked]:
    with suppress(ValidationError):
        if questions := [_Asked.model_validate(values) for _, values in run.rows(QUESTIONS)]:
            return questions
    raise InputError(
        f"{run.path / QUESTIONS} is missing or damaged. Run the same `medschool exam` command "
        "again, which writes it and asks nothing twice."
    )


def _entry(question: _Asked, row: AnswerRow | None) -> Entry:
    entry = Entry(
        dataset=question.dataset,
        place=f"index {question.index}",
        id=row.id if row else None,
        turns=(*(question.messages or ()), Message("user", question.question)),
        context=question.context or "",
    )
    if row is None:
        return entry
    if row.status in FAILURES:
        return replace(entry, state="failed")
    # A server may end a reply in the middle of a character.
    text = (row.answer or "").encode(errors="replace").decode()
    answer = Answer((reply(text),), cut_off=row.status == "cut_off")
    return replace(entry, answer=answer, state="refused" if row.status == "refused" else "answered")
