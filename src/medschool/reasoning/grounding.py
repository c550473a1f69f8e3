"""A library's passages as a question is shown them: numbered, quoted, and whole or not at all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from medschool.data.question import Question
from medschool.reasoning.wording import Wording

if TYPE_CHECKING:
    from medschool.reasoning.library import Hit

PASSAGES = 5

_FENCE = re.compile(r"<(?=[\s/]{0,8}passages)", re.IGNORECASE)
_OWN_CITATION = re.compile(r"\[(\d[\d\s,;–-]{0,30})\]")


class Searchable(Protocol):
    async def relevant(self, query: str, top: int) -> "list[Hit]": ...

    def understands(self, query: str) -> bool: ...


@dataclass
class Grounds:
    """What a library gave for one question."""

    queries: Sequence[str] = field(repr=False)
    found: "Sequence[Hit]"
    """Best first."""
    summaries: Sequence[str] = field(default=(), repr=False)
    """If there are any, one for each hit, to be shown in its place."""
    dropped: int = 0
    """How many of the last did not fit the context window."""

    @property
    def shown(self) -> "Sequence[Hit]":
        """The first is cited as [1]."""
        return self.found[: len(self.found) - self.dropped]

    def text(self, question: Question, wording: Wording) -> str:
        if not self.shown:
            return ""
        use = "grounding.cite" if question.wants_prose else "grounding.consult"
        return f"{quoted(self.shown, wording, self.summaries)}\n\n{wording(use)}"


def quoted(hits: "Sequence[Hit]", wording: Wording, summaries: Sequence[str] = ()) -> str:
    texts = summaries or [hit.text for hit in hits]
    passages = (
        f"[{number}] " + _inert(f"{_caption(hit)}\n{text.strip()}")
        for number, (hit, text) in enumerate(zip(hits, texts, strict=False), 1)
    )
    return wording("grounding.passages", passages="\n\n".join(passages))


def _caption(hit: "Hit") -> str:
    """In a chart the place is a date, without which an old result would pass for today's."""
    return " | ".join(dict.fromkeys(filter(None, (hit.title or hit.file, hit.heading, hit.place))))


def _inert(text: str) -> str:
    """It can't close the quotation, and its own references can't pass for our numbers."""
    return _OWN_CITATION.sub(r"(\1)", _FENCE.sub("‹", text))
