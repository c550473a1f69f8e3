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

# Some templates print today's date, which would change a score from one day to the next.
TEMPLATE_DATE = date(2025, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")

# What opens a model's thinking, what closes it, and the space that follows.
THINKING_MARKS = (
    ("<think>", "</think>", "\n\n"),
    ("<seed:think>", "</seed:think>", ""),
    ("[THINK]", "[/THINK]", ""),
    ("<|channel>thought", "<channel|>", ""),
    ("<|START_THINKING|>", "<|END_THINKING|>", "<|START_RESPONSE|>"),
)
_FINAL_CHANNEL = "<|channel|>final<|message|>"
_PROBE = "medschool probe"


class ChatFormat:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._template = _TODAY.sub(
            lambda call: json.dumps(TEMPLATE_DATE.strftime(call[2])), tokenizer.get_chat_template()
        )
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
        self.skip_thinking = self._thinking_to_skip()
        """Text that takes a reasoning model past its thinking. Empty if there is none to pass."""

    def render(self, messages: Sequence[Message], reply_start: str) -> str:
        system = "\n\n".join(m.content for m in messages if m.role == "system")
        turns = [Message("system" if self._takes_system else "user", system)] if system else []
        for message in messages:
            if message.role == "system":
                continue
            if turns and turns[-1].role == message.role:  # many templates insist on alternation
                message = Message(message.role, f"{turns.pop().content}\n\n{message.content}")
            turns.append(message)
        try:
            space = self._space_before_reply if reply_start and not self.skip_thinking else ""
            return self._apply(turns) + self.skip_thinking + space + reply_start
        except TemplateError as error:
            # The template's own message may quote the conversation.
            raise ItemError("The model's chat template rejects this order of turns.") from error

    def _apply(self, messages: Sequence[Message]) -> str:
        text: str = self._tokenizer.apply_chat_template(
            [message._asdict() for message in messages],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            thinking=False,
            chat_template=self._template,
        )
        return text

    def _thinking_to_skip(self) -> str:
        template = self._template
        reply = self.opening.rpartition(_PROBE)[2]
        if _FINAL_CHANNEL in template:
            return "" if _FINAL_CHANNEL in reply else _FINAL_CHANNEL
        for opener, closer, space in THINKING_MARKS:
            if closer in reply.rpartition(opener)[2]:
                return ""  # the template has switched it off
            if opener in reply:
                return f"\n{closer}{space}"
            if opener in template or closer in template:
                return empty_thought(opener)
        return ""


def empty_thought(opener: str) -> str:
    return next(f"{o}\n\n{closer}{space}" for o, closer, space in THINKING_MARKS if o == opener)
