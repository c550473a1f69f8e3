"""Kappa and alpha straight from their definitions. An item is a list of its ratings."""

from collections import Counter
from itertools import permutations
from statistics import mean


def randolph(items, options):
    observed = mean(mean(a == b for a, b in permutations(i, 2)) for i in items if len(i) > 1)
    return (observed - 1 / options) / (1 - 1 / options)


def krippendorff(items, ordinal=False):
    items = [item for item in items if len(item) > 1]
    totals = Counter(rating for item in items for rating in item)

    def distance(a, b):
        if not ordinal:
            return a != b
        between = sum(count for value, count in totals.items() if min(a, b) <= value <= max(a, b))
        return (between - (totals[a] + totals[b]) / 2) ** 2

    seen = sum(distance(a, b) / (len(i) - 1) for i in items for a, b in permutations(i, 2))
    expected = sum(totals[a] * totals[b] * distance(a, b) for a, b in permutations(totals, 2))
    return 1 - (totals.total() - 1) * seen / expected
