"""One patient's FHIR R4 bundle, read as a dated chart."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from medschool.data.library.blocks import Outline
from medschool.data.library.chart.bundle import Bundle, label
from medschool.data.library.chart.entries import Entry, dated_passages, read_entry
from medschool.data.library.chart.notes import attachments, narrative, read_attachment
from medschool.data.library.chart.results import result_passages
from medschool.data.library.chart.sections import IN_ERROR, LISTS, RESULTS, filed
from medschool.data.library.chart.values import concept, person
from medschool.data.library.cutting import cut
from medschool.data.library.document import Document, Passage, UnreadError

_NOT_ENTRIES = frozenset(
    [
        "Patient",
        "Practitioner",
        "PractitionerRole",
        "Organization",
        "Location",
        "Medication",
        "Binary",
        "Provenance",
        "Claim",
        "ClaimResponse",
        "ExplanationOfBenefit",
        "Coverage",
        "Account",
        "AuditEvent",
        "OperationOutcome",
        "SupplyDelivery",
    ]
)
_MALFORMED = (AttributeError, KeyError, IndexError, TypeError, ValueError)
_LONGEST_LIST = 3000
"""Half a list of medicines is a wrong answer, so such a list may outgrow other passages."""


def read_chart(text: str) -> Document:
    try:
        return _chart(Bundle(text))
    except _MALFORMED:
        raise UnreadError("It is not valid FHIR R4. Export it again as R4 JSON.") from None


def _chart(bundle: Bundle) -> Document:
    unread = ["The bundle has further pages. Export the whole record."] * bundle.partial
    entries = sorted(_entries(bundle, unread), key=lambda entry: entry.moment, reverse=True)
    happened = (e.date for e in entries if not e.has("planned", "booked", "entered in error"))
    last_date = max(happened, default="")
    sections: dict[str, list[tuple[Entry, str]]] = defaultdict(list, {name: [] for name in LISTS})
    for entry in entries:
        section, line = filed(entry, last_date)
        sections[section].append((entry, line))
    names = sorted(bundle.patient.get("name", ()), key=lambda name: name.get("use") != "official")
    name = person(names[0]) if names else "an unnamed patient"
    passages = [_patient(bundle, name, last_date)]
    caveat = _death(bundle) + " Parts of the record could not be read." * bool(unread)
    for section, lines in sections.items():
        if section in LISTS:
            passages += _whole_list(section, [line for _, line in lines], last_date, caveat)
        elif section == RESULTS:
            passages += result_passages(bundle, [entry for entry, _ in lines])
        else:
            passages += dated_passages(section, lines)
        if section != IN_ERROR:
            passages += _notes(bundle, [entry for entry, _ in lines], unread)
    identity = f"{bundle.patient.get('id')} {name} {bundle.patient.get('birthDate')}"
    patient = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
    return Document(f"Chart of {name}", tuple(passages), tuple(unread), patient)


def _entries(bundle: Bundle, unread: list[str]) -> Iterator[Entry]:
    for resource in bundle.resources:
        if resource["resourceType"] in _NOT_ENTRIES:
            continue
        if _is_modified(resource):
            unread.append(f"{label(resource)} has a modifier extension, which may reverse it.")
            continue
        # Before R4 these were how an entry said that something did not happen.
        if {"notGiven", "notDone", "wasNotTaken", "taken"} & resource.keys():
            raise UnreadError("It is in a FHIR version before R4. Export it again as R4 JSON.")
        try:
            yield read_entry(bundle, resource)
        except _MALFORMED:
            unread.append(f"{label(resource)} is not valid FHIR R4. Mend it, or export it again.")


def _is_modified(value: object) -> bool:
    if isinstance(value, dict):
        return bool(value.get("modifierExtension")) or any(map(_is_modified, value.values()))
    return isinstance(value, list) and any(map(_is_modified, value))


def _death(bundle: Bundle) -> str:
    if died := bundle.patient.get("deceasedDateTime"):
        return f" The patient died on {died[:10]}."
    return " The patient has died." if bundle.patient.get("deceasedBoolean") else ""


def _patient(bundle: Bundle, name: str, last_date: str) -> Passage:
    patient = bundle.patient
    born = patient.get("birthDate", "")
    if born and not re.fullmatch(r"\d{4}(-\d\d){0,2}", born):
        raise UnreadError("Its birthDate is not written as YYYY-MM-DD. Export it again as R4 JSON.")
    until = (patient.get("deceasedDateTime") or last_date)[:10]
    facts = {"Name": name, "Gender": patient.get("gender"), "Date of birth": born}
    if len(born) == len(until) == 10 and born <= until:
        facts[f"Age on {until}"] = (
            f"{int(until[:4]) - int(born[:4]) - (until[5:] < born[5:])} years"
        )
    facts["Language"] = concept([way.get("language") for way in patient.get("communication", ())])
    facts["Last entry in the chart"] = last_date
    text = " ".join(f"{key}: {value}." for key, value in facts.items() if value)
    return Passage(text + _death(bundle), "Patient", last_date)


def _whole_list(section: str, lines: Sequence[str], date: str, caveat: str) -> Iterator[Passage]:
    lead = f"As of {date}, the chart lists" if date else "The chart lists"
    if not lines:
        yield Passage(f"{lead} no {LISTS[section]}.{caveat}", section, date)
        return
    parts: list[list[str]] = [[]]
    for line in lines:
        if parts[-1] and sum(map(len, parts[-1])) + len(line) > _LONGEST_LIST:
            parts.append([])
        parts[-1].append(f"- {line}")
    for number, part in enumerate(parts, 1):
        which = f" (only part {number} of {len(parts)} of the list)" if parts[1:] else ""
        text = "\n".join([f"{caveat} {lead} these {LISTS[section]}{which}:".lstrip(), *part])
        yield Passage(text, section, date)


def _notes(bundle: Bundle, entries: Sequence[Entry], unread: list[str]) -> Iterator[Passage]:
    for entry in entries:
        outlines: list[Outline] = [narrative(entry.resource)] if "section" in entry.resource else []
        for attachment in attachments(entry.resource):
            try:
                outlines.append(read_attachment(bundle, attachment, entry.resource))
            except UnreadError as error:
                unread.append(f"The attachment of {label(entry.resource)}: {error}")
        trail = f"Notes > {replace(entry, details=()).line().rstrip('.')}"
        for outline in outlines:
            unread += [f"The attachment of {label(entry.resource)}: {p}" for p in outline.unread]
            for passage in cut(outline.blocks):
                heading = " > ".join(filter(None, [trail, passage.heading]))
                yield Passage(passage.text, heading, entry.date)
