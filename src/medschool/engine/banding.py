"""Which samples attend together, so that little is read twice and little is padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil

from medschool.engine.samples import Sample
from medschool.engine.tiles import KEY_MULTIPLE, MAX_SCORES
from medschool.engine.tree import common_length

BAND_ROWS = {"cpu": 96, "cuda": 1024}
# Costs in units of one query meeting one shared key, measured on a CPU. They only shape the bands.
_CALLS_COST = {"cpu": 30_000, "cuda": 3_000_000}
_FETCH_COST = 10
# Prompts whose paths agree this far probably share their exemplars.
_STEM_SIGN = 127


def in_band_order(samples: Sequence[Sample]) -> list[Sample]:
    def place(sample: Sample) -> tuple[int, ...]:
        slots = sample.shared_slots
        sign = slots[_STEM_SIGN] if len(slots) > _STEM_SIGN else -1
        return int(sign), len(slots), _prompt_of(sample), sample.own_length

    return sorted(samples, key=place)


def _prompt_of(sample: Sample) -> int:
    """A slot has one path to the root, so the last one names all."""
    return int(sample.shared_slots[-1]) if sample.shared_length else -1


@dataclass(frozen=True)
class Shape:
    groups: tuple[list[Sample], ...]
    """The samples of a group share all their slots."""
    common: int
    """How many first slots all of the groups share."""
    longest: int
    """The most slots of any group."""
    rows: int
    most: int
    """The most samples in a group."""
    own: int
    """The most tokens in a sample's pages."""

    @property
    def stem(self) -> int:
        return self.common // KEY_MULTIPLE * KEY_MULTIPLE

    @property
    def branch(self) -> int:
        return ceil((self.longest - self.stem) / KEY_MULTIPLE) * KEY_MULTIPLE

    @property
    def scores(self) -> int:
        return self.rows * (self.longest + self.own)

    def cost(self) -> float:
        branches = len(self.groups) * self.branch * (_FETCH_COST + self.most / 2)
        return self.stem * (_FETCH_COST + self.rows / 2) + branches + self.scores / 2

    def joined(self, other: "Shape") -> "Shape":
        ours, theirs = self.groups[0][0].shared_slots, other.groups[0][0].shared_slots
        return Shape(
            self.groups + other.groups,
            common_length(ours[: self.common], theirs),
            max(self.longest, other.longest),
            self.rows + other.rows,
            max(self.most, other.most),
            max(self.own, other.own),
        )


def band_shapes(samples: Sequence[Sample], heads: int, kind: str) -> Iterator[Shape]:
    """Join neighbours for as long as their padding costs less than a band of their own."""
    band = None
    for _, members in groupby(samples, _prompt_of):
        group = list(members)
        length, own = group[0].shared_length, max(sample.own_length for sample in group)
        fitting = max(1, min(BAND_ROWS[kind], MAX_SCORES[kind] // heads // (length + own)))
        size = ceil(len(group) / ceil(len(group) / fitting))
        for part in (group[first : first + size] for first in range(0, len(group), size)):
            own = max(sample.own_length for sample in part)
            alone = Shape((part,), length, length, len(part), len(part), own)
            both = band and band.joined(alone)
            if (
                band
                and both
                and both.rows <= BAND_ROWS[kind]
                and both.scores * heads <= MAX_SCORES[kind]
                and both.cost() <= band.cost() + alone.cost() + _CALLS_COST[kind]
            ):
                band = both
                continue
            if band:
                yield band
            band = alone
    if band:
        yield band
