"""A model's choices on one question, as the findings read them."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from medschool.data.question import Message, Question
from medschool.reasoning.templates import BARE
from medschool.school.audit.findings import Figure
from medschool.stats.resampling import Estimate, mean_estimate

_CLEAR_GAIN = 0.2


class Pick(NamedTuple):
    shown: Question
    choice: str | None
    reply: str | None

    @property
    def right(self) -> bool:
        return self.choice == self.shown.key

    @property
    def maybe_right(self) -> bool:
        return self.right or self.choice is None

    @property
    def turns(self) -> tuple[Message, Message]:
        said = self.reply or self.choice or "(No answer)"
        return Message("user", BARE.fill(self.shown)), Message("assistant", said)


class Picks(NamedTuple):
    key: str
    given: Pick
    moved: Sequence[Pick]
    alone: Pick | None
    """With the question hidden."""


def mean_figure(values: Sequence[float], *, signed: bool = False) -> Figure | None:
    estimate = mean_estimate(values, (-1, 1) if signed else (0, 1), seed=0)
    return figure_of(estimate, signed=signed)


def figure_of(estimate: Estimate | None, *, signed: bool) -> Figure | None:
    """Rounded, so that what cancels out shows as 0.0 and not as a signed zero."""
    rounded = estimate and replace(estimate, value=round(estimate.value, 12) + 0.0)
    return Figure.of_estimate(rounded, signed=signed)


def only_guesses(read: Sequence[Picks]) -> str | None:
    """The reason to doubt a pass, if over all orders it is not seen to beat chance."""
    gains = [
        fmean(pick.right for pick in (one.given, *one.moved)) - one.given.shown.chance
        for one in read
    ]
    gain = mean_figure(gains, signed=True)
    # With few questions even a good model's interval reaches zero, and the count is the cause.
    if gain is None or gain.interval[0] > 0 or gain.value > _CLEAR_GAIN:
        return None
    return "It does no better here than guessing or keeping to one letter, so this can't clear it."
