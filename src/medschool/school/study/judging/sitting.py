"""One call's work on a judge's folder: ask what is not yet stored, and write the pages."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

from medschool.errors import ItemError, MedschoolError, TooLongError
from medschool.models.opening import OpenModels, Tokens
from medschool.models.profile import library_unused
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.strategies import chain_of_thought, direct
from medschool.runs.folder import RunFolder
from medschool.runs.log import Log
from medschool.runs.loop import WINDOW, for_each, run_sync
from medschool.runs.progress import Reporter
from medschool.school.exam.invocation import Invocation, check_served
from medschool.school.exam.results import Seconds
from medschool.school.study.judging.assessing import judge_figures
from medschool.school.study.judging.pages import REPLIES, write_pages
from medschool.school.study.judging.plan import Plan
from medschool.school.study.judging.rating import Rater
from medschool.school.study.judging.results import JudgeResult, why_incomplete
from medschool.school.study.judging.stored import Row, as_judge, latest_rows
from medschool.school.study.storage import Study

FIRST_PROMPT = "first-prompt.txt"


class Sitting:
    def __init__(self, study: Study, plan: Plan, folder: RunFolder, reporter: Reporter) -> None:
        self._study, self._plan, self._folder, self._reporter = study, plan, folder, reporter
        self.rows = latest_rows(folder.rows, study)
        self._tokens, self._seconds = Tokens(), Seconds()

    def ask_missing(self, started: float) -> None:
        plan, folder = self._plan, self._folder
        check_served(folder, [plan.entrant], begun=bool(self.rows), option="--name")
        done = {place for place, row in self.rows.items() if not row.message}
        if not (missing := [place for place in range(len(plan.items)) if place not in done]):
            self._reporter.say(f"All {len(plan.items):,} items are already in {folder.path}.")
            return
        invocation = Invocation(folder, [plan.entrant], self._reporter)
        with invocation.models(plan.options) as models, closing(Log(folder.path / REPLIES)) as log:
            log.rows.clear()
            candidate = Candidate(models[0], plan.steps, plan.entrant.sampling, plan.options.seed)
            self._keep_first_prompt(models, candidate)
            folder.record["model"] = plan.entrant.name
            invocation.record(models, only_scores=plan.only_scores)
            asking = time.perf_counter()
            self._seconds.load = asking - started
            try:
                run_sync(self._ask_all(missing, models, candidate, log))
            finally:
                self._seconds.run, self._tokens = time.perf_counter() - asking, models.tokens
                invocation.record_outcome(models)

    def finish(self) -> JudgeResult:
        """People may have gone on rating meanwhile."""
        plan, contents = self._plan, self._study.contents()
        judge = as_judge(plan.name, plan.entrant.name, self.rows)
        unused = [library_unused("study judge")] if plan.entrant.library else []
        result = JudgeResult(
            folder=self._folder.path,
            incomplete=why_incomplete(plan.items, self.rows),
            figures=judge_figures(contents, judge, seed=plan.options.seed),
            notes=[*unused, *self._folder.record.get("server_notes", [])],
            tokens=self._tokens,
            seconds=self._seconds,
        )
        for note in result.notes:
            self._reporter.say(f"Note: {note}")
        try:
            write_pages(self._folder, result.figures, contents, judge)
        except MedschoolError as error:
            error.result = result
            raise
        return result

    async def _ask_all(
        self, missing: Sequence[int], models: OpenModels, candidate: Candidate, replies: Log
    ) -> None:
        plan = self._plan
        strategy = direct if plan.options.strategy == "direct" else chain_of_thought
        rater = Rater(plan.prompts, candidate, strategy)

        async def work(place: int) -> tuple[Row, dict[str, Any]]:
            item = plan.items[place]
            return await rater.rate(place, item, plan.contents.cases[item.case])

        def store(row: Row, said: dict[str, Any], advance: Callable[[], None]) -> None:
            replies.append(said)
            self._folder.append(row.to_dict())
            self.rows[row.place] = row
            advance()

        in_flight = WINDOW if plan.entrant.local else 2 * plan.options.concurrency
        window, total = max(2, in_flight // len(plan.first_questions)), len(plan.items)
        async with models.connected():
            with self._reporter.counting("Items", total - len(missing), total) as advance:
                await for_each(missing, work, lambda rows: store(*rows, advance), window)

    def _keep_first_prompt(self, models: OpenModels, candidate: Candidate) -> None:
        question, thinking = self._plan.first_questions[0], candidate.sampling.thinking
        prompt = candidate.steps.prompt(question)
        if self._plan.options.strategy == "direct":
            prompt = candidate.direct_prompt(question)
            thinking = "off" if thinking == "auto" else thinking
        with suppress(ItemError, TooLongError):  # its row will say why
            self._folder.write(FIRST_PROMPT, [models.render(prompt, thinking)])
