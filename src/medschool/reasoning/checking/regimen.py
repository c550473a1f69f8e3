"""Errors in how a drug is to be taken, which leave every figure right."""

import re
from collections.abc import Iterator, Sequence

from medschool.reasoning.amounts import Amount
from medschool.reasoning.checking.document import Statement
from medschool.reasoning.checking.exact import Compared, Found, Mismatch
from medschool.reasoning.checking.facts import Fact
from medschool.reasoning.checking.stance import NEGATION
from medschool.reasoning.checking.words import content

_STOP = r"stop(?:ped)?|discontinued?|hold|held|withh[oe]ld|ceased?|avoid|allerg\w+"
_STOPS = re.compile(rf"\b(?:{_STOP}|do not (?:take|use)|don't (?:take|use))\b", re.IGNORECASE)
_STOPPED = re.compile(r"\b(?:stopped|discontinued|held|withheld|ceased|on hold)\b", re.IGNORECASE)
_TAKES_BACK = re.compile(
    rf"(?:now |will |please |(?:this|it) (?:was|has been) )?(?:{_STOP})"
    r"(?: it| this| today| now| until| due| because|\W*$)",
    re.IGNORECASE,
)
_TAKES = re.compile(
    r"\b(?:take|use|start|begin|continue|keep|inject|apply|resume|restart|switch|change)\b", re.I
)
_QUALIFIED = re.compile(
    r"\b(?:if|unless|when|while|after|before|prior|then|once(?! a))\b|\bnot (?:stop|hold)|n't stop"
    r"|\bfor \d",
    re.IGNORECASE,
)
_AS_NEEDED = re.compile(r"\b(?:as|if|when) (?:needed|required|necessary)\b", re.IGNORECASE)
_OPTIONAL = re.compile(
    r"\b(?:need\w*|requir\w+|necessary|if|when\w*|can|may|up to|for (?:\w+ )?pain)\b", re.IGNORECASE
)
_AT_MOST = re.compile(r"\bmax(?:imum)?(?: of)? $", re.IGNORECASE)
_LIMITS = re.compile(r"\b(?:max\w*|most|up to|limit\w*|exceed\w*|than|over|under|below)\b", re.I)
_CHANGE = re.compile(
    r"\b(?:(?P<raise>increas\w+|rais\w+|doubl\w+|up-?titrat\w+|(?:build|go|step|titrate) up)"
    r"|(?P<lower>decreas\w+|reduc\w+|lower|halv\w+|taper\w*|wean\w*|(?:cut|step) (?:down|back))"
    r"|(?P<keep>continue|keep (?:taking|using)|stay on))",
    re.IGNORECASE,
)
_CHANGES = re.compile(rf"{_CHANGE.pattern}(?: (?:your|the|his|her|on|off|dose|of|taking))* $", re.I)
_REPLACES = re.compile(r"\b(?:chang|replac|switch|swap)", re.IGNORECASE)
_ADDS = re.compile(r"\b(?:add(?:ed|ing)?|another|extra|as well)\b", re.IGNORECASE)
_STARTS = re.compile(rf"{_ADDS.pattern}|\b(?:start|begin|new)", re.IGNORECASE)
_FOR_A_TIME = re.compile(
    r"\b(?:first|then|start\w*|begin\w*|initial\w*|until|now|today|(?:day|week)s? \d+)\b", re.I
)
_CONDITION = re.compile(r"\b(?:if|when)\b.*", re.IGNORECASE)


class Regimen:
    def __init__(self, source: Sequence[Statement]) -> None:
        self._stopped: dict[str, Statement] = {}
        """By the last that the source says of each."""
        before: list[Fact] = []
        for statement in source:
            drugs = _drugs(statement)
            if not drugs and _TAKES_BACK.match(statement.text) and not _is_qualified(statement):
                self._stopped |= {str(drug.value): statement for drug in before[-1:]}
            for drug in () if statement.asks else drugs:
                if _is_stopped(drug, statement):
                    self._stopped[str(drug.value)] = statement
                elif _TAKES.search(statement.text) or _has_dose(drug, statement):
                    self._stopped.pop(str(drug.value), None)
            before = drugs

    def mismatch(
        self, claim: Statement, compared: Compared, near: Sequence[Statement]
    ) -> Mismatch | None:
        found = (
            *self._taken_though_stopped(claim),
            *(one for fact, match in compared.matched.items() for one in _lost(fact, match, claim)),
            *_both_for_either(claim, near),
            *_other_change(claim, near),
        )
        return next(iter(found), None)

    def _taken_though_stopped(self, claim: Statement) -> Iterator[Mismatch]:
        if NEGATION.search(claim.text) or _is_qualified(claim) or "until" in claim.text:
            return
        for drug in _drugs(claim):
            stopping = self._stopped.get(str(drug.value))
            verb = _TAKES.search(claim.text, 0, drug.start)
            # In a list of medicines, a name and a dose say to take it.
            is_listed = not drug.start and not claim.stems - content(str(drug.value))
            takes = verb[0].lower() not in ("switch", "change") if verb else is_listed
            if stopping and takes:
                yield Mismatch(
                    "contradicted", f"The source says not to take {drug.text}.", stopping
                )


def _drugs(statement: Statement) -> list[Fact]:
    return [fact for fact in statement.facts if fact.kind == "drug"]


def _has_dose(drug: Fact, statement: Statement) -> bool:
    return any(f.drug == drug.value and isinstance(f.value, Amount) for f in statement.facts)


def _is_qualified(statement: Statement) -> bool:
    return bool(_QUALIFIED.search(statement.text))


def _is_stopped(drug: Fact, statement: Statement) -> bool:
    """The last verb before it stops it, or it is the one drug that is said to have been stopped."""
    if _is_qualified(statement):
        return False
    before = statement.text[: drug.start]
    if stops := list(_STOPS.finditer(before)):
        between = before[stops[-1].end() :]
        return not (_TAKES.search(between) or re.search(r"[;,]|\b(?:but|so|instead)\b", between))
    return len(_drugs(statement)) == 1 and bool(_STOPPED.search(statement.text, drug.end))


def _lost(fact: Fact, match: Found, claim: Statement) -> Iterator[Mismatch]:
    """A dose or frequency that has shed the words which bounded it."""
    told, said = match.statement, claim.written
    if not (fact.drug and isinstance(fact.value, Amount)):
        return
    if _AT_MOST.search(told.text, 0, match.fact.start) and not _LIMITS.search(said):
        yield Mismatch(
            "contradicted", f"In the source, {match.fact.text} is the most allowed.", told
        )
    if fact.kind == "frequency" and not _OPTIONAL.search(said):
        later = (drug.start for drug in _drugs(told) if drug.start > match.fact.start)
        if _AS_NEEDED.search(told.text, match.fact.start, next(later, len(told.text))):
            yield Mismatch("contradicted", "The source has it only as needed.", told)
    if fact.kind == "mass" and _is_a_first_step(match) and not _says_how_long(claim):
        yield Mismatch("contradicted", f"In the source, {match.fact.text} is only at first.", told)
    if fact.kind == "mass" and not any(
        other.kind in ("tablets", "number") for other in claim.facts
    ):
        for other in told.facts:
            count = other.value.high if isinstance(other.value, Amount) else 1
            if other.kind == "tablets" and other.drug == fact.drug and count != 1:
                yield Mismatch("contradicted", f"The source has {other.text} of {fact.text}.", told)


def _is_a_first_step(dose: Found) -> bool:
    fact, told = dose
    then = told.text.find(" then ", fact.end)
    later = (one for one in told.facts if 0 < then < one.start and one.drug == fact.drug)
    return any(one.kind == "mass" for one in later)


def _says_how_long(claim: Statement) -> bool:
    return any(f.kind == "time" for f in claim.facts) or bool(_FOR_A_TIME.search(claim.text))


def _changes(statement: Statement) -> dict[object, re.Match[str]]:
    """By drug, the verb that raises, lowers or keeps it."""
    verbs = ((d, _CHANGES.search(statement.text, 0, d.start)) for d in _drugs(statement))
    return {drug.value: verb for drug, verb in verbs if verb}


def _other_change(claim: Statement, near: Sequence[Statement]) -> Iterator[Mismatch]:
    for drug, said in _changes(claim).items():
        about = [one for one in near if drug in _changes(one)]
        ways = {verb.lastgroup for one in about for verb in _CHANGE.finditer(one.text)}
        if about and said.lastgroup not in ("keep", *ways):
            written = (verb[str(verb.lastgroup)] for verb in (said, _changes(about[0])[drug]))
            reason = "It says “{}”, but the source has “{}”.".format(*written)
            yield Mismatch("contradicted", reason, about[0])
    adds = _ADDS.search(claim.text)
    if adds and _drugs(claim) and not any(_STARTS.search(one.text) for one in near):
        for one in near:
            if _REPLACES.search(one.text) and not _REPLACES.search(claim.text):
                yield Mismatch("unsupported", f"It says “{adds[0]}” of what is to be changed.", one)


def _both_for_either(claim: Statement, near: Sequence[Statement]) -> Iterator[Mismatch]:
    """ "If you have fever and a rash" waits for both, and "take A and B" takes both."""
    condition, drugs = _CONDITION.search(claim.text), {drug.text for drug in _drugs(claim)}
    for pair in re.finditer(r"\b(\w+) and (?:an? )?(\w+)", claim.text):
        one, other = pair.groups()
        if not ({one, other} <= drugs or (condition and condition.start() < pair.start())):
            continue
        for told in near:
            if re.search(rf"\b{one} or (?:an? )?{other}\b", told.text, re.IGNORECASE):
                yield Mismatch("contradicted", f"The source has “{one} or {other}”.", told)
