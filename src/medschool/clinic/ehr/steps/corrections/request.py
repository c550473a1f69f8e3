"""Which step a correction names, and what it asks of it."""

import re
from dataclasses import dataclass
from typing import Literal

from medschool.errors import InputError
from medschool.reasoning.numerals import value_of

WHOLE = (
    r"(?:\d{1,9}|(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)"
    r"(?:[ -](?:one|two|three|four|five|six|seven|eight|nine))?|(?:thir|four|fif|six|seven|eigh"
    r"|nine)teen|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b"
)
Action = Literal["change", "add", "remove", "negate"]

_STEP = rf"step ?#?(?P<step>{WHOLE})"
_OPENING = r"(?:(?:no|please|actually|can you|could you),? )*"
_MUST = r"(?:should|must|needs to|has to|ought to)"
_VERB = r"(?:be|use|keep|show|take|have|say|give)\b"
_REST = r" ?(?P<rest>.+)"
_FORMS: list[tuple[Action, str]] = [
    ("remove", rf"(?:remove|delete|drop|skip|omit|leave out|without) {_STEP}"),
    ("remove", rf"{_STEP}(?: {_MUST}|:) (?:be )?(?:removed?|deleted?|drop(?:ped)?|left out|go)"),
    ("negate", rf"(?:negate|invert|reverse) {_STEP}"),
    (
        "negate",
        rf"{_STEP}(?: {_MUST} be|:) (?:the opposite|negated|reversed|the other way a?round)",
    ),
    ("add", rf"{_STEP}(?: {_MUST}|[:,])? (?:be )?also (?:{_VERB})?{_REST}"),
    ("add", rf"(?:add to {_STEP}[:,]?){_REST}"),
    ("add", rf"add (?P<rest>.+) to {_STEP}"),
    ("change", rf"{_STEP} {_MUST}(?P<no> not|n['’]t) (?:{_VERB})?{_REST}"),
    ("change", rf"{_STEP} {_MUST} (?:{_VERB})?{_REST}"),
    ("change", rf"(?:change|set|switch) {_STEP} to {_REST}"),
    ("change", rf"make {_STEP} {_REST}"),
    ("change", rf"(?:(?:in|for|at) {_STEP}[:,]?) (?:{_VERB})?{_REST}"),
    ("change", rf"{_STEP} ?[:,] ?(?:{_VERB})?{_REST}"),
]
_PATTERNS = [(action, re.compile(_OPENING + form, re.IGNORECASE)) for action, form in _FORMS]
_BEGINNING = re.compile(
    rf"{_OPENING}(?:(?:remove|delete|drop|skip|omit|leave out|without|negate|invert|reverse|change"
    rf"|set|switch|make|in|for|at|add(?: .+)? to) )?{_STEP}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Request:
    step: int
    """From 1."""
    action: Action
    words: str = ""


def is_correction(text: str) -> bool:
    """It opens by naming a step. It may still be one that `changed` doesn't understand."""
    return bool(_BEGINNING.match(_tidy(text)))


def read_request(text: str) -> Request:
    for action, pattern in _PATTERNS:
        if match := pattern.fullmatch(_tidy(text)):
            parts = match.groupdict()
            words = "not " * bool(parts.get("no")) + parts.get("rest", "").strip()
            return Request(whole(match["step"]), action, words)
    raise InputError(
        "Name one step and say what it should be, as in “step 3 should be the last stay”, "
        "“step 1 should also be only gender f” or “remove step 2”."
    )


def whole(text: str) -> int:
    """Of a match of `WHOLE`."""
    return int(text) if text.isdigit() else int(value_of(text.lower()))


def _tidy(text: str) -> str:
    return re.sub(r"(?:,? please)?[.!?]?$", "", " ".join(text.split()), count=1)
