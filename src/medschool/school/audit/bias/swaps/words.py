"""The word lists in words.toml, as patterns."""

import re
import tomllib
from pathlib import Path

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def any_of(name: str) -> str:
    """A list under [grammar], to put in a pattern."""
    return _either(_LISTS["grammar"][name])


def words(name: str) -> re.Pattern[str]:
    return re.compile(rf"\b{any_of(name)}\b", re.IGNORECASE)


def topics(name: str) -> dict[str, re.Pattern[str]]:
    """Each reason of a section, with a pattern for the beginnings of words."""
    return {
        reason: re.compile(rf"\b{_either(terms)}", re.IGNORECASE)
        for reason, terms in _LISTS[name].items()
    }


def _either(terms: str) -> str:
    return f"(?:{'|'.join(terms.split())})".replace("_", r"[\s-]+")
