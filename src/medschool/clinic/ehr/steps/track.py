"""The steps of one query while they are drafted. Until all have their places, marks number them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from medschool.clinic.ehr.outline import Clause, T
from medschool.clinic.ehr.records import Schema
from medschool.clinic.ehr.steps.plan import Count, Kind, Planned, Tally
from medschool.clinic.ehr.steps.scopes import Relation, Role, Scope, Source
from medschool.clinic.ehr.steps.syntax import Syntax
from medschool.clinic.ehr.steps.times import Clock
from medschool.clinic.ehr.steps.wording import Wording

MARK = "\0"
"""No query that runs holds it."""
_ROLES: dict[T, Role] = {
    T.EXISTS: "test", T.IN: "list", T.ANY: "list", T.ALL: "list", T.SOME: "list",
}  # fmt: skip


@dataclass
class Drafted:
    relation: Relation
    steps: list[Planned]
    """Those that have no place yet."""
    reaches: list[Scope]


@dataclass(frozen=True)
class Setting:
    """What surrounds a query."""

    parent: Scope | None = None
    withs: tuple[str, ...] = ()
    named: Mapping[str, Callable[[], Drafted]] = field(default_factory=dict)
    """The queries of WITH, by their names in lower case."""


class Drafter(Protocol):
    syntax: Syntax
    clock: Clock
    schema: Schema
    placed: list[Planned]
    marked: dict[str, Planned]

    def query(self, span: range, role: Role, setting: Setting) -> Drafted: ...


class Track:
    def __init__(self, drafter: Drafter, setting: Setting, role: Role) -> None:
        self.drafter, self.syntax, self.setting = drafter, drafter.syntax, setting
        self.scope = Scope(setting.parent, {}, role)
        self.wording = Wording(self.syntax, drafter.clock, self.scope, self.subquery)
        self.steps: list[Planned] = []
        self._subqueries: dict[range, Relation] = {}

    def add(
        self,
        kind: Kind,
        text: str,
        span: range,
        count: Count,
        clause: Clause | None = None,
        source: Source | None = None,
        *,
        continues: bool = True,
    ) -> None:
        """A step that `continues` doesn't name the rows that it works on."""
        marked = self.drafter.marked
        follows = marked.get(self.scope.step) if continues else None
        self.steps.append(Planned(kind, text, span, self.wording, clause, source, count, follows))
        self.scope.step = f"{MARK}{len(marked)}{MARK}"
        marked[self.scope.step] = self.steps[-1]

    def tally(self, query: str) -> Tally:
        return Tally(self.setting.withs, f"({query}) AS counted")

    def subquery(self, span: range, role: Role | None = None) -> Relation:
        if span not in self._subqueries:
            role = role or _ROLES.get(self.syntax.kinds[max(0, span.start - 2)], "value")
            setting = Setting(self.scope, self.setting.withs, self.setting.named)
            self._subqueries[span] = self.place(self.drafter.query(span, role, setting))
        return self._subqueries[span]

    def place(self, drafted: Drafted) -> Relation:
        """What depends on outer rows comes where it is used, and all else before this query."""
        (self.steps if drafted.reaches else self.drafter.placed).extend(drafted.steps)
        drafted.steps = []
        for outer in drafted.reaches:
            self.scope.depend_on(outer)
        return drafted.relation

    def finish(self, relation: Relation) -> Drafted:
        scope, own = self.scope, [step for step in self.steps if step.scope is self.scope]
        if own and (outer := next((one for one in scope.outwards() if one in scope.reaches), None)):
            own[0].text = led(f"For each {outer.counted} from step {outer.step}", own[0].text)
            for step in own:
                step.count = None
        relation.step = scope.step
        return Drafted(relation, self.steps, scope.reaches)


def led(lead: str, text: str) -> str:
    return f"{lead}, {text[:1].lower()}{text[1:]}"
