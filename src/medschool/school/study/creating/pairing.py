"""Which copies of one question belong together.

Many patients ask "Can I get a refill?", and whoever wrote a file's answers may have seen each one's
chart. So answers are put side by side only where a row or an id says that they are to one patient.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import Literal

from medschool.school.study.creating.offers import Entry, Offer

Copies = list[Entry]
"""One source's rows for one question."""
Unpaired = Literal["unmatched", "apart", "ambiguous"]


class Pairer:
    def __init__(self, offers: Sequence[Offer], groups: Sequence[Sequence[Copies]]) -> None:
        tables = defaultdict(list)
        for number, offer in enumerate(offers):
            if offer.table:
                tables[offer.table].append(number)
        # Each table's sources, by the first of them.
        self._columns = {columns[0]: columns for columns in tables.values()}
        asked = {n: _questions_by_id(offers[n], (g[n] for g in groups)) for n in self._columns}
        numbered = {n for n in self._columns if has_row_numbers(offers[n].entries)}
        # Tables whose ids mean the same.
        self._schemes: list[list[int]] = []
        for table in self._columns:
            kin = [
                scheme
                for scheme in self._schemes
                if any(
                    _agree(asked[table], asked[n], strict=bool({table, n} & numbered))
                    for n in scheme
                )
            ]
            self._schemes = [scheme for scheme in self._schemes if scheme not in kin]
            self._schemes.append([table, *(other for scheme in kin for other in scheme)])

    def paired(self, group: Sequence[Copies], random: Random) -> tuple[Entry, ...] | Unpaired:
        """An answer from each source, or why none belong together."""
        usable = [[e for e in copies if e.state in ("answered", "refused")] for copies in group]

        def keep(sources: Sequence[int], key: Callable[[Entry], object], wanted: object) -> None:
            for number in sources:
                usable[number] = [entry for entry in usable[number] if key(entry) == wanted]

        for columns in self._columns.values():
            if not (rows := set.intersection(*({e.row for e in usable[n]} for n in columns))):
                return "apart"
            for number in columns:
                usable[number] = [entry for entry in usable[number] if entry.row in rows]
        # Tables that an id links count as one here.
        unlinked = {
            table: table
            for table, columns in self._columns.items()
            if any(_differ(group[number]) for number in columns)
        }
        for scheme in self._schemes:
            if len(linked := [table for table in scheme if _ids(group[table])]) > 1:
                if not set.intersection(*(_ids(group[table]) for table in linked)):
                    return "unmatched"
                if not (ids := set.intersection(*(_ids(usable[table]) for table in linked))):
                    return "apart"
                keep(linked, lambda entry: entry.id, random.choice(sorted(ids)))
                unlinked |= {table: linked[0] for table in linked if table in unlinked}
        if len(set(unlinked.values())) > 1:
            return "ambiguous"
        for table, columns in self._columns.items():
            keep(columns, lambda entry: entry.row, random.choice(usable[table]).row)
        # A run's copy under the same id is no better, but is the one that its owner expects.
        if ids := set.intersection(*map(_ids, usable)):
            keep(range(len(usable)), lambda entry: entry.id, random.choice(sorted(ids)))
        return tuple(map(random.choice, usable))


def has_row_numbers(entries: Iterable[Entry]) -> bool:
    ids = _ids(entries)
    return any(ids == set(map(str, range(start, start + len(ids)))) for start in (0, 1))


def _ids(entries: Iterable[Entry]) -> set[str]:
    return {entry.id for entry in entries if entry.id}


def _differ(copies: Copies) -> bool:
    """An empty row counts: it may be the patient whom another source answered."""
    rows = defaultdict(set)
    for entry in copies:
        rows[entry.row].add(entry.answer and entry.answer.turns)
    return len(set(map(frozenset, rows.values()))) > 1


def _questions_by_id(offer: Offer, questions: Iterable[Copies]) -> dict[str, set[int]]:
    """An id has none if its wording is not in every source."""
    found: dict[str, set[int]] = {id: set() for id in _ids(offer.entries)}
    for number, copies in enumerate(questions):
        for id in _ids(copies):
            found[id].add(number)
    return found


def _agree(one: dict[str, set[int]], other: dict[str, set[int]], *, strict: bool) -> bool:
    """Whether ids mean the same in two tables. Row numbers may agree only up to a deleted row."""
    same = [bool(one[id] & other[id]) for id in one.keys() & other.keys() if one[id] or other[id]]
    return any(same) and (all(same) if strict else 2 * sum(same) > len(same))
