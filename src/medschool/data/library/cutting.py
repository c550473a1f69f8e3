"""Cutting an outline into passages that stand alone."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from medschool.data.library.blocks import MINOR, Block, Heading, Text, looks_like_heading
from medschool.data.library.document import Passage
from medschool.data.sentences import placed_sentences

SHORTEST, LONGEST = 600, 1000
_LONGEST_LEAD = 300
_LEADS = 4
_MARK = re.compile(r"\*+(?!\d)|[†‡§]+|\^[a-z]\b|(?<![\dm⁻])[¹²³⁴-⁹]")


@dataclass(frozen=True)
class _Piece:
    text: str
    source: Text
    leads: tuple[str, ...]
    """The lines to repeat above it, if it begins a passage."""
    before: str
    """A line break, or a space inside a paragraph."""


def cut(blocks: Iterable[Block], title: str = "") -> Iterator[Passage]:
    for trail, texts in _sections(blocks):
        heading = " > ".join(name[:_LONGEST_LEAD] for name in trail if name != title)
        for pieces in _packed(list(_pieces(_with_footnotes(texts)))):
            first, last = (
                pieces[0].source.page,
                pieces[-1].source.last_page or pieces[-1].source.page,
            )
            place = f"page {first}" if first == last else f"pages {first}–{last}"
            body = pieces[0].text + "".join(piece.before + piece.text for piece in pieces[1:])
            yield Passage("\n".join([*pieces[0].leads, body]), heading, place if first else "")


def _sections(blocks: Iterable[Block]) -> Iterator[tuple[list[str], list[Text]]]:
    trail: list[Heading] = []
    texts: list[Text] = []
    for block in [*(block for block in blocks if block.text), Heading("", -1)]:
        if isinstance(block, Text):
            texts.append(block)
            continue
        if not texts and trail and trail[-1].level == block.level >= MINOR:
            # Of two lines in bold, the first may be a drug and the second "Dose".
            both = f"{trail[-1].text} > {block.text}"
            if len(both) <= _LONGEST_LEAD:
                trail[-1] = replace(block, text=both)
                continue
        if not texts and trail and trail[-1].level >= block.level:
            # With nothing under it, "DO NOT GIVE IV" was a warning and no heading.
            alone = trail.pop()
            texts = [Text(alone.text, page=alone.page)]
        if texts:
            yield [heading.text for heading in trail], texts
        trail, texts = [*(h for h in trail if h.level < block.level), block], []


def _with_footnotes(texts: Sequence[Text]) -> list[Text]:
    """A row marked † takes along the note under its table, which may fall in another passage."""
    notes: dict[str, str] = {}
    noted = []
    for text in reversed(texts):
        if not text.label and (mark := _MARK.match(text.text)):
            notes[mark[0]] = text.text
        elif text.label:
            marks = dict.fromkeys(_MARK.findall(text.text))
            found = [f"({notes[m]})" for m in marks if 0 < len(notes.get(m, "")) <= _LONGEST_LEAD]
            text = replace(text, text=" ".join([text.text, *found]))
        noted.append(text)
    return noted[::-1]


def _pieces(texts: Iterable[Text]) -> Iterator[_Piece]:
    above: list[tuple[int, str]] = []
    for text in texts:
        above = [(depth, lead) for depth, lead in above if depth < text.depth]
        leads = tuple(lead for _, lead in above[-_LEADS:])
        parts = _sentences(text.text)
        opening = _shortened(text.label or parts[0])
        # An item or row is cut only if it can't be helped.
        whole = text.depth and len(text.text) + sum(map(len, leads)) + len(leads) <= LONGEST
        for number, part in enumerate([text.text] if whole else parts):
            again = (opening,) if number and text.depth else ()
            yield _Piece(part, text, leads + again, " " if number else "\n")
        # A paragraph leads in with its end, but a caption with all of it.
        short = len(text.text) <= _LONGEST_LEAD
        above.append((text.depth, _shortened(text.text if short else parts[-1])))


def _sentences(text: str) -> list[str]:
    """Unlike `sentences`, these lose no number or bullet, and none outgrows a passage."""
    starts = [start for start, _ in placed_sentences(text)][1:]
    spans = zip([0, *starts], [*starts, len(text)], strict=True)
    parts: list[str] = []
    for part in (text[start:end].strip() for start, end in spans):
        if len(part) <= LONGEST:
            parts.append(part)
            continue
        for clause in re.split(r"(?<=;) ", part):
            # A number is tied to its unit while the lines are broken.
            tied = re.sub(r"(?<=\d) ", "\xa0", clause)
            lines = textwrap.wrap(tied, SHORTEST, break_on_hyphens=False)
            parts.extend(line.replace("\xa0", " ") for line in lines)
    return parts


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LEAD else text[:_LONGEST_LEAD].rsplit(" ", 1)[0] + " …"


def _packed(pieces: Sequence[_Piece]) -> Iterator[Sequence[_Piece]]:
    start = 0
    while start < len(pieces):
        size = sum(len(lead) + 1 for lead in pieces[start].leads) + len(pieces[start].text)
        end, paragraph_end = start + 1, 0
        while end < len(pieces):
            if size >= SHORTEST and pieces[end].before == "\n" and not pieces[end].leads:
                paragraph_end = end
            size += len(pieces[end].text) + 1
            if size > LONGEST:
                end = paragraph_end or end
                break
            end += 1
        if start + 1 < end < len(pieces) and _introduces(pieces[end - 1], pieces[end]):
            end -= 1
        yield pieces[start:end]
        start = end


def _introduces(piece: _Piece, following: _Piece) -> bool:
    subtitle = not piece.source.depth and looks_like_heading(piece.source.text)
    return subtitle or piece.text in following.leads
