"""What must match exactly: amounts, drugs, sides, times of day and codes, each with its subject."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from medschool.reasoning.amounts import Amount, amounts
from medschool.reasoning.checking.shorthand import PAIRED
from medschool.reasoning.checking.vocabulary import Named
from medschool.reasoning.checking.words import content, words

_SIDE = re.compile(
    r"\b(?:(?<!\bhave )(?<!\bhas )(?P<left>left)"
    r"(?! (?:over|alone|untreated|out|off|the|it|an?|at|with|to|after)\b)"
    r"|(?<!\ball )(?<!'s )(?<!\bis )(?P<right>right)"
    r"(?! (?:away|now|after|before|to|there|here|where|dose|amount|time|way)\b)"
    r"(?! ?\?)(?<!^right(?=,))"
    rf"|(?P<both>both sides|bilateral(?:ly)?|(?:both|each)(?= (?:{PAIRED})s?\b)))\b",
    re.IGNORECASE,
)
_TIME_OF_DAY = re.compile(
    r"\b(?:(?P<morning>(?<!this )(?<!good )mornings?|breakfast)"
    r"|(?P<night>(?<!last )(?<!\d )nights?|nightly|bedtime|before bed|(?<!good )evenings?))\b",
    re.IGNORECASE,
)
_ROUTE = re.compile(
    r"\b(?:(?P<mouth>by mouth|orally|swallow)|(?P<tongue>under (?:the|your) tongue|sublingual\w*)"
    r"|(?P<skin>under (?:the|your) skin|subcutaneous\w*)|(?P<muscle>into (?:a|the|your) muscle)"
    r"|(?P<vein>into (?:a|the|your) vein|intravenous\w*)|(?P<rectum>rectally))\b",
    re.IGNORECASE,
)
_SALT = re.compile(r"\b(?:(?P<succinate>succinate)|(?P<tartrate>tartrate))\b", re.IGNORECASE)
_DIVIDED = re.compile(r"(?: a day| daily| per day)?,? (?:total|(?:in (?:\w+ )?)?(?:divided|split))")
_JOINED = re.compile(r"(?: [\d.,]+ ?[a-z]+)?(?:,|,? and)(?: [\d.,]+ ?[a-z]+(?: of)?)? ")
_CODE = re.compile(r"\b(?:[A-Z]{1,2}\d{1,2}|\d\d?/\d\d?/\d{2,4}|1:\d{3,}|\d{2,}:1)\b")
"""Such as a vertebra, a stage, a titre, or a date that may begin with its day or its month."""
_BOUND = re.compile(
    r"\b(?:(?P<above>above|over|exceeds?|at least|minimum"
    r"|(?:more|higher|greater|longer|faster|bigger|larger|heavier|older) than)"
    r"|(?P<below>below|under|up to|at most|max(?:imum)?"
    r"|(?:less|lower|fewer|shorter|slower|smaller|younger) than))"
    r"(?: (?:of|about))? $",
    re.IGNORECASE,
)
_ROLE = re.compile(
    r"\b(?:(?P<old>from|previous(?:ly)?|prior)|(?P<new>to|now)|(?P<step>by)"
    r"|(?:(?P<lasting>for)|(?P<delay>in|within|after))(?: [a-z]+){0,2}) $",
    re.IGNORECASE,
)
_NEW_CLAUSE = re.compile(r";|\b(?:and|then|but)\b", re.IGNORECASE)
_POINTS_BACK = re.compile(r"\b(?:it|this|them|these|the dose|your dose)\b", re.IGNORECASE)
_OF_NEXT = re.compile(r"(?: (?:of|tablets?|capsules?|the|your|dose|oral)){0,4} ")
_LABEL_END = re.compile(r"[,;.]|\band\b|\b\d+\b")
_NEAR = 50
_WORDED = {"side": _SIDE, "time of day": _TIME_OF_DAY, "route": _ROUTE, "salt": _SALT}


@dataclass(frozen=True)
class Fact:
    kind: str
    """An amount's kind, or "drug", "side", "time of day", "route", "salt" or "code"."""
    value: str | Amount
    text: str
    start: int
    drug: str = ""
    """What it is said of."""
    close: bool = True
    """No new clause comes between it and its drug."""
    label: frozenset[str] = frozenset()
    """The words that name a measure, or the part of the body that has a side."""
    bound: str = ""
    """ "above" or "below"."""
    role: str = ""
    """ "old", "new" or "step" in a change, and of a time "lasting" or "delay"."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def same(self, other: "Fact") -> bool:
        one, two = self.value, other.value
        if isinstance(one, str) or isinstance(two, str):
            return one == two
        kinds = {one.kind, two.kind}
        if kinds == {"times", "frequency"} or ("number" in kinds and "frequency" not in kinds):
            return bool(one.figures & two.figures) and (one.kind != two.kind or one.low == two.low)
        return one.equals(two)


def facts_in(text: str, drugs: Sequence[Named], earlier_drug: str) -> list[Fact]:
    """`earlier_drug` is the last that was named, for which "it" may stand."""
    carried = earlier_drug if _POINTS_BACK.search(text) else ""
    found = [Fact("drug", drug.name, text[drug.start : drug.end], drug.start) for drug in drugs]
    for kind, value, start, end in _values(text):
        before = text[max(start - _NEAR, 0) : start]
        drug, close = _subject(text, start, end, drugs, is_dose=kind not in ("time", "frequency"))
        bound, role = _BOUND.search(before), _ROLE.search(before)
        if role and kind != "time" and role.lastgroup in ("lasting", "delay"):
            role = None
        beside = words(_LABEL_END.split(before)[-1])[-5:]
        if kind == "side":
            beside = words(_LABEL_END.split(text[end : end + _NEAR])[0])[:1]
        label = content(" ".join(beside))
        found.append(
            Fact(
                kind,
                value,
                text[start:end],
                start,
                drug or carried,
                close,
                frozenset(label),
                str(bound.lastgroup) if bound else "",
                str(role.lastgroup) if role else "",
            )
        )
    return sorted([*found, *_shared(text, drugs, found)], key=lambda fact: fact.start)


def _shared(text: str, drugs: Sequence[Named], facts: Sequence[Fact]) -> Iterator[Fact]:
    """In "A 5 mg and B 10 mg daily", both are daily."""
    frequencies = {fact.drug: fact for fact in facts if fact.kind == "frequency" and fact.close}
    for one, following in reversed(list(pairwise(drugs))):
        frequency = frequencies.get(following.name)
        is_joined = _JOINED.fullmatch(text, one.end, following.start)
        if frequency and is_joined and one.name not in frequencies:
            frequencies[one.name] = replace(frequency, drug=one.name)
            yield frequencies[one.name]


def _values(text: str) -> Iterator[tuple[str, str | Amount, int, int]]:
    for amount in amounts(text, bare=True):
        if amount.kind == "mass" and _DIVIDED.match(text, amount.end):
            amount = amount._replace(kind="mass/day")
        # "The one that hurts" counts nothing.
        if text[amount.start : amount.end].lower() != "one":
            yield amount.kind, amount, amount.start, amount.end
    for kind, pattern in _WORDED.items():
        yield from ((kind, str(m.lastgroup), *m.span()) for m in pattern.finditer(text))
    yield from (("code", re.sub(r"\b0", "", m[0]), *m.span()) for m in _CODE.finditer(text))


def _subject(
    text: str, start: int, end: int, drugs: Sequence[Named], *, is_dose: bool
) -> tuple[str, bool]:
    before = next((drug for drug in reversed(drugs) if drug.end <= start), None)
    after = next((drug for drug in drugs if drug.start >= end), None)
    if before and not text[before.end : start].strip(" (:"):
        return before.name, True
    if after and is_dose and _OF_NEXT.fullmatch(text, end, after.start):
        return after.name, True
    if before:
        return before.name, not _NEW_CLAUSE.search(text, before.end, start)
    if (
        after
        and not _NEW_CLAUSE.search(text, end, after.start)
        and "," not in text[end : after.start]
    ):
        return after.name, True
    return "", False
