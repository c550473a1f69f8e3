"""The reliability score, and the counts behind it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from medschool.clinic.ehr.scoring.marking import Mark
from medschool.stats.intervals import wilson
from medschool.stats.resampling import mean_estimate

RANKING_PENALTY = 10


@dataclass(frozen=True)
class Tally:
    right: int
    wrong: int
    abstained: int

    @classmethod
    def of(cls, marks: Sequence[Mark]) -> Self:
        counts = Counter(mark.status for mark in marks)
        return cls(counts["right"], counts["wrong"], counts["abstained"])

    @property
    def total(self) -> int:
        return self.right + self.wrong + self.abstained


@dataclass(frozen=True)
class EvalResult:
    questions: int
    """Those that were scored."""
    answered: int
    correct: int
    """Of those answered."""
    rs: dict[str, float]
    """From 100 down, by the cost of a wrong answer: "0", "5", "10", and "N" for `questions`."""
    interval: tuple[float, float] | None
    """Of RS(10)."""
    always_abstaining: float | None
    answerable: Tally
    unanswerable: Tally
    sources: dict[str, Tally]
    """The answers of the memory, the model or the predictions."""
    unlike_published: list[str] | None
    """The ids whose gold result here is not `answer.json`'s. None without that file."""
    notes: list[str]
    incomplete: str | None
    folder: Path

    @classmethod
    def of(cls, marks: Sequence[Mark], seed: int, **known: Any) -> Self:
        answered = [mark for mark in marks if mark.status != "abstained"]
        unanswerable = Tally.of([mark for mark in marks if not mark.answerable])
        penalties = {"0": 0, "5": 5, "10": RANKING_PENALTY, "N": len(marks)} if marks else {}
        points = [100 * mark.points(RANKING_PENALTY) for mark in marks]
        estimate = mean_estimate(points, (-100 * RANKING_PENALTY, 100), seed=seed)
        return cls(
            questions=len(marks),
            answered=len(answered),
            correct=Tally.of(marks).right,
            rs={
                name: 100 * sum(mark.points(penalty) for mark in marks) / len(marks)
                for name, penalty in penalties.items()
            },
            interval=estimate.interval if estimate else None,
            always_abstaining=100 * unanswerable.total / len(marks) if marks else None,
            answerable=Tally.of([mark for mark in marks if mark.answerable]),
            unanswerable=unanswerable,
            sources={
                str(source): Tally.of([mark for mark in answered if mark.source == source])
                for source in sorted({mark.source for mark in answered}, key=str)
            },
            **known,
        )

    @property
    def correct_interval(self) -> tuple[float, float]:
        """Of the share of answers that were right."""
        return wilson(self.correct, self.answered)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"folder": str(self.folder)}


def score(points: float) -> str:
    return f"{points:z,.1f}".replace("-", "−")
