"""Which of a confirmed query's literals its question supplied."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from medschool.clinic.ehr.literals import SPAN, Literal
from medschool.clinic.ehr.memory.mentions import Mention, text_mention
from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.values import names_of, words_of

_DATE = re.compile(r"(\d{4}-\d\d(?:-\d\d)?)([ T][\d:.]+|%)?")
_FIXED_TIME = re.compile(r"(?:19|2[0-2])\d\d(?:$|-\d\d)")
_RELATIVE = re.compile(
    r"\b(?:today|tonight|yesterday|tomorrow|ago|now|current(?:ly)?|recent(?:ly)?|so far|to date|ytd"
    r"|age[ds]?|old(?:er|est)?|young(?:er|est)?|adults?|child(?:ren)?|elderly"
    r"|(?:last|this|past|previous|prior|next|coming)\W+(?:\w+\W+){0,2}"
    r"(?:(?:hour|day|night|week|weekend|month|quarter|year|decade)s?|winter|spring|summer|autumn|fall))\b",
    re.IGNORECASE,
)
# Queries are full of 0, 1 and 2 for reasons of their own.
_SMALL = 2
_ENOUGH = 3


class Link(NamedTuple):
    literal: Literal
    mention: Mention
    form: str
    before: str = ""
    after: str = ""


def named_texts(question: str, literals: Sequence[Literal]) -> Iterator[Link]:
    """The strings for text columns that stand in the question."""
    words = words_of(question)
    keys = tuple(word[0].casefold() for word in words)
    for literal in literals:
        if not (literal.quoted and literal.column and literal.column.kind == "text"):
            continue
        before, inner, after = "", literal.text, ""
        if literal.operator in (T.LIKE, T.ILIKE):
            before, inner, after = literal.text.partition(literal.text.strip("%") or "%")
        places = ((n, n + len(name), name) for name in names_of(inner) for n in range(len(keys)))
        for first, end in ((a, b) for a, b, name in places if keys[a:b] == name):
            span = slice(words[first].start(), words[end - 1].end())
            mention = text_mention(question, span, {literal.column: (inner,)})
            form = "part" if before or after else "whole"
            yield Link(literal, mention, f"{form} {literal.folding}".strip(), before, after)
            break


def named_figures(mentions: Sequence[Mention], literals: Sequence[Literal]) -> Iterator[Link]:
    for literal in literals:
        before, inner, after = "", literal.text, ""
        if literal.quoted and (span := SPAN.fullmatch(inner)):
            before, inner, after = span.groups()
        elif literal.quoted and (day := _DATE.fullmatch(inner)):
            inner, after = day[1], day[2] or ""
        for mention in mentions:
            if literal.text == mention.forms.get("moment"):
                yield Link(literal, mention, "moment")
            elif form := _form(mention, inner, literal):
                form = "number" if form == "padded" and after else form
                yield Link(literal, mention, form, before, after)


def _form(mention: Mention, text: str, literal: Literal) -> str | None:
    if literal.quoted:
        # '10' may be a month, which '03' would have shown.
        padded = len(text) == 2 and bool(literal.column and literal.column.kind == "time")
        if padded and mention.forms.get("padded") == text:
            return "padded"
        if literal.column and literal.column.kind == "text" and mention.forms.get("digits") == text:
            return "digits"
        return next((name for name, form in mention.forms.items() if form == text), None)
    for name in ("number", "last", "next"):
        if name in mention.forms and _same_number(mention.forms[name], text):
            return name
    return None


def _same_number(one: str, other: str) -> bool:
    return bool(re.fullmatch(r"[\d.]+", other)) and float(one) == float(other)


class Settings:
    """How often, across a memory, a literal in each setting was its question's."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()
        self._linked: Counter[str] = Counter()
        self._values: defaultdict[str, set[str]] = defaultdict(set)

    def count(self, literals: Sequence[Literal], links: Sequence[Link]) -> None:
        self._seen.update(literal.setting for literal in literals)
        for literal in {link.literal for link in links}:
            self._linked[literal.setting] += 1
            self._values[literal.setting].add(literal.text)

    def is_chance(self, link: Link) -> bool:
        setting = link.literal.setting
        if self._seen[setting] >= _ENOUGH and 2 * self._linked[setting] < self._seen[setting]:
            return link.mention.shape != "text" or len(self._values[setting]) < _ENOUGH
        small = link.mention.shape == "count" and int(link.mention.forms["number"]) <= _SMALL
        plain = not (link.after or link.literal.direct or "interval" in setting)
        return small and plain and len(self._values[setting]) < 2


def sure_links(
    links: Sequence[Link], literals: Sequence[Literal], settings: Settings
) -> list[Link]:
    """Without the mentions that may have shaped the query in some way that the links don't show."""
    links = [link for link in links if not settings.is_chance(link)]
    claims = Counter(link.literal for link in links)
    loose = [literal for literal in literals if not claims[literal]]
    unsure = {link.mention for link in links if claims[link.literal] > 1}
    unsure |= {link.mention for link in links if any(_derived(one, link) for one in loose)}
    return [link for link in links if link.mention not in unsure]


def _derived(loose: Literal, link: Link) -> bool:
    """As 'diabetic' beside 'diabetes', 31 beside 30, or the first of July beside a year."""
    if link.mention.shape == "text":
        same_condition = loose.condition == link.literal.condition
        negated = loose.column == link.literal.column and loose.negated
        return loose.quoted and bool(loose.column) and (same_condition or negated)
    if _DATE.fullmatch(loose.text):
        return "start" in link.mention.forms
    number = link.mention.forms.get("number")
    if not number or not re.fullmatch(r"\d+", loose.text) or int(loose.text) <= _SMALL:
        return False
    return loose.column == link.literal.column and abs(int(loose.text) - float(number)) == 1


def has_thresholds(literals: Sequence[Literal], links: Sequence[Link]) -> bool:
    """Whether a column is held against a number that the question doesn't give.

    "High glucose" may have become `value > 140`, which is no bound for sodium.
    """
    linked = {link.literal for link in links}
    loose = (literal for literal in literals if literal.direct and literal not in linked)
    return any(not literal.quoted and literal.text.strip("0.") for literal in loose)


def goes_stale(question: str, literals: Sequence[Literal], links: Sequence[Link]) -> bool:
    """Whether "last year" has become a fixed date, which is wrong a year later."""
    linked = {link.literal for link in links}
    loose = (literal.text for literal in literals if literal not in linked)
    return bool(_RELATIVE.search(question)) and any(map(_FIXED_TIME.match, loose))
