"""Reading a model's free text: its choice, where its turn ends, and whether it declines."""

from medschool.reasoning.reading.choice import Reading, read_choice
from medschool.reasoning.reading.refusals import declines
from medschool.reasoning.reading.turns import without_invented_turns

__all__ = ["Reading", "declines", "read_choice", "without_invented_turns"]
