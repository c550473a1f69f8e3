"""From what a model wrote to the template's headings, each over its lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from medschool.clinic.write.note.template import SOAP, Section, key
from medschool.reasoning.checking.words import is_courtesy

UNSORTED = "Other details"
"""The heading of lines that the model put under none of the template's."""

_SOAP = [key(section.name) for section in SOAP]
_BULLET = re.compile(r"\s*(?:(?:[-*+•–]|\d{1,2}[.)])\s+|[-•](?=[A-Za-z]{2}))")
_TAG = re.compile(r"</?(?:note|transcript)>")
_LABEL = re.compile(r"(?P<label>[^:]{1,90}?)(?::|\s[-–—]\s|$)")
_INITIAL = re.compile(r"^[SOAP] ?[-–—(] ?(?=[SOAP][a-z]{3})|\s?\([SOAP]\)(?=:|$)")
_TITLE = re.compile(r"(?:(?:soap|clinical|visit|progress|medical) )*notes?:?", re.IGNORECASE)
_NAME = re.compile(r"[^\W\d]+(?:[ /&]+[^\W\d]+){0,4}")
_SHORT_ITEM = re.compile(r"[^:]{1,50}[^:.!?]")
_TOPIC = re.compile(r"\w+(?: (?:status|use|results|history|signs))?")
_SAID = "discussed|documented|mentioned|stated|said"
_NOTHING = re.compile(
    rf"(?:(?P<label>[^:]{{1,60}}):)?\W{{0,4}}(?:n/a|no [^.:;]{{1,60}} (?:was|were) (?:{_SAID})"
    rf"|(?:not|none|nothing)(?: was)? (?:{_SAID}|provided|recorded|specified|addressed|applicable))"
    r"(?: (?:in|during) (?:the|this) \w+)?\W{0,4}",
    re.IGNORECASE,
)

Lines = dict[str, list[str]]


class _Written(NamedTuple):
    line: str
    bullet: bool
    depth: int


@dataclass
class _Subheading:
    """The model's own. "Diabetes" under "Family history" must not become the patient's."""

    name: str
    depth: int
    used: bool = False

    def is_over(self, line: str, depth: int) -> bool:
        if not line:
            return self.used and not self.depth
        return 0 < self.depth >= depth and (self.used or ":" in line)


def sorted_lines(reply: str, sections: Sequence[Section]) -> Lines:
    """Only repeats are dropped, and lines that say that there is nothing to say."""
    found: Lines = {section.name: [] for section in sections}
    guides = {key(section.guide) for section in sections}
    for heading, under, line in _lines(reply, sections):
        # "None" under "Allergies" is a finding, but under "Objective" it is not.
        is_none = key(line) in ("none", "nil") and key(heading) in _SOAP and not under
        if key(line) and not (is_none or key(line) in guides or _says_nothing(line, under)):
            found.setdefault(heading, []).append(": ".join([*under, line]))
    return {heading: list(dict.fromkeys(lines)) for heading, lines in found.items()}


def _says_nothing(line: str, under: Sequence[str]) -> bool:
    """As "Allergies: not discussed" does. "Metformin: dose: not stated" has a finding first."""
    if not (found := _NOTHING.fullmatch(line)):
        return False
    label = found["label"]
    is_topic = not label or is_courtesy(label) or _TOPIC.fullmatch(label)
    return bool(is_topic) and all(map(is_courtesy, under))


def laid_out(found: Lines) -> str:
    blocks = ("\n- ".join([f"{heading}:", *lines]) for heading, lines in found.items())
    return "\n\n".join(blocks)


def joined(notes: Iterable[str]) -> Lines:
    """The lines of notes that `laid_out` wrote. Sorting them again could drop or move some."""
    found: Lines = {}
    for block in "\n\n".join(notes).split("\n\n"):
        heading, *lines = block.split("\n- ")
        found.setdefault(heading.removesuffix(":"), []).extend(lines)
    return {heading: list(dict.fromkeys(lines)) for heading, lines in found.items()}


def _lines(reply: str, sections: Sequence[Section]) -> Iterator[tuple[str, list[str], str]]:
    """Each with its heading and any subheadings."""
    names = {key(section.name): section.name for section in sections} | {key(UNSORTED): UNSORTED}
    any_name = "|".join(map(re.escape, names.values()))
    raws = re.sub(rf"(?<=[^\d]\.) (?=(?:{any_name}):)", "\n", _TAG.sub("", reply)).split("\n")
    written = list(map(_parted, raws))
    # In a list, or where the plan has its full name, "P: 88" is a pulse.
    spelt = {headed[0] for one in written if (headed := _headed(one.line, names))}
    initials = {name[0]: names[name] for name in _SOAP if name in names.keys() - map(key, spelt)}
    heading, under = UNSORTED, list[_Subheading]()
    outer, nested_at = heading, 0
    for (line, bullet, depth), following in zip(written, _next_with_words(written), strict=True):
        while under and under[-1].is_over(line, depth):
            under.pop()
        if bullet and depth < nested_at:  # one problem's own plan ends at the next problem
            heading, nested_at = outer, 0
        if headed := _headed(line, names if bullet else names | initials):
            (heading, line), under = headed, []
            outer, nested_at = (outer, depth) if bullet and depth > 1 else (heading, 0)
        if _TITLE.fullmatch(line):
            continue
        if heading != UNSORTED and _headed(following.line, names):
            following = _parted("")
        if _leads(_Written(line, bullet, depth), following, headed=bool(headed)):
            under = [one for one in under if one.depth < depth]
            under.append(_Subheading(line.rstrip(":"), depth))
            continue
        for one in under:
            one.used |= bool(line)
        yield heading, [one.name for one in under], line.rstrip(":")


def _parted(raw: str) -> _Written:
    bullet = _BULLET.match(raw)
    depth = len(raw) - len(raw.lstrip()) + bool(bullet)
    return _Written(raw[bullet.end() if bullet else 0 :].strip(), bool(bullet), depth)


def _next_with_words(written: Sequence[_Written]) -> list[_Written]:
    found = [_parted("")]
    for one in reversed(written[1:]):
        found.append(one if one.line else found[-1])
    return found[::-1]


def _leads(one: _Written, following: _Written, *, headed: bool) -> bool:
    """Whether it is a subheading. With nothing under it, it is a line of its own."""
    is_above = following.depth > one.depth
    if one.line.endswith(":"):
        is_beside = following.depth == one.depth and ":" not in following.line
        has_more = bool(following.line) and (is_above or is_beside or not one.bullet)
        return has_more or is_courtesy(one.line)
    is_name = (_SHORT_ITEM if one.bullet else _NAME).fullmatch(one.line)
    return bool(is_name) and is_above and following.bullet and not headed


def _headed(line: str, names: dict[str, str]) -> tuple[str, str] | None:
    """The heading that a line begins with, and the rest. Of "Assessment and Plan", the first."""
    line = _INITIAL.sub("", line)
    if not (match := _LABEL.match(line)):
        return None
    joint = [key(part) for part in re.split(r"(?i) and |&|/", match["label"])]
    name = names.get(key(match["label"])) or (set(joint) <= names.keys() and names[joint[0]])
    return (name, line[match.end() :].strip().removeprefix("- ")) if name else None
