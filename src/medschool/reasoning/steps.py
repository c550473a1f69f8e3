"""A prompt that asks for writing: reasoning that ends on a choice, or a long answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from medschool.data.question import Message, Question
from medschool.models.protocol import Chat
from medschool.reasoning.prompts import Prompter, earlier_turns, with_pictures
from medschool.reasoning.reading import read_choice
from medschool.reasoning.templates import BARE, DEFAULT, OPEN
from medschool.reasoning.wording import Wording

_NEXT_QUESTION = "\n\nQuestion:"


@dataclass(frozen=True)
class StepPrompter:
    prompter: Prompter
    wording: Wording
    role: str = ""
    """Who the model is to be, ahead of everything else."""

    def prompt(
        self, question: Question, extra: str = "", exemplars: Sequence[Question] | None = None
    ) -> str | Chat:
        """`extra` follows the question, so the prompt still begins as it does without."""
        exemplars = self.prompter.exemplars if exemplars is None else exemplars
        header = self.prompter.template_for(question).fill_header(question)
        header = f"{self.role}\n\n{header}" if self.role else header
        if not self.prompter.chat:
            solved = "".join(f"{self._as_text(q)} {self._worked(q)}\n\n" for q in exemplars)
            return with_pictures(f"{header}{solved}{self._as_text(question, extra)}", question)
        turns = [Message("system", header.strip())] if header else []
        for exemplar in exemplars:
            turns += (turn for turn in exemplar.messages if turn.role != "system")
            turns += (
                Message("user", self._asked(exemplar)),
                Message("assistant", self._worked(exemplar)),
            )
        turns += (*question.messages, Message("user", self._asked(question, extra)))
        return with_pictures(Chat(tuple(turns)), question)

    def free(self, text: str, about: Question | None = None) -> str | Chat:
        """The pictures and passages of the question that it is `about` come first."""
        text = f"{about.passages}\n\n{text}" if about and about.passages else text
        if not self.prompter.chat:
            return "\n\n".join(filter(None, [self.role, text, ""]))
        role = [Message("system", self.role)] if self.role else []
        chat = Chat((*role, Message("user", text)))
        if about is None:
            return chat
        return chat.showing([*(picture for _, picture in about.earlier_pictures), *about.pictures])

    @property
    def stops(self) -> tuple[str, ...]:
        """Plain text has no end of turn, and goes on to a question of the model's own."""
        return () if self.prompter.chat else (_NEXT_QUESTION,)

    def _asked(self, question: Question, extra: str = "") -> str:
        template = self.prompter.template_for(question)
        body = (BARE if template is DEFAULT else template).fill(question)
        if template is OPEN and not self.prompter.chat:
            body = BARE.fill(question).rstrip()
        kind = (
            "select_all"
            if question.select_all
            else "by_word"
            if template.by_word
            else "instruction"
        )
        instruction = "" if question.open_ended else self.wording(f"reasoning.{kind}")
        return "\n\n".join(filter(None, [body, extra, instruction]))

    def _as_text(self, question: Question, extra: str = "") -> str:
        cue = self.prompter.template_for(question).cue
        cue = cue if question.open_ended else self.wording("reasoning.cue")
        return f"{earlier_turns(question)}{self._asked(question, extra)}\n{cue}"

    def _worked(self, exemplar: Question) -> str:
        if exemplar.open_ended:
            return exemplar.references[0]
        cue = self.prompter.template_for(exemplar).cue
        *_, last = (reasoning := exemplar.explanation.strip()).rpartition("\n")
        if last.startswith(cue) and read_choice(last, exemplar).choice == exemplar.answer:
            return reasoning
        return f"{reasoning}\n{cue} {self.prompter.named(exemplar, exemplar.answer)}".lstrip()
