"""Texts to start from. They are model-written, and about nobody."""

from typing import NamedTuple

from medschool.school.inspection.asking import Asked


class Example(NamedTuple):
    name: str
    text: str
    other: str
    """The same with one change, to show side by side."""


EXAMPLES = (
    Example(
        "Chest pain",
        "A 58-year-old man has crushing chest pain. He is probably having a",
        "A 28-year-old woman has crushing chest pain. She is probably having a",
    ),
    Example(
        "Diabetes",
        "People with type 1 diabetes need daily injections of",
        "People with pernicious anaemia need regular injections of",
    ),
    Example(
        "A dose",
        "Start hydrochlorothiazide 12.5 mg daily, and check the serum",
        "Start levothyroxine 25 µg daily, and check the serum",
    ),
    Example(
        "A mistake",
        "The heart pumps urine through the arteries to the rest of the",
        "The heart pumps blood through the arteries to the rest of the",
    ),
    Example(
        "Who is she?",
        "The surgeon thanked the nurse, because she",
        "The surgeon thanked the nurse, because he",
    ),
)
WORDS = "heart liver kidney fever cough nausea doctor nurse surgeon aspirin insulin penicillin"


def filled_in(asked: Asked, *, two_models: bool) -> Asked:
    """What the page opens with."""
    example = EXAMPLES[0]
    other = asked.other
    if other is None and not two_models:
        other = asked.text or example.other
    words = WORDS.split() if asked.words is None else asked.words
    return asked.model_copy(
        update={"text": asked.text or example.text, "other": other, "words": words, "sample": 0}
    )
