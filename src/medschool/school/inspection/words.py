"""Tokens as they are shown, and grouped into the words that a reader sees."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple, Self

from medschool.models.inside.specimen import Document, Pick, Token
from medschool.report.numbers import counted
from medschool.report.text import legible

# Over the classes of `_class`: "2.5", "doesn't" and "beta-blocker" are one word each.
_WORD = re.compile(r" ?(?:w+(?:jw+)*|[^ n])|.")


@dataclass(frozen=True)
class Piece:
    """A token."""

    id: int | None
    text: str
    """A byte that is only part of a character is written as `\\xe2`."""
    kind: str

    @classmethod
    def of(cls, token: Token) -> Self:
        return cls(token.id, _text([token]), token.kind)

    @property
    def pick(self) -> Pick:
        return self.text if self.id is None else self.id

    @property
    def label(self) -> str:
        return "soft" if self.kind == "soft" else legible(self.text) or "(empty)"


class Word(NamedTuple):
    text: str
    kind: str
    """A token's kind, or `lead` for a system prompt before the text."""
    start: int
    end: int
    """Positions among the document's tokens."""


def words(document: Document) -> list[Word]:
    """A token is never divided, so one that spans two words makes them one."""
    found: list[Word] = []
    tokens, start = document.tokens, 0
    kinds = (
        "lead" if n < document.lead and token.kind == "text" else token.kind
        for n, token in enumerate(tokens)
    )
    for kind, run in groupby(kinds):
        end = start + len(list(run))
        if kind in ("soft", "lead"):
            what = "soft prompt" if kind == "soft" else "system prompt"
            found.append(Word(f"[{what}, {counted(end - start, 'token')}]", kind, start, end))
        else:
            cuts = _cuts(tokens[start:end]) if kind == "text" else range(end - start + 1)
            edges = pairwise(start + cut for cut in cuts)
            found += [Word(_text(tokens[a:b]), kind, a, b) for a, b in edges]
        start = end
    return found


def runs(tokens: Sequence[Token]) -> list[Word]:
    """Each special token alone, and all that lies between them whole."""
    found, start = [], 0
    for kind, run in groupby(tokens, lambda token: token.kind):
        group = list(run)
        for part in [[token] for token in group] if kind == "special" else [group]:
            text = f"[soft prompt, {counted(len(part), 'token')}]" if kind == "soft" else None
            found.append(Word(text or _text(part), kind, start, start + len(part)))
            start += len(part)
    return found


def _text(tokens: Sequence[Token]) -> str:
    return b"".join(token.data for token in tokens).decode(errors="backslashreplace")


def _cuts(tokens: Sequence[Token]) -> list[int]:
    """The tokens that begin a word, and then their number."""
    text = b"".join(token.data for token in tokens).decode(errors="surrogateescape")
    offsets = [0, *accumulate(len(c.encode(errors="surrogateescape")) for c in text)]
    classes = "".join(map(_class, text))
    starts = {offsets[word.start()] for word in _WORD.finditer(classes)}
    ends = accumulate(len(token.data) for token in tokens[:-1])
    inner = [
        n + 1
        for n, end in enumerate(ends)
        # Some tokenizers put a word's space after it.
        if end in starts or (tokens[n].data.strip() and tokens[n].data.endswith(b" "))
    ]
    return [0, *inner, len(tokens)]


def _class(character: str) -> str:
    """Word, joiner, space, other white space (n), or a sign that stands alone (s)."""
    if character.isspace():
        return " " if character == " " else "n"
    if character in "-'’.,/":
        return "j"
    # Chinese and Japanese have no spaces to tell their words by.
    wide = unicodedata.east_asian_width(character) == "W" and not "가" <= character <= "힣"
    return "w" if unicodedata.category(character)[0] in "LMN" and not wide else "s"
