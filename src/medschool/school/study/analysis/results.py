"""What `study results` returns. Intervals are 95%, and an estimate's `units` are questions."""

from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

from medschool.school.study.judging.figures import JudgeFigures
from medschool.school.study.rubric import Kind
from medschool.stats.agreement import Agreement
from medschool.stats.resampling import Estimate

Verdict = Literal["better", "worse", "higher", "lower", "no evidence"]


@dataclass(frozen=True)
class Score:
    source: str
    estimate: Estimate | None
    """The axis's headline share, or the criteria score. None without ratings."""
    options: dict[str, Estimate]
    """Each option's share, by its id."""
    mean: Estimate | None = None
    """The mean rating, on a numbered scale."""


@dataclass(frozen=True)
class Split:
    """How one answer fared against another. Preferred is always the better, whatever was asked."""

    preferred: Estimate
    tied: Estimate
    not_preferred: Estimate


@dataclass(frozen=True)
class Difference:
    earlier: str
    later: str
    questions: int
    """Those on which both were rated."""
    difference: float
    """The later's figure minus the earlier's. For pairs, its share of wins minus that of losses."""
    interval: tuple[float, float]
    p: float
    p_adjusted: float
    """Holm, over every difference on every axis. The verdict follows this."""
    verdict: Verdict
    """On the later source."""
    split: Split | None
    """The later source's, in a pairwise study."""
    alike: Estimate | None
    """The difference on questions whose two answers are alike in length, if there are enough."""
    mean: Estimate | None
    """The difference of the mean ratings, on a numbered scale. It is not tested."""


@dataclass(frozen=True)
class Lean:
    """Whether the longer answer, or the one on the left, tends to be preferred."""

    split: Split
    net: Estimate
    p: float
    p_adjusted: float
    """Holm, over the axes."""


@dataclass(frozen=True)
class AxisFigures:
    id: str
    title: str
    measure: str
    """What its figure is, such as "Could cause any harm"."""
    wanted: bool | None
    """Whether a higher figure is better. None if it is neither."""
    sources: list[Score]
    """Empty in a pairwise study."""
    differences: list[Difference]
    agreement: Agreement | None
    """Its alpha is nominal. None if no item has two ratings."""
    ordinal_alpha: Estimate | None
    longer: Lean | None
    left: Lean | None


@dataclass(frozen=True)
class Band:
    """How the longer answer fared where it is over `low` and up to `high` times the shorter."""

    low: float
    high: float | None
    split: Split | None
    """The mean over the axes."""


@dataclass(frozen=True)
class SourceFacts:
    name: str
    model: str | None
    questions: int
    """Those on which it was rated. The lengths and flaws are of its answers to these."""
    ratings: int
    skips: int
    characters: tuple[float, float, float] | None
    """The lower quartile, median and upper quartile."""
    cut_off: int
    masked: int
    """Answers in which names that give the source away were hidden."""


@dataclass(frozen=True)
class RaterFacts:
    number: int
    """From 1, in the order that they joined. The sendable report has this and not the name."""
    name: str
    ratings: int
    skips: int
    open: int
    fast: int
    median_seconds: float | None


@dataclass(frozen=True)
class Completeness:
    questions: int
    """Those with a rating."""
    questions_planned: int
    items: int
    """Those that people are to rate."""
    covered: int
    """Items with all the ratings that they need."""
    ratings: int
    """A rater's latest for an item. A skip is none."""
    ratings_planned: int
    open: int
    """Assigned, and neither rated nor skipped."""
    raters: int
    """Those with a rating."""
    skips: int
    corrections: int
    """Ratings that replaced an earlier rating or skip."""
    fast: int
    """Ratings that took under a second an axis."""
    identical: int
    """Rated questions to which two sources gave the same answer."""
    mixed: int
    """Questions whose answers, rated singly, did not all have the same raters."""


@dataclass(frozen=True, repr=False)
class Results:
    title: str
    kind: Kind
    axes: list[AxisFigures]
    """From people's ratings alone. Empty if there are none."""
    tags: dict[str, list[Score]]
    """The criteria score by each tag's criteria."""
    by_length: list[Band]
    sources: list[SourceFacts]
    raters: list[RaterFacts]
    without: list[RaterFacts]
    """Raters who were left out of everything else."""
    completeness: Completeness
    judges: list[JudgeFigures]
    seed: int
    folder: Path
    incomplete: str | None
    """Why the figures are not final, or None if they are."""
    notes: tuple[str, ...]
    """What `study create` left out or noticed."""
    cautions: tuple[str, ...] = ()
    methods: str = ""

    @property
    def complete(self) -> bool:
        return self.incomplete is None

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def comparisons(self) -> int:
        """The size of the family that differences are adjusted over."""
        return sum(len(axis.differences) for axis in self.axes)

    @property
    def pairs(self) -> dict[tuple[str, str], list[tuple[AxisFigures, Difference]]]:
        """The differences, by the names of the earlier and the later source."""
        names = [source.name for source in self.sources]
        pairs: dict[Any, list[Any]] = {pair: [] for pair in combinations(names, 2)}
        for axis in self.axes:
            for difference in axis.differences:
                pairs[difference.earlier, difference.later].append((axis, difference))
        return {pair: found for pair, found in pairs.items() if found}

    @property
    def scales(self) -> list[AxisFigures]:
        """The axes that have mean ratings."""
        return [axis for axis in self.axes if any(score.mean for score in axis.sources)]

    @property
    def main_pairs(self) -> int:
        """How many of `pairs` are shown at once: of many, those with the first source."""
        pairs = list(self.pairs)
        if len(pairs) <= max(3, len(self.sources) - 1):
            return len(pairs)
        return sum(earlier == pairs[0][0] for earlier, _ in pairs)

    def axis(self, id: str) -> AxisFigures:
        return {axis.id: axis for axis in self.axes}[id]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "title": self.title,
            "kind": self.kind,
            "complete": self.complete,
            "completeness": asdict(self.completeness),
            "cautions": list(self.cautions),
            "notes": list(self.notes),
            "comparisons": self.comparisons,
            **{
                name: [asdict(record) for record in getattr(self, name)]
                for name in ("axes", "by_length", "sources", "raters", "without")
            },
            "tags": {tag: list(map(asdict, scores)) for tag, scores in self.tags.items()},
            "judges": [judge.to_dict() for judge in self.judges],
            "methods": self.methods,
            "seed": self.seed,
            "folder": str(self.folder),
            "report": str(self.report),
        }

    def __repr__(self) -> str:
        done = self.completeness
        return f"<Results of {done.ratings:,} of {done.ratings_planned:,} ratings in {self.folder}>"
