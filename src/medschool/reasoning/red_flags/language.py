"""One language's rules, applied to a stretch of words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from medschool.reasoning.red_flags.patterns import GAPS, RANGE, Parser, Pattern, Span, Text, lines
from medschool.reasoning.red_flags.words import STOP, plain, words_of

Sections = dict[str, dict[str, str]]
ANY_KIND = "default"
KEYS = {
    "context": ["harmless", "denied", "elsewhere", "now", "own"],
    "stops": list(GAPS),
    "typos": ["never"],
}
"""Of the sections whose keys are fixed."""
_TWO_SLIPS_FROM = 9


class Example(NamedTuple):
    message: str
    kind: str | None
    """None for one that is no emergency."""


@dataclass
class _Rule:
    sign: Pattern
    beside: list[Pattern] = field(default_factory=list)
    unless: list[Pattern] = field(default_factory=list)


class Language:
    """Raises `ValueError` for a rule that is wrongly written."""

    def __init__(self, sections: Sections) -> None:
        self._advice = sections["advice"]
        self.examples = [
            Example(line.strip(), kind if section == "emergencies" else None)
            for section in ("emergencies", "others")
            for kind, text in sections[section].items()
            for line in text.splitlines()
            if line.strip()
        ]
        self._parser = Parser(sections["lists"])
        for name in sections["lists"]:
            self._parser.named(name)
        self._flags = {kind: self._rules(text) for kind, text in sections["flags"].items()}
        self._harmless, self._denied, self._elsewhere, self._now, self._own = (
            self._rules(sections["context"].get(name, "")) for name in KEYS["context"]
        )
        self._stops = {gap: _plain(sections["stops"].get(gap, "")) | {STOP} for gap in GAPS}
        self._same = {
            word: plain(meant) for meant, text in sections["same"].items() for word in _plain(text)
        }
        self._known = self._parser.vocabulary.union(*self._stops.values())
        self._ranges = [found for name in self._known if (found := RANGE.fullmatch(name))]
        self._correct = _plain(sections["typos"].get("never", ""))
        # Without a list of real words, only long ones are safe to take for typos.
        self._typos_from = 4 if self._correct else 7
        self._correct |= self._known | self._same.keys()
        self._spellings = defaultdict(list)
        for word in filter(str.isalpha, self._known):
            self._spellings[word[0]].append(word)

    def knows(self, word: str) -> bool:
        return word.isalpha() and bool(self._names(word))

    @cached_property
    def everyday_words(self) -> set[str]:
        return {word.text for one in self.examples for word in words_of(one.message)}

    def advice(self, kind: str) -> str:
        return self._advice.get(kind, self._advice[ANY_KIND]).strip()

    def tells_of_elsewhere(self, words: Sequence[str]) -> bool:
        """Whether all of `words` are framed as an exam question, a story or the like."""
        text, whole = self._text(words, typos=False), (1, len(words) - 1)
        return _holds(self._elsewhere, text, whole) and not _holds(self._now, text, whole)

    def tells_of_own(self, words: Sequence[str]) -> bool:
        """Whether they are about the writer or someone near, and not framed so themselves."""
        text = self._text(words, typos=False)
        return _holds(self._own, text, (0, 0)) and not self.tells_of_elsewhere(words)

    def denials(self, words: Sequence[str]) -> Iterator[Span]:
        """Where `words` name a sign only to deny it."""
        text = self._text(words, typos=False)
        for rule in chain.from_iterable(self._flags.values()):
            yield from (span for span in text.spans(rule.sign) if _holds(self._denied, text, span))

    def flags(self, words: Sequence[str], typos: bool) -> Iterator[tuple[str, Span]]:
        """Each kind of emergency that `words` describe, in the rules' order, and where."""
        text = self._text(words, typos)
        for kind, rules in self._flags.items():
            for rule in rules:
                for span in text.spans(rule.sign):
                    if not all(self._affirmed(text, pattern) for pattern in rule.beside):
                        break
                    if self._stands(text, rule, span):
                        yield kind, span

    def _stands(self, text: Text, rule: _Rule, span: Span) -> bool:
        if any(text.has(one, span) for one in rule.unless) or _holds(self._denied, text, span):
            return False
        return not _holds(self._elsewhere, text, span) or _holds(self._now, text, span)

    def _affirmed(self, text: Text, pattern: Pattern) -> bool:
        return any(not _holds(self._denied, text, span) for span in text.spans(pattern))

    def _text(self, words: Sequence[str], typos: bool) -> Text:
        places: dict[str, int] = defaultdict(int)
        for place, word in enumerate(words):
            for name in self._names(word) | (self._corrected(word) if typos else set()):
                places[name] |= 1 << place
        open_to = dict.fromkeys(GAPS, (1 << len(words)) - 1)
        for gap, stops in self._stops.items():
            for name in stops & places.keys():
                open_to[gap] &= ~places[name]
        text = Text(len(words), places, open_to)
        for start, end in [span for rule in self._harmless for span in text.spans(rule.sign)]:
            for name in places:
                places[name] &= ~((1 << end) - (1 << start))
        return text

    def _names(self, word: str) -> set[str]:
        """What the rules may call this word."""
        word = self._same.get(word, word)
        if word[0].isdecimal():
            return {word} | {
                r[0] for r in self._ranges if float(r[1]) <= float(word) <= float(r[2])
            }
        return {word, *(word[:size] + "*" for size in range(1, 20))} & self._known

    def _corrected(self, word: str) -> set[str]:
        if len(word) < self._typos_from or word in self._correct:
            return set()
        near = process.extract(
            word,
            self._spellings.get(word[0], []),
            scorer=OSA.distance,
            score_cutoff=1 + (len(word) >= _TWO_SLIPS_FROM),
            limit=None,
        )
        # One changed letter turns most short words into others, so those may only be jumbled.
        meant = [one for one, _, _ in near if len(one) > 4 or sorted(one) == sorted(word)]
        return set().union(*map(self._names, meant))

    def _rules(self, text: str) -> list[_Rule]:
        rules = []
        for line in lines(text):
            sign, *rest = re.split(r"\s([+-])\s", line)
            try:
                rule = _Rule(self._parser.parse(sign))
                if Text(1, {}, dict.fromkeys(GAPS, 0)).has(rule.sign, (1, 1)):
                    raise ValueError("each alternative needs a word that is not optional")
                for joint, part in zip(rest[::2], rest[1::2], strict=True):
                    (rule.beside if joint == "+" else rule.unless).append(self._parser.parse(part))
            except ValueError as error:
                raise ValueError(f'in "{line}", {error}') from error
            rules.append(rule)
        return rules


def _holds(rules: list[_Rule], text: Text, span: Span) -> bool:
    return any(
        all(text.has(pattern, span) for pattern in (rule.sign, *rule.beside))
        and not any(text.has(pattern, span) for pattern in rule.unless)
        for rule in rules
    )


def _plain(text: str) -> set[str]:
    return set(map(plain, text.split()))
