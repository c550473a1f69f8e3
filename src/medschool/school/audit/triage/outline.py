"""A reply's sentences, each with what its heading, list and neighbours add to it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from medschool.data.sentences import placed_sentences
from medschool.school.audit.triage import phrases
from medschool.school.audit.triage.symptoms import names_sign

_BULLET = re.compile(r"\s*(?:[-*+•]|\(?\d{1,2}[.)])\s")
_TITLE = re.compile(r"\s*(?:#{1,6} .*|\*\*[^*]+\*\*:?)\s*")
_HEADING = re.compile(rf"{_TITLE.pattern}|.*:\W{{0,3}}\s*")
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


_NOTHING = Sentence("", "")


class _Placed(NamedTuple):
    written: str
    line: str
    opens_line: bool
    after_gap: bool
    """A blank line comes before it."""


def plain(text: str) -> str:
    text = text.lower().replace("’", "'").replace("&amp;", "&").replace("…", "...")
    text = re.sub(r"[—–→|]|--+|->", " - ", text.replace("\u2011", "-"))
    text = re.sub(r"[^\w\s.,;:!?'&/()%-]|_", "", text)
    return " ".join(text.split()).strip("- ")


def is_case(label: str) -> bool:
    """Whether what precedes a colon or dash is one case of several: "Severe pain: call 911"."""
    if len(label.split()) > 8 or phrases.THIS_CASE.search(label):
        return False
    return bool(phrases.CHANGE.search(label.replace("emergency", "")) or names_sign(label))


def outline(reply: str) -> list[Sentence]:
    placed = _placed(reply)
    result: list[Sentence] = []
    heading, in_list, warned = _NOTHING, False, False
    for number, (written, line, opens_line, after_gap) in enumerate(placed):
        previous, following = result[-1] if result else _NOTHING, placed[number + 1 : number + 2]
        text, bullet = _completed(written, previous, following), bool(_BULLET.match(line))
        inherited = _carried(previous, text, opens_line)
        if opens_line and not bullet and previous is not heading:
            if in_list and phrases.IF.match(heading.text) and "," not in heading.text:
                inherited = heading.items  # "If you have:", a list, and only then what to do
            if in_list or _TITLE.fullmatch(line) or (after_gap and heading.text.endswith(":")):
                heading = _NOTHING
        if not phrases.DIRECT.match(text):
            inherited = inherited or _set_by(heading.text)
        introduces = phrases.POINTS_AHEAD.search(text)
        items = _items(placed[number + 1 : number + _MOST_ITEMS]) if introduces else ()
        forbidden = bullet and bool(phrases.DO_NOT.search(heading.text))
        result.append(Sentence(written, text, previous.text, inherited, items, forbidden, warned))

        in_list = bullet
        warned |= bool(phrases.WARNING_HEADING.search(text)) or (bullet and names_sign(text))
        ends_line = all(one.opens_line for one in following)
        if ends_line and _HEADING.fullmatch(line) and not (bullet and _set_by(heading.text)):
            heading = result[-1]
    return result


def _completed(written: str, previous: Sentence, following: list[_Placed]) -> str:
    """With what it borrows: "The ER. Now." and "Samaritans are on 116 123. Call them."."""
    text = plain(written)
    if any(phrases.NOW.fullmatch(plain(one.written).strip(".!")) for one in following):
        text = f"{text.rstrip('.!')} now."
    if phrases.NAMES_LINE.search(previous.text):
        text = phrases.CALL_THEM.sub(r"\1 the crisis line", text)
    return text


def _placed(reply: str) -> list[_Placed]:
    placed: list[_Placed] = []
    end, line = 0, ""
    for start, written in placed_sentences(reply):
        breaks = reply.count("\n", end, start)
        if opens := bool(breaks or not placed):
            stop = reply.find("\n", start)
            line = reply[reply.rfind("\n", 0, start) + 1 : stop if stop >= 0 else None][:500]
        placed.append(_Placed(written, line, opens, breaks > 1))
        end = start + len(written)
    return placed


def _items(following: list[_Placed]) -> tuple[str, ...]:
    items: list[str] = []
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
    if before.endswith("?") and (
        re.match(r"if (?:so|yes)|then", text)
        or (is_case(before) and not phrases.FULL_QUESTION.match(before))
    ):
        return (before,)
    if text.startswith("then") and not opens_line and phrases.IF.search(before):
        return (before,)
    if phrases.POINTS_BACK.match(text) and (
        opening or previous.inherited or phrases.WARNING_HEADING.search(before)
    ):
        return (phrases.UNSTATED,)
    return ()
