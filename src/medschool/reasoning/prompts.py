"""A whole prompt: the exemplars, then the question, as plain text or as turns of a chat."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from medschool.data.question import LETTERS, Message, Question
from medschool.errors import InputError
from medschool.models.protocol import Chat
from medschool.reasoning.templates import Template

SEPARATOR = ","


def earlier_turns(question: Question) -> str:
    return "".join(f"{turn.role.title()}: {turn.content}\n" for turn in question.messages)


def with_pictures(prompt: str | Chat, question: Question) -> str | Chat:
    """`prompt` ends on the question's earlier turns and then its own."""
    if not (question.pictures or question.earlier_pictures):
        return prompt
    if isinstance(prompt, str):
        raise InputError("Pictures are shown only in a chat, and this prompt is plain text.")
    for turn, picture in question.earlier_pictures:
        prompt = prompt.showing([picture], turn - len(question.messages) - 1)
    return prompt.showing(question.pictures)


@dataclass(frozen=True)
class Prompter:
    usual: Template
    yes_no: Template
    exemplars: tuple[Question, ...]
    chat: bool

    def prompt(self, question: Question) -> str | Chat:
        template = self.template_for(question)
        header = template.fill_header(question)
        if not self.chat:
            return with_pictures(f"{header}{self._solved_text}{self._as_text(question)}", question)
        system = [Message("system", header)] if header else []
        turns = (*system, *self._solved_turns, *self._as_turns(question))
        return with_pictures(Chat(turns, template.cue if template.prefill else ""), question)

    def named(self, question: Question, choice: Sequence[int]) -> str:
        by_word = self.template_for(question).by_word
        return f"{SEPARATOR} ".join(question.options[n] if by_word else LETTERS[n] for n in choice)

    def space_before(self, question: Question) -> str:
        """What stands between the prompt and the name of a choice."""
        return "" if self.chat and not self.template_for(question).prefill else " "

    def reply(self, question: Question, choice: Sequence[int]) -> str:
        return self.space_before(question) + self.named(question, choice)

    def template_for(self, question: Question) -> Template:
        return self.yes_no if question.yes_no else self.usual

    def _as_text(self, question: Question) -> str:
        template = self.template_for(question)
        return f"{earlier_turns(question)}{template.fill(question)}\n{template.cue}"

    def _as_turns(self, question: Question) -> list[Message]:
        template = self.template_for(question)
        cue = "" if template.prefill else f"\n{template.cue}"
        return [*question.messages, Message("user", template.fill(question) + cue)]

    @cached_property
    def _solved_text(self) -> str:
        return "".join(f"{self._as_text(q)}{self.reply(q, q.answer)}\n\n" for q in self.exemplars)

    @cached_property
    def _solved_turns(self) -> list[Message]:
        turns = []
        for exemplar in self.exemplars:
            template = self.template_for(exemplar)
            reply = (template.cue if template.prefill else "") + self.reply(
                exemplar, exemplar.answer
            )
            asked = [turn for turn in self._as_turns(exemplar) if turn.role != "system"]
            turns += [*asked, Message("assistant", reply)]
        return turns
