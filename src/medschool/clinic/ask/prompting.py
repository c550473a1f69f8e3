"""The question that a turn puts to a strategy."""

from collections.abc import Sequence
from typing import NamedTuple

from medschool.clinic.ask.notebook import Note
from medschool.clinic.ask.options import Style
from medschool.data.pictures import Picture
from medschool.data.question import Message, Question
from medschool.reasoning.wording import Wording


class Exchange(NamedTuple):
    """An earlier turn, without its passages: they would soon fill the context window."""

    turn: int
    asked: str
    pictures: tuple[Picture, ...]
    reply: str


def standing_text(
    style: Style, notes: Sequence[Note], wording: Wording, *, mind_language: bool
) -> str:
    """Empty unless something was asked for, so that a bare question is put as `exam` puts it."""
    knobs = (style.audience, style.length, style.format, style.tone)
    parts = [" ".join(wording(f"ask.{knob}") for knob in knobs if knob)]
    instructions = [*style.instruction, *(n.text for n in notes if n.kind == "instruction")]
    facts = [note.text for note in notes if note.kind == "note"]
    if style.language:
        parts.append(wording("ask.language", language=style.language))
    elif mind_language or any(knobs) or instructions or facts:  # English draws an English answer
        parts.append(wording("ask.same_language"))
    for name, items in (("instructions", instructions), ("notes", facts)):
        if items:
            parts.append(wording(f"ask.{name}", items="\n".join(f"- {item}" for item in items)))
    return "\n\n".join(filter(None, parts))


def question_for(
    text: str, pictures: Sequence[Picture], standing: str, earlier: Sequence[Exchange]
) -> Question:
    messages = [Message("system", standing)] if standing else []
    shown: list[tuple[int, Picture]] = []
    for exchange in earlier:
        shown += ((len(messages), picture) for picture in exchange.pictures)
        messages += (Message("user", exchange.asked), Message("assistant", exchange.reply))
    return Question(
        text,
        (),
        (),
        messages=tuple(messages),
        pictures=tuple(pictures),
        earlier_pictures=tuple(shown),
    )
