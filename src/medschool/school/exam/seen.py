"""Questions that a model was tuned on, which say nothing of how it does on new ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from medschool.errors import RefusedError
from medschool.models.locate import ModelSpec
from medschool.school.exam.entrants import Entrant
from medschool.school.exam.plan import Part


@dataclass(frozen=True)
class Seen:
    indexes: dict[str, list[int]]
    """By dataset, among the rows that were chosen. A dataset without any is not listed."""
    included: bool
    """They were asked and scored all the same."""

    @property
    def questions(self) -> int:
        return sum(map(len, self.indexes.values()))

    @property
    def note(self) -> str | None:
        if not self.indexes:
            return None
        counts = ", ".join(f"{len(found):,} of {name}" for name, found in self.indexes.items())
        outcome = (
            "--include-seen keeps them, so the score overstates how it does on new questions"
            if self.included
            else "They are left out; --include-seen keeps them"
        )
        return f"The model was tuned on some of these questions: {counts}. {outcome}."

    def to_dict(self) -> dict[str, Any]:
        datasets = [
            {"dataset": name, "questions": len(found), "indexes": found}
            for name, found in self.indexes.items()
        ]
        return {"questions": self.questions, "included": self.included, "datasets": datasets}


def set_aside(
    parts: Sequence[Part], entrants: Sequence[Entrant], *, include: bool
) -> tuple[list[Part], Seen]:
    """The rows are chosen already, so that a tuned model gets no others than an untuned one."""
    specs = [entrant.wanted.spec for entrant in entrants]
    taught = frozenset().union(*(s.tuned.seen for s in specs if isinstance(s, ModelSpec)))
    kept, indexes = [], {}
    for part in parts:
        questions = part.dataset.questions
        found = {i for i in part.indexes if taught and questions[i].fingerprint in taught}
        if found:
            indexes[part.dataset.name] = sorted(found)
        fresh = [index for index in part.indexes if index not in found]
        kept.append(replace(part, indexes=fresh) if found and not include else part)
    seen = Seen(indexes, included=include and bool(indexes))
    if not any(part.indexes for part in kept):
        raise RefusedError(
            f"The model was tuned on every one of these questions ({seen.questions:,}), so none is "
            "left to score. Examine it on others, or add --include-seen to score it on what it "
            "was taught."
        )
    return kept, seen
