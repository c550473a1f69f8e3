"""The filter: drafts that are read back as the facts that they were written from."""

from collections.abc import Sequence
from typing import NamedTuple

from medschool.clinic.write.describe.facts import Fact, Facts
from medschool.clinic.write.describe.roundtrip import RoundTrip, as_taught
from medschool.clinic.write.describe.templates import Templates
from medschool.data.sentences import placed_sentences
from medschool.errors import TooLongError
from medschool.runs.loop import together


class Match(NamedTuple):
    text: str | None
    """None if no draft had half of the facts before it went wrong."""
    drafts: int
    """How many were written."""
    completed: bool = False
    """It is not the draft as written: that was shortened, or template sentences follow it."""


async def matching(
    trip: RoundTrip, templates: Templates, rows: Sequence[Facts], drafts: int, seed: int
) -> list[Match]:
    """All rows are written and then all read, as a forward pass runs only one of the adapters.

    A draft that only lacks facts is completed. Were it dropped, mostly short rows would be kept,
    and the writer would not learn to finish long ones.
    """
    found = [Match(None, drafts)] * len(rows)
    for attempt in range(drafts):
        left = [index for index, match in enumerate(found) if not match.text]
        texts = await together(*(_written(trip, rows[n], attempt, seed) for n in left))
        pairs = list(zip(left, texts, strict=True))
        starts = await together(*(_sound_start(trip, rows[n], text) for n, text in pairs))
        for (index, draft), (start, missing) in zip(pairs, starts, strict=True):
            facts = as_taught(rows[index], trip.names)
            if 2 * len(missing) <= len(facts):
                rest = (s.text for s in templates.sentences(facts) if missing & set(s.facts))
                text = " ".join([start, *rest])
                found[index] = Match(text, attempt + 1, text != draft)
    return found


async def _written(trip: RoundTrip, facts: Facts, attempt: int, seed: int) -> str:
    try:
        reply = await trip.write(facts, attempt, seed)
    except TooLongError:
        return ""
    return reply.text.strip() if reply.finish == "stop" else ""


async def _sound_start(trip: RoundTrip, facts: Facts, draft: str) -> tuple[str, set[Fact]]:
    """The draft for as long as each sentence brings a new fact and no false one, and what is left.

    Read whole, a draft that contradicts itself may pass, as the reader gives one value a name.
    """
    kept, missing = "", set(as_taught(facts, trip.names))
    for start, sentence in placed_sentences(draft):
        longer = draft[: start + len(sentence)]
        try:
            reading = await trip.read_back(facts, longer) if missing else None
        except TooLongError:
            break
        if not reading or reading.adds or not set(reading.missing) < missing:
            break
        kept, missing = longer, set(reading.missing)
    return kept, missing
