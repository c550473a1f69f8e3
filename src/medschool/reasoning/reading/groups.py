"""Joining mentions that are spoken of together, and seeing where a reply lists the options."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from medschool.reasoning.reading import wording
from medschool.reasoning.reading.cleaning import BOX
from medschool.reasoning.reading.mentions import Mention
from medschool.reasoning.reading.vocabulary import AND, ARTICLE, OR, words

# How far from an option its wording may be. It keeps the time linear in the reply's length.
REACH = 160
LINE_END = re.compile(r"[).,。! ]{0,3}(?:\n|\Z)")

_SENTENCE_END = re.compile(r"[.!?;] |[。;]|(?<!:)\n")
_LINE_START = re.compile(r"(?:\A|\n)\W{0,3}(?:\d\d?\. )?\Z")
_JOINS = words(
    rf"""\)?_?(?: [,、;] | (?:[,.]_?)?\(?(?:{AND}|(?P<either>{OR}|nor))
                | (?P<unsure>,_(?:maybe|possibly|perhaps)) )?
    (?:_(?:maybe|possibly|perhaps|also|else|{ARTICLE}))? [_({BOX}]{{0,3}}"""
)
_EXPLAINS = words(r"\b(?: others? | remaining | rest | why | explanation | rationale | reasoning )")


class Group(NamedTuple):
    """Such as "A, B and C", or one option alone."""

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
        return frozenset(index for mention in self.mentions for index in mention.options)


def grouped(lowered: str, mentions: list[Mention]) -> Iterator[Group]:
    run: list[Mention] = []
    hedged = False
    for mention in mentions:
        joint = _JOINS.fullmatch(lowered, run[-1].end, mention.start) if run else None
        if run and not (joint or _continues_column(lowered, run[-1], mention)):
            yield from _by_clause(lowered, Group(run, hedged))
            run, hedged = [], False
        run.append(mention)
        hedged |= bool(joint and (joint["either"] or joint["unsure"]))
    if run:
        yield from _by_clause(lowered, Group(run, hedged))


def list_items(lowered: str, groups: list[Group]) -> set[int]:
    """The starts of the groups that head the items of a list going through the options."""
    heads = [g for g in groups if g.mentions[0].lettered and starts_line(lowered, g.start)]
    items: set[int] = set()
    for above, below in pairwise(heads):
        if min(below.options) <= max(above.options):
            continue
        items.add(below.start)
        # An answer that stands alone may be followed by a list of the other options.
        apart = LINE_END.match(lowered, above.end) and _EXPLAINS.search(
            lowered, above.end, below.start
        )
        if min(above.options) == 0 and not apart:
            items.add(above.start)
    return items


def starts_line(lowered: str, at: int) -> bool:
    return bool(_LINE_START.search(lowered, max(at - 8, 0), at))


def clause_before(lowered: str, at: int) -> str:
    return _SENTENCE_END.split(lowered[max(at - REACH, 0) : at])[-1]


def _continues_column(lowered: str, last: Mention, mention: Mention) -> bool:
    """Each is a line of its own, one under the other."""
    gap = LINE_END.match(lowered, last.end)
    return bool(
        gap
        and gap.end() == mention.start
        and last.lettered == mention.lettered
        and starts_line(lowered, last.start)
        and LINE_END.match(lowered, mention.end)
    )


def _by_clause(lowered: str, group: Group) -> list[Group]:
    """Part what looks like a list but spans two clauses."""
    *others, last = group.mentions
    if len(others) > 1 and any(last.options == other.options for other in others):
        return [Group(others, group.hedged), Group([last])]  # "between B and D, B is better"
    first, *rest = group.mentions
    if not rest or group.hedged:
        return [group]
    comma = lowered.startswith((",", ";"), first.end)
    clause = clause_before(lowered, first.start)
    ends_clause = comma and len(rest) == 1 and wording.SUBORDINATE.fullmatch(clause)
    starts_clause = (  # "the answer is B, and C is wrong"
        wording.VERB_AFTER.match(lowered, group.end)
        and (comma or lowered.startswith(" is", group.end))
        and wording.DECLARES_BEFORE.search(clause)
    )
    semicolon = lowered.startswith(";", first.end) and not LINE_END.match(lowered, group.end)
    return [Group([first]), Group(rest)] if ends_clause or starts_clause or semicolon else [group]
