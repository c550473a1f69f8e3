"""What `write learn` did, and what its folder remembers for `write describe`."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from medschool.data.sources import Source
from medschool.errors import InputError
from medschool.runs.folder import run_at
from medschool.stats.intervals import wilson

JOB = "write learn"
READER = "reader"
TEMPLATES = "learned-templates.toml"


def writer_after(rounds: int) -> str:
    return f"writer-{rounds}"


class Round(BaseModel):
    """The drafts that one round was trained on, as the writer before it wrote them."""

    rows: int
    matched_at_once: int
    """Rows whose first draft was read back as their facts."""
    kept: int
    """Rows with any such draft, or one that could be completed."""

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.matched_at_once, self.rows)


class Learned(BaseModel):
    folder: Path
    labelled: int
    unlabelled: int
    """Distinct rows of the user's, without recombined ones."""
    text: str = "text"
    """The column that had the descriptions."""
    ignore: list[str] = []
    """The columns that were no facts."""
    names: list[str]
    """Of the facts, in the order that the models were taught."""
    longest: int
    """The longest labelled text, in bytes."""
    rounds: list[Round] = []
    """Those that are finished."""
    incomplete: str | None = None
    """Why it stopped early, if it did."""

    @property
    def writer(self) -> Path:
        return self.folder / writer_after(len(self.rounds))

    @property
    def reader(self) -> Path:
        return self.folder / READER

    @property
    def templates(self) -> Path | None:
        """The user's own, whose wording the writer has learnt."""
        return path if (path := self.folder / TEMPLATES).exists() else None

    def to_dict(self) -> dict[str, Any]:
        rounds = [done.model_dump() | {"interval": done.interval} for done in self.rounds]
        counts = self.model_dump(mode="json", include={"folder", "labelled", "unlabelled"})
        return {**counts, "rounds": rounds, "complete": self.incomplete is None}


def find_learned(model: Source) -> Learned | None:
    """None unless MODEL is a folder of this job's."""
    if not (run := run_at(model, JOB)):
        return None
    folder, record = run.path, run.record
    try:
        return Learned.model_validate({**record["result"], "folder": folder})
    except (KeyError, TypeError, ValidationError):
        raise InputError(
            f"{folder} holds no writer and reader yet. Wait for them, or run the same "
            "`medschool write learn` command again: it continues where it stopped."
        ) from None
