"""Charts as inline SVG. They are drawn on bare figures, so a notebook's pyplot is not touched."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from medschool.stats.confidence import Calibration, Deferral

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Stand-ins for the stylesheet's colours, so that charts follow light and dark.
_ACCENT, _MUTED, _RULE = "#000001", "#000002", "#000003"
_COLOURS = {_ACCENT: "var(--accent)", _MUTED: "var(--muted)", _RULE: "var(--rule)"}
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


def _svg(axes: "Axes") -> Markup:
    axes.legend(loc="lower left", bbox_to_anchor=(-0.02, 1), ncols=2)
    file = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure: Any = axes.figure
    figure.savefig(file, format="svg", transparent=True, metadata=no_metadata)
    svg = file.getvalue()
    for stand_in, colour in _COLOURS.items():
        svg = svg.replace(stand_in, colour)
    return Markup(svg[svg.index("<svg") :])  # it holds no text but this module's
