"""Each line of a note, with the words that it rests on, who said them and when."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from medschool.clinic.write.draft import Draft
from medschool.clinic.write.note.transcript import Transcript, clock
from medschool.reasoning.checking.marks import Piece
from medschool.reasoning.checking.results import Claim, Span


def linked(draft: Draft, transcript: Transcript) -> dict[str, Any]:
    """Fields for `Draft.details`. `links` says in words what `lines` holds."""
    starts, headings, start = [], [], 0
    for block in draft.text.split("\n\n"):
        starts.append(start)
        headings.append(block.partition(":")[0])
        start += len(block) + 2
    lines, links = [], []
    for claim in draft.check.claims:
        said = [quote for span in claim.evidence for quote in _quotes(span, transcript)]
        section = headings[bisect_right(starts, claim.start) - 1]
        lines.append(
            {"section": section, "text": claim.text, "verdict": claim.verdict, "said": said}
        )
        if said:
            links.append(_in_words(claim, said))
    turns = [
        {"start": start, "end": end, "speaker": turn.speaker or None, "seconds": turn.seconds}
        for turn, start, end in transcript.placed
    ]
    return {"lines": lines, "links": links, "turns": turns}


def _quotes(span: Span, transcript: Transcript) -> Iterator[dict[str, Any]]:
    """One, unless the speaker changes within the sentence."""
    placed = list(transcript.within(span.start, span.end))
    while placed:
        speaker = placed[0].turn.speaker
        size = next((n for n, p in enumerate(placed) if p.turn.speaker != speaker), len(placed))
        own, placed = placed[:size], placed[size:]
        start, end = max(span.start, own[0].start), min(span.end, own[-1].end)
        times = [time for one in own for time in one.turn.seconds or ()]
        yield {
            "text": transcript.text[start:end],
            "start": start,
            "end": end,
            "speaker": speaker or None,
            "seconds": [min(times), max(times)] if times else None,
            "unsure": any(one.turn.unsure for one in own),
        }


def _in_words(claim: Claim, said: list[dict[str, Any]]) -> str:
    quotes = []
    for quote in said:
        times = "–".join(dict.fromkeys(map(clock, quote["seconds"] or ())))
        doubt = "transcriber unsure" if quote["unsure"] else ""
        about = ", ".join(filter(None, (quote["speaker"], times, doubt)))
        quotes.append(f'"{quote["text"]}"' + (f" ({about})" if about else ""))
    label = Piece("", claim).label
    line = f"{label}: {claim.text} Nearest:" if label else f"{claim.text} From:"
    return f"{line} {'; '.join(quotes)}"
