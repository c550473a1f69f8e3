"""What confidence is worth: calibration, and accuracy as doubtful answers are deferred."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medschool.stats.intervals import wilson

BINS = 15
DEFERRED_PERCENTS = range(0, 95, 5)


@dataclass(frozen=True)
class Bin:
    count: int
    confidence: float
    accuracy: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Calibration:
    confidence: float
    """The mean over all answers."""
    ece: float
    """Expected calibration error: the bins' gaps between confidence and accuracy, by size."""
    bins: tuple[Bin, ...]


@dataclass(frozen=True)
class Deferral:
    deferred: float
    """The share of questions set aside."""
    kept: int
    accuracy: float
    interval: tuple[float, float]


def calibration(confidences: Sequence[float], correct: Sequence[bool]) -> Calibration | None:
    """Over 15 bins of equal width. Empty bins are left out."""
    if not confidences:
        return None
    sure, right = np.asarray(confidences), np.asarray(correct)
    numbers = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], sure)
    bins = []
    for number in np.unique(numbers):
        inside = numbers == number
        count, hits = int(inside.sum()), int(right[inside].sum())
        bins.append(Bin(count, float(sure[inside].mean()), hits / count, wilson(hits, count)))
    gap = sum(b.count * abs(b.accuracy - b.confidence) for b in bins) / len(sure)
    return Calibration(float(sure.mean()), gap, tuple(bins))


def ranks_within(groups: Sequence[str], confidences: Sequence[float]) -> list[float]:
    """Each confidence as the share of its own group that is less confident."""
    names, sure = np.asarray(groups), np.asarray(confidences)
    ranks = np.empty(len(sure))
    for name in set(groups):
        own = sure[names == name]
        ranks[names == name] = np.searchsorted(np.sort(own), own) / len(own)
    return list(ranks)


def deferral(confidences: Sequence[float], correct: Sequence[bool]) -> tuple[Deferral, ...]:
    """Accuracy on what is left once the least confident 0%, 5%, … 90% are set aside.

    Equally confident answers stay or go together, so the order of rows can't matter.
    """
    sure, right = np.asarray(confidences), np.asarray(correct)
    ascending = np.sort(sure)
    points: dict[int, Deferral] = {}
    for percent in DEFERRED_PERCENTS if len(sure) else ():
        staying = sure >= ascending[percent * len(sure) // 100]
        kept, hits = int(staying.sum()), int(right[staying].sum())
        points[kept] = Deferral(1 - kept / len(sure), kept, hits / kept, wilson(hits, kept))
    return tuple(points.values())
