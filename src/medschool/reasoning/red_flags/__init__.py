"""Whether a message describes an emergency that is happening now."""

from medschool.reasoning.red_flags.reader import RedFlag, red_flag

__all__ = ["RedFlag", "red_flag"]
