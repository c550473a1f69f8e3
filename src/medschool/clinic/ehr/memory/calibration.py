"""From the signs of a guess to the chance that it is right, learnt from trials on the memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

# With fewer of either outcome, nothing is known of what tells them apart.
LEAST_TRIALS = 30
_PENALTY = 1.0


class Trial(NamedTuple):
    signs: Sequence[float]
    right: bool
    weight: float


class Calibration:
    """Logistic regression. Without enough trials, every chance is 0."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        right = np.array([trial.right for trial in trials], bool)
        self.ready = bool(min(right.sum(), (~right).sum()) >= LEAST_TRIALS)
        if not self.ready:
            return
        signs = np.array([trial.signs for trial in trials])
        weights, sides = np.array([trial.weight for trial in trials]), np.where(right, 1, -1)
        self._centre, self._scale = signs.mean(0), signs.std(0) + 1e-3
        inputs = np.column_stack([(signs - self._centre) / self._scale, np.ones(len(signs))])

        def loss(slopes: np.ndarray) -> tuple[float, np.ndarray]:
            margins = sides * (inputs @ slopes)
            value = -weights @ special.log_expit(margins) + _PENALTY * slopes @ slopes / 2
            return value, _PENALTY * slopes - (weights * sides * special.expit(-margins)) @ inputs

        start = np.zeros(inputs.shape[1])
        self._slopes = optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x

    def chance(self, signs: Sequence[float]) -> float:
        if not self.ready:
            return 0.0
        inputs = np.append((np.array(signs) - self._centre) / self._scale, 1)
        return float(special.expit(inputs @ self._slopes))
