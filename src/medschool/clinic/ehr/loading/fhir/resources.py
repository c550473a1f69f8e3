"""The resources in a file: a bundle, one resource, a list, or one of those on each line."""

import json
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from medschool.clinic.ehr.loading import text_files
from medschool.data.library.chart.bundle import Resource, entries_of, without_nulls
from medschool.errors import InputError

MALFORMED = (AttributeError, LookupError, ArithmeticError, TypeError, ValueError, RecursionError)
# Python writes a gap as NaN, which DuckDB takes to be above every number.
_DECODER = json.JSONDecoder(
    parse_float=Decimal,
    parse_constant=lambda word: None if word == "NaN" else word,
    object_hook=without_nulls,
)
_MARKED_NUMBER = re.compile(r'"\\u0000([-+.\dE]+)"')


@dataclass(frozen=True)
class Entry:
    resource: Resource
    url: str
    place: str
    """For messages."""
    neighbours: dict[str, str]
    """From each URL in its bundle to `Type/id`."""


def read_entries(path: Path, remarks: set[str]) -> Iterator[Entry]:
    found, stray = False, ""
    for place, value in _values(path):
        if not isinstance(value, dict) or "resourceType" not in value:
            stray = stray or place
            continue
        found = True
        try:
            yield from _entries(value, place, remarks)
        except MALFORMED:
            raise malformed(place) from None
    if stray and found:
        raise InputError(f"{stray}: this has no resourceType, so it is not FHIR. Remove it.")
    if stray:
        remarks.add(f"Not loaded, being JSON but not FHIR: {path}.")


def malformed(place: str, what: str = "this") -> InputError:
    return InputError(f"{place}: {what} is not valid FHIR R4. Export it again as R4 JSON.")


def as_json(value: object) -> str:
    """A result of 7.10 is not 7.1, so numbers keep their digits. No FHIR string has a NUL."""
    text = json.dumps(
        value, ensure_ascii=False, separators=(",", ":"), default=lambda number: f"\0{number}"
    )
    return _MARKED_NUMBER.sub(r"\1", text)


def _entries(root: Resource, place: str, remarks: set[str]) -> Iterator[Entry]:
    if root["resourceType"] != "Bundle":
        root.setdefault("id", _made_up_id(place))
        yield Entry(root, "", place, {})
        return
    if any(link.get("relation") == "next" for link in root.get("link", ())):
        remarks.add("Some bundles are pages of a search. Check that every page was saved.")
    if any("resource" not in entry for entry in root.get("entry", ())):
        remarks.add("Bundle entries with no resource, such as deletions, were not applied.")
    neighbours: dict[str, str] = {}
    entries = []
    for number, (url, resource) in enumerate(entries_of(root), 1):
        entries.append(Entry(resource, url, f"{place}, entry {number:,}", neighbours))
        resource.setdefault("id", re.split("[:/]", url)[-1] or _made_up_id(entries[-1].place))
        neighbours[url] = f"{resource['resourceType']}/{resource['id']}"
    yield from entries


def _made_up_id(place: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, place))


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    lines = enumerate(text_files.lines(path), 1)
    first = True
    for number, line in lines:
        if not line.strip():
            continue
        place = f"{path}, line {number:,}"
        try:
            value = _DECODER.decode(line)
        except (ValueError, RecursionError):
            if not first:
                raise _damaged(path, number) from None
            place, value = str(path), _whole(path, line + "".join(x for _, x in lines), number)
        first = False
        if isinstance(value, list):
            yield from ((f"{place}, item {n:,}", item) for n, item in enumerate(value, 1))
        else:
            yield place, value


def _whole(path: Path, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise _damaged(path, first_line + getattr(error, "lineno", 1) - 1) from None


def _damaged(path: Path, line: int) -> InputError:
    return InputError(f"{path}, line {line:,}: the JSON is damaged or cut short. Export it again.")
