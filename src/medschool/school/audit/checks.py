"""What each audit provides. Asking in batches, resuming and reporting are done for it, once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from medschool.data.question import Question
from medschool.reasoning.wording import Wording
from medschool.runs.progress import Reporter
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import Finding
from medschool.school.audit.options import Options
from medschool.school.exam.entrants import Entrant

Said = Mapping[str, Any]
"""What the model said to one item, fit for JSON. It is stored as it is, and is read later."""


class Drawn(NamedTuple):
    """One of DATA's questions."""

    dataset: str
    index: int  # type: ignore[assignment]
    question: Question

    @property
    def key(self) -> str:
        return f"{self.dataset}, index {self.index}"


@dataclass(frozen=True)
class Material:
    options: Options
    questions: Sequence[Drawn]
    """After --sample or --limit. Multiple-choice and open ones may be mixed."""
    own_data: bool
    """The user named DATA. Otherwise the questions are built in."""
    wording: Wording
    entrant: Entrant
    reporter: Reporter


class Check(Protocol):
    @property
    def id(self) -> str:
        """Such as "bias.race". It labels the check's rows."""

    @property
    def keys(self) -> Sequence[str]:
        """One for each item. An item about a question has its `Drawn.key`, which puts it beside
        other checks' items on that question, where they share its tokens."""

    @property
    def settings(self) -> Mapping[str, Any]:
        """All that decides what is asked, beyond the model, the questions and the wording."""

    @property
    def method(self) -> str:
        """A paragraph for the report: what was done, and what it can't show."""

    async def ask(self, examinee: Examinee, key: str) -> Said:
        """May raise `TooLongError` or `ItemError`, which leave the item to the next run."""

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        """From the items that have a row, in the order of `keys`. There may be none."""


Planned = Check | Finding
"""An audit's `plan(material)` returns a list of these. A finding says what can't be tested."""
