"""Conversations as OpenAI, ShareGPT and TRL write them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from medschool.data import cells
from medschool.data.question import Message
from medschool.data.rows import RowError

# Each reply is learnt with all the turns before it, so the work grows with the square of this.
MAX_TURNS = 500
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot", "ai"), "assistant"),
}
_TOOL_ROLES = ("tool", "function", "function_call", "observation", "ipython")
_TEXT_PARTS = ("text", "input_text", "output_text")
_SPEAKER = re.compile(r"(?:\A|\n\n)(Human|Assistant):")
_FORM = 'a list of {"role": "system", "user" or "assistant", "content": …}'


class UnusableError(Exception):
    """Why a sound row can't be learnt. It is left out, and a note says so."""


class Turn(NamedTuple):
    role: str
    content: str
    learn: bool = True

    @property
    def message(self) -> Message:
        return Message(self.role, self.content)


def read_turns(value: object, column: str) -> list[Turn]:
    turns = cells.unpacked(value) or []
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        raise RowError(f'"{column}" must be {_FORM}.')
    if len(turns) > MAX_TURNS:
        raise RowError(f"a conversation may have at most {MAX_TURNS} turns. Split it.")
    return [_turn(turn, column) for turn in turns]


def text_or_turns(value: object, column: str) -> str | list[Turn]:
    """Text that only looks like JSON stays text: a model may be taught to write it."""
    found = cells.unpacked(value)
    found = [found] if isinstance(found, dict) else found
    if cells.holds_turns(found) or isinstance(value, list):
        return read_turns(found, column)
    return cells.tidy(cells.as_text(value, f'"{column}"'))


def spoken_turns(text: str) -> list[Turn]:
    """The turns of "Human: … Assistant: …", or none if it is not written so."""
    before, *parts = _SPEAKER.split(text)
    turns = [{"role": r, "content": c} for r, c in zip(parts[::2], parts[1::2], strict=True)]
    return [] if before else read_turns(turns, "chosen")


def replies(turns: Sequence[Turn]) -> list[int]:
    """Which turns are the assistant's, and meant to be learnt."""
    return [n for n, t in enumerate(turns) if t.role == "assistant" and t.learn and t.content]


def _turn(turn: Mapping[str, object], column: str) -> Turn:
    speaker = str(turn.get("role") or turn.get("from")).strip().casefold()
    if speaker in _TOOL_ROLES or turn.get("tool_calls") or turn.get("function_call"):
        raise UnusableError("left out, as tool calls are not learnt.")
    if speaker not in _ROLES or not ("content" in turn or "value" in turn):
        raise RowError(f'"{column}" must be {_FORM}.')
    content = turn.get("content", turn.get("value"))
    if isinstance(content, list):
        content = "\n".join(map(_part, content))
    weight = str(turn.get("weight")).casefold()
    if weight not in ("none", "1", "1.0", "true", "0", "0.0", "false"):
        raise RowError('a turn\'s "weight" must be 1 (learn it) or 0 (only show it).')
    text = cells.tidy(cells.as_text(content, "a message"))
    return Turn(_ROLES[speaker], text, weight not in ("0", "0.0", "false"))


def _part(part: object) -> str:
    if not isinstance(part, dict):
        return cells.as_text(part, "a message")
    if part.get("type", "text") not in _TEXT_PARTS or "text" not in part:
        raise UnusableError("left out, as a message has a part that is not text, such as an image.")
    return cells.as_text(part["text"], "a message")
