"""The models on offer, each under a name and ready to answer as it does in `exam`."""

import asyncio
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medschool.data.sources import Source
from medschool.errors import InputError, MedschoolError
from medschool.models.opening import OpenModels
from medschool.models.server.address import is_url
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.library import Library, open_library
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import OPEN
from medschool.reasoning.wording import read_wording
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import Entrant
from medschool.school.exam.options import ModelOptions


@dataclass(frozen=True)
class Offer:
    name: str
    given: str
    """MODEL as it was typed, which a request may name too."""
    entrant: Entrant
    candidate: Candidate
    """Shared by all requests: each takes its own with `afresh`."""
    library: Library | None

    async def refresh(self) -> None:
        """Follow the library's files."""
        if self.library is not None:
            try:
                await asyncio.to_thread(self.library.refresh)
            except InputError as error:  # it is no fault of whoever is asking
                raise MedschoolError(str(error)) from error


def open_libraries(
    entrants: Sequence[Entrant], device: str, reporter: Reporter
) -> list[Library | None]:
    """One for each entrant. Profiles that name the same library share it."""
    paths = [entrant.library and entrant.library.resolve() for entrant in entrants]
    opened = {
        path: open_library(path, device=device, reporter=reporter)
        for path in dict.fromkeys(filter(None, paths))
    }
    return [opened[path] if path else None for path in paths]


def offered(
    given: Sequence[Source],
    entrants: Sequence[Entrant],
    libraries: Sequence[Library | None],
    models: OpenModels,
    options: ModelOptions,
) -> list[Offer]:
    offers: list[Offer] = []
    wording, seen = read_wording(), Counter[str]()
    for number, (entrant, library) in enumerate(zip(entrants, libraries, strict=True)):
        typed = os.fspath(given[number])
        name = stem = _name(typed, entrant)
        while name in (offer.name for offer in offers):
            seen[stem] += 1
            name = f"{stem}-{seen[stem] + 1}"
        steps = StepPrompter(Prompter(OPEN, OPEN, (), entrant.wanted.chat), wording)
        candidate = Candidate(
            models[number],
            steps,
            entrant.sampling,
            options.seed,
            library=library,
            fewest_passages=1,
        )
        offers.append(Offer(name, typed, entrant, candidate, library))
    return offers


def _name(typed: str, entrant: Entrant) -> str:
    is_profile = not is_url(typed) and Path(typed).expanduser().is_file()
    return Path(typed).stem if is_profile else entrant.name
