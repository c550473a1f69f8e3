"""Two systems on the same items. `gained` items only the second gets right, `lost` only the first.

These are a few lines each, where importing `scipy.stats` would add half a second to every call.
"""

from collections.abc import Sequence
from math import comb, sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def mcnemar(gained: int, lost: int) -> float:
    """The exact two-sided p-value: a binomial test at one half on the items that differ."""
    if abs(gained - lost) <= 1:
        return 1.0
    differing, fewer = gained + lost, min(gained, lost)
    tail = term = 1.0  # in units of the tail's largest term, so that nothing overflows
    for count in range(fewer, 0, -1):
        term *= count / (differing - count + 1)
        tail += term
    return comb(differing, fewer) / (1 << differing - 1) * tail


def tango(gained: int, lost: int, items: int) -> tuple[float, float]:
    """Tango's (1998) 95% score interval for the second rate minus the first.

    Unlike Wald's or a bootstrap's, it keeps its width when few items differ, or none.
    """

    def plausible(difference: float) -> bool:
        spread = difference * (1 - difference)
        slope = (2 * items - gained + lost) * difference - gained - lost
        # The likeliest share of lost items, were this the true difference.
        losing = (sqrt(max(slope**2 + 8 * items * lost * spread, 0)) - slope) / (4 * items)
        return (gained - lost - items * difference) ** 2 <= _Z**2 * items * (2 * losing + spread)

    def limit(outside: float) -> float:
        inside = (gained - lost) / items
        for _ in range(50):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if plausible(middle) else (inside, middle)
        return outside

    return limit(-1.0), limit(1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays at the level chosen."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[place])
        adjusted[place] = min(highest, 1.0)
    return adjusted
