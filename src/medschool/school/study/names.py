"""Telling whether an author is one of the raters, however each was typed."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from medschool.store.people import name_key

TITLES = ("Dr", "Doctor", "Prof", "Professor", "Nurse", "Mr", "Mrs", "Ms", "Miss", "Mx")
DEGREES = (
    *("MD", "DO", "PhD", "RN", "NP", "PA", "PA-C", "MBBS", "MBChB", "MPH", "MSc", "PharmD", "DNP"),
    *("FNP", "APRN", "BSN", "MSN", "MRCP", "FRCP", "FRCS", "MRCGP", "FACP", "Jr", "Sr"),
)
# Parts of patterns for a name in running text.
NAME = r"[A-ZÀ-Þ][\w'’-]{0,30}"
TITLE = rf"(?:{'|'.join(TITLES)})\.? "
TITLED = rf"{TITLE}(?:[A-Z]\. ?){{0,3}}{NAME}(?: {NAME})?"
DEGREE = rf"(?:,? (?:{'|'.join(DEGREES)}|M\.D\.|R\.N\.)(?![\w-]))"
_TITLES = {title.casefold() for title in TITLES}
# "Do" and "Pa" are names too, so these two are degrees only in capitals.
_ANY_DEGREE = re.compile(
    r"(?<![\w-])(?:DO|PA|(?i:{}))(?![\w-])".format("|".join(sorted({*DEGREES} - {"DO", "PA"})))
)


@lru_cache(maxsize=10_000)
def name_words(name: str) -> tuple[str, ...]:
    """Without titles, degrees, accents, a remark in brackets, or an address's domain."""
    name = re.sub(r"@.*|(?<=\S)\s*[(<].*", "", name)
    name = re.sub(r"\b(M|D|R|Ph)\.([DON])\.?\s*$", r"\1\2", name)
    letters = unicodedata.normalize("NFKD", _ANY_DEGREE.sub("", name).casefold())
    bare = "".join(c for c in letters if not unicodedata.combining(c) and c not in "'’")
    words = re.findall(r"\d+|[^\W\d_]+", bare)
    return tuple(word.lstrip("0") or "0" for word in words if word not in _TITLES)


def raters_for(authors: Iterable[str], raters: Sequence[str]) -> dict[str, list[str]]:
    """The raters whom each author may be. In doubt all of them: barring one too many is cheap."""
    exact = {name_key(rater): rater for rater in raters}
    by_letter: dict[str, set[int]] = {}
    for number, rater in enumerate(raters):
        for word in name_words(rater):
            by_letter.setdefault(word[0], set()).add(number)
    found = {}
    for author in authors:
        if same := exact.get(name_key(author)):
            found[author] = [same]
        else:
            words = name_words(author)
            near = sorted({n for word in words for n in by_letter.get(word[0], ())})
            found[author] = [raters[n] for n in near if _may_be(words, name_words(raters[n]))]
    return found


def _may_be(one: Sequence[str], other: Sequence[str]) -> bool:
    fewer, more = sorted((one, other), key=len)
    if _is_run_together("".join(fewer), more):
        return True
    # Each word of the shorter name needs one of its own in the longer, and not only an initial.
    free, whole = list(more), False
    for word in sorted(fewer, key=lambda word: (word not in more, -len(word))):
        alike = [w for w in free if w == word] or [w for w in free if _is_misspelt(word, w)]
        whole = whole or (bool(alike) and len(word) > 1 and not word.isdigit())
        alike = alike or [w for w in free if _is_short_for(word, w) or _is_short_for(w, word)]
        if not alike:
            return False
        free.remove(alike[0])
    return whole or all(word.isdigit() for word in fewer)


def _is_run_together(login: str, words: Sequence[str]) -> bool:
    """Such as "ang", "nga", "aliceng" or "AN" for Alice Ng."""
    first, last = words[0], words[-1]
    forms = ["".join(words), last + first]
    if len(words) > 1 and (first + last).isalpha():
        initials = "".join(word[0] for word in words)
        forms += [first[0] + last, last + first[0], first + last[0], initials, first[0] + last[0]]
    return login in forms


def _is_short_for(short: str, word: str) -> bool:
    return short.isalpha() and word.startswith(short)


def _is_misspelt(one: str, other: str) -> bool:
    long = min(len(one), len(other)) > 3 and abs(len(one) - len(other)) < 2
    return long and one[0] == other[0] and one.isalpha() and _ratio(one, other) >= 0.8


@lru_cache(maxsize=10_000)
def _ratio(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()
