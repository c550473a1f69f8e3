"""A result, cut up for the page and written out for the clipboard."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from medschool.clinic.ask.citing import CitedClaim
from medschool.clinic.ask.comparing import Comparison
from medschool.clinic.ask.results import AskResult
from medschool.clinic.ask.terminal import remarks
from medschool.reasoning.checking.marks import inert, mark, pieces, visible
from medschool.reasoning.library import Hit

NO_LIBRARY = "This model has no library, so nothing in its answer was checked."
_MARK = re.compile(r"(\[\[[^\]]*\]\])")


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
        "compared": "".join(remarks(AskResult(result.status, comparison=result.comparison))),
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
    for number, part in enumerate(_MARK.split(text)):
        yield Part(part, stressed=number % 2 == 1)


def _differences(comparison: Comparison) -> list[tuple[str, str]]:
    """What this answer says and what the other does. One is empty where it says nothing."""
    this, other = comparison.only_in
    return [*comparison.clashes, *((text, "") for text in this), *(("", text) for text in other)]


def _for_the_clipboard(result: AskResult) -> str:
    """As `ask` prints it. A pasted answer has no page around it to say that it is unchecked."""
    parts = (
        result.urgent.advice if result.urgent else "",
        "" if result.cited else mark("UNCHECKED", NO_LIBRARY),
        visible(result.body).strip(),
        *remarks(replace(result, comparison=None)),
    )
    return "\n\n".join(filter(None, parts))
