"""`medschool.study.agreement`: kappa and alpha for any file of ratings."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from medschool.errors import InputError
from medschool.runs.options import folder_path, validated
from medschool.school.study.agreeing.categories import can_be_shown
from medschool.school.study.agreeing.options import Options
from medschool.school.study.agreeing.ratings import Ratings, Reader
from medschool.school.study.agreeing.results import Figures, LeftOut, RaterAgreement
from medschool.school.study.agreeing.sheet import Sheet
from medschool.stats.agreement import agreement_of_ratings
from medschool.stats.resampling import Estimate

_FIGURES = "observed_agreement", "randolph_kappa", "krippendorff_alpha"
_MANY_CATEGORIES = 20
_RARE = 0.02
_NO_PAIRS = "No item has ratings by two raters."
_ONE_CATEGORY = (
    "Every rating is the same, so kappa needs the categories on offer: give --categories."
)
_NO_VARIATION = "Every rating compared is the same, so alpha expects no disagreement."


def agreement(
    file: str | os.PathLike[str],
    *,
    item: str | Sequence[str],
    rater: str | None = None,
    rating: str | Sequence[str],
    wide: bool = False,
    by: str | None = None,
    question: str | None = None,
    categories: int | str | Sequence[str | float] | None = None,
    missing: str | Sequence[str | float] = (),
    ordinal: bool = False,
    as_typed: bool = False,
    seed: int = 0,
) -> RaterAgreement:
    """Randolph's kappa and Krippendorff's alpha, from a table with a row for each rating.

    `item`, `rater`, `rating`, `by` and `question` name its columns. Each `rating` column, and each
    value in `by`, gets figures of its own; with `wide`, each `rating` column is one rater's.
    `categories` are those on offer, or their number: kappa depends on it.

    Raises `InputError` for bad input.
    """
    options = validated(Options, locals())
    options.check()
    if not isinstance(file, str | os.PathLike) or not os.fspath(file):
        raise InputError("Give the ratings file by its path. Save a table in memory as CSV first.")
    sheet = Sheet(folder_path(file), options.columns)
    reader = Reader(sheet, options)
    # A group without a name is a remark under the table, or the reader would have refused it.
    found = [ratings for ratings in reader if ratings.group != ""]
    results = tuple(_figures(ratings, options) for ratings in found)
    if not any(figures.ratings for figures in results):
        raise InputError(f"{sheet.path} has only blanks where --rating points.")
    if not any(figures.items_compared for figures in results):
        raise InputError(
            f"{sheet.path}: {_NO_PAIRS} --item must name a column whose ids repeat, once for each "
            "rater. If each rater has a column, give --wide, and --rating for each."
        )
    return RaterAgreement(
        items=len(np.unique(np.concatenate([ratings.items for ratings in found]))),
        raters=len(np.unique(np.concatenate([ratings.raters for ratings in found]))),
        ratings=sum(figures.ratings for figures in results),
        results=results,
        notes=tuple(dict.fromkeys(reader.notes)),
    )


def _figures(ratings: Ratings, options: Options) -> Figures:
    names = ratings.categories
    offered = options.categories if isinstance(options.categories, int) else len(names)
    if offered < len(names):
        raise InputError(
            f"--categories says {offered:,}, but the ratings use {len(names):,}. List them by name "
            "to see which rows hold another."
        )
    _, first, items, sizes = np.unique(
        ratings.items, return_index=True, return_inverse=True, return_counts=True
    )
    measure = partial(
        agreement_of_ratings,
        items,
        ratings.choices,
        max(offered, 2),
        ratings.questions[first],
        seed=options.seed,
    )
    estimates: dict[str, Estimate | str] = dict.fromkeys(_FIGURES, _NO_PAIRS)
    if nominal := measure():
        estimates["observed_agreement"] = nominal.observed
        estimates["randolph_kappa"] = nominal.kappa if offered > 1 else _ONE_CATEGORY
        estimates["krippendorff_alpha"] = nominal.alpha or _NO_VARIATION
    if options.ordinal:
        ordered = measure(ordinal=True)
        estimates["ordinal_alpha"] = (ordered.alpha or _NO_VARIATION) if ordered else _NO_PAIRS
    values: dict[str, Any] = {}
    for name, estimate in estimates.items():
        if isinstance(estimate, Estimate):
            values |= {name: estimate.value, f"{name}_interval": estimate.interval}
    counts = np.bincount(ratings.choices, minlength=len(names)).tolist()
    return Figures(
        column=ratings.column,
        group=ratings.group,
        items=len(sizes),
        items_compared=nominal.items if nominal else 0,
        raters=len(np.unique(ratings.raters)),
        ratings=len(items),
        categories=offered,
        categories_stated=options.categories is not None,
        category_counts=dict(zip(names, counts, strict=True)) if can_be_shown(names) else None,
        left_out=LeftOut(
            ratings.missing, ratings.repeats, int((sizes == 1).sum()), ratings.unrated
        ),
        undefined={name: why for name, why in estimates.items() if isinstance(why, str)},
        notes=(*ratings.notes, *_cautions(counts, options)),
        **values,
    )


def _cautions(counts: Sequence[int], options: Options) -> Iterator[str]:
    if len(counts) > _MANY_CATEGORIES and not options.ordinal:
        yield (
            f"There are {len(counts):,} different ratings, and only exact matches count as "
            "agreement. For a scale, give --ordinal."
        )
    elif options.categories is None and len(counts) > 2 and min(counts) == 1 <= _RARE * sum(counts):
        yield "A category was used only once. If it is a slip, correct it, as it raises kappa."
