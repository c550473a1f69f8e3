"""The prompts of the generating strategies, any of which a user may replace."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from medschool.data.tables import read_text
from medschool.errors import InputError

_BUILT_IN = Path(__file__).with_suffix(".toml")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_OPEN_SECTION = "team"


@dataclass(frozen=True)
class Wording:
    sections: dict[str, dict[str, str]]

    def __call__(self, name: str, **values: object) -> str:
        """Fill in `section.key`, in one pass, so that braces in a reply stay braces."""
        section, key = name.split(".")
        text = self.sections[section][key]
        return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)


def read_wording(path: Path | None = None, *of_job: Path) -> Wording:
    """`path` is the user's file. `of_job` are further built-in ones."""
    sections = tomllib.loads("\n".join(p.read_text(encoding="utf-8") for p in (_BUILT_IN, *of_job)))
    try:
        own = tomllib.loads(read_text(path)) if path else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    for name, section in own.items():
        if name not in sections or not isinstance(section, dict):
            raise InputError(f"{path}: {name} is not a section. They are {', '.join(sections)}.")
        for key, text in section.items():
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"{path}: {name}.{key} must be some text in quotes.")
            if name != _OPEN_SECTION:
                _check(f"{path}: {name}.{key}", text, sections[name], key)
        kept = {} if name == _OPEN_SECTION and section else sections[name]
        sections[name] = kept | {key: text.strip() for key, text in section.items()}
    return Wording(sections)


def _check(place: str, text: str, built_in: dict[str, str], key: str) -> None:
    if key not in built_in:
        raise InputError(f"{place} is unknown. That section has {', '.join(built_in)}.")
    needed, found = (set(_PLACEHOLDER.findall(t)) for t in (built_in[key], text))
    if needed - found - {"count", "number"} or (needed and found - needed):
        names = ", ".join(f"{{{name}}}" for name in sorted(needed))
        raise InputError(f"{place} must have these placeholders and no others: {names}.")
