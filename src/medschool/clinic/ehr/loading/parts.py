"""Which files make up one table, and what each table is called."""

import re
from collections import Counter, defaultdict
from collections.abc import Container
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import duckdb

from medschool.clinic.ehr.loading.delimited import file_literal, read_layout
from medschool.clinic.ehr.loading.work import connect
from medschool.errors import InputError

Format = Literal["delimited", "parquet"]
SOURCE_FILE = "source_file"
_ENDINGS = re.compile(r"(\.(snappy|zstd|gz|csv|tsv|tab|psv|txt|dat|parquet|pq))+$", re.IGNORECASE)
_PART = r"(?:part|chunk|shard)[-_. ]?\d+(?:[-_.].*)?|\d+[-_]of[-_]\d+"
_NAMELESS = re.compile(rf"{_PART}|data_\d+|[0-9a-f]{{32}}-\d+", re.IGNORECASE)
_NAMED = re.compile(rf"(.+?)[-_. ]+(?:{_PART})", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)(?:(?:^|[-_. ]+)\d|\d{3})[\d_-]*")
_FIRST_SHARD = re.compile(r"(.*[-_.])?0+")


@dataclass(frozen=True)
class TableFiles:
    name: str
    format: Format
    paths: list[Path]
    """Several if the table comes in parts."""
    partitions: list[dict[str, str]]
    """For each, the values that its folders give, as in `year=2020/`."""
    numbered: bool
    """Their numbers may be years, sites or patients, so rows keep their file's name."""


def group_files(
    files: dict[Path, Format], source: Path, declared: Container[str]
) -> list[TableFiles]:
    """A file that is named after a `declared` table is no part of another."""
    groups: dict[tuple[Path, Format, bool], list[Path]] = defaultdict(list)
    for path, format_ in files.items():
        whole = path == source or _plain(_stem(path)) in declared
        place, numbered = (path, False) if whole else _table_of(path, source)
        groups[place, format_, numbered].append(path)
    stems = {path.parent / _stem(path) for path in files}
    for (place, format_, numbered), paths in list(groups.items()):
        if not numbered:
            continue
        alone = len(paths) == 1 and not _FIRST_SHARD.fullmatch(_stem(paths[0]))
        if alone or place in stems or len({_header(path, format_) for path in paths}) > 1:
            del groups[place, format_, numbered]
            groups |= {(path, format_, False): [path] for path in paths}
    uses = Counter(_plain(_stem(place)) for place, *_ in groups)
    tables: dict[str, TableFiles] = {}
    for (place, format_, numbered), paths in groups.items():
        name = _plain(_stem(place))
        if uses[name] > 1:
            name = _plain("_".join([*place.relative_to(source).parts[:-1], name]))
        if name in tables:
            raise InputError(
                f"{tables[name].paths[0]} and {paths[0]} would both be the table {name}. "
                "Remove or rename one."
            )
        partitions = [_partitions(path, source) for path in paths]
        # Programs count their shards from 0.
        numbered = numbered and not _FIRST_SHARD.fullmatch(_stem(paths[0]))
        tables[name] = TableFiles(name, format_, paths, partitions, numbered)
    return list(tables.values())


def _table_of(path: Path, source: Path) -> tuple[Path, bool]:
    """A path that is named after the file's table, and whether only a number suggests so."""
    folder, stem = path.parent, _stem(path)
    while folder != source and "=" in folder.name:
        folder = folder.parent
    if folder != path.parent or _NAMELESS.fullmatch(stem):
        return folder, False
    if part := _NAMED.fullmatch(stem):
        return folder / part[1], False
    if numbered := _NUMBERED.fullmatch(stem):
        return folder / numbered[1], True
    return path, False


def _partitions(path: Path, source: Path) -> dict[str, str]:
    pairs = (name.partition("=") for name in path.relative_to(source).parts[:-1])
    null = "__HIVE_DEFAULT_PARTITION__"
    return {key: unquote(value).replace(null, "") for key, equals, value in pairs if equals}


def _header(path: Path, format_: Format) -> tuple[str, ...]:
    if format_ == "delimited":
        return tuple(read_layout(path).header)
    # Damage is reported when the file is read.
    with closing(connect(":memory:")) as db, suppress(duckdb.Error):
        return tuple(db.sql(f"FROM read_parquet({file_literal(path)})").columns)
    return ()


def _stem(path: Path) -> str:
    return _ENDINGS.sub("", (path.resolve() if path.name in ("", "..") else path).name)


def _plain(text: str) -> str:
    name = re.sub(r"\W+", "_", text).strip("_").lower() or "data"
    return f"t_{name}" if name.startswith("sqlite_") else name
