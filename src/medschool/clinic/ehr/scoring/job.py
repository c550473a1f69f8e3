"""`medschool.ehr.evaluate`."""

import asyncio
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from datetime import date, datetime, time
from pathlib import Path

from medschool.clinic.ehr.answers import Answer, Case
from medschool.clinic.ehr.audited import AuditedDesk
from medschool.clinic.ehr.ehrsql import Folder, read_folder, read_predictions
from medschool.clinic.ehr.home.opening import Home, open_logged
from medschool.clinic.ehr.memory.frames import wording_of
from medschool.clinic.ehr.opening import open_desk, suited
from medschool.clinic.ehr.options import MOST_ROWS
from medschool.clinic.ehr.records import Database, Limits, QueryError, UnreachableError
from medschool.clinic.ehr.scoring.marking import COMPARED_ROWS
from medschool.clinic.ehr.scoring.options import EvalOptions
from medschool.clinic.ehr.scoring.paper import Item, chosen, items_of, settings_of, unlike_published
from medschool.clinic.ehr.scoring.results import EvalResult
from medschool.clinic.ehr.scoring.sitting import Entrant, Sitting
from medschool.data.sources import Source
from medschool.errors import RefusedError
from medschool.report.numbers import counted, listed
from medschool.runs.folder import RunFolder, hashed, run_path
from medschool.runs.progress import Reporter
from medschool.runs.sitting import see_through
from medschool.runs.versions import versions

JOB = "ehr eval"


def evaluate(
    database: Source,
    folder: Source,
    *,
    predictions: Source | None = None,
    limit: int | None = None,
    sample: int | None = None,
    without: str | Collection[str] = (),
    out: Source | None = None,
    memory: Source | None = None,
    model: Source | None = None,
    now: datetime | str | None = None,
    home: Source | None = None,
    confidence: float | None = None,
    max_rows: int = MOST_ROWS,
    max_seconds: float = Limits.seconds,
    knowledge: Source | None = None,
    show_rows: bool = False,
    candidates: int = 5,
    retries: int = 10,
    trials: int = 120,
    wording: Source | None = None,
    max_tokens: int | None = None,
    thinking: str | int | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    model_memory: float | None = None,
    timeout: float = 600,
    progress: bool = True,
) -> EvalResult:
    """Put the questions of an EHRSQL folder to the record, or score `predictions` for them.

    The keywords are the options of `medschool ehr eval`, which docs/ehr-eval.md describes.
    Look at the result's `incomplete` before you use its figures.

    Raises `InputError` for bad input, `RefusedError` if `out` holds another run, and
    `MedschoolError` for any other failure, with the results so far as its `result`.
    """
    options, reporter = EvalOptions.checked(locals()), Reporter(progress)
    paper = read_folder(folder)
    options = options.model_copy(update={"now": options.now or _present(paper, options)})
    ids = [paper.ids[index] for index in chosen(paper, options)]
    with ExitStack() as held:
        remembered: Sequence[Case] = ()
        predicted = served = None
        if options.predictions:
            predicted = read_predictions(options.predictions, paper, ids)
            record, kept = held.enter_context(open_logged(database, options.home, options.now))
            suited(paper, record, Reporter(False))
            entrant = _predicting(predicted, record, kept, options)
        else:
            opening = open_desk(
                database, options, reporter, explains=False, without=options.without, fitted=False
            )
            desk = held.enter_context(opening)
            record, kept, entrant = desk.database, desk.home, _asking(desk, options)
            suited(paper, record, Reporter(False))
            desk.freeze()
            remembered = desk.cases
            if desk.agent:  # a URL stays the same when its server is given another model
                served = [desk.agent.settings.get(fact) for fact in ("model", "served")]
            if options.model and not options.knowledge and kept.knowledge.exists():
                options = options.model_copy(update={"knowledge": kept.knowledge})
        with kept.log.about("eval"):
            items = items_of(paper, record, options, reporter)
        cases = [(case.question, case.sql) for case in remembered]
        settings = settings_of(items, options, memory=cases, predictions=predicted)
        settings["served_model"] = served and hashed(served)
        path = run_path(options.out, entrant.name, f"ehr {paper.path.resolve().name}", settings)
        run = held.enter_context(RunFolder(path, JOB, settings))
        run.record["versions"] = versions("sqlglot", "duckdb")
        run.save_record()
        unlike = unlike_published(paper, items)
        notes = list(_notes(paper, items, remembered, unlike, options))
        return see_through(Sitting(items, entrant, run, reporter, notes, unlike, options.seed), 0)


def _present(paper: Folder, options: EvalOptions) -> datetime:
    """It stands still, or a query would give other rows than the same gold query did earlier."""
    if paper.now:
        return paper.now
    taught = None if options.predictions else options.memory_folder
    memory_now = read_folder(taught).now if taught else None
    return memory_now or datetime.combine(date.today(), time(23, 59))


def _asking(desk: AuditedDesk, options: EvalOptions) -> Entrant:
    model = options.model and Path(os.fspath(options.model).rpartition("#")[2]).name
    name = f"memory and {model}" if model else "memory"
    window = 2 * options.concurrency if model else 2
    return Entrant(name, lambda item: desk.ask(item.case.question), desk.connected, window)


def _predicting(
    queries: Mapping[str, str | None], database: Database, home: Home, options: EvalOptions
) -> Entrant:
    def answer(item: Item) -> Answer:
        question, sql = item.case.question, queries[item.id]
        if sql is None:
            return Answer(question, abstained=True)
        try:
            with home.log.about("eval", question):
                return Answer(question, **vars(database.run(sql, options.limits)))
        except UnreachableError:
            raise
        except (QueryError, RefusedError) as error:
            return Answer(question, sql=sql, reason=f"Its query failed. {error}")

    return Entrant("predictions", lambda item: asyncio.to_thread(answer, item), nullcontext, 2)


def _notes(
    paper: Folder,
    items: Sequence[Item],
    remembered: Sequence[Case],
    unlike: list[str] | None,
    options: EvalOptions,
) -> Iterator[str]:
    if len(items) < len(paper.ids):
        how = "the first" if options.limit else "a random"
        yield f"These are {how} {len(items):,} of {len(paper.ids):,} questions."
    if options.without:
        yield f"Switched off: {listed(sorted(options.without))}."
    if not (options.predictions or options.model or remembered):
        yield "There is no memory and no model, so it can only abstain. See --memory."
    known = {wording_of(case.question) for case in remembered}
    if seen := sum(wording_of(item.case.question) in known for item in items):
        yield (
            f"The memory holds {seen:,} of these {len(items):,} questions word for word, "
            "and those say nothing of how it does on new ones."
        )
    if long := sum(len(item.gold or ()) == COMPARED_ROWS for item in items):
        yield (
            f"The gold result has {COMPARED_ROWS} rows or more for {counted(long, 'question')}. "
            f"By the task's rule, an answer is right if its first {COMPARED_ROWS} match."
        )
    if unlike:
        yield (
            f"On this database the gold query gives another result than answer.json for "
            f"{counted(len(unlike), 'question')}. The result on this database is the one scored."
        )
