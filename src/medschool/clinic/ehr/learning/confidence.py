"""The chance that the model's query is right, from how it did on the held-out cases."""

from collections.abc import Sequence
from math import log

from pydantic import BaseModel

from medschool.clinic.ehr.memory.calibration import Calibration, Trial

# The share of questions that is taken to be of a kind that it was not taught.
_NEW_KINDS = 0.25
_FLOOR = 1e-3


class Signs(BaseModel):
    own: list[float]
    """Its likelihood, and how familiar the question's words are with such a query."""
    vetoed: bool
    """Its chance is 0. It still calibrates, as the other queries have too few wrong ones."""
    memory: float | None = None
    """The chance that the memory gave its own guess, if it was asked."""
    agrees: bool = False
    """With that guess."""

    @property
    def alone(self) -> list[float]:
        return [*self.own, self.vetoed]

    @property
    def with_memory(self) -> list[float]:
        chance = self.memory or 0
        odds = log((chance + _FLOOR) / (1 - chance + _FLOOR))
        return [*self.alone, self.agrees, odds * self.agrees, odds * (not self.agrees)]


class Outcome(BaseModel):
    """A held-out case, as a row of `answers.jsonl`."""

    index: int
    new_kind: bool
    left: bool
    """The memory did not answer it."""
    signs: Signs | None
    """None if the model gave no query."""
    right: bool


class Confidence:
    """The questions that a memory leaves are the harder ones, so they are calibrated apart."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        new = sum(outcome.new_kind for outcome in outcomes)
        weights = {
            True: _NEW_KINDS * len(outcomes) / max(1, new),
            False: (1 - _NEW_KINDS) * len(outcomes) / max(1, len(outcomes) - new),
        }
        tried = [(o.signs, o.right, weights[o.new_kind], o.left) for o in outcomes if o.signs]
        self._alone = Calibration([Trial(s.alone, right, w) for s, right, w, _ in tried])
        self._after_memory = Calibration(
            [Trial(s.with_memory, right, w) for s, right, w, left in tried if left]
        )
        self.ready = self._after_memory.ready

    def chance(self, signs: Signs) -> float:
        if signs.vetoed:
            return 0.0
        if signs.memory is None:
            return self._alone.chance(signs.alone)
        return self._after_memory.chance(signs.with_memory)
