"""Who writes the drafts: any model, by a prompt, or the pair that `write learn` trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from medschool.clinic.write.describe.describer import Author
from medschool.clinic.write.describe.facts import Facts
from medschool.clinic.write.describe.learning.results import Learned
from medschool.clinic.write.describe.roundtrip import RoundTrip
from medschool.clinic.write.drafting import Writer
from medschool.clinic.write.opening import WriterOptions, open_writer
from medschool.clinic.write.replies import UnusableReplyError, text_of
from medschool.data.question import Message
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.models.opening import OpenModels, Resources
from medschool.reasoning.checking.checker import Checker
from medschool.reasoning.checking.opening import open_checker
from medschool.runs.options import flag
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import find_entrant

WORDING = Path(__file__).with_name("wording.toml")


class Opened(NamedTuple):
    author: Author
    checker: Checker
    models: OpenModels


@dataclass(frozen=True)
class Prompted:
    writer: Writer

    @property
    def name(self) -> str:
        return self.writer.name

    def messages(self, source: str) -> tuple[Message, ...]:
        return (Message("user", self.writer.wording("describe.request", facts=source)),)

    async def write(self, facts: Facts, source: str, attempt: int) -> str:
        return await self.writer.say(self.messages(source), attempt)

    async def objection(self, facts: Facts, text: str) -> str | None:
        return None


@dataclass(frozen=True)
class Trained:
    trip: RoundTrip
    seed: int
    name: str

    def messages(self, source: str) -> tuple[Message, ...]:
        return ()

    async def write(self, facts: Facts, source: str, attempt: int) -> str:
        reply = await self.trip.write(facts, attempt, self.seed)
        if reply.finish == "length":  # the usual advice, --max-tokens, does not apply
            raise UnusableReplyError("It was cut off, being much longer than those it learnt.")
        return text_of(reply)

    async def objection(self, facts: Facts, text: str) -> str | None:
        reading = await self.trip.read_back(facts, text)
        if reading.missing:
            return f'The trained reader did not find "{reading.missing[0]}" in it.'
        return None if reading.matches else "The trained reader found a further fact in it."


@contextmanager
def open_prompted(model: Source, options: WriterOptions, reporter: Reporter) -> Iterator[Opened]:
    with open_writer(model, options, reporter, WORDING) as opened:
        yield Opened(Prompted(opened.writer), opened.writer.checker, opened.models)


@contextmanager
def open_trained(learned: Learned, options: WriterOptions, reporter: Reporter) -> Iterator[Opened]:
    for name in ("wording", "system", "chat", "thinking", "max_tokens"):
        if getattr(options, name) is not None:
            raise InputError(
                f"A folder from `write learn` is asked as it was taught. Leave out {flag(name)}."
            )
    from medschool.models.hardware import choose_device

    wanted = [find_entrant(path, options, None).wanted for path in (learned.writer, learned.reader)]
    checker = open_checker(options.entailment, options.abbreviations, options.device)
    name, device = learned.folder.resolve().name, choose_device(options.device)
    reporter.say(f"Loading {name} ({device}, {wanted[0].dtype})")
    budget = max(1, int(options.memory * 1e9)) if options.memory else None
    resources = Resources(device, budget, options.concurrency, options.timeout)
    with OpenModels([replace(one, chat=False) for one in wanted], resources) as models:
        trip = RoundTrip(models[0], models[1], learned.names, learned.longest)
        yield Opened(Trained(trip, options.seed, name), checker, models)
