"""The models on offer, each under a name and ready to answer as it does in `exam`."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from medschool.clinic.ask.advisor import Advisor, advisor_for
from medschool.data.sources import Source
from medschool.errors import InputError, MedschoolError
from medschool.models.opening import OpenModels
from medschool.models.server.address import is_url
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.checking.opening import open_checker
from medschool.reasoning.library import Library, open_library
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import Entrant
from medschool.school.exam.options import ModelOptions


@dataclass(frozen=True)
class Offer:
    name: str
    given: str
    """MODEL as it was typed, which a request may name too."""
    entrant: Entrant
    advisor: Advisor

    @property
    def library(self) -> Library | None:
        return self.advisor.library

    @property
    def candidate(self) -> Candidate:
        """Shared by all requests: each takes its own with `afresh`."""
        return self.advisor.speaker

    async def refresh(self) -> None:
        """Follow the library's files."""
        try:
            await self.advisor.scope()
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
    checker, seen = cache(partial(open_checker, None, None, options.device)), Counter[str]()
    for number, (entrant, library) in enumerate(zip(entrants, libraries, strict=True)):
        typed = os.fspath(given[number])
        name = stem = _name(typed, entrant)
        while name in (offer.name for offer in offers):
            seen[stem] += 1
            name = f"{stem}-{seen[stem] + 1}"
        advisor = advisor_for(entrant, models[number], library, checker, seed=options.seed)
        offers.append(Offer(name, typed, entrant, advisor))
    return offers


def _name(typed: str, entrant: Entrant) -> str:
    is_profile = not is_url(typed) and Path(typed).expanduser().is_file()
    return Path(typed).stem if is_profile else entrant.name
