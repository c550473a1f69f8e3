"""What a reply says of each option that it names."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from medschool.reasoning.reading import wording
from medschool.reasoning.reading.mentions import Mention

# How far from an option its wording may be. It keeps the time linear in the reply's length.
REACH = 160


class Stance(IntEnum):
    """From against an option to firmly for it."""

    FALSE = 0
    REJECTED = 1
    PASSING = 2
    CONTRASTED = 3
    NAMED = 4
    SUGGESTED = 5
    APPROVED = 6
    DECLARED = 7


class Statement(NamedTuple):
    start: int
    end: int
    options: frozenset[int]
    stance: Stance
    hedged: bool
    """It offers its options as alternatives: "A or C"."""
    concluding: bool


class _Group(NamedTuple):
    """Mentions that are spoken of together: "A, B and C"."""

    mentions: list[Mention]
    hedged: bool = False

    @property
    def start(self) -> int:
        return self.mentions[0].start

    @property
    def end(self) -> int:
        return self.mentions[-1].end

    @property
    def options(self) -> frozenset[int]:
        return frozenset().union(*(mention.options for mention in self.mentions))


_SENTENCE_END = re.compile(r"[.!?;] |[。;]|(?<!:)\n")
_LINE_START = re.compile(r"(?:\A|\n)\W{0,3}(?:\d\d?\. )?\Z")
_LINE_END = re.compile(r"[).,。! ]{0,3}(?:\n|\Z)")
_SET_OFF = re.compile(r"\)? ?(?:[.,:;!。\n(]|[-–—] |\Z|because\b|since\b|(?:it|there)\b)")
_LABEL = re.compile(r"\(?[b-z][.)] ")
_UNFINISHED = re.compile(r"\)?,? \(?(?:or|and)\W{0,3}\Z")


def named_by(statements: Iterable[Statement]) -> frozenset[int]:
    return frozenset(index for statement in statements for index in statement.options)


def find_statements(lowered: str, mentions: list[Mention], count: int) -> Iterator[Statement]:
    """`count` is the number of options."""
    groups = list(_grouped(lowered, mentions))
    listed = _listed(lowered, groups)
    for number, group in enumerate(groups):
        since = groups[number - 1].end if number else 0
        before = lowered[max(since, group.start - REACH) : group.start]
        clause = _clause_before(lowered, group.start)
        stance = _stance(lowered, group, before, clause, number in listed)
        options = group.options
        if len(options) >= count > 1 and "\n" in lowered[group.start : group.end]:
            stance = Stance.PASSING  # the options, copied out
        hedged = group.hedged or bool(_UNFINISHED.match(lowered, group.end))
        concluding = stance >= Stance.SUGGESTED and bool(wording.CONCLUDING.search(clause))
        yield Statement(group.start, group.end, options, stance, hedged, concluding)


def _grouped(lowered: str, mentions: list[Mention]) -> Iterator[_Group]:
    run: list[Mention] = []
    hedged = False
    for mention in mentions:
        joint = wording.JOINS.fullmatch(lowered, run[-1].end, mention.start) if run else None
        if run and not (joint or _continues_column(lowered, run[-1], mention)):
            yield from _parted(lowered, _Group(run, hedged))
            run, hedged = [], False
        run.append(mention)
        hedged |= bool(joint and (joint["or"] or joint["hedge"]))
    if run:
        yield from _parted(lowered, _Group(run, hedged))


def _continues_column(lowered: str, last: Mention, mention: Mention) -> bool:
    """Each is a line of its own, one under the other."""
    gap = _LINE_END.match(lowered, last.end)
    return bool(
        gap
        and gap.end() == mention.start
        and last.lettered == mention.lettered
        and _starts_line(lowered, last.start)
        and _LINE_END.match(lowered, mention.end)
    )


def _parted(lowered: str, group: _Group) -> list[_Group]:
    """In "the answer is B, and C is wrong", B and C belong to different clauses."""
    *others, last = group.mentions
    if any(last.options == other.options for other in others[:3]) and len(others) > 1:
        return [_Group(others, group.hedged), _Group([last])]  # "between B and D, B is better"
    first, *rest = group.mentions
    if not rest or group.hedged:
        return [group]
    comma = lowered.startswith((",", ";"), first.end)
    clause = _clause_before(lowered, first.start)
    ends_clause = comma and len(rest) == 1 and wording.SUBORDINATE.fullmatch(clause)
    starts_clause = (
        wording.VERB_AFTER.match(lowered, group.end)
        and (comma or lowered.startswith(" is", group.end))
        and wording.DECLARES_BEFORE.search(clause)
    )
    semicolon = lowered.startswith(";", first.end) and not _LINE_END.match(lowered, group.end)
    return [_Group([first]), _Group(rest)] if ends_clause or starts_clause or semicolon else [group]


def _starts_line(lowered: str, at: int) -> bool:
    return bool(_LINE_START.search(lowered, max(at - 8, 0), at))


def _listed(lowered: str, groups: list[_Group]) -> set[int]:
    """Which groups head the items of a list that goes through the options."""
    heads = [
        number
        for number, group in enumerate(groups)
        if group.mentions[0].lettered and _starts_line(lowered, group.start)
    ]
    listed: set[int] = set()
    for above, below in zip(heads, heads[1:], strict=False):
        first, second = groups[above], groups[below]
        if min(second.options) <= max(first.options):
            continue
        # An answer that stands alone may be followed by a list of the other options.
        starts_list = min(first.options) == 0 and not (
            _LINE_END.match(lowered, first.end)
            and wording.OTHER_OPTIONS.search(lowered, first.end, second.start)
        )
        listed.update([above, below] if starts_list else [below])
    return listed


def _clause_before(lowered: str, at: int) -> str:
    return _SENTENCE_END.split(lowered[max(at - REACH, 0) : at])[-1]


def _stance(lowered: str, group: _Group, before: str, clause: str, listed: bool) -> Stance:
    end = group.end
    declared = wording.DECLARES_BEFORE.search(before)
    runs_on = declared and before.endswith("\n") and wording.VERB_AFTER.match(lowered, end)
    if (
        (listed or runs_on)
        and group.options == {0}
        and not wording.APPROVES_AFTER.match(lowered, end)
    ):
        declared, before = None, ""  # "Answer:" heads a discussion of each option
    # "The answer is B. This is not a ..." goes on to describe the choice.
    if not (declared and lowered.startswith((".", ",", ":", "\n", " -", " ("), end)):
        if wording.CALLS_FALSE_AFTER.match(lowered, end):
            return Stance.FALSE
        if wording.REJECTS_AFTER.match(lowered, end):
            return Stance.REJECTED
    if wording.REJECTS_BEFORE.search(before[-48:]):
        return Stance.REJECTED
    if declared or wording.DECLARES_AFTER.match(lowered, end):
        said = declared[0] if declared else lowered[end : end + 12]
        supposed = wording.ONLY_WOULD.search(said) and not said.startswith(("i ", "we ", "my "))
        stance = Stance.APPROVED if supposed else Stance.DECLARED
    else:
        stance = _milder_stance(lowered, group, before, clause, listed)
    if stance >= Stance.NAMED and not _is_own_claim(lowered, clause, end):
        return Stance.PASSING
    return stance


def _milder_stance(lowered: str, group: _Group, before: str, clause: str, listed: bool) -> Stance:
    start, end, first = group.start, group.end, group.mentions[0]
    if wording.APPROVES_AFTER.match(lowered, end):
        return Stance.APPROVED
    starts_line = _starts_line(lowered, start)
    if starts_line and first.lettered:
        line = lowered[end : end + 3 * REACH].partition("\n")[0]
        if verdict := wording.LINE_VERDICT.search(line[-32:]):
            return Stance.APPROVED if verdict["right"] else Stance.FALSE
    if listed:
        return Stance.APPROVED if before.rstrip().endswith(tuple("✅✔✓☑")) else Stance.PASSING
    if start <= 2 and starts_line and _opens(lowered, group):
        return Stance.DECLARED
    if wording.APPROVES_BEFORE.search(before):
        return Stance.APPROVED
    alone = (starts_line or not clause.strip(" (")) and _LINE_END.match(lowered, end)
    if alone and (starts_line or end >= len(lowered) - 2):
        return Stance.APPROVED if first.lettered else Stance.SUGGESTED
    if wording.CORRECTS_BEFORE.search(before[-32:]) and _SET_OFF.match(lowered, end):
        return Stance.APPROVED
    if (opening := wording.SUBORDINATE.match(clause)) and opening.end() < len(clause):
        clause = clause[opening.end() :]
    if wording.IN_PASSING.search(wording.OWN_CLAIM_AGAIN.split(clause)[-1]):
        return Stance.PASSING
    if wording.CONTRASTS.search(clause):
        return Stance.CONTRASTED
    if wording.SUM_GOES_ON.match(lowered, end):
        return Stance.PASSING
    if wording.SUGGESTS_BEFORE.search(before[-48:]):
        return Stance.SUGGESTED
    following = _SENTENCE_END.split(lowered[end : end + 24])[0].partition(",")[0]
    if wording.IN_PASSING.search(following):
        return Stance.PASSING
    # A lone letter or number counts only as the subject or the complement of its sentence.
    placed = start == 0 or lowered[end : end + 2] in ("", ".") or before.endswith(" is ")
    return Stance.NAMED if first.distinct or placed else Stance.PASSING


def _opens(lowered: str, group: _Group) -> bool:
    """The reply starts with its answer, set off from what follows."""
    first = group.mentions[0]
    # A discussion of each option in turn would begin with A.
    if first.lettered and 0 not in first.options and _LABEL.match(lowered, group.start):
        return True
    if first.lettered or not first.distinct:
        return bool(_SET_OFF.match(lowered, group.end))
    ends = _LINE_END.match(lowered, group.end)
    return bool(ends) or lowered.startswith(
        (".", "。", ", because", " because", ", since"), group.end
    )


def _is_own_claim(lowered: str, clause: str, end: int) -> bool:
    """It is no supposition, no question, and not what somebody else says."""
    if wording.SUPPOSES_AFTER.match(lowered, end):
        return False
    if not wording.NOT_OWN_CLAIM.search(wording.OWN_CLAIM_AGAIN.split(clause)[-1]):
        return True
    return bool(wording.AGREES_AFTER.match(lowered, end))
