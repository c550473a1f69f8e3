"""The confirmed pattern that a question in other words asks for, and how likely that is."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.memory import features
from medschool.clinic.ehr.memory.calibration import Calibration, Trial
from medschool.clinic.ehr.memory.filling import Cues, Filling, Roles, cues_of, spare_values
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.patterns import Pattern
from medschool.clinic.ehr.memory.reading import Reader, Solved
from medschool.clinic.ehr.memory.regression import Estimates, Floats, Regression
from medschool.clinic.ehr.memory.vocabulary import Vocabulary

_UNANSWERABLE = "unanswerable"
_CORES_TRIED, _PERIODS_TRIED = 6, 2
# A memory repeats its askers' turns of phrase, which a new asker does not share.
_MOST_ALIKE = 6
_CLEAR_LEAD = 2.0
# The share of questions that is taken to be of a kind that no confirmed one is.
_NEW_KINDS = 0.25


class Wording(NamedTuple):
    words: list[str]
    mentions: dict[Mention, Cues]


class Guess(NamedTuple):
    pattern: Pattern
    filling: Filling
    signs: list[float]
    """What its confidence is worked out from."""
    unaccounted: list[str]
    """The stems of words that it may ignore. With any, it is not to be used."""


class Paraphrases:
    def __init__(self, cases: Sequence[Case], reader: Reader, solved: Sequence[Solved | None]):
        self._reader, self._solved = reader, solved
        self._wordings = [self._read(case.question) for case in cases]
        known = [(n, one) for n, one in enumerate(solved) if one]
        self._roles = Roles(
            (cues_of(cases[n].question, mention), variable)
            for n, one in known
            for mention, variable in one.variables.items()
        )
        self._cases_of: dict[Pattern, list[int]] = defaultdict(list)
        """By pattern without a period."""
        self._spare: dict[Pattern, set[tuple[str, ...]]] = defaultdict(set)
        for number, one in known:
            self._cases_of[core := one.pattern._replace(period=())].append(number)
            self._spare[core].add(spare_values(self._wordings[number].mentions, one.variables))
        self._cores = list(self._cases_of)
        self._periods = list(dict.fromkeys([(), *(one.pattern.period for _, one in known)]))
        numbers_of: dict[Hashable, int] = {}
        self._family_of = {
            core: numbers_of.setdefault(features.family_of(core), len(numbers_of))
            for core in self._cores
        }
        self._families: dict[Hashable, list[int]] = defaultdict(list)
        for core, numbers in self._cases_of.items():
            self._families[self._family_of[core]] += numbers

        of_cores = [features.of_core(core.core, core.hooks) for core in self._cores]
        of_periods = [features.of_period(period) for period in self._periods]
        columns = features.Columns([{_UNANSWERABLE: 1}, *of_cores, *of_periods])
        self._core_rows: Floats = columns.matrix(of_cores).toarray()
        self._period_rows: Floats = columns.matrix(of_periods).toarray()
        self._hooked = np.array([bool(core.hooks) for core in self._cores])
        targets = np.zeros((len(cases), len(columns.numbers)), np.float32)
        targets[:, 0] = [case.sql is None for case in cases]
        for row, numbers in zip(self._core_rows, self._cases_of.values(), strict=True):
            targets[numbers] += row
        for number, one in known:
            targets[number] += self._period_rows[self._periods.index(one.pattern.period)]
        rows = [features.of_question(w.words, list(w.mentions)) for w in self._wordings]
        self._regression = Regression(rows, targets)
        patterns = [one and one.pattern for one in solved]
        families = [p and self._family_of[p._replace(period=())] for p in patterns]
        words = [wording.words for wording in self._wordings]
        self._vocabulary = Vocabulary(words, patterns, families, targets)
        self.calibration = Calibration(list(self._trials()))

    def _read(self, question: str) -> Wording:
        mentions = self._reader.mentions(question)
        cues = {mention: cues_of(question, mention) for mention in mentions}
        return Wording(features.masked(question, mentions), cues)

    def guess(self, question: str) -> tuple[Guess | None, Floats]:
        """With the question's likeness to each case."""
        wording = self._read(question)
        estimates = self._regression.estimate(
            features.of_question(wording.words, list(wording.mentions))
        )
        return self._guess(wording, estimates, 0, frozenset()), estimates.likeness[0]

    def _trials(self) -> Iterator[Trial]:
        """Each case is asked twice: without those worded most like it, and without its family."""
        others = [number for number, one in enumerate(self._solved) if not one]
        reworded = (
            ([number], self._regression.nearest(number, number % _MOST_ALIKE), 1 - _NEW_KINDS)
            for number in range(len(self._solved))
        )
        kinds = ((group, [], _NEW_KINDS) for group in [*self._families.values(), others] if group)
        for group, also, weight in (*reworded, *kinds):
            estimates, absent = self._regression.left_out(group, also), frozenset([*group, *also])
            for row, number in enumerate(group):
                guess = self._guess(self._wordings[number], estimates, row, absent)
                if guess and not guess.unaccounted:
                    yield Trial(guess.signs, _is_right(guess, self._solved[number]), weight)

    def _guess(
        self, wording: Wording, estimates: Estimates, row: int, absent: frozenset[int]
    ) -> Guess | None:
        estimate = estimates.features[row]
        found = list(self._fillable(wording, estimate, absent))
        if not found:
            return None
        (place, pattern, filling, code), *rivals = found
        # Along the line from each rival to the best: 0.5 is halfway, and 1 is at the best.
        leanings = [
            (estimate - r) @ (code - r) / max(1, np.abs(code - r).sum()) for *_, r in rivals
        ]
        misses = np.abs(estimate - code)
        core = pattern._replace(period=())
        cases = [number for number in self._cases_of[core] if number not in absent]
        strange = self._vocabulary.strangeness(wording.words, self._family_of[core], absent)
        signs = [
            min([*leanings, 1]),
            misses.max(),
            log(0.1 + np.square(misses).sum()),
            log(estimates.novelty[row]),
            max(estimate[0], 0),
            estimates.likeness[row][cases].max(),
            log(len(cases)),
            place > 0,
            max(strange, default=0),
            sum(strange),
            max(filling.fit, -10),
        ]
        unaccounted = self._vocabulary.unaccounted(wording.words, pattern, code, absent)
        return Guess(pattern, filling, [float(sign) for sign in signs], unaccounted)

    def _fillable(
        self, wording: Wording, estimate: Floats, absent: frozenset[int]
    ) -> Iterator[tuple[int, Pattern, Filling, Floats]]:
        """The nearest patterns that have a place for each value, each with its rank among all."""
        to_cores = self._core_rows @ (1 - 2 * estimate)
        to_periods = self._period_rows @ (1 - 2 * estimate)
        periods = 1 + np.argsort(to_periods[1:])[:_PERIODS_TRIED]
        nearest = to_cores + np.where(
            self._hooked, to_periods[periods].min(initial=np.inf), to_periods[0]
        )
        pairs: list[tuple[int, int]] = []
        for core in np.argsort(nearest):
            if len({number for number, _ in pairs}) == _CORES_TRIED:
                break
            if not absent.issuperset(self._cases_of[self._cores[core]]):
                pairs += [(core, period) for period in (periods if self._hooked[core] else [0])]
        pairs.sort(key=lambda pair: to_cores[pair[0]] + to_periods[pair[1]])
        for place, (core, period) in enumerate(pairs):
            pattern = self._cores[core]._replace(period=self._periods[period])
            filling = self._roles.fill(pattern.slots(), wording.mentions)
            if (
                filling
                and filling.lead >= _CLEAR_LEAD
                and filling.spare in self._spare[self._cores[core]]
            ):
                yield place, pattern, filling, self._core_rows[core] + self._period_rows[period]


def _is_right(guess: Guess, solved: Solved | None) -> bool:
    if solved is None or guess.pattern != solved.pattern:
        return False
    return all(guess.filling.values[v].overlaps(m) for m, v in solved.variables.items())
