"""Which of a confirmed query's literals its question supplied."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from math import isclose
from typing import NamedTuple

from medschool.clinic.ehr.literals import SPAN, Literal
from medschool.clinic.ehr.memory.mentions import PARTS, Mention, text_mention
from medschool.clinic.ehr.memory.units import converted
from medschool.clinic.ehr.outline import Outline, T
from medschool.clinic.ehr.values import names_of, words_of

_DATE = re.compile(r"(\d{4}-\d\d(?:-\d\d)?)([ T][\d:.]+|%)?")
_DATE_PREFIX = re.compile(r"(\d{4}(?:-\d\d)?)(-?%)")
_FIXED_TIME = re.compile(r"(?:19|2[0-2])\d\d(?:$|-\d\d|-?%)")
_TAKING = r"(?:\b{0} ?\(|\( ?{0} from|'{0}'|'%{1}')[^()]*\) ?= ?'?\d+'?$"
_PART_OF_A_DATE = {name: re.compile(_TAKING.format(name, name[0])) for name in PARTS}
_COUNTING = re.compile(r"\b(?:top|than|least|most|over|exactly) $", re.IGNORECASE)
_RELATIVE = re.compile(
    r"\b(?:today|tonight|yesterday|tomorrow|ago|now|current(?:ly)?|recent(?:ly)?|so far|to date|ytd"
    r"|age[ds]?|old(?:er|est)?|young(?:er|est)?|adults?|child(?:ren)?|elderly|[1-9]0'?s"
    r"|year-to-date|(?:last|this) (?:\w+day|\w+ber|\w+uary|march|april|may|june|july|august)"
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


def named_figures(
    mentions: Sequence[Mention], literals: Sequence[Literal], outline: Outline
) -> Iterator[Link]:
    for literal in (literal for literal in literals if literal.use != "layout"):
        before, inner, after = "", literal.text, ""
        if literal.quoted and (span := SPAN.fullmatch(inner)):
            before, inner, after = span.groups()
        elif literal.quoted and (day := _DATE.fullmatch(inner) or _DATE_PREFIX.fullmatch(inner)):
            inner, after = day[1], day[2] or ""
        for mention in mentions:
            if literal.text == mention.forms.get("moment"):
                yield Link(literal, mention, "moment")
            elif form := _form(mention, inner, literal):
                form = "number" if form == "padded" and after else form
                yield Link(literal, mention, form, before, after)
            elif form := _part(mention, literal, outline):
                yield Link(literal, mention, form)


def _part(mention: Mention, literal: Literal, outline: Outline) -> str | None:
    """Of a date that is tested piece by piece, as `year(t) = 2020 AND month(t) = 3`."""
    name = mention.shape in ("month", "day") and date_part(literal, outline)
    form = f"padded {name}" if literal.quoted else f"{name}"
    return form if name and mention.writings.get(form) == literal.text else None


def date_part(literal: Literal, outline: Outline) -> str | None:
    """The part of a date that it must equal."""
    condition = outline.text(literal.condition).lower() if literal.use == "compared" else ""
    return next((name for name in PARTS if _PART_OF_A_DATE[name].search(condition)), None)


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
            # Without its point, a divisor may make the division a whole number's.
            is_decimal = name == "number" and "." in text and literal.use == "operand"
            return "decimal" if is_decimal else name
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
        if link.mention.shape == "identifier" or _DATE.fullmatch(link.literal.text):
            return False
        setting = link.literal.setting
        if self._seen[setting] >= _ENOUGH and 2 * self._linked[setting] < self._seen[setting]:
            return link.mention.shape != "text" or len(self._values[setting]) < _ENOUGH
        return False

    def is_slight(self, link: Link) -> bool:
        """A small number, in a place where no other was seen."""
        setting = link.literal.setting
        small = link.mention.shape == "count" and int(link.mention.forms["number"]) <= _SMALL
        plain = not (link.after or link.literal.direct or "interval" in setting)
        return small and plain and len(self._values[setting]) < 2


def loose_literals(literals: Sequence[Literal], links: Sequence[Link]) -> list[Literal]:
    linked = {link.literal for link in links}
    return [literal for literal in literals if literal not in linked]


def sure_links(
    question: str, links: Sequence[Link], literals: Sequence[Literal], settings: Settings
) -> list[Link]:
    """Without the mentions that may have shaped the query in some way that the links don't show."""
    uses = Counter(link.mention for link in links)

    def is_meant(link: Link) -> bool:
        if settings.is_chance(link):
            return False
        if not settings.is_slight(link):
            return True
        if uses[link.mention] > 1:  # a 2 may be meant in both places, as a span and its divisor
            return link.literal.number == _SMALL
        counts = link.literal.use == "limit" or link.literal.setting.startswith("* ) >")
        return counts and bool(_COUNTING.search(question[: link.mention.start]))

    links = list(filter(is_meant, links))
    claims, loose = Counter(link.literal for link in links), loose_literals(literals, links)
    unsure = {link.mention for link in links if claims[link.literal] > 1}
    unsure |= {link.mention for link in links for one in loose if _derived(one, link, question)}
    purposes = Counter(mention for mention, _ in {(one.mention, _purpose(one)) for one in links})
    unsure |= {m for m, count in purposes.items() if count > 1 and m.shape in ("count", "measure")}
    return [link for link in links if link.mention not in unsure]


def _purpose(link: Link) -> str:
    """One number that serves two may be a coincidence, as patient 1 and a flag that is 1."""
    literal = link.literal
    if link.after or "interval" in literal.setting:
        return "span"
    if not literal.column:
        return literal.setting
    return "time" if literal.column.kind == "time" else literal.column.name.lower()


def _derived(loose: Literal, link: Link, question: str) -> bool:
    """As 'diabetic' beside 'diabetes', 31 beside 30, or the first of July beside a year."""
    mention = link.mention
    words = (word[0] for word in words_of(loose.text.casefold()))
    if loose.use == "label" and mention.words.intersection(words):
        return True
    if mention.shape == "text":
        same_condition = loose.condition == link.literal.condition
        negated = loose.column == link.literal.column and loose.negated
        return loose.quoted and bool(loose.column) and (same_condition or negated)
    if "start" in mention.forms and (_FIXED_TIME.match(loose.text) or _is_length(loose, mention)):
        return True
    if loose.number is None or loose.use == "layout" or "number" not in mention.forms:
        return False
    number = float(mention.forms["number"])
    is_factor = loose.use == "operand" and abs(loose.place - link.literal.place) == 2
    if any(isclose(loose.number, other) for other in converted(number, question[mention.end :])):
        return not is_factor and loose.number != 1
    near = loose.number > _SMALL and abs(loose.number - number) == 1
    return near and loose.column == link.literal.column


def _is_length(loose: Literal, mention: Mention) -> bool:
    """The days in a month or a year, for a daily rate."""
    first, after = (date.fromisoformat(mention.forms[name]) for name in ("start", "after"))
    return loose.setting.split()[2:3] == ["/"] and 1 < (after - first).days == loose.number


def goes_stale(question: str, literals: Sequence[Literal], links: Sequence[Link]) -> bool:
    """Whether "last year" has become a fixed date, which is wrong a year later."""
    loose = (literal.text for literal in loose_literals(literals, links))
    return bool(_RELATIVE.search(question)) and any(map(_FIXED_TIME.match, loose))
