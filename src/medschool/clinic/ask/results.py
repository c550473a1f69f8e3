"""What happens in a turn, and what comes of it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from medschool.clinic.ask.citing import Cited, CitedClaim
from medschool.clinic.ask.comparing import Comparison
from medschool.clinic.ask.notebook import Note
from medschool.errors import MedschoolError
from medschool.reasoning import answers
from medschool.reasoning.red_flags import RedFlag

if TYPE_CHECKING:
    from medschool.reasoning.library import Hit

Status = answers.Status | Literal["nothing_relevant", "command", "empty", "error"]


class Words(NamedTuple):
    """The model's next words, raw: show them as text."""

    text: str
    provisional: bool
    """They have yet to be checked. Say so, and put the result's `body` in their place."""


class Working(NamedTuple):
    on: Literal["answering", "checking", "asking again"]
    """If "answering" comes again, the words so far ran out of room, and are withdrawn."""


Event = RedFlag | Words | Working
"""A `RedFlag` comes before any other."""
Listener = Callable[[Event], None]


@dataclass(frozen=True)
class AskResult:
    status: Status
    reply: str = field(default="", repr=False)
    """As the model wrote it, unchecked, and as `exam` would store it. Or a command's outcome."""
    cited: Cited | None = field(default=None, repr=False)
    """The reply as it was checked against a library."""
    sources: "tuple[Hit, ...]" = ()
    """The passages that the model was shown. The first is cited as [1]."""
    urgent: RedFlag | None = field(default=None, repr=False)
    turn: int | None = None
    """Which of the conversation's answered questions this was."""
    dropped: tuple[int, ...] = ()
    """The turns that the model no longer sees, as of this one."""
    comparison: Comparison | None = field(default=None, repr=False)
    notes: tuple[Note, ...] = field(default=(), repr=False)
    """Those in force after this turn."""
    notices: tuple[str, ...] = ()
    """What the reader must be told beside the answer."""
    error: MedschoolError | None = None

    @property
    def body(self) -> str:
        """With a library, each claim has its citation or its mark."""
        return self.cited.marked if self.cited else self.reply

    @property
    def answer(self) -> str:
        """What to show: `body`, after any advice to seek urgent care."""
        return "\n\n".join(filter(None, (self.urgent.advice if self.urgent else "", self.body)))

    @property
    def claims(self) -> tuple[CitedClaim, ...]:
        return self.cited.claims if self.cited else ()

    @property
    def faithful(self) -> bool | None:
        """None is no verdict, as without a library."""
        return self.cited.check.faithful if self.cited and self.claims else None

    def __str__(self) -> str:
        return self.answer

    def to_dict(self) -> dict[str, Any]:
        cited = {index for claim in self.claims for index in claim.sources}
        urgent = self.urgent
        values = {
            "answer": self.answer,
            "sources": [
                {"citation": f"[{index + 1}]", **asdict(hit), "cited": index in cited}
                for index, hit in enumerate(self.sources)
            ],
            "status": self.status,
            "urgent": urgent and {"kind": urgent.kind, "advice": urgent.advice},
            "faithful": self.faithful,
            "claims": [claim.to_dict() for claim in self.claims],
            "reply": self.reply,
            "turn": self.turn,
            "dropped": list(self.dropped),
            "comparison": self.comparison and self.comparison.to_dict(),
            "notes": [note._asdict() for note in self.notes],
            "notices": list(self.notices),
        }
        if self.error:
            values |= {"error": self.error.kind, "message": str(self.error)}
        return values
