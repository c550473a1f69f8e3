"""Setting a claim's facts against the source's. Entailment models are poor at this."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from medschool.reasoning.amounts import Amount
from medschool.reasoning.checking.document import Statement
from medschool.reasoning.checking.facts import Fact
from medschool.reasoning.checking.implied import is_implied
from medschool.reasoning.checking.results import Verdict
from medschool.reasoning.checking.words import content

_AN_EXAMPLE = re.compile(r"\b(?:such as|like|for example|e\.g\.)[^.;]{0,40}$", re.IGNORECASE)
_TURNS_A_BOUND = re.compile(r"\b(?:no|not|never|avoid|\w+n['’]t|hold|stop|skip)\b", re.IGNORECASE)
_PERSON = re.compile(
    r"\b(?:Mrs?|Ms|Miss|Dr|Prof)\.? ([A-Z][a-z]+)|^[A-Z][a-z]+ ([A-Z][a-z]+),? (?:is )?an? \d"
)
_CLAUSE_END = re.compile(r"[,;] | (?:and|but|while|than|versus) ")
_EMERGENCY_NUMBERS = (911, 999, 111, 112, 988)
_LEFT_TO_THE_MODEL = ("time of day", "times", "route", "salt")
_MOST_ALIKE = 50
"""Beside those in the nearest sentences. It bounds the time for a source that repeats itself."""


class Found(NamedTuple):
    fact: Fact
    statement: Statement


class Mismatch(NamedTuple):
    verdict: Verdict
    reason: str
    evidence: Statement | None = None
    lacking: str = ""
    """The claim's words, where the source has others that only seem to be in their place."""


@dataclass
class Compared:
    mismatch: Mismatch | None = None
    matched: dict[Fact, Found] = field(default_factory=dict)
    unconfirmed: bool = False
    """Some fact is neither matched nor at odds, so only the entailment model can vouch for it."""


class SourceFacts:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self._by_value: dict[object, list[Found]] = defaultdict(list)
        self._by_drug: dict[str, list[Found]] = defaultdict(list)
        for statement in statements:
            for fact in statement.facts:
                for key in _keys(fact):
                    self._by_value[key].append(Found(fact, statement))
                if fact.drug:
                    self._by_drug[fact.drug].append(Found(fact, statement))

    def compare(self, claim: Statement, near: Sequence[Statement]) -> Compared:
        """`near` are the source's sentences that share the claim's words, the best first."""
        compared = Compared()
        # A wrong drug explains a wrong dose, so it comes first.
        for fact in sorted(claim.facts, key=lambda fact: fact.kind != "drug"):
            same = self._same(fact, near)
            same.sort(
                key=lambda one: (not _of_one_subject(fact, one.fact), one.statement not in near)
            )
            if mismatch := self._mismatch(fact, claim, same, near):
                return Compared(mismatch)
            if same:
                compared.matched[fact] = same[0]
                compared.unconfirmed |= len({fact.drug, same[0].fact.drug} - {""}) > 1
            else:
                compared.unconfirmed |= not is_implied(fact, near, claim)
        return compared

    def has(self, fact: Fact, statements: Sequence[Statement]) -> bool:
        return bool(self._same(fact)) or is_implied(fact, statements)

    def unknown_figure(self, claim: Statement) -> Mismatch | None:
        """All that can be checked in another language, whose units and number words are unknown."""
        for fact in claim.facts:
            is_dose = fact.kind in ("mass", "volume", "units") and fact.text[0].isdigit()
            if is_dose and not self._same(fact):
                return absent(fact.text)
        return None

    def _same(self, fact: Fact, near: Sequence[Statement] = ()) -> list[Found]:
        nearby = (Found(other, statement) for statement in near for other in statement.facts)
        lists = (
            nearby,
            self._by_drug.get(fact.drug, [])[-_MOST_ALIKE:],
            *(self._by_value.get(key, ()) for key in _keys(fact)),
        )
        return [
            one
            for some in lists
            for one in islice((one for one in some if fact.same(one.fact)), _MOST_ALIKE)
        ]

    def _mismatch(
        self, fact: Fact, claim: Statement, same: Sequence[Found], near: Sequence[Statement]
    ) -> Mismatch | None:
        nearby = [Found(other, statement) for statement in near for other in statement.facts]
        if same:
            if not _of_one_subject(fact, same[0].fact):
                rivals = [*self._by_drug.get(fact.drug, [])[-_MOST_ALIKE:], *nearby]
                if mismatch := _misplaced(fact, claim, same, rivals):
                    return mismatch
            return (
                _wrong_bound(fact, claim, same)
                or _wrong_way(fact, same)
                or _other_side(fact, claim, same)
                or _invented_unit(fact, same)
            )
        if is_implied(fact, near, claim) or _is_an_aside(fact, claim):
            return None
        rivals = [one for one in nearby if _could_replace(fact, one.fact, claim)]
        rivals.sort(
            key=lambda one: (not _of_one_subject(fact, one.fact), one.fact.kind != fact.kind)
        )
        if fact.kind in _LEFT_TO_THE_MODEL:
            rivals = [one for one in rivals if fact.drug and one.fact.drug in ("", fact.drug)]
        if rivals:
            certain = _of_one_subject(fact, rivals[0].fact)
            return _differs(fact, rivals[0])._replace(lacking="" if certain else fact.text)
        if fact.kind in _LEFT_TO_THE_MODEL or fact.value == "both" or _is_one(fact):
            return None
        return absent(fact.text)


def absent(written: str) -> Mismatch:
    return Mismatch("unsupported", f"The source does not have “{written}”.")


def unknown_person(claim: Statement, unknown: set[str]) -> Mismatch | None:
    """`unknown` are the claim's stems that the source lacks."""
    names = (found[1] or found[2] for found in _PERSON.finditer(claim.written))
    return next((absent(name) for name in names if content(name) & unknown), None)


def _keys(fact: Fact) -> list[object]:
    """Facts that are the same share one of these. Times are few, and may differ a little."""
    value = fact.value
    if isinstance(value, str):
        return [(fact.kind, value)]
    return [*value.figures, "time" if fact.kind == "time" else f"{fact.kind} {value.high:.4g}"]


def _differs(fact: Fact, rival: Found) -> Mismatch:
    of = f" for {fact.drug}" if fact.drug and fact.drug == rival.fact.drug else ""
    reason = f"It says “{fact.text}”, but the source has “{rival.fact.text}”{of}."
    return Mismatch("contradicted", reason, rival.statement)


def _of_one_subject(one: Fact, other: Fact) -> bool:
    if {one.role, other.role} == {"lasting", "delay"}:
        return False
    if one.drug and other.drug and one.kind != "side":
        return one.drug == other.drug and one.close and other.close
    return _share_a_label(one, other) and one.kind != "frequency"


def _share_a_label(one: Fact, other: Fact) -> bool:
    shorter, longer = sorted((one.label, other.label), key=len)
    return bool(shorter) and shorter <= longer


def _has_own_subject(found: Fact, fact: Fact) -> bool:
    """The source gives it of something other than what the claim is about."""
    if fact.drug and fact.close and fact.kind != "side":
        return found.drug != fact.drug
    return bool(found.label) and not _share_a_label(found, fact)


def _misplaced(
    fact: Fact, claim: Statement, same: Sequence[Found], others: Sequence[Found]
) -> Mismatch | None:
    """The source has the figure, but it may belong to something else."""
    stranded = all(one.statement.known and not claim.known & one.statement.known for one in same)
    for one in others:
        if one.fact.kind != fact.kind:
            continue
        if _of_one_subject(fact, one.fact) and _has_own_subject(same[0].fact, fact):
            return _differs(fact, one)
        if stranded and claim.known & one.statement.known and _could_replace(fact, one.fact, claim):
            return _differs(fact, one)
    if _is_for_something_else(fact, claim, same):
        reason = f"The source gives “{fact.text}” for something other than {fact.drug}."
        return Mismatch("unsupported", reason, same[0].statement)
    return None


def _is_for_something_else(fact: Fact, claim: Statement, same: Sequence[Found]) -> bool:
    """Another drug's dose, or the date of a test."""
    if not (fact.drug and fact.close):
        return False
    if fact.kind in ("mass", "units"):
        return all(one.fact.drug not in ("", fact.drug) and one.fact.close for one in same)
    return fact.role == "delay" and all(
        other.drug != fact.drug
        and other.label - claim.known
        and not statement.lay_stems & (claim.stems - statement.stems)
        for other, statement in same
    )


def _could_replace(fact: Fact, other: Fact, claim: Statement) -> bool:
    if any(other.same(own) for own in claim.facts):
        return False
    if isinstance(fact.value, Amount) and isinstance(other.value, Amount):
        return (
            fact.kind == other.kind
            or fact.value.figure == other.value.figure
            or "number" in (fact.kind, other.kind)
        )
    return fact.kind == other.kind


def _wrong_bound(fact: Fact, claim: Statement, same: Sequence[Found]) -> Mismatch | None:
    # "No more than" and "at most" are one bound.
    texts = (claim.text, *(one.statement.text for one in same))
    if not fact.bound or len({bool(_TURNS_A_BOUND.search(text)) for text in texts}) > 1:
        return None
    if any(one.fact.bound in ("", fact.bound) for one in same):
        return None
    reason = f"It says {fact.bound} {fact.text}, but the source has {same[0].fact.bound}."
    return Mismatch("contradicted", reason, same[0].statement)


def _wrong_way(fact: Fact, same: Sequence[Found]) -> Mismatch | None:
    """ "From 100 to 50" is not "from 50 to 100", nor is "by 4" "to 4"."""
    if all({fact.role, one.fact.role} == {"step", "new"} for one in same):
        reason = f"One of it and the source changes it by {fact.text}, and the other to that."
        return Mismatch("contradicted", reason, same[0].statement)
    if fact.role == "old" and all(one.fact.role == "new" for one in same):
        reason = f"It has {fact.text} as the old figure, but in the source it is the new one."
        return Mismatch("contradicted", reason, same[0].statement)
    is_old = all(one.fact.role == "old" for one in same)
    if fact.role == "new" and is_old and any(f.role == "new" for f in same[0].statement.facts):
        reason = f"It has {fact.text} as the new figure, but in the source it is the old one."
        return Mismatch("contradicted", reason, same[0].statement)
    return None


def _other_side(fact: Fact, claim: Statement, same: Sequence[Found]) -> Mismatch | None:
    """Where both sides are named, each keeps its own figure."""
    said = _side_of(fact, claim)
    told = [_side_of(*one) for one in same]
    if said and all(side and side != said for side in told):
        reason = f"It has {fact.text} on the {said}, but the source has it on the {told[0]}."
        return Mismatch("contradicted", reason, same[0].statement)
    return None


def _side_of(fact: Fact, statement: Statement) -> str:
    """The one side that is named in a figure's clause."""
    ends = [found.start() for found in _CLAUSE_END.finditer(statement.text)]
    clause = bisect(ends, fact.start)
    sides = {
        f.value for f in statement.facts if f.kind == "side" and bisect(ends, f.start) == clause
    }
    is_one = isinstance(fact.value, Amount) and sides in ({"left"}, {"right"})
    return str(sides.pop()) if is_one else ""


def _invented_unit(fact: Fact, same: Sequence[Found]) -> Mismatch | None:
    """Laboratories differ, so a bare result may be in mmol/L or in mg/dL."""
    is_bare = all(one.fact.kind == "number" for one in same)
    return absent(fact.text) if fact.kind.endswith("/l") and is_bare else None


def _is_an_aside(fact: Fact, claim: Statement) -> bool:
    """An example of a class of drugs, or the number to ring. The model still reads it."""
    if isinstance(fact.value, Amount):
        return fact.kind == "number" and fact.value.high in _EMERGENCY_NUMBERS
    return fact.kind == "drug" and bool(_AN_EXAMPLE.search(claim.text, 0, fact.start))


def _is_one(fact: Fact) -> bool:
    """ "Take one tablet" adds nothing to a dose."""
    return isinstance(fact.value, Amount) and fact.kind == "tablets" and fact.value.high == 1
