"""The kinds of column that a FHIR table has, and how each is read from a resource."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from medschool.clinic.ehr.loading.fhir.resources import as_json
from medschool.data.library.chart.bundle import Resource
from medschool.data.library.chart.values import codes, concept, person

# The earlier a system stands here, the sooner its code is taken for the `code` column.
_SYSTEMS = {
    "loinc.org": "LOINC",
    "rxnorm": "RxNorm",
    "sid/cvx": "CVX",
    "snomed.info": "SNOMED CT",
    "icd-10-cm": "ICD-10-CM",
    "icd-10-pcs": "ICD-10-PCS",
    "icd-9-cm": "ICD-9-CM",
    "sid/icd-10": "ICD-10",
    "go/cpt": "CPT",
    "sid/ndc": "NDC",
}
_CLASSES = {
    "AMB": "ambulatory",
    "EMER": "emergency",
    "IMP": "inpatient",
    "ACUTE": "inpatient acute",
    "NONAC": "inpatient non-acute",
    "OBSENC": "observation",
    "PRENC": "pre-admission",
    "SS": "short stay",
    "HH": "home health",
    "FLD": "field",
    "VR": "virtual",
}
_LITERAL_REFERENCE = re.compile(r"(?:https?://[^?]*/)?([A-Z]\w+/[^/?]+)(?:/_history/[^/]+)?")


@dataclass(frozen=True)
class Field:
    read: Callable[[Resource], Any]
    type: str = "VARCHAR"
    target: str = ""
    """The type of resource that it refers to. Then `read` gives the references to choose from."""


def every(value: Any, *paths: str) -> Iterator[Any]:
    """All that lies at the dotted paths, through any lists."""
    for path in paths:
        found = [value]
        for key in path.split("."):
            inner = [one[key] for one in found if key in one]
            found = [x for one in inner for x in (one if isinstance(one, list) else [one])]
        yield from (one for one in found if one is not None)


def first(value: Any, *paths: str) -> Any:
    return next(every(value, *paths), None)


def plain(*paths: str, type_: str = "VARCHAR") -> Field:
    return Field(lambda resource: first(resource, *paths), type_)


def number(*paths: str) -> Field:
    return plain(*paths, type_="DOUBLE")


def time(*paths: str) -> Field:
    return plain(*paths, type_="TIMESTAMP")


def named(*paths: str) -> Field:
    return Field(lambda resource: "; ".join(dict.fromkeys(map(concept, every(resource, *paths)))))


def state(path: str) -> Field:
    """FHIR's own codes, such as `active` and `vital-signs`, are words already."""

    def read(resource: Resource) -> str:
        return "; ".join(dict.fromkeys(codes(one)[0] for one in every(resource, path)))

    return Field(read)


def reference(target: str, *paths: str) -> Field:
    return Field(lambda resource: list(every(resource, *paths)), target=target)


def pointed_to(references: list[Resource], target: str, neighbours: dict[str, str]) -> str | None:
    """The first that may be a `target`: as `Type/id`, or as the URN or search to look up later."""
    for one in references:
        text, kind = one.get("reference", ""), one.get("type", target)
        if text in neighbours and text:
            text = neighbours[text]
        elif literal := _LITERAL_REFERENCE.fullmatch(text):
            text = literal[1]
        elif "?" in text:
            text = unquote(text)
        elif not text and "identifier" in one:
            text = searches(kind, one["identifier"])[0]
        elif text and not re.search("[#:/]", text):
            text = f"{kind}/{text}"
        if text.startswith((f"{target}/", f"{target}?", "urn:")):
            return str(text)
    return None


def searches(kind: str, identifier: Resource) -> list[str]:
    """The conditional references that find a resource by this identifier."""
    value = identifier.get("value")
    systems = [f"{identifier['system']}|"] if "system" in identifier else []
    return [f"{kind}?identifier={system}{value}" for system in [*systems, ""]]


def coded(find: Callable[[Resource], Any] | str) -> dict[str, Field]:
    """What a row is of."""

    def value(resource: Resource) -> Resource:
        return (first(resource, find) if isinstance(find, str) else find(resource)) or {}

    def codings(resource: Resource) -> list[tuple[int, str, str]]:
        found = (one for one in value(resource).get("coding", ()) if "code" in one)
        ranked = [(*_system(one.get("system", "")), one["code"]) for one in found]
        return sorted(ranked, key=lambda coding: coding[0]) or [(0, "", "")]

    return {
        "description": Field(lambda resource: concept(value(resource))),
        "code": Field(lambda resource: codings(resource)[0][2]),
        "code_system": Field(lambda resource: codings(resource)[0][1]),
        "other_codes": Field(lambda r: "; ".join(f"{s} {code}" for _, s, code in codings(r)[1:])),
    }


def _system(url: str) -> tuple[int, str]:
    known = ((rank, name) for rank, (part, name) in enumerate(_SYSTEMS.items()) if part in url)
    return next(known, (len(_SYSTEMS), url))


def drug(resource: Resource) -> Any:
    """One that is a resource of its own is filled in once all files are read."""
    given = resource.get("medicationReference", {})
    within = (
        r for r in resource.get("contained", ()) if f"#{r.get('id')}" == given.get("reference")
    )
    shown = {"text": given["display"]} if "display" in given else None
    return (
        resource.get("medicationCodeableConcept")
        or first(next(within, None) or {}, "code")
        or shown
    )


def worded_result(resource: Resource) -> str:
    """An observation's value, where that is no plain number."""
    for key, value in resource.items():
        if key == "valueQuantity":
            return f"{value['comparator']}{value.get('value')}" if "comparator" in value else ""
        if key == "valueCodeableConcept":
            return concept(value)
        if key.startswith("value") and key != "valueInteger":
            return value if isinstance(value, str) else as_json(value)
    return ""


def normal_limit(end: str) -> Field:
    """A range may also be a therapeutic one, or one of several for different people."""

    def read(resource: Resource) -> Any:
        ranges = every(resource, "referenceRange")
        normal = [one for one in ranges if "type" not in one or "normal" in codes(one["type"])]
        return first(normal[0], f"{end}.value") if len(normal) == 1 else None

    return Field(read, "DOUBLE")


def encounter_class(resource: Resource) -> Any:
    code = first(resource, "class.code")
    return _CLASSES.get(code) or first(resource, "class.display") or code


def _current(resource: Resource, key: str) -> Resource:
    """The name or address in use."""

    def rank(one: Resource) -> tuple[bool, bool]:
        past = one.get("use") in ("old", "maiden") or "end" in one.get("period", ())
        return past, one.get("use") not in ("official", "home")

    return min(resource.get(key, ()), key=rank, default={})


def full_name(resource: Resource) -> str:
    return person({k: v for k, v in _current(resource, "name").items() if k != "prefix"})


def part(key: str, path: str) -> Field:
    return Field(lambda resource: " ".join(map(str, every(_current(resource, key), path))))


def extension(ending: str) -> Field:
    def read(resource: Resource) -> Any:
        found = [one for one in every(resource, "extension") if one["url"].endswith(ending)]
        paths = ("all.extension.valueString", "all.extension.valueCoding.display")
        return first({"all": found}, *paths)

    return Field(read)


def record_number(resource: Resource) -> Any:
    found = (one for one in every(resource, "identifier") if "MR" in codes(one.get("type")))
    return first(next(found, None) or {}, "value")
