"""The confirmed pattern that a question in other words asks for, and how likely that is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.memory import features
from medschool.clinic.ehr.memory.calibration import Calibration, Trial
from medschool.clinic.ehr.memory.catalogue import Catalogue, Entry
from medschool.clinic.ehr.memory.filling import (
    MOST_MENTIONS,
    Cues,
    Filling,
    Roles,
    cues_of,
    spare_values,
)
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.patterns import Pattern
from medschool.clinic.ehr.memory.reading import Reader, Solved
from medschool.clinic.ehr.memory.regression import Estimates, Floats, Regression
from medschool.clinic.ehr.memory.senses import asks_for, order_of
from medschool.clinic.ehr.memory.vocabulary import Vocabulary

# A memory repeats its askers' turns of phrase, which a new asker does not share.
_MOST_ALIKE = 6
# In log-odds. With less, it is not known which value goes where.
_CLEAR_LEAD = 2.0
# The share of questions that is taken to be of a kind that no confirmed one is.
_NEW_KINDS = 0.25


class Wording(NamedTuple):
    text: str
    words: list[str]
    mentions: dict[Mention, Cues]


class Guess(NamedTuple):
    pattern: Pattern
    filling: Filling
    follows: int
    """The most alike of the cases that have its core."""
    signs: list[float]
    """What its chance is worked out from."""
    unaccounted: list[str]
    """The stems of words that it may ignore. With any, it is not to be used."""


class Paraphrases:
    def __init__(
        self, cases: Sequence[Case], reader: Reader, solved: Sequence[Solved | None]
    ) -> None:
        self._reader, self._solved = reader, solved
        self._wordings = [self._read(case.question) for case in cases]
        self._roles = Roles(
            (cues_of(case.question, mention), variable)
            for case, one in zip(cases, solved, strict=True)
            for mention, variable in (one.variables.items() if one else ())
        )
        patterns = [one.pattern if one else None for one in solved]
        catalogue = self._catalogue = Catalogue(patterns)
        self._spare = [set(map(self._spare_values, numbers)) for numbers in catalogue.cases]
        """For each core, the values that its questions may name and its query not have."""
        self._orders: dict[tuple[int, tuple[str, ...]], list[int]] = defaultdict(list)
        """The cases of each core, by the order of their words."""
        for core, numbers in enumerate(catalogue.cases):
            for number, one in ((number, solved[number]) for number in numbers):
                order = order_of(self._wordings[number].words, one.variables.items() if one else ())
                self._orders[core, order].append(number)
        self._families = [-1] * len(cases)
        for family, numbers in zip(catalogue.families, catalogue.cases, strict=True):
            for number in numbers:
                self._families[number] = family
        words = [wording.words for wording in self._wordings]
        self._vocabulary = Vocabulary(words, patterns, self._families, catalogue.points)
        self._regression = Regression(list(map(_features, self._wordings)), catalogue.points)
        self._calibration = Calibration(list(self._trials()))

    def guess(self, question: str) -> tuple[Guess | None, Floats]:
        """With the question's likeness to each case."""
        wording = self._read(question)
        estimates = self._regression.estimate(_features(wording))
        return self._guess(wording, estimates, 0, frozenset()), estimates.likeness[0]

    def chance(self, guess: Guess) -> float:
        return 0.0 if guess.unaccounted else self._calibration.chance(guess.signs)

    def _read(self, question: str) -> Wording:
        mentions = self._reader.mentions(question)
        cues = {mention: cues_of(question, mention) for mention in mentions}
        return Wording(question, features.masked(question, mentions), cues)

    def _spare_values(self, case: int) -> tuple[str, ...]:
        solved = self._solved[case]
        return spare_values(self._wordings[case].mentions, solved.variables if solved else ())

    def _trials(self) -> Iterator[Trial]:
        """Each case is asked twice: without those worded most like it, and without its family."""
        families = defaultdict(list)
        for number, family in enumerate(self._families):
            families[family].append(number)
            alike = self._regression.nearest(number, number % _MOST_ALIKE)
            yield from self._asked_without([number], alike, 1 - _NEW_KINDS)
        for numbers in families.values():
            yield from self._asked_without(numbers, [], _NEW_KINDS)

    def _asked_without(self, asked: list[int], also: list[int], weight: float) -> Iterator[Trial]:
        estimates, absent = self._regression.left_out(asked, also), frozenset([*asked, *also])
        for row, number in enumerate(asked):
            # Also with unaccounted words, or a tidy memory would have no wrong guess to learn from.
            if guess := self._guess(self._wordings[number], estimates, row, absent):
                yield Trial(guess.signs, _is_right(guess, self._solved[number]), weight)

    def _guess(
        self, wording: Wording, estimates: Estimates, row: int, absent: frozenset[int]
    ) -> Guess | None:
        if len(wording.mentions) > MOST_MENTIONS:
            return None
        estimate, likeness = estimates.features[row], estimates.likeness[row]
        entries = self._catalogue.nearest(estimate, absent)
        filled = ((entry, self._filled(entry, wording)) for entry in entries)
        best, filling = next((pair for pair in filled if pair[1]), (None, None))
        if not (best and filling):
            return None
        cases = [number for number in self._catalogue.cases[best.core] if number not in absent]
        order = order_of(wording.words, ((m, v) for v, m in filling.values.items()))
        if order and absent.issuperset(self._orders.get((best.core, order), ())):
            return None
        if (solved := self._solved[cases[0]]) and not asks_for(wording.text, solved.gives):
            return None
        family, misses = self._catalogue.families[best.core], np.abs(estimate - best.point)
        strange = self._vocabulary.strangeness(wording.words, family, absent)
        signs = [
            misses.max(),
            log(0.1 + np.square(misses).sum()),
            log(estimates.novelty[row]),
            max(estimate[0], 0),
            likeness[cases].max(),
            log(len(cases)),
            best is not entries[0],
            max(strange, default=0),
            sum(strange),
            max(filling.fit, -10),
        ]
        unaccounted = self._vocabulary.unaccounted(wording.words, best.pattern, best.point, absent)
        follows = cases[likeness[cases].argmax()]
        return Guess(best.pattern, filling, follows, list(map(float, signs)), unaccounted)

    def _filled(self, entry: Entry, wording: Wording) -> Filling | None:
        filling = self._roles.fill(entry.pattern.slots(), wording.mentions)
        clear = filling and filling.lead >= _CLEAR_LEAD and filling.spare in self._spare[entry.core]
        return filling if clear else None


def _features(wording: Wording) -> features.Features:
    return features.of_question(wording.words, list(wording.mentions))


def _is_right(guess: Guess, solved: Solved | None) -> bool:
    if solved is None or guess.pattern != solved.pattern:
        return False
    return all(guess.filling.values[v].overlaps(m) for m, v in solved.variables.items())
