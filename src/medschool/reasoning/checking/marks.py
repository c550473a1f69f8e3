"""Marking what a check did not support, in a way that a model's text can't fake or hide."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from medschool.reasoning.checking.results import Check, Claim

# Square brackets belong to marks alone, so a text's own, and their look-alikes, are shown round.
_ROUND = str.maketrans(dict.fromkeys("[［⟦〚⁅﹇【", "(") | dict.fromkeys("]］⟧〛⁆﹈】", ")"))
NOT_WRITTEN = "NOT WRITTEN"
JOINERS = "\u200c\u200d"
"""Invisible, but part of the spelling of Persian and of Indic scripts."""


class Piece(NamedTuple):
    text: str
    """As `inert` gives it."""
    claim: Claim | None = None

    @property
    def label(self) -> str:
        """Empty where it needs no mark."""
        verdict = self.claim.verdict if self.claim else "supported"
        return "" if verdict == "supported" else verdict.upper()


def visible(text: str) -> str:
    """Without what moves a terminal's cursor, reverses the text or draws nothing."""
    lines = ("".join(map(_visible, line)) for line in f"{text}.".splitlines())
    return "\n".join(lines)[:-1]  # the full stop keeps a last line break


def _visible(character: str) -> str:
    if character.isspace():
        return " "
    hidden = unicodedata.category(character) in ("Cc", "Cf", "Cs") and character not in JOINERS
    return "" if hidden else character


def inert(text: str) -> str:
    return visible(text).translate(_ROUND)


def pieces(text: str, check: Check) -> Iterator[Piece]:
    """The whole text in order: its claims, and what lies between them."""
    end = 0
    for claim in sorted(check.claims, key=lambda claim: claim.start):
        yield Piece(inert(text[end : claim.start]))
        yield Piece(inert(text[claim.start : claim.end]), claim)
        end = claim.end
    yield Piece(inert(text[end:]))


def mark(label: str, text: str) -> str:
    return f"[[{label}: {text}]]" if label else text


def marked(text: str, check: Check) -> str:
    return "".join(mark(piece.label, piece.text) for piece in pieces(text, check))


def translation_label(language: str) -> str:
    return f"UNCHECKED translation into {inert(language)}"


def marked_translation(language: str, text: str) -> str:
    return f"[[{translation_label(language)}:\n{inert(text)}]]"
