"""The files under SOURCE, sorted into tables, FHIR, and those that are neither."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

from medschool.clinic.ehr.loading import text_files
from medschool.errors import InputError

Format = Literal["delimited", "parquet", "fhir"]
_ENDINGS = re.compile(r"(\.(snappy|zstd|gz|csv|tsv|tab|psv|txt|dat|parquet|pq))+$", re.IGNORECASE)
_PART = re.compile(r"(part|data|chunk)[-_.]?\d.*|[\d_-]+|[0-9a-f]{32}-\d+", re.IGNORECASE)
_UNREAD = {
    ".xlsx": "Save each sheet as CSV",
    ".xls": "Save each sheet as CSV",
    ".zip": "Unpack it first",
    ".xml": "Export FHIR as JSON",
}


@dataclass(frozen=True)
class TableFiles:
    name: str
    format: Format
    paths: list[Path]
    """Several if the table comes in parts."""


@dataclass
class Sources:
    tables: list[TableFiles] = field(default_factory=list)
    fhir: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_sources(source: Path) -> Sources:
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    alone = not source.is_dir()
    sources, others = Sources(), []
    groups: dict[tuple[Path, Format], list[Path]] = defaultdict(list)
    for path in [source] if alone else _walk(source, set()):
        format_ = _format(path, alone=alone)
        if format_ == "fhir":
            sources.fhir.append(path)
        elif format_:
            groups[path if alone else _table_of(path, source), format_].append(path)
        else:
            others.append(path)
    if not groups and not sources.fhir:
        hints = sorted({_UNREAD.get(path.suffix.lower(), "") for path in others} - {""})
        raise InputError(
            f"{source} holds no CSV, TSV or Parquet table, FHIR bundle or FHIR NDJSON."
            + "".join(f" {hint}." for hint in hints)
        )
    if others:
        listed = ", ".join(str(path.relative_to(source)) for path in others)
        sources.notes.append(f"Not loaded, being neither CSV, Parquet nor FHIR: {listed}.")
    sources.tables = _named(groups, source)
    return sources


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"Can't read {folder}: {error.strerror}.") from error
    for path in paths:
        if path.name.startswith((".", "~$", "__MACOSX")):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _walk(path, seen)


def _format(path: Path, *, alone: bool) -> Format | None:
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
        first = list(islice(filter(str.strip, text_files.lines(path)), 5))
        counts = ({line.count(separator) for line in first} for separator in ",\t;|")
        regular = len(first) > 1 and any(len(count) == 1 and count != {0} for count in counts)
        return "delimited" if regular else None
    return "delimited" if alone and suffix in ("", ".txt", ".dat") else None


def _table_of(path: Path, source: Path) -> Path:
    """The file itself, or the folder that it is a part in: `labs/year=2020/part-0.parquet`."""
    folder = path.parent
    while folder != source and "=" in folder.name:
        folder = folder.parent
    return folder if folder != path.parent or _PART.fullmatch(_stem(path)) else path


def _stem(path: Path) -> str:
    return _ENDINGS.sub("", path.absolute().name)


def _named(groups: dict[tuple[Path, Format], list[Path]], source: Path) -> list[TableFiles]:
    def plain(text: str) -> str:
        name = re.sub(r"\W+", "_", text).strip("_").lower() or "data"
        return f"t_{name}" if name.startswith("sqlite_") else name

    uses = Counter(plain(_stem(place)) for place, _ in groups)
    tables: dict[str, TableFiles] = {}
    for (place, format_), paths in groups.items():
        name = plain(_stem(place))
        if uses[name] > 1:
            name = plain("_".join([*place.relative_to(source).parts[:-1], name]))
        if name in tables:
            raise InputError(
                f"{tables[name].paths[0]} and {paths[0]} would both be the table {name}. "
                "Remove or rename one."
            )
        tables[name] = TableFiles(name, format_, paths)
    return list(tables.values())
