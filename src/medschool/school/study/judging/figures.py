"""What is reported of a judge. Shares are fractions, and intervals are 95%."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from medschool.stats.agreement import Agreement
from medschool.stats.resampling import Estimate

Kind = Literal["share", "score", "difference", "preference"]
Obstacle = Literal["no_ratings", "many_skips", "few_rated", "none_unrated", "unreadable"]
# Two bootstraps of the same values differ by a percent or two.
_LEAST_GAIN = 0.97


@dataclass(frozen=True)
class Figure:
    """One quantity, estimated three ways."""

    kind: Kind
    sources: tuple[str, ...]
    """Of two, the later comes first: a difference is its less the other's, and a preference is
    for it."""
    judge: Estimate | None
    """The model's own, from its readable replies. It is not an estimate of people's. None also
    where they would mislead: an answer has no criteria score, or it is outside `judge_range`."""
    asked: int
    readable: int
    """Of the questions that it was `asked`, those for which its replies give a value."""
    judge_range: tuple[float, float] | None
    """The least and most that `judge` could be, whatever its unreadable replies meant."""
    people: Estimate | None
    combined: Estimate | None
    """Prediction-powered: it estimates what people would give if they rated every question."""
    weight: float | None
    """The judge's in `combined`, from 0 to 1."""
    width_ratio: float | None
    """The width of `combined`'s interval over that of `people`'s."""
    obstacle: Obstacle | None
    """Why there is no `combined`."""

    @property
    def signed(self) -> bool:
        return self.kind in ("difference", "preference")

    @property
    def label(self) -> str:
        return (" over " if self.kind == "preference" else " minus ").join(self.sources)

    @property
    def basis(self) -> str:
        """How much of what was asked the model's own figure could use, if not all."""
        return f"{self.readable:,} of {self.asked:,} scored" if self.readable < self.asked else ""

    @property
    def width(self) -> str:
        if self.width_ratio is None:
            return "–"
        return f"{self.width_ratio:.2f}×" if self.width_ratio < _LEAST_GAIN else "no narrower"


@dataclass(frozen=True)
class Check:
    """How far a judge can be trusted on one axis."""

    with_people: Agreement | None
    among_people: Agreement | None
    """On those items of `with_people` that two people rated. If there are 20, both are of them."""
    options_used: int
    """How many of the axis's options the judge ever chose."""
    orders_agree: Estimate | None
    first_lean: Estimate | None
    """Its share for the side or option shown first, less its share for the one shown last."""
    longer_judge: Estimate | None
    """How often it favours the longer of two answers to a question, less the shorter."""
    longer_people: Estimate | None
    """The same for people. If there is one, both are of the same questions."""


@dataclass(frozen=True)
class AxisFigures:
    id: str
    title: str
    headline: str
    """What its shares are of. Empty for preferences and scores."""
    replies: int
    unreadable: int
    check: Check
    figures: list[Figure]

    @property
    def heading(self) -> str:
        if not self.headline or self.headline.startswith(self.title):
            return self.headline or self.title
        return f"{self.title}{'' if self.title.endswith('?') else ':'} {self.headline}"


@dataclass(frozen=True)
class Unreadable:
    sources: tuple[str, ...]
    """Those of the items."""
    cause: str
    replies: int


@dataclass(frozen=True)
class JudgeFigures:
    name: str
    model: str
    pairwise: bool
    items: int
    """In the study."""
    judged: int
    human_ratings: int
    replies: int
    """One for each axis of each judged item, in each order."""
    unreadable: list[Unreadable]
    axes: list[AxisFigures]
    cautions: list[str]
    methods: str

    @property
    def readable(self) -> int:
        """The replies that gave a rating."""
        return self.replies - sum(axis.unreadable for axis in self.axes)

    @property
    def summary(self) -> str:
        asked = f"The model {self.model} was asked about {self.judged:,} of {self.items:,} items"
        gave = f"{self.readable:,}" if self.readable else "none"
        return f"{asked}, in both orders, and {gave} of its {self.replies:,} replies gave a rating."

    def to_dict(self) -> dict[str, Any]:
        return {"rated_by": "model", **asdict(self)}
