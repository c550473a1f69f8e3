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
    widened,
)


@dataclass(frozen=True)
class Powered:
    estimate: Estimate
    weight: float
    """The judge's, from 0 to 1. At 0, the estimate is that of the people alone."""


def prediction_powered(
    human: ArrayLike, judge: ArrayLike, bounds: tuple[float, float], *, seed: int
) -> Powered | None:
    """What people would give on average. None if they rated nothing.

    `human` is NaN where they did not rate, and `judge` where its reply was unreadable.
    """
    people, model = np.asarray(human, dtype=float), np.asarray(judge, dtype=float)
    order = np.lexsort((model, people))  # so that sums round alike in any order
    people, model = people[order], model[order]
    rated, readable = ~np.isnan(people), ~np.isnan(model)
    if (estimate := mean_estimate(people, bounds, seed=seed)) is None:
        return None
    alone = Powered(estimate, 0.0)
    if not readable[rated].any() or not readable[~rated].any():
        return alone
    people, limits = people[rated], widened(bounds, people[rated])
    # A judge may fail on just the harmful answers. Dropping those would bias the mean, whereas
    # standing in its mean for them is one more error of the judge's, which the people correct.
    centre = model[readable].mean()
    scores = np.where(readable, model - centre, 0)
    ends = np.array(extremes(model[readable], bounds)) - centre
    # Each side ends with its two made-up units. On the people's, the judge is as wrong as it can
    # be. The factors allow for the error of the stand-in, where one side has more of them.
    ours = np.append(people, extremes(people, bounds))
    beside = np.append(scores[rated], ends[::-1]) * readable[~rated].mean() / readable.mean()
    beyond = np.append(scores[~rated], ends) * readable[rated].mean() / readable.mean()
    weight = _weight(ours, beside, beyond)
    if shift := beyond[:-2].mean() - beside[:-2].mean():
        # Past a bound, the interval would be cut to nothing.
        weight = min(weight, abs((limits[int(shift > 0)] - estimate.value) / shift))
    if not weight:
        return alone
    random = generator(seed)
    draws = np.sum(
        [
            mean_draws(part[:-2], (part[-2], part[-1]), random)
            for part in (ours - weight * beside, weight * beyond)
        ],
        axis=0,
    )
    value = float(np.clip(estimate.value + weight * shift, *limits))
    estimate = Estimate.from_draws(value, draws, limits, len(model))
    return Powered(estimate, float(weight))


def _weight(people: Floats, beside: Floats, beyond: Floats) -> float:
    """The weight that makes the draws vary least.

    The made-up units count, half each, so a few chance matches earn a judge nothing.
    """

    def covariance_of_means(*sides: Floats) -> Floats:
        shares = np.append(np.ones(len(sides[0]) - 2), [0.5, 0.5])
        return np.cov(sides, aweights=shares, ddof=0) / len(shares)

    (_, covariance), (_, variance) = covariance_of_means(people, beside)
    return float(np.clip(covariance / (variance + covariance_of_means(beyond)), 0, 1))
