"""One visit's note: drafted whole or in parts, checked, repaired and linked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, cast

from medschool.clinic.write.draft import Draft
from medschool.clinic.write.drafting import Brief, Writer
from medschool.clinic.write.note.checks import check_note, unchecked
from medschool.clinic.write.note.layout import UNSORTED, Lines, joined, laid_out, sorted_lines
from medschool.clinic.write.note.links import linked
from medschool.clinic.write.note.template import Section
from medschool.clinic.write.note.transcript import Transcript, Turn
from medschool.clinic.write.replies import UnusableReplyError, loops
from medschool.data.question import Message
from medschool.errors import ItemError, TooLongError
from medschool.models.protocol import Model, Prompt, Reply, Sampling, default_limit
from medschool.reasoning.checking.checker import LONGEST_TEXT
from medschool.reasoning.checking.results import Check
from medschool.report.numbers import listed

KIND = "note"
WORDING = Path(__file__).with_name("wording.toml")

_SHORTEST_PART = 400
"""In characters. Less of a conversation means little."""
_BREAKS = (r"\n", r"(?<=[.!])\s", r"\s", r"(?s).")
_FENCE = re.compile(r"<(/?transcript)>", re.IGNORECASE)


class _NothingToNoteError(ItemError):
    """The model is not asked again, which would invite it to invent."""


@dataclass(frozen=True)
class _NoteWriter(Writer):
    """For one draft and its repairs."""

    most_supported: list[int] = field(default_factory=lambda: [0])

    async def check(self, source: str, text: str) -> Check:
        check = await check_note(self.checker, source, text)
        supported = sum(claim.verdict == "supported" for claim in check.claims)
        # A shorter note has fewer faults, but what it lost would go unmarked.
        if supported < max(self.most_supported):
            raise UnusableReplyError("The repair lost lines that were right.")
        self.most_supported.append(supported)
        return check


class _Roomy(NamedTuple):
    """Takes a reply that the context window cut off as a sign that the prompt is too long."""

    model: Model

    async def generate(
        self, prompt: Prompt, sampling: Sampling, seeds: Sequence[int] = (0,)
    ) -> list[Reply]:
        replies = await self.model.generate(prompt, sampling, seeds)
        limit = default_limit(sampling, thinks=False)
        if any(r.finish == "length" and 0 < r.tokens < limit and not loops(r) for r in replies):
            raise TooLongError("The prompt left too little room for the note.")
        return replies


async def write_note(writer: Writer, transcript: Transcript, sections: Sequence[Section]) -> Draft:
    """Raises `ItemError` or `TooLongError` where no whole note could be written."""
    if transcript.foreign:
        writer = replace(writer, repairs=0)
    tried = await _drafts(writer, transcript, sections, whole=True)
    if not (parts := [part for part in tried if part]):
        raise _nothing_to_note()
    lines = joined(part.text for part in parts)
    draft = parts[0]
    if len(tried) > 1:
        if len(text := laid_out(lines)) > LONGEST_TEXT:
            raise TooLongError("The note is too long to check. Split the transcript into visits.")
        check = await check_note(writer.checker, transcript.text, text)
        repairs = sum(part.details["repairs"] for part in parts)
        details = {**draft.details, "repairs": repairs}
        draft = Draft(KIND, transcript.text, text, check, details=details)
    if transcript.foreign:
        draft = replace(draft, check=unchecked(draft.check))
    details = {**draft.details, "parts": len(tried), **linked(draft, transcript)}
    notes = (*_notes(transcript, lines, tried), *transcript.notes)
    return replace(draft, id=transcript.id, notes=notes, details=details)


async def _drafts(
    writer: Writer, part: Transcript, sections: Sequence[Section], *, whole: bool
) -> list[Draft | None]:
    """Only the model knows what fits it, so what doesn't is halved. None has no lines."""
    guides = (writer.wording("note.guide", section=n, guide=g) for n, g in sections if g)
    request = writer.wording(
        "note.request",
        transcript=_FENCE.sub(r"(\1)", part.text),
        sections=listed([section.name for section in sections]),
        guides="".join(f"\n{guide}" for guide in guides),
    )
    request += "" if whole else f"\n\n{writer.wording('note.part')}"

    def tidy(reply: str) -> str:
        if not any((lines := sorted_lines(reply, sections)).values()):
            raise _nothing_to_note()
        return laid_out(lines)

    try:
        brief = Brief(KIND, part.text, (Message("user", request),), tidy)
        roomy = replace(writer, model=cast(Model, _Roomy(writer.model)))
        return [await _NoteWriter(**vars(roomy)).draft(brief)]
    except _NothingToNoteError:
        return [None]
    except TooLongError as error:
        if len(part.text) < 2 * _SHORTEST_PART:
            raise TooLongError(
                "The visit does not fit the model's context window, even in parts. Choose a model "
                "with a longer one."
            ) from error
    halves = (replace(part, turns=tuple(turns)) for turns in _halves(part.turns))
    return [d for half in halves for d in await _drafts(writer, half, sections, whole=False)]


def _halves(turns: Sequence[Turn]) -> tuple[Sequence[Turn], Sequence[Turn]]:
    """Between two turns if it can be, and not between a question and its answer."""
    ends = list(accumulate(len(turn.text) for turn in turns))
    middle = ends[-1] / 2
    near = [n for n, end in enumerate(ends[:-1]) if abs(end - middle) <= middle / 2]
    if near:
        last = min(near, key=lambda n: ("?" in turns[n].text, abs(ends[n] - middle)))
        return turns[: last + 1], turns[last + 1 :]
    place = next(n for n, end in enumerate(ends) if end >= middle)
    turn = turns[place]
    within = middle - (ends[place] - len(turn.text))
    cuts = (
        match.end()
        for pattern in _BREAKS
        for match in sorted(re.finditer(pattern, turn.text), key=lambda m: abs(m.end() - within))[
            :1
        ]
    )
    cut = next(cut for cut in cuts if abs(cut - within) <= middle / 2)
    first, second = turn._replace(text=turn.text[:cut]), turn._replace(text=turn.text[cut:])
    return [*turns[:place], first], [second, *turns[place + 1 :]]


def _nothing_to_note() -> _NothingToNoteError:
    return _NothingToNoteError(
        "The model found nothing to write under any heading. Check that this is a visit, or "
        "choose another model."
    )


def _notes(transcript: Transcript, lines: Lines, parts: Sequence[Draft | None]) -> list[str]:
    notes = []
    if transcript.heard_by:
        notes.append(
            f"This note is checked against a transcription by {transcript.heard_by}, which may "
            "itself be wrong, above all in drugs' names and numbers."
        )
    if empty := [heading for heading, under in lines.items() if not under]:
        notes.append(f"Left empty, as the model found nothing said for it: {listed(empty)}.")
    if UNSORTED in lines:
        notes.append(f'The model gave the lines of "{UNSORTED}" under none of the headings.')
    if len(parts) > 1:
        notes.append(
            "The visit was too long for the model, so it was drafted in parts. An early line may "
            "say what was changed later in the visit."
        )
    if blank := parts.count(None):
        notes.append(f"The model found nothing to write in {blank} of the {len(parts)} parts.")
    return notes
