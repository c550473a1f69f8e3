"""`medschool study agreement`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import medschool
from medschool.cli.options import Json, Seed
from medschool.cli.output import plain_console, plain_table, run_job
from medschool.report.numbers import percent, span
from medschool.report.text import printable

if TYPE_CHECKING:
    from medschool.school.study.agreeing.results import Figures, Interval, RaterAgreement


def agreement(
    file: Annotated[str, Argument(help="A table with a row for each rating.")],
    item: Annotated[
        list[str], Option(metavar="COL", help="What was rated. Repeat it if several columns say.")
    ],
    rating: Annotated[
        list[str], Option(metavar="COL", help="The rating. Repeat it for several axes.")
    ],
    rater: Annotated[str | None, Option(metavar="COL", help="Who rated it.")] = None,
    wide: Annotated[
        bool, Option("--wide", help="A row is an item, and each --rating column is one rater's.")
    ] = False,
    by: Annotated[
        str | None, Option(metavar="COL", help="Figures for each of its values, such as each axis.")
    ] = None,
    question: Annotated[
        str | None,
        Option(metavar="COL", help="Items that share its value are resampled together."),
    ] = None,
    categories: Annotated[
        str | None,
        Option(metavar="A,B,…|N", help="All that were on offer. By default, those that were used."),
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Also stands for no rating. Repeatable.")
    ] = None,
    ordinal: Annotated[
        bool, Option("--ordinal", help="The categories are a scale: add ordinal alpha.")
    ] = False,
    as_typed: Annotated[
        bool, Option("--as-typed", help="Keep apart what differs in case, zeros or a list's order.")
    ] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure how far raters agree, in any file of ratings.

    Gives Randolph's kappa and Krippendorff's alpha, with 95% intervals.

    \b
    Examples:
      medschool study agreement ratings.csv --item case --rater doctor --rating harm
      medschool study agreement sheet.xlsx --item case --wide --rating first --rating second
    """
    job = partial(
        medschool.study.agreement,
        file,
        item=item,
        rater=rater,
        rating=rating,
        wide=wide,
        by=by,
        question=question,
        categories=categories,
        missing=missing or (),
        ordinal=ordinal,
        as_typed=as_typed,
        seed=seed,
    )
    run_job(job, _print_result, as_json)


def _print_result(result: "RaterAgreement", _: bool) -> None:
    console = plain_console()
    for note in result.notes:
        console.print(f"Note: {note}")
    for number, figures in enumerate(result.results):
        if number:
            console.print()
        title = ", ".join(filter(None, [figures.column, figures.group])) or "All raters"
        console.print(
            f"{printable(title)}: {figures.ratings:,} ratings of {figures.items:,} items by "
            f"{figures.raters:,} raters",
            style="bold",
        )
        if rows := list(_rows(figures)):
            console.print(plain_table(["Figure", "Value", "95% interval"], rows))
        for line in _remarks(figures):
            console.print(line)


def _rows(figures: "Figures") -> Iterator[list[str]]:
    if figures.observed_agreement is not None and (interval := figures.observed_agreement_interval):
        yield ["Pairs that agree", percent(figures.observed_agreement), span(interval)]
    kappa = f"Randolph's kappa, k = {figures.categories:,}"
    yield from _row(kappa, figures.randolph_kappa, figures.randolph_kappa_interval)
    nominal = figures.krippendorff_alpha, figures.krippendorff_alpha_interval
    yield from _row("Krippendorff's alpha, nominal", *nominal)
    ordinal = figures.ordinal_alpha, figures.ordinal_alpha_interval
    yield from _row("Krippendorff's alpha, ordinal", *ordinal)


def _row(name: str, value: float | None, interval: "Interval | None") -> Iterator[list[str]]:
    if value is not None and interval:
        shown, low, high = (f"{number:z.3f}".replace("-", "−") for number in (value, *interval))
        yield [name, shown, f"{low} to {high}"]


def _remarks(figures: "Figures") -> Iterator[str]:
    if counts := figures.category_counts:
        listed = "; ".join(f"{printable(name)} ({count:,})" for name, count in counts.items())
        yield f"Categories: {listed}."
    if figures.randolph_kappa is not None and not figures.categories_stated:
        yield "k counts the categories used. If more were on offer, give --categories."
    left_out = {
        "cells without a rating": figures.left_out.missing,
        "repeats of a rating": figures.left_out.repeats,
        "items with only one rating": figures.left_out.single,
        "items with none": figures.left_out.unrated,
    }
    if parts := [f"{what} ({count:,})" for what, count in left_out.items() if count]:
        yield f"Left out: {'; '.join(parts)}."
    yield from dict.fromkeys(figures.undefined.values())
    yield from (f"Note: {note}" for note in figures.notes)
