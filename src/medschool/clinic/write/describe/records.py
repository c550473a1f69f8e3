"""Rows of facts from a user's file: a column a fact, or all of them in one cell."""

import datetime
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from medschool.clinic.write.describe.facts import Fact, Facts, Record, key
from medschool.clinic.write.describe.headers import column_names
from medschool.data.cells import as_text, unpacked
from medschool.data.grids import NoHeaderError
from medschool.data.rows import Row, RowError, broken_rows
from medschool.data.tables import read_table
from medschool.errors import InputError
from medschool.reasoning.checking.marks import visible

MOST_ROWS, MOST_FACTS = 100_000, 200
LONGEST_ROW = 20_000
"""In characters."""
_DEEPEST = 4
_PACKED_COLUMNS = ("facts", "mr", "meaning representation")
# Among facts, "ref" is a reference range and "target" a goal of treatment.
_BESIDE_PACKED = ("text", "ref", "human reference", "target")
_PACKED_FACT = re.compile(r"([^\[\],]+)\[([^\[\]]*)\]\s*(?:,|$)")
# How databases, pandas and Excel write an empty cell. "NA" may be a finding.
_EMPTY = ("null", "\\n", "nan", "#n/a")
_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_NEVER_A_DATE = re.compile(r"\b(?:value|result|range|ratio|titre|titer|score|grade|ref)$")


@dataclass(frozen=True)
class Records:
    rows: list[Record]
    notes: list[str]
    names: set[str]
    """Of all columns and facts, with the ignored ones."""


def read_records(path: Path, text: str | None = None, ignore: Collection[str] = ()) -> Records:
    """`text` names the column of descriptions, if the file may have one.

    Every other column is a fact, but for `id` and those to `ignore`.
    """
    try:
        table = read_table(path, _find_header)
    except NoHeaderError as error:
        raise InputError(
            f"{path} has no header. Its first row must name two or more facts, such as "
            "test,value,unit, or be the one column `facts`. A name can't be a number."
        ) from error
    if not table.rows:
        raise InputError(f"{path} has no rows of facts.")
    if len(table.rows) > MOST_ROWS:
        raise InputError(f"{path} has more than {MOST_ROWS:,} rows. Split it.")
    columns = {key(name) for row in table.rows for name in row.values}
    ignored = set(map(key, ignore))
    packed = next((name for name in _PACKED_COLUMNS if _is_packed(table.rows, name)), None)
    texts = [key(text)] if text else []
    if packed and texts in ([], ["text"]):
        texts = list(_BESIDE_PACKED)
    layout = _Layout(packed, next(filter(columns.__contains__, texts), None), ignored)
    records, problems = [], []
    for row in table.rows:
        try:
            records.append(layout.record(row))
        except RowError as error:
            problems.append((row, str(error)))
    if problems:
        raise broken_rows(path, problems)
    notes = list(table.notes)
    if packed and (unused := columns - {packed, layout.text, "id", *layout.ignored}):
        notes.append(f"{path}: the facts are in {packed}. Left out: {', '.join(sorted(unused))}.")
    if unnamed := next((row for row in table.rows if row.unnamed), None):
        notes.append(f"{path}: row numbers with no header were left out, first in {unnamed.place}.")
    return Records(records, notes, columns | {key(fact.name) for fact in layout.dropped})


def refuse_unknown(ignore: Collection[str], *files: Records) -> None:
    """A misspelt name must not let through what was meant to stay out."""
    if unknown := set(map(key, ignore)).difference(*(file.names for file in files)):
        raise InputError(f"--ignore: there is no column or fact {min(unknown)}.")


@dataclass(frozen=True)
class _Layout:
    packed: str | None
    text: str | None
    ignored: set[str]
    dropped: set[Fact] = field(default_factory=set)
    """The ignored facts that were no column of their own."""

    def record(self, row: Row) -> Record:
        if row.problem:
            raise RowError(row.problem)
        if len(row.unnamed) > 1 or not all(str(cell).isdecimal() for cell in row.unnamed):
            raise RowError("a filled cell has no header above it. Name its column, or delete it.")
        cells = {key(name): (name, value) for name, value in row.values.items()}
        if len(cells) < len(row.values):
            raise RowError("two columns have the same name. Rename one.")
        cells = {name: cell for name, cell in cells.items() if name not in self.ignored}
        (_, text), (_, id) = (cells.pop(name or "", ("", None)) for name in (self.text, "id"))
        if self.packed:
            facts = _unpacked(cells.get(self.packed, ("", None))[1])
        else:
            facts = _flattened(dict(cells.values()))
        found = tuple(facts)
        self.dropped.update(fact for fact in found if key(fact.name) in self.ignored)
        kept = tuple(fact for fact in found if fact not in self.dropped)
        return Record(_within_limits(kept), _line(text), _line(id) or row.place)


def _find_header(rows: Sequence[Sequence[str]]) -> tuple[int, Sequence[str]] | None:
    cells = list(filter(None, rows[0])) if rows else []
    if cells and all(map(_pairs, cells)) and not _has_header(rows):
        return (0, ["facts"]) if len(cells) == 1 else None
    for number, row in enumerate(rows):
        if len(cells := list(filter(None, row))) > 1:
            break
        if cells and key(cells[0]) in _PACKED_COLUMNS:
            return number + 1, row
    return column_names(rows)


def _has_header(rows: Sequence[Sequence[str]]) -> bool:
    """Names with their units, such as "Sodium [mmol/L]", look like packed facts."""
    return len(rows) > 1 and not any("[" in cell for cell in rows[1])


def _is_packed(rows: Sequence[Row], column: str) -> bool:
    """By its cells, as a column MR may also be a record number or mitral regurgitation."""
    cells = (value for row in rows for name, value in row.values.items() if key(name) == column)
    return any(isinstance(unpacked(cell), Mapping) or _pairs(cell) for cell in cells)


def _pairs(cell: object) -> list[tuple[str, str]]:
    """Of "name[value], name[value]". Empty unless that is all of the cell."""
    if not isinstance(cell, str):
        return []
    cell, pairs, end = cell.strip(), [], 0
    while match := _PACKED_FACT.match(cell, end):
        pairs.append((match[1], match[2]))
        end = match.end()
    return pairs if end == len(cell) else []


def _unpacked(cell: object) -> Iterator[Fact]:
    if isinstance(mapping := unpacked(cell), Mapping):
        yield from _flattened(mapping)
    elif pairs := _pairs(cell):
        yield from (fact for name, value in pairs for fact in _flattened({name: value}))
    else:
        raise RowError("write its facts as name[value], name[value], or as a JSON object.")


def _flattened(values: Mapping[object, object], within: tuple[str, ...] = ()) -> Iterator[Fact]:
    """An empty cell is no fact. What is nested takes the names on the way to it."""
    if len(within) > _DEEPEST:
        raise RowError(f"its facts are nested more than {_DEEPEST} deep. Flatten them.")
    for name, value in values.items():
        names = (*within, _line(name))
        if _NEVER_A_DATE.search(key(names[-1])) and isinstance(value, _TIMES):
            as_text(value, f"its {names[-1]}")  # raises, as a spreadsheet has made a date of "2-5"
        if isinstance(value, Mapping):
            yield from _flattened(value, names)
        elif isinstance(value, list) and any(isinstance(item, Mapping | list) for item in value):
            yield from _flattened(dict(enumerate(value, 1)), names)
        elif shown := ", ".join(filter(None, map(_line, _as_list(value)))):
            if not names[-1]:
                raise RowError("a fact has no name. Give it one.")
            yield Fact(" ".join(names), shown)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _line(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float() if math.isnan(value):
            return ""
        case datetime.datetime():
            value = str(value).removesuffix(" 00:00:00")
        case str() if value.strip().casefold() in _EMPTY:
            return ""
        case None | str() | Mapping() | list():
            pass
        case _:
            value = str(value)
    text = as_text(value, "a cell")
    return " ".join((text if text.isprintable() else visible(text)).split())


def _within_limits(facts: Facts) -> Facts:
    if not any(character.isalnum() for fact in facts for character in fact.name + fact.value):
        raise RowError("it has no facts. Fill it in or remove it.")
    if len(facts) > MOST_FACTS or sum(len(str(fact)) for fact in facts) > LONGEST_ROW:
        raise RowError(
            f"it has more than {MOST_FACTS} facts or {LONGEST_ROW:,} characters. Split it, or "
            "leave out columns with --ignore."
        )
    return tuple(dict.fromkeys(facts))
