"""Where the turns that all sources share end, and each one's own begin."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from medschool.data.question import Message
from medschool.school.study.creating.offers import Entry
from medschool.school.study.creating.wording import plain
from medschool.school.study.records import Answer


class Parted(NamedTuple):
    context: str
    turns: tuple[Message, ...]
    """They end in the user's turn, or there are none."""
    answers: tuple[Answer, ...]
    hidden: bool
    """A system turn that some source lacks was taken out, as it would give a source away."""


def whole(entry: Entry) -> tuple[Message, ...]:
    return entry.turns + (entry.answer.turns if entry.answer else ())


def parted(entries: Sequence[Entry]) -> Parted:
    systems = [{plain(t.content) for t in whole(e) if t.role == "system"} for e in entries]
    shared = set.intersection(*systems)

    def shown(turns: Sequence[Message]) -> tuple[Message, ...]:
        return tuple(t for t in turns if t.role != "system" or plain(t.content) in shared)

    given = [shown(entry.turns) for entry in entries]
    columns = takewhile(_alike, zip(*given, strict=False))
    alike = [turns[0] for turns in columns]
    ends = [number for number, turn in enumerate(alike, 1) if turn.role == "user"]
    context = entries[0].context
    if ends:
        cut = ends[0] if len(entries) == 1 and entries[0].conversation else ends[-1]
    else:
        prompts = [turn.content for turn in takewhile(lambda t: t.role == "system", alike)]
        cut, context = len(prompts), "\n\n".join(filter(None, [context, *prompts]))
    answers = tuple(
        replace(entry.answer, turns=own[cut:] + shown(entry.answer.turns))
        for entry, own in zip(entries, given, strict=True)
        if entry.answer
    )
    return Parted(
        context, given[0][:cut] if ends else (), answers, any(own != shared for own in systems)
    )


def _alike(turns: Sequence[Message]) -> bool:
    return len(set(turns)) == 1 or len({(t.role, plain(t.content)) for t in turns}) == 1
