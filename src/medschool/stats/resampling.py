"""Bootstrap intervals and permutation tests over independent units, such as questions.

A plain bootstrap never draws what the study did not see, so no harm in 40 answers would give an
interval of 0 to 0. Here each draw weights the units at random (Rubin's Bayesian bootstrap) and adds
one made-up unit, at the least or the greatest possible value. For values of 0 and 1, that is the
mid-p binomial interval. `benchmarks/coverage.py` measures it against the alternatives.
"""

from dataclasses import dataclass
from math import fsum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

DRAWS = 10_000
# Past this many distinct values, neighbours are drawn together, so that cost is bounded.
_MOST_GROUPS = 16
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
    """The mean of one value a unit, with its 95% interval. `bounds` limit what a value can be."""
    known = _known(values)
    if not len(known):
        return None
    bounds = min(bounds[0], known.min()), max(bounds[1], known.max())
    draws = mean_draws(known, bounds, generator(seed))
    return Estimate.from_draws(fsum(known) / len(known), draws, bounds, len(known))


def mean_draws(values: Floats, bounds: tuple[float, float], random: np.random.Generator) -> Floats:
    return ratio_draws(values, np.ones(len(values)), np.array(bounds), np.ones(2), random)


def ratio_draws(
    tops: Floats,
    bottoms: Floats,
    extreme_tops: Floats,
    extreme_bottoms: Floats,
    random: np.random.Generator,
) -> Floats:
    """Draws of the ratio of two sums over units. Half of them add each of two extreme units."""
    ratio = fsum(tops) / fsum(bottoms)
    # As complex numbers, pairs sort ten times faster than as rows.
    pairs = np.sort((tops - ratio * bottoms + 1j * bottoms).round(_DECIMALS))
    groups = _groups(pairs)
    sizes, excess, variance = _moments(pairs.real, groups)
    weights = random.standard_gamma(sizes, (DRAWS, len(sizes)))
    added = random.standard_exponential(DRAWS)
    sides = np.arange(DRAWS) % 2
    above = weights @ excess + added * (extreme_tops - ratio * extreme_bottoms)[sides]
    if variance.any():
        above += random.normal(0, np.sqrt(weights**2 @ (variance / (sizes + 1))))
    below = weights @ _moments(pairs.imag, groups)[1] + added * extreme_bottoms[sides]
    return np.asarray(ratio + above / below)


def sign_flip_p(differences: ArrayLike, *, seed: int) -> float | None:
    """Two-sided: how often swapping the two sides within units gives a sum as far from zero."""
    known = _known(differences).round(_DECIMALS)
    if not len(known):
        return None
    magnitudes = np.sort(np.abs(known[known != 0]))
    # A sum that equals the observed one counts, whichever way it was rounded.
    reach = abs(fsum(known)) - 10.0 ** (1 - _DECIMALS) * max(len(magnitudes), magnitudes.sum())
    if reach <= 0:
        return 1.0
    if (exact := _exact_p(magnitudes, reach)) is not None:
        return exact
    random = generator(seed)
    sizes, means, variance = _moments(magnitudes, _groups(magnitudes))
    kept = random.binomial(sizes, 0.5, (DRAWS, len(sizes)))
    sums = (2 * kept - sizes) @ means
    if variance.any():
        spread = (kept * (sizes - kept)) @ (variance / np.maximum(sizes - 1, 1))
        sums += random.normal(0, 2 * np.sqrt(spread))
    return (1 + int((np.abs(sums) >= reach).sum())) / (1 + DRAWS)


def _exact_p(magnitudes: Floats, reach: float) -> float | None:
    """None where there are too many ways to flip the signs."""
    values, counts = np.unique(magnitudes, return_counts=True)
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
        sums = np.add.outer(sums, (2 * kept - count) * values[place]).ravel()
        halves = [(sums, np.outer(chances, binomial).ravel()), larger]
    (sums, chances), (other_sums, other_chances) = halves
    order = np.argsort(sums)
    at_most = np.append(0, chances[order].cumsum())
    tail = other_chances @ at_most[np.searchsorted(sums[order], -reach - other_sums, "right")]
    return float(np.clip(2 * tail, np.finfo(float).tiny, 1))


def _known(values: ArrayLike) -> Floats:
    numbers = np.asarray(values, dtype=float)
    return numbers[~np.isnan(numbers)]


def _groups(ascending: NDArray[np.inexact]) -> Integers:
    """A number from 0 for each unit, shared by equal values or, among many, by close ones."""
    steps = np.diff(ascending) != 0
    if steps.sum() >= _MOST_GROUPS:
        edges = np.linspace(ascending[0].real, ascending[-1].real, _MOST_GROUPS + 1)[1:-1]
        steps = np.diff(np.searchsorted(edges, ascending.real)) != 0
    return np.append(0, steps.cumsum())


def _moments(values: Floats, groups: Integers) -> tuple[Integers, Floats, Floats]:
    """Each group's size, mean and variance. The spread within groups is drawn as normal noise."""
    sizes = np.bincount(groups)
    firsts = values[sizes.cumsum() - sizes]
    means = firsts + np.bincount(groups, values - firsts[groups]) / sizes
    return sizes, means, np.bincount(groups, (values - means[groups]) ** 2) / sizes
