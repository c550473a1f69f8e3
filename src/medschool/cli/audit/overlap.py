"""`medschool audit overlap`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import medschool
from medschool.cli.options import Json, Keys, RunOut
from medschool.cli.output import plain_console, plain_table, run_job
from medschool.report.numbers import counted, percent
from medschool.report.text import printable

if TYPE_CHECKING:
    from medschool.school.audit.overlap.results import OverlapResult, Part


def overlap(
    data: Annotated[list[str], Argument(help="Questions, as for `exam`.")],
    corpus: Annotated[
        list[str],
        Option(
            metavar="PATH", help="A file or folder of text, JSONL, gzip or Parquet. Repeatable."
        ),
    ],
    chars: Annotated[
        int, Option(metavar="N", help="Characters in a row that make a match. 120 is stricter.")
    ] = 512,
    run: Annotated[
        str | None, Option(metavar="DIR", help="An exam on DATA, to split its accuracy by overlap.")
    ] = None,
    keys: Keys = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes. By default, one for each core.")
    ] = None,
    out: RunOut = None,
    as_json: Json = False,
) -> None:
    """Find which of DATA's questions are in a training corpus.

    \b
    Examples:
      medschool audit overlap medqa --corpus training-text/
      medschool audit overlap medqa --corpus training-text/ --chars 120 --run runs/medqa
    """
    job = partial(
        medschool.overlap,
        *data,
        corpus=corpus,
        chars=chars,
        run=run,
        keys=keys,
        workers=workers,
        out=out,
    )
    run_job(job, _print_result, as_json, "scan")


def _print_result(result: "OverlapResult", has_report: bool) -> None:
    console = plain_console()
    console.print(
        f"{'' if result.complete else 'INCOMPLETE: at least '}{len(result.overlapping):,} of "
        f"{counted(result.questions, 'question')} found, whole or {result.chars:,} characters in a "
        f"row, in {counted(result.files, 'file')} ({result.size}).",
        style="bold" if result.complete else "bold red",
        end="\n\n",
    )
    heads = ["Dataset", "Questions", *(f"At {chars:,}" for chars in result.total.by_chars)]
    console.print(plain_table([*heads, "Short stems"], map(_counts, result.parts)), "")
    if result.accuracy:
        heads = ["Accuracy", "Overlapping", "Clean", "Points", "95% interval"]
        console.print(plain_table(heads, map(_accuracies, result.parts)), "")
        console.print(result.accuracy.says, end="\n\n")
    for note in (*result.warnings, *result.notes):
        console.print(f"Note: {printable(note)}")
    if has_report:
        console.print(f"Report: {result.report}", soft_wrap=True)
        console.print(f"Each match: {result.folder / 'answers.html'}", soft_wrap=True)


def _counts(part: "Part") -> list[str]:
    found = (f"{len(f):,} ({percent(len(f) / part.questions)})" for f in part.by_chars.values())
    return [part.dataset, f"{part.questions:,}", *found, f"{part.short:,}"]


def _accuracies(part: "Part") -> list[str]:
    gap = part.accuracy
    groups = (gap.overlapping, gap.clean) if gap else (None, None)
    difference = gap and gap.difference
    return [
        part.dataset,
        *(f"{group.shown} of {group.count:,}" if group else "–" for group in groups),
        *((difference.shown.removesuffix(" points"), difference.span) if difference else "––"),
    ]
