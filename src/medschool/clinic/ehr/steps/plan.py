"""A query's steps before they are counted, each with its place in the query's text."""

from dataclasses import dataclass
from typing import Literal

from medschool.clinic.ehr.outline import Clause
from medschool.clinic.ehr.steps.scopes import Scope, Source
from medschool.clinic.ehr.steps.syntax import Syntax
from medschool.clinic.ehr.steps.wording import Wording

Kind = Literal[
    "source", "join", "filter", "group", "having", "window", "qualify", "distinct", "order", "pick",
    "output", "set", "sql",
]  # fmt: skip
"""What a step does. Its span is:

source: the first table with its alias. join: from its first keyword to the end of ON or USING.
filter, having, qualify: one of the conditions that AND joins, without the keyword.
group: the GROUP BY clause. window, distinct, output: the SELECT clause.
order: the ORDER BY clause. pick: ORDER BY, if there is one, through LIMIT, OFFSET or FETCH.
set: the operator, such as UNION ALL. sql: what is quoted.
"""


@dataclass(frozen=True)
class Tally:
    """The rows of `source` that meet `conditions`, in the query's own text."""

    withs: tuple[str, ...]
    """The WITH clauses around it, outermost first."""
    source: str
    conditions: tuple[str, ...] = ()
    stored: bool = False
    """`source` is one table."""


Count = Tally | slice | Literal["one"] | None
"""How to tell what a step leaves. A slice is of the rows of the step that it follows."""


@dataclass
class Planned:
    kind: Kind
    text: str
    span: range
    """Of tokens. `Syntax.characters` gives the slice of the text."""
    wording: Wording
    """Reads the expressions of its SELECT."""
    clause: Clause | None = None
    """The one that `span` is or begins in."""
    source: Source | None = None
    """What a source or join step brings in."""
    count: Count = None
    follows: "Planned | None" = None
    """The step whose rows it works on."""
    number: int = 0

    @property
    def scope(self) -> Scope:
        return self.wording.scope


@dataclass(frozen=True)
class Plan:
    syntax: Syntax
    steps: list[Planned]
