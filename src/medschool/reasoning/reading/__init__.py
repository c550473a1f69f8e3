"""Reading a model's free text: its choice, where its turn ends, and whether it declines."""

from medschool.reasoning.reading.choice import Reading, read_choice
from medschool.reasoning.reading.refusals import declines
from medschool.reasoning.reading.restating import own_text

__all__ = ["Reading", "declines", "own_text", "read_choice"]
