"""The values that a question names, and the ways in which a query may write each."""

import calendar
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property

from medschool.clinic.ehr.records import Column
from medschool.clinic.ehr.values import Finder, Spellings, folded, words_of
from medschool.reasoning.numerals import NUMBER, value_of

_MONTHS = "january february march april may june july august september october november december"
_MONTH = "(?P<name>" + "|".join(f"{m[:3]}(?:{m[3:]})?" for m in _MONTHS.split()) + r"|sept)\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|2[0-2])\d\d)"
_CLOCK = r"(?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>\d\d))?"
_DATES = [
    re.compile(rf"(?<![\w.]){pattern}(?!\w)", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}-(?P<month>\d\d)(?:-{_DAY}(?:[ t]{_CLOCK})?)?",
        rf"(?P<one>\d\d?)[/.](?P<other>\d\d?)[/.]{_YEAR}",
        rf"(?P<month>\d\d?)/{_YEAR}",
        r"(?P<one>\d\d?)/(?P<other>\d\d?)(?!/\d)",
        rf"{_DAY} (?:of )?{_MONTH},? {_YEAR}",
        rf"{_MONTH}(?: {_DAY})?,? (?:of )?{_YEAR}",
    )
]
_A_DATE = re.compile(r"\d/\d|(?<!\d)\d{4}(?!\d)")
"""Each of those has this, which is quicker to look for."""
_NUMBER = re.compile(
    rf"(?<![\w.])(?:(?P<decade>[1-9]0)'?s|twice|(?:(?<=[\s(<>=≤≥])-)?(?:\d+(?:\.\d+)?(?!,\d{{3}})|{NUMBER}))"
    r"(?!\w|\.\d)",
    re.IGNORECASE,
)
PARTS = ("year", "month", "day")
_A_LEAP_YEAR = 2000
_LEAST_IDENTIFIER = 10_000


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    text: str
    """Folded."""
    shape: str
    """Such as "text", "count", "year" or "day". Only a like one may take its place."""
    forms: Mapping[str, str] = field(default_factory=dict, compare=False)
    """What a query may have for it, by the name of each form."""
    stored: Mapping[Column, Spellings] = field(default_factory=dict, compare=False)

    @property
    def value(self) -> str:
        """The same for "3" and "three"."""
        return self.forms.get("number", self.text)

    @property
    def words(self) -> set[str]:
        """Those by which a label may name it."""
        return {word[0] for text in (self.text, self.value) for word in words_of(text)}

    @cached_property
    def writings(self) -> Mapping[str, str]:
        """Its forms, and those that suit only one place: a divisor, or a part of a date."""
        more = {}
        if number := self.forms.get("number"):
            more["decimal"] = number if "." in number else f"{number}.0"
        if self.shape in ("month", "day") and self.forms:
            for name, digits in zip(PARTS, self.forms["start"].split("-"), strict=True):
                if name != "day" or self.shape == "day":
                    more |= {name: str(int(digits)), f"padded {name}": digits}
        return {**self.forms, **more}

    def overlaps(self, other: "Mention") -> bool:
        return self.start < other.end and other.start < self.end


def text_mention(question: str, span: slice, stored: Mapping[Column, Spellings]) -> Mention:
    return Mention(span.start, span.stop, folded(question[span]), "text", stored=stored)


def stored_mentions(question: str, finder: Finder) -> list[Mention]:
    """They may overlap. A bare number is left to `figures`."""
    found = (text_mention(question, span, stored) for span, stored in finder.find(question))
    return [mention for mention in found if not _NUMBER.fullmatch(mention.text)]


def figures(question: str, day_first: bool | None) -> list[Mention]:
    """Dates and numbers. They may overlap."""
    forms = _DATES if _A_DATE.search(question) else ()
    dates = (_date(match, day_first) for form in forms for match in form.finditer(question))
    return [*dates, *map(_number, _NUMBER.finditer(question))]


def longest_first(mentions: Collection[Mention]) -> list[Mention]:
    """Those that no longer one overlaps, in the question's order."""
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda m: (m.start - m.end, m.start)):
        if not any(mention.overlaps(other) for other in kept):
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention.start)


def _number(match: re.Match[str]) -> Mention:
    text, place = match[0].lower(), match.span()
    if match["decade"]:
        low = int(match["decade"])
        forms = {"number": str(low), "last": str(low + 9), "next": str(low + 10)}
        return Mention(*place, text, "decade", forms)
    value = 2 if text == "twice" else value_of(text.lstrip("-")) if _in_words(text) else None
    written = text if value is None else f"{value:.15g}"
    if not written.isdigit():
        return Mention(*place, text, "measure", {"number": written})
    whole = int(written)
    forms = {"number": str(whole), "digits": written, "padded": f"{whole:02}"}
    if re.fullmatch(_YEAR, text):
        return Mention(*place, text, "year", forms | _period(whole))
    return Mention(*place, text, "identifier" if whole >= _LEAST_IDENTIFIER else "count", forms)


def _in_words(text: str) -> bool:
    return not re.fullmatch(r"-?\d+(?:\.\d+)?", text)


def _date(match: re.Match[str], day_first: bool | None) -> Mention:
    """One that is impossible, or may be read either way round, has no forms."""
    parts = match.groupdict()
    year = int(parts.get("year") or _A_LEAP_YEAR)
    month, day = int(parts.get("month") or 0), int(parts["day"]) if parts.get("day") else None
    if name := parts.get("name"):
        month = 1 + [known[:3] for known in _MONTHS.split()].index(name[:3].lower())
    if parts.get("one"):
        one, other = int(parts["one"]), int(parts["other"])
        first = one > 12 or (other <= 12 and day_first)
        known = day_first is not None or one == other or max(one, other) > 12
        month, day = (other, one) if first else (one, other) if known else (0, 0)
    shape = "month" if day is None else "day" if "year" in parts else "anniversary"
    forms = {}
    with suppress(ValueError):
        forms = _period(year, month, day)
        if parts.get("hour"):
            clock = f"{parts['hour']}:{parts['minute']}:{parts['second'] or '00'}"
            shape, forms = "moment", {"moment": f"{forms['start']} {clock}"}
        elif shape == "anniversary":
            forms = {"month and day": forms["start"][5:]}
    return Mention(*match.span(), folded(match[0]), shape, forms)


def _period(year: int, month: int | None = None, day: int | None = None) -> dict[str, str]:
    first = date(year, 1 if month is None else month, 1 if day is None else day)
    last = date(year, 12, 31)
    if month is not None:
        last = first.replace(day=day or calendar.monthrange(year, month)[1])
    forms = {"start": str(first), "end": str(last), "after": str(last + timedelta(1))}
    return forms | ({"year and month": str(first)[:7]} if month and day is None else {})


def day_orders(question: str, sql: str) -> Iterator[bool]:
    """For each date whose query shows how it was meant: whether its day came first."""
    if not re.search(r"\d[/.]\d", question):
        return
    for by_day, by_month in zip(figures(question, True), figures(question, False), strict=True):
        for name in {"start", "month and day"} & by_day.forms.keys() & by_month.forms.keys():
            day, month = (f"'{m.forms[name]}" in sql for m in (by_day, by_month))
            if day != month:
                yield day
