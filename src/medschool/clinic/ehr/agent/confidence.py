"""The chance that the model's answer is right: a cautious rule, which trials then correct.

It is a logistic regression whose prior is the rule. So a model that is nearly always right, or
nearly always wrong, is calibrated too, although its trials have few of the other outcome.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy import optimize, special

LEAST_CANDIDATES = 3
USUAL_DOUBT = 0.25


class Signs(BaseModel):
    candidates: int
    agreeing: int
    replaced: bool = False
    """A value that the record lacks gave way to another."""
    stray: bool = False
    """The query and the question name different things."""
    blank: bool = False
    """The result is empty, null or 0."""
    doubt: float | None = None
    as_memory: bool = False
    """The memory's unsure guess has the same result."""


class _Term(NamedTuple):
    value: float
    weight: float
    """The rule's, in log-odds."""
    spread: float
    """The prior's standard deviation."""


def _terms(signs: Signs) -> list[_Term]:
    return [
        _Term(1, 3, 1.5),
        _Term(1 - signs.agreeing / signs.candidates, -10, 4),
        _Term(signs.agreeing < signs.candidates, -1, 1),
        _Term(signs.candidates < LEAST_CANDIDATES, -2, 1.5),
        _Term(signs.replaced, -4, 1),
        _Term(signs.stray, -3, 1.5),
        _Term(signs.blank, -0.5, 1),
        _Term(min(2, max(0, (signs.doubt or 0) - USUAL_DOUBT)), -8, 4),
        _Term(min(USUAL_DOUBT, signs.doubt or 0), 0, 6),
        _Term(signs.as_memory, 0, 1.5),
    ]


class Confidence:
    def __init__(self, trials: Sequence[tuple[Signs, bool]] = (), unanswered: int = 0) -> None:
        """`trials` say whether each answer was right. In `unanswered` more, no query ran."""
        _, rule, spread = np.array(_terms(Signs(candidates=1, agreeing=1))).T
        self._weights = rule
        self._able = any(right for _, right in trials) or not (trials or unanswered)
        if not trials:
            return
        inputs = np.array([_inputs(signs) for signs, _ in trials]) * spread
        sides = np.array([1 if right else -1 for _, right in trials])
        by_rule = inputs @ (rule / spread)

        def loss(shift: np.ndarray) -> tuple[float, np.ndarray]:
            margins = sides * (by_rule + inputs @ shift)
            value = shift @ shift / 2 - special.log_expit(margins).sum()
            return value, shift - (sides * special.expit(-margins)) @ inputs

        self._weights = rule + spread * optimize.minimize(loss, 0 * rule, jac=True).x

    def chance(self, signs: Signs) -> float:
        return float(special.expit(_inputs(signs) @ self._weights)) if self._able else 0.0


def _inputs(signs: Signs) -> np.ndarray:
    return np.array([term.value for term in _terms(signs)], float)
