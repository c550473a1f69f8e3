"""Doses, durations, frequencies and other amounts in a text, in units that can be compared."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from medschool.reasoning.numerals import NUMBER, value_of

_HOURS = {
    "minute": 1 / 60,
    "hour": 1,
    "day": 24,
    "night": 24,
    "week": 168,
    "month": 730,
    "year": 8760,
}
_UNITS = {
    r"pg|picograms?": ("mass", 1e-9),
    r"ng|nanograms?": ("mass", 1e-6),
    r"mcgs?|[µμu]g|micrograms?": ("mass", 0.001),
    r"mgs?|milligram(?:me)?s?": ("mass", 1),
    r"gm?|gram(?:me)?s?": ("mass", 1000),
    r"kgs?|kilo(?:gram)?s?": ("mass", 1e6),
    r"lbs?|pounds?": ("mass", 453_592.37),
    r"oz|ounces?": ("ounces", 1),
    r"mls?|cc|millilit(?:er|re)s?": ("volume", 1),
    r"tsp|teaspoon(?:ful)?s?": ("volume", 5),
    r"tbsp|tablespoon(?:ful)?s?": ("volume", 15),
    r"l|lit(?:er|re)s?": ("volume", 1000),
    r"i?u|(?:international\ )?units?": ("units", 1),
    r"mi?u|milliunits?": ("units", 0.001),
    r"meq|milliequivalents?": ("equivalents", 1),
    r"mmol|millimoles?": ("moles", 1),
    r"[µμu]mol|micromoles?": ("moles", 0.001),
    r"nmol|nanomoles?": ("moles", 1e-6),
    r"pmol|picomoles?": ("moles", 1e-9),
    r"tab(?:let)?s?|pills?|cap(?:sule)?s?": ("tablets", 1),
    r"puffs?|inhalations?": ("puffs", 1),
    r"sprays?": ("sprays", 1),
    r"drops?|gtts?": ("drops", 1),
    r"times|doses?": ("times", 1),
    r"sec(?:ond)?s?": ("time", 1 / 3600),
    r"min(?:ute)?s?": ("time", _HOURS["minute"]),
    r"h|hrs?|hours?": ("time", 1),
    r"d|days?|nights?": ("time", _HOURS["day"]),
    r"wks?|weeks?": ("time", _HOURS["week"]),
    r"mos?|mths?|months?": ("time", _HOURS["month"]),
    r"y|yrs?|years?": ("time", _HOURS["year"]),
    r"%|per\ ?cent": ("share", 1),
    r"(?:°\ ?|degrees\ )?c(?:elsius|entigrade)?": ("celsius", 1),
    r"(?:°\ ?|degrees\ )?f(?:ahrenheit)?": ("fahrenheit", 1),
    r"mm\ ?hg": ("pressure", 1),
    r"mm|millimet(?:er|re)s?": ("length", 1),
    r"cm|centimet(?:er|re)s?": ("length", 10),
    r"met(?:er|re)s?": ("length", 1000),
    r"inch(?:es)?": ("length", 25.4),
}
_PER = {
    r"kg|kilo(?:gram)?": ("kg", 1),
    r"mol": ("mol", 1),
    r"m2|m²|square\ met(?:er|re)": ("m2", 1),
    r"ml|millilit(?:er|re)": ("l", 1000),
    r"dl|decilit(?:er|re)": ("l", 10),
    r"l|lit(?:er|re)": ("l", 1),
}
_UNIT = f"(?:{'|'.join(_UNITS)})"
_PERIOD = rf"(?:{'|'.join(_HOURS)})"
_ADVERBS = {"hourly": 1, "daily": 24, "nightly": 24, "weekly": 168, "fortnightly": 336}
_ADVERBS |= {"monthly": 730, "yearly": 8760, "annually": 8760, "annual": 8760}
_ADVERB = f"(?:{'|'.join(_ADVERBS)})"
_TIMES = {"once": 1, "twice": 2, "thrice": 3}
_COUNT = rf"(?:{NUMBER}|{'|'.join(_TIMES)})"
_TO = r"\ ?(?:[-–—]|to|or)\ ?"
_TIMES_A_PERIOD = rf"""
    (?:(?P<least>{_COUNT}){_TO})?
    (?:(?P<most>{_COUNT})[\ -](?:times|x|days?(?=\ \w+\ week))|(?P<word>{"|".join(_TIMES)}))
    (?:(?:[\ -](?:an?|per|each|every|in\ a)[\ -]|\ ?/\ ?)(?P<of>{_PERIOD})
      |[\ -](?P<ly>{_ADVERB}))\b"""
_EVERY = rf"""
    (?:once\ )?(?:every|each)\ (?!night\b)
    (?:(?P<other>other|second)\ |(?:(?P<soonest>{NUMBER}){_TO})?(?P<latest>{NUMBER})\ ?)?
    (?P<every>{_PERIOD}s?|hrs?|h|d|wks?)\b
  | (?P<hourly>{NUMBER})[\ -]?(?:hourly|hrly)\b
  | (?P<adverb>{_ADVERB})\b(?!\ (?:activit|life|living|routine|task))"""
_ONE_PERIOD = rf"""
    (?:(?<=for\ )|(?<=in\ )(?!a\ day)|(?<=after\ )|(?<=about\ )|(?<=least\ )
      |(?<=than\ )|(?<=up\ to\ )|(?<=over\ ))
    an?\ (?P<one>{_PERIOD}|fortnight)\b(?!\ or\ )"""
_CLOCK = rf"""
    (?P<hour>\d\d?(?=:[0-5]\d|\ ?[ap]\.?m\b)|{NUMBER}(?=\ [ap]\.?m\b|\ o'clock))
    (?::(?P<minute>[0-5]\d)(?!\d))?(?:\ o'clock)?
    (?:\ ?(?:(?P<am>a\.?m\b|in\ the\ morning)|(?P<pm>p\.?m\b|in\ the\ (?:afternoon|evening))))?"""
_QUANTITY = rf"""
    (?:(?P<between>between\ )?(?P<low>{NUMBER})\ ?(?P<low_unit>{_UNIT})?
       (?:\ ?(?:[–—]|-(?!\ ?[a-z]))\ ?|\ (?P<to>to)\ |\ or\ |(?(between)\ and\ |(?!))))?
    (?P<high>{NUMBER})
    (?:(?:(?<=half|rter)(?:\ of)?\ an?\ |\ (?:of\ an?|more|full|whole)\ |[\ -]?)
       (?P<unit>{_UNIT})(?![a-z\d])
       (?:\ ?(?:/|per\ )(?P<per>{"|".join(_PER)})(?![a-z\d]))?
      |(?:st|nd|rd|th)?(?!\w))"""
_AMOUNT = re.compile(
    rf"(?<![\w.])(?<!\d,)(?<![a-z]-(?=\d))"
    rf"(?:{_TIMES_A_PERIOD}|{_EVERY}|{_ONE_PERIOD}|{_CLOCK}|{_QUANTITY})",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_CHANGE = re.compile(
    r"\b(?:from|(?:increas|decreas|reduc|rais|lower|chang|titrat|taper)\w*"
    r"(?: (?!by|to)\S+){0,2}) $",
    re.IGNORECASE,
)
# Four weeks are a month.
_CALENDAR_SLACK = 0.09


class Amount(NamedTuple):
    kind: str
    """Such as "mass", "time", "frequency" (times a day), or "number" where it has no unit."""
    low: float
    high: float
    start: int
    end: int
    figure: float = 0.0
    """`high` as it was written, before any conversion."""

    @property
    def figures(self) -> set[float]:
        """The bare numbers that may stand for it."""
        if self.kind != "clock":
            return {self.figure}
        short = self.figure % 1200 + (1200 if self.figure % 1200 < 100 else 0)
        return {self.figure, short, short / 100}

    def meets(self, other: "Amount") -> bool:
        """Their ranges overlap."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return self.kind == other.kind and (low <= high or self._is_close(low, high))

    def equals(self, other: "Amount") -> bool:
        ends = (self.low, other.low), (self.high, other.high)
        return self.kind == other.kind and all(self._is_close(*pair) for pair in ends)

    def _is_close(self, one: float, other: float) -> bool:
        in_months = self.kind == "time" and any(x % _HOURS["month"] == 0 for x in (one, other))
        return math.isclose(one, other, rel_tol=_CALENDAR_SLACK if in_months else 1e-6)


def amounts(text: str, *, bare: bool = False) -> list[Amount]:
    """In order. `bare` adds numbers that have no unit."""
    found = []
    for match in _AMOUNT.finditer(text):
        if match["one"]:
            hours = _HOURS.get(match["one"].lower(), 2 * _HOURS["week"])
            found.append(Amount("time", hours, hours, *match.span(), 1))
        elif match["hour"]:
            found += [_clock(match)] if bare else []
        elif not match["high"]:
            low, high = sorted(_times_a_day(match))
            figure = _count(match["most"] or match["word"] or "0")
            found.append(Amount("frequency", low, high, *match.span(), figure))
        elif match["unit"] or bare:
            change = match["to"] and _CHANGE.search(text, max(match.start() - 50, 0), match.start())
            found += _quantities(match, bool(change))
    return found


def _clock(match: re.Match[str]) -> Amount:
    """As on a 24-hour clock: 1930. Where the half of the day is not given, it is a bare number."""
    hour, half = value_of(match["hour"]), match["am"] or match["pm"]
    hour = hour % 12 + (12 if match["pm"] else 0) if half else hour
    figure = hour * 100 + int(match["minute"] or 0) if half or match["minute"] else hour
    return Amount("clock" if half else "number", figure, figure, *match.span(), figure)


def _quantities(match: re.Match[str], is_change: bool) -> list[Amount]:
    """One, or for "from 50 to 100 mg" two."""
    ends = []
    for number, unit in (
        ("low", match["low_unit"] or match["unit"]),
        ("high", match["unit"] or match["low_unit"]),
    ):
        if match[number]:
            kind, size = _looked_up(unit, _UNITS) if unit else ("number", 1)
            per, share = _looked_up(match["per"], _PER) if match["per"] else ("", 1)
            figure = value_of(match[number])
            end = match.end() if number == "high" else max(match.end("low"), match.end("low_unit"))
            value = figure * size * share
            ends.append(
                Amount(
                    f"{kind}/{per}" if per else kind, value, value, match.start(number), end, figure
                )
            )
    first, last = ends[0], ends[-1]
    if len(ends) == 2 and (is_change or first.kind != last.kind or first.low > last.low):
        return ends
    return [last._replace(low=first.low, start=first.start)]


def _times_a_day(match: re.Match[str]) -> tuple[float, float]:
    if most := match["most"] or match["word"]:
        hours = _HOURS[match["of"].lower()] if match["of"] else _ADVERBS[match["ly"].lower()]
        return _count(match["least"] or most) * 24 / hours, _count(most) * 24 / hours
    if match["every"]:
        latest = 2 if match["other"] else _count(match["latest"] or "1")
        gaps = _count(match["soonest"]) if match["soonest"] else latest, latest
        hours = _looked_up(match["every"], _UNITS)[1]
    else:
        gaps, hours = (
            (1, 1),
            _count(match["hourly"]) if match["hourly"] else _ADVERBS[match["adverb"].lower()],
        )
    soonest, last = (24 / (gap * hours) if gap * hours else math.inf for gap in gaps)
    return soonest, last


def _count(written: str) -> float:
    return _TIMES.get(written.lower()) or value_of(written)


def _looked_up(name: str, table: Mapping[str, tuple[str, float]]) -> tuple[str, float]:
    return next(unit for names, unit in table.items() if re.fullmatch(names, name, re.IGNORECASE))
