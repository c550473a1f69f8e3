"""One call's work on a run folder: mark what is not yet stored, and write the pages."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from pydantic import ValidationError

from medschool.clinic.ehr.answers import Answer
from medschool.clinic.ehr.scoring.marking import Mark, compared, shown
from medschool.clinic.ehr.scoring.paper import Item
from medschool.clinic.ehr.scoring.results import EvalResult, score
from medschool.errors import InputError, ItemError, MedschoolError, OutOfMemoryError, TooLongError
from medschool.report.html import render
from medschool.runs.folder import RunFolder
from medschool.runs.loop import for_each, run_sync
from medschool.runs.progress import Reporter


@dataclass(frozen=True)
class Entrant:
    name: str
    answer: Callable[[Item], Awaitable[Answer]]
    """One with a reason that has not abstained is a query that failed."""
    connected: Callable[[], AbstractAsyncContextManager[object]]
    window: int


@dataclass
class Sitting:
    items: Sequence[Item]
    entrant: Entrant
    folder: RunFolder
    reporter: Reporter
    notes: list[str]
    unlike_published: list[str] | None
    seed: int

    def __post_init__(self) -> None:
        self.rows: dict[int, Mark] = {}
        indexes = {item.index for item in self.items}
        for row in self.folder.rows:
            with suppress(ValidationError):  # a damaged row is a question to ask again
                if (mark := Mark.model_validate(row)).index in indexes:
                    self.rows[mark.index] = mark

    def ask_missing(self, started: float) -> None:
        done = {index for index, mark in self.rows.items() if mark.status != "error"}
        if missing := [item for item in self.items if item.index not in done]:
            run_sync(self._ask_all(missing))
        else:
            self.reporter.say(f"All {len(done):,} questions are already in {self.folder.path}.")

    async def _ask_all(self, missing: Sequence[Item]) -> None:
        total = len(self.items)
        async with self.entrant.connected():
            with self.reporter.counting("Questions", total - len(missing), total) as advance:

                def store(mark: Mark) -> None:
                    self.folder.append(mark.model_dump())
                    self.rows[mark.index] = mark
                    advance()

                await for_each(missing, self._marked, store, self.entrant.window)

    async def _marked(self, item: Item) -> Mark:
        marked = partial(Mark, index=item.index, id=item.id, answerable=item.case.sql is not None)
        if item.failure:
            return marked(status="error", reason=item.failure)
        try:
            answer = await self.entrant.answer(item)
        except (InputError, ItemError, TooLongError, OutOfMemoryError) as error:
            return marked(status="error", reason=str(error))
        marked = partial(marked, confidence=answer.confidence, follows=answer.follows)
        if answer.abstained:
            return marked(status="abstained", reason=answer.reason)
        rows = compared(answer.rows)
        fault = f"Its result was cut at {len(answer.rows):,} rows." if answer.cut else answer.reason
        return marked(
            status="right" if rows == item.gold and not fault else "wrong",
            source=answer.source or self.entrant.name,
            sql=answer.sql,
            code=answer.code,
            rows=shown(rows),
            reason=fault,
        )

    def finish(self) -> EvalResult:
        marked = [(item, self.rows[item.index]) for item in self.items if item.index in self.rows]
        result = EvalResult.of(
            [mark for _, mark in marked if mark.status != "error"],
            self.seed,
            unlike_published=self.unlike_published,
            notes=self.notes,
            incomplete=" ".join(self._gaps()) or None,
            folder=self.folder.path,
        )
        values = {"result": result, "name": self.entrant.name, "score": score, "shown": shown}
        values |= {"marked": marked, "version": version("medschool")}
        try:
            for page in "report.html", "answers.html":
                self.folder.write(page, render(__package__, page, **values))
        except MedschoolError as error:
            error.result = result
            raise
        return result

    def _gaps(self) -> Iterator[str]:
        """They go into the report, so they quote no error: an engine's may quote the record."""
        total = len(self.items)
        if len(self.rows) < total:
            yield f"Only {len(self.rows):,} of {total:,} questions were asked. Run it again."
        if failed := [index for index, mark in self.rows.items() if mark.status == "error"]:
            yield (
                f"{len(failed):,} of {total:,} questions could not be scored, the first being "
                f"index {min(failed)}. answers.html says why."
            )
