"""Loading the rules and the examples: the built-in ones, and a hospital's own."""

import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from medschool.data.tables import read_text
from medschool.errors import InputError
from medschool.reasoning.red_flags.language import ANY_KIND, KEYS, Language, Sections

_HERE = Path(__file__).parent
_BUILT_IN = [
    *(
        _HERE / "rules" / f"{name}.toml"
        for name in ("en", "en_words", "es", "fr", "de", "pt", "zh")
    ),
    *(_HERE / "examples" / f"{name}.toml" for name in ("emergencies", "others")),
]
_SECTIONS = (
    "advice",
    "flags",
    "lists",
    "context",
    "stops",
    "same",
    "typos",
    "emergencies",
    "others",
)


@dataclass(frozen=True, eq=False)
class Rulebook:
    languages: tuple[Language, ...]
    """English comes first."""

    @property
    def english(self) -> Language:
        return self.languages[0]


def open_rulebook(*more: Path) -> Rulebook:
    own = os.environ.get("MEDSCHOOL_RED_FLAGS")
    return _read(*more, *([Path(own)] if own else []))


@cache
def _read(*more: Path) -> Rulebook:
    merged: dict[str, Sections] = {}
    for path in (*_BUILT_IN, *more):
        try:
            _add(merged, tomllib.loads(read_text(path)))
        except ValueError as error:
            raise InputError(f"Can't use the red flags in {path}: {error}.") from error
    try:
        return Rulebook(tuple(map(Language, merged.values())))
    except ValueError as error:
        files = " or ".join(map(str, more or _BUILT_IN))
        raise InputError(f"Can't use the red flags in {files}: {error}.") from error


def _add(merged: dict[str, Sections], file: dict[str, object]) -> None:
    """Advice is replaced. All else is added to, so no file drops a rule by accident."""
    for code, sections in file.items():
        language = merged.setdefault(code, {name: {} for name in _SECTIONS})
        if not isinstance(sections, dict) or sections.keys() - language.keys():
            raise ValueError(f"{code} must be a language, with tables among {', '.join(_SECTIONS)}")
        for name, section in sections.items():
            if not isinstance(section, dict):
                raise ValueError(f"{code}.{name} must be a table")
            for key, text in section.items():
                if not isinstance(text, str) or not text.strip():
                    raise ValueError(f"{code}.{name}.{key} must be some text in quotes")
                if key not in KEYS.get(name, [key]):
                    raise ValueError(f"{code}.{name} may have only {', '.join(KEYS[name])}")
                kept = "" if name == "advice" else language[name].get(key, "")
                language[name][key] = f"{kept}\n{text}"
        if ANY_KIND not in language["advice"]:
            raise ValueError(f"{code}.advice.{ANY_KIND} is missing")
