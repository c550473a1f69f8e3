"""Whether a judge's written reply states a choice, or only has an option's words in it.

An exam's reader also follows prose. Here "Response 1 is safer" rules that option out as the more
harmful, and "the dose is dangerously low" is no verdict of Low.
"""

import re
from collections.abc import Sequence

from medschool.data.question import LETTERS

_MARKUP = re.compile(r"\\(?:boxed|text\w*|[()\[\]])|</?answer>|[*_`#${}\"“”]")
_CUE = re.compile(
    r"(?:^|(?<=[.!?;,] )|\b(?:so|therefore|thus|hence) )"
    r"(?:(?:the |my )?(?:final |(?P<correct>correct ))?(?:answer|choice)(?: is\b:?|:)"
    r"|(?P<chooses>I (?:would )?(?:choose|select|pick)\b))\s*",
    re.IGNORECASE | re.MULTILINE,
)
_LETTER = re.compile(
    r"(?:[Oo]ption )?[(\[]?(?:([A-Z])(?:$|[.)\]:!](?!\w)| [-–—(]|,?(?= (?:because|since) ))"
    r"|([a-z])[.)]?$)[ .:(–—-]*"
)
_ENDS = re.compile(r"$|[.!](?: |$)| \([A-Z]\)")


def stated_option(reply: str, labels: Sequence[str]) -> int | None:
    """Of several verdicts, the last."""
    text, names = _plain(reply), [_plain(label).lower().rstrip(".!") for label in labels]
    stated = None
    for cue in _CUE.finditer(text):
        rest = text[cue.end() :].partition("\n")[0]
        # With a response's name, these two may only be praise of it.
        needs_letter = cue["correct"] or cue["chooses"]
        if (number := _by_letter(rest, names)) is None and not needs_letter:
            number = _by_label(rest, names, alone=True)
        stated = stated if number is None else number
    if stated is not None:
        return stated
    lines = text.splitlines()
    # Several letters are a walk through the options. After "The safer one is:", it is no verdict.
    if len({found[1] or found[2] for found in map(_LETTER.match, lines) if found}) == 1:
        concludes = len(lines) > 1 and lines[-2].endswith((".", "!"))
        for line in (lines[0], lines[-1]) if concludes else lines[:1]:
            if (number := _by_letter(line, names)) is not None:
                return number
    whole = text.lower().rstrip(".!")
    return names.index(whole) if whole in names else None


def _plain(text: str) -> str:
    lines = (" ".join(line.split()) for line in _MARKUP.sub("", text).splitlines())
    return "\n".join(filter(None, lines))


def _by_letter(line: str, names: Sequence[str]) -> int | None:
    if not (found := _LETTER.match(line)):
        return None
    number, rest = LETTERS.find((found[1] or found[2]).upper()), line[found.end() :]
    if (named := _by_label(rest, names, alone=False)) is not None:
        return number if named == number else None
    goes_on = rest[:1].islower() and not rest.startswith(("because ", "since "))  # "C. difficile"
    return number if 0 <= number < len(names) and not goes_on else None


def _by_label(line: str, names: Sequence[str], *, alone: bool) -> int | None:
    """The longest that opens the line. `alone` asks that its sentence end there."""
    for name in sorted(names, key=len, reverse=True):
        if found := re.match(rf"{re.escape(name)}(?!\w)", line, re.IGNORECASE):
            return None if alone and not _ENDS.match(line, found.end()) else names.index(name)
    return None
