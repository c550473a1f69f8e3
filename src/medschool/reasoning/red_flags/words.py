"""Cutting messages and rules into words, both in the same way."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from medschool.data.sentences import placed_sentences

STOP = "."
_HAN = "\u3400-\u9fff"
_LETTERS = rf"(?:[^\W\d_{_HAN}][\u0300-\u036f\u00ad\u200b]*)+"
NUMBER = r"\d+(?:[.,]\d+)?"
WORD = rf"{NUMBER}|[{_HAN}]|{_LETTERS}(?:['’‘`´]{_LETTERS})?|[,，、:：]"
"""Chinese has no spaces, so each character is a word."""
_IN_MESSAGE = re.compile(rf"{WORD}|[;；]")
_PUNCTUATION = {":": ":", ";": STOP, STOP: STOP}


class Word(NamedTuple):
    text: str
    start: int
    end: int


def plain(word: str) -> str:
    """Without case, accents, apostrophes or a final 's, which people leave out.

    "It's" stays "its", and "sooo" becomes "so".
    """
    word = re.sub(r"(?<!^it)['’‘`´]s$", "", word.casefold())
    if word[0].isdecimal():
        return word.replace(",", ".")
    word = re.sub(r"([a-z])\1\1+", r"\1", unicodedata.normalize("NFKD", word))
    return "".join(filter(str.isalpha, word)) or _PUNCTUATION.get(word, ",")


def words_of(message: str) -> Iterator[Word]:
    """Every sentence has a `STOP` on each side."""
    yield Word(STOP, 0, 0)
    for start, sentence in placed_sentences(message):
        end = start + len(sentence)
        for found in _IN_MESSAGE.finditer(message, start, end):
            yield Word(plain(found[0]), *found.span())
        yield Word(STOP, end, end)
