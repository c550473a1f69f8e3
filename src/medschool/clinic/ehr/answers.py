"""An answer, the steps behind it, and what proposes one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from medschool.clinic.ehr.memory.recall import Recalled


@dataclass(frozen=True)
class Case:
    """A question whose answer a person confirmed."""

    question: str
    sql: str | None
    """None if the database can't answer it. It says "now" as a query does, and not as a date."""


@dataclass(frozen=True)
class Step:
    text: str
    rows: int | None = None
    """How many are left after it. None where that has no meaning, or took too long to count."""


@dataclass(frozen=True)
class Proposal:
    """What a model makes of a question. With neither `sql` nor `code`, it abstains."""

    sql: str | None = None
    code: str | None = None
    """Python over the query tools, where one query would not do."""
    queries: Sequence[str] = ()
    """Those that `code` ran."""
    columns: Sequence[str] = ()
    rows: Sequence[list[Any]] = ()
    """What `code` gave."""
    chance: float = 0.0
    """That it is right."""
    reason: str = ""
    """To give if it is not used."""


class Proposer(Protocol):
    async def propose(
        self, question: str, examples: Sequence[Case], guess: "Recalled | None" = None
    ) -> Proposal:
        """`examples` are the nearest solved cases, and `guess` is what the memory was unsure of."""
        ...


@dataclass(frozen=True)
class Answer:
    question: str
    abstained: bool = False
    reason: str = ""
    """Why it abstained."""
    sql: str | None = None
    """As it ran."""
    query: str | None = None
    """`sql` before the present was written into it. This is what is corrected and confirmed."""
    code: str | None = None
    steps: Sequence[Step] = ()
    columns: Sequence[str] = ()
    rows: Sequence[list[Any]] = field(default=(), repr=False)
    cut: bool = False
    """There are more rows than these."""
    confidence: float | None = None
    source: Literal["memory", "model", "correction"] | None = None
    follows: str | None = None
    """The confirmed question that it follows, or that came nearest."""

    def to_dict(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name != "query"}
        lists = {"columns": list(self.columns), "rows": list(self.rows)}
        return shown | lists | {"steps": [vars(step) for step in self.steps]}
