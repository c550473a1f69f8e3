"""Opening a database with its home, its memory and, if one is named, a model."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.audited import AuditedDesk, usable_cases
from medschool.clinic.ehr.desk import CONFIDENCE, Desk
from medschool.clinic.ehr.ehrsql import Folder, read_folder
from medschool.clinic.ehr.home.opening import open_logged
from medschool.clinic.ehr.options import DeskOptions
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.suitable import ENGINES, FOR_SQLITE, described, faults_of
from medschool.clinic.ehr.values import Values
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.runs.progress import Reporter


@contextmanager
def open_desk(
    database: Source,
    options: DeskOptions,
    reporter: Reporter,
    *,
    own_cases: bool = True,
    explains: bool = True,
    without: Collection[Any] = (),
    fitted: bool = True,
) -> Iterator[AuditedDesk]:
    """`own_cases` adds the questions that were confirmed here to those of `--memory`.

    `without` names the desk's and the agent's parts to switch off. Unless `fitted`, the memory is
    fitted at the first question.
    """
    folder = None if options.memory_folder is None else read_folder(options.memory_folder)
    now = options.now or (folder.now if folder else None)
    with ExitStack() as held:
        record, home = held.enter_context(open_logged(database, options.home, now))
        given = suited(folder, record, reporter) if folder else []
        if now and not options.now:
            reporter.say(f"Note: as in EHRSQL's task, “now” is {now:%Y-%m-%d %H:%M}. See --now.")
        values, agent = Values(record), None
        if options.model is not None:
            from medschool.clinic.ehr.agent.opening import open_agent

            if options.knowledge is None and home.knowledge.exists():
                options = options.model_copy(update={"knowledge": home.knowledge})
            cases = [*given, *(usable_cases(home, record, Reporter(False)) if own_cases else ())]
            opening = open_agent(
                str(options.model), record, values, options, reporter, cases=cases, without=without
            )
            with home.log.about("describe"):
                agent = held.enter_context(opening)
        desk = Desk(
            record,
            values,
            (),
            agent,
            confidence=CONFIDENCE if options.confidence is None else options.confidence,
            limits=options.limits,
            explains=explains,
            without=without,
        )
        audited = AuditedDesk(desk, home, given, agent, reporter, own_cases, now)
        if fitted:
            audited.refresh()
        yield audited


def suited(folder: Folder, database: Database, reporter: Reporter) -> list[Case]:
    """Its cases that can run here. Raises `InputError` if it was made for another database."""
    cases = dict(zip(folder.ids, folder.cases, strict=True))
    faults = faults_of(cases, database)
    unfit = {id for ids in faults.values() for id in ids}
    # Those that happen to run elsewhere may still differ, as SQLite divides 7 by 2 to 3.
    if FOR_SQLITE in faults or (folder.now and database.dialect != "sqlite"):
        raise InputError(
            f"The queries in {folder.path} are SQLite's, the database is "
            f"{ENGINES[database.dialect]}, and no query is translated. Load the tables into "
            "SQLite: medschool ehr load SOURCE --out NAME.sqlite"
        )
    if 2 * len(unfit) > sum(case.sql is not None for case in folder.cases):
        raise InputError(
            f"Most queries in {folder.path} can't run on this database: {described(faults)}. "
            "Give the database that they were written for."
        )
    if unfit:
        reporter.say(f"Note: in {folder.path}, {described(faults)}. They are left out.")
    return [case for id, case in cases.items() if id not in unfit]
