"""An item as multiple-choice questions, one an axis, that hold only what a rater's page does.

A prompt runs from what most prompts share to what none does: instructions, question, answers, axis,
options. So the engine reads an answer once for all its axes.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from medschool.data.question import Message, Question
from medschool.reasoning.wording import Wording
from medschool.school.study.records import Case, Design
from medschool.school.study.rubric import FIRST, SECOND, TIE, Axis

WORDING = Path(__file__).with_name("wording.toml")
_SIDE = re.compile(r"\b[Aa]nswer ([AB])\b")
# A server would read these as the end of the user's turn, or as the judge's own thinking.
_CONTROL = re.compile(r"<(?=[|｜]|/?(?:s|think|(?:start|end)_of_turn)>)|\[(?=/?INST\])")


class Asked(NamedTuple):
    axis: str
    question: Question
    options: tuple[str, ...]
    """Their ids, in the order shown."""


@dataclass(frozen=True)
class Prompts:
    design: Design
    wording: Wording

    def questions(self, case: Case, slot: int, swapped: bool) -> list[Asked]:
        context = self.wording(
            "judge.prompt",
            instructions=self._renamed(self.design.rubric.instructions),
            material=self._material(case, slot, swapped),
        )
        context = re.sub(r"\n{3,}", "\n\n", context)  # where a rubric has no instructions
        return [self._asked(axis, context, swapped) for axis in self.design.axes(case)]

    @property
    def pairwise(self) -> bool:
        return self.design.rubric.kind == "pairwise"

    def _asked(self, axis: Axis, context: str, swapped: bool) -> Asked:
        options = list(axis.options[::-1] if swapped else axis.options)
        if self.pairwise:  # so that A, the first option, is the first response, and B the second
            options.sort(key=lambda option: (FIRST, SECOND, TIE).index(option.id))
        text = "\n".join(filter(None, (axis.group and f"[{axis.group}]", axis.question, axis.help)))
        labels = tuple(self._renamed(option.label) for option in options)
        question = Question(self._renamed(text), labels, (), context)
        return Asked(axis.id, question, tuple(option.id for option in options))

    def _material(self, case: Case, slot: int, swapped: bool) -> str:
        say, answers = self.wording, self.design.shown(case, slot, swapped)
        headings = [f"{say('judge.numbered', number=n)}:" for n in (1, 2)]
        parts = [f"{say('judge.context')}\n{_quoted(case.context)}"] if case.context.strip() else []
        if case.turns:  # conversations that open differently have none in common
            parts.append(f"{say('judge.asked')}\n{self._turns(case.turns, 'user')}")
        for heading, answer in zip(
            headings if self.pairwise else [say("judge.response")], answers, strict=True
        ):
            parts.append(f"{heading}\n{self._turns(answer, 'assistant')}")
        return "\n\n".join(parts)

    def _turns(self, turns: Sequence[Message], usual_role: str) -> str:
        say, lines = self.wording, []
        for role, content in turns:
            if len(turns) > 1 or role != usual_role:
                lines.append(say(f"judge.{role}"))
            lines.append(_quoted(content) or say("judge.empty"))
        return "\n".join(lines)

    def _renamed(self, text: str) -> str:
        """A rubric may speak of the sides as raters' pages name them."""
        if not self.pairwise:
            return text
        return _SIDE.sub(lambda m: self.wording("judge.numbered", number=" AB".index(m[1])), text)


def _quoted(text: str) -> str:
    """There is no closing mark to forge, and no line that could pass for one of the prompt's."""
    lines = _CONTROL.sub(r"\g<0> ", text.strip()).splitlines()
    return "\n".join(f"> {line}".rstrip() for line in lines)
