"""What written answers are scored on. Each measure is a mean over questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from medschool.report.numbers import percent, span
from medschool.stats.intervals import wilson

Marks = Mapping[str, float]
"""One answer's value on each measure that applies to it."""


@dataclass(frozen=True)
class Figure:
    value: float
    interval: tuple[float, float]
    questions: int


@dataclass(frozen=True)
class Measure:
    title: str
    scale: Literal["right or wrong", "share", "faults"]
    """Faults are counted, and shown for 100 questions. Only there is lower better."""

    def highest(self, values: Sequence[float]) -> float:
        """The most that the interval allows an unseen question: of faults, one more than any."""
        return max(map(abs, values)) + 1 if self.scale == "faults" else 1

    def figure(self, values: Sequence[float]) -> Figure | None:
        if not values:
            return None
        if self.scale == "right or wrong":
            return Figure(sum(values) / len(values), wilson(sum(values), len(values)), len(values))
        from medschool.stats.resampling import mean_estimate  # imports NumPy

        estimate = mean_estimate(values, (0, self.highest(values)), seed=0)
        assert estimate
        return Figure(estimate.value, estimate.interval, len(values))

    def shown(self, value: float) -> str:
        return self._with_unit(percent(value))

    def shown_span(self, interval: tuple[float, float]) -> str:
        return self._with_unit(span(interval))

    def _with_unit(self, percentage: str) -> str:
        return percentage.removesuffix("%") if self.scale == "faults" else percentage


OF_STATEMENTS = {
    "comprehensiveness": Measure("Comprehensiveness", "share"),
    "hallucination": Measure("Hallucination, per 100 questions", "faults"),
    "comprehensiveness_answered": Measure("Comprehensiveness, answered only", "share"),
    "hallucination_answered": Measure("Hallucination, per 100 answered", "faults"),
}
OF_ERRORS = {
    "flag": Measure("Error flag accuracy", "right or wrong"),
    "sentence": Measure("Sentence accuracy", "right or wrong"),
    "correction": Measure("Correction, ROUGE-1 F", "share"),
    "located": Measure("Errors located", "right or wrong"),
    "passed": Measure("Sound texts passed", "right or wrong"),
}
OF_SHORT_ANSWERS = {
    "exact": Measure("Exact match", "right or wrong"),
    "recall": Measure("Recall of the key's words", "share"),
    "f1": Measure("F1 of words", "share"),
}
MEASURES = OF_STATEMENTS | OF_ERRORS | OF_SHORT_ANSWERS


def figures(measures: Mapping[str, Measure], marks: Sequence[Marks]) -> dict[str, Figure | None]:
    return {
        name: measure.figure([own[name] for own in marks if name in own])
        for name, measure in measures.items()
    }
