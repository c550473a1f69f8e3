"""What either reader finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RedFlag:
    kind: str
    quote: str
    """The words of the message that raised the flag."""
    advice: str
    """What to say before anything else, in the message's language."""
