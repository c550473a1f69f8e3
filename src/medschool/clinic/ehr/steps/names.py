"""Readable names for tables and columns, by the habits of clinical databases."""

import re
from functools import cache

# Not "min" or "med", which may be minutes or a median.
_SHORT = {
    "abbr": "abbreviation", "adm": "admission", "admit": "admission", "amt": "amount",
    "avg": "average", "cnt": "count", "desc": "description", "diag": "diagnosis",
    "disch": "discharge", "dob": "birth date", "dod": "death date", "dt": "date",
    "dttm": "time", "datetime": "time", "dx": "diagnosis", "enc": "encounter",
    "hadm": "admission", "hosp": "hospital", "los": "length of stay", "max": "maximum",
    "meds": "medications", "num": "number",
    "pct": "percentage", "proc": "procedure", "qty": "quantity", "rx": "prescription",
    "seq": "sequence", "spec": "specimen", "uom": "unit", "val": "value",
}  # fmt: skip
_PHRASES = {
    "subject ID": "patient ID",
    "value number": "numeric value",
    "value unit": "unit",
    "in time": "entry time",
    "out time": "exit time",
    "dose value prescription": "prescribed dose",
    "dose unit prescription": "prescribed dose unit",
}
_INITIALS = "id icd icu cpt drg ed loinc ndc ssn mrn bmi udi npi hcpcs"
_COMMON = (
    "admission birth care charge chart class code cost date death description discharge dose drug "
    "encounter end event events group in input item items lab microbiology name order out output "
    "patient place procedure rate reason result start status stay stays stop store time total "
    "type unit value visit year"
)
_CAPITALS = set(_INITIALS.split())
_WORDS = {*_SHORT, *_CAPITALS, *_COMMON.split()}
_PARTICIPLES = {
    "admission": "admitted", "discharge": "discharged", "chart": "charted", "start": "started",
    "stop": "stopped", "end": "ended", "birth": "born", "charge": "charged", "order": "ordered",
    "store": "stored", "recorded": "recorded", "performed": "performed", "issued": "issued",
}  # fmt: skip
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
ORDINALS = _ORDINALS.split()
_PLURALS = {"diagnosis": "diagnoses", "analysis": "analyses", "person": "people"}
_SINGULARS = {many: one for one, many in _PLURALS.items()}
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_STAND_IN = re.compile(r"_?(?:[a-z]{1,2}|col|val|rnk|tmp|sub|cte)_?\d*", re.IGNORECASE)


def pieces(name: str) -> list[str]:
    """ "admittime" is "admit" and "time"."""
    parts = [part.lower() for part in _PIECE.findall(name)]
    return [piece for part in parts for piece in _split(part) or [part]]


@cache
def column_label(name: str) -> str:
    words = [word.upper() if word in _CAPITALS else _SHORT.get(word, word) for word in pieces(name)]
    label = " ".join(words) or name
    return _PHRASES.get(label, label)


def table_noun(name: str) -> str:
    """For one of its rows."""
    words = column_label(name).split() or ["row"]
    if len(words) > 1 and words[0] == "d":
        return f"{_singular(' '.join(words[1:]))} dictionary entry"
    if len(words) > 1 and words[-1].isupper():
        words.insert(0, words.pop())
    return _singular(" ".join(words))


def plural(noun: str) -> str:
    head, space, last = noun.rpartition(" ")
    if last in _PLURALS:
        return head + space + _PLURALS[last]
    if re.search("[^aeiou]y$", last):
        return noun[:-1] + "ies"
    return noun + ("es" if re.search("(s|x|ch|sh)$", last) else "s")


def participle(label: str) -> str | None:
    """ "admitted" for "admission time"."""
    match = re.fullmatch(r"(\w+)(?: time| date)?", label)
    return _PARTICIPLES.get(match[1]) if match else None


def says_nothing(alias: str) -> bool:
    """Such as "C1" or "t"."""
    return not alias or bool(_STAND_IN.fullmatch(alias))


def listed(items: list[str], last: str = "and") -> str:
    """Items that hold the joining word themselves are set apart, so that each is seen whole."""
    if len(items) < 2:
        return "".join(items)
    if any(re.search(f" {last} | where |,", _unquoted(item)) for item in items):
        return f"{'; '.join(items[:-1])}; {last} {items[-1]}"
    return f"{', '.join(items[:-1])} {last} {items[-1]}"


def ordinal(number: int) -> str:
    if 1 <= number <= len(ORDINALS):
        return ORDINALS[number - 1]
    ending = "" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10)
    return f"{number}{ending or 'th'}"


def _unquoted(text: str) -> str:
    return re.sub("“[^”]*”", "", text)


def _singular(noun: str) -> str:
    head, space, last = noun.rpartition(" ")
    if last in _SINGULARS:
        return head + space + _SINGULARS[last]
    return re.sub(r"(?<=[^sui])s$", "", re.sub("ies$", "y", noun))


@cache
def _split(word: str) -> tuple[str, ...]:
    """Into known words alone, or not at all."""
    if word in _WORDS:
        return (word,)
    for cut in range(len(word) - 2, 1, -1):
        # "ed" would make "charted" a chart of the emergency department.
        if word[:cut] in _WORDS and word[cut:] != "ed" and (rest := _split(word[cut:])):
            return (word[:cut], *rest)
    return ()
