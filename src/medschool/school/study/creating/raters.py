"""`--raters`: a count, names, or a file of names."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from medschool.data import cells
from medschool.data.columns import plain_name
from medschool.data.grids import NoHeaderError
from medschool.data.lists import text_lines, unmarked
from medschool.data.rows import RowError, Table, broken_rows
from medschool.data.tables import read_table, read_text
from medschool.errors import InputError
from medschool.runs.options import folder_path
from medschool.school.study.names import name_words
from medschool.school.study.roster import MAX_RATERS
from medschool.store.people import checked_name, name_key

Raters = int | str | os.PathLike[str] | Sequence[str]
_HEADS = (
    *("name", "names", "fullname", "ratername", "rater", "raters", "reviewer", "reviewers"),
    *("clinician", "clinicians", "physician", "physicians", "doctor", "doctors"),
    *("annotator", "participant", "raterid", "username", "initials", "email", "emailaddress"),
)
_HALVES = (("firstname", "givenname", "forename"), ("lastname", "surname", "familyname"))
_LIKE_A_FILE = re.compile(r"(?i).*\.(txt|csv|tsv|xlsx?|jsonl?|md|docx?)|[^\s/]*/.*")
_ONE_A_LINE = 'Give one name a line, or a table with a column "name".'


def count_of(raters: object) -> int | None:
    if isinstance(raters, str) and re.fullmatch(r"\s*-?[0-9]{1,9}\s*", raters):
        return int(raters)
    return raters if isinstance(raters, int) and not isinstance(raters, bool) else None


def read_raters(raters: Raters) -> list[str]:
    if (count := count_of(raters)) is not None:
        _check_count(count)
        return [f"Rater {number}" for number in range(1, count + 1)]
    if isinstance(raters, str | os.PathLike):
        path = folder_path(raters or ".")
        is_file = os.path.isfile(path)  # noqa: PTH113 - Path's raises on a long list of names
        if is_file or not isinstance(raters, str) or _LIKE_A_FILE.fullmatch(raters):
            return _checked(_read_file(path), f"{path}, ")
        raters = _split(raters)
    if not isinstance(raters, list | tuple) or not all(isinstance(name, str) for name in raters):
        raise InputError("--raters takes a number, a list of names, or a file of names.")
    return _checked([(f"name {n}", name) for n, name in enumerate(raters, 1)], "--raters, ")


def _split(text: str) -> list[str]:
    """At semicolons if there are any, as in "Ng, A; Lee, B". A degree or initial is no rater."""
    if re.search(r"[;\n]", text):
        return [name for name in re.split(r"[;\n]", text) if name.strip()]
    names: list[str] = []
    for part in filter(str.strip, text.split(",")):
        if names and _belongs_to(names[-1], part.strip()):
            names[-1] += f",{part}"
        else:
            names.append(part)
    return names


def _belongs_to(name: str, part: str) -> bool:
    # No list holds every degree, but after a full name capitals are one.
    in_full = len(name.split()) > 1 and not name.isupper()
    degree = in_full and re.fullmatch(r"[A-Z]{2,6}(-[A-Z]{1,3})?", part)
    return bool(degree or not name_words(part) or re.fullmatch(r"(\w\.\s*)+", part))


def _read_file(path: Path) -> list[tuple[str, str]]:
    with suppress(NoHeaderError):
        return _in_table(path, read_table(path, _find_header))
    if path.suffix.lower() == ".xlsx":
        rows = read_table(path, lambda _: (0, ["name"])).rows
        lines = [(row.place, str(row.values["name"])) for row in rows]
        lines = [] if any(row.unnamed for row in rows) else lines
    elif "\n" in (text := read_text(path)).strip():
        lines = [(line.place, str(line.cells[0])) for line in text_lines(text)]
    else:
        lines = [("line 1", name) for name in _split(text.strip())]
    if not lines:
        raise InputError(f"{path} has several columns and no header. {_ONE_A_LINE}")
    heads = [n for n, (_, name) in enumerate(lines[:5], 1) if plain_name(name) in _HEADS]
    names = ((place, cells.tidy(name)) for place, name in lines[max(heads, default=0) :])
    return [(place, unmarked(n)) for place, n in names if n and n[0] != "#" and n[-1] != ":"]


def _in_table(path: Path, table: Table) -> list[tuple[str, str]]:
    names, problems = [], []
    for row in table.rows:
        values = {plain_name(column): value for column, value in row.values.items()}
        # A JSON list of strings comes as questions.
        columns = _name_columns(list(values)) or [c for c in values if c == "question"]
        try:
            if row.problem or not columns:
                raise RowError(row.problem or f"there is no name. {_ONE_A_LINE}")
            name = cells.tidy(" ".join(cells.as_text(values[c], "a name") for c in columns))
            if not name and not all(map(cells.is_blank, values.values())):
                raise RowError("the name is empty. Fill it in, or delete the row.")
            names += [(row.place, unmarked(name))] if name and name[0] != "#" else []
        except RowError as error:
            problems.append((row, str(error)))
    if problems:
        raise broken_rows(path, problems)
    return names


def _name_columns(plain: Sequence[str]) -> list[str]:
    halves = [name for half in _HALVES for name in half if name in plain]
    return halves if len(halves) == 2 else [name for name in _HEADS if name in plain][:1]


def _find_header(rows: Sequence[Sequence[str]]) -> tuple[int, Sequence[str]] | None:
    """One column is read as a list, as its names may hold commas."""
    for number, row in enumerate(rows):
        if sum(map(bool, row)) > 1 and _name_columns([plain_name(cell) for cell in row]):
            return number + 1, row
    return None


def _checked(placed: Sequence[tuple[str, str]], where: str) -> list[str]:
    _check_count(len(placed))
    names: dict[str, tuple[str, str]] = {}
    for place, typed in placed:
        try:
            name = checked_name(cells.tidy(typed))
        except InputError as error:
            raise InputError(f"{where}{place}: {error}") from error
        if earlier := names.get(name_key(name)):
            raise InputError(
                f"{where}{place}: {name} is also at {earlier[0]}. Give each rater once, under a "
                "name of their own."
            )
        names[name_key(name)] = place, name
    return [name for _, name in names.values()]


def _check_count(count: int) -> None:
    if not 0 < count <= MAX_RATERS:
        raise InputError(f"A study needs 1 to {MAX_RATERS:,} raters, and --raters gives {count:,}.")
