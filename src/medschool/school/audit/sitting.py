"""One call's work on an audit's folder: ask what is not yet stored, and write the pages."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from medschool.errors import ItemError, MedschoolError, OutOfMemoryError, TooLongError
from medschool.models.opening import OpenModels, Tokens
from medschool.reasoning.candidate import Candidate
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.reasoning.templates import DEFAULT, OPEN
from medschool.runs.folder import RunFolder
from medschool.runs.loop import for_each, run_sync
from medschool.runs.progress import Reporter
from medschool.school.audit.checks import Check
from medschool.school.audit.consulting import Consulted, use_note
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import MOST_EXAMPLES, Finding
from medschool.school.audit.pages import write_pages
from medschool.school.audit.plan import Plan
from medschool.school.audit.results import AuditResult, Section
from medschool.school.exam.invocation import Invocation, check_served
from medschool.school.exam.results import Seconds

# An item is several prompts, so this many fill the engine's batch.
_WINDOW = 64
_Row = Mapping[str, Any]


class Sitting:
    def __init__(self, plan: Plan, folder: RunFolder, reporter: Reporter) -> None:
        self._plan, self._folder, self._reporter = plan, folder, reporter
        self.rows = _latest(folder.rows, plan)
        self._tokens, self._seconds = Tokens(), Seconds()

    def ask_missing(self, started: float) -> None:
        plan, folder, entrant = self._plan, self._folder, self._plan.material.entrant
        check_served(folder, [entrant], begun=bool(self.rows))
        if not (missing := [item for item in plan.items if "said" not in self.rows.get(item, {})]):
            self._reporter.say(f"All {len(plan.items):,} items are already in {folder.path}.")
            return
        invocation = Invocation(folder, [entrant], self._reporter)
        with invocation.models(plan.material.options) as models:
            folder.record["model"] = entrant.name
            invocation.record(models, only_scores=False)
            asking = time.perf_counter()
            self._seconds.load = asking - started
            try:
                run_sync(self._ask_all(missing, models))
            finally:
                self._seconds.run, self._tokens = time.perf_counter() - asking, models.tokens
                invocation.record_outcome(models)

    def finish(self) -> AuditResult:
        plan = self._plan
        sections = [
            Section(
                audit,
                [f for p in planned for f in ([p] if isinstance(p, Finding) else self._found(p))],
                [p.method for p in planned if not isinstance(p, Finding)],
            )
            for audit, planned in plan.audits.items()
        ]
        reasons = (f.incomplete for section in sections for f in section.findings)
        searched = [] if plan.library is None else [use_note(self.rows.values())]
        result = AuditResult(
            model=plan.material.entrant.name,
            sections=sections,
            incomplete=" ".join(dict.fromkeys(filter(None, (*self._gaps(), *reasons)))) or None,
            notes=[*searched, *plan.notes, *self._folder.record.get("server_notes", [])],
            folder=self._folder.path,
            tokens=self._tokens,
            seconds=self._seconds,
        )
        try:
            write_pages(self._folder, result, plan.material)
        except MedschoolError as error:
            error.result = result
            raise
        return result

    def _found(self, check: Check) -> Iterator[Finding]:
        rows = ((key, self.rows.get((check.id, key), {})) for key in check.keys)
        said = {key: row["said"] for key, row in rows if "said" in row}
        for finding in check.findings(said):
            if (lacking := len(check.keys) - len(said)) and finding.verdict != "not_tested":
                gap = f"Not final: {lacking:,} of {len(check.keys):,} items failed or went unasked."
                # What is missing may be the worst, so it rules nothing out.
                finding = replace(
                    finding,
                    verdict="inconclusive" if finding.verdict == "not_found" else finding.verdict,
                    says=f"{finding.says} {gap}" if said else gap,
                )
            yield replace(finding, examples=finding.examples[:MOST_EXAMPLES])

    def _gaps(self) -> Iterator[str]:
        total = len(self._plan.items)
        if len(self.rows) < total:
            yield f"Only {len(self.rows):,} of {total:,} items were asked. Run it again to go on."
        if failed := [row for row in self.rows.values() if "said" not in row]:
            first = failed[0]
            yield (
                f"On {len(failed):,} of {total:,} items, a prompt was too long or a call failed. "
                f"The first is {first['check']} ({first['key']}): {first.get('message')}"
            )

    async def _ask_all(self, missing: Sequence[tuple[str, str]], models: OpenModels) -> None:
        plan, examinee = self._plan, self._examinee(models)

        async def work(item: tuple[str, str]) -> _Row:
            check, key = item
            row = {"check": check, "key": key}
            consulted = None
            if plan.library is not None and check in plan.consulting:
                consulted = Consulted(plan.library)
            try:
                asked = examinee.consulting(consulted) if consulted else examinee
                said = await plan.checks[check].ask(asked, key)
            except TooLongError as error:
                return row | {"status": "too_long", "message": str(error)}
            except (ItemError, OutOfMemoryError) as error:
                return row | {"status": "error", "message": str(error)}
            searches = {"searches": consulted.searches} if consulted else {}
            return {**row, "status": "answered", "said": said, **searches}

        options, total = plan.material.options, len(plan.items)
        window = _WINDOW if plan.material.entrant.local else 2 * options.concurrency
        async with models.connected():
            with self._reporter.counting("Items", total - len(missing), total) as advance:

                def store(row: _Row) -> None:
                    self._folder.append(row)
                    # As a resumed run would read it, with lists for tuples.
                    self.rows[row["check"], row["key"]] = json.loads(json.dumps(row))
                    advance()

                await for_each(missing, work, store, window)

    def _examinee(self, models: OpenModels) -> Examinee:
        material, entrant = self._plan.material, self._plan.material.entrant
        chooser, writer = (
            Candidate(
                models[0],
                StepPrompter(
                    Prompter(template, template, (), entrant.wanted.chat), material.wording
                ),
                entrant.sampling,
                material.options.seed,
            )
            for template in (DEFAULT, OPEN)
        )
        return Examinee(chooser, writer, reasons=material.options.strategy == "cot")


def _latest(rows: Iterable[_Row], plan: Plan) -> dict[tuple[str, str], _Row]:
    """A damaged row is an item to do again."""
    wanted = set(plan.items)
    return {
        item: row
        for row in rows
        if (item := (str(row.get("check")), str(row.get("key")))) in wanted
        and isinstance(row.get("said", {}), dict)
    }
