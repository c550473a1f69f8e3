"""Prediction-powered inference: few ratings by people and many by a model, in one interval.

The estimate is the people's mean, plus a weight times how far the judge's mean on the other units
lies from its mean on theirs (PPI++, Angelopoulos et al. 2023). That term averages zero however
biased the judge is, provided that the units which people rated are a random part of them all.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from medschool.stats.resampling import (
    Estimate,
    Floats,
    extremes,
    generator,
    mean_draws,
    mean_estimate,
)


@dataclass(frozen=True)
class Powered:
    estimate: Estimate
    weight: float
    """The judge's, from 0 to 1. At 0, the estimate is that of the people alone."""
    labelled: int
    unlabelled: int


def prediction_powered(
    human: ArrayLike, judge: ArrayLike, bounds: tuple[float, float], *, seed: int
) -> Powered | None:
    """What people would give on average. None if they rated nothing.

    `human` is NaN where they did not rate, and `judge` where its reply was unreadable.
    """
    people, model = np.asarray(human, dtype=float), np.asarray(judge, dtype=float)
    order = np.lexsort((model, people))  # so that sums round alike in any order
    people, model = people[order], model[order]
    rated, unreadable = ~np.isnan(people), np.isnan(model)
    if (estimate := mean_estimate(people, bounds, seed=seed)) is None:
        return None
    # A judge may fail on just the harmful answers. Dropping those would bias the mean, whereas a
    # stand-in value is one more error of the judge's, which the people's ratings correct.
    model[unreadable] = 0 if unreadable.all() else model[~unreadable].mean()
    people, beside, alone = people[rated], model[rated], model[~rated]
    limits = min(bounds[0], people.min()), max(bounds[1], people.max())
    least, greatest = extremes(people, limits)
    lowest, highest = extremes(model, (min(bounds[0], model.min()), max(bounds[1], model.max())))
    # On the two made-up units, the judge is as wrong as it can be.
    made_up = np.array([[least, greatest], [highest, lowest]])
    weight = _weight(people, beside, alone, made_up, limits)
    if weight:
        random = generator(seed)
        errors = least - weight * highest, greatest - weight * lowest
        draws = mean_draws(people - weight * beside, errors, random)
        draws += weight * mean_draws(alone, (lowest, highest), random)
        value = np.clip(people.mean() + weight * (alone.mean() - beside.mean()), *limits)
        estimate = Estimate.from_draws(float(value), draws, limits, len(model))
    return Powered(estimate, weight, len(people), len(alone))


def _weight(
    people: Floats, beside: Floats, alone: Floats, made_up: Floats, bounds: tuple[float, float]
) -> float:
    """The weight that makes the draws vary least.

    The made-up units count, so a few chance matches earn a judge nothing.
    """
    if not len(alone) or np.ptp(beside) < 1e-9:
        return 0.0
    shares = np.append(np.ones(len(people)), [0.5, 0.5])
    pairs = np.hstack([[people, beside], made_up])
    (_, covariance), (_, variance) = np.cov(pairs, aweights=shares, ddof=0)
    variance += np.append(beside, alone).var() * (len(people) + 2) / len(alone)
    weight = np.clip(covariance / variance, 0, 1)
    # Past a bound, the interval would be cut to nothing.
    if shift := alone.mean() - beside.mean():
        weight = min(weight, abs((bounds[int(shift > 0)] - people.mean()) / shift))
    return float(weight)
