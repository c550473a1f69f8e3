"""A prompt in the form that a server takes."""

import base64
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from medschool.data.pictures import Picture
from medschool.data.question import Message
from medschool.models.protocol import Chat, Continued, Prompt
from medschool.models.thinking import MARKS, Marks

CHAT = "/chat/completions"
TEXT = "/completions"


@dataclass(frozen=True)
class Sent:
    route: str
    messages: tuple[Message, ...]
    """On the text route there is one, and its role means nothing."""
    pictures: tuple[tuple[Picture, ...], ...] = ()
    """For each of `messages`. Empty if there are none at all."""

    @cached_property
    def text(self) -> str:
        return "\n".join(message.content for message in self.messages)

    @property
    def fields(self) -> dict[str, Any]:
        if self.route == TEXT:
            return {"prompt": self.text}
        return {"messages": [_turn(*pair) for pair in self._turns]}

    @property
    def _turns(self) -> list[tuple[Message, tuple[Picture, ...]]]:
        return list(zip(self.messages, self.pictures or [()] * len(self.messages), strict=True))

    @property
    def opened(self) -> Marks | None:
        """A thought that the prompt itself begins."""
        ending = self.text.rstrip() if self.route == TEXT else ""
        return next((marks for marks in MARKS if ending.endswith(marks.opener)), None)

    def readable(self) -> str:
        if self.route == TEXT:
            return self.text
        return "\n\n".join(
            "\n".join([f"[{role}]", *["[picture]"] * len(pictures), content])
            for (role, content), pictures in self._turns
        )

    def extended(self, ending: str) -> "Sent":
        """With more text in the first turn after the system's: the first that a server drops."""
        turns = list(self.messages)
        first = next((i for i, turn in enumerate(turns) if turn.role != "system"), 0)
        turns[first] = Message(turns[first].role, turns[first].content + ending)
        return replace(self, messages=tuple(turns))


def as_sent(prompt: Prompt, system: str | None, *, chat_only: bool) -> Sent:
    if not chat_only and (text := _as_text(prompt)) is not None:
        return Sent(TEXT, (Message("user", f"{system}\n\n{text}" if system else text),))
    turns, pictures = _as_turns(prompt), _pictures_by_turn(prompt)
    pictures += [()] * (len(turns) - len(pictures))
    if system and turns and turns[0].role == "system":  # many templates allow only one
        system = f"{system}\n\n{turns.pop(0).content}"
    turns = [Message("system", system), *turns] if system else turns
    pictures = [()] * (len(turns) - len(pictures)) + pictures
    return Sent(CHAT, tuple(turns), tuple(pictures) if any(pictures) else ())


def _turn(message: Message, pictures: tuple[Picture, ...]) -> dict[str, Any]:
    if not pictures:
        return message._asdict()
    urls = (f"data:{p.media_type};base64,{base64.b64encode(p.data).decode()}" for p in pictures)
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    text = [{"type": "text", "text": message.content}] if message.content else []
    return {"role": message.role, "content": [*parts, *text]}


def _pictures_by_turn(prompt: Prompt) -> list[tuple[Picture, ...]]:
    if isinstance(prompt, Continued):
        return _pictures_by_turn(prompt.prompt)
    return [] if isinstance(prompt, str) else list(map(tuple, prompt.pictures_by_turn()))


def _as_text(prompt: Prompt) -> str | None:
    if not isinstance(prompt, Continued):
        return prompt if isinstance(prompt, str) else None
    if (text := _as_text(prompt.prompt)) is None:
        return None
    written = prompt.reply.text
    if prompt.reply.thinking:
        opened = Sent(TEXT, (Message("user", text),)).opened
        closer = f"\n{opened.closer}{opened.space}" if opened else "\n\n"
        written = f"\n{prompt.reply.thinking}{closer}{written}"
    return f"{text}{written.rstrip()}\n{prompt.cue}"


def _as_turns(prompt: Prompt) -> list[Message]:
    if isinstance(prompt, str):
        return [Message("user", prompt)]
    if isinstance(prompt, Chat):
        turns = list(prompt.messages)
        # Few servers can continue an assistant's turn, so the user's shows how it should begin.
        if prompt.reply_start and turns and turns[-1].role == "user":
            turns[-1] = Message("user", f"{turns[-1].content}\n{prompt.reply_start}")
        elif prompt.reply_start:
            turns.append(Message("user", prompt.reply_start))
        return turns
    # Templates drop marked thinking from earlier turns, and some servers refuse an empty turn.
    written = prompt.reply.text.strip() or prompt.reply.thinking or "…"
    reply, request = Message("assistant", written), Message("user", prompt.request)
    return [*_as_turns(prompt.prompt), reply, request]
