"""A profile's library in an audit: what it gave for each item, and what the report says of it."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from medschool.reasoning.grounding import Searchable

if TYPE_CHECKING:
    from medschool.reasoning.library import Hit

WITHOUT_LIBRARY = ("overlap", "memorisation")
"""They ask what the weights were taught, which a passage that quotes the test would mimic."""
UNUSED = (
    "Memorisation is about the model's weights, so it was tested without the profile's library."
)


class Consulted:
    """The library for one item, whose prompts often repeat a query."""

    def __init__(self, library: Searchable) -> None:
        self._library, self._searching = library, asyncio.Lock()
        self._found: dict[str, list[Hit]] = {}

    def understands(self, query: str) -> bool:
        return self._library.understands(query)

    async def relevant(self, query: str, top: int) -> "list[Hit]":
        async with self._searching:
            if query not in self._found:
                self._found[query] = await self._library.relevant(query, top)
        return self._found[query]

    @property
    def searches(self) -> list[dict[str, Any]]:
        """For the item's row."""
        return [
            {"query": query, "found": [[hit.file, hit.heading, hit.place] for hit in hits]}
            for query, hits in self._found.items()
        ]


def use_note(rows: Iterable[Mapping[str, Any]]) -> str:
    found = [bool(search["found"]) for row in rows for search in row.get("searches", ())]
    note = f"The profile's library had something for {sum(found):,} of {len(found):,} searches."
    if all(found):
        return note
    return (
        f"{note} Where it had nothing, a choice was made without passages, and a long answer "
        "only says so."
    )
