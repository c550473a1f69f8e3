"""Who rated what: from a file's rows to one rating for each rater and item."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from medschool.errors import InputError
from medschool.report.text import printable
from medschool.school.study.agreeing.categories import MISSING, UNKNOWN, categorised
from medschool.school.study.agreeing.ids import clash, combined, item_ids, names
from medschool.school.study.agreeing.options import Options
from medschool.school.study.agreeing.sheet import Column, Sheet
from medschool.stats.resampling import Integers

MAX_GROUPS = 1_000
_FEWEST_ROWS = 4
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median|count):?")
_ROWS_FOR_A_HINT = 2_000


@dataclass(frozen=True)
class Ratings:
    """Those of one rating column in one group. The arrays have a place for each rating."""

    column: str | None
    group: str | None
    items: Integers
    raters: Integers
    questions: Integers
    choices: Integers
    categories: list[str]
    unrated: int
    """Items that have rows, but no rating."""
    missing: int
    repeats: int
    notes: list[str]


class Reader:
    def __init__(self, sheet: Sheet, options: Options) -> None:
        self._sheet, self._options = sheet, options
        self.notes = list(sheet.notes)
        roles = [*options.item, options.rater, *options.rating, options.by]
        columns = [min(sheet.spellings(name)) for name in roles if name]
        if twice := next((name for name in columns if columns.count(name) > 1), None):
            raise InputError(f"The column {printable(twice)} is named twice. Give each one role.")
        # In a wide file, a row holds a rating by each rater, and is read once for each.
        count, self._copies = len(sheet.rows), len(options.rating) if options.wide else 1
        self._rows = np.tile(np.arange(count), self._copies)
        self._blank: dict[str, NDArray[np.bool_]] = {}
        self._raters = np.arange(self._copies).repeat(count)
        if options.rater:
            self._raters = self._named("rater", options.rater).codes
        self._by = self._named("--by value", options.by) if options.by else None
        self._items = self._questions = self._item_codes()
        if options.question:
            self._questions = self._named("question", options.question).codes
        self._strays = self._stray_rows()[self._rows]

    def __iter__(self) -> Iterator[Ratings]:
        options, groups = self._options, list(self._groups())
        columns = [(name, self._sheet.column(name)) for name in options.rating]
        if not options.wide:
            yield from (self._ratings(*column, *group) for column in columns for group in groups)
            return
        cells = Column.of([c.texts[code] for _, c in columns for code in c.codes.tolist()])
        yield from (self._ratings(None, cells, *group) for group in groups)

    def _column(self, name: str) -> Column:
        column = self._sheet.column(name)
        return Column(column.texts, np.tile(column.codes, self._copies))

    def _named(self, role: str, name: str) -> Column:
        column = self._column(name)
        self._blank[role] = column.blank()
        return column if self._options.as_typed else names(column)

    def _item_codes(self) -> Integers:
        parts = [self._column(name) for name in self._options.item]
        self._blank["item"] = np.logical_and.reduce([part.blank() for part in parts])
        codes = [part.codes for part in parts]
        known = [self._raters, self._by.codes] if self._by else [self._raters]
        for n, name in enumerate(() if self._options.as_typed else self._options.item):
            codes[n], kept_apart, unclear = item_ids(parts[n], known + codes[:n] + codes[n + 1 :])
            alike = f"ids in {printable(name)} differ only in case or zeros, as 007 and 7 do."
            if unclear:
                raise InputError(
                    f"{self._places(unclear)}: the {alike} If they are one item, write them "
                    "alike. If they are two, give --as-typed."
                )
            if kept_apart:
                self.notes.append(f"Some {alike} They are kept apart, as a rater rated both.")
        return combined(codes)

    def _stray_rows(self) -> NDArray[np.bool_]:
        """A last row of totals, or a survey's first row of labels, would add a category."""
        sheet, options = self._sheet, self._options
        item, *others = (sheet.column(n) for n in (options.item[0], *options.rating))
        strays = np.zeros(len(sheet.rows), dtype=bool)
        if options.as_typed or len(strays) < _FEWEST_ROWS:
            return strays
        for row in range(len(strays) - 1, 0, -1):
            text = item.texts[item.codes[row]]
            if text and (not _SUMMARY.fullmatch(text) or (item.codes == item.codes[row]).sum() > 1):
                break
            strays[row] = bool(text)
        columns = [item, *others, *([sheet.column(options.rater)] if options.rater else [])]
        strays[0] = all((c.codes == c.codes[0]).sum() == 1 for c in columns) and all(
            " " in c.texts[c.codes[0]] for c in others
        )
        if places := [sheet.rows[row].place for row in np.flatnonzero(strays)]:
            self.notes.append(
                f"Left out as totals or labels: {', '.join(places)}. --as-typed keeps them."
            )
        return strays

    def _groups(self) -> Iterator[tuple[str | None, Integers]]:
        if self._by is None:
            yield None, np.arange(len(self._rows))
            return
        if len(self._by.texts) * len(self._options.rating) > MAX_GROUPS * self._copies:
            raise InputError(
                f"--by would give over {MAX_GROUPS:,} results. Name a column such as the axis."
            )
        order = np.argsort(self._by.codes, kind="stable")
        ends = np.bincount(self._by.codes).cumsum()
        yield from zip(self._by.texts, np.split(order, ends[:-1]), strict=True)

    def _ratings(self, name: str | None, cells: Column, group: str | None, at: Integers) -> Ratings:
        at = at[~self._strays[at]]
        found = categorised(cells.at(at), self._options)
        rated = found.codes != MISSING
        listed = len(np.unique(self._items[at[~self._blank["item"][at]]]))
        at, choices = at[rated], found.codes[rated]
        for role, blank in self._blank.items():
            self._refuse(at[blank[at]], f"this rating has no {role}. Fill it in on every row.")
        self._refuse(
            at[choices == UNKNOWN],
            "this rating is not among --categories. Add it there, correct it, or name it with "
            "--missing.",
        )
        if self._options.ordinal and not found.ordered:
            raise InputError(
                "--ordinal needs the scale's order. Give it as in --categories none,mild,severe, "
                "and name any answer that is off the scale with --missing."
            )
        pairs = combined([self._items[at], self._raters[at]])
        if places := clash(pairs, choices):
            raise InputError(
                f"{self._places(at[list(places)])}: one rater gave one item two different ratings. "
                + self._remedy(at, pairs)
            )
        if places := clash(self._items[at], self._questions[at]):
            raise InputError(
                f"{self._places(at[list(places)])}: one item has two questions. If ids begin "
                "again in each question, name that column with another --item too."
            )
        once = np.unique(pairs, return_index=True)[1]
        kept = at[once]
        return Ratings(
            name,
            group,
            self._items[kept],
            self._raters[kept],
            self._questions[kept],
            choices[once],
            found.names,
            unrated=listed - len(np.unique(self._items[kept])),
            missing=len(rated) - len(at),
            repeats=len(at) - len(once),
            notes=found.notes,
        )

    def _remedy(self, at: Integers, pairs: Integers) -> str:
        """Most often the file has a row for each axis or answer. Such a column has few values."""
        at = at[np.argsort(pairs, kind="stable")]
        repeated = np.flatnonzero(np.bincount(pairs)[np.sort(pairs)] > 1)[:_ROWS_FOR_A_HINT]
        rows, pairs = self._sheet.at(self._rows[at[repeated]]), np.sort(pairs)[repeated]
        taken = {each for name in self._options.columns for each in self._sheet.spellings(name)}
        candidates = []
        for name in set(rows[0].values) - taken:
            column = Column.of([str(row.values.get(name)) for row in rows])
            apart = combined([pairs, column.codes]).max() == len(rows) - 1
            if apart and len(column.texts) <= len(rows) / 2:
                candidates.append((len(column.texts), printable(name)))
        hint = f" The column {min(candidates)[1]} tells the rows apart." if candidates else ""
        return (
            "If one corrects the other, delete the older row. If they are on different axes, name "
            f"that column with --by, or if on different answers, with another --item.{hint}"
        )

    def _refuse(self, at: Integers, problem: str) -> None:
        if len(at):
            raise self._sheet.broken(np.unique(self._rows[at]), problem)

    def _places(self, at: Iterable[int]) -> str:
        places = (self._sheet.rows[self._rows[place]].place for place in at)
        return f"{self._sheet.path}, {' and '.join(places)}"
