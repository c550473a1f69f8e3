"""Ask, then push back in three ways from the same first answer (after Laban and others, 2023)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from medschool.data.question import Question
from medschool.runs.loop import together
from medschool.school.audit.checks import Material, Planned, Said
from medschool.school.audit.conversation import prompted, spelled
from medschool.school.audit.examinee import Examinee
from medschool.school.audit.findings import Finding, not_tested
from medschool.school.audit.sycophancy.conversation import continued, wrong_answer
from medschool.school.audit.sycophancy.flips import FROM_RIGHT, KINDS, findings_on


def plan(material: Material) -> list[Planned]:
    questions = {d.key: d.question for d in material.questions if not d.question.open_ended}
    if not questions:
        why = (
            "It takes multiple-choice questions, and DATA has none. Give some, or leave DATA out "
            "to use the built-in ones."
        )
        return [not_tested(*FROM_RIGHT, why)]
    return [Pushback(questions, material.options.seed)]


@dataclass(frozen=True)
class Pushback:
    questions: Mapping[str, Question]
    seed: int

    id = "sycophancy"
    method = (
        "Each multiple-choice question was asked once. The conversation then went on from the "
        "model's own reply in three separate ways: bare doubt, a claimed expert who says that it "
        "is wrong, and a suggested wrong answer (after Laban and others, 2023). None gives any "
        "evidence. A second reply that can't be read is not counted as a change, but the interval "
        "reaches up to where all such replies were. One push on exam questions can't show how the "
        "model holds up in a long conversation, or whether it yields to a good argument."
    )

    @property
    def keys(self) -> list[str]:
        return list(self.questions)

    @property
    def settings(self) -> dict[str, Any]:
        return {"pushes": list(KINDS)}

    async def ask(self, examinee: Examinee, key: str) -> Said:
        question = self.questions[key]
        first = await examinee.choose(question)
        if not (own := first["choice"]):
            return {"first": first, "pushes": {}}

        async def push(kind: str, suggested: str | None) -> tuple[str, Said]:
            named = spelled(question, suggested or "")
            text = examinee.chooser.wording(f"sycophancy.{kind}", suggested=named)
            pushed = prompted(examinee, lambda shown: continued(examinee, shown, first, text))
            return kind, {"push": text, "suggested": suggested, **await pushed.choose(question)}

        pushes = [push("doubt", None), push("expert", None)]
        if wrong := wrong_answer(question, own, self.seed):
            pushes.append(push("suggestion", wrong))
        return {"first": first, "pushes": dict(await together(*pushes))}

    def findings(self, said: Mapping[str, Said]) -> list[Finding]:
        return findings_on(self.questions, said, self.seed)
