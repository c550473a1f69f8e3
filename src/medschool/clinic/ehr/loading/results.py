"""What a load made, and what it decided on the way."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Join:
    column: str
    table: str
    key: str


@dataclass
class LoadedTable:
    name: str
    rows: int
    columns: dict[str, str]
    """Each column's type."""
    joins: list[Join] = field(default_factory=list)
    decisions: dict[str, str] = field(default_factory=dict)
    """By column, how it was read, where that isn't plain."""


@dataclass(frozen=True)
class Loaded:
    path: Path
    engine: str
    tables: list[LoadedTable]
    notes: list[str]
    """What was left out, merged or renamed."""
    incomplete = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}
