"""One call's work on a run folder: ask what is not yet stored, score it, write the pages."""

import platform
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import TYPE_CHECKING

from medschool.errors import ItemError, MedschoolError, RefusedError
from medschool.models.locate import ModelSpec
from medschool.reasoning.prompts import Prompter
from medschool.runs.folder import RunFolder
from medschool.runs.loop import WINDOW, for_each, run_sync
from medschool.runs.progress import Reporter
from medschool.school.exam.options import Options
from medschool.school.exam.pages import PROMPTS, write_pages
from medschool.school.exam.plan import Part
from medschool.school.exam.results import (
    ExamResult,
    Seconds,
    Tokens,
    marked_questions,
    misfit_note,
    why_incomplete,
)
from medschool.school.exam.rows import FAILURES, AnswerRow, Rows, ask
from medschool.school.exam.scores import dataset_score, overall_score

if TYPE_CHECKING:
    from medschool.models.local import LocalModel

_LIBRARIES = ("medschool", "torch", "transformers", "tokenizers", "peft")


@dataclass
class Sitting:
    spec: ModelSpec
    parts: list[Part]
    options: Options
    folder: RunFolder
    rows: Rows
    reporter: Reporter
    tokens: Tokens = field(default_factory=Tokens)
    seconds: Seconds = field(default_factory=Seconds)

    @property
    def planned(self) -> int:
        return sum(len(part.indexes) for part in self.parts)

    def ask_missing(self, device: str, started: float) -> None:
        done = {place for place, row in self.rows.items() if row.status not in FAILURES}
        missing = [(p, i) for p in self.parts for i in p.indexes if (p.dataset.name, i) not in done]
        if not missing:
            self.reporter.say(f"All {self.planned:,} answers are already in {self.folder.path}.")
            return
        settings, options = self.folder.record["settings"], self.options
        self.reporter.say(f"Loading {self.spec.name} ({device}, {settings['dtype']})")
        from medschool.models.local import LocalModel

        budget = max(1, int(options.memory * 1e9)) if options.memory else None
        with LocalModel(
            self.spec,
            device=device,
            dtype=settings["dtype"],
            chat=settings["chat"],
            memory_budget=budget,
        ) as model:
            prompters = {part.dataset.name: part.prompter(settings["chat"]) for part in self.parts}
            self._keep_prompts(model, prompters)
            self._record(model, device)
            if reason := model.engine.plain_reason:
                self.reporter.say(f"Note: this model takes the slower plain path, as {reason}.")

            async def work(item: tuple[Part, int]) -> AnswerRow:
                part, index = item
                prompter = prompters[part.dataset.name]
                return await ask(model, part, prompter, index, options.shuffles, options.seed)

            def store(row: AnswerRow) -> None:
                self.folder.append(row.model_dump())
                self.rows[row.dataset, row.index] = row
                advance()

            engine, asking = model.engine, time.perf_counter()
            before = Tokens(engine.requested_tokens, engine.computed_tokens)
            self.seconds.load = asking - started
            try:
                with self.reporter.counting(
                    "Questions", self.planned - len(missing), self.planned
                ) as advance:
                    run_sync(for_each(missing, work, store, WINDOW // (1 + options.shuffles)))
            finally:
                self.seconds.run = time.perf_counter() - asking
                self.tokens.requested = engine.requested_tokens - before.requested
                self.tokens.computed = engine.computed_tokens - before.computed

    def _keep_prompts(self, model: "LocalModel", prompters: dict[str, Prompter]) -> None:
        """The same settings may give another prompt after an upgrade, and rows must not mix."""
        prompts = {}
        for part in self.parts:
            name, first = part.dataset.name, part.dataset.questions[part.indexes[0]]
            with suppress(ItemError):  # its row will say why
                prompts[name] = model.render(prompters[name].prompt(first))
        if self.rows and (self.folder.read_json(PROMPTS) or prompts) != prompts:
            raise RefusedError(
                f"{self.folder.path} was begun with other prompts, as {PROMPTS} there shows. "
                "Finish it with the versions in its run.json, or choose another --out."
            )
        self.folder.write_json(PROMPTS, prompts)

    def _record(self, model: "LocalModel", device: str) -> None:
        """What a reader of the run wants to know, though a change in it does not bar resuming."""
        from medschool.models.hardware import describe

        record = self.folder.record
        record["model"] = self.spec.name
        record["sources"] = {part.dataset.name: part.dataset.source for part in self.parts}
        record.setdefault("invocations", []).append(
            {
                "started": datetime.now(UTC).isoformat(timespec="seconds"),
                "device": describe(device),
                "engine": "plain" if model.engine.plain_reason else "prefix tree",
                "thinking_skipped": model.skips_thinking,
                "versions": {"python": platform.python_version()}
                | {n: version(n) for n in _LIBRARIES},
            }
        )
        self.folder.save_record()

    def result(self) -> ExamResult:
        marked = {part.dataset.name: marked_questions(part, self.rows) for part in self.parts}
        everything = [pair for pairs in marked.values() for pair in pairs]
        answers = [row for _, row in everything]
        misfits = (misfit_note(name, pairs) for name, pairs in marked.items())
        return ExamResult(
            model=self.spec.name,
            results=[
                dataset_score(part.dataset.name, len(part.indexes), marked[part.dataset.name])
                for part in self.parts
                if marked[part.dataset.name]
            ],
            overall=overall_score(everything),
            incomplete=why_incomplete(self.planned, answers),
            reading_notes=[note for part in self.parts for note in part.notes],
            misfits=list(filter(None, misfits)),
            folder=self.folder.path,
            tokens=self.tokens,
            seconds=self.seconds,
            answers=answers,
        )

    def finish(self) -> ExamResult:
        result = self.result()
        for note in result.misfits:
            self.reporter.say(f"Note: {note}")
        try:
            write_pages(self.folder, result, self.parts, self.rows)
        except MedschoolError as error:
            error.result = result
            raise
        return result
