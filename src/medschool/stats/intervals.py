"""Uncertainty of a proportion."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval. With no trials, anything is possible.

    SciPy has it too, but importing `scipy.stats` would add half a second to every run.
    """
    if not trials:
        return 0.0, 1.0
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    spread = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return centre - spread if successes else 0.0, centre + spread if successes < trials else 1.0
