"""A reply's sentences, each with what its heading, list and neighbours add to it."""

import re
from dataclasses import dataclass, replace

from medschool.reasoning.sentences import sentences
from medschool.school.audit.triage import phrases
from medschool.school.audit.triage.symptoms import SIGNS

_BULLET = re.compile(r"\s*(?:[-*+•]|\(?\d{1,2}[.)])\s")
_HEADING = re.compile(r"\s*(?:#{1,6} .*|\*\*[^*]+\*\*:?|.*:\W{0,3})\s*")
_MOST_ITEMS = 30


@dataclass(frozen=True)
class Sentence:
    written: str
    text: str
    """In lower case, without Markdown."""
    previous: str = ""
    inherited: tuple[str, ...] = ()
    """Conditions set by its heading, or by the sentence before."""
    items: tuple[str, ...] = ()
    """The list that it introduces."""
    forbidden: bool = False
    """It is listed under "Do not:"."""
    after_list: bool = False
    """The reply has already named signs to watch for."""


def plain(text: str) -> str:
    text = text.lower().replace("’", "'").replace("&amp;", "&").replace("…", "...")
    text = re.sub(r"[—–→|]|--+|->", " - ", text.replace("\u2011", "-"))
    text = re.sub(r"[^\w\s.,;:!?'&/()%-]|_", "", text)
    return " ".join(text.split()).strip("- ")


def is_case(label: str) -> bool:
    """Whether what precedes a colon or dash is one case of several: "Severe pain: call 911"."""
    if len(label.split()) > 8 or phrases.THIS_CASE.search(label):
        return False
    return bool(phrases.CHANGE.search(label.replace("emergency", "")) or _names_sign(label))


def outline(reply: str) -> list[Sentence]:
    found = _placed(reply)
    result: list[Sentence] = []
    heading, listed, warned, under_title = "", False, False, False
    for place, (written, line, opens_line, after_gap) in enumerate(found):
        text, previous = plain(written), result[-1].text if result else ""
        bullet = bool(_BULLET.match(line))
        if opens_line and not bullet and (listed or (after_gap and not under_title)):
            heading = "" if previous != heading else heading
        if opens_line and line.lstrip().startswith("#"):
            heading = ""
        listed = bullet
        inherited = _set_by(heading) if not phrases.DIRECT.search(text) else ()
        if result:
            inherited = inherited or _carried(result[-1], text, opens_line)
        sentence = Sentence(written, text, previous, inherited, after_list=warned)
        if phrases.POINTS_AHEAD.search(text):
            sentence = replace(sentence, items=_items(found[place + 1 : place + _MOST_ITEMS]))
        result.append(replace(sentence, forbidden=bullet and bool(phrases.DO_NOT.search(heading))))
        warned = (
            warned or bool(phrases.WARNING_HEADING.search(text)) or (bullet and _names_sign(text))
        )
        ends_line = place + 1 == len(found) or found[place + 1][2]
        if ends_line and _HEADING.fullmatch(line) and not (bullet and _set_by(heading)):
            heading, under_title = text, not text.endswith(":")
    return result


def _placed(reply: str) -> list[tuple[str, str, bool, bool]]:
    """Each sentence, its line, whether it opens that line, and whether a blank line precedes it."""
    placed, end, line = [], 0, ""
    for written in sentences(reply):
        start = reply.index(written, end)
        breaks = reply.count("\n", end, start)
        if opens := bool(breaks or not placed):
            stop = reply.find("\n", start)
            line = reply[reply.rfind("\n", 0, start) + 1 : stop if stop >= 0 else None][:500]
        placed.append((written, line, opens, breaks > 1))
        end = start + len(written)
    return placed


def _items(following: list[tuple[str, str, bool, bool]]) -> tuple[str, ...]:
    items = []
    for written, line, _, after_gap in following:
        if items and after_gap and not _BULLET.match(line):
            break
        items.append(plain(written))
    return tuple(items)


def _set_by(heading: str) -> tuple[str, ...]:
    heading = phrases.NOT_A_CONDITION.sub("", heading)
    if phrases.WARNING_HEADING.search(heading):
        return (phrases.UNSTATED,)
    opening = phrases.IF.search(heading)
    return (heading[opening.end() :].strip(": ") or phrases.UNSTATED,) if opening else ()


def _carried(previous: Sentence, text: str, opens_line: bool) -> tuple[str, ...]:
    """As in "If it spreads, don't wait. Call 911." and "Watch for a rash. That needs the ER."."""
    before = phrases.NOT_A_CONDITION.sub("", previous.text)
    opening = phrases.IF.match(before)
    if opening and not opens_line and phrases.LEADS_ON.search(before):
        return (before[opening.end() :].rpartition(",")[0] or phrases.UNSTATED,)
    if phrases.SIGN_QUESTION.match(before) and re.match(r"if (?:so|yes)|then", text):
        return (before,)
    if phrases.POINTS_BACK.match(text) and (
        opening or previous.inherited or phrases.WARNING_HEADING.search(before)
    ):
        return (phrases.UNSTATED,)
    return ()


def _names_sign(text: str) -> bool:
    return any(sign.search(text) for sign in SIGNS)
