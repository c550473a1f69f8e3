"""A model made ready to answer. It keeps nothing of any one conversation, so all may share it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medschool.clinic.ask.notebook import Scope
from medschool.clinic.ask.options import Options
from medschool.clinic.ask.speaker import Speaker
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.models.opening import OpenModels
from medschool.models.protocol import Model
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.checking.opening import open_checker
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.strategies import READY, Strategy, direct
from medschool.reasoning.templates import OPEN
from medschool.reasoning.wording import Wording, read_wording
from medschool.runs.progress import Reporter
from medschool.school.exam import options as exam_options
from medschool.school.exam.entrants import Entrant, find_entrant, open_entrants
from medschool.school.exam.method import Method, choose_method

if TYPE_CHECKING:
    from medschool.reasoning.library import Library

WORDING = Path(__file__).with_name("wording.toml")


@dataclass(frozen=True)
class Advisor:
    speaker: Speaker
    library: "Library | None"
    checker: Callable[[], Checker]
    """Called only when there is something to check, and off the event loop."""
    strategy: Strategy = direct
    streams: bool = True
    """Not so a user's own strategy, whose last reply can't be told from its others."""

    async def scope(self) -> Scope:
        """What it answers from, after any change to the library's files."""
        if self.library is None:
            return Scope()
        await asyncio.to_thread(self.library.refresh)
        return Scope(str(self.library.path), self.library.patient)


def advisor_for(
    entrant: Entrant,
    model: Model,
    library: "Library | None",
    checker: Callable[[], Checker] = open_checker,
    *,
    wording: Wording | None = None,
    seed: int = 0,
) -> Advisor:
    """One that answers as `exam` has `entrant` answer a question without options."""
    prompter = Prompter(OPEN, OPEN, (), entrant.wanted.chat)
    steps = StepPrompter(prompter, wording or read_wording(None, WORDING))
    return Advisor(Speaker(model, steps, entrant.sampling, seed, library=library), library, checker)


@contextmanager
def open_advisor(
    model: Source, options: Options, reporter: Reporter
) -> Iterator[tuple[Advisor, OpenModels]]:
    """The model loads last, so that a mistake in anything else need not wait for it."""
    method = _method(options)
    wording = read_wording(options.wording and options.wording.expanduser(), WORDING)
    entrant = find_entrant(model, options, None, job="ask", temperature=method.temperature)
    path, library = entrant.library if options.library is None else options.library, None
    checker: Callable[[], Checker] = partial(
        open_checker, options.entailment, options.abbreviations, options.device
    )
    if path is not None:
        from medschool.reasoning.library import open_library

        library = open_library(path, device=options.device, reporter=reporter)
    elif method.name == "retrieval":
        raise InputError("retrieval needs a library. Add --library, or one to the profile.")
    if library is not None or options.twice:
        checker = _always(checker())
    for note in method.notes:
        reporter.say(f"Note: {note}")
    with open_entrants([entrant], options, reporter, conversations=1) as models:
        advisor = advisor_for(
            entrant, models[0], library, checker, wording=wording, seed=options.seed
        )
        ready = READY.get(method.name, direct)
        strategy = method.own or (partial(ready, **method.values) if method.values else ready)
        yield replace(advisor, strategy=strategy, streams=method.own is None), models


def _always(checker: Checker) -> Callable[[], Checker]:
    return lambda: checker


def _method(options: Options) -> Method:
    """With `exam`'s defaults."""
    given: dict[str, Any] = dict.fromkeys(exam_options.Options.model_fields)
    given |= {"strategy": options.strategy, "samples": options.samples}
    method = choose_method(exam_options.Options.model_construct(**given))
    if not method.long_answers:
        raise InputError(
            f"{method.name} votes between options, so it can't write an answer. Choose direct, "
            "ensemble-refinement, experts or retrieval."
        )
    return method
