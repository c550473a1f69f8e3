"""The date idioms of the three dialects, read into one form."""

import calendar
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlglot import exp

from medschool.clinic.ehr.records import Database, Dialect
from medschool.clinic.ehr.steps.syntax import Node, bare, call_of, text_of, whole_of

UNITS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_SPAN = re.compile(rf" ?([+-]?\d+) ({'|'.join(UNITS)})s?", re.IGNORECASE)
_STAMP = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")
_AS_STORED = re.compile(r"[\d-]{10}(?: [\d:]{8})?")
_PRESENT: dict[type[Node], str] = {
    exp.CurrentTime: "CURRENT_TIME",
    exp.CurrentDate: "CURRENT_DATE",
    exp.CurrentTimestamp: "CURRENT_TIMESTAMP",
    exp.Localtimestamp: "LOCALTIMESTAMP",
}
FORMATS = {
    "year": "%Y",
    "month": "%Y-%m",
    "day": "%Y-%m-%d",
    "month of the year": "%m",
    "day of the month": "%d",
    "month and day": "%m-%d",
    "hour of the day": "%H",
    "day of the week (0 is Sunday)": "%w",
}
_PATTERNS = {pattern: part for part, pattern in FORMATS.items()}
_PICTURES = {"YYYY": "%Y", "MM": "%m", "DD": "%d", "HH24": "%H"}
_FIELDS = {
    "year": "year",
    "quarter": "quarter of the year",
    "month": "month of the year",
    "day": "day of the month",
    "hour": "hour of the day",
    "dow": "day of the week (0 is Sunday)",
    "dayofweek": "day of the week (0 is Sunday)",
    "isodow": "day of the week (1 is Monday)",
}
_TIME_PLACES = {"date": 0, "datetime": 0, "julianday": 0, "unixepoch": 0, "strftime": 1}
"""SQLite's functions that read a time, and which argument that is."""
_PREFIXES = {4: "year", 7: "month", 10: "day"}

Move = tuple[int | None, str]
"""By so many of a unit, or with None back to its start."""


@dataclass(frozen=True)
class Time:
    base: Node
    moves: tuple[Move, ...] = ()
    dated: bool = False
    """It is written without a time of day."""
    origin: datetime | None = None
    """Of a base that is a written date or the present."""
    present: bool = False

    def then(self, *moves: Move) -> "Time":
        return replace(self, moves=(*self.moves, *moves))


@dataclass(frozen=True)
class Part:
    """Such as the year of a time."""

    of: Node
    name: str
    textual: bool


class Clock:
    def __init__(self, database: Database) -> None:
        self._database, self._dialect = database, database.dialect
        self._pinned: dict[str, str] = {}

    def read(self, node: Node, is_day: Callable[[Node], bool]) -> Time | None:
        """None unless it is a date written out, the present, or some work on a time."""
        node = bare(node)

        def inner(one: Node) -> Time:
            return self.read(one, is_day) or Time(bare(one), dated=is_day(bare(one)))

        name, arguments = call_of(node)
        if fixed := self._fixed(node):
            return fixed
        if name in ("date", "datetime") and arguments:
            moves = [_modifier(one) for one in arguments[1:]]
            if None in moves:
                return None
            moved = replace(inner(arguments[0]).then(*filter(None, moves)), dated=False)
            return _day_of(moved) if name == "date" else moved
        if name in ("date_trunc", "datetrunc") and len(arguments) == 2:
            unit = (text_of(arguments[0]) or "").lower()
            start = replace(inner(arguments[1]).then((None, unit)), dated=False)
            return start if unit in UNITS else None
        if self._dialect == "sqlite":  # where CAST and + make numbers of times
            return None
        if isinstance(node, exp.Cast) and node.to.is_type("date"):
            return _day_of(inner(node.this))
        if isinstance(node, exp.Cast) and node.to.is_type("timestamp", "timestampntz", "datetime"):
            return replace(inner(node.this), dated=False)
        if isinstance(node, exp.Add | exp.Sub) or (name == "date_add" and len(arguments) == 2):
            left, right = arguments or (node.this, node.expression)
            sign, days = -1 if isinstance(node, exp.Sub) else 1, whole_of(right)
            if days is not None and inner(left).dated:
                return inner(left).then((sign * days, "day"))
            if span := span_of(right):
                return replace(inner(left).then((sign * span[0], span[1])), dated=False)
        return None

    def moment(self, time: Time) -> datetime | None:
        moment = time.origin
        with suppress(ValueError, OverflowError):
            for move in time.moves:
                moment = moment and _moved(moment, move, self._dialect)
            return moment
        return None

    def _fixed(self, node: Node) -> Time | None:
        text, (name, arguments) = text_of(node) or "", call_of(node)
        spelling = _PRESENT.get(type(node))
        if name in ("now", "today") and not arguments:
            spelling = f"{name}()"
        elif self._dialect == "sqlite" and text.lower() == "now" and _is_argument(node):
            spelling = "datetime('now')"
        if spelling:
            if spelling not in self._pinned:
                found = _STAMP.search(self._database.pinned(f"SELECT {spelling}"))
                self._pinned[spelling] = found[0] if found else ""
            text = self._pinned[spelling]
        elif self._dialect == "sqlite" and not (_is_argument(node) or _AS_STORED.fullmatch(text)):
            return None  # it is compared as text, in which "T" comes after every time of day
        with suppress(ValueError):
            if _STAMP.fullmatch(text):
                origin, dated = datetime.fromisoformat(text), ":" not in text
                time = Time(node, dated=dated, origin=origin, present=bool(spelling))
                return _day_of(time) if spelling in ("CURRENT_DATE", "today()") else time
        return None


def part_of(node: Node) -> Part | None:
    node = bare(node)
    name, arguments = _unmoved(node)
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES):
        part = part_of(node.this)
        whole = part and "-" not in FORMATS.get(part.name, "")
        return replace(part, textual=False) if part and whole else None
    if name in ("strftime", "to_char") and len(arguments) == 2:
        pattern, time = arguments if "%" in (text_of(arguments[0]) or "") else arguments[::-1]
        written = text_of(pattern) or ""
        if name == "to_char":
            written = "-".join(_PICTURES.get(piece, "?") for piece in written.upper().split("-"))
        return Part(time, _PATTERNS[written], True) if written in _PATTERNS else None
    unit, time = field_of(node) or ("", node)
    return Part(time, _FIELDS[unit], False) if unit in _FIELDS else None


def prefix_of(node: Node) -> Part | None:
    """The first characters of what must be a time kept as text."""
    name, arguments = call_of(bare(node))
    if name in ("substr", "substring") and len(arguments) == 3 and whole_of(arguments[1]) == 1:
        unit = _PREFIXES.get(whole_of(arguments[2]) or 0)
        return Part(arguments[0], unit, True) if unit else None
    return None


def field_of(node: Node) -> tuple[str, Node] | None:
    """What EXTRACT, or a function like it, takes from what."""
    name, arguments = call_of(node)
    if isinstance(node, exp.Extract):
        return node.name.lower(), node.expression
    if name in ("date_part", "datepart") and len(arguments) == 2:
        return (text_of(arguments[0]) or "").lower(), arguments[1]
    return (name, arguments[0]) if name in (*_FIELDS, "epoch") and len(arguments) == 1 else None


def tally_of(node: Node) -> tuple[str, Node] | None:
    """The unit and the time, where SQLite gives one as a running number of days or seconds."""
    name, arguments = _unmoved(bare(node))
    if name in ("julianday", "unixepoch") and len(arguments) == 1:
        return "day" if name == "julianday" else "second", arguments[0]
    if name == "strftime" and len(arguments) == 2 and text_of(arguments[0]) in ("%J", "%s"):
        return "day" if text_of(arguments[0]) == "%J" else "second", arguments[1]
    return None


def span_of(node: Node) -> tuple[int, str] | None:
    """Of an INTERVAL with one unit."""
    node = bare(node)
    if isinstance(node, exp.Cast) and node.to.is_type("interval"):
        return _span(text_of(node.this) or "")
    if isinstance(node, exp.Interval) and isinstance(amount := bare(node.this), exp.Literal):
        return _span(f"{amount.name} {node.text('unit')}".strip())
    return None


def start_of(moment: datetime, unit: str) -> datetime:
    if unit in _MONTHS_IN:
        return datetime(moment.year, moment.month - (moment.month - 1) % _MONTHS_IN[unit], 1)
    if unit == "week":
        return start_of(moment, "day") - timedelta(moment.weekday())
    return moment - (moment - datetime.min) % timedelta(**{f"{unit}s": 1})


def period_words(moment: datetime, unit: str) -> str:
    month = f"{calendar.month_name[moment.month]} {moment.year}"
    day = f"{moment.day} {month}"
    quarter = f"quarter {(moment.month + 2) // 3} of {moment.year}"
    named = {"year": str(moment.year), "quarter": quarter, "month": month, "day": day}
    if unit in named:
        return named[unit]
    if unit == "week":
        return f"the week of {day}"
    clock = f"{day} at {moment.time()}".removesuffix(":00")
    return clock if unit == "second" else f"the {unit} from {clock}"


def amount_words(count: int, unit: str) -> str:
    return f"{count} {unit}" + "s" * (count != 1)


def _is_argument(node: Node) -> bool:
    return node.parent is not None and call_of(node.parent)[0] in _TIME_PLACES


def _unmoved(node: Node) -> tuple[str, list[Node]]:
    """As `call_of`, with a time and SQLite's modifiers after it made one call of `datetime`."""
    name, arguments = call_of(node)
    place = _TIME_PLACES.get(name, len(arguments))
    modifiers = arguments[place + 1 :]
    if not (modifiers and all(map(_modifier, modifiers))):
        return name, arguments
    moved = exp.Anonymous(this=node.name.replace(name, "datetime"))
    moved.args["expressions"] = arguments[place:]  # `set` would take them from their parent
    return name, [*arguments[:place], moved]


def _day_of(time: Time) -> Time:
    whole_days = time.moves[-1:] in [((None, unit),) for unit in UNITS[3:]]
    return replace(time if time.dated or whole_days else time.then((None, "day")), dated=True)


def _span(text: str) -> tuple[int, str] | None:
    match = _SPAN.fullmatch(text)
    return (int(match[1]), match[2].lower()) if match else None


def _modifier(node: Node) -> Move | None:
    text = (text_of(node) or "").lower()
    if text in ("start of day", "start of month", "start of year"):
        return None, text.split()[-1]
    span = _span(text)
    return span if span and span[1] not in ("week", "quarter") else None  # SQLite has neither


def _moved(moment: datetime, move: Move, dialect: Dialect) -> datetime:
    count, unit = move
    if count is None:
        return start_of(moment, unit)
    if unit not in _MONTHS_IN:
        return moment + timedelta(**{f"{unit}s": count})
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * _MONTHS_IN[unit], 12)
    # A month after 31 January is in March for SQLite, and the end of February for the others.
    last = 31 if dialect == "sqlite" else calendar.monthrange(year, month + 1)[1]
    return moment.replace(year, month + 1, 1) + timedelta(min(moment.day, last) - 1)
