"""What `compare` returns."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

Verdict = Literal["better", "worse", "no evidence"]


@dataclass(frozen=True)
class Accuracy:
    correct: int
    accuracy: float
    interval: tuple[float, float]
    """Wilson, 95%."""


@dataclass(frozen=True)
class Cost:
    """Mean tokens a question. A prompt counts once a call, however many samples it has."""

    prompt: float
    generated: float
    total: float


@dataclass(frozen=True)
class RunScore(Accuracy):
    """A run's figures on the compared questions."""

    letter: str
    label: str
    model: str
    folder: Path
    unanswered: int
    """Replies with no clear choice, cut off or refused. They count as wrong."""
    tokens: Cost | None
    planned: int
    """All its multiple-choice questions, in common or not."""
    failed: int
    """This and `unasked` count common questions, which are left out for every run."""
    unasked: int
    seen: int
    """Compared questions that its model was tuned on."""

    @property
    def name(self) -> str:
        return f"{self.letter} ({self.label})"


@dataclass(frozen=True)
class Flip:
    dataset: str
    index: int
    """This and `dataset` are the first run's."""
    gained: bool
    """The later run is the one that has it right."""


@dataclass(frozen=True)
class Pair:
    earlier: int
    """This and `later` are places in `Comparison.runs`."""
    later: int
    difference: float
    """The later run's accuracy minus the earlier's."""
    interval: tuple[float, float]
    """Tango, 95%, not adjusted for the other pairs."""
    p: float
    """Exact two-sided McNemar."""
    p_adjusted: float
    """Holm, over all pairs. The verdict follows this."""
    gained: int
    lost: int
    cost_ratio: float | None
    """The later run's tokens over the earlier's."""
    verdict: Verdict
    sentence: str
    flipped: list[Flip] = field(repr=False)


@dataclass(frozen=True)
class DatasetRow:
    dataset: str
    """As the first run names it."""
    questions: int
    runs: list[Accuracy]


@dataclass(frozen=True)
class Comparison:
    questions: int
    """Those that every run has a result for. All figures are on these."""
    left_out: int
    """Common questions that some run failed on or has not asked."""
    runs: list[RunScore]
    pairs: list[Pair]
    datasets: list[DatasetRow]
    settings: dict[str, list[str]]
    """Those that differ, with each run's value as the report shows it."""
    incomplete: str | None
    """Why the figures are not final, or None if they are."""
    notes: list[str]
    folder: Path

    @property
    def complete(self) -> bool:
        return self.incomplete is None

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "questions": self.questions,
            "left_out": self.left_out,
            "runs": [asdict(run) | {"folder": str(run.folder)} for run in self.runs],
            "pairs": [
                vars(pair) | {"flipped": [vars(flip) for flip in pair.flipped]}
                for pair in self.pairs
            ],
            "datasets": [asdict(row) for row in self.datasets],
            "settings": self.settings,
            "complete": self.complete,
            "notes": self.notes,
            "folder": str(self.folder),
            "report": str(self.report),
        }
