"""The files under SOURCE, sorted into tables, FHIR, and those that are neither."""

import os
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

from medschool.clinic.ehr.loading import text_files
from medschool.clinic.ehr.loading.parts import Format, TableFiles, group_files
from medschool.errors import InputError

_UNREAD = {
    ".xlsx": "Save each sheet as CSV",
    ".xls": "Save each sheet as CSV",
    ".zip": "Unpack it first",
    ".xml": "Export FHIR as JSON",
}


@dataclass
class Sources:
    tables: list[TableFiles] = field(default_factory=list)
    fhir: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_sources(source: Path, declared: Container[str]) -> Sources:
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    alone = not source.is_dir()
    sources, others = Sources(), []
    tables: dict[Path, Format] = {}
    for path in [source] if alone else _walk(source, set()):
        format_ = _format(path, alone=alone)
        if format_ == "fhir":
            sources.fhir.append(path)
        elif format_:
            tables[path] = format_
        else:
            others.append(path)
    if not tables and not sources.fhir:
        hints = sorted({_UNREAD.get(path.suffix.lower(), "") for path in others} - {""})
        raise InputError(
            f"{source} holds no CSV, TSV or Parquet table, FHIR bundle or FHIR NDJSON."
            + "".join(f" {hint}." for hint in hints)
        )
    if others:
        listed = ", ".join(str(path.relative_to(source)) for path in others)
        sources.notes.append(f"Not loaded, being neither CSV, Parquet nor FHIR: {listed}.")
    sources.tables = group_files(tables, source, declared)
    for table in sources.tables:
        if len(table.paths) > 1:
            first, *_, last = (path.relative_to(source) for path in table.paths)
            sources.notes.append(f"{table.name} is {len(table.paths):,} files, {first} to {last}.")
    return sources


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"Can't read {folder}: {error.strerror}.") from error
    for path in paths:
        if path.name.startswith((".", "~$", "__MACOSX", "_SUCCESS")):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _walk(path, seen)


def _format(path: Path, *, alone: bool) -> Format | Literal["fhir"] | None:
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110 - a broken link is named below
        raise InputError(f"{path} is a pipe or device. Save it as a file first.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    start = text_files.head(path, 4096)
    if start.startswith(b"PAR1"):
        return "parquet"
    if suffix in (".parquet", ".pq"):
        raise InputError(f"{path} is not a Parquet file. Copy or download it again.")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) and suffix not in (".csv", ".tsv"):
        return None
    if suffix in (".json", ".ndjson", ".jsonl") or re.match(rb'\W{0,9}\{\s*"', start):
        return "fhir" if any('"resourceType"' in line for line in text_files.lines(path)) else None
    if suffix in (".csv", ".tsv", ".tab", ".psv"):
        return "delimited"
    if suffix in (".txt", ".dat") and not alone:
        unquoted = re.sub(r'"[^"]*"', "_", "".join(islice(text_files.lines(path), 200)))
        first = list(filter(str.strip, unquoted.split("\n")))[:5]
        counts = ({line.count(separator) for line in first} for separator in ",\t;|")
        regular = len(first) > 1 and any(len(count) == 1 and count != {0} for count in counts)
        return "delimited" if regular else None
    return "delimited" if alone and suffix in ("", ".txt", ".dat") else None
