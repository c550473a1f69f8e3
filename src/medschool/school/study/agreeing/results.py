"""What `study agreement` found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

Interval = tuple[float, float]


@dataclass(frozen=True)
class LeftOut:
    missing: int
    """Cells that hold no rating."""
    repeats: int
    """Ratings that say again what their rater said of the item."""
    single: int
    """Items with one rating, which has none to agree with."""
    unrated: int
    """Items with none."""


@dataclass(frozen=True)
class Figures:
    """For one rating column in one group. A figure is None where `undefined` says why."""

    column: str | None
    group: str | None
    items: int
    items_compared: int
    raters: int
    ratings: int
    categories: int
    """Kappa's k."""
    categories_stated: bool
    category_counts: Mapping[str, int] | None
    """None for free text, which may be about a patient."""
    left_out: LeftOut
    undefined: Mapping[str, str]
    notes: tuple[str, ...]
    observed_agreement: float | None = None
    observed_agreement_interval: Interval | None = None
    randolph_kappa: float | None = None
    randolph_kappa_interval: Interval | None = None
    krippendorff_alpha: float | None = None
    krippendorff_alpha_interval: Interval | None = None
    ordinal_alpha: float | None = None
    ordinal_alpha_interval: Interval | None = None


@dataclass(frozen=True, repr=False)
class RaterAgreement:
    items: int
    raters: int
    ratings: int
    results: tuple[Figures, ...]
    """One for each rating column and group."""
    notes: tuple[str, ...]
    incomplete = None

    @property
    def randolph_kappa(self) -> float | None:
        """None with several `results`, which are never pooled."""
        return self.results[0].randolph_kappa if len(self.results) == 1 else None

    @property
    def krippendorff_alpha(self) -> float | None:
        return self.results[0].krippendorff_alpha if len(self.results) == 1 else None

    def to_dict(self) -> dict[str, Any]:
        results = [asdict(figures) for figures in self.results]
        if len(results) == 1:
            return {**results[0], "results": results, "notes": [*self.notes, *results[0]["notes"]]}
        names = "randolph_kappa", "krippendorff_alpha"
        return {
            "items": self.items,
            "raters": self.raters,
            "ratings": self.ratings,
            **dict.fromkeys(names),
            "undefined": dict.fromkeys(names, "Each column and group has its own, in `results`."),
            "results": results,
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        figures = [("kappa", self.randolph_kappa), ("alpha", self.krippendorff_alpha)]
        shown = ", ".join(f"{name} {value:.3f}" for name, value in figures if value is not None)
        return (
            f"<Agreement of {self.raters:,} raters on {self.items:,} items: "
            f"{shown or 'see .results'}>"
        )
