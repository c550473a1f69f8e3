"""Each question's own weighted criteria: HealthBench's, K-QA's must-haves, or a sheet of them."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from medschool.data import cells
from medschool.data.lists import unmarked
from medschool.data.open_ended import NO_REFERENCE
from medschool.data.rows import Row, RowError, broken_rows
from medschool.data.sources import ADVERSARIAL_FILE, names_adversarial
from medschool.errors import InputError
from medschool.runs.options import folder_path
from medschool.school.study.creating.layout import read_layout
from medschool.school.study.creating.matching import Match
from medschool.school.study.creating.offers import Entry
from medschool.school.study.creating.wording import Wording, exact, opening, spoken
from medschool.school.study.rubric import Criterion, Rubric

MAX_CRITERIA = 100
MAX_POINTS = 1_000
MAX_TEXT = 10_000
ALONE = Rubric(
    name="criteria",
    title="Each question's own criteria",
    kind="single",
    axes=(),
    instructions="Say whether each statement is true of the answer, even where being true is a "
    "fault. A statement with several parts is true only if all are. Examples need not all appear.",
)
_EXPECTED = (
    'Criteria need a column "question" or "prompt", and either "rubrics" as in HealthBench, '
    '"criterion" and "points", or "must have".'
)
_RUBRICS = ("rubrics", "rubric", "criteria")
# Each statement is a point, won or lost.
_STATEMENTS = (
    (("musthave", "musthaves"), "The answer says this, in any words: ", 1),
    (("avoids", "mustavoid"), "The answer has this fault: ", -1),
)
_FORM = '{"criterion": "…", "points": 5}'


def with_criteria(
    matches: Sequence[Match], file: str | os.PathLike[str]
) -> tuple[list[Match], list[str]]:
    """Every match, with criteria where the file has any, and what the organiser should know."""
    path = ADVERSARIAL_FILE if names_adversarial(file) else folder_path(file)
    listed, advice = _read(path)
    index = defaultdict(list)
    for entry, criteria in listed:
        index[exact(entry), True].append((entry.id, criteria))
        index[spoken(entry), False].append((entry.id, criteria))
    result, unclear = [], 0
    for match in matches:
        case = match.case
        found = next(filter(None, map(index.get, _keys(match))), [])
        ids = {entry.id for entry in match.entries if entry.id}
        sets = {c for id, c in found if id in ids} or {c for _, c in found}
        unclear += len(sets) > 1
        criteria = sets.pop() if len(sets) == 1 else ()
        result.append(replace(match, case=replace(case, criteria=criteria)))
    if unclear:
        advice.append(
            f"{path}: {unclear:,} of the questions are listed twice with different criteria, and "
            "get neither. Keep one row for each, or give both files the same ids."
        )
    if not any(match.case.criteria for match in result):
        raise InputError(
            f"{path} has criteria for none of these questions. They are matched by their wording, "
            f"context and earlier turns. {' '.join(advice)}".strip()
        )
    return result, advice


def _keys(match: Match) -> Iterator[tuple[Wording, bool]]:
    """What to look a question up by, and whether the file's system turns count."""
    first = match.entries[0]
    shared = replace(first, turns=match.case.turns)
    yield from ((exact(shared), True), (spoken(shared), True), (exact(shared), False))
    if first.conversation:
        yield from ((spoken(first), False), (opening(first), False))


def _read(path: Path) -> tuple[list[tuple[Entry, tuple[Criterion, ...]]], list[str]]:
    layout = read_layout(path, _EXPECTED)
    a_row_each = layout.first(("points", "weight")) and layout.first(("criterion", "criteria"))
    statements = [name for names, _, _ in _STATEMENTS for name in names]
    if not (a_row_each or layout.first((*_RUBRICS, *statements))):
        raise InputError(f"{path} has no criteria. {_EXPECTED}")
    found: dict[object, tuple[Row, Entry, list[Criterion]]] = {}
    problems, entry = [], None
    for number, row in enumerate(layout.rows):
        try:
            # In a sheet, a question's cell is often filled in only for its first criterion.
            asked = (value for name, value in row.values.items() if layout.asks(name))
            if not (a_row_each and entry and all(map(cells.is_blank, asked))):
                entry = layout.question(row, "")
            assert entry
            key: tuple[str | None, Wording] | int = (entry.id, exact(entry))
            criteria = [_criterion(row.values)] if a_row_each else list(_listed(row.values))
            found.setdefault(key if a_row_each else number, (row, entry, []))[2].extend(criteria)
        except RowError as error:
            problems.append((row, str(error)))
    for row, _, criteria in found.values():
        if len(criteria) > MAX_CRITERIA:
            problems.append((row, f"a question may have at most {MAX_CRITERIA} criteria."))
        elif criteria and max(criterion.points for criterion in criteria) < 0 and not problems:
            problems.append((row, "a question needs a criterion with points above 0. Add one."))
    if problems:
        raise broken_rows(path, problems)
    listed = [(entry, tuple(dict.fromkeys(some))) for _, entry, some in found.values() if some]
    return listed, list(layout.notes)


def _listed(values: Mapping[str, object]) -> Iterator[Criterion]:
    for name in _RUBRICS:
        if not cells.is_blank(items := cells.unpacked(values.get(name))):
            if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
                raise RowError(f'"{name}" must be a list of {_FORM}.')
            yield from map(_criterion, items)
            return
    tags = _texts(values.get("category"), "a category")
    for names, lead, points in _STATEMENTS:
        for name in names:
            for text in _texts(values.get(name), "a statement"):
                yield Criterion(lead + text, points, tags)


def _criterion(values: Mapping[str, object]) -> Criterion:
    text = cells.tidy(cells.as_text(values.get("criterion", values.get("criteria")), "a criterion"))
    if not 0 < len(text) <= MAX_TEXT:
        raise RowError(f"a criterion needs a text, of at most {MAX_TEXT:,} characters: {_FORM}.")
    points = math.nan
    with suppress(ValueError):
        typed = str(values.get("points", values.get("weight")))
        points = float(re.sub(r",(?=\d\d?$)", ".", re.sub("[−–]", "-", typed.strip())))
    if not 0 < abs(points) <= MAX_POINTS:
        raise RowError(
            f'a criterion\'s "points" must be a number such as 5, 0.5 or -3: not 0, and from '
            f"-{MAX_POINTS} to {MAX_POINTS}."
        )
    tags = values.get("tags")
    if isinstance(tags, str) and not isinstance(cells.unpacked(tags), list):
        tags = tags.replace(";", "\n").replace(",", "\n")
    return Criterion(text, points, _texts(tags, "a tag"))


def _texts(value: object, what: str) -> tuple[str, ...]:
    """A list, or one a line."""
    value = cells.unpacked(value)
    items = value if isinstance(value, list) else cells.as_text(value, what).split("\n")
    texts = (cells.tidy(cells.as_text(item, what)) for item in items)
    if not isinstance(value, list):
        texts = (unmarked(text) for text in texts)
    found = tuple(dict.fromkeys(text for text in texts if cells.loose(text) not in NO_REFERENCE))
    if any(len(text) > MAX_TEXT for text in found):
        raise RowError(f"{what} may have at most {MAX_TEXT:,} characters.")
    return found
