"""Checking rows in order, enough at a time to fill the models' batches."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import count

from medschool.clinic.check.options import Options
from medschool.clinic.check.results import CheckResult
from medschool.clinic.check.rows import Case
from medschool.errors import InputError, ItemError, MedschoolError, TooLongError
from medschool.models.opening import OpenModels
from medschool.models.profile import library_unused
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.checking.agreement import agreement
from medschool.reasoning.checking.opening import open_checker
from medschool.reasoning.checking.results import Check
from medschool.reasoning.checking.review import WORDING, review
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import DEFAULT
from medschool.reasoning.wording import read_wording
from medschool.runs.loop import run_sync, together
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import Entrant, find_entrant, open_entrants

ROWS_AT_ONCE = 32
_CHARACTERS_AT_ONCE = 200_000


class Desk(ExitStack):
    """Use it with `with`, which frees the generating model. None loads before a row needs it."""

    def __init__(self, options: Options, reporter: Reporter) -> None:
        super().__init__()
        self._options, self._reporter, self._indexes = options, reporter, count()
        self._wording = read_wording(options.wording and options.wording.expanduser(), WORDING)
        self._checker = open_checker(options.entailment, options.abbreviations, options.device)
        self._entrant = find_entrant(options.model, options, None) if options.model else None
        if self._entrant and self._entrant.library:
            reporter.say(f"Note: {library_unused('check')}")
        self._models: OpenModels | None = None
        self._noted = set[str]()

    def results(self, cases: Iterable[Case]) -> Iterator[CheckResult]:
        for chunk in _chunks(cases):
            checks = iter(self._checked([(c.source, c.text) for c in chunk if c.source]))
            results = [self._result(case, next(checks) if case.source else None) for case in chunk]
            if self._entrant and not all(result.error for result in results):
                results = self._with_model(self._entrant, chunk, results)
            yield from results

    def _checked(self, pairs: Sequence[tuple[str, str]]) -> Sequence[Check | MedschoolError]:
        try:
            return self._checker.check_all(pairs)
        except TooLongError as error:
            # One row's failure is not its neighbours'.
            return [error] if len(pairs) == 1 else [self._checked([pair])[0] for pair in pairs]

    def _result(self, case: Case, found: Check | MedschoolError | None) -> CheckResult:
        return CheckResult(
            next(self._indexes),
            case.place,
            case.id,
            "samples" if case.question and not case.source else "source",
            case.text,
            found if isinstance(found, Check) else Check(()),
            error=(InputError(case.problem) if case.problem else None)
            or (found if isinstance(found, MedschoolError) else None),
        )

    def _with_model(
        self, entrant: Entrant, cases: list[Case], results: list[CheckResult]
    ) -> list[CheckResult]:
        with ExitStack() as stack:
            # Weights stay loaded, but a server's connection ends with the chunk's event loop.
            if self._models is None or not entrant.local:
                opening = open_entrants([entrant], self._options, self._reporter)
                self._models = (self if entrant.local else stack).enter_context(opening)
            steps = StepPrompter(Prompter(DEFAULT, DEFAULT, (), entrant.wanted.chat), self._wording)
            model = Candidate(self._models[0], steps, entrant.sampling, self._options.seed)
            results = run_sync(self._finished(self._models, model, cases, results))
        for note in sorted({*self._models.notes} - self._noted):
            self._noted.add(note)
            self._reporter.say(f"Note: {note}")
        return results

    async def _finished(
        self, models: OpenModels, model: Candidate, cases: list[Case], results: list[CheckResult]
    ) -> list[CheckResult]:
        async def finished(case: Case, result: CheckResult) -> CheckResult:
            if result.error:
                return result
            try:
                if case.source:
                    check, reviewed = await review(
                        model.afresh(), self._checker, case.source, result.check
                    )
                    return replace(result, check=check, reviewed=reviewed)
                text, check, samples = await agreement(
                    model.afresh(), self._checker, case.question, case.text, self._options.samples
                )
                return replace(result, text=text, check=check, samples=samples)
            except (ItemError, TooLongError) as error:
                return replace(result, error=error)

        async with models.connected():
            return await together(*map(finished, cases, results))


def _chunks(cases: Iterable[Case]) -> Iterator[list[Case]]:
    chunk, characters = list[Case](), 0
    for case in cases:
        chunk.append(case)
        characters += len(case.source) + len(case.text)
        if len(chunk) == ROWS_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
