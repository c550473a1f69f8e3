"""FHIR's values in words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from medschool.data.library.blocks import plain
from medschool.data.library.chart.bundle import Bundle, Resource

_NAMED_BY = [
    "medicationCodeableConcept",
    "medicationReference",
    "vaccineCode",
    "code",
    "relationship",
    "name",
    "type",
    "title",
    "description",
    "procedureCode",
    "category",
    "deviceName",
]
_UNSAID = frozenset(
    [
        "resourceType",
        "id",
        "meta",
        "implicitRules",
        "language",
        "extension",
        "contained",
        "identifier",
        "subject",
        "patient",
        "encounter",
        "context",
        "sequence",
        "uid",
        "number",
        "instance",
        "numberOfSeries",
        "numberOfInstances",
        "primarySource",
        "presentedForm",
        "content",
        "telecom",
        "address",
        "photo",
        "udiCarrier",
        "serialNumber",
        "distinctIdentifier",
        "lotNumber",
        "participant",
        "custodian",
        "insurance",
        "system",
    ]
)
_LABELS = {"dosageInstruction": "dose", "reasonCode": "for", "reasonReference": "for"}
_TYPED = re.compile(
    r"(?<=[a-z])(CodeableConcept|DateTime|Quantity|String|Boolean|Reference|Integer|PositiveInt)$"
)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d).*")
_PERIODS = {"s": "second", "min": "minute", "h": "hour", "d": "day", "wk": "week", "mo": "month"}
_FLAGS = {"H": "high", "L": "low", "HH": "critically high", "LL": "critically low", "N": "normal"}
_VISITS = {"AMB": "outpatient", "EMER": "emergency", "IMP": "inpatient admission"}
_SYSTEMS = {"loinc": "LOINC", "snomed": "SNOMED CT", "rxnorm": "RxNorm", "icd": "ICD", "cvx": "CVX"}


def concept(value: Any) -> str:
    """A code's name. Where the file gives none, the code is shown and no name is guessed."""
    if isinstance(value, list):
        return ", ".join(filter(None, map(concept, value)))
    if not isinstance(value, dict):
        return plain(str(value or ""))
    codings = value.get("coding") or [value]
    if name := value.get("text") or next((c["display"] for c in codings if c.get("display")), ""):
        return plain(name)
    system, code = codings[0].get("system", "").lower(), codings[0].get("code", "")
    if system.endswith(("interpretation", "actcode")):
        return str((_FLAGS | _VISITS).get(code, code))
    return next((f"{n} code {code}" for key, n in _SYSTEMS.items() if key in system), str(code))


def codes(value: Any) -> list[str]:
    if isinstance(value, dict):
        found = [coding["code"] for coding in value.get("coding", ()) if coding.get("code")]
        return found or [concept(value).lower()]
    return [value] if isinstance(value, str) else []


def person(name: Resource) -> str:
    parts = [*name.get("prefix", ()), *name.get("given", ()), name.get("family", "")]
    return plain(name.get("text") or " ".join(parts))


@dataclass(frozen=True)
class Wording:
    """Says the fields of one resource. A field that it doesn't know is said too, by its name."""

    bundle: Bundle
    resource: Resource

    def name(self) -> tuple[str, str]:
        """What the resource is of, and the field which says that."""
        for key in _NAMED_BY:
            value = self.resource.get(key)
            if not value or (key == "type" and value in ("allergy", "intolerance")):
                continue
            first = value[0] if isinstance(value, list) else value
            if isinstance(first, dict) and {"family", "given"} & first.keys():
                return person(first), key
            return self.say(value), key
        return words(self.resource["resourceType"]).capitalize(), ""

    def fields(self, value: Resource, but: frozenset[str] = frozenset()) -> Iterator[str]:
        for key, inner in value.items():
            if key in _UNSAID or key in but or key.startswith("_"):
                continue
            if key == "asNeededBoolean":
                yield from ["as needed"] if inner else []
            elif said := self.say(inner):
                bare = key in ("text", "timing", "repeat", "doseAndRate", "detail", "doseQuantity")
                yield said if bare else f"{_LABELS.get(key) or words(key)}: {said}"

    def say(self, value: Any) -> str:
        if isinstance(value, list):
            said = list(dict.fromkeys(filter(None, map(self.say, value))))
            return ("; " if any("," in part for part in said) else ", ").join(said)
        if isinstance(value, bool):
            return "yes" if value else "no"
        if not isinstance(value, dict):
            return "" if value is None else _TIME.sub(r"\1", plain(str(value)))
        keys = value.keys() - {"id", "extension"}
        if "reference" in keys and isinstance(value["reference"], str):
            return self._reference(value)
        if "value" in keys:
            return _quantity(value)
        if "coding" in keys or keys <= {"system", "code", "display", "version"}:
            return (
                concept(value)
                if isinstance(value.get("code", ""), str)
                else self.say(value["code"])
            )
        if keys <= {"start", "end"}:
            return self._between(value, ("start", "from"), ("end", "until"))
        if keys <= {"low", "high"}:
            return self._between(value, ("low", "at least"), ("high", "at most"))
        if keys == {"numerator", "denominator"}:
            return f"{self.say(value['numerator'])} per {self.say(value['denominator'])}"
        if {"period", "periodUnit"} <= keys:
            rest = frozenset({"frequency", "frequencyMax", "period", "periodMax", "periodUnit"})
            return ", ".join([_frequency(value), *self.fields(value, rest)])
        if "code" in keys and any(key.startswith(("value", "dataAbsent")) for key in keys):
            return f"{concept(value['code'])} {self.result(value)}"
        calculated = frozenset(
            {"type"} if any(k.startswith(("dose", "rate")) for k in keys) else ()
        )
        return ", ".join(self.fields(value, calculated))

    def result(self, value: Resource) -> str:
        """An observation's value, or its component's."""
        said = [self.say(inner) for key, inner in value.items() if key.startswith("value")]
        said += filter(None, [self.say(value.get("component"))])
        if not said:
            said = [f"no result {concept(value.get('dataAbsentReason'))}".strip()]
        flag = concept(value.get("interpretation"))
        return ", ".join(said) + (f" ({flag})" if flag else "")

    def _between(self, value: Resource, *ends: tuple[str, str]) -> str:
        said = {word: self.say(value[key]) for key, word in ends if value.get(key)}
        if len(said) == 2:
            return " to ".join(dict.fromkeys(said.values()))
        return "".join(f"{word} {end}" for word, end in said.items())

    def _reference(self, reference: Resource) -> str:
        target = self.bundle.resolve(reference, self.resource)
        if target is None:
            return plain(reference.get("display") or "an entry that is not in this file")
        if target is self.bundle.patient:
            return "the patient"
        # A reference is followed one step, so none can go round in a circle.
        direct = {key: value for key, value in target.items() if key != "medicationReference"}
        other = Wording(self.bundle, direct)
        name, key = other.name()
        if not key and reference.get("display"):
            return plain(reference["display"])
        if target["resourceType"] == "Medication":
            parts = frozenset(target) - {"ingredient", "form"}
            return ", ".join([name, *other.fields(target, parts)])
        doubts = [*codes(target.get("verificationStatus")), *codes(target.get("status"))]
        if void := {"refuted", "entered-in-error", "cancelled"}.intersection(doubts):
            return f"{name} ({min(void).replace('-', ' ')})"
        if target["resourceType"] == "Observation" and "result" in self.resource:
            flat = Wording(self.bundle, {})
            return f"{name} {flat.result(target)}" + " (preliminary)" * ("preliminary" in doubts)
        return name


def words(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _TYPED.sub("", key)).lower()


def _quantity(quantity: Resource) -> str:
    unit = quantity.get("unit") or quantity.get("code") or ""
    unit = re.sub(r"10\*(?=\d)", "10^", unit).replace("mm[Hg]", "mmHg")
    unit = {"a": "years", "1": "", "Cel": "°C", "[degF]": "°F"}.get(unit, unit)
    times = "× " if unit.startswith("10^") else ""
    return plain(f"{quantity.get('comparator', '')}{quantity['value']} {times}{unit}")


def _frequency(repeat: Resource) -> str:
    def span(key: str) -> str:
        ends = (repeat.get(key, 1), repeat.get(f"{key}Max"))
        return " to ".join(str(end).removesuffix(".0") for end in ends if end is not None)

    times, period = span("frequency"), span("period")
    unit = _PERIODS.get(repeat["periodUnit"], "year")
    every = f"every {unit}" if period == "1" else f"every {period} {unit}s"
    return f"{'once' if times == '1' else f'{times} times'} {every}"
