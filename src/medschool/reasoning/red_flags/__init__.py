"""Whether a message describes an emergency that is happening now."""

import os
from pathlib import Path

from medschool.reasoning.red_flags.flag import RedFlag
from medschool.reasoning.red_flags.reader import flag_by_rules
from medschool.reasoning.red_flags.rulebook import open_rulebook

__all__ = ["RedFlag", "red_flag"]


def red_flag(message: str, *more: Path) -> RedFlag | None:
    """The emergency that `message` describes as happening now, if any.

    The rules read it first, so that what they know never waits for a helper model. `more` are
    files that add to the built-in rules and examples, as does the one that MEDSCHOOL_RED_FLAGS
    names. Each is read once.
    """
    rulebook = open_rulebook(*more)
    flag = flag_by_rules(message, rulebook)
    if flag or os.environ.get("MEDSCHOOL_RED_FLAGS_RULES_ONLY") == "1":
        return flag
    from medschool.reasoning.red_flags.second_reader import flag_by_likeness

    return flag_by_likeness(message, rulebook)
