"""Whether a pattern accounts for every word of a question.

Likeness hardly notices one more word, and that word may be "not", "female" or "least".
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import log

from medschool.clinic.ehr.memory.features import stems_of
from medschool.clinic.ehr.memory.patterns import Pattern
from medschool.clinic.ehr.memory.regression import Floats
from medschool.clinic.ehr.memory.senses import SPANS
from medschool.clinic.ehr.values import words_of

_IDLE = frozenset(
    stems_of(
        "am are be been being can could did do does get got had has have is it its may might shall "
        "was were will would i me my we us our you your they them their there that those these "
        "of for to at on about regarding according if whether thanks"
    )
)
_LOGICAL = frozenset(
    stems_of(
        "no not non never none nor neither t without except excluding other only or either both "
        "each every per by all before after until till since prior between within outside "
        "over under above below more less fewer greater least most fewest than first second third "
        "last latest earliest next maximum minimum max min highest lowest average mean median "
        "distinct different unique < > ="
    )
)
_TIMES = frozenset(stems_of("this last next today yesterday now"))
# A word stands for whatever this share of its cases have in their queries.
NEARLY_ALL = 0.9


def units_of(words: Sequence[str]) -> Iterator[str]:
    """A logical word also counts with its object: before a year is not before a diagnosis."""
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word not in _IDLE:
            yield word
        if word in _LOGICAL and (following in _TIMES or following[1:].endswith(">")):
            yield f"{word} {following}"
    yield from _spans(words)


def words_behind(units: Sequence[str], question: str) -> list[str]:
    """As the question has them."""
    stems = {stem for unit in units for stem in unit.replace("+", " ").split()}
    words = (match[0] for match in words_of(question))
    return list(dict.fromkeys(word for word in words if stems.intersection(stems_of(word))))


def is_logical(unit: str) -> bool:
    """Its meaning turns on its place, so another kind of query is no guide to it."""
    return unit.partition(" ")[0] in _LOGICAL or "+" in unit


def _spans(words: Sequence[str]) -> Iterator[str]:
    """With the word before: "hospital days" are no period, and "a month ago" is no "since"."""
    for place in range(1, len(words)):
        before, word = words[place - 1 : place + 1]
        if word in SPANS and before not in _TIMES and not before.endswith(">"):
            yield f"{before}+{word}"
        elif word == "ago" and place > 2 and words[place - 3] not in _LOGICAL:
            yield f"{words[place - 3]}+{word}"


class Vocabulary:
    """`absent` are the cases to disregard, in a trial."""

    def __init__(
        self,
        wordings: Sequence[Sequence[str]],
        patterns: Sequence[Pattern | None],
        families: Sequence[Hashable],
        targets: Floats,
    ) -> None:
        self._targets, self._family_count = targets, len(set(families))
        self._cases: dict[str, set[int]] = defaultdict(set)
        self._by_family: dict[str, dict[Hashable, list[int]]] = defaultdict(dict)
        self._by_part: dict[tuple[str, int], list[int]] = defaultdict(list)
        self._parts: dict[Hashable, int] = {}
        for number, (words, pattern) in enumerate(zip(wordings, patterns, strict=True)):
            parts = self._parts_of(pattern) if pattern else []
            for unit in set(units_of(words)) if pattern else ():
                self._cases[unit].add(number)
                self._by_family[unit].setdefault(families[number], []).append(number)
                for part in parts:
                    self._by_part[unit, part].append(number)
        self._totals = {unit: targets[list(cases)].sum(0) for unit, cases in self._cases.items()}

    def _parts_of(self, pattern: Pattern) -> list[int]:
        """Its core and its period, as numbers, which are quicker to look up."""
        return [self._parts.setdefault(part, len(self._parts)) for part in pattern[::2]]

    def unaccounted(
        self, words: Sequence[str], pattern: Pattern, point: Floats, absent: frozenset[int]
    ) -> list[str]:
        core, period = self._parts_of(pattern)

        def used(unit: str, part: int) -> bool:
            return not absent.issuperset(self._by_part.get((unit, part), ()))

        def accounted(unit: str) -> bool:
            if used(unit, core):
                return True
            if unit.endswith("+ago"):
                return used(unit, period)
            cases = self._cases.get(unit, set())
            if absent.issuperset(cases):
                return False
            totals = self._totals[unit] - self._targets[list(absent & cases)].sum(0)
            meaning = totals >= NEARLY_ALL * (len(cases) - len(absent & cases))
            if not point[meaning].all():
                return False
            if unit.partition(" ")[0] not in _LOGICAL:
                return True
            return bool(pattern.period) and unit in dating and used(unit, period)

        units = list(units_of(words))
        dating = {part for unit in units if " " in unit for part in (unit, unit.split()[0])}
        return [unit for unit in units if not accounted(unit)]

    def strangeness(
        self, words: Sequence[str], family: Hashable, absent: frozenset[int]
    ) -> list[float]:
        """For each word that the family's questions never have: 1 if no others do, 0 if all do."""
        found = []
        for unit in set(units_of(words)):
            users = self._by_family.get(unit, {})
            if absent.issuperset(users.get(family, ())):
                elsewhere = sum(not absent.issuperset(cases) for cases in users.values())
                found.append(1 - log(1 + elsewhere) / log(1 + self._family_count))
        return found
