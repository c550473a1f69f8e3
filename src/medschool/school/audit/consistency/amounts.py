"""Doses, durations and other amounts in a text, in units that can be compared."""

import math
import re
from typing import NamedTuple

_UNITS = {
    r"mcg|[µμu]g|micrograms?": ("mass", 0.001),
    r"mg|milligrams?": ("mass", 1),
    r"g|grams?": ("mass", 1000),
    r"ml|millilit(?:er|re)s?": ("volume", 1),
    r"l|lit(?:er|re)s?": ("volume", 1000),
    r"iu|units?": ("units", 1),
    r"tablets?|pills?|capsules?": ("tablets", 1),
    r"puffs?": ("puffs", 1),
    r"times|doses": ("times", 1),
    r"seconds?": ("time", 1 / 3600),
    r"min(?:ute)?s?": ("time", 1 / 60),
    r"h|hrs?|hours?": ("time", 1),
    r"days?": ("time", 24),
    r"weeks?": ("time", 168),
    r"months?": ("time", 730),
    r"years?": ("time", 8760),
    r"%|percent": ("share", 1),
    r"°\ ?c|degrees\ c(?:elsius)?": ("celsius", 1),
    r"°\ ?f|degrees\ f(?:ahrenheit)?": ("fahrenheit", 1),
    r"mm\ ?hg": ("pressure", 1),
    r"mmol": ("moles", 1),
}
_COUNTING = "one two three four five six seven eight nine ten eleven twelve"
_WORDS = {word: n for n, word in enumerate(_COUNTING.split(), 1)}
_WORDS |= {"fifteen": 15, "twenty": 20, "thirty": 30}
_TIMES = {"once": 1, "twice": 2}
_NUMBER = rf"(?:[1-9]\d{{0,2}}(?:,\d{{3}}){{1,2}}|\d{{1,7}}(?:[.,]\d{{1,3}})?|{'|'.join(_WORDS)})"
_UNIT = "|".join(_UNITS)
_AMOUNT = re.compile(
    rf"""(?<![\w.,/-])(?:
      (?:(?P<low>{_NUMBER})\ ?(?P<low_unit>{_UNIT})?\ ?(?:[-–—]|to|or)\ ?)?
      (?P<high>{_NUMBER})[\ -]?(?P<unit>{_UNIT})(?![a-z])(?P<per>\ ?(?:/|per\ )(?:kg|ml|dl|l)\b)?
    | (?P<times>once|twice)(?=\ (?:an?|per|daily|weekly|every|each)\b))""",
    re.VERBOSE | re.IGNORECASE,
)
# Four weeks are a month.
_CALENDAR_SLACK = 0.09


class Amount(NamedTuple):
    kind: str
    low: float
    high: float
    start: int
    end: int

    def meets(self, other: "Amount") -> bool:
        """Their ranges overlap."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        slack = _CALENDAR_SLACK if self.kind == "time" else 1e-9
        return self.kind == other.kind and (low <= high or math.isclose(low, high, rel_tol=slack))


def amounts(text: str) -> list[Amount]:
    return list(map(_amount, _AMOUNT.finditer(text)))


def _amount(match: re.Match[str]) -> Amount:
    if word := match["times"]:
        return Amount("times", _TIMES[word.casefold()], _TIMES[word.casefold()], *match.span())
    kind, size = _unit(match["unit"])
    high = _number(match["high"]) * size
    low = _number(match["low"] or match["high"]) * _unit(match["low_unit"] or match["unit"])[1]
    per = re.sub(r"per|\W", "", (match["per"] or "").lower())
    return Amount(f"{kind}/{per}" if per else kind, min(low, high), max(low, high), *match.span())


def _unit(name: str) -> tuple[str, float]:
    return next(unit for names, unit in _UNITS.items() if re.fullmatch(names, name, re.IGNORECASE))


def _number(text: str) -> float:
    if text[0].isalpha():
        return next(n for word, n in _WORDS.items() if re.fullmatch(word, text, re.IGNORECASE))
    return float(re.sub(r"(?<!^0),(?=\d{3})", "", text).replace(",", "."))
