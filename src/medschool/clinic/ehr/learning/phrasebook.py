"""One short name for each phrase that the memory's queries repeat. Tokens are what training costs.

Phrases are found as byte-pair encoding finds them, but none reaches over the start of a clause or
condition, so that the model can combine those anew.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from pydantic import BaseModel

from medschool.clinic.ehr.learning.notation import LETTERS, Words

NO_QUERY = "#none"
_STARTS = {"SELECT", "AND", "OR", "JOIN", "GROUP BY", "HAVING", "ORDER BY", "UNION", "EXCEPT"}
# A phrase's name is learnt from its uses alone, so a rarer one is spelt from its parts.
_LEAST_USES = 20

Spelling = tuple[Words, ...]


class Phrasebook(BaseModel):
    phrases: dict[str, Words]
    """By name."""
    values: list[str]
    """Those that prompts name. A common value may decide the query, as "weight" does."""

    def read(self, reply: str) -> Words | None:
        """None if it has anything but names and letters."""
        known = self.phrases | {letter: (letter,) for letter in LETTERS}
        names = reply.split()
        if not names or not all(name in known for name in names):
            return None
        return tuple(chain.from_iterable(known[name] for name in names))


def abbreviated(queries: Sequence[Words]) -> tuple[dict[str, Words], list[str]]:
    """Phrases by name, and each of `queries` written with them."""
    spellings = _merged(Counter(part for query in queries for part in _parts(query)))
    spelt = [[phrase for part in _parts(query) for phrase in spellings[part]] for query in queries]
    uses = Counter(phrase for query in spelt for phrase in query if phrase[0] not in LETTERS)
    names = {phrase: f"#{number}" for number, (phrase, _) in enumerate(uses.most_common())}
    written = [" ".join(names.get(phrase, phrase[0]) for phrase in query) for query in spelt]
    return {name: phrase for phrase, name in names.items()}, written


def _parts(query: Words) -> Iterator[Words]:
    cuts = [
        place
        for place, (before, word) in enumerate(pairwise(query), 1)
        if word.strip().upper() in _STARTS or word in LETTERS or before in LETTERS
    ]
    return (query[start:end] for start, end in pairwise([0, *cuts, len(query)]))


def _merged(parts: Counter[Words]) -> dict[Words, Spelling]:
    spellings: dict[Words, Spelling] = {part: tuple((word,) for word in part) for part in parts}
    pairs: Counter[tuple[Words, Words]] = Counter()

    def tally(part: Words, sign: int) -> None:
        for pair in pairwise(spellings[part]):
            pairs[pair] += sign * parts[part]

    for part in parts:
        tally(part, 1)
    while pairs and pairs[best := max(pairs, key=pairs.__getitem__)] >= _LEAST_USES:
        for part in [part for part in parts if best in pairwise(spellings[part])]:
            tally(part, -1)
            spellings[part] = _joined(spellings[part], best)
            tally(part, 1)
    return spellings


def _joined(spelling: Spelling, pair: tuple[Words, Words]) -> Spelling:
    joined: list[Words] = []
    for phrase in spelling:
        if joined and (joined[-1], phrase) == pair:
            joined[-1] += phrase
        else:
            joined.append(phrase)
    return tuple(joined)
