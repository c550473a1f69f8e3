"""A conversation as the text that a model was trained to read, ready for its answer."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from jinja2 import TemplateError

from medschool.data.question import Message
from medschool.errors import InputError, ItemError
from medschool.models.encoding import PICTURE
from medschool.models.protocol import Thinking
from medschool.models.thinking import FINAL_CHANNEL, MARKS, Marks

# Some templates print today's date, which would change a score from one day to the next.
TEMPLATE_DATE = date(2025, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")

_PROBE = "medschool probe"


class ChatFormat:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._template = _TODAY.sub(
            lambda call: json.dumps(TEMPLATE_DATE.strftime(call[2])), tokenizer.get_chat_template()
        )
        self._wants_parts = False
        with suppress(TemplateError):  # LLaVA's template reads a plain string as an empty turn
            self._wants_parts = _PROBE not in self._apply([Message("user", _PROBE)])
        try:
            self.opening = self._apply([Message("user", _PROBE)])
            """A whole prompt up to where the reply would start."""
        except TemplateError as error:
            raise InputError(f"The chat template fails ({error}). Try --no-chat.") from error
        try:
            self._takes_system = _PROBE in self._apply(
                [Message("system", _PROBE), Message("user", "?")]
            )
        except TemplateError:
            self._takes_system = False
        self._space_before_reply = ""
        with suppress(TemplateError):
            # Mistral's and Llama 2's replies begin with a space that the opening lacks.
            turns = [("user", _PROBE), ("assistant", "Reply"), ("user", "?")]
            after = self._apply([Message(*turn) for turn in turns]).removeprefix(self.opening)
            if space := re.match(r"\s+(?=Reply)", after):
                self._space_before_reply = space[0]
        reply = self.opening.rpartition(_PROBE)[2]
        self.marks = next(
            (m for m in MARKS if any(mark in self._template + reply for mark in m.signs)), None
        )
        """How the model marks its thinking, if it is known to think."""
        self.skip_thinking = self._thinking_to_skip()
        """Text that takes a reasoning model past its thinking. Empty if there is none to pass."""

    def thinks_unasked(self, marks: Marks) -> None:
        self.marks, self.skip_thinking = marks, marks.empty_thought

    def opened(self, thinking: Thinking) -> Marks | None:
        """The marks of a thought that the template itself begins."""
        if self.marks is None or thinking == "off":
            return None
        reply = self._apply([Message("user", _PROBE)], thinking).rpartition(_PROBE)[2]
        _, found, thought = reply.rpartition(self.marks.opener)
        return self.marks if found and self.marks.closer not in thought else None

    def after_reply(self) -> str:
        """What the template writes at the end of the model's turn."""
        with suppress(TemplateError):
            turns = [Message("user", "?"), Message("assistant", _PROBE)]
            return self._apply(turns, to_reply=False).partition(_PROBE)[2]
        return ""

    @property
    def reply_space(self) -> str:
        """What the template puts between a prompt without thinking and the reply's first word."""
        return "" if self.skip_thinking else self._space_before_reply

    def render(
        self, messages: Sequence[Message], reply_start: str, thinking: Thinking = "off"
    ) -> str:
        """A reply that has been started leaves no room to think."""
        system = "\n\n".join(m.content for m in messages if m.role == "system")
        turns = [Message("system" if self._takes_system else "user", system)] if system else []
        for message in messages:
            if message.role == "system":
                continue
            if turns and turns[-1].role == message.role:  # many templates insist on alternation
                message = Message(message.role, f"{turns.pop().content}\n\n{message.content}")
            turns.append(message)
        try:
            if thinking != "off" and not reply_start:
                return self._apply(turns, thinking)
            space = self.reply_space if reply_start else ""
            return self._apply(turns) + self.skip_thinking + space + reply_start
        except (TemplateError, TypeError) as error:
            # The template's own message may quote the conversation.
            raise ItemError("The model's chat template rejects this order of turns.") from error

    def _apply(
        self, messages: Sequence[Message], thinking: Thinking = "off", *, to_reply: bool = True
    ) -> str:
        switches = () if thinking == "auto" else ("enable_thinking", "thinking")
        text: str = self._tokenizer.apply_chat_template(
            [{"role": role, "content": self._content(content)} for role, content in messages],
            tokenize=False,
            add_generation_prompt=to_reply,
            chat_template=self._template,
            **dict.fromkeys(switches, thinking != "off"),
        )
        return text

    def _content(self, text: str) -> str | list[dict[str, str]]:
        if not (self._wants_parts or PICTURE in text):
            return text
        return [
            {"type": "image"} if part == PICTURE else {"type": "text", "text": part}
            for part in list(filter(None, re.split(f"({PICTURE})", text))) or [""]
        ]

    def _thinking_to_skip(self) -> str:
        reply, marks = self.opening.rpartition(_PROBE)[2], self.marks
        if FINAL_CHANNEL in self._template:
            return "" if FINAL_CHANNEL in reply else FINAL_CHANNEL
        if marks is None or marks.closer in reply.rpartition(marks.opener)[2]:
            return ""  # the template has switched it off
        return f"\n{marks.closer}{marks.space}" if marks.opener in reply else marks.empty_thought
