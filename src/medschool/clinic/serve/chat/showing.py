"""A result, cut up for the page and written out for the clipboard."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from medschool.clinic.ask import terminal
from medschool.clinic.ask.citing import CitedClaim
from medschool.clinic.ask.comparing import Comparison, instead
from medschool.clinic.ask.results import AskResult
from medschool.reasoning.checking.marks import inert, mark, pieces, visible
from medschool.reasoning.library import Hit

NO_LIBRARY = "This model has no library, so nothing in its answer was checked."


class Part(NamedTuple):
    text: str
    stressed: bool = False


def values_for(result: AskResult) -> dict[str, Any]:
    """What "answer.html" draws."""
    cited, claims = result.cited, result.claims
    return {
        "result": result,
        "reply": visible(result.reply).strip(),
        "pieces": list(pieces(cited.text, cited.check)) if cited else [],
        "used": {index for claim in claims for index in (*claim.sources, *claim.against)},
        "no_library": NO_LIBRARY,
        "copy": _for_the_clipboard(result),
        "visible": visible,
        "inert": inert,
        "with_evidence": _with_evidence,
        "with_marks": _with_marks,
        "differences": _differences,
        "compared": "\n".join(terminal._comparison(result)),
    }


def _with_evidence(hit: Hit, claim: CitedClaim) -> Iterator[Part]:
    end = 0
    for span in sorted(claim.evidence, key=lambda span: span.start):
        # The others are placed in the claim's other passages.
        if span.start >= end and hit.text[span.start : span.end] == span.text:
            yield Part(visible(hit.text[end : span.start]))
            yield Part(visible(span.text), stressed=True)
            end = span.end
    yield Part(visible(hit.text[end:]))


def _with_marks(text: str) -> Iterator[Part]:
    for number, part in enumerate(re.split(f"({terminal._MARK[4:]})", text, flags=re.DOTALL)):
        yield Part(part, stressed=number % 2 == 1)


def _differences(comparison: Comparison) -> list[tuple[str, str]]:
    """What this answer says and what the other does. One is empty where it says nothing."""
    pairs = [(c.text, instead(c)) for c in comparison.in_this if c.verdict == "contradicted"]
    pairs += [(instead(c), c.text) for c in comparison.in_other if c.verdict == "contradicted"]
    clashing = " ".join(text for pair in pairs for text in pair)
    this, other = (
        [c.text for c in claims if c.verdict == "unsupported" and c.text not in clashing]
        for claims in (comparison.in_this, comparison.in_other)
    )
    return [*dict.fromkeys(pairs), *((text, "") for text in this), *(("", text) for text in other)]


def _for_the_clipboard(result: AskResult) -> str:
    """As `ask` prints it. A pasted answer has no page around it to say that it is unchecked."""
    unchecked = not result.cited and result.status != "nothing_relevant"
    result = replace(result, comparison=None)
    blocks = (terminal._findings, terminal._sources, terminal._notices)
    parts = (
        result.urgent and result.urgent.advice,
        unchecked and mark("UNCHECKED", NO_LIBRARY),
        visible(result.body).strip(),
        *("\n".join(block(result)) for block in blocks),
    )
    return "\n\n".join(part for part in parts if isinstance(part, str) and part)
