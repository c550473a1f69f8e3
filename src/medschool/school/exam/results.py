"""What `exam` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from medschool.models.opening import Tokens
from medschool.school.exam.libraries import LibraryUse
from medschool.school.exam.picturing import ByPicture
from medschool.school.exam.plan import Part
from medschool.school.exam.proofreading.scores import CORRECTION_CAUTION, ErrorDetection
from medschool.school.exam.rows import FAILURES, AnswerRow, Rows
from medschool.school.exam.scores import DatasetScore, DetailedScore, Marked
from medschool.school.exam.seen import Seen
from medschool.school.exam.short_answers import SHORT_ANSWER_CAUTION, ShortAnswers
from medschool.school.exam.statements.judgements import Judge
from medschool.school.exam.statements.scores import JUDGE_CAUTION
from medschool.school.exam.writing import LongAnswers, ReplyFigures


@dataclass
class Seconds:
    load: float = 0.0
    """Reading the data, importing libraries and loading the model."""
    run: float = 0.0


@dataclass(frozen=True)
class ExamResult:
    model: str
    strategy: str
    results: list[DatasetScore]
    """For each dataset with options."""
    overall: DetailedScore
    """All questions together, so each dataset weighs by its size."""
    long_answers: list[LongAnswers]
    judge: Judge | None
    """What judged long answers against their statements, if anything did."""
    error_detection: list[ErrorDetection]
    short_answers: list[ShortAnswers]
    pictures: dict[str, ByPicture]
    """For each dataset that has any."""
    library: LibraryUse | None
    replies: ReplyFigures | None
    """None if the model wrote nothing."""
    incomplete: str | None
    """Why the figures are not final, or None if they are."""
    seen: Seen
    """The questions that the model was tuned on."""
    reading_notes: list[str]
    """On how the files were read. They name files and columns."""
    cautions: list[str]
    """On what the answers showed, such as an option that was not honoured."""
    folder: Path
    tokens: Tokens
    """This and `seconds` cover this call only, not the earlier ones that it resumed."""
    seconds: Seconds
    answers: list[AnswerRow] = field(repr=False)

    @property
    def notes(self) -> list[str]:
        return [*self.reading_notes, *self.cautions]

    @property
    def complete(self) -> bool:
        return self.incomplete is None

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        unscored = dict.fromkeys(("correct", "accuracy", "interval"))
        results = [
            *({"dataset": score.dataset, **asdict(score)} for score in self.results),
            *map(_with_flag_accuracy, self.error_detection),
            *map(_with_exact_match, self.short_answers),
            *(asdict(written) | unscored for written in self.long_answers),
        ]
        for row in results:
            if found := self.pictures.get(str(row["dataset"])):
                row["pictures"] = asdict(found)
        return {
            "model": self.model,
            "strategy": self.strategy,
            "results": [
                row | {"seen": len(self.seen.indexes.get(str(row["dataset"]), ()))}
                for row in results
            ],
            "judge": self.judge.model_dump() | {"caution": JUDGE_CAUTION} if self.judge else None,
            "seen": self.seen.to_dict(),
            "library": asdict(self.library) if self.library else None,
            "replies": asdict(self.replies) if self.replies else None,
            "overall": asdict(self.overall) if self.overall.questions else None,
            "complete": self.complete,
            "notes": self.notes,
            "folder": str(self.folder),
            "report": str(self.report),
            "tokens": asdict(self.tokens),
            "seconds": asdict(self.seconds),
        }


def _with_flag_accuracy(found: ErrorDetection) -> dict[str, Any]:
    row = asdict(found)
    flag = row["scores"]["flag"]
    return row | {
        "accuracy": flag["value"],
        "interval": flag["interval"],
        "caution": CORRECTION_CAUTION,
    }


def _with_exact_match(found: ShortAnswers) -> dict[str, Any]:
    row = asdict(found)
    exact = row["scores"]["exact"]
    return row | {
        "accuracy": exact["value"],
        "interval": exact["interval"],
        "caution": SHORT_ANSWER_CAUTION,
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
            wrong = " and count as wrong" if first.key else ""
            reasons.append(
                f"{len(failed):,} of {planned:,} questions {what}{wrong}. "
                f"The first is {first.dataset}, index {first.index}: {first.message}"
            )
    return " ".join(reasons) or None
