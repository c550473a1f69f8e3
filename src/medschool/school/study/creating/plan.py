"""What `create` returns: the study's size, each rater's share, and what it can detect."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from medschool.school.study.creating.tells import SourceFigures
from medschool.school.study.rubric import Kind
from medschool.stats.power import Detectable


@dataclass(frozen=True)
class Workload:
    name: str
    items: int
    choices: int
    """Over all their items."""


@dataclass(frozen=True, repr=False)
class Plan:
    folder: Path | None
    """None after a dry run."""
    title: str
    rubric: str
    kind: Kind
    axes: int
    criteria: int
    """Over all questions."""
    questions: int
    rated_questions: int
    """Those that people get. A judge gets all."""
    items: int
    rated_items: int
    per_item: int
    sources: tuple[SourceFigures, ...]
    raters: tuple[Workload, ...]
    left_out: dict[str, int]
    """Questions, by the reason."""
    detectable: Detectable | None
    """Between two sources, on one axis that was chosen in advance. None where there are no two."""
    comparisons: int
    """Every axis, for every two sources. The report's verdicts allow for them all."""
    detectable_among_all: Detectable | None
    margin: float | None
    """With one source: half the width of a share's 95% interval, at most."""
    notes: tuple[str, ...]
    """These are stored in the study, and are in its report."""
    advice: tuple[str, ...]
    """These may name files and people, and are not stored."""

    @property
    def ratings(self) -> int:
        return sum(rater.items for rater in self.raters)

    @property
    def incomplete(self) -> None:
        """A study is made whole, or not at all."""

    def to_dict(self) -> dict[str, Any]:
        folder = self.folder and str(self.folder)
        return asdict(self) | {"folder": folder, "ratings": self.ratings}

    def __repr__(self) -> str:
        where = f"in {self.folder}" if self.folder else "not saved"
        return (
            f"<Plan: {self.questions:,} questions, {self.items:,} items, {self.ratings:,} ratings "
            f"by {len(self.raters):,} raters, {where}>"
        )
