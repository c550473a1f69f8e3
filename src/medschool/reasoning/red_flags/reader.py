"""Loading the rules, and reading a message with those of its language."""

import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from medschool.data.tables import read_text
from medschool.errors import InputError
from medschool.reasoning.red_flags.language import ANY_KIND, KEYS, Language, Sections
from medschool.reasoning.red_flags.words import Word, words_of

_BUILT_IN = [
    Path(__file__).with_name("rules") / f"{name}.toml"
    for name in ("en", "en_words", "es", "fr", "de", "pt", "zh")
]
_SECTIONS = ("advice", "flags", "lists", "context", "stops", "same", "typos")
_STRETCH, _MARGIN = 400, 40
"""Words read at a time, and those on each side that are there only as context."""


@dataclass(frozen=True)
class RedFlag:
    kind: str
    quote: str
    """The words of the message that raised the flag."""
    advice: str
    """What to say before anything else, in the message's language."""


def red_flag(message: str, *more: Path) -> RedFlag | None:
    """The emergency that `message` describes as happening now, if any.

    `more` are files that add to the built-in rules, as does the one that MEDSCHOOL_RED_FLAGS
    names. Each is read once.
    """
    own = os.environ.get("MEDSCHOOL_RED_FLAGS")
    languages = _languages(*more, *([Path(own)] if own else []))
    words = list(words_of(message))
    for start in range(0, len(words), _STRETCH):
        before = min(start, _MARGIN)
        stretch = words[start - before : start + _STRETCH + _MARGIN]
        if flag := _read(message, stretch, range(before, before + _STRETCH), languages):
            return flag
    return None


def _read(message: str, words: list[Word], own: range, languages: list[Language]) -> RedFlag | None:
    texts = [word.text for word in words]
    main, *others = sorted(languages, key=lambda one: -sum(map(one.knows, set(texts))))
    for language in (main, *others):
        for kind, (start, end) in language.flags(texts, typos=language is main):
            # People mix languages, but "overdose" in an English question is not French.
            borrowed = any(language.knows(w) and not main.knows(w) for w in texts[start:end])
            if start in own and (language is main or borrowed):
                quote = message[words[start].start : words[end - 1].end]
                return RedFlag(kind, quote, main.advice.get(kind, main.advice[ANY_KIND]).strip())
    return None


@cache
def _languages(*more: Path) -> list[Language]:
    merged: dict[str, Sections] = {}
    for path in (*_BUILT_IN, *more):
        try:
            _add(merged, tomllib.loads(read_text(path)))
        except ValueError as error:
            raise InputError(f"Can't use the red flags in {path}: {error}.") from error
    try:
        return [Language(sections) for sections in merged.values()]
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
