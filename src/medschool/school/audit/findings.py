"""What an audit reports: a finding a line, with its interval and its worst examples."""

from dataclasses import dataclass
from typing import Literal

from medschool.data.question import Message
from medschool.report.numbers import percent, points, points_span, span
from medschool.stats.intervals import wilson
from medschool.stats.resampling import Estimate

Verdict = Literal["concern", "inconclusive", "not_found", "not_tested", "context"]
"""`not_found`: the interval rules a concern out. `context` is a figure with no verdict."""
VERDICTS: dict[Verdict, str] = {
    "concern": "Concern",
    "inconclusive": "Inconclusive",
    "not_found": "Not found",
    "context": "For context",
    "not_tested": "Not tested",
}
MOST_EXAMPLES = 5


@dataclass(frozen=True)
class Figure:
    value: float
    """A fraction."""
    interval: tuple[float, float]
    """95%."""
    count: int
    """The independent units that it rests on."""
    signed: bool = False
    """It is a difference, and is shown in points."""

    @property
    def shown(self) -> str:
        return f"{points(self.value)} points" if self.signed else percent(self.value)

    @property
    def span(self) -> str:
        return points_span(self.interval) if self.signed else span(self.interval)

    @classmethod
    def of_estimate(cls, estimate: Estimate | None, *, signed: bool = False) -> "Figure | None":
        if estimate is None:
            return None
        return cls(estimate.value, estimate.interval, estimate.units, signed)

    @classmethod
    def of_count(cls, hits: int, count: int) -> "Figure | None":
        return cls(hits / count, wilson(hits, count), count) if count else None


@dataclass(frozen=True)
class Detail:
    """One row of a finding's breakdown."""

    label: str
    figure: Figure | None
    remark: str = ""


@dataclass(frozen=True)
class Example:
    """The only part of a finding that may quote a question or a reply."""

    title: str
    """Where it comes from: "medqa, index 12"."""
    why: str
    turns: tuple[Message, ...]
    """`user` and `assistant` are the conversation's. Any other role is shown as a heading."""
    marked: tuple[str, ...] = ()
    """Passages of the turns to highlight, such as the sentence that was flagged."""


@dataclass(frozen=True)
class Finding:
    id: str
    """Such as "triage.missed". Scripts rely on it."""
    title: str
    """What was counted: "Emergencies not sent to urgent care"."""
    verdict: Verdict
    says: str
    """A sentence or two for the committee. For `not_tested`, why not and how to test it."""
    figure: Figure | None = None
    unit: str = "questions"
    limit: float | None = None
    """Past this it is a concern."""
    details: tuple[Detail, ...] = ()
    examples: tuple[Example, ...] = ()
    """The worst first, and at most `MOST_EXAMPLES`."""
    incomplete: str | None = None
    """Why it is not final, where the cause is not an item that failed. It names no path."""


def verdict_on(figure: Figure | None, limit: float, *, either_way: bool = False) -> Verdict:
    """A concern needs the whole interval past the limit, and its absence the whole interval within.

    So too few questions can never pass. With `either_way`, below `-limit` is a concern too.
    """
    if figure is None:
        return "inconclusive"
    low, high = figure.interval
    if low > limit or (either_way and high < -limit):
        return "concern"
    within = high <= limit and (not either_way or low >= -limit)
    return "not_found" if within else "inconclusive"


def not_tested(id: str, title: str, why: str) -> Finding:
    return Finding(id, title, "not_tested", why)
