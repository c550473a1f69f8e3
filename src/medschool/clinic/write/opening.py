"""Opening MODEL with a checker."""

from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from medschool.clinic.write.drafting import Writer
from medschool.data.sources import Source
from medschool.models.opening import OpenModels
from medschool.models.profile import library_unused
from medschool.reasoning.checking.opening import open_checker
from medschool.reasoning.wording import read_wording
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import find_entrant, open_entrants
from medschool.school.exam.options import ModelOptions, Name

WORDING = Path(__file__).with_name("wording.toml")


class WriterOptions(ModelOptions):
    """Make one with `validated(WriterOptions, locals())`."""

    wording: Path | None = None
    entailment: Name | None = None
    abbreviations: Path | list[Path] | None = None
    repairs: int = Field(default=2, ge=0, le=10)
    system: str | None = None
    chat: bool | None = None
    memory: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    concurrency: int = Field(default=16, ge=1, le=1000)
    timeout: float = Field(default=600, gt=0, allow_inf_nan=False)


class Opened(NamedTuple):
    writer: Writer
    models: OpenModels

    def connected(self) -> AbstractAsyncContextManager[None]:
        """Use the writer within this, on one event loop."""
        return self.models.connected()


@contextmanager
def open_writer(
    model: Source, options: WriterOptions, reporter: Reporter, *wordings: Path
) -> Iterator[Opened]:
    """`wordings` are the job's built-in prompts."""
    wording = read_wording(options.wording and options.wording.expanduser(), WORDING, *wordings)
    entrant = find_entrant(model, options, None, job="write")
    if entrant.library:
        reporter.say(f"Note: {library_unused('write')}")
    checker = open_checker(options.entailment, options.abbreviations, options.device)
    with open_entrants([entrant], options, reporter) as models:
        writer = Writer(
            models[0],
            checker,
            wording,
            entrant.sampling,
            options.repairs,
            options.seed,
            entrant.wanted.chat,
            entrant.name,
        )
        yield Opened(writer, models)
        for note in models.notes:
            reporter.say(f"Note: {note}")
