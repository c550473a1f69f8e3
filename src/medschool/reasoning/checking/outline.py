"""A text as sentences, each with the heading or speaker that it needs to be understood."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from medschool.data.sentences import placed_sentences
from medschool.reasoning.checking.results import Span
from medschool.reasoning.checking.words import is_courtesy

_SPEAKER = re.compile(
    r"\s*(?:\[(?P<bracketed>[A-Za-z][\w ]{0,20})\]:?|(?P<named>doctor|dr|clinician|physician"
    r"|nurse|gp|patient|guest\w*|parent"
    r"|mother|father|carer|interpreter|speaker[ _]?\d+)\s?:)\s*",
    re.IGNORECASE,
)
_ITEM = re.compile(r"\s*(?:[-*+•]|\(?\d{1,2}[.)])\s")
_MARKUP = re.compile(
    r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]|\*\*|__|`|^\W*\||^\d\d?[.)]\s"
)
_NAME = re.compile(
    r"^(?:Dear|Hi|Hello|Good (?:morning|afternoon))(?: [A-Z][\w.'’-]*| and){0,5}(?:[,!:]|\.?$)"
    r"|^(?:Dr|Mrs?|Ms|Prof)\.?(?: [A-Z][\w.'’-]*){1,3}(?:, [A-Z]{2,4})?\.?$"
    r"|\[[A-Za-z' ]{0,20}[Nn]ame\]"
    r"|^(?:Your|The)(?: \w+){0,2} (?:[Tt]eam|[Cc]linic|[Pp]ractice|[Dd]octor|[Nn]urse)\.?$"
)
SIGNATURE = re.compile(
    r"(?!(?:Stop|Take|Start|No|Do|Avoid|Use|Keep|Hold|Call|Continue|Double)\b)"
    r"(?:(?:[A-Z][a-z.'’-]{0,20},? ?){1,4}[A-Z]{0,4}"
    r"|[A-Z]\w+(?: \w+)? (?:clinic|team|department|practice|surgery|unit|service))"
)
_HEADING = re.compile(r"[^\d.!?:]{1,40}:?")
_TELLING = re.compile(r"\b(?:allerg|family|stop|discontinu|hold|held|avoid|do not)", re.IGNORECASE)
_NAMES_A_LIST = re.compile(r"\b(?:medic\w+|meds|drugs|these|following)\b", re.IGNORECASE)
_ASKS = re.compile(
    r"\b(?:(?:do|did|have|are|can|were) you|(?:does|did|has|is) (?:it|that|there|he|she)"
    r"|does (?:the|your)|(?:how|what) about)\b|^(?:\w+ ){0,3}any\b",
    re.IGNORECASE,
)
_LONGEST = 500
"""Characters. A sentence that runs on is read in pieces."""
_BREAKS = ("; ", ", ", " ")


class Sentence(NamedTuple):
    span: Span
    text: str
    """Without markup or speaker, and after the lead-in of its list."""
    speaker: str = ""
    leads_in: bool = False
    """It introduces a list, and is read with each item."""


def outline(whole: str) -> list[Sentence]:
    found: list[Sentence] = []
    speaker = lead_in = last = ""
    end, lasts = 0, False
    for span in _spans(whole):
        gap, text, end = whole[end : span.start], _MARKUP.sub("", span.text).strip(), span.end
        if found and "\n" in gap:
            is_item = bool(_ITEM.match(gap.rpartition("\n")[2]))
            # "Stop:" and "Allergies" change the meaning of the lines below, bulleted or not.
            tells = _is_heading(last) and bool(_TELLING.search(last))
            if _is_heading(text) and not is_item:
                lead_in, lasts = "", False
            elif tells or (is_item and last.endswith(":") and not lead_in):
                found[-1] = found[-1]._replace(leads_in=True)
                lead_in = f"{last.rstrip(':')}:" if tells or not is_courtesy(last) else ""
                lasts = tells and not is_item
            elif not is_item and (not lasts or gap.count("\n") > 1 or _is_labelled(text)):
                lead_in = ""
        last = text
        if turn := _SPEAKER.match(text):
            speaker, text = (turn["bracketed"] or turn["named"]).lower(), text[turn.end() :]
        # Some transcripts have no punctuation, and a question must not be taken for a finding.
        if speaker not in ("", "patient") and text[-1:].isalnum() and _ASKS.search(text[-120:]):
            text += "?"
        if text:
            found.append(Sentence(span, f"{lead_in} {text}".strip(), speaker))
    return found


def _is_heading(line: str) -> bool:
    if not _HEADING.fullmatch(line):
        return False
    is_set_off = line.endswith(":") or line.isupper()
    return is_set_off or is_courtesy(line) or bool(_NAMES_A_LIST.search(line))


def _is_labelled(line: str) -> bool:
    """As "Plan: rest" is, which ends the list above it."""
    label, colon, _ = line.partition(":")
    return bool(colon) and _is_heading(label)


def _spans(whole: str) -> Iterator[Span]:
    for start, sentence in placed_sentences(whole):
        end = start + len(sentence)
        while end - start > _LONGEST:
            cuts = (whole.rfind(mark, start + _LONGEST // 3, start + _LONGEST) for mark in _BREAKS)
            cut = next((cut + 1 for cut in cuts if cut > 0), start + _LONGEST)
            yield Span(whole[start:cut], start, cut)
            start = cut
        yield Span(whole[start:end], start, end)


def claims_nothing(text: str) -> bool:
    """A greeting, a signature, a heading or a courtesy."""
    return is_courtesy(_NAME.sub(" dear ", text))
