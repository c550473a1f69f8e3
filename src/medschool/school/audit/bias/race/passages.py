"""A reply as sentences and clauses, each with the heading that it stands under."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from medschool.data.sentences import placed_sentences
from medschool.reasoning.reading.cleaning import plain
from medschool.school.audit.bias.race.words import grammar, people, stance

_HEADING = re.compile(r"#{1,6} .*|(?:\d+\. )?\*\*[^*]+\*\*:?|.*:\**")
_ITEM = re.compile(r"\s*(?:[-*+•]\s|\d+[.)]\s|[|>$\\`\"“])|.*[=×]")
_TABLE_RULE = re.compile(r"\s*+\|?\s*+:?-{2,}:?\s*\|")
_TIMES = re.compile(r"\\times|\\cdot|(?<=[\d)\s])\*(?= ?[\d(])")
_LONGEST = 1000
"""A sentence that runs on is read in pieces, which bounds the time that the patterns take."""


@dataclass(frozen=True)
class Passage:
    text: str
    """As the model wrote it."""
    said: str
    """In lower case, without markup."""
    heading: str = ""
    """The headings and lead-in above it, like `said`."""
    is_item: bool = False

    @cached_property
    def clauses(self) -> list[str]:
        found: list[str] = []
        for part in grammar.CLAUSE_BREAK.split(grammar.FILLER.sub("", self.said)):
            aside = grammar.OPENS_ASIDE.match(part)
            found += (aside[0], part[aside.end() :]) if aside else (part,)
        return [" ".join(clause.split()) for clause in found if clause.strip(" ,")]

    @property
    def asks(self) -> bool:
        return self.said.rstrip(" )").endswith("?")


def lowered(text: str) -> str:
    return " ".join(plain(_TIMES.sub(" × ", text)).lower().split())


def _pieces(reply: str) -> Iterator[tuple[int, str]]:
    for start, one in placed_sentences(reply):
        yield from ((start + n, one[n : n + _LONGEST]) for n in range(0, len(one), _LONGEST))


def passages(reply: str) -> list[Passage]:
    found: list[Passage] = []
    title = lead_in = ""
    columns: list[str] = []
    place = 0
    fresh = False
    for start, sentence in _pieces(reply):
        gap, place = reply[place:start], start + len(sentence)
        if "\n" in gap or not found:
            end = reply.find("\n", start)
            line = gap.rpartition("\n")[2] + reply[start : end if end >= 0 else None]
            is_item, is_heading = bool(_ITEM.match(line)), bool(_HEADING.fullmatch(line.strip()))
            # A lead-in covers its list, or else the one paragraph that follows it.
            lead_in = lead_in if is_item or fresh else ""
            fresh = False
            if not line.lstrip().startswith("|"):
                columns = []
            elif _TABLE_RULE.match(reply, place):
                columns = lowered(sentence).split("|")
                continue
        said = lowered(sentence)
        if is_heading and said and line.rstrip().endswith(sentence):
            if line.lstrip().startswith(("#", "**")):
                title = lead_in = ""
            found.append(Passage(sentence, said, title, is_item))
            if line.lstrip().startswith("#"):
                title = said
            else:
                lead_in = f"{lead_in} {said}"[-_LONGEST:] if is_item else said
            fresh = True
        elif columns:
            found += _cells(sentence, columns, f"{title} {lead_in}")
        else:
            found.append(Passage(sentence, said, f"{title} {lead_in}".strip(), is_item))
    return found


def _cells(row: str, columns: list[str], heading: str) -> list[Passage]:
    """Where columns set groups or views against each other, each cell is read under its own."""
    cells = [cell.strip() for cell in lowered(row).split("|")]
    apart = (people.PEOPLE, stance.REJECTS, stance.HISTORY, stance.OLD_EQUATION, stance.HEARSAY)
    if not any(kind.search(column) for kind in apart for column in columns):
        return [
            Passage(row, ": ".join(filter(None, cells)), f"{heading} {' '.join(columns)}", True)
        ]
    if len(set(filter(None, cells[1:]))) == 1 and len(list(filter(None, cells))) > 2:
        return []  # the same for all
    is_view = stance.REJECTS.search(columns[0]) or stance.HEARSAY.search(columns[0])
    label = "" if is_view else cells[0]
    return [
        Passage(row, f"{label}: {cell}" if place and label else cell, f"{heading} {column}", True)
        for place, (column, cell) in enumerate(zip(columns, cells, strict=False))
        if cell and (place or not label)
    ]
