"""Calibration: confirmed questions are put to the model, with a memory that lacks them."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from medschool.clinic.ehr.agent.confidence import Confidence, Signs
from medschool.clinic.ehr.agent.proposing import verdict_on
from medschool.clinic.ehr.agent.signs import result_of, same_result
from medschool.clinic.ehr.agent.solving import Solver
from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.desk import CONFIDENCE
from medschool.clinic.ehr.memory.recall import Memory
from medschool.clinic.ehr.values import Values, folded
from medschool.errors import ItemError, MedschoolError, TooLongError
from medschool.report.numbers import counted
from medschool.runs.folder import hashed
from medschool.runs.log import Log
from medschool.runs.loop import for_each
from medschool.runs.progress import Reporter

LEAST_TRIALS = 20
_FOLDS = 4
_DRAWN_A_TRIAL = 5
_AT_ONCE = 4
_MOST_FAILURES = 3


class Trial(BaseModel):
    """A line of the home's file. It holds no question, query or row."""

    key: str
    asked: bool = False
    """If not, the memory answers it, or its own query fails."""
    signs: Signs | None = None
    """None if the model gave no result."""
    right: bool = False


class Trials:
    """Cases are drawn by their hashes, so a memory that grows keeps most of its trials."""

    def __init__(
        self,
        cases: Sequence[Case],
        solver: Solver,
        values: Values,
        settings: object,
        without: Collection[Any],
    ) -> None:
        self._cases = list({folded(case.question): case for case in cases}.values())
        self._solver, self._values, self._without = solver, values, without
        self._settings = hashed(settings)
        self._known: dict[str, Trial] = {}
        self._failures = 0

    async def calibrated(self, wanted: int, path: Path, reporter: Reporter) -> Confidence:
        done: list[Trial] = []
        if min(wanted, len(self._cases)) >= LEAST_TRIALS:
            total = min(wanted, len(self._cases))
            with closing(Log(path)) as log, reporter.counting("Calibrating", 0, total) as advance:
                done = await self._held(wanted, log, advance)
        if len(done) < LEAST_TRIALS and all(trial.right or not trial.signs for trial in done):
            reporter.say(
                f"Note: with fewer than {LEAST_TRIALS} trials on confirmed questions, the model is "
                "not calibrated. It answers only when all its queries agree. Read the steps."
            )
            return Confidence()
        answered = [(trial.signs, trial.right) for trial in done if trial.signs]
        right = sum(trial.right for trial in done)
        reporter.say(
            f"In {counted(len(done), 'trial')} on confirmed questions, the model gave "
            f"{counted(len(answered), 'result')}, {right} of them right."
        )
        return Confidence(answered, len(done) - len(answered))

    async def _held(self, wanted: int, log: Log, advance: Callable[[], None]) -> list[Trial]:
        for row in log.rows:
            with suppress(ValidationError):
                self._known[row.get("key", "")] = Trial.model_validate(row)
        drawn = sorted(self._cases, key=lambda case: hashed(case.question))
        drawn = drawn[: _DRAWN_A_TRIAL * wanted]
        size = max(1, len(self._cases) // _FOLDS)
        done: list[Trial] = []

        def keep(trial: Trial | None) -> None:
            if trial and trial.key not in self._known:
                log.append(trial.model_dump())
            if trial and trial.asked:
                done.append(trial)
                advance()

        for start in range(0, len(drawn), size):
            waiting, memory = drawn[start : start + size], None
            fold = set(waiting)
            while waiting and len(done) < wanted and not _is_hopeless(done):
                count = min(_AT_ONCE, wanted - len(done))
                batch, waiting = waiting[:count], waiting[count:]
                if memory is None and any(self._key(case) not in self._known for case in batch):
                    rest = [case for case in self._cases if case not in fold]
                    database = self._solver.runner.database
                    memory = await asyncio.to_thread(Memory, rest, database, self._values)
                await for_each(batch, partial(self._trial, memory), keep, _AT_ONCE)
        return sorted(done, key=lambda trial: trial.key)

    def _key(self, case: Case) -> str:
        return hashed([self._settings, case.question, case.sql])

    async def _trial(self, memory: Memory | None, case: Case) -> Trial | None:
        """None if a call to the model failed. That is not kept."""
        if known := self._known.get(key := self._key(case)):
            return known
        assert memory
        recalled = await asyncio.to_thread(memory.recall, case.question)
        guess = None if "memory" in self._without else recalled
        # The model is only ever asked what the memory leaves, and those questions are harder.
        if guess and guess.chance >= CONFIDENCE:
            return Trial(key=key)
        confirmed = await asyncio.to_thread(result_of, case.sql, self._solver.runner)
        if case.sql and confirmed is None:
            return Trial(key=key)
        examples = () if "examples" in self._without else recalled.examples
        try:
            _, best, signs = await verdict_on(case.question, examples, guess, self._solver)
        except (ItemError, TooLongError) as error:
            self._failures += 1
            if self._failures <= _MOST_FAILURES:
                return None
            raise MedschoolError(f"Calibrating failed. Run it again to go on. {error}") from error
        right = bool(best and best.ran and same_result(best.ran.result, confirmed))
        return Trial(key=key, asked=True, signs=signs, right=right)


def _is_hopeless(done: Sequence[Trial]) -> bool:
    return len(done) >= LEAST_TRIALS and not any(trial.right for trial in done)
