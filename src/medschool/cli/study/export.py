"""`medschool study export`."""

import shlex
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

import medschool
from medschool.cli.options import Json, StudyFolder
from medschool.cli.output import plain_console, plain_table, run_job

if TYPE_CHECKING:
    from medschool.school.study.exporting.job import Export


def export(
    study: StudyFolder,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where the files go. By default, STUDY/export.")
    ] = None,
    axis: Annotated[
        list[str] | None,
        Option(metavar="ID", help="An axis that decides which answer is preferred. Default: all."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write the ratings as CSV, and preference pairs for `tune dpo`.

    \b
    Examples:
      medschool study export study
      medschool tune dpo MODEL study/export/pairs.jsonl --out tuned
    """
    job = partial(medschool.study.export, study, out=out, axes=axis or ())
    run_job(job, _print_result, as_json, "export")


def _print_result(result: "Export", _: bool) -> None:
    console = plain_console()
    rows = ([name, f"{count:,}"] for name, count in result.files.items())
    console.print(plain_table(["File", "Rows"], rows))
    console.print()
    for note in result.notes:
        console.print(f"Note: {note}")
    console.print(f"Folder: {result.folder}", soft_wrap=True)
    if result.pairs:
        pairs = shlex.quote(str(result.folder / "pairs.jsonl"))
        console.print(f"To tune: medschool tune dpo MODEL {pairs} --out DIR", soft_wrap=True)
