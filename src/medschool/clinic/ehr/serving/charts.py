"""A series, laid out in hundredths of its chart, so that the page can draw it at any width.

Matplotlib's SVG has inline styles, which the pages' content policy forbids.
"""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from medschool.clinic.ehr.serving.series import Grain, Series
from medschool.clinic.ehr.showing import cell_text
from medschool.report.numbers import counted

_MOST_COLUMNS = 250
_MOST_TICKS = 4
_EPOCH = datetime(1, 1, 1)
_SECONDS_A_DAY = 86_400
_ROUND_STEPS = {
    "year": (1, 2, 5, 10, 20, 50, 100, 500, 5000),
    "month": (1, 2, 3, 6),
    "day": (1, 2, 7, 14),
    "moment": (1, 5, 15, 60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200),
}
_LABELS = {"year": "%Y", "month": "%Y-%m", "day": "%Y-%m-%d", "moment": "%Y-%m-%d %H:%M:%S"}


class Mark(NamedTuple):
    name: str
    value: str
    place: float
    """Along the time axis."""
    start: float
    end: float
    """From the lowest value on the axis. A bar starts at zero."""


class Chart(NamedTuple):
    kind: Literal["bars", "columns", "points"]
    title: str
    marks: Sequence[Mark]
    ticks: Sequence[tuple[float, str]] = ()
    times: Sequence[tuple[float, list[str]]] = ()
    width: float = 0
    """Of a column."""
    notes: Sequence[str] = ()


def chart_of(series: Series) -> Chart:
    title = f"{series.measure} by {series.label}"
    values = [value for value in series.values if value is not None]
    if not series.times:
        marks = _marks(series, [0] * len(series.names), min(0, *values), max(0, *values))
        return Chart("bars", title, marks)
    # Time is to scale, and no line is drawn, as nothing is known between two rows.
    places = [_count(time, series.grain) for time in series.times]
    periods = max(places) - min(places) + 1
    columns = series.summary and series.grain != "moment" and periods <= _MOST_COLUMNS
    margin = 0.5 if columns else 0.04 * (periods - 1)
    first, length = min(places) - margin, (periods - 1 + 2 * margin) or 1
    ticks = _round_values([0, *values] if series.summary else values)
    low, high = ticks[0], ticks[-1]
    marks = _marks(series, [100 * (place - first) / length for place in places], low, high)
    notes = []
    if columns and periods > len(places):
        notes.append("The gaps are periods for which the answer has no row.")
    if missing := len(places) - len(values):
        notes.append(f"Not drawn: {counted(missing, 'row')} with no value.")
    if low > 0:
        notes.append("The axis does not start at zero.")
    return Chart(
        "columns" if columns else "points",
        title,
        [mark for mark, value in zip(marks, series.values, strict=True) if value is not None],
        [(100 * (tick - low) / (high - low), cell_text(tick)) for tick in ticks],
        [
            (100 * (_count(time, series.grain) - first) / length, label.split())
            for time, label in _round_times(min(series.times), max(series.times), series.grain)
        ],
        min(80 / periods, 14),
        notes,
    )


def _marks(series: Series, places: Sequence[float], low: float, high: float) -> list[Mark]:
    def at(value: float) -> float:
        return round(100 * (value - low) / (high - low or 1), 3)

    return [
        Mark(name, cell_text(value), round(place, 3), at(0), at(value or 0))
        for name, value, place in zip(series.names, series.values, places, strict=True)
    ]


def _round_values(values: Sequence[float]) -> list[float]:
    low, high = min(values), max(values)
    if high - low <= 1e-9 * max(abs(high), 1e-9):
        low, high = min(0, low), max(0, high) or 1
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * n for n in (1, 2, 5, 10) if power * n * 5 >= high - low)
    step = max(step, 1) if all(isinstance(value, int) for value in values) else step
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _count(time: datetime, grain: str) -> float:
    """Of such periods since the year 0 or 1."""
    if grain in ("year", "month"):
        return time.year if grain == "year" else 12 * time.year + time.month - 1
    return (time - _EPOCH).total_seconds() / (_SECONDS_A_DAY if grain == "day" else 1)


def _time(count: int, grain: str) -> datetime:
    if grain in ("year", "month"):
        return (
            datetime(count, 1, 1) if grain == "year" else datetime(count // 12, count % 12 + 1, 1)
        )
    return _EPOCH + timedelta(seconds=count * (_SECONDS_A_DAY if grain == "day" else 1))


def _round_times(first: datetime, last: datetime, finest: Grain) -> list[tuple[datetime, str]]:
    """The finest round times of which only a few lie between the two."""
    grains = list(_ROUND_STEPS)
    for grain in reversed(grains[: grains.index(finest) + 1]):
        start, end = math.ceil(_count(first, grain)), math.floor(_count(last, grain))
        start += _time(start, grain) < first
        for step in _ROUND_STEPS[grain]:
            if len(counts := range(start + -start % step, end + 1, step)) <= _MOST_TICKS:
                label = _LABELS[grain].removesuffix(":%S" if step >= 60 else "")
                times = [_time(count, grain) for count in counts]
                if len(times) < 2:
                    times, label = [first, last], _LABELS[finest]
                return [(time, f"{time:{label}}") for time in times]
    return []
