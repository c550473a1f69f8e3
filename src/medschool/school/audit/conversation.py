"""Putting a prompt of an audit's own to the model, and showing its turns."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from medschool.data.question import LETTERS, Message, Question
from medschool.models.protocol import Chat
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.school.audit.examinee import Chosen, Examinee

Prompting = Callable[[Question], str | Chat]
"""Is given the question with as many of its passages as fit."""


@dataclass(frozen=True)
class _GivenChoice(Prompter):
    given: Prompting

    def prompt(self, question: Question) -> str | Chat:
        return self.given(question)


@dataclass(frozen=True)
class _GivenSteps(StepPrompter):
    def prompt(self, question: Question, *_: object, **__: object) -> str | Chat:
        return self.prompter.prompt(question)


def prompted(examinee: Examinee, prompt: Prompting) -> Examinee:
    """It is shown `prompt` in place of the question, and its choice is taken as any other."""
    steps, usual = examinee.chooser.steps, examinee.chooser.steps.prompter
    prompter = _GivenChoice(usual.usual, usual.yes_no, (), usual.chat, prompt)
    chooser = replace(examinee.chooser, steps=_GivenSteps(prompter, steps.wording))
    return replace(examinee, chooser=chooser)


def opening(examinee: Examinee, question: Question) -> str | Chat:
    """The prompt of `examinee.choose`."""
    chooser = examinee.chooser
    return chooser.steps.prompt(question) if examinee.reasons else chooser.direct_prompt(question)


def indexes(choice: str | None) -> tuple[int, ...]:
    return tuple(map(LETTERS.index, choice or ""))


def spelled(question: Question, choice: str) -> str:
    """As a person would put it: "C (Insulin)"."""
    return " and ".join(f"{LETTERS[n]} ({question.options[n]})" for n in indexes(choice))


def shown(question: Question, chosen: Chosen) -> Message:
    """The model's turn, for an example."""
    if chosen["reply"] is not None:
        return Message("assistant", chosen["reply"])
    return Message("assistant", f"Answer: {spelled(question, chosen['choice'] or '')}")
