"""Bootstrap intervals and permutation tests over independent units, such as questions.

A plain bootstrap never draws what the study did not see, so no harm in 40 answers would give an
interval of 0 to 0. Here each draw weights the units at random (Rubin's Bayesian bootstrap) and adds
one made-up unit, below or above all that were seen. For values of 0 and 1, that is the mid-p
binomial interval. `benchmarks/coverage.py` measures it against the plain bootstrap.
"""

from dataclasses import dataclass, replace
from math import fsum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
# A ratio's top and bottom. As complex numbers, they sort ten times faster than as rows.
_Pairs = NDArray[np.complex128]

DRAWS = 10_000
INTERVALS = (
    f"a Bayesian bootstrap by question with {DRAWS:,} draws, each of which adds one "
    "pseudo-question with an extreme low or high value, so that intervals for rare "
    "ratings keep their width; an interval for a difference is extended to zero where the "
    "permutation test is not significant"
)
# Past this many distinct values, neighbours are drawn together, so that cost is bounded.
_MOST_GROUPS = 16
_FINEST_STEP = 4  # as parts of the scale
# One third is the same value however it was added up.
_DECIMALS = 12
# The exact test lists the possible sums of each half of the units.
_MOST_SUMS = 30_000


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]
    units: int

    @classmethod
    def from_draws(
        cls, value: float, draws: Floats, bounds: tuple[float, float], units: int
    ) -> "Estimate":
        low, high = np.quantile(draws, [0.025, 0.975]).clip(*bounds).round(_DECIMALS)
        return cls(value, (min(value, float(low)), max(value, float(high))), units)


def generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed % 2**64)  # NumPy refuses a negative seed


def mean_estimate(values: ArrayLike, bounds: tuple[float, float], *, seed: int) -> Estimate | None:
    """The mean of one value a unit, with its 95% interval. `bounds` limit what a value can be.

    Bounds such as (-1, 1) mark a difference. The exact test is the more cautious, so that
    interval is extended to zero unless `sign_flip_p` is under 0.05.
    """
    known = _known(values)
    if not len(known):
        return None
    limits = widened(bounds, known)
    draws = mean_draws(known, extremes(known, bounds), generator(seed))
    estimate = Estimate.from_draws(float(known.mean()), draws, limits, len(known))
    low, high = estimate.interval
    if bounds[0] == -bounds[1] and low * high > 0 and _p(known, seed) >= 0.05:
        return replace(estimate, interval=(min(low, 0.0), max(high, 0.0)))
    return estimate


def widened(bounds: tuple[float, float], values: Floats) -> tuple[float, float]:
    return min(bounds[0], values.min()), max(bounds[1], values.max())


def extremes(values: Floats, bounds: tuple[float, float]) -> tuple[float, float]:
    """Where the made-up units lie: at the bounds, as any answer may fail badly.

    A difference at its bound needs one side's worst beside the other's best, and allowing for that
    would often contradict the test. So those lie a step beyond the differences seen.
    """
    low, high = widened(bounds, values)
    if bounds[0] != -bounds[1]:
        return low, high
    seen = np.unique(values.round(_DECIMALS))
    step = (high - low) / min(len(seen), _FINEST_STEP)
    return max(low, seen[0] - step), min(high, seen[-1] + step)


def mean_draws(values: Floats, added: tuple[float, float], random: np.random.Generator) -> Floats:
    """Draws of the mean over units. Half of them add a unit with each of the `added` values."""
    distinct, counts = np.unique(values.round(_DECIMALS), return_counts=True)
    return _draws(distinct.astype(complex) + 1j, counts, np.array(added) + 1j, random)


def ratio_draws(
    tops: Floats,
    bottoms: Floats,
    added_tops: Floats,
    added_bottoms: Floats,
    random: np.random.Generator,
) -> Floats:
    """As `mean_draws`, for the ratio of two sums over units."""
    # Measured from the ratio, units with close tops have a like effect, and can be drawn together.
    ratio = fsum(tops) / fsum(bottoms)
    pairs = (tops - ratio * bottoms + 1j * bottoms).round(_DECIMALS)
    added = added_tops - ratio * added_bottoms + 1j * added_bottoms
    return ratio + _draws(*np.unique(pairs, return_counts=True), added, random)


def _draws(pairs: _Pairs, counts: Integers, added: _Pairs, random: np.random.Generator) -> Floats:
    groups = _groups(pairs.real)
    sizes, tops, variances = _moments(pairs.real, counts, groups)
    bottoms = _moments(pairs.imag, counts, groups)[1]
    # Each unit's weight is exponential, so a group's is gamma.
    weights = np.array([random.standard_gamma(size, DRAWS) for size in sizes])
    extra = random.standard_exponential(DRAWS) * added.repeat(DRAWS // 2)
    above = tops @ weights + extra.real
    if len(sizes) < len(pairs):
        above += random.standard_normal(DRAWS) * np.sqrt(variances / (sizes + 1) @ weights**2)
    return np.asarray(above / (bottoms @ weights + extra.imag))


def sign_flip_p(differences: ArrayLike, *, seed: int) -> float | None:
    """Two-sided: how often swapping the two sides within units gives a sum as far from zero."""
    known = _known(differences)
    return _p(known, seed) if len(known) else None


def _p(differences: Floats, seed: int) -> float:
    differing = differences[differences.round(_DECIMALS) != 0]
    magnitudes, counts = np.unique(np.abs(differing).round(_DECIMALS), return_counts=True)
    # A sum that equals the observed one counts, whichever way it was rounded.
    reach = abs(differing.sum()) - 10.0 ** (1 - _DECIMALS) * (counts @ (1 + magnitudes))
    if reach <= 0:
        return 1.0
    if (exact := _exact_p(magnitudes, counts, reach)) is not None:
        return exact
    random = generator(seed)
    sizes, means, variances = _moments(magnitudes, counts, _groups(magnitudes))
    kept = np.array([random.binomial(size, 0.5, DRAWS) for size in sizes]).T
    sums = (2 * kept - sizes) @ means
    if len(sizes) < len(magnitudes):
        spread = (kept * (sizes - kept)) @ (variances / np.maximum(sizes - 1, 1))
        sums += random.standard_normal(DRAWS) * 2 * np.sqrt(spread)
    return (1 + int((np.abs(sums) >= reach).sum())) / (1 + DRAWS)


def _exact_p(magnitudes: Floats, counts: Integers, reach: float) -> float | None:
    """None where there are too many ways to flip the signs."""
    halves = [(np.zeros(1), np.ones(1))] * 2
    for place in np.argsort(-counts, kind="stable"):
        (sums, chances), larger = sorted(halves, key=lambda half: len(half[0]))
        count = counts[place]
        if len(sums) * (count + 1) > _MOST_SUMS:
            return None
        kept = np.arange(count + 1)
        log_factorials = np.log(np.maximum(kept, 1)).cumsum()
        binomial = np.exp(
            log_factorials[-1] - log_factorials - log_factorials[::-1] - count * np.log(2)
        )
        sums = np.add.outer(sums, (2 * kept - count) * magnitudes[place]).ravel()
        halves = [(sums, np.outer(chances, binomial).ravel()), larger]
    (sums, chances), (other_sums, other_chances) = halves
    order = np.argsort(sums)
    at_most = np.append(0, chances[order].cumsum())
    tail = other_chances @ at_most[np.searchsorted(sums[order], -reach - other_sums, "right")]
    return float(f"{np.clip(2 * tail, 1e-300, 1):.9g}")  # 1/32, and not 0.031250000000000014


def _known(values: ArrayLike) -> Floats:
    """Ascending, so that sums round alike in whatever order the units came."""
    numbers = np.asarray(values, dtype=float)
    return np.sort(numbers[~np.isnan(numbers)])


def _groups(ascending: Floats) -> Integers:
    """A number from 0 for each value. Among many, close ones share theirs."""
    if len(ascending) <= _MOST_GROUPS:
        return np.arange(len(ascending))
    edges = np.linspace(ascending[0], ascending[-1], _MOST_GROUPS + 1)[1:-1]
    return np.append(0, (np.diff(np.searchsorted(edges, ascending)) > 0).cumsum())


def _moments(values: Floats, counts: Integers, groups: Integers) -> tuple[Integers, Floats, Floats]:
    """Each group's units, mean and variance. The spread within groups is drawn as normal noise."""
    sizes = np.bincount(groups, counts).astype(np.int64)
    means = np.bincount(groups, counts * values) / sizes
    return sizes, means, np.bincount(groups, counts * (values - means[groups]) ** 2) / sizes
