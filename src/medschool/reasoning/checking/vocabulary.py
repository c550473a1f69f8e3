"""Abbreviations, drugs' names and lay terms: what lets two wordings of one fact meet."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from medschool.reasoning.checking.shorthand import without_shorthand
from medschool.reasoning.checking.words import content

_TOKEN = re.compile(r"[^\W_]+(?:[/&'-][^\W_]+)*/?")
_PART = re.compile(r"[^\W_]+")
_DOUBLED = re.compile(r"\b(scan|tests?|levels?) \1\b")
"""As when "CT" is spelled out in "CT scan"."""
_DEFINING = re.compile(r" \(([A-Z]{2,6}s?)\)")
_LONGEST_PHRASE = 4
"""In words."""
# The stems of international non-proprietary names, for drugs that the list lacks.
_DRUG_STEM = re.compile(
    r"[a-z]{2,}(?:olol|pril|sartan|statin|prazole|dipine|mycin|micin|cillin|floxacin|cycline|azole"
    r"|mab|tinib|gliptin|gliflozin|glutide|xaban|parin|oxetine|azepam|zolam|triptan|profen|coxib"
    r"|caine|olone|asone|thiazide|semide|dronate|vir|setron|tidine|azosin|apine|idone|afil)"
)


class Abbreviation(NamedTuple):
    short: str
    meanings: tuple[str, ...]
    """The commonest first."""
    exact: bool = False
    """It is also an ordinary word, so its case must match."""


class Named(NamedTuple):
    name: str
    start: int
    end: int


class Vocabulary:
    def __init__(self, abbreviations: Iterable[Abbreviation] = ()) -> None:
        """`abbreviations` add to the built-in ones, and replace any of the same spelling."""
        built_in = (
            Abbreviation(row["abbreviation"], _listed(row["meaning"]), bool(row["exact"]))
            for row in _rows("abbreviations")
        )
        self._abbreviations = {a.short.lower(): a for a in (*built_in, *abbreviations)}
        self._drugs = {
            _key(other): row["name"]
            for row in _rows("drugs")
            for other in (row["name"], *_listed(row["also"]))
        }
        self._lay = {_key(row["term"]): row["plain"] for row in _rows("lay_terms")}

    def spelled(self, text: str, hints: set[str], defined: Mapping[str, str] | None = None) -> str:
        """Without shorthand.

        An abbreviation is as `defined`, by default in the text itself. Of several other meanings,
        it takes the one that has most stems in `hints`.
        """
        own = definitions(text) if defined is None else defined
        shouted = text.isupper() and len(text.split()) > 3

        def meaning(match: re.Match[str]) -> str:
            if match[0] in own:
                return own[match[0]]
            found = self._abbreviations.get(match[0].lower())
            if not found:
                return match[0] if match[0].isalnum() else _PART.sub(meaning, match[0])
            if found.exact and (shouted or match[0] != found.short):
                return match[0]
            return max(found.meanings, key=lambda one: _share(content(one), hints))

        return _DOUBLED.sub(r"\1", _TOKEN.sub(meaning, without_shorthand(text)))

    def drugs(self, text: str) -> list[Named]:
        """Each by its one generic name."""
        found = {drug.start: drug for drug in _phrases(text, self._drugs)}
        for word in _PART.finditer(text):
            if _DRUG_STEM.fullmatch(name := word[0].lower()):
                found.setdefault(word.start(), Named(name, *word.span()))
        return sorted(found.values(), key=lambda drug: drug.start)

    def lay_terms(self, text: str) -> list[Named]:
        """Where it has jargon, named by the everyday words for it."""
        return list(_phrases(text, self._lay))


def definitions(text: str) -> dict[str, str]:
    """The abbreviations that it explains itself, as in "premature ejaculation (PE)"."""
    # Beside the other eye's sign, and after no dose, OD is not "once daily".
    of_eyes = re.search(r"\bO[SU]\b(?! \d+ mo)", text) and not re.search(
        r"(?i)[\d ]m?c?g (?:po )?od\b", text
    )
    defined = {"OD": "right eye"} if of_eyes else {}
    for found in _DEFINING.finditer(text):
        short = found[1].removesuffix("s")
        before = _PART.findall(text[max(found.start() - 100, 0) : found.start()])[-len(short) :]
        if "".join(word[0] for word in before).upper() == short:
            defined[found[1]] = " ".join(before).lower()
    return defined


def _share(stems: set[str], hints: set[str]) -> float:
    return len(stems & hints) / (len(stems) or 1)


def _phrases(text: str, known: Mapping[str, str]) -> Iterator[Named]:
    """The longest at each place, without overlap."""
    parts, at = list(_PART.finditer(text)), 0
    lowered = [part[0].lower() for part in parts]
    while at < len(parts):
        for length in range(min(_LONGEST_PHRASE, len(parts) - at), 0, -1):
            if name := known.get(" ".join(lowered[at : at + length])):
                yield Named(name, parts[at].start(), parts[at + length - 1].end())
                break
        at += length


def _key(phrase: str) -> str:
    return " ".join(_PART.findall(phrase.lower()))


def _listed(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, cell.split("|"))))


@cache
def _rows(name: str) -> Sequence[Mapping[str, str]]:
    with Path(__file__).with_name(f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
