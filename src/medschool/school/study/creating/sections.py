"""A table of a rubric's TOML, read with messages that name the key and the fix."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import TypeVar

from medschool.errors import InputError

MAX_LINE = 500
MAX_TEXT = 10_000
Word = TypeVar("Word", bound=str)
_OTHER_NAMES = {"axes": "axis", "questions": "axis", "choices": "options", "scale": "options"}


class Section:
    def __init__(self, values: Mapping[str, object], place: str, keys: Sequence[str]) -> None:
        self.values, self.place = values, place
        for key in values:
            if key not in keys:
                close = get_close_matches(_OTHER_NAMES.get(key, key.lower()), keys, 1)
                hint = f'Did you mean "{close[0]}"? ' if close else ""
                raise self.error(
                    f"{key[:40]!r} is not a key here. {hint}The keys are {', '.join(keys)}."
                )

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def text(self, key: str, *, long: bool = False) -> str:
        """Empty if it is not given. Only `long` text keeps its line breaks."""
        return self.as_text(self.values.get(key, ""), key, long=long)

    def as_text(self, value: object, key: str, *, long: bool = False) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise self.error(f'"{key}" takes text in quotes.')
        text, limit = str(value).strip(), MAX_TEXT if long else MAX_LINE
        if len(text) > limit:
            raise self.error(f'shorten "{key}" to {limit:,} characters.')
        return text if long else " ".join(text.split())

    def flag(self, key: str) -> bool | None:
        value = self.values.get(key)
        if value is not None and not isinstance(value, bool):
            raise self.error(f'"{key}" must be true or false, without quotes.')
        return value

    def choice(self, key: str, words: Sequence[Word]) -> Word | None:
        found = [word for word in words if word == self.text(key).lower()]
        if key in self.values and not found:
            listed = " or ".join(f'"{word}"' for word in words)
            raise self.error(f'"{key}" must be {listed}.')
        return next(iter(found), None)

    def items(self, key: str) -> list[object]:
        """One value stands for a list of it."""
        value = self.values.get(key, [])
        return value if isinstance(value, list) else [value]

    def tables(self, key: str) -> list[dict[str, object]]:
        tables = [item for item in self.items(key) if isinstance(item, dict)]
        if len(tables) < len(self.items(key)):
            raise self.error(f"write each {key} as a table, under a line [[{key}]].")
        return tables
