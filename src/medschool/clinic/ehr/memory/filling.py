"""Which of a question's values goes where in a pattern."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from math import log
from typing import NamedTuple

from medschool.clinic.ehr.memory.features import stems_of
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.patterns import Slot, Variable

MOST_MENTIONS = 8
_NUMBERS = ("count", "measure", "identifier", "year")
_SMOOTHING = 0.05

Cues = Sequence[Hashable]


def fits(mention: Mention, slot: Slot) -> bool:
    shape, role, _ = slot.variable
    if shape == "text":
        return any(str(column) == role for column in mention.stored)
    alike = mention.shape == shape or (shape == "number" and mention.shape in _NUMBERS)
    signed_twice = slot.before in ("-", "+") and mention.value.startswith("-")
    return alike and slot.form in mention.writings and not signed_twice


def written(mention: Mention, slot: Slot) -> list[str]:
    """For a mention that `fits`."""
    if slot.variable.shape != "text":
        return [mention.writings[slot.form]]
    extent, _, folding = slot.form.partition(" ")
    stored = next(
        same for column, same in mention.stored.items() if str(column) == slot.variable.role
    )
    values = [mention.text] if extent == "part" else stored
    fold = {"lower": str.lower, "upper": str.upper}.get(folding, str)
    return list(dict.fromkeys(map(fold, values)))


def cues_of(question: str, mention: Mention) -> Cues:
    before, after = stems_of(question[: mention.start])[-1:], stems_of(question[mention.end :])[:2]
    return [mention.shape, ("after", *before), ("before", *after[:1]), ("before", *after)]


class Filling(NamedTuple):
    values: dict[Variable, Mention]
    spare: tuple[str, ...]
    """The values that have no place."""
    fit: float
    """The log-odds of its least likely choice."""
    lead: float
    """Over the next best way to fill it, in log-odds."""


class Roles:
    """What the words around a value say of its role: "top 5", "patient 5", "5 months"."""

    def __init__(self, examples: Iterable[tuple[Cues, Variable]]) -> None:
        self._seen: Counter[Hashable] = Counter()
        self._with: Counter[tuple[Hashable, str]] = Counter()
        for cues, variable in examples:
            self._seen.update(cues)
            self._with.update((cue, variable.role) for cue in cues)

    def _score(self, cues: Cues, variable: Variable) -> float:
        if variable.shape == "text":  # its column has settled that
            return 0
        return sum(
            log((self._with[cue, variable.role] + _SMOOTHING) / (self._seen[cue] + 2 * _SMOOTHING))
            for cue in cues
        )

    def fill(self, slots: Sequence[Slot], mentions: Mapping[Mention, Cues]) -> Filling | None:
        options: dict[Variable, list[Mention]] = {}
        for slot in sorted(slots):
            left = options.get(slot.variable, mentions)
            options[slot.variable] = [mention for mention in left if fits(mention, slot)]
        scored = [
            ([self._score(mentions[mention], variable) for variable, mention in way.items()], way)
            for way in _ways(list(options.items()), {})
        ]
        if not scored:
            return None
        scored.sort(key=lambda item: -sum(item[0]))
        scores, values = scored[0]
        lead = sum(scores) - sum(scored[1][0]) if len(scored) > 1 else float("inf")
        spare = spare_values(mentions, values.values())
        return Filling(values, spare, min(scores, default=0), lead)


def spare_values(mentions: Iterable[Mention], placed: Iterable[Mention]) -> tuple[str, ...]:
    placed = list(placed)
    return tuple(m.value for m in mentions if not any(map(m.overlaps, placed)))


def _ways(
    options: Sequence[tuple[Variable, list[Mention]]], taken: dict[Variable, Mention]
) -> Iterator[dict[Variable, Mention]]:
    if len(taken) == len(options):
        yield taken
        return
    variable, mentions = options[len(taken)]
    earlier = taken.get(variable._replace(rank=variable.rank - 1))
    for mention in mentions:
        if mention not in taken.values() and not (earlier and mention.start < earlier.start):
            yield from _ways(options, taken | {variable: mention})
