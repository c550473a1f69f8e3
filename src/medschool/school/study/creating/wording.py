"""When two copies of a question are the same question.

A fingerprint would not do. It ignores signs, so "1.5 mg" would be "15 mg".
"""

import unicodedata
from collections.abc import Iterable

from medschool.data.question import Message
from medschool.school.study.creating.offers import Entry

Wording = tuple[str, ...]
# What word processors and spreadsheets change as one types, and what nobody sees.
_TYPED = str.maketrans("‘’“”–—−‐‑？。", "''\"\"-----?.", "\u200b\ufeff\xad")


def plain(text: str) -> str:
    """Without case, extra spaces or the mark that ends it."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_TYPED).replace("…", "...")
    return " ".join(text.casefold().split()).rstrip("?.! ")


def _worded(context: str, turns: Iterable[Message]) -> Wording:
    return (plain(context), *(f"{turn.role} {plain(turn.content)}" for turn in turns))


def exact(entry: Entry) -> Wording:
    return _worded(entry.context, entry.turns)


def spoken(entry: Entry) -> Wording:
    """Without system turns, which may be a source's own."""
    return _worded(entry.context, (turn for turn in entry.turns if turn.role != "system"))


def opening(entry: Entry) -> Wording:
    """Only the user's first turn, after which conversations go their own ways."""
    return _worded(entry.context, [turn for turn in entry.turns if turn.role == "user"][:1])
