"""`medschool study create`."""

import shlex
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from medschool import study
from medschool.cli.options import Json, Seed
from medschool.cli.output import plain_console, plain_table, run_job

if TYPE_CHECKING:
    from rich.table import Table

    from medschool.school.study.creating.plan import Plan

_RATERS_SHOWN = 20
_REASONS = {
    "unmatched": "not in every source",
    "ambiguous": "repeated, with nothing to pair their answers",
    "failed": "on which a model failed",
    "unanswered": "without an answer",
    "without_criteria": "without criteria",
    "not_chosen": "not chosen",
}


def _print_rubric(name: str | None) -> None:
    if name is not None:
        from medschool.school.study.creating.rubrics import built_in_text

        print(built_in_text(name), end="")
        raise Exit


def create(
    sources: Annotated[
        list[str],
        Argument(
            help="Long-answer runs, files of answers, or a study in which people wrote answers. "
            "NAME=PATH names one. For --rubric write, the questions.",
        ),
    ],
    raters: Annotated[
        list[str] | None,
        Option(metavar="N|NAMES|FILE", help="A number, names between commas, or a file of names."),
    ] = None,
    out: Annotated[str | None, Option(metavar="DIR", help="A new folder for the study.")] = None,
    rubric: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="physician (the default), lay, pairwise, messages, write, or your own TOML.",
        ),
    ] = None,
    criteria: Annotated[
        str | None,
        Option(metavar="FILE", help="Each question's own criteria, as in HealthBench or K-QA."),
    ] = None,
    per_item: Annotated[
        int | None, Option(metavar="N", help="Raters for each item. By default 3, or 1 to write.")
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Use N random questions.")] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Use the first N questions.")] = None,
    rated: Annotated[
        int | None, Option(metavar="N", help="People get N random questions, and a judge all.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="Compare each source with this one only.")
    ] = None,
    no_mask: Annotated[
        bool, Option("--no-mask", help="Show introductions and signatures inside answers.")
    ] = False,
    title: Annotated[str | None, Option(metavar="TEXT", help="What raters see it called.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan, and save nothing.")] = False,
    _: Annotated[
        str | None,
        Option(
            "--show-rubric",
            metavar="NAME",
            help="Print a built-in rubric to start your own from, and stop.",
            callback=_print_rubric,
            is_eager=True,
        ),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Make a blinded study from runs and files of answers.

    \b
    Examples:
      medschool study create runs/ours clinicians.csv --raters raters.txt --out study
      medschool study create old=runs/a new=runs/b --rubric pairwise --raters 4 --dry-run
      medschool study create questions.txt --rubric write --raters raters.txt --out written
    """
    job = partial(
        study.create,
        *sources,
        raters=raters[0] if raters and len(raters) == 1 else raters,
        out=out,
        rubric=rubric,
        criteria=criteria,
        per_item=per_item,
        sample=sample,
        limit=limit,
        rated=rated,
        baseline=baseline,
        mask=not no_mask,
        seed=seed,
        title=title,
        dry_run=dry_run,
    )
    run_job(job, _print_plan, as_json)


def _print_plan(plan: "Plan", _: bool) -> None:
    from medschool.report.text import printable

    console = plain_console()
    console.print(plan.title, style="bold")
    for line in _size(plan):
        console.print(line)
    for table in _tables(plan):
        console.print()
        console.print(table)
    console.print()
    if power := _power(plan):
        console.print(power, end="\n\n")
    for note in plan.notes:
        console.print(f"Note: {note}")
    for line in plan.advice:
        console.print(f"Check: {line}")
    if plan.notes or plan.advice:
        console.print()
    if plan.folder is None:
        console.print("Nothing was saved. To make the study, give --out in place of --dry-run.")
    else:
        console.print(
            f"Next: medschool study serve {shlex.quote(printable(str(plan.folder)))}",
            soft_wrap=True,
        )


def _size(plan: "Plan") -> Iterator[str]:
    asked = [f"{plan.rubric}, with {plan.axes} {'axis' if plan.axes == 1 else 'axes'}"]
    asked = asked if plan.axes else []
    if plan.criteria:
        asked.append(f"each question's own criteria, {plan.criteria:,} in all")
    if asked:
        yield f"Rubric: {'; '.join(asked)}"
    some = plan.rated_questions < plan.questions
    share = f", of which people rate {plan.rated_questions:,}" if some else ""
    yield f"Questions: {plan.questions:,}{share}"
    if reasons := [f"{n:,} {_REASONS[reason]}" for reason, n in plan.left_out.items() if n]:
        yield f"Left out: {', '.join(reasons)}"
    if plan.kind == "write":
        yield f"Answers to write: {plan.ratings:,} ({plan.per_item} a question)"
    else:
        each = "a pair of answers" if plan.kind == "pairwise" else "one answer"
        yield f"Items: {plan.items:,} ({each} each)"
        yield f"Ratings: {plan.ratings:,} ({plan.per_item} an item)"


def _tables(plan: "Plan") -> Iterator["Table"]:
    if plan.sources:
        rows = (
            [
                s.name,
                *(
                    f"{n:,.0f}"
                    for n in (s.median_characters, s.cut_off, s.empty, s.refused, s.masked)
                ),
            ]
            for s in plan.sources
        )
        yield plain_table(
            ["Source", "Median length", "Cut off", "Empty", "Refused", "Masked"], rows
        )
    loads = [[r.name, f"{r.items:,}", f"{r.choices:,}"] for r in plan.raters[:_RATERS_SHOWN]]
    if rest := plan.raters[_RATERS_SHOWN:]:
        most = max(r.items for r in rest), max(r.choices for r in rest)
        loads.append([f"{len(rest):,} more, at most", *(f"{n:,}" for n in most)])
    heads = ["Writer", "Questions"] if plan.kind == "write" else ["Rater", "Items", "Choices"]
    yield plain_table(heads, (row[: len(heads)] for row in loads))


def _power(plan: "Plan") -> str | None:
    if plan.margin is not None:
        return f"This size gives a share to within about ±{100 * plan.margin:.0f} points (95%)."
    if plan.detectable is None:
        return None
    if plan.detectable.difference is None:
        return "A study of this size can't detect any difference between sources. Add questions."
    between = (
        "how often one source is preferred and how often the other is"
        if plan.kind == "pairwise"
        else "two sources' shares of a rating"
    )
    said = (
        f"This size can detect a difference of {100 * plan.detectable.difference:.0f} points "
        f"between {between} ({plan.detectable.assumptions})."
    )
    if plan.comparisons == 1 or plan.detectable_among_all is None:
        return said
    needed = plan.detectable_among_all.difference
    every = "both" if plan.comparisons == 2 else f"all {plan.comparisons:,}"
    return (
        f"{said} That is for one comparison, chosen in advance. The report's verdicts allow for "
        f"{every}, and "
        + (f"need up to {100 * needed:.0f} points." if needed else "need more questions.")
    )
