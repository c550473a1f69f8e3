"""From the memory's cases to lessons, with some held out to calibrate the model's confidence."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.learning.familiarity import terms_of
from medschool.clinic.ehr.learning.notation import (
    LETTERS,
    Words,
    prompt_of,
    sql_of,
    value_word,
    words_of,
)
from medschool.clinic.ehr.learning.phrasebook import NO_QUERY, Phrasebook, abbreviated
from medschool.clinic.ehr.memory.features import family_of
from medschool.clinic.ehr.memory.reading import Reader, Solved, read_cases
from medschool.clinic.ehr.records import Database
from medschool.clinic.ehr.values import Values

# Shares of the cases. Without whole kinds, nothing would show how it errs on a kind it never saw.
_SINGLY, _BY_KIND = 0.1, 0.08
_LEAST_KINDS = 12
# A prompt names a value of these shapes if so many cases have it.
_TELLING, _LEAST_USES = ("text", "count"), 12


class Lesson(NamedTuple):
    prompt: str
    completion: str
    terms: tuple[str, ...]


class HeldOut(NamedTuple):
    sql: str | None
    """As the model would write the right query. None if it can write none that is right."""
    new_kind: bool


@dataclass(frozen=True)
class Syllabus:
    cases: Sequence[Case]
    held_out: dict[int, HeldOut]
    """By their place in `cases`."""
    lessons: list[Lesson]
    later_lessons: list[Lesson]
    """Of the held-out cases, for after calibration."""
    phrasebook: Phrasebook
    reader: Reader
    unfit: int

    @property
    def all_lessons(self) -> list[Lesson]:
        return [*self.lessons, *self.later_lessons]


def draw_up(cases: Sequence[Case], database: Database, values: Values, seed: int) -> Syllabus:
    reader, solved = read_cases(cases, database, values)
    mentions = [reader.mentions(case.question) for case in cases]
    queries: dict[int, Words] = {}
    for number, one in enumerate(solved):
        if one and (words := words_of(one, mentions[number], database.dialect)):
            queries[number] = words
    # A normal range holds for one measurement, and a model would lend it to the next.
    taught = [n for n in queries if (one := solved[n]) and not one.has_thresholds]
    phrases, written = abbreviated([queries[number] for number in taught])
    replies = dict(zip(taught, written, strict=True))
    for number, case in enumerate(cases):
        if case.sql is None and len(mentions[number]) <= len(LETTERS):
            replies[number] = NO_QUERY
    uses = Counter(value_word(m) for n in replies for m in mentions[n] if m.shape in _TELLING)
    shown = sorted(word for word, count in uses.items() if count >= _LEAST_USES)

    def lessons(numbers: Iterable[int]) -> list[Lesson]:
        found = (
            Lesson(
                prompt_of(cases[n].question, mentions[n], shown),
                replies[n],
                tuple(terms_of(cases[n].question, mentions[n], queries.get(n, ()))),
            )
            for n in sorted(numbers)
        )
        return [lesson for lesson in dict.fromkeys(found) if lesson.prompt]

    held = _held_out(solved, random.Random(seed))
    right = {n: sql_of(queries[n], mentions[n], database.dialect) for n in held if n in queries}
    return Syllabus(
        cases,
        {n: HeldOut(right.get(n), new_kind) for n, new_kind in sorted(held.items())},
        lessons(replies.keys() - held),
        lessons(replies.keys() & held),
        Phrasebook(phrases=phrases, values=shown),
        reader,
        unfit=len(cases) - len(replies),
    )


def _held_out(solved: Sequence[Solved | None], draw: random.Random) -> dict[int, bool]:
    """Case numbers, each with whether its whole kind is held out."""
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    for number, one in enumerate(solved):
        if one:
            kinds[family_of(one.pattern)].append(number)
    held: dict[int, bool] = {}
    room = _BY_KIND * len(solved)
    for kind in draw.sample(list(kinds.values()), len(kinds)):
        if len(kind) <= min(room / _LEAST_KINDS, room - len(held)):
            held |= dict.fromkeys(kind, True)
    rest = [number for number in range(len(solved)) if number not in held]
    return held | dict.fromkeys(draw.sample(rest, int(_SINGLY * len(solved))), False)
