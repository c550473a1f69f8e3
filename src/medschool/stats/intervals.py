"""Uncertainty of a proportion, and of a ratio of sums."""

from math import sqrt
from statistics import NormalDist
from typing import Any

_Z = NormalDist().inv_cdf(0.975)
# With fewer, the spread of the units says too little about that of their ratio.
LEAST_UNITS = 8


def wilson(successes: float, trials: float) -> tuple[float, float]:
    """The 95% Wilson score interval. With no trials, anything is possible.

    SciPy has it too, but importing `scipy.stats` would add half a second to every run.
    """
    if not trials:
        return 0.0, 1.0
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    spread = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return centre - spread if successes else 0.0, centre + spread if successes < trials else 1.0


def effective_count(weights: Any) -> float:
    """How many equal units would give a mean as sure as these weighted ones (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def ratio_interval(numerators: Any, denominators: Any) -> tuple[float, float] | None:
    """95% for the ratio of two arrays' sums, whose places are independent units (delta method)."""
    from scipy.special import stdtrit

    if round(units := effective_count(denominators)) < LEAST_UNITS:
        return None
    ratio = numerators.sum() / denominators.sum()
    squares = ((numerators - ratio * denominators) ** 2).sum() * units / (units - 1)
    spread = stdtrit(units - 1, 0.975) * sqrt(squares) / denominators.sum()
    return float(ratio - spread), float(ratio + spread)
