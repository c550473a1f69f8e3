"""Which ids name the same thing, though they are typed differently."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from medschool.school.study.agreeing.sheet import Column, folded
from medschool.stats.resampling import Integers


class ItemIds(NamedTuple):
    codes: Integers
    kept_apart: bool = False
    """Some look alike, but the file shows that they differ."""
    unclear: tuple[int, int] | None = None
    """Two rows whose ids may or may not be one."""


def names(column: Column) -> Column:
    """Those that differ only as typing does become one, under the first of their spellings."""
    first: dict[str, str] = {}
    return column.renamed([first.setdefault(_plain(text), text) for text in column.texts])


def item_ids(typed: Column, context: list[Integers]) -> ItemIds:
    """Whether 1.1 and 1.10, or a and A, are two items shows in whether one rater rated both.

    `context` is the rater, and whatever else tells a rater's rows apart.
    """
    for simplify in _plain, _without_zeros:
        merged = typed.renamed(list(map(simplify, typed.texts)))
        if not (alike := len(typed.texts) - len(merged.texts)):
            continue
        both = combined([typed.codes, *context]).max() - combined([merged.codes, *context]).max()
        # Among many slips of case, one may be a repeated row, and so proves nothing.
        if both >= (alike / 2 if simplify is _plain else 1):
            return ItemIds(typed.codes, kept_apart=True)
        if both or simplify is _without_zeros:
            return ItemIds(typed.codes, unclear=clash(merged.codes, typed.codes))
        typed = merged
    return ItemIds(typed.codes)


def combined(columns: Iterable[Integers]) -> Integers:
    """A number from 0 for each distinct row."""
    numbers = np.zeros(1, dtype=np.int64)
    for codes in columns:
        numbers = np.unique(numbers * (codes.max(initial=0) + 1) + codes, return_inverse=True)[1]
    return numbers


def clash(keys: Integers, values: Integers) -> tuple[int, int] | None:
    """The first two places with one key and two values."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    differing = np.flatnonzero(values != values[first[inverse]])
    return (int(first[inverse[differing[0]]]), int(differing[0])) if len(differing) else None


def _plain(text: str) -> str:
    # pandas writes 7 as 7.0 once its column has a gap.
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else folded(text)


def _without_zeros(text: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        return text
    return "0" + (text.rstrip("0").rstrip(".") if "." in text else text).lstrip("0")
