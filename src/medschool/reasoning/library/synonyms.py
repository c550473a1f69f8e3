"""A query in the library's own words: "Lovenox (enoxaparin) dose"."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

_LISTS = Path(__file__).parents[1] / "checking"
_WORD = re.compile(r"[^\W_]+")
_LONGEST_PHRASE = 4
_MOST_A_PHRASE = 2


def glossed(query: str, is_known: Callable[[str], bool]) -> str:
    """Only a phrase that the library lacks gets a gloss, and only one that the library has."""
    words, parts, at, copied = list(_WORD.finditer(query)), [], 0, 0
    while at < len(words):
        for length in range(min(_LONGEST_PHRASE, len(words) - at), 0, -1):
            phrase = " ".join(word[0] for word in words[at : at + length])
            others = _synonyms().get(phrase) or _synonyms().get(phrase.lower(), [])
            if others and not is_known(phrase) and (known := list(filter(is_known, others))):
                end = words[at + length - 1].end()
                parts.append(f"{query[copied:end]} ({', '.join(known[:_MOST_A_PHRASE])})")
                copied = end
                break
        at += length
    return "".join(parts) + query[copied:]


@cache
def _synonyms() -> dict[str, list[str]]:
    """By phrase: in lower case, unless it is an abbreviation that is also a word."""
    synonyms = defaultdict(list)
    for name in ("drugs", "abbreviations", "lay_terms"):
        _, *rows = csv.reader((_LISTS / f"{name}.csv").read_text("utf-8").splitlines())
        for first, others, *exact in rows:
            for other in filter(None, map(str.strip, others.split("|"))):
                synonyms[_key(first if any(exact) else first.lower())].append(other)
                if not any(exact):
                    synonyms[_key(other.lower())].append(first)
    return dict(synonyms)


def _key(phrase: str) -> str:
    return " ".join(_WORD.findall(phrase))
