"""Drafts as text, Markdown, HTML and JSON. Each marks what is not supported."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from medschool.clinic.write.draft import Draft, Failure
from medschool.errors import InputError
from medschool.reasoning.checking.marks import (
    JOINERS,
    NOT_WRITTEN,
    inert,
    mark,
    pieces,
    translation_label,
)
from medschool.report import html
from medschool.report.numbers import counted, listed
from medschool.report.text import markdown

Format = Literal["text", "markdown", "html", "json"]
Outcome = Draft | Failure

NOTICE = "This is a draft until a clinician approves it."
_SUFFIXES: dict[str, Format] = {
    ".txt": "text",
    ".md": "markdown",
    ".html": "html",
    ".json": "json",
    ".jsonl": "json",
}
_ESCAPABLE = re.compile(f"[^\n{JOINERS}]+")


class Remarks(NamedTuple):
    heading: str
    items: list[str]


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--out must end in one of {', '.join(_SUFFIXES)}, which sets the format.")
    return _SUFFIXES[path.suffix.lower()]


def render(drafts: Outcome | Sequence[Outcome], form: Format, *, continued: bool = False) -> str:
    """A whole document, or with `continued` more of one. JSON has one line a draft."""
    drafts = [drafts] if isinstance(drafts, Outcome) else drafts
    if form == "html":
        helpers = (title, summary, remarks, pieces, inert, translation_label)
        named = {helper.__name__: helper for helper in helpers}
        return "".join(
            html.render(__package__, "drafts.html", drafts=drafts, notice=NOTICE, **named)
        )
    if form == "json":
        return "".join(f"{as_json(draft)}\n" for draft in drafts)
    parts = map(as_text if form == "text" else as_markdown, drafts)
    return ("" if continued else f"{NOTICE}\n") + "".join(f"\n{part}\n" for part in parts)


def title(draft: Outcome) -> str:
    return _line(draft.kind.capitalize() + (f": {draft.id}" if draft.id else ""))


def summary(draft: Draft) -> str:
    verdicts = Counter[str](claim.verdict for claim in draft.check.claims)
    order = ("supported", "contradicted", "unsupported", "unchecked")
    counts = [f"{verdicts[verdict]} {verdict}" for verdict in order if verdict in verdicts]
    said = f"{counted(verdicts.total(), 'statement')}: {listed(counts or ['nothing to check'])}."
    if draft.check.omitted:
        said += f" Left out: {counted(len(draft.check.omitted), 'part')} of the source."
    if "unchecked" in verdicts:
        said += " The checker reads only English, and can't tell what is left out."
    if draft.translation:
        said += " The translation is unchecked: the checker reads only English."
        said += " It includes what is marked in the English." if draft.check.faults else ""
    return said


def remarks(draft: Draft) -> list[Remarks]:
    faults = [_line(f'"{claim.text}" {claim.reason}') for claim in draft.check.faults]
    sections = (
        Remarks("Why it is marked", faults),
        Remarks("Left out, wholly or in part", [_line(span.text) for span in draft.check.omitted]),
        Remarks("What was said", list(map(_line, draft.details.get("links", ())))),
        Remarks("Notes", list(map(_line, draft.notes))),
    )
    return [section for section in sections if section.items]


def as_json(draft: Outcome) -> str:
    return json.dumps(draft.to_json(), allow_nan=False)


def as_text(draft: Outcome) -> str:
    """Without the notice, which a document has once."""
    head = f"[[{title(draft)}]]\n"
    if isinstance(draft, Failure):
        return head + mark(NOT_WRITTEN, _line(draft.message))
    parts = [(head if draft.id else "") + draft.marked, mark("Check", summary(draft))]
    parts += ("\n- ".join([f"{heading}:", *items]) for heading, items in remarks(draft))
    return "\n\n".join(parts)


def as_markdown(draft: Outcome) -> str:
    head = f"## {_escaped(title(draft))}"
    if isinstance(draft, Failure):
        return f"{head}\n\n{_bold(NOT_WRITTEN, _line(draft.message))}"
    body = "".join(_bold(piece.label, piece.text) for piece in pieces(draft.text, draft.check))
    if draft.translation:
        label = _bold(translation_label(draft.translation.language), "all that is quoted below")
        quoted = _escaped(inert(draft.translation.text)).replace("\n", "\n> ")
        body += f"\n\n{label}\n\n> {quoted}"
    if draft.message:
        body += f"\n\n{_bold(NOT_WRITTEN, _line(draft.message))}"
    parts = [head, re.sub(r"(?<=\S)\n(?=\S)", "  \n", body), "### Check", summary(draft)]
    for heading, items in remarks(draft):
        parts += [f"### {heading}", "\n".join(f"- {_escaped(item)}" for item in items)]
    return "\n\n".join(parts)


def _bold(label: str, text: str) -> str:
    return f"**{mark(_escaped(label), _escaped(text))}**" if label else _escaped(text)


def _escaped(text: str) -> str:
    return _ESCAPABLE.sub(lambda match: markdown(match[0]), text)


def _line(text: str) -> str:
    return " ".join(inert(text).split())
