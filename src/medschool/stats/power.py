"""The smallest difference that a planned study finds four times in five, testing at 5%.

Among several `comparisons`, Holm's method holds the smallest p to 5% over their number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

POWER = 0.8
RATER_CORRELATION = 0.5
TIES = 0.2


@dataclass(frozen=True)
class Detectable:
    difference: float | None
    """A fraction. None where a study of this size would miss even the greatest difference."""
    assumptions: str


def detectable_shares(questions: int, per_item: int, comparisons: int = 1) -> Detectable:
    """Between two sources' shares of a rating, with `per_item` raters for each answer."""
    difference = _smallest(questions, per_item, comparisons, lambda gap: (1 - gap**2) / 2, 1.0)
    return Detectable(difference, _assuming("shares near 50%, the hardest case", per_item))


def detectable_preference(questions: int, per_item: int, comparisons: int = 1) -> Detectable:
    """Between the share of ratings that prefer one source and the share that prefer the other."""
    difference = _smallest(
        questions, per_item, comparisons, lambda gap: 1 - TIES - gap**2, 1 - TIES
    )
    return Detectable(difference, _assuming(f"{TIES:.0%} ties", per_item))


def _assuming(first: str, per_item: int) -> str:
    raters = f", and a correlation of {RATER_CORRELATION} among an item's raters"
    return f"{POWER:.0%} power, two-sided at 5%, with {first}{raters if per_item > 1 else ''}"


def _smallest(
    questions: int,
    per_item: int,
    comparisons: int,
    variance: Callable[[float], float],
    greatest: float,
) -> float | None:
    """`variance` is that of one rater's difference on a question, given the true difference."""
    level = 0.05 / comparisons
    if 2 * 0.5**questions >= level or per_item < 1:  # the p of signs that all agree
        return None
    independent = per_item / (1 + (per_item - 1) * RATER_CORRELATION)
    quantile = NormalDist().inv_cdf

    def found(gap: float) -> bool:
        own = variance(gap) / independent
        # Flipping signs spreads the sum about zero, so the difference itself adds to that spread.
        needed = quantile(1 - level / 2) * sqrt(own + gap**2) + quantile(POWER) * sqrt(own)
        # The sum moves in steps, and falls short by half of one on average.
        return gap * questions - 1 / per_item >= needed * sqrt(questions)

    if not found(greatest):
        return None
    missed = 0.0
    for _ in range(30):
        middle = (missed + greatest) / 2
        missed, greatest = (missed, middle) if found(middle) else (middle, greatest)
    return greatest
