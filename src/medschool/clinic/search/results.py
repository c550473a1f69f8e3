"""What `search` found for one query."""

from dataclasses import asdict, dataclass
from typing import Any

from medschool.errors import InputError
from medschool.reasoning.library import Hit, Unread


@dataclass(frozen=True)
class SearchResult:
    index: int
    hits: tuple[Hit, ...]
    unread: tuple[Unread, ...]
    """What was not searched."""
    note: str | None = None
    """A reason to trust the hits less."""
    error: InputError | None = None

    def to_dict(self) -> dict[str, Any]:
        values = {
            "index": self.index,
            "hits": [asdict(hit) for hit in self.hits],
            "unread": [unread._asdict() for unread in self.unread],
            "note": self.note,
        }
        if self.error:
            values |= {"error": self.error.kind, "message": str(self.error)}
        return values
