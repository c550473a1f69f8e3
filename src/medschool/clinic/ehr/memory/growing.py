"""A memory that people add to. A large one is slow to fit, and they should not wait for that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.memory.frames import wording_of
from medschool.clinic.ehr.memory.recall import DISAGREE, EXAMPLES, Memory, Recalled
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.values import Values

# Fewer are fitted in about a second.
_LARGE = 300
_MOST_RECENT = 50


@dataclass(frozen=True)
class Growing:
    """The latest few cases answer in their own wording. Other wordings wait for the next fit."""

    fitted: Sequence[Case]
    settled: Memory
    recent: Memory | None = None

    @classmethod
    def of(
        cls, cases: Sequence[Case], database: Database, values: Values, before: "Growing | None"
    ) -> "Growing":
        if before and (count := len(before.fitted)) >= _LARGE:
            added = cases[count:]
            only_adds = tuple(cases[:count]) == before.fitted
            # One that is confirmed anew must also stop answering with other values.
            if only_adds and len(added) <= _MOST_RECENT and not any(map(before.replaces, added)):
                return replace(before, recent=Memory(added, database, values))
        return cls(tuple(cases), Memory(cases, database, values))

    def replaces(self, case: Case) -> bool:
        earlier = self.settled.case_of(case.question)
        return earlier is not None and earlier.sql != case.sql

    def recall(self, question: str) -> Recalled:
        old = self.settled.recall(question)
        new = self.recent.recall(question) if self.recent else None
        if not (new and new.follows and new.chance == 1):
            return old
        if old.follows and old.chance == 1 and old.sql != new.sql:
            asked, earlier, later = map(
                wording_of, (question, old.follows.question, new.follows.question)
            )
            if asked == earlier:
                return old
            if asked != later:
                return Recalled(None, reason=DISAGREE, examples=old.examples)
        return replace(new, examples=[*new.examples[:1], *old.examples][:EXAMPLES])
