"""`medschool study results`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Annotated

from typer import Option

from medschool import study as jobs
from medschool.cli.options import Json, Seed, StudyFolder
from medschool.cli.output import plain_console, plain_table, run_job
from medschool.cli.study.judge import print_figures
from medschool.report.numbers import (
    coefficient,
    coefficient_span,
    counted,
    listed,
    p_value,
    percent,
    points,
    points_span,
)
from medschool.report.text import printable

if TYPE_CHECKING:
    from rich.table import Table

    from medschool.school.study.analysis.results import Results, Split
    from medschool.stats.resampling import Estimate

_SOURCES_ACROSS = 3  # what fits 80 columns


def results(
    study: StudyFolder,
    without: Annotated[
        list[str] | None,
        Option(
            metavar="RATER", help="Leave this rater out, to see what rests on them. Repeatable."
        ),
    ] = None,
    seed: Seed = 0,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="Where the pages and charts go. By default, STUDY/results."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Analyse a study's ratings: intervals, tests, agreement, charts and a methods paragraph.

    It works at any time, also while the study is served. While raters have work in hand, it gives
    the results so far and exits with 1.

    \b
    Examples:
      medschool study results study
      medschool study results study --without "Rater 3"
    """
    job = partial(jobs.results, study, without=without or (), seed=seed, out=out)
    run_job(job, _print_result, as_json, "study")


def _print_result(result: "Results", has_report: bool) -> None:
    console, done = plain_console(), result.completeness
    noun = "answer" if result.kind == "write" else "rating"
    console.print(printable(result.title), style="bold")
    console.print(
        f"{done.ratings:,} of {counted(done.ratings_planned, noun)} done, by "
        f"{counted(done.raters, 'rater')} on {counted(done.questions, 'question')}. "
        f"Skipped: {done.skips:,}. Corrected: {done.corrections:,}."
    )
    if result.without:
        console.print(f"Sensitivity analysis, without {listed([r.name for r in result.without])}.")
    if result.kind == "write" and done.ratings:
        console.print(
            "People write answers in this study, so there is nothing to analyse. `medschool study "
            "export` saves them as a file of answers for `study create` or `tune`."
        )
    for heading, table in (*_levels(result), *_pairs(result), *_agreement(result)):
        console.print()
        console.print(printable(heading), style="bold")
        console.print(table)
    console.print()
    if len(result.pairs) > result.main_pairs:
        console.print(f"The report has all {len(result.pairs)} pairs of sources.")
    if result.comparisons > 1:
        console.print(f"p is adjusted for {result.comparisons} comparisons; the intervals are not.")
    for caution in result.cautions:
        console.print(f"Caution: {printable(caution)}")
    for note in result.notes:
        console.print(f"Note: {printable(note)}")
    for judge in result.judges:
        console.print()
        print_figures(judge)
    if has_report:
        console.print(f"Report: {result.report}", soft_wrap=True)


def _levels(result: "Results") -> Iterator[tuple[str, "Table"]]:
    from medschool.school.study.measures import CRITERIA

    rows: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
    for axis in result.axes:
        if axis.sources:
            heading = "Criteria score, %" if axis.id == CRITERIA else "Share of ratings, %"
            rows[heading].append((axis.measure, [_share(s.estimate) for s in axis.sources]))
    for axis in result.scales:
        rows["Mean rating"].append((axis.title, [_decimal(s.mean) for s in axis.sources]))
    for heading, start in product(rows, range(0, len(result.sources), _SOURCES_ACROSS)):
        some = slice(start, start + _SOURCES_ACROSS)
        table = plain_table(
            ["", *(printable(source.name) for source in result.sources[some])],
            ([printable(label), *cells[some]] for label, cells in rows[heading]),
        )
        for column in table.columns[1:]:  # a long name wraps, as its end may tell it apart
            column.no_wrap, column.overflow, column.width = False, "fold", 19
        yield f"{heading} (95% interval)", table


def _share(estimate: "Estimate | None") -> str:
    if not estimate:
        return "–"
    low, high = estimate.interval
    return f"{100 * estimate.value:.1f} ({100 * low:.1f}–{100 * high:.1f})"


def _pairs(result: "Results") -> Iterator[tuple[str, "Table"]]:
    pairwise = result.kind == "pairwise"
    for (earlier, later), found in list(result.pairs.items())[: result.main_pairs]:
        rows = (
            [
                printable(axis.title if pairwise else axis.measure),
                *([_split(d.split)] if d.split else []),
                points(d.difference),
                points_span(d.interval),
                p_value(d.p_adjusted),
                d.verdict,
            ]
            for axis, d in found
        )
        heads = ["Won/tied/lost", "Net"] if pairwise else ["Points"]
        p = "Adj. p" if result.comparisons > 1 else "p"
        yield (
            f"{later} against {earlier}",
            plain_table(["", *heads, "95% interval", p, "Verdict"], rows),
        )
        if means := [[printable(axis.title), _decimal(d.mean)] for axis, d in found if d.mean]:
            heads = ["", "Difference (95% interval), not tested"]
            yield f"{later} against {earlier}, in mean rating", plain_table(heads, means)


def _split(split: "Split") -> str:
    return "/".join(f"{100 * share.value:.0f}" for share in vars(split).values()) + "%"


def _agreement(result: "Results") -> Iterator[tuple[str, "Table"]]:
    rows = [
        [
            printable(axis.title),
            percent(found.observed.value),
            *map(_decimal, (found.kappa, found.alpha)),
        ]
        for axis in result.axes
        if (found := axis.agreement)
    ]
    if rows:
        heads = ["", "Agree", "Randolph's kappa", "Nominal alpha"]
        yield "Agreement between raters", plain_table(heads, rows)


def _decimal(estimate: "Estimate | None") -> str:
    return (
        f"{coefficient(estimate.value)} ({coefficient_span(estimate.interval)})"
        if estimate
        else "–"
    )
