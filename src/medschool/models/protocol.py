"""What a strategy may ask of any model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from medschool.data.question import Message


@dataclass(frozen=True)
class Chat:
    """A conversation, for the model's chat template, and how the model's reply begins."""

    messages: tuple[Message, ...]
    reply_start: str = ""


Prompt = str | Chat


class Model(Protocol):
    async def score(self, prompt: Prompt, continuations: Sequence[str]) -> list[float]:
        """The log-probability of each continuation. Raises `TooLongError` rather than cut."""
        ...
