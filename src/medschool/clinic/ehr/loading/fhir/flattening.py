"""One pass over the FHIR files, which leaves their rows in DuckDB as text."""

import csv
import re
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from medschool.clinic.ehr.loading.delimited import LONGEST_LINE, Delimited
from medschool.clinic.ehr.loading.fhir.fields import Field, every, first, pointed_to, searches
from medschool.clinic.ehr.loading.fhir.layouts import LAYOUTS, PATIENT, is_void
from medschool.clinic.ehr.loading.fhir.resources import (
    MALFORMED,
    Entry,
    as_json,
    malformed,
    read_entries,
)
from medschool.clinic.ehr.loading.work import Work, quoted
from medschool.data.library.chart.bundle import Resource
from medschool.errors import InputError

RESOURCES, ALIASES = "resources", "aliases"
_TYPE = re.compile("[A-Z][a-z][A-Za-z]+")
_OTHER_RELEASES = {
    "Condition": {"assertedDate", "dateRecorded", "context"},
    "Encounter": {"actualPeriod", "admission"},
    "MedicationAdministration": {"medication", "notGiven"},
    "MedicationRequest": {"medication", "context"},
    "MedicationStatement": {"medication", "taken"},
    "Immunization": {"notGiven", "wasNotGiven"},
    "Procedure": {"occurrenceDateTime", "occurrencePeriod", "notDone", "notPerformed"},
}
"""Fields of STU3, DSTU2 and R5. Passed over, they would leave gaps, or count what was not done."""
_HEADERS = {
    RESOURCES: ["type", "id", "patient", "born", "updated", "version", "void", "place", "json"],
    ALIASES: ["alias", "target"],
} | {name: ["id", *layout.columns] for name, layout in LAYOUTS.items()}


def flatten(work: Work, paths: list[Path]) -> set[str]:
    """Fills the schema `raw`, where a row's `serial` is its resource's. Returns the tables used."""
    files = {name: work.folder / f"{name}.rows" for name in _HEADERS}
    used, serial, remarks = set(), 0, set[str]()
    with ExitStack() as stack, work.reporter.counting("FHIR files", 0, len(paths)) as advance:
        writers = {}
        for name, file in files.items():
            opened = stack.enter_context(file.open("w", -1, "utf-8", "replace", ""))
            writers[name] = csv.writer(opened, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writers[name].writerow(["serial", *_HEADERS[name]])
        for path in paths:
            for entry in read_entries(path, remarks):
                serial += 1
                try:
                    for name, cells in _rows(entry):
                        used.add(name)
                        writers[name].writerow([serial, *cells])
                except MALFORMED:
                    raise malformed(entry.place) from None
            advance()
    work.notes.extend(sorted(remarks))
    work.db.execute("CREATE SCHEMA raw")
    for name in used | {RESOURCES, ALIASES}:
        header = ["serial", *_HEADERS[name]]
        named = ", ".join(f"c{i} AS {quoted(column)}" for i, column in enumerate(header) if i)
        scan = Delimited(files[name], ",", header, 1, plain=False).scan()
        work.db.execute(
            f"CREATE VIEW raw.{name} AS SELECT c0::BIGINT AS serial, {named} FROM {scan}"
        )
    return used


def _rows(entry: Entry) -> Iterator[tuple[str, list[Any]]]:
    resource, text = entry.resource, as_json(entry.resource)
    kind, id_ = resource["resourceType"], resource["id"]
    if not _TYPE.fullmatch(kind):
        raise malformed(entry.place, "its resourceType")
    if other := _OTHER_RELEASES.get(kind, set()) & resource.keys():
        raise malformed(entry.place, f"{kind}.{min(other)} belongs to another release, and")
    if len(text) > LONGEST_LINE // 4:
        raise InputError(
            f"{entry.place}: the resource has over {LONGEST_LINE // 4:,} characters. "
            "Export it without its attachments."
        )
    key, is_patient = f"{kind}/{id_}", kind == "Patient"
    yield RESOURCES, [
        kind,
        id_,
        key if is_patient else _cell(PATIENT, resource, entry),
        is_patient and as_json([resource.get("birthDate"), first(resource, "name.family")]),
        first(resource, "meta.lastUpdated"),
        first(resource, "meta.versionId"),
        is_void(resource),
        entry.place,
        text,
    ]  # fmt: skip
    aliases = [alias for one in every(resource, "identifier") for alias in searches(kind, one)]
    for alias in aliases + [entry.url] * entry.url.startswith("urn:"):
        yield ALIASES, [alias, key]
    for name, layout in LAYOUTS.items():
        if layout.resource != kind:
            continue
        rows = {id_: resource}
        if layout.each:
            items = enumerate(every(resource, layout.each), 1)
            rows = {f"{id_}#{number}": item | {"parent": resource} for number, item in items}
        for row_id, row in rows.items():
            cells = [row_id]
            for column, field in layout.columns.items():
                try:
                    cells.append(_cell(field, row, entry))
                except MALFORMED:
                    raise malformed(entry.place, f"what it gives for {name}.{column}") from None
            yield name, cells


def _cell(field: Field, row: Resource, entry: Entry) -> Any:
    """Raises one of `MALFORMED` for a value that its column can't hold."""
    value = field.read(row)
    if field.target:
        return pointed_to(value, field.target, entry.neighbours)
    if value is None or value == "":
        return None
    if field.type == "DOUBLE":
        if isinstance(value, bool) or not Decimal(value).is_finite():
            raise ValueError
        return Decimal(value)
    if field.type in ("DATE", "TIMESTAMP"):
        # A year, or a year and month, is a date too. DuckDB reads what Python writes.
        whole = datetime.fromisoformat(value + "-01-01"[len(value) - 4 :])
        return whole.isoformat() if len(value) > len("2024-01-31") else value
    if isinstance(value, dict | list) or (field.type == "BOOLEAN") != isinstance(value, bool):
        raise TypeError
    return value
