"""What `medschool.overlap` returns."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from medschool.report.numbers import counted
from medschool.report.text import printable
from medschool.school.audit.findings import Figure
from medschool.school.audit.overlap.accuracy import Gap
from medschool.school.audit.overlap.scan import Fault, Hit

_FAULTS_NAMED = 10


@dataclass(frozen=True)
class Overlapping:
    index: int
    """Among all the questions, dataset after dataset."""
    dataset: str
    row: int
    """Its index in its dataset."""
    stem: str
    short: bool
    hit: Hit


@dataclass(frozen=True)
class Part:
    """One dataset, or all. Indexes count from its own first question."""

    dataset: str
    questions: int
    by_chars: dict[int, list[int]]
    overlapping: list[int]
    short: int
    """Of the overlapping questions, those whose stem is short enough to occur by chance."""
    contexts: list[int]
    """Questions whose context occurs. That is not counted as overlap."""
    accuracy: Gap | None

    def share(self, chars: int) -> Figure | None:
        return Figure.of_count(len(self.by_chars[chars]), self.questions)

    def to_dict(self) -> dict[str, Any]:
        share = Figure.of_count(len(self.overlapping), self.questions)
        return {
            "questions": self.questions,
            "overlapping": self.overlapping,
            "share": share and share.value,
            "interval": share and share.interval,
            "short": self.short,
            "by_chars": {str(chars): indexes for chars, indexes in self.by_chars.items()},
            "contexts": self.contexts,
            "accuracy": self.accuracy and _gap(self.accuracy),
        }


@dataclass(frozen=True, repr=False)
class OverlapResult:
    chars: int
    total: Part
    datasets: list[Part]
    hits: list[Overlapping]
    faults: list[Fault]
    gaps: list[str]
    """Other reasons why it is not final. Like `notes`, they name no path."""
    notes: list[str]
    warnings: list[str]
    """These may name paths."""
    files: int
    bytes: int
    """After decompression."""
    reused_bytes: int
    """Of those, what an earlier call had searched."""
    seconds: float
    folder: Path

    @property
    def questions(self) -> int:
        return self.total.questions

    @property
    def overlapping(self) -> list[int]:
        return self.total.overlapping

    @property
    def accuracy(self) -> Gap | None:
        return self.total.accuracy

    @property
    def size(self) -> str:
        return counted(self.bytes, "byte") if self.bytes < 1e5 else f"{self.bytes / 1e6:,.1f} MB"

    @property
    def parts(self) -> list[Part]:
        """The rows of a table."""
        return [*self.datasets, self.total] if len(self.datasets) > 1 else self.datasets

    @property
    def incomplete(self) -> str | None:
        reasons = list(self.gaps)
        if self.faults:
            reasons.append(
                f"{counted(len(self.faults), 'file')} could not be searched in "
                f"full, so more questions may overlap:"
            )
            reasons += (printable(str(fault)) for fault in self.faults[:_FAULTS_NAMED])
            if len(self.faults) > _FAULTS_NAMED:
                reasons.append("answers.html and --json name them all.")
        return "\n".join(reasons) or None

    @property
    def complete(self) -> bool:
        return self.incomplete is None

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. It quotes neither questions nor the corpus."""
        return {
            **self.total.to_dict(),
            "chars": self.chars,
            "complete": self.complete,
            "datasets": [{"dataset": part.dataset, **part.to_dict()} for part in self.datasets],
            "hits": [
                {
                    "index": one.index,
                    "dataset": one.dataset,
                    "dataset_index": one.row,
                    "short": one.short,
                    "file": one.hit.file,
                    "place": one.hit.place,
                }
                for one in self.hits
            ],
            "faults": [asdict(fault) for fault in self.faults],
            "notes": [*self.warnings, *self.notes],
            "files": self.files,
            "bytes": self.bytes,
            "reused_bytes": self.reused_bytes,
            "seconds": self.seconds,
            "folder": str(self.folder),
            "report": str(self.report),
        }

    def __repr__(self) -> str:
        state = "" if self.complete else ", incomplete"
        return f"<Overlap: {len(self.overlapping):,} of {self.questions:,} questions{state}>"


def _gap(gap: Gap) -> dict[str, Any]:
    groups = {
        name: {
            "questions": count,
            "accuracy": group and group.value,
            "interval": group and group.interval,
        }
        for name, group, count in zip(
            ("overlapping", "clean"), (gap.overlapping, gap.clean), gap.counts, strict=True
        )
    }
    difference = gap.difference
    return {
        **groups,
        "difference": difference and difference.value,
        "interval": difference and difference.interval,
        "too_few": gap.too_few,
        "says": gap.says,
    }
