"""Answering from memory: a confirmed question again, with other values, or in other words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.memory.doubts import loose_matches, unfit_figures
from medschool.clinic.ehr.memory.filling import written
from medschool.clinic.ehr.memory.frames import Frame, Unknown, wording_of
from medschool.clinic.ehr.memory.mentions import Mention, longest_first
from medschool.clinic.ehr.memory.paraphrases import Guess, Paraphrases
from medschool.clinic.ehr.memory.particulars import Particulars
from medschool.clinic.ehr.memory.patterns import Pattern, Variable, query_of
from medschool.clinic.ehr.memory.reading import read_cases
from medschool.clinic.ehr.memory.vocabulary import words_behind
from medschool.clinic.ehr.outline import Outline
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.values import Values, not_stored
from medschool.errors import InputError

MOST_CASES = 20_000
EXAMPLES = 4
DISAGREE = "Confirmed questions with this wording have different queries."
_FRAMES_TRIED = 50
_EMPTY = "No confirmed question has a query that can be used for it."
_NOTHING_LIKE_IT = "No confirmed question is close enough to this one."


@dataclass(frozen=True)
class Recalled:
    sql: str | None
    """Its best guess, however unlikely."""
    chance: float = 0.0
    """That the guess is right. With no guess, that the database can't answer."""
    reason: str = _NOTHING_LIKE_IT
    """To give if it is not used."""
    follows: Case | None = None
    examples: Sequence[Case] = ()
    """The nearest cases that have a query, the nearest first."""


class Memory:
    """Of two cases with one question, the later counts. Their queries must parse."""

    def __init__(self, cases: Sequence[Case], database: Database, values: Values) -> None:
        distinct = {wording_of(case.question): case for case in cases}
        if len(distinct) > MOST_CASES:
            raise InputError(f"A memory holds at most {MOST_CASES:,} questions. Use fewer.")
        self.cases = list(distinct.values())
        self._numbers = {words: number for number, words in enumerate(distinct)}
        self._dialect, self._schema, self._values = database.dialect, database.schema, values
        self._reader, self._solved = read_cases(self.cases, database, values)
        self._particulars = Particulars()
        for one in self._solved:
            if one and one.particular:
                subjects = ((one.variables[mention], mention) for mention in one.particular)
                self._particulars.add(one.pattern.core, subjects)
        self._paraphrases = None
        if any(self._solved):
            self._paraphrases = Paraphrases(self.cases, self._reader, self._solved)

    def recall(self, question: str) -> Recalled:
        if not self._paraphrases:
            return self._repeated(question) or Recalled(None, reason=_EMPTY)
        guess, likeness = self._paraphrases.guess(question)
        ranked = [int(number) for number in np.argsort(-likeness) if self._solved[number]]
        possible = self._reader.possible(question)
        found = (
            self._repeated(question)
            or _unclear_date(possible)
            or self._reworded(question, possible, ranked)
        )
        if guess and not (found and (found.follows or found.reason == DISAGREE)):
            sql, doubt = self._query(guess.pattern, guess.filling.values)
            chance = self._paraphrases.chance(guess) if sql else 0.0
            reason = found.reason if found else doubt or _uncovered(question, guess)
            found = Recalled(sql, chance, reason, self.cases[guess.follows])
        examples = [self.cases[number] for number in ranked[:EXAMPLES]]
        return replace(found or Recalled(None), examples=examples)

    def case_of(self, question: str) -> Case | None:
        number = self._numbers.get(wording_of(question))
        return None if number is None else self.cases[number]

    def _repeated(self, question: str) -> Recalled | None:
        if (number := self._numbers.get(wording_of(question))) is None:
            return None
        case = self.cases[number]
        if case.sql is None:
            return Recalled(None, 1.0, "It was confirmed that this record can't answer it.", case)
        return Recalled(case.sql, 1.0, follows=case) if self._solved[number] else None

    def _reworded(
        self, question: str, possible: Sequence[Mention], ranked: Sequence[int]
    ) -> Recalled | None:
        """By the cases that have its very wording, if they agree."""
        queries: dict[str, Case] = {}
        unknown: list[Unknown] = []
        doubted = None
        for number in ranked[:_FRAMES_TRIED]:
            case, solved = self.cases[number], self._solved[number]
            assert solved
            for reading in Frame(case.question, solved).readings(question, possible, self._values):
                unknown += [value for value in reading.values() if isinstance(value, Unknown)]
                known = {name: m for name, m in reading.items() if isinstance(m, Mention)}
                if known != reading:
                    continue
                sql, doubt = self._query(solved.pattern, known)
                if sql:
                    queries.setdefault(sql, case)
                else:
                    doubted = Recalled(None, reason=doubt, follows=case)
        if len(queries) == 1:
            ((sql, case),) = queries.items()
            return Recalled(sql, 1.0, follows=case)
        if queries:
            return Recalled(None, reason=DISAGREE)
        if doubted:
            return doubted
        missing = [(text, column) for text, column in dict.fromkeys(unknown) if column]
        if not missing:
            return None
        text, column = max(missing, key=lambda pair: self._values.nearness(pair[1], pair[0]))
        return Recalled(None, reason=not_stored(self._values, column, text))

    def _query(
        self, pattern: Pattern, values: Mapping[Variable, Mention]
    ) -> tuple[str | None, str]:
        """Or else why the pattern can't be trusted with these values."""
        sql = query_of(pattern, lambda slot: written(values[slot.variable], slot), self._dialect)
        doubt = next(self._doubts(pattern, values, sql), "")
        return None if doubt else sql, doubt

    def _doubts(
        self, pattern: Pattern, values: Mapping[Variable, Mention], sql: str
    ) -> Iterator[str]:
        for mention in self._particulars.untried(pattern.core, values):
            yield (
                "The confirmed query has a threshold, code or unit that may not hold for "
                f"“{mention.text}”."
            )
        yield from loose_matches(pattern.slots(), values, self._values)
        outline = Outline(sql, self._dialect)
        yield from unfit_figures(outline, self._schema, values.values(), self._values)


def _unclear_date(possible: Sequence[Mention]) -> Recalled | None:
    for mention in longest_first(possible):
        if mention.shape != "text" and not mention.forms:
            return Recalled(
                None, reason=f"“{mention.text}” is unclear. Write a date as 2024-03-31."
            )
    return None


def _uncovered(question: str, guess: Guess) -> str:
    quoted = ", ".join(f"“{word}”" for word in words_behind(guess.unaccounted, question))
    return f"The nearest confirmed question doesn't cover {quoted}." if quoted else _NOTHING_LIKE_IT
