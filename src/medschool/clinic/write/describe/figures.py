"""Units, dates and ratios, which a draft must give as its row does."""

import re
import unicodedata
from typing import NamedTuple

from medschool.clinic.write.describe.facts import UNITS, Facts, first_named

_MEASURE = (
    r"mm ?\[?hg\]?|(?:mc|[fpnµμumcdk])?(?:mol|eq|osm|g|l|i?u|kat|m|pa)\^?[2²]?|lbs?|pounds?|%"
    r"|(?:pico|nano|micro|milli|centi|deci|kilo)?(?:mole|gram|lit(?:er|re)|met(?:er|re))s?"
    r"|per ?cent"
)
_TIME = r"(?:(?:milli)?sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|year)s?|m?s|[hd]"
_POWER = r"(?:[x×] ?)?10(?:[*^e]\d\d?|[¹²³⁶⁹]{1,2})"
_COUNTED = r"beats|breaths|cells|copies|units|mill?ions?|thou(?:sand)?|k"
_UNDER = rf"(?:[\d.]{{1,5}} ?)?(?:{_MEASURE}|{_TIME}|[hl]pf|mm[3³]|cumm)"
_UNIT = (
    rf"(?:(?:{_POWER} ?)?(?:{_MEASURE}|{_COUNTED})?(?:(?: ?/ ?| ?per ){_UNDER}(?!\w)){{1,3}}"
    rf"|{_MEASURE}|{_TIME}|bpm|(?:° ?|degrees )?(?:c|f|celsius|fahrenheit))(?!\w)"
)
_IN_NAME = re.compile(rf"(?i) ?[(\[]({_UNIT})[)\]]$")
_JOINED = r"\d+(?:(?:[:/]| over )\d+)+(?![.,]\d)|\d+-\d+-\d+|\d+\.\d+\.\d+"
_START = r"(?:(?<![\w.,])|(?<=\dT))"
# In this order, they give one spelling to "×10⁹/L" and "10*9/l", or "mcg" and "micrograms".
_SPELLINGS = {
    r"beats|breaths|cells|degrees|elsius|ahrenheit|^[x×]|[\s\[\]*^°]|(?<=10)e": "",
    r"percent": "%",
    r"per": "/",
    r"bpm": "/min",
    r"mc|μ|micro": "u",
    r"(?=(.))(?:pico|nano|milli|centi|deci|kilo|gram|lit(?:er|re)|met(?:er|re)|hour|hr)": r"\1",
    r"sec(?:ond)?s?": "s",
    r"units?": "u",
    r"(?<=mol)e|(?<=min)ute": "",
    r"pound": "lb",
    r"(?<=[bghklnry])s\b|(?<=[ckm]m)s\b": "",
}
# A pulse, a pressure or an age is in these unless its row says otherwise.
_IMPLIED = ("/min", "mmhg", "year")


class _Figure(NamedTuple):
    number: str
    unit: str


def is_unit(text: str) -> bool:
    return bool(re.fullmatch(rf"(?i)[(\[]?{_UNIT}[)\]]?", text))


def split_unit(name: str) -> tuple[str, str]:
    """A column's name, and the unit that it ends in. "(L)" may be the left side, and so stays."""
    found = _IN_NAME.search(name, 1)
    if found and (len(found[1]) > 1 or found[1] in "g%"):
        return name[: found.start()], found[1]
    return name, ""


def unit_of(facts: Facts) -> str:
    """Of a row with a column for it. UCUM's "mm[Hg]" and "{score}" lose their brackets."""
    return re.sub(r"[\[\]{}]", "", unit.value) if (unit := first_named(facts, UNITS)) else ""


def keeps_figures(facts: Facts, sentence: str, text: str) -> bool:
    """To the checker "5.9" is true of "5.9 pmol/L", but here the unit is a fact to be told."""
    written = _figures(text, unit_of(facts))
    written |= {_Figure(figure.number, "") for figure in written}
    wanted = _figures(sentence, unit_of(facts))
    return all(f in written for f in wanted if f.unit or re.search(r"[:/-]", f.number))


def adds_unit(facts: Facts, source: str, text: str) -> bool:
    """A glucose of 5.2 is normal in one unit and lethal in another, so none may be guessed."""
    own = unit_of(facts)
    given = _figures(source, own)
    # "weight_kg" and "Temp (C)" name their unit, and a unit column is also a reference range's.
    given |= {
        _Figure(figure.number, _spelled(word))
        for name, value in facts
        for figure in _figures(value, own)
        for word in re.split(r"[\s_()\[\]]", name)
    }
    numbers, free = {figure.number for figure in given}, {"", _spelled(own), *_IMPLIED}
    return any(f.number in numbers and f.unit not in free for f in _figures(text, own) - given)


def _figures(text: str, own_unit: str) -> set[_Figure]:
    own = rf"{re.escape(own_unit)}(?![\w/])|" if own_unit else ""
    pattern = rf"(?i){_START}({_JOINED}|\d+(?:[.,]\d+)*|\.\d+)(?: ?({own}{_UNIT}))?"
    return {_Figure(_plain(number), _spelled(unit)) for number, unit in re.findall(pattern, text)}


def _plain(number: str) -> str:
    """So that "17.0" is "17", "13,2" is "13.2", and "07:45" is "7:45"."""
    number = re.sub(r"(?<!^0),(?=\d{3}\b)", "", number).replace(",", ".").replace(" over ", "/")
    if number.count(".") == 1:
        return f"0{number}".lstrip("0").rstrip("0").rstrip(".") or "0"
    return re.sub(r"\b0+(?=\d)", "", number.replace(".", "-"))


def _spelled(unit: str) -> str:
    unit = unicodedata.normalize("NFKC", unit).casefold()
    for spelling, usual in _SPELLINGS.items():
        unit = re.sub(spelling, usual, unit)
    return unit
