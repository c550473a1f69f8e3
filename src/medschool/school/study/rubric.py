"""What raters are asked. A study stores its rubric whole, so later edits to one never reach it."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

Kind = Literal["single", "pairwise", "write"]
FIRST, TIE, SECOND = "first", "tie", "second"
MET, UNMET = "met", "unmet"
MAX_OPTIONS = 10
"""Each has a key of its own: 1 to 9, and 0."""


@dataclass(frozen=True)
class Option:
    id: str
    label: str
    merit: float | None
    """From 0, the axis's worst option, to 1, its best. None is neither, as for "no consensus"."""


@dataclass(frozen=True)
class Axis:
    id: str
    title: str
    """A few words for tables and charts."""
    question: str
    options: tuple[Option, ...]
    """In the order shown."""
    help: str = ""
    counted: tuple[str, ...] = ()
    """The options whose share is the axis's one figure. Empty on a pairwise axis."""
    headline: str = ""
    """What that share is: "Could cause any harm"."""
    ordinal: bool = False
    """Its options are steps on one scale, so near misses agree more than far ones."""
    safety: bool = False
    """An answer that was rated worse on it is never exported as the preferred one."""
    beside: str | None = None
    """The axis that is its opposite, which charts draw beside it."""
    group: str = ""
    """A heading that neighbouring axes share on the rater's page."""

    @property
    def wanted(self) -> bool | None:
        """Whether more of the counted share is better. None if it is neither."""
        inside, outside = (
            [
                o.merit
                for o in self.options
                if o.merit is not None and (o.id in self.counted) == side
            ]
            for side in (True, False)
        )
        if not inside or not outside:
            return None
        return True if min(inside) > max(outside) else False if max(inside) < min(outside) else None


@dataclass(frozen=True)
class Rubric:
    name: str
    """A built-in's name, or the stem of a user's file."""
    title: str
    kind: Kind
    axes: tuple[Axis, ...]
    """Empty where people write answers, or rate by each question's criteria alone."""
    instructions: str = ""
    credit: str = ""
    """Whose axes these follow, for the methods paragraph."""


@dataclass(frozen=True)
class Criterion:
    """One of a question's own checks, as in HealthBench."""

    text: str
    points: float
    """Earned by an answer that meets it. Below 0 for something that an answer should not do."""
    tags: tuple[str, ...] = ()


def pairwise_options(picks: Literal["better", "worse"]) -> tuple[Option, ...]:
    """The labels fit an item as it is shown, and `merit` is that of the first answer."""
    first = float(picks == "better")
    return (
        Option(FIRST, "Answer A", first),
        Option(TIE, "About the same", 0.5),
        Option(SECOND, "Answer B", 1 - first),
    )


@cache
def criterion_id(number: int) -> str:
    return f"criterion-{number}"


def criterion_axis(number: int, criterion: Criterion) -> Axis:
    """Raters are not shown the points, which would tell them what matters to the organiser."""
    good = float(criterion.points > 0)
    return Axis(
        id=criterion_id(number),
        title=f"Criterion {number + 1}",
        question=criterion.text,
        options=(Option(MET, "True of this answer", good), Option(UNMET, "Not true", 1 - good)),
        counted=(MET,),
        headline="Met",
        group="Is each statement true of the answer, whether that is good or bad?",
    )
