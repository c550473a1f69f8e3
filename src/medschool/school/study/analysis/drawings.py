"""A study's charts, after those of the Med-PaLM papers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from medschool.report.bars import BAD, GOOD, NEITHER, UNORDERED, Bar, Key, Panel, shades
from medschool.report.numbers import counted, percent, span
from medschool.school.study.analysis.results import AxisFigures, Results, Score, Split
from medschool.school.study.measures import CRITERIA
from medschool.school.study.rubric import Axis, Option

_INTERVALS = "Lines are 95% intervals over questions."


class Chart(NamedTuple):
    section: str
    """Where the report shows it, or "" if it is only a file."""
    rows: list[list[Panel]]
    caption: str


def charts(results: Results, axes: Sequence[Axis]) -> dict[str, Chart]:
    """By file name, which holds nothing of a user's but an axis's id."""
    if not results.axes:
        return {}
    drawn = _pairs(results) if results.kind == "pairwise" else _singles(results, axes)
    done = results.completeness
    # A file travels without the report, so it carries its own warnings.
    basis = (
        f" {counted(done.ratings, 'rating')} by {counted(done.raters, 'rater')} on "
        f"{counted(done.questions, 'question')}."
        + (f" Without {counted(len(results.without), 'rater')}." if results.without else "")
        + ("" if results.complete else " The study is unfinished.")
    )
    return {
        f"{name}.svg": chart._replace(caption=chart.caption + basis)
        for name, chart in (*drawn, *_lengths(results))
    }


def tone(axis: Axis, option: Option) -> Literal["good", "poor", "neither"]:
    """The headline decides for the options that it counts, and merit for the others."""
    if option.id in axis.counted and axis.wanted is not None:
        return "good" if axis.wanted else "poor"
    if option.merit is None or option.merit == 0.5:
        return "neither"
    return "good" if option.merit > 0.5 else "poor"


def _singles(results: Results, axes: Sequence[Axis]) -> Iterator[tuple[str, Chart]]:
    panels = {axis.id: _axis(axis, results.axis(axis.id)) for axis in axes}
    opposites = _opposites(axes)
    paired = {id for pair in opposites for id in pair}
    alone = [panel for id, panel in panels.items() if id not in paired]
    for id, panel in panels.items():
        yield f"axis-{id}", Chart("", [[panel]], _INTERVALS)
    if alone:
        rows = [alone[start : start + 2] for start in range(0, len(alone), 2)]
        yield "axes", Chart("axes", rows, _INTERVALS)
    if opposites:
        rows = [[panels[id] for id in pair] for pair in opposites]
        yield "right-and-wrong", Chart("opposites", rows, _INTERVALS)
    for figures in results.axes:
        if figures.id == CRITERIA:
            yield CRITERIA, Chart(CRITERIA, [[_criteria(figures)]], _INTERVALS)


def _criteria(figures: AxisFigures) -> Panel:
    bars = [
        _scored(score, [score.estimate.value, 1 - score.estimate.value] if score.estimate else [])
        for score in figures.sources
    ]
    keys = [Key("Earned", GOOD[0]), Key("Not earned", NEITHER[0])]
    return Panel(figures.measure, "Share of the points on offer", keys, bars)


def _opposites(axes: Sequence[Axis]) -> list[list[str]]:
    """What is wanted goes on the left."""
    wanted = {axis.id: axis.wanted for axis in axes}
    return [
        sorted([axis.id, axis.beside], key=lambda id: not wanted[id])
        for axis in axes
        if axis.beside
    ]


def _axis(axis: Axis, figures: AxisFigures) -> Panel:
    colours = _colours(axis)
    keys = [Key(option.label, colour) for option, colour in colours.items()]
    bars = [
        _scored(score, [score.options[option.id].value for option in colours if score.options])
        for score in figures.sources
    ]
    return Panel(axis.title, axis.headline, keys, bars)


def _colours(axis: Axis) -> Mapping[Option, str]:
    """In the bar's order. The counted options come first, so that their share has an edge."""
    if all(option.merit is None for option in axis.options):
        ordered = sorted(axis.options, key=lambda option: option.id not in axis.counted)
        return dict(zip(ordered, UNORDERED, strict=False))
    ranked = sorted(axis.options, key=lambda option: 0.5 if option.merit is None else option.merit)
    bad, neither, good = (
        [option for option in ranked if tone(axis, option) == kind]
        for kind in ("poor", "neither", "good")
    )
    colours: dict[Option, str] = {}
    for options, ends in ((good[::-1], GOOD), (bad, BAD), (neither, NEITHER)):
        colours |= dict(zip(options, shades(ends, len(options)), strict=True))
    scale = [*bad, *neither, *good]
    ordered = sorted(scale[::-1] if axis.wanted else scale, key=lambda o: o.id not in axis.counted)
    return {option: colours[option] for option in ordered}


def _scored(score: Score, shares: Sequence[float]) -> Bar:
    if not (estimate := score.estimate):
        return Bar(score.source, "" if shares else "not rated", shares)
    figure = f"{percent(estimate.value)} ({span(estimate.interval)})"
    return Bar(score.source, figure, shares, [estimate.interval])


def _pairs(results: Results) -> Iterator[tuple[str, Chart]]:
    numbers = {source.name: number for number, source in enumerate(results.sources)}
    for (earlier, later), rows in results.pairs.items():
        panel = Panel(
            f"{later} against {earlier}",
            "Which answer was the better, on each axis",
            _keys(f"{later} preferred", "Tied", f"{earlier} preferred"),
            [_split(axis.title, difference.split) for axis, difference in rows],
        )
        name = f"preference-{numbers[later]}-against-{numbers[earlier]}"
        yield name, Chart("pairs", [[panel]], _INTERVALS)


def _lengths(results: Results) -> Iterator[tuple[str, Chart]]:
    if not results.by_length:
        return
    keys = _keys("Longer preferred", "Tied", "Shorter preferred")
    if results.kind == "single":
        keys = _keys("Longer rated better", "The same", "Shorter rated better")
    bars = [_split(axis.title, axis.longer.split) for axis in results.axes if axis.longer]
    panel = Panel("Longer against shorter answer", "On each axis", keys, bars)
    yield "length-by-axis", Chart("length", [[panel]], _INTERVALS)
    bars = []
    for band in results.by_length:
        reach = f"{band.low:g} to {band.high:g}×" if band.high else f"Over {band.low:g}×"
        count = f" ({counted(band.split.tied.units, 'question')})" if band.split else ""
        bars.append(_split(reach + count, band.split))
    panel = Panel("By how many times longer it is", "Mean over the axes", keys, bars)
    yield "length-by-ratio", Chart("length", [[panel]], _INTERVALS)


def _keys(*labels: str) -> list[Key]:
    return list(map(Key, labels, (GOOD[0], NEITHER[0], BAD[0])))


def _split(label: str, split: Split | None) -> Bar:
    if not split:
        return Bar(label, "no questions")
    shares = [split.preferred.value, split.tied.value, split.not_preferred.value]
    low, high = split.not_preferred.interval
    figure = " · ".join(percent(share, 0) for share in shares)
    return Bar(label, figure, shares, [split.preferred.interval, (1 - high, 1 - low)])
