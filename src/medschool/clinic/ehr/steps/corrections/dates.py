"""A worded test of a time, in the database's own dialect."""

import calendar
import re
from dataclasses import dataclass

from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.steps.corrections.comparisons import (
    ORDERINGS,
    Comparison,
    both,
    tested_at,
)
from medschool.clinic.ehr.steps.corrections.draft import Draft, Term, unclear
from medschool.clinic.ehr.steps.corrections.numbers import RANGE
from medschool.clinic.ehr.steps.corrections.words import UnreadError, marked
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.times import FORMATS
from medschool.errors import InputError

SPAN = r"(#|an?)? ?(minute|hour|day|week|month|year)s?"
SIGNS = {
    ">=": r"since(?: the (?:start|beginning) of)?|from|starting(?: from| in| on)?"
    r"|(?:on|in|at) or after|no earlier than|>=",
    "<=": r"until|till|through|up (?:to|until)(?: and including)?|by(?: the end of)?"
    r"|(?:on|in|at) or before|no later than|<=",
    ">": r"after|later than|>",
    "<": r"before|prior to|earlier than|<",
    "=": r"in|on|during|at|within|exactly|=",
}
_ENDINGS = {">=": "onwards?|on|(?:or|and) (?:later|after)", "<=": "(?:or|and) (?:earlier|before)"}
_PAST = (
    "(?:(?:in|within|during|over|for) )?(?:the (?:last|past)|past|(?:the )?(?:last|previous)(?= #))"
)
_BACK = {"this": 0, "the current": 0, "current": 0, "last": 1, "the previous": 1, "previous": 1}
_NEAR = {"today": (0, "day"), "yesterday": (1, "day"), "the year before last": (2, "year")} | {
    f"{word} {unit}": (back, unit) for word, back in _BACK.items() for unit in ("year", "month")
}
_MONTHS = [name.lower() for name in calendar.month_name]
_MONTH = "|".join(_MONTHS[1:])


@dataclass(frozen=True)
class _Point:
    """A time and the same part of the term, to compare."""

    left: str
    right: str
    start: str = ""
    """If it is written out."""


def time_test(draft: Draft, term: Term, text: str, old: Comparison) -> Comparison:
    """`old` is the test of `term` so far, if it has one."""
    text = re.sub(r",? \(?inclusive\)?$", "", text.lower())
    other = tested_at(draft, old.spans[1]) if old.sign and "BETWEEN" not in old.sign else None
    if old.sign == "BETWEEN":
        other = tested_at(draft, draft.syntax.split(old.spans[1], T.AND)[0])
    anchor = other if other and other.column and other.sort in TIMES else None
    return (
        (anchor and _related(draft, term, anchor, text, old))
        or _recent(draft, term, text, old)
        or _recurring(draft, term, text, old)
        or _dated(draft, term, text, old)
    )


def _dated(draft: Draft, term: Term, text: str, old: Comparison) -> Comparison:
    text = re.sub(rf"\b({_MONTH})( (?:and|to|through) (?:{_MONTH}) (\d{{4}}))", r"\1 \3\2", text)
    if point := _point(draft, term, text):
        if old.sign in ORDERINGS:
            raise unclear(text, [f"“{word} {text}”" for word in ("in", "since", "before")])
        return Comparison(point.left, "=", point.right, term)
    if text.startswith("from ") and _point(draft, term, rest := text.removeprefix("from ")):
        raise unclear(text, [f"“in {rest}”", f"“since {rest}”"])
    for sign, lead in SIGNS.items():
        match = re.fullmatch(rf"(?:{lead}) ?(.+)", text)
        match = re.fullmatch(rf"(?:in |from )?(.+) (?:{_ENDINGS.get(sign, '$.')})", text) or match
        if match and (point := _point(draft, term, match[1], exact=sign != "=")):
            return Comparison(point.left, sign, point.right, term)
    pieces = re.split(r",? or (?:in )?|, ", text.removeprefix("in "))
    points = [point for piece in pieces if (point := _point(draft, term, piece))]
    if len(points) == len(pieces) and len({point.left for point in points}) == 1:
        return Comparison(points[0].left, "IN", f"({', '.join(p.right for p in points)})", term)
    match = re.fullmatch(RANGE.format(r"[\w ,/.:]+?|\d{4}-[\d :-]+?"), text.removeprefix("in "))
    ends = [_point(draft, term, end, True) for end in (match.groups() if match else ()) if end]
    if not (ends and ends[0] and ends[1]):
        raise UnreadError
    first, last = ends[0], ends[1]
    if last.start and first.start[: len(last.start)] > last.start:
        raise InputError("Give the earlier date first.")
    if first.left == last.left:
        return Comparison(first.left, "BETWEEN", f"{first.right} AND {last.right}", term)
    return both(
        Comparison(first.left, ">=", first.right, term), Comparison(last.left, "<=", last.right)
    )


def _point(draft: Draft, term: Term, text: str, exact: bool = False) -> _Point | None:
    """With `exact`, it may be a moment such as "3 months ago"."""
    sqlite, text = draft.dialect == "sqlite", re.sub(r"^(?:the )?year (?=\d)", "", text.strip())
    if near := _NEAR.get(text.replace(" calendar ", " ")):
        back, unit = near
        start = _moved(draft, _start(draft, _now(draft), unit), -back, unit)
        return _Point(_start(draft, _time(draft, term), unit), start)
    form, found = marked(text)
    if exact and (match := re.fullmatch(rf"now|{SPAN} ago", form)):
        ago = _moved(draft, _now(draft), -_count(text), match[2]) if match[2] else _now(draft)
        return _Point(_moment(draft, term), ago)
    shape, forms = (found[0].shape, found[0].forms) if form == "#" else ("", {})
    if shape == "moment":
        written = f"'{forms['moment']}'"
        return _Point(_moment(draft, term), "TIMESTAMP " * (not sqlite) + written, forms["moment"])
    if shape not in ("year", "month", "day"):
        return None
    start = forms["start"][: len(FORMATS[shape]) + 2]
    if sqlite:
        return _Point(f"strftime('{FORMATS[shape]}', {term.sql})", f"'{start}'", start)
    return _Point(_start(draft, _time(draft, term), shape), f"DATE '{forms['start']}'", start)


def _recent(draft: Draft, term: Term, text: str, old: Comparison) -> Comparison | None:
    form, now = marked(text)[0], _now(draft)
    if match := re.fullmatch(rf"(?:more than|over) {SPAN} ago", form):
        return Comparison(
            _moment(draft, term), "<", _moved(draft, now, -_count(text), match[2]), term
        )
    if re.fullmatch("(?:in )?the last (?:year|month)", form):
        unit = form.split()[-1]
        raise unclear(text, [f"“last {unit}” (the calendar one)", f"“the past {unit}” (up to now)"])
    within = re.fullmatch(rf"within {SPAN}", form) if "current_" in old.right.lower() else None
    if not (match := re.fullmatch(rf"{_PAST} {SPAN}", form) or within):
        return None
    ago = _moved(draft, now, -_count(text), match[2])
    if term.sort == "day":  # a date counts as its midnight, which would lose the first day
        ago = _start(draft, ago, "day")
    return Comparison(_moment(draft, term), "BETWEEN", f"{ago} AND {now}", term)


def _recurring(draft: Draft, term: Term, text: str, old: Comparison) -> Comparison | None:
    """A month or day without a year, where the step has one of those already."""
    part = draft.wording.part(draft.syntax.expression(old.spans[0])) if old.sign else None
    day = r"(?:(?:day |the )?(\d\d?)(?:st|nd|rd|th)? ?)?"
    match = re.fullmatch(rf"(?:in |on )?{day}(?:of )?(?:the month|({_MONTH}))? ?{day}", text)
    if not (part and match):
        return None
    number, month = int(match[1] or match[3] or 0), _MONTHS.index(match[2] or "")
    said = (
        "month and day"
        if number and month
        else "month of the year"
        if month
        else "day of the month"
    )
    days = calendar.monthrange(2000, month or 1)[1]  # a leap year
    if part.name != said or number > days or not (number or month) or (match[1] and match[3]):
        return None
    written = "-".join(f"{one:02}" for one in (month, number) if one)
    return Comparison(old.left, "=", f"'{written}'" if part.textual else str(int(written)), term)


def _related(
    draft: Draft, term: Term, other: Term, text: str, old: Comparison
) -> Comparison | None:
    """Of a step that holds one time against another."""
    if match := re.fullmatch(r"(?:(?:in|on|within|during) )?(?:the )?same (day|month|year)", text):
        one, two = (_start(draft, _time(draft, each), match[1]) for each in (term, other))
        return Comparison(one, "=", two, term)
    match = re.fullmatch(
        rf"(?:within|up to|at most) {SPAN}( after(?:wards?)?| later)?", marked(text)[0]
    )
    if not match:
        return None
    if old.sign in ("<", "<="):
        term, other = other, term
    own, anchor, count = _moment(draft, term), _moment(draft, other), _count(text)
    end = _moved(draft, anchor, count, match[2])
    if old.sign in ORDERINGS:
        return both(old, Comparison(own, "<=", end))
    if old.sign == "BETWEEN":
        return Comparison(own, "BETWEEN", f"{anchor} AND {end}", term)
    if old.sign != "=" or match[3]:  # which of the two comes first is not known
        return None
    return Comparison(own, "BETWEEN", f"{_moved(draft, anchor, -count, match[2])} AND {end}", term)


def _count(text: str) -> int:
    found = marked(text)[1]
    if found and "digits" not in found[0].forms:
        raise InputError("Give a span of time as a whole number, such as 36 hours.")
    return int(found[0].forms["number"]) if found else 1


def _now(draft: Draft) -> str:
    return "datetime(current_timestamp)" if draft.dialect == "sqlite" else "LOCALTIMESTAMP"


def _time(draft: Draft, term: Term) -> str:
    textual = draft.dialect != "sqlite" and term.column and term.column.kind == "text"
    return f"CAST({term.sql} AS TIMESTAMP)" if textual else term.sql


def _moment(draft: Draft, term: Term) -> str:
    """SQLite compares texts, so both sides must be in one form."""
    return f"datetime({term.sql})" if draft.dialect == "sqlite" else _time(draft, term)


def _start(draft: Draft, time: str, unit: str) -> str:
    if draft.dialect == "sqlite":
        return _modified(time, f"start of {unit}")
    return f"date_trunc('{unit}', {time})"


def _moved(draft: Draft, time: str, count: int, unit: str) -> str:
    count, unit = (7 * count, "day") if unit == "week" else (count, unit)
    if abs(count) > (1000 if unit == "year" else 12_000):  # SQLite gives NULL past its calendar
        raise InputError("That span of time is too long.")
    if not count:
        return time
    if draft.dialect == "sqlite":
        return _modified(time, f"{count:+} {unit}")
    return f"{time} {'-' if count < 0 else '+'} INTERVAL '{abs(count)} {unit}'"


def _modified(time: str, modifier: str) -> str:
    inner = re.fullmatch(r"datetime\(([^()]*)\)", time)
    return f"datetime({inner[1] if inner else time}, '{modifier}')"


def period_key(draft: Draft, term: Term, unit: str) -> str:
    """The same text on every engine, such as 2023-03."""
    if draft.dialect == "postgres":
        return f"to_char({_time(draft, term)}, '{'YYYY-MM-DD'[: len(FORMATS[unit]) + 2]}')"
    return f"strftime('{FORMATS[unit]}', {_time(draft, term)})"
