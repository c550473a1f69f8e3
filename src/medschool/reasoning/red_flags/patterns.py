"""The patterns that rules are written in, and matching them.

A set of places in a text is an integer with a bit for each, so a pattern moves on from all places
at once and never backtracks.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from medschool.reasoning.red_flags.words import NUMBER, WORD, plain

Span = tuple[int, int]
Pattern = dict[str, list[tuple["str | Pattern", ...]]]
"""Alternatives, each a row of steps, filed under the word that they begin with or under ""."""

GAPS = {"..": 5, "...": 16, "~": 14}
"""How many words each may skip."""
LONGEST = 40
RANGE = re.compile(rf"({NUMBER})-({NUMBER})")
_FOUND = "_"
_TOKEN = re.compile(rf"{RANGE.pattern}|(?:{WORD})\*?|@\w+|\.+|[^\s-]")
_CLOSERS = {"(": ")", "[": "]"}


@dataclass
class Parser:
    """Raises `ValueError` for a pattern that is wrongly written."""

    lists: Mapping[str, str]
    vocabulary: set[str] = field(default_factory=set)
    _named: dict[str, Pattern | None] = field(default_factory=dict)

    def parse(self, text: str) -> Pattern:
        return self._choice((found[0] for found in _TOKEN.finditer(text)), "")

    def named(self, name: str) -> Pattern:
        if name not in self._named and name in self.lists:
            self._named[name] = None
            self._named[name] = self.parse("|".join(lines(self.lists[name])))
        if (pattern := self._named.get(name)) is None:
            raise ValueError(f"the list @{name} is missing, or holds itself")
        return pattern

    def _choice(self, tokens: Iterator[str], closer: str) -> Pattern:
        rows: list[list[str | Pattern]] = [[]]
        while (token := next(tokens, "")) != closer:
            if token == "|":
                rows.append([])
            else:
                rows[-1].append(self._step(token, tokens))
        if not all(rows):
            raise ValueError("an alternative is empty")
        pattern: Pattern = {"": [()] if closer == "]" else []}
        for row in rows:
            first = row[0] if isinstance(row[0], str) and row[0] in self.vocabulary else ""
            pattern.setdefault(first, []).append(tuple(row))
        return pattern

    def _step(self, token: str, tokens: Iterator[str]) -> str | Pattern:
        if token in _CLOSERS:
            return self._choice(tokens, _CLOSERS[token])
        if token in GAPS or token == _FOUND:
            return token
        if token.startswith("@"):
            return self.named(token[1:])
        if not RANGE.fullmatch(token):
            if not re.fullmatch(rf"(?:{WORD})\*?|\.", token):
                raise ValueError(f"{token} is out of place" if token else "a bracket is not closed")
            token = plain(token.rstrip("*")) + "*" * token.endswith("*")
        self.vocabulary.add(token)
        return token


def lines(text: str) -> list[str]:
    return [kept for line in text.splitlines() if (kept := line.partition("#")[0].strip())]


@dataclass
class Text:
    length: int
    places: dict[str, int]
    """Where each word, beginning or range of the rules stands."""
    open: dict[str, int]
    """The places that each gap may skip."""

    def has(self, pattern: Pattern, found: Span = (0, 0)) -> bool:
        """`found` is what `_` stands for."""
        return bool(self._ends(pattern, (1 << self.length) - 1, found))

    def spans(self, pattern: Pattern) -> Iterator[Span]:
        if not (ends := self._ends(pattern, (1 << self.length) - 1, (0, 0))):
            return
        for start in range(ends.bit_length()):
            near = (ends >> start) % (1 << LONGEST)
            if near and (reached := self._ends(pattern, 1 << start, (0, 0))):
                yield start, (reached & -reached).bit_length() - 1

    def _ends(self, pattern: Pattern, starts: int, found: Span) -> int:
        ends = 0
        for first in ("", *(pattern.keys() & self.places.keys())):
            for row in pattern[first]:
                at = starts
                for step in row:
                    if not (at := self._past(step, at, found)):
                        break
                ends |= at
        return ends

    def _past(self, step: str | Pattern, at: int, found: Span) -> int:
        if not isinstance(step, str):
            return self._ends(step, at, found)
        if step == _FOUND:
            return (at >> found[0] & 1) << found[1]
        if step in GAPS:
            for _ in range(GAPS[step]):
                at |= (at & self.open[step]) << 1
            return at
        return (at & self.places.get(step, 0)) << 1
