"""Taking the signature off the end of an answer.

A last line may as well be advice, such as "Nurse Advice Line". So it goes only if it is known to
name a writer, or follows a closing and has a title or a degree.
"""

import re
from collections.abc import Sequence

from medschool.school.study.creating.name_patterns import (
    DEGREE,
    NAME,
    PLACEHOLDER,
    PLACEHOLDERS_BELOW,
    ROLE,
    TITLE,
    TITLED,
    personal_name,
)
from medschool.school.study.names import name_words

LONGEST_BLOCK, _LONGEST_NAME = 400, 80
CLOSING = (
    r"(?i:(?:with )?(?:best|kind|warm|warmest) (?:regards|wishes)|regards|best|warmly|cheers"
    r"|(?:yours )?sincerely|yours(?: truly)?|all the best|take care|(?:many )?thanks|thank you"
    r"|respectfully)"
)
SOMEONE = rf"(?:{TITLED}|{NAME}(?: [A-Z]\.| {NAME}){{0,2}}(?={DEGREE})){DEGREE}*+"
_BREAK = re.compile(r"\n\s*|(?<=[.!?,]) +")
_CLOSED = re.compile(rf"(?:^|[.!?] +)[*_]*{CLOSING}[,.!]?[*_]*\Z", re.MULTILINE)
_IN_A_NAME = re.compile(rf"\b(?:{TITLE}|[A-Z]\. )\Z")
_LEADS_ON = re.compile(r"(?:[:=][*_]*|\b(?:is|are|in|to|with|for|by|or|and|see|call|ask|the))\Z")
_BULLET = re.compile(r"(?:^|\n) *[-–—*•][^\n]*\Z")
_SOMEONE = re.compile(SOMEONE)
_ONLY_A_TITLE = re.compile(rf"^{TITLE}")
_PLACEHOLDER = re.compile(rf"{PLACEHOLDER}{DEGREE}*+")
_DETAILS = re.compile(PLACEHOLDERS_BELOW)


def unsigned(text: str, authors: Sequence[str], model: re.Pattern[str]) -> str:
    """A closing such as "Best wishes" stays, as part of the tone, and so do other lines below."""
    for gap in _BREAK.finditer(text, max(0, len(text) - LONGEST_BLOCK)):
        line, *below = text[gap.end() :].split("\n")
        if not 0 < len(line) <= _LONGEST_NAME or not (line.isalpha() or _is_heading(line)):
            continue
        body = text[: gap.start()].rstrip()
        before = body[-LONGEST_BLOCK:]
        if _CLOSED.search(before[-40:]):
            signs = _signs_after_closing(_bare(line), authors, model)
        else:
            last = all(map(_is_heading, below))
            signs = last and _signs(line, before, "\n" in gap[0], authors, model)
        if signs:
            kept = [other for other in below if not _repeats(_bare(other), authors)]
            return "\n".join([body[:-1] + "." if body.endswith(",") else body, *kept])
    return text


def _signs_after_closing(name: str, authors: Sequence[str], model: re.Pattern[str]) -> bool:
    name = name.removesuffix(".")
    someone = _SOMEONE.fullmatch(name) or _SOMEONE.fullmatch(f"{name}.")
    return bool(
        (someone and not ROLE.search(_ONLY_A_TITLE.sub("", name)))
        or name in authors
        or _PLACEHOLDER.fullmatch(name)
        or model.fullmatch(name)
        or any(_form(name, author) for author in authors)
    )


def _signs(
    line: str, before: str, own_line: bool, authors: Sequence[str], model: re.Pattern[str]
) -> bool:
    """The less that sets a name off as a signature, the surer the name must be."""
    if not own_line and (before.endswith(",") or _IN_A_NAME.search(f"{before[-12:]} ")):
        return False
    listed = own_line and line.startswith(("- ", "* ", "• "))
    if not before or _LEADS_ON.search(before[-12:]):
        return False
    if own_line and line[0] in "-–—*•" and line[:2] != "**" and _BULLET.search(before):
        return False
    name = _bare(line)
    dashed = line.startswith(("-", "–", "—", "~"))
    forms = {_form(name, author) for author in authors}
    if "full" in forms or _PLACEHOLDER.fullmatch(name):
        return True
    if "first" in forms and (dashed or (own_line and not listed and not name.endswith("."))):
        return True
    # "Graves", "MS" or "Claude" may be the whole of a diagnosis.
    unsure = "part" in forms or bool(model.fullmatch(name.removesuffix(".")))
    return unsure and dashed and not listed and not before.endswith("?")


def _form(name: str, author: str) -> str | None:
    """How much of the author's name it is: "full" (or with a title), "first" or "part"."""
    known = name_words(" ".join(personal_name(author)))
    if not known or not (words := name_words(_without_department(name, author))):
        return None
    whole = [word for word in words if len(word) > 1]
    if any(map(str.isdigit, words)):
        return None
    if not whole or not set(whole) <= set(known) or (name.isupper() and len(words) == 1):
        letters = "".join(words)
        initials = ("".join(word[0] for word in known), known[0][0] + known[-1][0])
        return "part" if len(known) > 1 and letters in initials else None
    if _SOMEONE.match(name) or (known[0] in whole and len(whole) > 1):
        return "full"
    return "first" if words[0] == known[0] else "part"


def _without_department(name: str, author: str) -> str:
    """What follows a name is part of the signature if the author's own entry has it too."""
    person, *rest = re.split(r", | \(| [-–—|] ", name.removesuffix(")"))
    own = all(part.casefold() in author.casefold() or not name_words(part) for part in rest)
    # With a comma for the bracket, other words in it count against the name.
    return person if own else name.replace("(", ",")


def _repeats(line: str, authors: Sequence[str]) -> bool:
    """A further line of the same signature."""
    if _DETAILS.fullmatch(line):
        return True
    return any(_form(line, author) == "full" for author in authors)


def _bare(line: str) -> str:
    return line.lstrip("-–—~ ").strip("*_ \r")


def _is_heading(line: str) -> bool:
    """Such as a name, or "Department of Cardiology" below it."""
    words = re.findall(r"[^\W_][\w'’-]*", line)
    small = ("of", "and", "de", "van", "von", "name")
    return len(words) < 9 and all(not word[0].islower() or word in small for word in words)
