"""Telling whether an author is one of the raters, however each was typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product

from medschool.store.people import name_key

TITLES = ("Dr", "Doctor", "Prof", "Professor", "Nurse", "Mr", "Mrs", "Ms", "Miss", "Mx")
DEGREES = (
    *("MD", "DO", "PhD", "RN", "NP", "PA", "MBBS", "MBChB", "MPH", "MSc", "PharmD", "DNP", "DPM"),
    *("FNP", "APRN", "BSN", "MSN", "MRCP", "FRCP", "FRCS", "MRCGP", "FACP", "Jr", "Sr", "CNM"),
    *("CRNP", "CRNA", "ARNP", "ACNP", "AGNP", "PMHNP", "LPN", "DDS", "DMD", "DPT", "PsyD", "RPh"),
    *("LCSW", "MBA", "FACS", "FACC", "FACEP", "FAAP", "FACOG", "FRCPC"),
)
Words = tuple[str, ...]
_TITLES = {title.casefold() for title in TITLES}
# "Do" and "Pa" are names too, so these two are degrees only in capitals.
_ANY_DEGREE = re.compile(
    r"(?<![\w-])(?:DO|PA|(?i:{}))(?:-B?C)?(?![\w-])".format("|".join({*DEGREES} - {"DO", "PA"}))
)
# Only those that begin with another letter than the name.
_NICKNAMES = {
    **dict.fromkeys(("bill", "billy", "liam"), "w"),
    **dict.fromkeys(("bob", "bobby", "becky", "becca", "dick"), "r"),
    **dict.fromkeys(("liz", "lizzie", "beth", "betty", "betsy", "libby", "ted", "ned"), "e"),
    **dict.fromkeys(("tony", "drew", "sandy", "sasha", "lexi", "mandy", "nancy"), "a"),
    **dict.fromkeys(("peggy", "peg", "polly"), "m"),
    **dict.fromkeys(("trish", "tricia"), "p"),
    **{"tina": "c", "tori": "v", "gene": "e", "gail": "a", "pepe": "j", "paco": "f"},
}


@lru_cache(maxsize=10_000)
def name_words(name: str) -> Words:
    """Without titles, degrees, accents, a remark in brackets, or an address's domain."""
    name = re.sub(r"@.*|(?<=\S)\s*[(<].*", "", name)
    name = re.sub(r"\b(M|D|R|Ph)\.([DON])\.?\s*$", r"\1\2", name)
    letters = unicodedata.normalize("NFKD", _ANY_DEGREE.sub("", name).casefold())
    bare = "".join(c for c in letters if not unicodedata.combining(c) and c not in "'’")
    words = re.findall(r"\d+|[^\W\d_]+", bare)
    return tuple(word.lstrip("0") or "0" for word in words if word not in _TITLES)


def is_titled(name: str) -> bool:
    return re.split(r"[\W_]", name.strip().casefold())[0] in _TITLES


def raters_for(authors: Iterable[str], raters: Sequence[str]) -> dict[str, list[str]]:
    """The raters whom each author may be. In doubt all of them: barring one too many is cheap."""
    index = _index(tuple(raters))
    return {author: list(index[author]) for author in authors}


class _Index(dict[str, list[str]]):
    """Each author's raters, found once, and only among those with a word nearly in common."""

    def __init__(self, raters: Sequence[str]) -> None:
        self._raters = raters
        self._exact = {name_key(rater): rater for rater in raters}
        self._by_key: dict[str, set[int]] = defaultdict(set)
        self._numbered: set[int] = set()
        for number, rater in enumerate(raters):
            for key in _keys(rater):
                self._by_key[key].add(number)
            if any(map(str.isdigit, name_words(rater))):
                self._numbered.add(number)

    def __missing__(self, author: str) -> list[str]:
        self[author] = found = self._find(author)
        return found

    def _find(self, author: str) -> list[str]:
        if same := self._exact.get(name_key(author)):
            return [same]
        numbers = self._holding(_keys(author))
        if digits := list(filter(str.isdigit, name_words(author))):
            numbers -= self._numbered - self._holding(digits)
        near = [self._raters[number] for number in sorted(numbers)]
        # Beside a rater Ann Lee, the author "Ann Lee, MD" is not also Alan Lee.
        known = any(name_words(rater) == name_words(author) for rater in near)
        return [
            rater
            for rater in near
            if any(
                _may_be(one, other) or (not known and _share_surname_and_initial(one, other))
                for one, other in product(_readings(author), _readings(rater))
            )
        ]

    def _holding(self, keys: Iterable[str]) -> set[int]:
        return {number for key in keys for number in self._by_key.get(key, ())}


_index = lru_cache(maxsize=4)(_Index)


@lru_cache(maxsize=10_000)
def _readings(name: str) -> tuple[Words, ...]:
    """The likeliest first. What follows a comma may be a given name, a degree or a department."""
    first, second, *_ = [*re.split(r",| [-–—] ", name), ""]
    turned = name_words(second) + name_words(first)
    complete = len(name_words(first)) > 1 or is_titled(first)
    return tuple(filter(None, dict.fromkeys([name_words(first) if complete else (), turned])))


def _keys(name: str) -> set[str]:
    readings = _readings(name)
    spellings = {slip for words in readings[:1] for word in words for slip in _slips(word)}
    return spellings.union(*map(_logins, readings))


def _share_surname_and_initial(one: Words, other: Words) -> bool:
    """Such as Tom and Thomas, or Bill and William."""
    if min(len(one), len(other), len(one[-1])) < 2 or not "".join(one + other).isalpha():
        return False
    initials, others = ({words[0][0], _NICKNAMES.get(words[0])} - {None} for words in (one, other))
    return bool(initials & others) and (one[-1] == other[-1] or _is_misspelt(one[-1], other[-1]))


def _may_be(one: Sequence[str], other: Sequence[str]) -> bool:
    fewer, more = sorted((one, other), key=len)
    if "".join(fewer) in _logins(more):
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


def _logins(words: Sequence[str]) -> list[str]:
    """Such as "ang", "nga", "aliceng" or "AN" for Alice Ng."""
    first, last = words[0], words[-1]
    forms = ["".join(words), last + first]
    if len(words) > 1 and (first + last).isalpha():
        initials = "".join(word[0] for word in words)
        forms += [first[0] + last, last + first[0], first + last[0], initials, first[0] + last[0]]
    return forms


def _is_short_for(short: str, word: str) -> bool:
    return short.isalpha() and word.startswith(short)


def _is_misspelt(one: str, other: str) -> bool:
    long = min(len(one), len(other)) > 3 and max(len(one), len(other)) > 4
    return long and one[0] == other[0] and not _slips(one).isdisjoint(_slips(other))


@lru_cache(maxsize=10_000)
def _slips(word: str) -> set[str]:
    """Two words share one of these if a letter was added, changed or moved."""
    places = range(1, len(word)) if len(word) > 3 and word.isalpha() else ()
    return {word, *(word[:place] + word[place + 1 :] for place in places)}
