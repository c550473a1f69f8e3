"""New rows of facts, made of the names and values of known ones."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from medschool.clinic.write.describe.facts import Fact, Facts, key

# With few distinct values, new rows run out.
_MOST_REPEATS = 1000


def usual_order(rows: Sequence[Facts]) -> list[str]:
    """The facts' names, each in its first spelling, by their mean place in a row."""
    places, spellings = defaultdict(list), dict[str, str]()
    for facts in rows:
        for place, fact in enumerate(facts):
            name = spellings.setdefault(key(fact.name), fact.name)
            places[name].append(place / max(1, len(facts) - 1))
    return sorted(places, key=lambda name: fmean(places[name]))


def recombined(rows: Sequence[Facts], seed: int) -> Iterator[Facts]:
    """Each is unlike `rows` and the ones before it.

    Values are drawn apart, so that a writer can't guess one from another. Half of the new rows
    have the names of two known ones, as it is from long rows that a writer drops facts.
    """
    # Two files may spell a name differently, and a new row must not have it twice.
    spellings = {key(name): name for name in usual_order(rows)}
    rows = [tuple(Fact(spellings[key(name)], value) for name, value in row) for row in rows]
    generator, seen, repeats = random.Random(seed), set(map(frozenset, rows)), 0
    values = defaultdict(list)
    for fact in dict.fromkeys(fact for facts in rows for fact in facts):
        values[fact.name].append(fact.value)
    while repeats < _MOST_REPEATS:
        parents = generator.choices(rows, k=generator.randint(1, 2))
        names = dict.fromkeys(fact.name for facts in parents for fact in facts)
        new = tuple(Fact(name, generator.choice(values[name])) for name in names)
        if frozenset(new) in seen:
            repeats += 1
        else:
            seen.add(frozenset(new))
            repeats = 0
            yield new
