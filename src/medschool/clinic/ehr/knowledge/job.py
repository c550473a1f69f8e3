"""`medschool.ehr.describe`: draft a database's description, or add to the one that there is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from medschool.clinic.ehr.agent.options import ReaderOptions
from medschool.clinic.ehr.home.opening import open_logged
from medschool.clinic.ehr.knowledge.describing import WORDINGS, described
from medschool.clinic.ehr.knowledge.description import Knowledge, Note
from medschool.clinic.ehr.knowledge.drafting import draft
from medschool.clinic.ehr.knowledge.file import add_notes, read_knowledge
from medschool.clinic.ehr.knowledge.speaker import Speaker, find_reader
from medschool.clinic.ehr.knowledge.telling import Teller
from medschool.clinic.ehr.records import Column, Schema, Table
from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.models.opening import OpenModels
from medschool.reasoning.wording import Wording, read_wording
from medschool.runs.loop import for_each, run_sync
from medschool.runs.options import folder_path, validated
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import Entrant, open_entrants


@dataclass(frozen=True)
class DescribeResult:
    path: Path
    tables: int
    columns: int
    joins: int
    added: int
    """Tables and columns that the file lacked."""
    described: int
    """Tables and columns that the model has just described."""
    vocabularies: list[str]
    """The columns whose common values a model may be shown."""

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"path": str(self.path)}


def describe(
    database: Source,
    *,
    model: Source | None = None,
    out: Source | None = None,
    home: Source | None = None,
    wording: Source | None = None,
    max_tokens: int | None = None,
    thinking: bool | str | int | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    memory: float | None = None,
    timeout: float = 600,
    progress: bool = True,
) -> DescribeResult:
    """Write what a model is told of `database` to `out`, or else to its home.

    `model` fills in the empty descriptions, from names, types and typical values. Nothing that
    the file already says is changed. Raises `InputError` for bad input.
    """
    options, reporter = validated(ReaderOptions, locals()), Reporter(progress)
    prompts = read_wording(options.wording, *WORDINGS)
    chosen = None if out is None else _checked(folder_path(out))
    entrant = None if model is None else find_reader(model, options, reporter)
    with open_logged(database, home) as (record, kept), kept.log.about("describe"):
        path, schema = chosen or kept.knowledge, record.schema
        known = read_knowledge(path, schema).notes if path.exists() else {}
        subjects: list[Table | Column] = [*schema.tables, *schema.columns()]
        if lacking := [subject for subject in subjects if subject not in known]:
            drafted = draft(record)
            add_notes(path, {subject: drafted[subject] for subject in lacking})
    if not path.exists():
        raise InputError("The database has no table to describe.")
    count = _by_model(path, schema, entrant, prompts, options, reporter) if entrant else 0
    knowledge = read_knowledge(path, schema)
    shown = list(knowledge.shown())
    vocabularies = [str(column) for column in shown if knowledge[column].vocabulary]
    sizes = len(knowledge.tables()), len(shown), len(knowledge.joins())
    return DescribeResult(path, *sizes, len(lacking), count, vocabularies)


def _checked(path: Path) -> Path:
    if path.suffix.lower() != ".toml" or path.is_dir():
        raise InputError(f"{path} is no name for a description. Give one that ends in .toml.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or choose another.")
    return path


def _by_model(
    path: Path,
    schema: Schema,
    entrant: Entrant,
    wording: Wording,
    options: ReaderOptions,
    reporter: Reporter,
) -> int:
    knowledge = read_knowledge(path, schema)
    tables = [table for table in knowledge.tables() if _is_wanted(table, knowledge)]
    teller, notes = Teller(knowledge), dict[Table | Column, Note]()

    async def work(models: OpenModels, advance: Callable[[], None]) -> None:
        speaker = Speaker(models[0], entrant.sampling, entrant.wanted.chat, options.seed)

        async def ask(table: Table) -> None:
            found = await described(table, teller, speaker, wording)
            if new := {one: Note(text) for one, text in found.items() if not knowledge[one].about}:
                notes.update(
                    new | {table: replace(new.get(table, Note()), described_by=entrant.name)}
                )

        async with models.connected():
            await for_each(tables, ask, lambda _: advance(), options.concurrency)

    if tables:
        with (
            open_entrants([entrant], options, reporter) as models,
            reporter.counting("Describing", 0, len(tables)) as advance,
        ):
            try:
                run_sync(work(models, advance))
            finally:
                add_notes(path, notes)
    return sum(bool(note.about) for note in notes.values())


def _is_wanted(table: Table, knowledge: Knowledge) -> bool:
    subjects: list[Table | Column] = [table, *knowledge.columns(table)]
    return not knowledge[table].described_by and not all(knowledge[s].about for s in subjects)
