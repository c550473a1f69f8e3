"""A description's TOML file. It is the user's: it is added to, and never rewritten."""

import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import tomlkit
from pydantic import BaseModel, ConfigDict, ValidationError
from tomlkit.exceptions import TOMLKitError

from medschool.clinic.ehr.knowledge.description import Knowledge, Note
from medschool.clinic.ehr.records import Column, Schema, Table
from medschool.data.tables import read_text
from medschool.errors import InputError, RefusedError
from medschool.runs.folder import write_whole

FORMAT_VERSION = 1
_HEAD = f"""\
# What a model is told of this database. Edit it freely: `medschool ehr describe` only adds to it.
#   about       what a table's rows are, or what a column holds
#   hidden      true leaves a table or column out of the description
#   joins       the columns that a column points to, as "table.column"
#   vocabulary  true if its values are terms, which a question's words may be matched to
#   typical     values that the model is shown: list none that is one patient's own
#   format      how times that are stored as text are written
format_version = {FORMAT_VERSION}

# What holds for the whole database, such as what counts as a readmission.
conventions = ""
"""
Subject = TypeVar("Subject")


class _Strict(BaseModel):
    # A misspelt "hidden" must not pass as nothing hidden.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class _Column(_Strict):
    about: str = ""
    hidden: bool = False
    joins: list[str] | str = []
    vocabulary: bool = False
    typical: list[str] = []
    format: str = ""


class _Table(_Strict):
    about: str = ""
    hidden: bool = False
    described_by: str = ""
    columns: dict[str, _Column] = {}


class _File(_Strict):
    format_version: int = FORMAT_VERSION
    conventions: str = ""
    tables: dict[str, _Table] = {}


def read_knowledge(path: Path, schema: Schema) -> Knowledge:
    """A table or column that the file lacks has no note."""
    stored = _parsed(path)
    tables = {table.name.lower(): table for table in schema.tables}
    columns = {str(column).lower(): column for column in schema.columns()}
    notes: dict[Table | Column, Note] = {}
    for name, entry in stored.tables.items():
        table = _found(name, tables, path)
        if table in notes:
            raise InputError(f"{path} describes {name} twice. Keep one.")
        notes[table] = Note(entry.about, entry.hidden, described_by=entry.described_by)
        for own, c in entry.columns.items():
            if (column := _found(f"{name}.{own}", columns, path)) in notes:
                raise InputError(f"{path} describes {column} twice. Keep one.")
            targets = [c.joins] if isinstance(c.joins, str) else c.joins
            joins = tuple(_found(target, columns, path) for target in targets)
            notes[column] = Note(c.about, c.hidden, joins, c.vocabulary, tuple(c.typical), c.format)
    return Knowledge(schema, notes, stored.conventions.strip())


def add_notes(path: Path, notes: Mapping[Table | Column, Note]) -> None:
    """Entries that the file lacks are added, and in the others only an empty `about` is filled."""
    # It is read again now, as it may have been edited while a model was writing.
    if path.exists():
        _parsed(path)
    before = read_text(path) if path.exists() else ""
    start = before if before.strip() else _HEAD
    wanted = tomllib.loads(start)
    _add(wanted, notes, lambda _: {}, dict)
    # tomlkit can't add to a table in braces, and after a dotted key it misplaces the next keys.
    with suppress(ValueError, TOMLKitError):
        document = tomlkit.parse(start)
        _add(document, notes, tomlkit.table, tomlkit.inline_table)
        if tomllib.loads(text := tomlkit.dumps(document)) == wanted:
            if text != before:
                write_whole(path.resolve(), [text])
            return
    raise InputError(
        f"Nothing can be added to {path} as it is laid out, so it is unchanged. "
        "Begin each table with a line of its own, [tables.NAME]."
    )


def _add(
    document: Any,
    notes: Mapping[Table | Column, Note],
    section: Callable[[bool], Any],
    line: Callable[[], Any],
) -> None:
    """`section` and `line` make an empty table. The first is told whether to omit its heading."""
    for subject, note in notes.items():
        keys = (
            [subject.name]
            if isinstance(subject, Table)
            else [subject.table, "columns", subject.name]
        )
        *parents, name = "tables", *keys
        within = document
        for parent in parents:
            within = _entry(within, parent, section(parent == "tables"))
        fresh = section(False) if isinstance(subject, Table) else line()
        fresh.update(_fields(note))
        entry = _entry(within, name, fresh)
        for key in ("about", "described_by"):
            if getattr(note, key) and not entry.get(key):
                entry[key] = getattr(note, key)


def _entry(within: Any, name: str, fresh: object) -> Any:
    if name not in within:
        name = next((key for key in within if key.lower() == name.lower()), name)
    if name not in within:
        within[name] = fresh
    return within[name]


def _fields(note: Note) -> dict[str, object]:
    rest = {
        "joins": [str(column) for column in note.joins],
        "vocabulary": note.vocabulary,
        "typical": list(note.typical),
        "format": note.format,
    }
    return {"about": note.about} | {key: value for key, value in rest.items() if value}


def _parsed(path: Path) -> _File:
    try:
        content = tomllib.loads(read_text(path))
        if isinstance(version := content.get("format_version"), int) and version > FORMAT_VERSION:
            raise RefusedError(f"A newer medschool wrote {path}. Upgrade to read it.")
        return _File.model_validate(content)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        what = "unknown key" if first["type"] == "extra_forbidden" else first["msg"].lower()
        raise InputError(
            f"{path} is not a database's description. {'.'.join(map(str, first['loc']))}: {what}."
        ) from None


def _found(name: str, known: Mapping[str, Subject], path: Path) -> Subject:
    if name.lower() not in known:
        close = get_close_matches(name.lower(), known, 3)
        hint = f" The nearest: {', '.join(close)}." if close else ""
        raise InputError(
            f"{path} names {name}, which the database lacks. Correct or delete it.{hint}"
        )
    return known[name.lower()]
