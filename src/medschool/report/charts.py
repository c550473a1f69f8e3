"""Charts as inline SVG. They are drawn on bare figures, so a notebook's pyplot is not touched."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import isfinite, log
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from medschool.stats.confidence import Calibration, Deferral

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Stand-ins for the stylesheet's colours, so that charts follow light and dark.
_ACCENT, _MUTED, _RULE = "#000001", "#000002", "#000003"
_COLOURS = {_ACCENT: "var(--accent)", _MUTED: "var(--muted)", _RULE: "var(--rule)"}
_STRETCHES = 300
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "medschool",
    "font.size": 10,
    "text.color": _MUTED,
    "axes.labelcolor": _MUTED,
    "axes.edgecolor": _RULE,
    "axes.grid": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": _RULE,
    "grid.linewidth": 0.6,
    "xtick.color": _MUTED,
    "ytick.color": _MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 7,
    "ytick.major.pad": 6,
    "legend.frameon": False,
}


def calibration_chart(calibration: Calibration) -> Markup:
    bins = calibration.bins
    confidence = [b.confidence for b in bins]
    largest = max(b.count for b in bins)
    with _axes("Model's confidence", "Share correct") as axes:
        axes.plot([0, 1], [0, 1], "--", color=_MUTED, linewidth=1, label="Perfect calibration")
        low, high = zip(*(b.interval for b in bins), strict=True)
        axes.vlines(confidence, low, high, color=_ACCENT, alpha=0.45)
        sizes = [12 + 110 * b.count / largest for b in bins]
        accuracy = [b.accuracy for b in bins]
        axes.scatter(
            confidence, accuracy, sizes, _ACCENT, clip_on=False, zorder=3, label="This model"
        )
        return _svg(axes)


def deferral_chart(points: Sequence[Deferral], chance: float) -> Markup:
    deferred = [point.deferred for point in points]
    with _axes("Least confident answers set aside", "Share correct among the rest") as axes:
        axes.axhline(chance, linestyle="--", color=_MUTED, linewidth=1, label="Guessing")
        low, high = zip(*(point.interval for point in points), strict=True)
        axes.fill_between(deferred, low, high, color=_ACCENT, alpha=0.15, linewidth=0)
        accuracy = [point.accuracy for point in points]
        axes.plot(deferred, accuracy, ".-", color=_ACCENT, clip_on=False, label="This model")
        return _svg(axes)


class CostPoint(NamedTuple):
    letter: str
    tokens: float
    accuracy: float
    interval: tuple[float, float]


def cost_chart(points: Sequence[CostPoint]) -> Markup:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

    _, tokens, accuracy, intervals = zip(*points, strict=True)
    low, high = zip(*intervals, strict=True)
    left, right = min(tokens) / 2, max(tokens) * 2.5
    bottom, top = max(min(low) - 0.02, 0), min(max(high) + 0.02, 1)
    with _axes("Tokens a question (log scale)", "Accuracy") as axes:
        axes.set(xscale="log", xlim=(left, right), ylim=(bottom, top))
        steps = (1, 2, 5) if right / left < 30 else (1, 3) if right / left < 300 else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=steps))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=int(top - bottom < 0.06)))
        axes.vlines(tokens, low, high, color=_ACCENT, alpha=0.45)
        axes.scatter(
            tokens, accuracy, 30, _ACCENT, clip_on=False, zorder=3, label="A run, with 95% interval"
        )
        # Runs that would print over each other share one label.
        labels: dict[CostPoint, list[str]] = {}
        for point in points:
            near = (
                other
                for other in labels
                if abs(log(point.tokens / other.tokens)) < 0.04 * log(right / left)
                and abs(point.accuracy - other.accuracy) < 0.04 * (top - bottom)
            )
            labels.setdefault(next(near, point), []).append(point.letter)
        for point, letters in labels.items():
            place = (point.tokens, point.accuracy)
            axes.annotate(
                ", ".join(letters), place, (5, 4), textcoords="offset points", weight="bold"
            )
        return _svg(axes)


Curve = Sequence[tuple[int, float]]
"""Steps with their losses. Those that are not numbers are left out of a chart."""


def training_chart(curve: Curve) -> Markup:
    import numpy as np

    steps, losses = np.array(_finite(curve)).reshape(-1, 2).T
    # A centred mean, as a running one would lag behind the fall. It is narrower at the start,
    # where the fall is steepest.
    reach, places = len(steps) // 20, np.arange(len(steps))
    reaches = np.minimum(reach, places)
    low, high = places - reaches, (places + reaches + 1).clip(max=len(steps))
    sums = np.concatenate([[0], losses.cumsum()])
    smooth = (sums[high] - sums[low]) / (high - low)
    # A long run is drawn by the extremes of each stretch, so that the page stays small and no
    # spike is lost.
    stretches = np.array_split(places, min(len(steps), _STRETCHES)) if len(steps) else []
    drawn = sorted({s[pick(losses[s])] for s in stretches for pick in (np.argmin, np.argmax)})
    with _loss_axes("Training loss", curve) as axes:
        if reach:
            raw = steps[drawn], losses[drawn]
            axes.plot(*raw, color=_ACCENT, alpha=0.25, linewidth=0.8, label="Each step")
        line, label = ("-", "Smoothed") if reach else (".-", "Each step")
        axes.plot(steps[drawn], smooth[drawn], line, color=_ACCENT, label=label)
        return _svg(axes)


def held_out_chart(curve: Curve, before: float | None, kept_step: int | None) -> Markup:
    points = _finite(curve)
    with _loss_axes("Held-out loss", curve) as axes:
        if before is not None and isfinite(before):
            axes.axhline(before, linestyle="--", color=_MUTED, linewidth=1, label="Before")
        steps, losses = [step for step, _ in points], [loss for _, loss in points]
        axes.plot(steps, losses, ".-" if len(points) < 60 else "-", color=_ACCENT, label="Tuned")
        if kept := [point for point in points if point[0] == kept_step]:
            axes.plot(*kept[0], "o", color=_ACCENT, fillstyle="none", markersize=11, label="Kept")
        return _svg(axes, columns=3)


def _finite(curve: Curve) -> Curve:
    return [(step, loss) for step, loss in curve if isfinite(loss)]


@contextmanager
def _loss_axes(up: str, curve: Curve) -> Iterator["Axes"]:
    from matplotlib.ticker import MaxNLocator

    last = max([1, *(step for step, _ in curve)])
    with _axes("Step", up) as axes:
        axes.set(xlim=(-0.04 * last, 1.04 * last), autoscaley_on=True, ymargin=0.08)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter("{x:.5g}")
        yield axes


@contextmanager
def _axes(across: str, up: str) -> Iterator["Axes"]:
    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    with style.context(["default", _STYLE]):
        axes = Figure(figsize=(4.6, 3.8)).add_axes((0.16, 0.14, 0.78, 0.75))
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=across, ylabel=up, axisbelow=True)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        yield axes


def _svg(axes: "Axes", columns: int = 2) -> Markup:
    axes.legend(loc="lower left", bbox_to_anchor=(-0.02, 1), ncols=columns)
    file = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure: Any = axes.figure
    figure.savefig(file, format="svg", transparent=True, metadata=no_metadata)
    svg = file.getvalue()
    for stand_in, colour in _COLOURS.items():
        svg = svg.replace(stand_in, colour)
    return Markup(svg[svg.index("<svg") :])  # it holds no text but ours
