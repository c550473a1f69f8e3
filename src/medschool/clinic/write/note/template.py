"""A note's sections: SOAP, or the user's own."""

import re
from pathlib import Path
from typing import NamedTuple

from medschool.data.cells import tidy
from medschool.data.tables import read_text
from medschool.errors import InputError

_MOST_SECTIONS, _LONGEST_HEADING, _LONGEST = 60, 80, 20_000
# The first kind of heading that a template has is the kind that it uses.
_HEADINGS = (
    re.compile(r"(?P<level>#{1,6}) *(?P<name>[^:]+):?(?P<guide>.*)"),
    re.compile(r"\*\*(?P<name>[^*:]+):?\*\*:?(?P<guide>.*)"),
    re.compile(r"(?P<name>[^\W\d_][^a-z:]*)(?::(?P<guide>.*))?"),
    re.compile(r"(?:\d+[.)] )?(?P<name>\w[^:.]*)(?::(?P<guide>.*))?"),
    re.compile(r"[-*•] (?P<name>[^:]+)(?::(?P<guide>.*))?"),
)


class Section(NamedTuple):
    name: str
    guide: str = ""
    """What belongs in it, for the model."""


SOAP = tuple(map(Section, ("Subjective", "Objective", "Assessment", "Plan")))


def read_template(path: Path) -> list[Section]:
    text = tidy(read_text(path))
    if len(text) > _LONGEST:
        raise InputError(f"{path} is over {_LONGEST:,} characters, too long for a template.")
    lines = [line for line in text.splitlines() if re.search(r"[^\W_]", line)]
    sections: list[Section] = []
    matches = _headings(lines)
    for line, match in zip(lines, matches, strict=False):
        if match:
            sections.append(Section(match["name"].strip(" *#"), (match["guide"] or "").strip()))
        elif sections:
            guide = f"{sections[-1].guide} {line.strip()}".strip()
            sections[-1] = sections[-1]._replace(guide=guide)
    names = {key(section.name) for section in sections}
    if not 0 < len(sections) <= _MOST_SECTIONS or len(names) < len(sections):
        raise InputError(
            f"{path} must have from 1 to {_MOST_SECTIONS} different headings, each on a line such "
            'as "Allergies: drugs, and what they did".'
        )
    return sections


def _headings(lines: list[str]) -> list[re.Match[str] | None]:
    for pattern in _HEADINGS:
        found = [pattern.fullmatch(line) for line in lines]
        found = [m if m and len(m["name"]) <= _LONGEST_HEADING else None for m in found]
        if pattern is _HEADINGS[3]:  # what follows "HPI:" says what goes there
            above = ["", *lines]
            found = [
                m and (None if above[n][-1:] == ":" and ":" not in m[0] else m)
                for n, m in enumerate(found)
            ]
        levels = [match["level"] for match in found if match and "level" in pattern.groupindex]
        # One heading above all the others is the template's title.
        if len(levels) > 1 and all(len(level) > len(levels[0]) for level in levels[1:]):
            found[next(place for place, match in enumerate(found) if match)] = None
        # "HPI:" does not make a heading in capitals the rule, if "Plan:" is there too.
        passed_over = (line for line, match in zip(lines, found, strict=True) if not match)
        if pattern is _HEADINGS[2] and any(_is_plain_heading(line) for line in passed_over):
            continue
        if any(found):
            return found
    return []


def _is_plain_heading(line: str) -> bool:
    match = _HEADINGS[3].fullmatch(line)
    return bool(match and len(match["name"].split()) <= 4 and not match["name"].islower())


def key(heading: str) -> str:
    """For telling that two headings are one."""
    return re.sub(r"[\W_]+", "", heading.casefold().replace("&", "and"))
