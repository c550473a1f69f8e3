"""Opening MODEL for a database: a general model with its knowledge, or one that was tuned."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from medschool.clinic.ehr.agent.briefing import Briefer
from medschool.clinic.ehr.agent.confidence import Confidence
from medschool.clinic.ehr.agent.proposing import Analyst
from medschool.clinic.ehr.agent.running import Runner
from medschool.clinic.ehr.agent.solving import Solver
from medschool.clinic.ehr.agent.trials import Trials
from medschool.clinic.ehr.answers import Case, Proposal, Proposer
from medschool.clinic.ehr.home.place import home_of
from medschool.clinic.ehr.knowledge import describing
from medschool.clinic.ehr.knowledge.description import Knowledge
from medschool.clinic.ehr.knowledge.drafting import draft
from medschool.clinic.ehr.knowledge.file import read_knowledge
from medschool.clinic.ehr.knowledge.matching import Matcher
from medschool.clinic.ehr.knowledge.speaker import Speaker, find_reader
from medschool.clinic.ehr.knowledge.telling import Teller
from medschool.clinic.ehr.learning.results import find_learned
from medschool.clinic.ehr.memory.recall import Recalled
from medschool.clinic.ehr.options import DeskOptions
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.values import Values
from medschool.data.tables import read_text
from medschool.models.opening import OpenModels
from medschool.models.protocol import Sampling
from medschool.reasoning.wording import read_wording
from medschool.report.numbers import counted
from medschool.runs.folder import hashed
from medschool.runs.loop import run_sync
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import Entrant, open_entrants

TRIALS = "trials.jsonl"
# Candidates that are written alike would agree, right or wrong.
LEAST_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Agent:
    """A `Proposer`. Ask it within `connected`, on one event loop."""

    proposer: Proposer
    settings: dict[str, Any]
    """All that affects its answers, fit for JSON."""
    models: OpenModels | None = None

    def connected(self) -> AbstractAsyncContextManager[object]:
        return self.models.connected() if self.models else nullcontext()

    @property
    def notes(self) -> list[str]:
        """What a server did otherwise than it was asked."""
        return self.models.notes if self.models else []

    async def propose(
        self, question: str, examples: Sequence[Case], guess: Recalled | None = None
    ) -> Proposal:
        return await self.proposer.propose(question, examples, guess)


@contextmanager
def open_agent(
    model: str,
    database: Database,
    values: Values,
    options: DeskOptions,
    reporter: Reporter,
    *,
    cases: Sequence[Case] = (),
    without: Collection[Any] = (),
) -> Iterator[Agent]:
    """It is calibrated on `cases`. `without` names parts of the desk and the agent."""
    if learned := find_learned(model):
        from medschool.clinic.ehr.learning.pupil import open_pupil

        with open_pupil(
            learned, database, values, dtype=options.dtype, device=options.device
        ) as pupil:
            yield Agent(pupil, {"learned": learned.identity})
        return

    wording = read_wording(options.wording, *describing.WORDINGS)
    entrant = find_reader(model, options, reporter)
    entrant = replace(entrant, sampling=_sampling(entrant, options.candidates))
    knowledge = _knowledge(database, options.knowledge, reporter, "knowledge" in without)
    matcher = Matcher(knowledge, database, values, show_rows=options.show_rows)
    checked = None if "values" in without else values
    runner = Runner(database, checked, matcher, wording, options.limits, options.show_rows)
    teller = Teller(knowledge, database if options.show_rows else None)
    briefer = Briefer(teller, wording, database.dialect, python="python" not in without)
    settings = {
        **entrant.settings,
        "served": entrant.served,
        "sampling": entrant.sampling_settings,
        "wording": hashed([wording.sections["agent"], wording.sections["fault"]]),
        "knowledge": options.knowledge and hashed(read_text(options.knowledge.expanduser())),
        "without": sorted(set(without) - {"abstention"}),
        **options.model_dump(include={"show_rows", "candidates", "retries", "seed"}),
    }

    def solver(models: OpenModels) -> Solver:
        speaker = Speaker(models[0], entrant.sampling, entrant.wanted.chat, options.seed)
        return Solver(speaker, briefer, runner, options.candidates, options.retries, without)

    async def calibrated(models: OpenModels) -> Confidence:
        trials = Trials(cases, solver(models), values, [settings, database.identity], without)
        path = home_of(database.identity, options.home) / TRIALS
        async with models.connected():
            return await trials.calibrated(options.trials, path, reporter)

    with open_entrants([entrant], options, reporter) as models:
        confidence = Confidence()
        if "abstention" not in without:
            # A server's connections belong to one loop, and the questions will come on another.
            apart = (
                nullcontext(models)
                if entrant.local
                else open_entrants([entrant], options, reporter)
            )
            with apart as tried:
                confidence = run_sync(calibrated(tried))
        yield Agent(
            Analyst(solver(models), confidence), settings | {"trials": options.trials}, models
        )


def _sampling(entrant: Entrant, candidates: int) -> Sampling:
    sampling = entrant.sampling
    if candidates > 1:
        sampling = replace(sampling, temperature=max(sampling.temperature, LEAST_TEMPERATURE))
    if not entrant.wanted.chat:
        sampling = replace(sampling, stop=("\nQuestion:",))
    return replace(sampling, logprobs=0) if entrant.local else replace(sampling, alternatives=True)


def _knowledge(database: Database, path: Path | None, reporter: Reporter, bare: bool) -> Knowledge:
    if path is None:
        if bare:
            return Knowledge(database.schema)
        reporter.say(
            "Drafting a description. `medschool ehr describe` keeps one that you can edit."
        )
        return draft(database)
    knowledge = read_knowledge(path.expanduser(), database.schema)
    if lacking := sum(column not in knowledge.notes for column in knowledge.shown()):
        reporter.say(
            f"Note: {path} lacks {counted(lacking, 'column')}, of which the model is told only "
            "the name and type. `medschool ehr describe` adds them."
        )
    return knowledge.bare() if bare else knowledge
