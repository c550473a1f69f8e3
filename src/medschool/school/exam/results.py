"""What `exam` returns."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from medschool.school.exam.plan import Part
from medschool.school.exam.rows import FAILURES, AnswerRow, Rows
from medschool.school.exam.scores import DatasetScore, DetailedScore, Marked

# Below this, the model would rather have written something else than any of the options.
_LOW_OPTION_PROBABILITY = 0.05


@dataclass
class Tokens:
    requested: int = 0
    """What the prompts would cost with nothing shared."""
    computed: int = 0
    generated: int = 0


@dataclass
class Seconds:
    load: float = 0.0
    """Reading the data, importing libraries and loading the model."""
    run: float = 0.0


@dataclass(frozen=True)
class ExamResult:
    model: str
    results: list[DatasetScore]
    overall: DetailedScore
    """All questions together, so each dataset weighs by its size."""
    incomplete: str | None
    """Why the figures are not final, or None if they are."""
    reading_notes: list[str]
    """On how the files were read. They name files and columns."""
    misfits: list[str]
    """On datasets whose prompt may not suit the model."""
    folder: Path
    tokens: Tokens
    """This and `seconds` cover this call only, not the earlier ones that it resumed."""
    seconds: Seconds
    answers: list[AnswerRow] = field(repr=False)

    @property
    def notes(self) -> list[str]:
        return [*self.reading_notes, *self.misfits]

    @property
    def complete(self) -> bool:
        return self.incomplete is None

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "model": self.model,
            "results": [{"dataset": score.dataset, **asdict(score)} for score in self.results],
            "overall": asdict(self.overall) if self.overall.questions else None,
            "complete": self.complete,
            "notes": self.notes,
            "folder": str(self.folder),
            "report": str(self.report),
            "tokens": asdict(self.tokens),
            "seconds": asdict(self.seconds),
        }


def marked_questions(part: Part, rows: Rows) -> Marked:
    """The part's questions that have a row, in the file's order."""
    found = ((index, rows.get((part.dataset.name, index))) for index in part.indexes)
    return [(part.dataset.questions[index], row) for index, row in found if row]


def why_incomplete(planned: int, rows: Sequence[AnswerRow]) -> str | None:
    reasons = []
    if len(rows) < planned:
        reasons.append(
            f"Only {len(rows):,} of {planned:,} questions were asked. Run it again to continue."
        )
    for status, what in zip(FAILURES, ("did not fit the context window", "failed"), strict=True):
        if failed := [row for row in rows if row.status == status]:
            first = failed[0]
            reasons.append(
                f"{len(failed):,} of {planned:,} questions {what} and count as wrong. "
                f"The first is {first.dataset}, index {first.index}: {first.message}"
            )
    return " ".join(reasons) or None


def misfit_note(name: str, marked: Marked) -> str | None:
    totals = [sum(map(math.exp, row.logprobs.values())) for _, row in marked if row.logprobs]
    if not totals or median(totals) >= _LOW_OPTION_PROBABILITY:
        return None
    return (
        f"On {name} the model typically gave only {median(totals):.1%} of its probability to the "
        "possible answers. The prompt may not suit it; a few exemplars (--shots) usually help."
    )
