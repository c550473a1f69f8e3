"""What `study judge` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from medschool.models.opening import Tokens
from medschool.school.exam.results import Seconds
from medschool.school.study.judging.figures import JudgeFigures
from medschool.school.study.judging.stored import Row
from medschool.school.study.records import Item


@dataclass(frozen=True)
class JudgeResult:
    folder: Path
    incomplete: str | None
    """Why the figures are not final, or None if they are."""
    figures: JudgeFigures = field(repr=False)
    """Against people's ratings as they stood at the end. `study results` works them out afresh."""
    notes: list[str] = field(repr=False)
    """What a server did otherwise than it was asked."""
    tokens: Tokens = field(repr=False)
    """This and `seconds` cover this call only, not the earlier ones that it resumed."""
    seconds: Seconds = field(repr=False)

    @property
    def complete(self) -> bool:
        return self.incomplete is None

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.figures.to_dict() | {
            "complete": self.complete,
            "notes": self.notes,
            "folder": str(self.folder),
            "report": str(self.report),
            "tokens": asdict(self.tokens),
            "seconds": asdict(self.seconds),
        }


def why_incomplete(items: Sequence[Item], rows: Mapping[int, Row]) -> str | None:
    asked, reasons = [rows[place] for place in range(len(items)) if place in rows], []
    if len(asked) < len(items):
        reasons.append(
            f"Only {len(asked):,} of {len(items):,} items were asked. Run it again to continue."
        )
    if failed := [row for row in asked if row.message]:
        reasons.append(
            f"On {len(failed):,} of {len(items):,} items, a prompt was too long or a call failed. "
            f"The first is of question {failed[0].item.case}: {failed[0].message}"
        )
    elif asked and not any(order.choices for row in asked for order in row.orders):
        reasons.append(
            "No reply gave a rating. Read them in the judge's answers.html, and try another "
            "model, --strategy or --wording, under a new --name."
        )
    return " ".join(reasons) or None
