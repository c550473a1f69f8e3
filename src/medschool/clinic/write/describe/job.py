"""`medschool.write.describe`: from a user's arguments to one checked description a row."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from medschool.clinic.write.describe.authors import Opened, open_prompted, open_trained
from medschool.clinic.write.describe.describer import KIND, Describer
from medschool.clinic.write.describe.facts import Record, key
from medschool.clinic.write.describe.learning.results import Learned, find_learned
from medschool.clinic.write.describe.records import read_records, refuse_unknown
from medschool.clinic.write.describe.templates import Templates, read_templates
from medschool.clinic.write.draft import Failure
from medschool.clinic.write.formats import Outcome
from medschool.clinic.write.opening import WriterOptions
from medschool.clinic.write.results import Written, carry_out, refuse_unfit_out
from medschool.data.sources import Source
from medschool.errors import ItemError
from medschool.runs.loop import for_each, run_sync
from medschool.runs.options import validated
from medschool.runs.progress import Reporter


class _Options(WriterOptions):
    file: Path
    drafts: int = Field(ge=1, le=100)
    templates: Path | None
    ignore: Sequence[str] | None
    out: Path | None


def describe(
    model: Source,
    file: Source,
    *,
    drafts: int = 4,
    templates: Source | None = None,
    ignore: Sequence[str] | None = None,
    out: Source | None = None,
    wording: Source | None = None,
    entailment: Source | None = None,
    abbreviations: Source | Sequence[Source] | None = None,
    system: str | None = None,
    chat: bool | None = None,
    max_tokens: int | None = None,
    thinking: str | int | None = None,
    dtype: str = "auto",
    device: str = "auto",
    seed: int = 0,
    memory: float | None = None,
    concurrency: int = 16,
    timeout: float = 600,
    progress: bool = True,
) -> Written:
    """Have `model` put each row of facts in `file` into prose that says all of them and no more.

    `model` is a Hub id, folder, profile or URL, or a folder from `learn`. A row with no such draft
    gets its template sentences, and its `details["fallback"]` is true. The keywords are the options
    of `medschool write describe`, which docs/write-describe.md describes.

    Raises `InputError` for bad input, `RefusedError` if `out` exists, and `MedschoolError` for a
    failure that is not one row's. Its `result` holds any descriptions so far.
    """
    options, reporter = validated(_Options, locals()), Reporter(progress)
    refuse_unfit_out(options.out)
    learned = find_learned(model)
    ignored, own = list(options.ignore or ()), options.templates
    if learned:
        ignored, own = ignored + learned.ignore, own or learned.templates
    records = read_records(options.file.expanduser(), learned.text if learned else None, ignored)
    refuse_unknown(options.ignore or (), records)
    sentences = read_templates(own and own.expanduser())
    for note in (*records.notes, *_notes(records.rows, sentences, learned)):
        reporter.say(f"Note: {note}")
    outcomes: dict[int, Outcome] = {}

    async def describe_all(opened: Opened) -> None:
        describer = Describer(opened.author, opened.checker, sentences, options.drafts)

        async def describe_one(index: int) -> None:
            try:
                outcomes[index] = await describer.describe(records.rows[index])
            except ItemError as error:
                outcomes[index] = Failure(KIND, str(error), records.rows[index].id)

        indexes = range(len(records.rows))
        async with opened.models.connected():
            with reporter.counting("Rows", 0, len(indexes)) as advance:
                await for_each(indexes, describe_one, lambda _: advance(), options.concurrency)

    def work() -> None:
        with (
            open_trained(learned, options, reporter)
            if learned
            else open_prompted(model, options, reporter)
        ) as opened:
            run_sync(describe_all(opened))

    def so_far(why_not: str) -> list[Outcome]:
        rows = enumerate(records.rows)
        return [outcomes.get(n) or Failure(KIND, why_not, row.id) for n, row in rows]

    written = carry_out(work, so_far, options.out)
    if written.drafts:
        plain = sum(draft.details["fallback"] for draft in written.drafts)
        reporter.say(f"Rows in prose: {len(written.drafts) - plain:,}. As templates: {plain:,}.")
    return written


def _notes(rows: Sequence[Record], templates: Templates, learned: Learned | None) -> Iterator[str]:
    names = {key(name) for name in {fact.name for row in rows for fact in row.facts}}
    if unknown := templates.names - names:
        yield f"The templates name facts that no row has: {', '.join(sorted(unknown))}."
    if learned and (new := names - set(map(key, learned.names))):
        yield (
            f"The model was not taught {', '.join(sorted(new))}, so rows with that will mostly "
            "get template sentences. Leave it out with --ignore, or learn again."
        )
