"""`medschool.ask`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

from medschool.clinic.ask.options import Options
from medschool.clinic.ask.results import AskResult, Event, Listener
from medschool.clinic.ask.session import Session
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.reasoning.red_flags import RedFlag, red_flag
from medschool.runs.options import validated
from medschool.runs.progress import Reporter


@overload
def ask(model: Source, question: str, **options: Any) -> AskResult: ...
@overload
def ask(model: Source, question: None = None, **options: Any) -> Session: ...
def ask(  # type: ignore[misc]  # the overloads don't repeat each keyword
    model: Source,
    question: str | None = None,
    *,
    library: Source | None = None,
    image: Source | Sequence[Source] | None = None,
    strategy: str | Callable[..., Any] = "direct",
    samples: int | None = None,
    twice: bool = False,
    audience: str | None = None,
    length: str | None = None,
    format: str | None = None,
    tone: str | None = None,
    language: str | None = None,
    instruction: str | Sequence[str] | None = None,
    notes: Source | None = None,
    wording: Source | None = None,
    entailment: Source | None = None,
    abbreviations: Source | Sequence[Source] | None = None,
    system: str | None = None,
    chat: bool | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    top_k: int | None = None,
    min_tokens: int | None = None,
    max_tokens: int | None = None,
    thinking: str | int | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    memory: float | None = None,
    concurrency: int = 16,
    timeout: float = 600,
    on_event: Listener | None = None,
    progress: bool = True,
) -> AskResult | Session:
    """Ask `model` one question. Without one, get a `Session`, whose `ask` takes each turn.

    `on_event` is given the advice to seek urgent care, before the model loads, and the answer's
    words as they come. The other keywords are the options of `medschool ask`, which docs/ask.md
    describes.

    Raises `InputError` for bad input and `MedschoolError` for any other failure. The error's
    `result` then has any urgent advice, and any answer that could not be checked.
    """
    options, reporter = checked_options(locals(), Reporter(progress)), Reporter(progress)
    if question is None:
        if on_event:
            raise InputError("In a conversation, give on_event to each turn's `ask`.")
        return Session(model, options, reporter)

    def say_if_urgent(event: Event) -> None:
        if isinstance(event, RedFlag):
            reporter.say(event.advice)

    with Session(model, options, reporter) as session:
        return session.ask(question, on_event=on_event or say_if_urgent)


def checked_options(values: Mapping[str, Any], reporter: Reporter) -> Options:
    """Not even a mistyped option holds back the advice to seek urgent care."""
    question = values["question"]
    if question is not None and not (isinstance(question, str) and question.strip()):
        raise InputError("The question is empty. Give one, or leave it out for a conversation.")
    try:
        return validated(Options, values)
    except InputError as error:
        if urgent := question and red_flag(question):
            reporter.say(urgent.advice)
            error.result = AskResult("error", urgent=urgent)
        raise
