"""`medschool study judge`."""

from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from medschool.cli.options import (
    Chat,
    Choosing,
    Concurrency,
    Device,
    Dtype,
    Json,
    MaxTokens,
    Memory,
    Model,
    Seed,
    StudyFolder,
    System,
    Thinking,
    Timeout,
)
from medschool.cli.output import plain_console, plain_table, run_job
from medschool.report.numbers import coefficient, percent, points, points_span, span
from medschool.report.text import printable

if TYPE_CHECKING:
    from medschool.school.study.judging.figures import Check, Figure, JudgeFigures
    from medschool.school.study.judging.results import JudgeResult
    from medschool.stats.resampling import Estimate


def judge(
    context: Context,
    study: StudyFolder,
    model: Model,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Its folder in STUDY/judges.")
    ] = None,
    strategy: Choosing = "direct",
    wording: Annotated[
        str | None, Option(metavar="FILE", help="Your own prompt for the judge, in TOML.")
    ] = None,
    system: System = None,
    chat: Chat = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="For written replies. The profile's, or 0.")
    ] = None,
    max_tokens: MaxTokens = None,
    thinking: Thinking = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="Stop after N questions: people's first, at random.")
    ] = None,
    dtype: Dtype = "auto",
    device: Device = "auto",
    seed: Seed = 0,
    memory: Memory = None,
    concurrency: Concurrency = 16,
    timeout: Timeout = 600,
    as_json: Json = False,
) -> None:
    """Have a model rate a study's items, and check it against the study's people.

    Its ratings are kept apart from theirs. The same command resumes a run that stopped.

    \b
    Examples:
      medschool study judge study ./large-model
      medschool study judge study http://127.0.0.1:8000/v1 --strategy cot --limit 200
    """
    from medschool.study import judge

    options = {key: value for key, value in context.params.items() if key != "as_json"}
    run_job(lambda: judge(**options), _print_result, as_json)


def print_figures(figures: "JudgeFigures") -> None:
    console = plain_console()

    console.print(printable(f"Judge {figures.name}. {figures.summary}"), soft_wrap=True)
    if figures.readable:
        _print_tables(figures)
    for caution in figures.cautions:
        console.print(f"Caution: {printable(caution)}", soft_wrap=True)


def _print_tables(figures: "JudgeFigures") -> None:
    console = plain_console()

    def show(heads: list[str], rows: list[list[str]]) -> None:
        console.print()
        console.print(plain_table(heads, rows))

    checks = [(printable(axis.title), axis.check) for axis in figures.axes]
    if figures.human_ratings:
        show(
            [
                "Agreement",
                "Judge with\npeople",
                "Alpha",
                "Items",
                "People with\neach other",
                "Alpha",
                "Items",
            ],
            [[title, *_agreements(check)] for title, check in checks],
        )
    show(
        ["Order and length", "Orders agree", "Lean to first", "Lean to longer", "People's lean"],
        [[title, *_leans(check)] for title, check in checks],
    )
    rows = []
    for axis in figures.axes:
        rows.append([printable(axis.heading), "", "", "", ""])
        rows += map(_row, axis.figures)
    what = "Net preference" if figures.pairwise else "Figure"
    show([what, "People alone", "Combined", "Interval\nwidth", "Model's own"], rows)
    console.print(
        "\nCombined figures estimate people's, and the width is their interval's over that of "
        "people alone. The model's own must not be reported as people's.",
        soft_wrap=True,
    )


def _print_result(result: "JudgeResult", has_report: bool) -> None:
    print_figures(result.figures)
    if has_report:
        plain_console().print(f"Report: {result.report}", soft_wrap=True)


def _agreements(check: "Check") -> list[str]:
    cells = []
    for found in (check.with_people, check.among_people):
        alpha = coefficient(found.alpha.value) if found and found.alpha else "–"
        cells += [percent(found.observed.value), alpha, f"{found.items:,}"] if found else ["–"] * 3
    return cells


def _leans(check: "Check") -> list[str]:
    leans = check.first_lean, check.longer_judge, check.longer_people
    agree = percent(check.orders_agree.value) if check.orders_agree else "–"
    return [agree, *(points(lean.value) if lean else "–" for lean in leans)]


def _row(figure: "Figure") -> list[str]:
    people, combined = (_cell(e, figure.signed) for e in (figure.people, figure.combined))
    own = (points if figure.signed else percent)(figure.judge.value) if figure.judge else "–"
    if figure.judge_range:
        reach = (points_span if figure.signed else span)(figure.judge_range)
        own = f"{own}\nor {reach}" if figure.judge else reach
    if figure.basis:
        own += f"\n{figure.basis}"
    return [f"  {printable(figure.label)}", people, combined, figure.width.replace(" ", "\n"), own]


def _cell(estimate: "Estimate | None", signed: bool) -> str:
    if estimate is None:
        return "–"
    if signed:
        return f"{points(estimate.value)}\n({points_span(estimate.interval)})"
    return f"{percent(estimate.value)}\n({span(estimate.interval)})"
