"""What the caller asked for, checked before the file is read."""

import csv
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, StrictInt

from medschool.errors import InputError

MAX_CATEGORIES = 1_000_000


def _listed(value: object) -> object:
    if isinstance(value, list | tuple | range):
        return [str(part) if isinstance(part, int | float) else part for part in value]
    return () if value is None else _listed([value])


def _count_or_names(value: object) -> object:
    if isinstance(value, str):
        if value.strip().isdecimal():
            return int(value[:20])
        value = next(csv.reader([" ".join(value.split())], skipinitialspace=True))
    return value if isinstance(value, int) or value is None else _listed(value)


_Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Options(BaseModel, frozen=True):
    item: _Texts
    rater: str | None
    rating: _Texts
    wide: bool
    by: str | None
    question: str | None
    categories: Annotated[tuple[str, ...] | StrictInt | None, BeforeValidator(_count_or_names)]
    missing: _Texts
    ordinal: bool
    as_typed: bool
    seed: int

    @property
    def columns(self) -> list[str]:
        named = *self.item, self.rater, *self.rating, self.by, self.question
        return [name for name in named if name is not None]

    def check(self) -> None:
        if not self.item or not self.rating or not all(map(str.strip, self.columns)):
            raise InputError("Name the file's columns with --item, --rater and --rating.")
        if self.wide and (self.rater is not None or len(self.rating) < 2):
            raise InputError("With --wide, give --rating for each rater's column, and no --rater.")
        if not self.wide and self.rater is None:
            raise InputError(
                "Name the raters' column with --rater. If each rater has a column of ratings, give "
                "--wide, and --rating for each."
            )
        count = len(self.categories) if isinstance(self.categories, tuple) else self.categories
        if count is not None and not 2 <= count <= MAX_CATEGORIES:
            raise InputError(
                "--categories takes all that were on offer, as in none,mild,severe, or their "
                f"number, from 2 to {MAX_CATEGORIES:,}."
            )
