"""Whether a message describes an emergency that is happening now."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class RedFlag:
    kind: str
    quote: str
    """The words of the message that raised the flag."""
    advice: str
    """What to say before anything else, in the message's language."""


def red_flag(message: str) -> RedFlag | None:
    found = re.search(r"(?i)chest pain|can.?t breathe|not breathing", message)
    advice = "Seek urgent care now: call your local emergency number."
    return RedFlag("emergency", found[0], advice) if found else None
