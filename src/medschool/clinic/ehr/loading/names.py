"""What a column's name says about values that their digits can't."""

import re
from collections.abc import Iterable

_CODES = re.compile(
    r".*codes?|cd|icd(cm|pcs|o)?|cm|ndc|zip|postal|plz|cpt|hcpcs|loinc|snomed(ct)?|rxnorm|rxcui|cvx"
    r"|(ms|apr)?drg|gsn|npi|mrn|ssn|nhs|(tele)?phone|fax|fips|udi|gtin|atc|opcs"
)
_EVENTS = re.compile(r"(icd|p|s)?dx|diag(nos[ie]s)?|dgns|proc(edure)?|prcdr|condition|problem")
"""Named alone, these have codes. Beside one of the next, they say when something was measured."""
_MEASURES = re.compile(
    r"at|to|since|from|after|before|per|age|date|dt|time|(year|yr|month|week|day|hour|minute)s?"
    r"|cost|charges?|length|duration|num(ber)?|no|nbr|seq"
)
_QUALIFIERS = re.compile(
    r"num(ber)?|no|nbr|prim(ary)?|sec(ondary)?|princ(ipal)?|main|other|admit(ting)?|final|home|work"
    r"|value|list"
)
_COUNTING_WORDS = ("n", "num", "number", "count", "total", "has", "is")
_WORDS_IN_ID = re.compile(r".*(aid|acid|oid|fluid|liquid|lipid|valid|covid|rapid|morbid|solid)|mid")


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]


def is_code(name: str) -> bool:
    """`icd_code`, `ZIP5` and `dx_primary` are, but not `icd_version`, `n_codes` or `age_at_dx`."""
    parts = words(name)
    last = parts[-2] if len(parts) > 1 and _QUALIFIERS.fullmatch(parts[-1]) else parts[-1]
    if parts[0] in _COUNTING_WORDS:
        return False
    # `height_cm` and `cd4` are measured, unlike `icd9_cm` and `dgns_cd4`.
    if last == "cm" or re.search(r"(?i)(?<!i)cd\d+$", name):
        return "icd" in parts or (last == "cd" and any(map(_EVENTS.fullmatch, parts)))
    if _EVENTS.fullmatch(last):
        return not any(map(_MEASURES.fullmatch, parts))
    return bool(_CODES.fullmatch(last)) or parts[-2:] == ["source", "value"]


def is_key(name: str) -> bool:
    last = words(name)[-1]
    return last == "key" or (last.endswith("id") and not _WORDS_IN_ID.fullmatch(last))


def is_dated(name: str) -> bool:
    dated = (re.fullmatch(r"date.*|.*date(time)?|dob|dod|dt|datum", word) for word in words(name))
    return any(dated) and not is_key(name) and not is_code(name)


def subject(table: str, column: str) -> str:
    """What a key stands for: `patients.id`, `patient_id` and `PATIENT` all give `patient`."""
    name = re.sub(r"_?id$", "", "_".join(words(column)) if is_key(column) else column.lower())
    return name or re.sub(r"ies$", "y", table.lower()).removesuffix("s")


def distinct(names: Iterable[str]) -> list[str]:
    """Names that a database takes: none empty, and no two alike but for their case."""
    given = [" ".join(name.split()) for name in names]
    reserved = {name.lower() for name in given}
    chosen: dict[str, str] = {}
    for position, name in enumerate(given, 1):
        stem = candidate = name or f"column_{position}"
        number = 1
        while candidate.lower() in chosen or (candidate != name and candidate.lower() in reserved):
            number += 1
            candidate = f"{stem}_{number}"
        chosen[candidate.lower()] = candidate
    return list(chosen.values())
