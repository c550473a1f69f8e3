"""The resources of a FHIR bundle, checked to be about one patient."""

import json
from collections.abc import Iterator
from typing import Any

from medschool.data.library.document import UnreadError

Resource = dict[str, Any]
_ONE_PATIENT = "Export one patient's record, with its Patient resource, as a bundle of its own."


class Bundle:
    def __init__(self, text: str) -> None:
        try:
            # A result of 7.10 is not 7.1, so numbers stay as they were written.
            root = json.loads(text, parse_float=str, object_hook=without_nulls)
        except json.JSONDecodeError as error:
            raise UnreadError(
                f"Its JSON is damaged at line {error.lineno}. Export it again, as one FHIR bundle."
            ) from None
        if not isinstance(root, dict) or root.get("resourceType") != "Bundle":
            raise UnreadError("It is JSON, but not a FHIR bundle. Save it as Markdown or text.")
        self.partial = any(link.get("relation") == "next" for link in root.get("link") or ())
        self._named: dict[str, Resource] = {}
        self.resources: list[Resource] = []
        for url, resource in entries_of(root):
            self._add(url, resource)
        patients = [found for found in self.resources if found["resourceType"] == "Patient"]
        if len(patients) > 1:
            raise UnreadError(f"It holds {len(patients):,} patients. {_ONE_PATIENT}")
        if not patients:
            raise UnreadError(f"It has no Patient resource. {_ONE_PATIENT}")
        (self.patient,) = patients
        for resource in self.resources:
            if self._is_another_patients(resource):
                raise UnreadError(f"Its {label(resource)} is about someone else. {_ONE_PATIENT}")

    def _add(self, url: str, resource: Resource) -> None:
        """A bundle may repeat a resource, or hold its earlier versions."""
        name = f"{resource['resourceType']}/{resource['id']}" if resource.get("id") else url
        if (kept := self._named.get(name)) is None:
            kept = resource
            self.resources.append(kept)
        elif _version(resource) > _version(kept):
            kept.clear()
            kept.update(resource)
        identifiers = resource.get("identifier")
        searches = [
            f"{resource['resourceType']}?identifier={one.get('system')}|{one.get('value')}"
            for one in (identifiers if isinstance(identifiers, list) else ())
        ]
        self._named |= dict.fromkeys(filter(None, [name, url, *searches]), kept)

    def resolve(self, reference: Resource, within: Resource) -> Resource | None:
        target = reference.get("reference") or ""
        if target.startswith("#"):
            return next((r for r in within.get("contained", ()) if r.get("id") == target[1:]), None)
        relative = "/".join(target.partition("/_history/")[0].split("/")[-2:])
        return self._named.get(target) or self._named.get(relative)

    def _is_another_patients(self, resource: Resource) -> bool:
        subject = resource.get("subject") or resource.get("patient")
        if not isinstance(subject, dict) or not subject.get("reference"):
            return False
        if (found := self.resolve(subject, resource)) is not None:
            return found is not self.patient
        return bool(subject["reference"] != f"urn:uuid:{self.patient.get('id')}")


def label(resource: Resource) -> str:
    return f"{resource['resourceType']} {resource.get('id', '')}".strip()


def entries_of(bundle: Resource) -> Iterator[tuple[str, Resource]]:
    for entry in bundle.get("entry") or ():
        resource = entry.get("resource")
        if resource and resource["resourceType"] == "Bundle":
            yield from entries_of(resource)
        elif resource:
            yield entry.get("fullUrl", ""), resource


def _version(resource: Resource) -> tuple[str, str]:
    meta = resource.get("meta", {})
    return meta.get("lastUpdated", ""), str(meta.get("versionId", "")).zfill(20)


def without_nulls(fields: dict[str, object]) -> dict[str, object]:
    """FHIR forbids them, but exporters write one for a field that they have no value for."""
    return {name: value for name, value in fields.items() if value is not None}
