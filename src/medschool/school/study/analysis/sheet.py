"""`figures.csv`: each of people's figures as a row, for a paper's tables or one's own charts."""

from collections.abc import Iterator

from medschool.report.sheets import Cell
from medschool.school.study.analysis.results import AxisFigures, Results, Split
from medschool.school.study.measures import CRITERIA
from medschool.stats.resampling import Estimate

HEADER = (
    *("axis", "figure", "of", "source", "against"),
    *("value", "low", "high", "questions", "p", "p_adjusted"),
)
Row = list[Cell]


def figure_rows(results: Results) -> Iterator[Row]:
    for axis in results.axes:
        yield from ([axis.id, *row] for row in _axis(axis) if row)
    for tag, scores in results.tags.items():
        rows = (_row("tag_score", tag, score.estimate, score.source) for score in scores)
        yield from ([CRITERIA, *row] for row in rows if row)
    for band in results.by_length:
        reach = f"{band.low:g} to {band.high:g} times" if band.high else f"over {band.low:g} times"
        yield from (["", *row] for row in _split(band.split, f"longer answer, {reach}"))


def _axis(axis: AxisFigures) -> Iterator[Row]:
    for score in axis.sources:
        yield _row("headline", axis.measure, score.estimate, score.source)
        yield _row("mean", axis.title, score.mean, score.source)
        yield from (_row("option", id, share, score.source) for id, share in score.options.items())
    for d in axis.differences:
        estimate, pair = Estimate(d.difference, d.interval, d.questions), (d.later, d.earlier)
        yield from _split(d.split, "", *pair)
        yield _row("difference", axis.measure, estimate, *pair, tests=(d.p, d.p_adjusted))
        yield _row("difference_at_like_length", axis.measure, d.alike, *pair)
        yield _row("difference_of_means", axis.title, d.mean, *pair)
    for what, lean in (("longer answer", axis.longer), ("left answer", axis.left)):
        if lean:
            yield from _split(lean.split, what)
            yield _row("net", what, lean.net, tests=(lean.p, lean.p_adjusted))
    if agreement := axis.agreement:
        yield _row("observed_agreement", "", agreement.observed)
        yield _row("randolph_kappa", "", agreement.kappa)
        yield _row("krippendorff_alpha", "nominal", agreement.alpha)
        yield _row("krippendorff_alpha", "ordinal", axis.ordinal_alpha)


def _split(split: Split | None, of: str, *pair: str) -> Iterator[Row]:
    for name, share in vars(split).items() if split else ():
        yield _row(name, of, share, *pair)


def _row(
    figure: str,
    of: str,
    estimate: Estimate | None,
    source: str = "",
    against: str = "",
    *,
    tests: tuple[Cell, Cell] = (None, None),
) -> Row:
    if not estimate:
        return []
    return [figure, of, source, against, estimate.value, *estimate.interval, estimate.units, *tests]
