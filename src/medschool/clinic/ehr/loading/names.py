"""What a column's name says about values that their digits can't."""

import re
from collections.abc import Iterable

_CODES = re.compile(
    r".*codes?|cd|icd(cm|pcs)?|cm|ndc|zip|postal|plz|cpt|hcpcs|loinc|snomed(ct)?|rxnorm|rxcui|cvx"
    r"|(ms|apr)?drg|gsn|npi|mrn|ssn|nhs|(tele)?phone|fax|fips|dx|diag|diagnosis|udi|gtin|upc"
    r"|diagnoses|proc(edure)?|condition|problem"
)
_QUALIFIERS = re.compile(
    r"num(ber)?|no|nbr|prim(ary)?|sec(ondary)?|princ(ipal)?|main|other|admit(ting)?|final|home|work"
)
_COUNTING_WORDS = ("n", "num", "number", "count", "total", "has", "is")
_WORDS_IN_ID = re.compile(r".*(aid|acid|oid|fluid|liquid|lipid|valid|covid|rapid|morbid|solid)|mid")


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]


def is_code(name: str) -> bool:
    """`icd_code`, `ZIP5` and `dx_primary` are, but not `icd_version` or `n_codes`."""
    parts = words(name)
    if len(parts) > 1 and _QUALIFIERS.fullmatch(parts[-1]):
        parts.pop()
    if parts[0] in _COUNTING_WORDS or (parts[-1] == "cm" and "icd" not in parts):
        return False
    return bool(_CODES.fullmatch(parts[-1])) or parts[-2:] == ["source", "value"]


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
