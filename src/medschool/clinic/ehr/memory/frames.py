"""A confirmed question's own wording, with a gap for each value."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from medschool.clinic.ehr.memory.filling import fits
from medschool.clinic.ehr.memory.mentions import Mention, text_mention
from medschool.clinic.ehr.memory.patterns import Slot, Variable
from medschool.clinic.ehr.memory.reading import Solved
from medschool.clinic.ehr.memory.requests import question_start
from medschool.clinic.ehr.records import Column
from medschool.clinic.ehr.values import Values, words_of

_FILLERS = frozenset({"the", "an", "please", "s"})
_LONGEST_VALUE = 32
"""In words. Each run of letters or digits in a UUID is one."""


class Word(NamedTuple):
    text: str
    start: int
    end: int


class Unknown(NamedTuple):
    """Words that stand where a value should, and are none."""

    text: str
    column: Column | None


def plain_words(question: str) -> list[Word]:
    """ "A" stays, as it may be a vitamin or a blood group."""
    words = (Word(match[0].casefold(), *match.span()) for match in words_of(question))
    start = question_start(question)
    return [word for word in words if word.start >= start and word.text not in _FILLERS]


def wording_of(question: str) -> tuple[str, ...]:
    """Two questions with one wording are the same question."""
    return tuple(word.text for word in plain_words(question))


class Frame:
    def __init__(self, question: str, solved: Solved) -> None:
        self._slots: dict[Variable, list[Slot]] = {}
        for slot in solved.pattern.slots():
            self._slots.setdefault(slot.variable, []).append(slot)
        self._columns = {v: next(iter(m.stored), None) for m, v in solved.variables.items()}
        self._parts: list[str | Variable] = []
        words = plain_words(question)
        for word in words:
            inside = (v for m, v in solved.variables.items() if m.start <= word.start < m.end)
            part = next(inside, word.text)
            if isinstance(part, str) or part not in self._parts:
                self._parts.append(part)
        # A value that is named twice must change in both places.
        for mention, variable in solved.variables.items():
            name = [word.text for word in words if mention.start <= word.start < mention.end]
            for first in range(len(self._parts)) if name and mention.shape == "text" else ():
                if self._parts[first : first + len(name)] == name:
                    self._parts[first : first + len(name)] = [variable]

    def _is_word(self, part: int, word: str) -> bool:
        """After a number, "day" is "days"."""
        wanted, before = str(self._parts[part]), self._parts[max(0, part - 2) : part]
        counted = any(not isinstance(one, str) and one.shape == "number" for one in before)
        return word == wanted or (counted and word.removesuffix("s") == wanted.removesuffix("s"))

    def readings(
        self, question: str, possible: Sequence[Mention], values: Values
    ) -> Iterator[dict[Variable, Mention | Unknown]]:
        """Each way in which `question` has this wording, with at most one unknown value."""
        words = plain_words(question)

        def options(variable: Variable, first: int) -> Iterator[tuple[int, Mention | Unknown]]:
            slots, column = self._slots[variable], self._columns[variable]
            partial = column and all(slot.form.startswith("part") for slot in slots)
            known = {}
            for mention in () if partial else possible:
                inside = [n for n, w in enumerate(words) if mention.start <= w.start < mention.end]
                if inside[:1] == [first] and all(fits(mention, slot) for slot in slots):
                    known[inside[-1] + 1] = mention
            yield from known.items()
            for end in range(first + 1, min(len(words), first + _LONGEST_VALUE) + 1):
                span = slice(words[first].start, words[end - 1].end)
                if column and partial and (holding := values.containing(column, question[span])):
                    yield end, text_mention(question, span, {column: tuple(holding)})
                elif end not in known:
                    yield end, Unknown(question[span], column)

        def carry_on(
            part: int, word: int, found: dict[Variable, Mention | Unknown]
        ) -> Iterator[dict[Variable, Mention | Unknown]]:
            if part == len(self._parts) or word == len(words):
                if (part, word) == (len(self._parts), len(words)):
                    yield found
            elif isinstance(wanted := self._parts[part], str):
                if self._is_word(part, words[word].text):
                    yield from carry_on(part + 1, word + 1, found)
            else:
                lacking = any(isinstance(value, Unknown) for value in found.values())
                for end, value in options(wanted, word):
                    differs = found.get(wanted, value).text != value.text
                    if not (differs or (lacking and isinstance(value, Unknown))):
                        yield from carry_on(part + 1, end, found | {wanted: value})

        return carry_on(0, 0, {})
