"""What a reply says of each option that it names."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from medschool.reasoning.reading import wording
from medschool.reasoning.reading.groups import (
    LINE_END,
    REACH,
    Group,
    clause_before,
    grouped,
    list_items,
    starts_line,
)
from medschool.reasoning.reading.mentions import Mention


class Stance(IntEnum):
    """From against an option to firmly for it."""

    FALSE = 0  # "B is incorrect"
    REJECTED = 1  # "not B", "B is unlikely"
    PASSING = 2  # an item of a list, a supposition, somebody else's answer
    CONTRASTED = 3  # "..., whereas aspirin acts at once"
    NAMED = 4  # "aspirin acts at once"
    SUGGESTED = 5  # "so B"
    APPROVED = 6  # "B is correct"
    DECLARED = 7  # "the answer is B"


class Statement(NamedTuple):
    start: int
    end: int
    options: frozenset[int]
    stance: Stance
    hedged: bool
    """It offers its options as alternatives: "A or C"."""
    concluding: bool


_NEAR = 48
_SET_OFF = re.compile(r"\)? ?(?:[.,:;!。\n(]|[-–—] |\Z|(?:because|since|it|there)\b)")
_TEXT_SET_OFF = re.compile(r"[.。]|,? because|, since|, which (?![^.]{0,80}(?:, is|\bnot\b))")
_PHRASE_END = re.compile(r"[.,;!。\n]| before| without")
_LATER_LABEL = re.compile(r"\(?[b-z][.)] ")
_UNFINISHED = re.compile(r"\)?,? \(?(?:or|and)\W{0,3}\Z")


def named_by(statements: Iterable[Statement]) -> frozenset[int]:
    return frozenset(index for statement in statements for index in statement.options)


def find_statements(lowered: str, mentions: list[Mention], count: int) -> Iterator[Statement]:
    """`count` is the number of options."""
    groups = list(grouped(lowered, mentions))
    items = list_items(lowered, groups)
    since = 0
    for group in groups:
        before = lowered[max(since, group.start - REACH) : group.start]
        clause = clause_before(lowered, group.start)
        since, options = group.end, group.options
        if len(options) >= count and "\n" in lowered[group.start : group.end]:
            stance = Stance.PASSING  # the options, copied out
        else:
            stance = _stance(lowered, group, before, clause, group.start in items)
        if stance >= Stance.NAMED and not _is_own_claim(lowered, clause, group.end):
            stance = Stance.PASSING
        hedged = group.hedged or bool(_UNFINISHED.match(lowered, group.end))
        concluding = stance >= Stance.SUGGESTED and bool(wording.CONCLUDING.search(clause))
        yield Statement(group.start, group.end, options, stance, hedged, concluding)


def _stance(lowered: str, group: Group, before: str, clause: str, listed: bool) -> Stance:
    end = group.end
    declared = wording.DECLARES_BEFORE.search(before)
    approved = wording.APPROVES_AFTER.match(lowered, end)
    runs_on = declared and before.endswith("\n") and wording.VERB_AFTER.match(lowered, end)
    if (listed or runs_on) and group.options == {0} and not approved:
        declared, before = None, ""  # "Answer:" heads a discussion of each option
    # "The answer is B. This is false" goes on to describe the choice.
    if not (declared and lowered.startswith((".", ",", ":", "\n", " -", " ("), end)):
        if wording.CALLS_FALSE_AFTER.match(lowered, end):
            return Stance.FALSE
        if wording.REJECTS_AFTER.match(lowered, end):
            return Stance.REJECTED
    if wording.REJECTS_BEFORE.search(before[-_NEAR:]):
        return Stance.REJECTED
    if declared := declared or wording.DECLARES_AFTER.match(lowered, end):
        return Stance.APPROVED if wording.SOFTENS.search(declared[0]) else Stance.DECLARED
    if approved:
        return Stance.APPROVED
    placed = _by_layout(lowered, group, before, listed)
    return _by_prose(lowered, group, before, clause) if placed is None else placed


def _by_layout(lowered: str, group: Group, before: str, listed: bool) -> Stance | None:
    """The stance of an option that starts a line."""
    if not starts_line(lowered, group.start):
        return None
    if group.mentions[0].lettered:
        line = lowered[group.end : group.end + 3 * REACH].partition("\n")[0]
        if verdict := wording.LINE_VERDICT.search(line[-_NEAR:]):
            return Stance.APPROVED if verdict["right"] else Stance.FALSE
    if listed:
        return Stance.APPROVED if wording.TICKED_BEFORE.search(before[-2:]) else Stance.PASSING
    if group.start <= 2 and _opens(lowered, group):
        return Stance.DECLARED
    return Stance.APPROVED if group.mentions[0].lettered and _ends_line(lowered, group) else None


def _by_prose(lowered: str, group: Group, before: str, clause: str) -> Stance:
    end, first = group.end, group.mentions[0]
    if wording.APPROVES_BEFORE.search(before):
        return Stance.APPROVED
    if wording.CORRECTS_BEFORE.search(before[-_NEAR:]) and _SET_OFF.match(lowered, end):
        return Stance.APPROVED
    if not clause.strip(" (") and _ends_line(lowered, group):  # a sentence by itself
        closes = first.lettered and end >= len(lowered) - 2
        return Stance.APPROVED if closes else Stance.SUGGESTED
    if (opening := wording.SUBORDINATE.match(clause)) and opening.end() < len(clause):
        clause = clause[opening.end() :]
    in_passing = wording.IN_PASSING.search(wording.OWN_CLAIM_AGAIN.split(clause)[-1])
    if in_passing or wording.SUM_GOES_ON_AFTER.match(lowered, end):
        return Stance.PASSING
    if wording.CONTRASTS.search(clause):
        return Stance.CONTRASTED
    if wording.SUGGESTS_BEFORE.search(before[-_NEAR:]):
        return Stance.SUGGESTED
    following = _PHRASE_END.split(lowered[end : end + _NEAR // 2])[0]
    if wording.IN_PASSING.search(following):
        return Stance.PASSING
    # A lone letter or number counts only as the subject or the complement of its sentence.
    placed = (
        group.start == 0
        or lowered[end : end + 2] in ("", ".")
        or before.endswith((" is ", " are "))
    )
    return Stance.NAMED if first.distinct or placed else Stance.PASSING


def _ends_line(lowered: str, group: Group) -> bool:
    return bool(LINE_END.match(lowered, group.end))


def _opens(lowered: str, group: Group) -> bool:
    """The reply starts with its answer, set off from what follows."""
    first = group.mentions[0]
    # A discussion of each option in turn would begin with A.
    if first.lettered and _LATER_LABEL.match(lowered, group.start):
        return True
    if first.lettered or not first.distinct:
        return bool(_SET_OFF.match(lowered, group.end))
    return _ends_line(lowered, group) or bool(_TEXT_SET_OFF.match(lowered, group.end))


def _is_own_claim(lowered: str, clause: str, end: int) -> bool:
    """It is no supposition, no question, and not what somebody else says."""
    if wording.SUPPOSES_AFTER.match(lowered, end):
        return False
    if not wording.NOT_OWN_CLAIM.search(wording.OWN_CLAIM_AGAIN.split(clause)[-1]):
        return True
    return bool(wording.AGREES_AFTER.match(lowered, end))
