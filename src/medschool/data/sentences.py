"""Splitting a text into sentences."""

import re
from collections.abc import Iterator

_LEAD = re.compile(r"\s*(?:(?:[-*+•]|#{1,6}|>+|\(?\d{1,2}[.)]|\(?[a-z]\))\s+)*")
_END = re.compile(r"(?<![.!?…])[.!?…]+[\"'”’)\]*_]*(?=\s)|[。！？]")
_NEXT = re.compile(r"\s*(\S?)")
_LAST_WORD = re.compile(r"[\w.]*$")
_NEVER_LAST = re.compile(r"(?i:e\.g|i\.e|vs|cf|approx|fig|mrs?|prof|dr)|Ms|St")
_SOMETIMES_LAST = re.compile(r"(?i:etc|al|min|max|hrs?|yrs?|wt|(?:[a-z]\.)+[a-z])|[A-Z]")
_NUMBERING = re.compile(r"[*_\s]*(?:Step )?\d{1,2}")
_GOES_ON = re.compile(r"[ \t]*[a-z]{2,}[ ,.;]")
_WRAPPED = 55
"""A shorter line was not broken for its length."""


def sentences(text: str) -> list[str]:
    """Exact substrings of `text`, in order, without bullets, numbering or surrounding space.

    A heading, list item or table row is a sentence, with or without a full stop. Decimals and
    common abbreviations end none, nor does a line break in hard-wrapped prose.
    """
    found = (sentence.strip() for line in _lines(text) for sentence in _split(line))
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def placed_sentences(text: str) -> Iterator[tuple[int, str]]:
    """Each of `sentences`, after where it starts."""
    end = 0
    for sentence in sentences(text):
        start = text.index(sentence, end)
        yield start, sentence
        end = start + len(sentence)


def whole_part(text: str, *, cut_off: bool) -> str:
    """Without a torn last sentence, whose "Take 1" may have been going to be "Take 10"."""
    starts = [start for start, _ in placed_sentences(text)] if cut_off else []
    return text[: starts[-1]] if starts else text


def _lines(text: str) -> Iterator[str]:
    held: list[str] = []
    for line in text.splitlines(keepends=True):
        if held and not (_is_broken(held[-1].rstrip()) and _GOES_ON.match(line)):
            yield "".join(held)
            held = []
        held.append(line)
    yield "".join(held)


def _is_broken(line: str) -> bool:
    return len(line) >= _WRAPPED and (line[-1].isalnum() or line[-1] == ",")


def _split(line: str) -> Iterator[str]:
    lead = _LEAD.match(line)
    start = lead.end() if lead else 0
    for end in _END.finditer(line, start):
        if not _NUMBERING.fullmatch(line, start, end.start()) and _closes(line, end):
            yield line[start : end.end()]
            start = end.end()
    yield line[start:]


def _closes(line: str, end: re.Match[str]) -> bool:
    following = _NEXT.match(line, end.end())
    letter = following[1] if following else ""
    if end[0] != ".":
        # "Is it bad?" she asked.
        return not (letter.islower() and len(end[0]) > 1)
    last = _LAST_WORD.search(line[max(0, end.start() - 12) : end.start()])
    word = last[0] if last else ""
    if _NEVER_LAST.fullmatch(word):
        return False
    return letter.isupper() or not _SOMETIMES_LAST.fullmatch(word)
