"""Which examples each step takes, and at what rate it learns. The seed alone decides."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

Item = TypeVar("Item")

WARM_UP_SHARE = 0.05
FINAL_RATE_SHARE = 0.1


@dataclass(frozen=True)
class Schedule(Generic[Item]):
    pools: Sequence[Sequence[Item]]
    shares: Sequence[float]
    """Of the examples drawn, for each pool. They sum to 1."""
    steps: int
    batch_size: int
    peak_rate: float
    seed: int

    def batches(self) -> Iterator[list[Item]]:
        drawn = self._draw()
        return (list(islice(drawn, self.batch_size)) for _ in range(self.steps))

    def rate(self, step: int) -> float:
        """For the update after `step` others: a linear rise, then half a cosine."""
        rise = math.ceil(WARM_UP_SHARE * self.steps)
        if step < rise:
            return self.peak_rate * (step + 1) / rise
        wave = (1 + math.cos(math.pi * (step - rise + 1) / (self.steps - rise))) / 2
        return self.peak_rate * (FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * wave)

    def _draw(self) -> Iterator[Item]:
        """From the pool that is furthest behind its share, so that a short run has the mix too."""
        streams = [self._epochs(number) for number in range(len(self.pools))]
        owed = [0.0] * len(streams)
        while True:
            owed = [before + share for before, share in zip(owed, self.shares, strict=True)]
            number = owed.index(max(owed))
            owed[number] -= 1
            yield next(streams[number])

    def _epochs(self, number: int) -> Iterator[Item]:
        generator, pool = random.Random(f"{self.seed} {number}"), self.pools[number]
        while True:
            yield from generator.sample(pool, len(pool))
