"""A comparison of times in words: "in March 2100", "in the same month as the start time"."""

import calendar
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from sqlglot import exp

from medschool.clinic.ehr.steps import times
from medschool.clinic.ehr.steps.phrases import Phrases
from medschool.clinic.ehr.steps.scopes import TIMES
from medschool.clinic.ehr.steps.syntax import Node, bare, text_of, whole_of
from medschool.clinic.ehr.steps.times import FORMATS, Time

_PERIOD = {
    "=": "{0} {1}", "<>": "not {0} {1}", "<": "before {1}", "<=": "{0} or before {1}",
    ">": "after {1}", ">=": "{0} or after {1}",
}  # fmt: skip
_MOMENT = {
    "=": "exactly", "<>": "not exactly", "<": "before", "<=": "no later than", ">": "after",
    ">=": "no earlier than",
}  # fmt: skip
_ALIKE = {
    "=": "in the same {0} as", "<>": "not in the same {0} as", "<": "in an earlier {0} than",
    "<=": "in no later a {0} than", ">": "in a later {0} than", ">=": "in no earlier a {0} than",
}  # fmt: skip
_MIDNIGHT = " (compared as text, so 00:00 on that day counts as later)"
_A_LEAP_YEAR = 2000


@dataclass(frozen=True)
class Grain:
    """A time that is told only to its year, say."""

    of: Node
    unit: str
    form: str
    """How it is written. SQLite compares the texts, so only like forms compare as times."""


class Periods:
    def __init__(self, phrases: Phrases) -> None:
        self._phrases = phrases
        self._sqlite = phrases.syntax.dialect == "sqlite"

    def grain(self, node: Node) -> Grain | None:
        if part := self._phrases.part(node):
            return Grain(part.of, part.name, "text" if part.textual else "number")
        time = self._phrases.time(node)
        if time and not time.origin and len(time.moves) == 1 and time.moves[0][0] is None:
            return Grain(time.base, time.moves[0][1], self._form(time))
        if self._phrases.field(node) and self._phrases.sort(node) == "day":
            return Grain(node, "day", "date" if self._sqlite else "time")
        return None

    def subject(self, node: Node) -> Node | None:
        """The time that it is, or takes a part of."""
        if grain := self.grain(node):
            return grain.of
        if time := self._phrases.time(node):
            return None if time.origin or time.moves else time.base
        return node if self._phrases.sort(node) in TIMES else None

    def compared(self, left: Node, sign: str, right: Node) -> tuple[Node, str] | None:
        """The time that is tested, and what must hold of it."""
        phrases, grain = self._phrases, self.grain(left)
        if grain and (period := self._period(grain, right)):
            return grain.of, _PERIOD[sign].format("on" if grain.unit == "day" else "in", period)
        if grain and sign in ("=", "<>") and (recurring := self._recurring(grain, right)):
            return grain.of, "not " * (sign == "<>") + recurring
        other = self.grain(right)
        if grain and other and (grain.unit, grain.form) == (other.unit, other.form):
            words = _ALIKE[sign].format(grain.unit).replace("in ", "on ", grain.unit == "day")
            return grain.of, f"{words} {phrases.moment(other.of)}"
        if self._are_moments(left, right):
            return left, f"{_MOMENT[sign]} {self._bound(left, right, sign in ('<', '>='))}"
        return None

    def between(self, left: Node, low: Node, high: Node) -> tuple[Node, str] | None:
        grain = self.grain(left)
        if grain and (first := self._period(grain, low)) and (last := self._period(grain, high)):
            return grain.of, f"from {first} through {last}"
        if not (self._are_moments(left, low) and self._are_moments(left, high)):
            return None
        start, end = (self._phrases.time(one) or Time(one) for one in (low, high))
        same = self._phrases.shape(start.base) == self._phrases.shape(end.base)
        count, unit = end.moves[0] if len(end.moves) == 1 else (None, "")
        whole_days = self._phrases.sort(high) == "day" != self._phrases.sort(left)
        if same and not (start.origin or start.moves or whole_days) and count and count > 0:
            span = times.amount_words(count, unit)
            return left, f"at or up to {span} after {self._phrases.moment(low)}"
        first, last = self._bound(left, low, True), self._bound(left, high, False)
        if last.endswith(_MIDNIGHT):
            day = self._phrases.moment(high)
            return left, f"from {first} up to but not including {day} (compared as text)"
        return left, f"from {first} up to and including {last}"

    def _are_moments(self, left: Node, right: Node) -> bool:
        sorts = [self._phrases.sort(left), self._phrases.sort(right)]
        # To SQLite a date alone comes before the same date with a time, even at midnight.
        # The others read a string that is compared with a date as a date.
        unlike = sorts == ["day", "time"] and (self._sqlite or text_of(right) is not None)
        return set(sorts) <= {*TIMES} and not unlike

    def _bound(self, left: Node, node: Node, obvious: bool) -> str:
        """A date stands for its first moment, which surprises as an upper bound."""
        words = self._phrases.moment(node)
        hidden = self._phrases.sort(node) == "day" and self._phrases.sort(left) == "time"
        if obvious or not hidden:
            return words
        return f"the start of {words}" + _MIDNIGHT * self._sqlite

    def _form(self, time: Time) -> str:
        return "date" if self._sqlite and time.dated else "time"

    def _period(self, grain: Grain, node: Node) -> str | None:
        """The year, month or day that `node` names."""
        phrases, moment = self._phrases, None
        if grain.unit not in times.UNITS:
            return None
        back: int | None = 0
        if (grain.unit, grain.form) == ("year", "number") and isinstance(bare(node), exp.Sub):
            node, back = bare(node).this, whole_of(bare(node).expression)
        time, part = phrases.time(node), phrases.part(node)
        if back is None or (back and not part):
            return None
        if part and self.grain(node) == Grain(part.of, grain.unit, grain.form):
            time = phrases.time(part.of)
            time = time.then((None, "year"), (-back, "year")) if time and back else time
            moment = time and phrases.clock.moment(time)
            moment = moment and times.start_of(moment, grain.unit)
        elif grain.form in ("text", "number"):
            moment = _written(grain, node)
        elif time and self._form(time) == grain.form:
            moment = phrases.clock.moment(time)
        if not moment or moment != times.start_of(moment, grain.unit):
            return None
        words = times.period_words(moment, grain.unit)
        if time and time.present and time.origin:
            return words + _nearness(moment, time.origin, grain.unit)
        return words

    def _recurring(self, grain: Grain, node: Node) -> str | None:
        if not (moment := _written(grain, node)):
            return None
        month = calendar.month_name[moment.month]
        return {
            "month of the year": f"in {month} (of any year)",
            "day of the month": f"on day {moment.day} of the month",
            "month and day": f"on {moment.day} {month} (of any year)",
        }.get(grain.unit)


def _written(grain: Grain, node: Node) -> datetime | None:
    """Only a literal of the very form that the grain has can equal it."""
    pattern, number = FORMATS.get(grain.unit), whole_of(node)
    text = text_of(node) if grain.form == "text" else f"{number:02}" if number else None
    if not (pattern and text):
        return None
    lead, form = ("", "") if "%Y" in pattern else (f"{_A_LEAP_YEAR} ", "%Y ")
    with suppress(ValueError):
        moment = datetime.strptime(lead + text, form + pattern)
        return moment if moment.strftime(pattern) == text else None
    return None


def _nearness(start: datetime, now: datetime, unit: str) -> str:
    this = times.start_of(now, unit)
    last = times.start_of(this - datetime.resolution, unit)
    names = ("today", "yesterday") if unit == "day" else (f"this {unit}", f"last {unit}")
    return {this: f" ({names[0]})", last: f" ({names[1]})"}.get(start, "")
