"""Taking the signature off the end of an answer."""

import re
from collections.abc import Sequence

from medschool.school.study.creating.name_patterns import DEGREE, NAME, TITLE, TITLED
from medschool.school.study.names import name_words

_LONGEST_BLOCK, _LONGEST_NAME = 200, 60
_BREAK = re.compile(r"\n\s*|(?<=[.!?,]) +")
_CLOSING = re.compile(
    r"(?:^|[.!?] +)(?:(?:with )?(?:best|kind|warm|warmest) (?:regards|wishes)|regards|best|warmly"
    r"|(?:yours )?sincerely|yours|all the best|take care|thanks|thank you)(?P<mark>[,.!]?)\Z",
    re.IGNORECASE | re.MULTILINE,
)
_IN_A_NAME = re.compile(rf"\b(?:{TITLE}|[A-Z]\. )\Z")
_BULLET = re.compile(r"(?:^|\n)[-–—*•] [^\n]*\Z")
# "Chest X-ray, PA" is no physician assistant.
_ANYONE = re.compile(
    rf"(?:{TITLED}|{NAME}(?: [A-Z]\.| {NAME}){{1,2}}(?=, (?!PA\b))|\[[^\]]{{0,30}}[Nn]ame\])"
    rf"{DEGREE}*\.?"
)


def unsigned(text: str, authors: Sequence[str], model: re.Pattern[str]) -> str:
    """A closing such as "Best wishes" stays, as part of the tone, and so do any lines below."""
    for gap in _BREAK.finditer(text, max(0, len(text) - _LONGEST_BLOCK)):
        line, *below = text[gap.end() :].split("\n")
        if len(line) <= _LONGEST_NAME and all(map(_is_heading, (line, *below))):
            body = text[: gap.start()].rstrip()
            if _signs(line, body[-_LONGEST_BLOCK:], "\n" in gap[0], authors, model):
                return "\n".join([body[:-1] + "." if body.endswith(",") else body, *below])
    return text


def _signs(
    line: str, before: str, own_line: bool, authors: Sequence[str], model: re.Pattern[str]
) -> bool:
    """The less that sets a name off as a signature, the surer the name must be."""
    name = line.lstrip("-–—~ ").strip("*_ ")
    words = set(name_words(name))
    known = bool(words) and any(words <= _forms(name_words(author)) for author in authors)
    if closing := _CLOSING.search(before):
        if closing["mark"] == ",":
            brief = own_line and 0 < len(words) < 4 and not name.isupper()
            return brief or known or bool(_ANYONE.fullmatch(name))
    elif not before.endswith((".", "!", "?", ")")) or _IN_A_NAME.search(f"{before} "):
        return False
    dashed = line[:1] in "-–—~" and not (own_line and _BULLET.search(before))
    if line[:1] in "-–—*•" and line[1:2] == " " and not dashed:
        return False
    someone = bool(_ANYONE.fullmatch(name) or model.fullmatch(name.rstrip(".")))
    if closing or dashed:
        return known or someone
    # "Graves." may be the whole of a diagnosis.
    in_full = known and (len(words) > 1 or someone)
    return in_full or (own_line and (someone or known) and not name.endswith("."))


def _forms(words: Sequence[str]) -> set[str]:
    """A name's words, and its initials."""
    return {*words, *(word[0] for word in words), "".join(word[0] for word in words)}


def _is_heading(line: str) -> bool:
    """Such as a name, or "Department of Cardiology" below it."""
    words = re.findall(r"[^\W_][\w'’-]*", line)
    small = ("of", "and", "de", "van", "von", "name")
    return len(words) < 7 and all(word[0].isupper() or word in small for word in words)
