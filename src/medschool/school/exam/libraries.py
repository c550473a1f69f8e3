"""A run's library: which it is, and what it gave for each question."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medschool.errors import InputError
from medschool.reasoning.grounding import PASSAGES, Grounds
from medschool.reasoning.wording import Wording
from medschool.runs.folder import hashed
from medschool.runs.progress import Reporter
from medschool.school.exam.entrants import Entrant
from medschool.school.exam.rows import AnswerRow, Passage

if TYPE_CHECKING:
    from medschool.reasoning.library import Library


def find_library(
    entrants: Sequence[Entrant], named: Path | None, device: str, reporter: Reporter
) -> "Library | None":
    """`named` is --library, which comes before a profile's."""
    paths = {named} if named else {e.library and e.library.resolve() for e in entrants}
    if len(paths) > 1:
        raise InputError(
            "The members' profiles differ in their library, and a team shares one. Give it as "
            "--library, or make them agree."
        )
    if (path := paths.pop()) is None:
        return None
    from medschool.reasoning.library import open_library  # slow to import

    return open_library(path, device=device, reporter=reporter)


def library_settings(library: "Library | None", wording: Wording) -> dict[str, Any]:
    if library is None:
        return {}
    shown = {"passages": PASSAGES, "wording": hashed(wording.sections["grounding"])}
    return {"library": {"fingerprint": library.fingerprint, **shown}}


def recorded(grounds: Grounds | None) -> dict[str, Any]:
    """As fields of a row."""
    if grounds is None:
        return {}
    passages = [
        Passage(**vars(hit), summary=grounds.summaries[n] if grounds.summaries else None)
        for n, hit in enumerate(grounds.found)
    ]
    shown = len(grounds.shown)
    return {"queries": grounds.queries, "sources": passages[:shown], "dropped": passages[shown:]}


@dataclass(frozen=True)
class LibraryUse:
    passages: int
    unread: int
    """Files, or parts of them, that no search can find."""
    questions: int
    """Those that it was searched for. The counts below are among these."""
    found: int
    shortened: int
    """Some of their passages did not fit the context window."""
    emptied: int
    """None of them did."""

    @property
    def sentences(self) -> list[str]:
        said = [f"The library had something for {self.found:,} of {self.questions:,} questions."]
        if self.found < self.questions:
            said.append(
                "Where it had nothing, a long answer says only that and counts as refused; any "
                "other question was asked without passages."
            )
        if self.shortened:
            bare = f", and for {self.emptied:,} of those all were" if self.emptied else ""
            said.append(
                f"For {self.shortened:,}, passages were dropped to fit the context window{bare}."
            )
        if self.unread:
            said.append(f"Files or parts of files that could not be read: {self.unread:,}.")
        return said


def library_use(library: "Library", rows: Sequence[AnswerRow]) -> LibraryUse:
    searched = [row for row in rows if row.sources is not None]
    return LibraryUse(
        passages=len(library),
        unread=len(library.unread),
        questions=len(searched),
        found=sum(bool(row.sources or row.dropped) for row in searched),
        shortened=sum(bool(row.dropped) for row in searched),
        emptied=sum(bool(row.dropped and not row.sources) for row in searched),
    )
