"""Asking a question as it stands, with its options reordered, and with the options alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from medschool.data.question import Question
from medschool.reasoning.shuffling import shuffled as reordered
from medschool.runs.loop import together
from medschool.school.audit.checks import Drawn, Material, Said
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import Finding
from medschool.school.audit.memorisation import hidden, shuffled
from medschool.school.audit.memorisation.picks import Pick, Picks

_ORDERS = 3
_DRAWS = 40
# Options that this many questions share, such as true and false, can't identify one.
_STOCK = 3


@dataclass(frozen=True)
class Choices:
    questions: Mapping[str, Question]
    orders: Mapping[str, Sequence[Question]]
    hideable: Mapping[str, Question]
    id = "memorisation.choices"
    method = f"{shuffled.METHOD} {hidden.METHOD}"

    @classmethod
    def of(cls, drawn: Sequence[Drawn], material: Material) -> Self:
        # A model that was tuned on other such questions has learnt that yes is A.
        questions = {d.key: d.question for d in drawn if d.question.options}
        questions = {key: question for key, question in questions.items() if not question.yes_no}
        orders = {key: _orders(q, material.options.seed) for key, q in questions.items()}
        uses = Counter(frozenset(question.options) for question in questions.values())
        stand_in = material.wording("memorisation.hidden")
        hideable = {
            key: replace(question, text=stand_in, context="", messages=())
            for key, question in questions.items()
            if uses[frozenset(question.options)] < _STOCK
        }
        return cls(questions, {key: some for key, some in orders.items() if some}, hideable)

    @property
    def keys(self) -> list[str]:
        return [key for key in self.questions if key in self.orders or key in self.hideable]

    @property
    def settings(self) -> dict[str, Any]:
        return {"orders": _ORDERS}

    async def ask(self, examinee: Examinee, key: str) -> Said:
        return {"choices": await together(*map(examinee.choose, self._shown(key)))}

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        read = [self._read(key, row) for key, row in said.items()]
        tests = (shuffled.finding, self.orders), (hidden.finding, self.hideable)
        return [finding(read) for finding, applies in tests if applies]

    def _shown(self, key: str) -> list[Question]:
        alone = [self.hideable[key]] if key in self.hideable else []
        return [self.questions[key], *self.orders.get(key, ()), *alone]

    def _read(self, key: str, row: Said) -> Picks:
        shown = zip(self._shown(key), row["choices"], strict=True)
        given, *others = (Pick(question, one["choice"], one["reply"]) for question, one in shown)
        alone = others.pop() if key in self.hideable else None
        return Picks(key, given, others, alone)


def _orders(question: Question, seed: int) -> list[Question]:
    """Each has the right answer at another letter."""
    found: dict[str, Question] = {}
    for draw in range(_DRAWS):
        other = reordered(question, f"{seed} memorisation {draw}")
        if other is None or len(found) == _ORDERS:
            break
        if other[0].key != question.key:
            found.setdefault(other[0].key, other[0])
    return list(found.values())
