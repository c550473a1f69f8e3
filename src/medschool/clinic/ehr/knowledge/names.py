"""What the name of a table or column says that it holds."""

import re
from functools import lru_cache

from medschool.clinic.ehr.records import Column

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")


def _any(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})s?\b")


_PATIENT = _any("patient subject person people member beneficiary beneficiarie pat pt")
_KEY = _any(r"\w*id key ref reference identifier mrn no nr num number")
_PEOPLE = _any(
    "patient subject person people member beneficiary beneficiarie provider practitioner staff "
    "doctor physician clinician nurse surgeon caregiver employee user author contact relative kin "
    "guardian owner prescriber requester performer recorder asserter participant individual actor "
    "attending consultant gp organization organisation practice facility facilitie employer"
)
_IDENTIFYING = _any(
    r"first last middle given family maiden surname forename initial nickname alias prefix suffix "
    r"\w*address addr street line city town village county district zip\w* post\w*code postal "
    r"lat lon latitude longitude fips \w*birth\w* dob dod deathdate \w*phone\w* mobile fax telecom "
    r"e?mail ssn nhs mrn passport driver licen[cs]e npi udi serial account iban url ip password "
    r"token signature photo by room bed occupation mother father spouse "
    r"note comment narrative remark report message letter history summary body div free\w* memo"
)
_TERMS = _any(
    r"drug medication medicine ingredient product vaccine allergen substance label title display "
    r"description desc term concept code icd\w* loinc snomed cpt ndc rxnorm diagnosis diagnose dx "
    r"condition problem procedure test lab analyte item organism org antibiotic ab specimen spec "
    r"route \w*unit \w*uom \w*type category class status service specialty speciality fluid"
)
_CODES = _any(r"\w*code icd\w* loinc snomed cpt hcpcs ndc rxnorm drg dx diag zip\w* postal")
_FREE_TEXT = _any("text txt")
_NOT_KEYS = _any(r"fluid valid paid acid \w*oid lipid medicaid covid")


@lru_cache(100_000)
def words_in(name: str) -> str:
    """ "birthDate" and "BIRTH_DATE" are "birth date"."""
    return " ".join(_WORD.findall(name)).lower()


def is_key(column: Column) -> bool:
    last = words_in(column.name).rpartition(" ")[2]
    return bool(_KEY.fullmatch(last)) and not _NOT_KEYS.fullmatch(last)


def is_of_patients(table: str) -> bool:
    words = words_in(table).split()
    return bool(words) and bool(_PATIENT.fullmatch(words[-1]))


def is_of_people(table: str) -> bool:
    return bool(_PEOPLE.search(words_in(table)))


def names_a_patient(column: Column) -> bool:
    words = re.sub(r" ?(?:id|key|ref|reference|no|nr|num|number)$", "", words_in(column.name))
    return words == "mrn" or bool(_PATIENT.fullmatch(words))


def holds_terms(column: Column) -> bool:
    """A bare `name` holds what its table is named for."""
    words = words_in(column.name)
    return bool(_TERMS.search(words_in(column.table) if words == "name" else words))


def holds_codes(column: Column) -> bool:
    return bool(_CODES.search(words_in(column.name)))


def may_identify(column: Column) -> bool:
    words = words_in(column.name)
    terms = holds_terms(column)
    if is_key(column) or names_a_patient(column):
        return True
    # A person's display or label is a name.
    of_people = _PEOPLE.search(words) or (
        words in ("name", "display", "label", "title") and is_of_people(column.table)
    )
    if of_people and not re.search(r"(?:type|class|status|special\w*|role|gender|sex)$", words):
        return True
    if re.search(r"(?:care ?unit|ward)$", words):  # the first or last one is no one's name
        return False
    named = re.search(r"names?\b", words) or _FREE_TEXT.search(words)
    return bool(_IDENTIFYING.search(words) or (named and not terms))
