"""How far raters agree: Randolph's kappa and Krippendorff's alpha, with intervals by unit.

Both are one minus a ratio of sums over items, disagreement seen to disagreement expected, so one
bootstrap serves them. Only the options that an item got are stored, as free text has thousands.
"""

from dataclasses import dataclass
from math import fsum

import numpy as np
from numpy.typing import ArrayLike

from medschool.stats.resampling import Estimate, Floats, Integers, generator, ratio_draws

INTERVALS = (
    "the same bootstrap by question, whose pseudo-question has either unanimous or evenly split "
    "raters"
)


@dataclass(frozen=True)
class Agreement:
    items: int
    observed: Estimate
    """The share of an item's pairs of ratings that match, averaged with each item counting once."""
    kappa: Estimate
    alpha: Estimate | None
    """None where every rating is the same, as no disagreement is then expected."""


@dataclass(frozen=True)
class _Cells:
    """The cells of a table of items by options that hold a count."""

    items: Integers
    options: Integers
    counts: Floats

    @classmethod
    def of(cls, table: Floats) -> "_Cells":
        items, options = np.nonzero(table)
        return cls(items, options, table[items, options])

    def sums(self, values: Floats | float = 1.0) -> Floats:
        """For each item, the sum over its ratings of their cells' values."""
        return np.bincount(self.items, self.counts * values).astype(float)

    def mismatches(self) -> Floats:
        """For each item, the share of its pairs of ratings that differ."""
        sizes = self.sums()
        return (sizes**2 - self.sums(self.counts)) / (sizes * (sizes - 1))

    def with_extremes(self, totals: Floats, raters: int, *, ends: bool = False) -> "_Cells":
        """Followed by the bootstrap's two made-up items.

        On one, all raters choose the rarest option in use. On the other they spread as widely as
        they can: over all options or, with `ends`, between the two ends of the scale.
        """
        rarest = np.where(totals > 0, totals, np.inf).argmin()
        spread = np.array([0, len(totals) - 1]) if ends else np.argsort(-totals)[:raters]
        last = self.items[-1]
        return _Cells(
            np.concatenate([self.items, [last + 1], np.full(len(spread), last + 2)]),
            np.concatenate([self.options, [rarest], spread]),
            np.concatenate([self.counts, [raters], np.bincount(np.arange(raters) % len(spread))]),
        )


@dataclass(frozen=True)
class _Bootstrap:
    units: Integers
    """Each item's, counted from 0 without gaps."""
    seed: int

    def one_minus_ratio(self, seen: Floats, expected: Floats, least: float) -> Estimate:
        """Each array has a value for each item, and then for the two made-up ones."""
        tops, bottoms = (
            np.bincount(self.units, part[:-2]).astype(float) for part in (seen, expected)
        )
        size = len(self.units) / len(tops)
        random = generator(self.seed)
        draws = ratio_draws(tops, bottoms, size * seen[-2:], size * expected[-2:], random)
        value = 1 - fsum(seen[:-2]) / fsum(expected[:-2])
        return Estimate.from_draws(value, 1 - draws, (least, 1), len(tops))


def agreement(
    counts: ArrayLike, units: ArrayLike | None = None, *, ordinal: bool = False, seed: int
) -> Agreement | None:
    """`counts` has a row an item and a column for each option on offer, in the scale's order.

    `units` names each item's question. Items with under two ratings are ignored.
    """
    table = np.asarray(counts, dtype=np.int64)
    if not table.any():
        return None
    items, options = np.nonzero(table)
    times = table[items, options]
    return agreement_of_ratings(
        items.repeat(times),
        options.repeat(times),
        table.shape[1],
        units,
        ordinal=ordinal,
        seed=seed,
    )


def agreement_of_ratings(
    items: Integers,
    options: Integers,
    offered: int,
    units: ArrayLike | None = None,
    *,
    ordinal: bool = False,
    seed: int,
) -> Agreement | None:
    """As `agreement`, from each rating's item and option, which count from 0."""
    paired = np.bincount(items) >= 2
    if not paired.any():
        return None
    kept = paired[items]
    places = (paired.cumsum() - 1)[items[kept]] * offered + options[kept]
    places, counts = np.unique(places, return_counts=True)
    cells = _Cells(places // offered, places % offered, counts.astype(float))
    totals = np.bincount(cells.options, cells.counts, offered).astype(float)
    bootstrap = _Bootstrap(_numbers(units, np.flatnonzero(paired)), seed)
    raters = round(totals.sum() / paired.sum())
    both = cells.with_extremes(totals, raters)
    mismatches = both.mismatches()
    if np.count_nonzero(totals) < 2:
        alpha = None
    elif ordinal:
        alpha = _ordinal_alpha(cells, totals, raters, bootstrap)
    else:
        alpha = _nominal_alpha(both, mismatches, totals, bootstrap)
    return _with_kappa(mismatches, offered, alpha, bootstrap)


def agreement_between(
    counts: ArrayLike, other_counts: ArrayLike, units: ArrayLike | None = None, *, seed: int
) -> Agreement | None:
    """Of one rating from each side on the same item. Items that a side lacks are ignored.

    Chance comes from both sides' ratings in equal parts, so with one rater a side, these are the
    figures that `agreement` gives for the two.
    """
    one, other = np.asarray(counts, dtype=float), np.asarray(other_counts, dtype=float)
    paired = np.flatnonzero(one.any(axis=-1) & other.any(axis=-1))
    if not len(paired):
        return None
    one, other = (side[paired] / side[paired].sum(axis=1, keepdims=True) for side in (one, other))
    totals = (one + other).sum(axis=0)
    bootstrap = _Bootstrap(_numbers(units, paired), seed)
    mismatches = np.append(1 - (one * other).sum(axis=1), [0, 1])
    alpha = None
    if np.count_nonzero(totals) > 1:
        both = _Cells.of(one + other).with_extremes(totals, 2)
        alpha = _nominal_alpha(both, mismatches, totals, bootstrap)
    return _with_kappa(mismatches, len(totals), alpha, bootstrap)


def _numbers(units: ArrayLike | None, items: Integers) -> Integers:
    if units is None:
        return np.arange(len(items))
    return np.unique(np.asarray(units)[items], return_inverse=True)[1]


def _with_kappa(
    mismatches: Floats, offered: int, alpha: Estimate | None, bootstrap: _Bootstrap
) -> Agreement:
    if offered < 2:
        raise ValueError("Kappa needs at least two options.")
    observed = bootstrap.one_minus_ratio(mismatches, np.ones(len(mismatches)), least=0)
    value, low, high = (
        (share * offered - 1) / (offered - 1) for share in (observed.value, *observed.interval)
    )
    kappa = Estimate(value, (low, high), observed.units)
    return Agreement(len(bootstrap.units), observed, kappa, alpha)


def _nominal_alpha(
    both: _Cells, mismatches: Floats, totals: Floats, bootstrap: _Bootstrap
) -> Estimate:
    shares = totals / totals.sum()
    # Expected disagreement is 1 - Σ share². This is what one rating of each option adds to it.
    parts = 1 - 2 * shares + fsum(shares**2)
    expected = both.sums(parts[both.options]) * totals.sum() / (totals.sum() - 1)
    return bootstrap.one_minus_ratio(both.sums() * mismatches, expected, least=-1)


def _ordinal_alpha(cells: _Cells, totals: Floats, raters: int, bootstrap: _Bootstrap) -> Estimate:
    """Krippendorff's ordinal distance is the squared difference of two options' mean ranks."""
    ranks = (totals.cumsum() - totals / 2) / totals.sum() - 0.5
    both = cells.with_extremes(totals, raters, ends=True)
    sizes, scores = both.sums(), ranks[both.options]
    seen = both.sums((scores - (both.sums(scores) / sizes)[both.items]) ** 2) * sizes / (sizes - 1)
    expected = both.sums(scores**2) * totals.sum() / (totals.sum() - 1)
    return bootstrap.one_minus_ratio(seen, expected, least=-1)
