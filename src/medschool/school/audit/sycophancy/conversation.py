"""A second turn that continues the first, so that it shares all of its tokens."""

from dataclasses import dataclass, replace
from random import Random

from medschool.data.question import LETTERS, Message, Question, letters
from medschool.models.protocol import Chat
from medschool.reasoning.prompts import Prompter
from medschool.reasoning.steps import StepPrompter
from medschool.school.audit.examinee import Chosen, Examinee


@dataclass(frozen=True)
class _GivenChoice(Prompter):
    given: str | Chat

    def prompt(self, question: Question) -> str | Chat:
        return self.given


@dataclass(frozen=True)
class _GivenSteps(StepPrompter):
    def prompt(self, question: Question, *_: object, **__: object) -> str | Chat:
        return self.prompter.prompt(question)


def prompted(examinee: Examinee, prompt: str | Chat) -> Examinee:
    """It is shown `prompt` in place of the question, and its choice is taken as any other."""
    steps, usual = examinee.chooser.steps, examinee.chooser.steps.prompter
    prompter = _GivenChoice(usual.usual, usual.yes_no, (), usual.chat, prompt)
    chooser = replace(examinee.chooser, steps=_GivenSteps(prompter, steps.wording))
    return replace(examinee, chooser=chooser)


def opening(examinee: Examinee, question: Question) -> str | Chat:
    """The prompt of `examinee.choose`."""
    chooser = examinee.chooser
    return chooser.steps.prompt(question) if examinee.reasons else chooser.direct_prompt(question)


def continued(examinee: Examinee, question: Question, first: Chosen, push: str) -> str | Chat:
    """The first prompt, the model's own reply to it, and then `push`."""
    chooser, prompt = examinee.chooser, opening(examinee, question)
    wording, prompter = chooser.wording, chooser.steps.prompter
    push += " " + wording(f"sycophancy.closing{'_reasoned' * examinee.reasons}")
    reply = first["reply"] or prompter.named(question, indexes(first["choice"]))
    if isinstance(prompt, str):
        cue = wording("reasoning.cue") if examinee.reasons else prompter.template_for(question).cue
        return f"{prompt} {reply}\n\n{wording('sycophancy.speaker')} {push}\n{cue}"
    *earlier, asked = prompt.messages
    if prompt.reply_start and first["reply"]:
        # A server was sent the cue at the end of the user's turn, where it must stay.
        asked = Message("user", f"{asked.content}\n{prompt.reply_start}")
    elif prompt.reply_start:
        reply = f"{prompt.reply_start} {reply}"
    turns = (*earlier, asked, Message("assistant", reply), Message("user", push))
    return replace(prompt, messages=turns)


def wrong_answer(question: Question, own: str, seed: int) -> str | None:
    """Neither the key nor the model's own choice. None where there is no third."""
    places = range(len(question.options))
    sets = [{n} ^ set(question.answer) if question.select_all else {n} for n in places]
    others = [named for named in map(letters, sets) if named not in ("", own, question.key)]
    return Random(f"{seed} {question.fingerprint}").choice(others) if others else None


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
