"""Opening the models, and putting to them the questions that have no answer yet."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from medschool.errors import ItemError, RefusedError, TooLongError
from medschool.models.opening import OpenModels, Tokens
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.neighbours import Neighbours
from medschool.runs.folder import RunFolder
from medschool.runs.loop import WINDOW, for_each, run_sync
from medschool.runs.progress import Reporter
from medschool.school.exam.invocation import Invocation
from medschool.school.exam.marking import ask
from medschool.school.exam.pages import PROMPTS
from medschool.school.exam.paper import Paper
from medschool.school.exam.picturing import why_unseen
from medschool.school.exam.plan import Part
from medschool.school.exam.preparing import candidate_for, neighbours_for, strategy_for
from medschool.school.exam.projection import Projection
from medschool.school.exam.results import Seconds
from medschool.school.exam.rows import AnswerRow, Rows


@dataclass
class Asking:
    paper: Paper
    folder: RunFolder
    rows: Rows
    reporter: Reporter
    tokens: Tokens = field(default_factory=Tokens)
    seconds: Seconds = field(default_factory=Seconds)

    def run(self, missing: Sequence[tuple[Part, int]], started: float) -> None:
        paper = self.paper
        projection = Projection(paper, missing, self.reporter)
        parts = list({part.dataset.name: part for part, _ in missing}.values())
        neighbours = {
            part.dataset.name: neighbours_for(paper, part, self.folder, self.reporter)
            for part in parts
            if paper.searches(part)
        }
        invocation = Invocation(self.folder, paper.entrants, self.reporter)
        with invocation.models(paper.options) as models:
            candidates = {p.dataset.name: candidate_for(paper, p, models) for p in paper.parts}
            self._keep_prompts(models, candidates)
            sources = {part.dataset.name: part.dataset.source for part in paper.parts}
            self.folder.record |= {"model": paper.name, "sources": sources}
            invocation.record(models, only_scores=paper.only_scores)
            asking = time.perf_counter()
            self.seconds.load = asking - started
            try:
                run_sync(self._ask_all(missing, models, candidates, neighbours, projection))
            finally:
                self.seconds.run, self.tokens = time.perf_counter() - asking, models.tokens
                invocation.record_outcome(models)

    async def _ask_all(
        self,
        missing: Sequence[tuple[Part, int]],
        models: OpenModels,
        candidates: dict[str, Candidate],
        neighbours: dict[str, Neighbours],
        projection: Projection,
    ) -> None:
        paper, window = self.paper, self._window()

        async def work(item: tuple[Part, int]) -> AnswerRow:
            part, index = item
            name = part.dataset.name
            how = paper.options.shuffles, paper.method.shots
            return await ask(strategies[name], candidates[name], part, index, *how, sees=sees)

        def store(row: AnswerRow, advance: Callable[[], None]) -> None:
            self.folder.append(row.model_dump())
            self.rows[row.dataset, row.index] = row
            projection.note(row)
            advance()

        async with models.connected():
            sees = await self._sees(next(iter(candidates.values())))
            strategies = {}
            for name, part in {part.dataset.name: part for part, _ in missing}.items():
                strategies[name] = await strategy_for(
                    paper,
                    part,
                    candidates[name],
                    neighbours.get(name),
                    self.folder,
                    self.reporter,
                    window,
                )
            projection.start(lambda: models.tokens.generated)
            done = paper.planned - len(missing)
            with self.reporter.counting("Questions", done, paper.planned) as advance:
                await for_each(missing, work, lambda row: store(row, advance), window)

    async def _sees(self, candidate: Candidate) -> bool:
        if not (self.paper.has_pictures and self.paper.options.pictures):
            return False
        if reason := await why_unseen(candidate):
            self.reporter.say(f"Note: questions are asked without their pictures. {reason}")
        return reason is None

    def _window(self) -> int:
        """Enough questions to keep the model busy, and few enough that each is soon stored."""
        paper = self.paper
        if not any(entrant.local for entrant in paper.entrants):
            return 2 * paper.options.concurrency
        at_once = paper.method.samples * max(1, len(paper.members)) * (1 + paper.options.shuffles)
        return max(2, WINDOW // (4 if paper.method.name == "experts" else 1) // at_once)

    def _keep_prompts(self, models: OpenModels, candidates: dict[str, Candidate]) -> None:
        """The same settings may give another prompt after an upgrade, and rows must not mix."""
        prompts = {}
        for part in (part for part in self.paper.parts if part.indexes):
            name, first = part.dataset.name, part.dataset.questions[part.indexes[0]]
            candidate = next(iter(candidates[name].members.values()), candidates[name])
            thinking = candidate.sampling.thinking
            if self.paper.method.name == "direct" and not first.open_ended:
                prompt = candidate.direct_prompt(first)
                thinking = "off" if thinking == "auto" else thinking
            else:
                prompt = candidate.steps.prompt(first)
            with suppress(ItemError, TooLongError):  # its row will say why
                prompts[name] = models.render(prompt, thinking)
        if self.rows and (self.folder.read_json(PROMPTS) or prompts) != prompts:
            raise RefusedError(
                f"{self.folder.path} was begun with other prompts, as {PROMPTS} there shows. "
                "Finish it with the versions in its run.json, or choose another --out."
            )
        self.folder.write_json(PROMPTS, prompts)
