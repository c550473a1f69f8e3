"""`medschool.ehr.ask`."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Self, overload

from medschool.clinic.ehr.answers import Answer
from medschool.clinic.ehr.asking.results import AskResult
from medschool.clinic.ehr.asking.session import Session, csv_path
from medschool.clinic.ehr.audited import checked_question
from medschool.clinic.ehr.options import DeskOptions
from medschool.clinic.ehr.records import Limits
from medschool.data.sources import Source
from medschool.errors import InputError, MedschoolError
from medschool.runs.options import flag, validated
from medschool.runs.progress import Reporter
from medschool.school.exam.options import Name

_OF_ONE_ANSWER = ("sql", "correct", "confirm", "unanswerable", "csv")


class AskOptions(DeskOptions):
    sql: str | None = None
    correct: str | list[str] | None = None
    confirm: bool = False
    unanswerable: bool = False
    csv: Name | None = None

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        options = validated(cls, values)
        given = [name for name in _OF_ONE_ANSWER if getattr(options, name) not in (None, False, [])]
        if values["question"] is not None:
            checked_question(values["question"])
        elif given:
            raise InputError(f"{flag(given[0])} is for one question. Give it as QUESTION.")
        if options.unanswerable and (others := set(given) - {"unanswerable", "confirm"}):
            raise InputError(f"--unanswerable leaves no answer for {flag(min(others))}.")
        if options.csv is not None:
            csv_path(options.csv)
        return options


@overload
def ask(database: Source, question: str, **options: Any) -> AskResult: ...
@overload
def ask(database: Source, question: None = None, **options: Any) -> Session: ...
def ask(  # type: ignore[misc]  # the overloads don't repeat each keyword
    database: Source,
    question: str | None = None,
    *,
    memory: Source | None = None,
    model: Source | None = None,
    now: datetime | str | None = None,
    sql: str | None = None,
    correct: str | Sequence[str] | None = None,
    confirm: bool = False,
    unanswerable: bool = False,
    csv: Source | None = None,
    home: Source | None = None,
    confidence: float | None = None,
    max_rows: int = Limits.rows,
    max_seconds: float = Limits.seconds,
    knowledge: Source | None = None,
    show_rows: bool = False,
    candidates: int = 5,
    retries: int = 10,
    trials: int = 120,
    wording: Source | None = None,
    max_tokens: int | None = None,
    thinking: str | int | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    model_memory: float | None = None,
    timeout: float = 600,
    progress: bool = True,
) -> AskResult | Session:
    """Ask the record one question. Without one, get a `Session`, which keeps it open.

    The keywords are the options of `medschool ehr ask`, which docs/ehr-asking.md describes.
    Abstaining is no error: look at the result's `abstained`.

    Raises `InputError` for bad input, `RefusedError` for `sql` that is not one read, and
    `MedschoolError` for any other failure.
    """
    options, reporter = AskOptions.checked(locals()), Reporter(progress)
    if question is None:
        return Session(database, options, reporter)
    with Session(database, options, reporter, fitted=False) as session:
        return answer_one(session, question, options)


def answer_one(session: Session, question: str, options: AskOptions) -> AskResult:
    if options.unanswerable:
        confirmed = session.confirm_unanswerable(question)
        reason = "It was confirmed that this record can't answer it."
        return AskResult(confirmed.question, True, reason, confirmed=confirmed.id)
    answer: Answer = (
        session.ask(question) if options.sql is None else session.run(question, options.sql)
    )
    corrections = [options.correct] if isinstance(options.correct, str) else options.correct or []
    if answer.abstained and (corrections or options.confirm or options.csv is not None):
        # Or a script would go on with an earlier file, or believe that it had taught something.
        wanted = "correct" if corrections else "confirm" if options.confirm else "save"
        error = MedschoolError(f"It abstained, so there is no answer to {wanted}. See --sql.")
        error.result = AskResult(**vars(answer))
        raise error
    for correction in corrections:
        answer = session.correct(answer, correction)
    result = AskResult(**vars(answer))
    if options.csv is not None:
        result = replace(result, csv=str(session.save(answer, options.csv)))
    return replace(result, confirmed=session.confirm(answer).id) if options.confirm else result
