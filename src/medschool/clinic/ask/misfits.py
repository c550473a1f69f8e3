"""Support that is for someone or something else, as only a heading or a row's label may tell.

The checker reads a passage's headings as loose words. So an adult's dose can seem to support a
child's, and a list of contraindications the use of the drug.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from medschool.reasoning.checking.results import Claim, Verdict
from medschool.reasoning.checking.stance import NEGATION
from medschool.reasoning.checking.words import content, stem

if TYPE_CHECKING:
    from medschool.reasoning.library import Hit

_AGES = {
    "newborns": r"neonat\w+|newborns?|infants?|bab(?:y|ies)",
    "children": r"child(?:ren)?|pa?ediatrics?|kids?|toddlers?|infants?|bab(?:y|ies)|adolescents?"
    r"|(?:\d|1[0-5])[- ]years?[- ]old",
    "adults": r"adults?|elderly|adolescents?|(?:1[89]|[2-9]\d)[- ]years?[- ]old",
}
_SEXES = {"men": r"m[ae]n|males?", "women": r"wom[ae]n|females?"}
_PREGNANCY = {
    "pregnancy": r"(?<!not )(?<!non[- ])(?<!outside )pregnan\w+",
    "those who are not pregnant": r"(?:not |non[- ]?|outside )pregnan\w+",
}
_KINDS_OF_GROUP = [
    {name: re.compile(rf"\b(?:{words})\b", re.IGNORECASE) for name, words in kind.items()}
    for kind in (_AGES, _SEXES, _PREGNANCY)
]
_FORBIDS = re.compile(
    r"\b(?:contra-?indicat|do not|don['’]t|avoid|never|not (?:to|for|recommended|suitable))",
    re.IGNORECASE,
)
_WARNS = re.compile(r"\b(?:un(?:safe|suitable)|dangerous|harmful|rules? out)\b", re.IGNORECASE)
_ALSO_ALLOWS = re.compile(r"(?<!-)\bindications?\b", re.IGNORECASE)
_USES = re.compile(
    r"\b(?:us(?:e[ds]?|ing)|giv(?:e[ns]?|ing)|tak(?:e[ns]?|ing)|safe(?:ly)?|suitable|(?<!-)indicated"
    r"|(?<!-)indications?|(?:recommend|treat|start|offer)(?:s|ed)?|prescribed?)\b",
    re.IGNORECASE,
)
_SAME_PURPOSE = {
    stem("therapeutic"): stem("treatment"),
    stem("prophylactic"): stem("prophylaxis"),
    stem("prevention"): stem("prophylaxis"),
}
_OF_THE_PAST = ("Past problem: ", "Earlier ")  # as a chart's lines begin
_SAYS_NOW = re.compile(r"\b(?:has|have|is|are|suffers|weighs|current(?:ly)?|active|now)\b", re.I)
_SAYS_THEN = re.compile(
    r"\b(?:had|was|were|been|history|past|previous(?:ly)?|earlier|former|prior|resolved|remission"
    r"|inactive|ago|no longer|(?:19|20)\d\d)\b",
    re.IGNORECASE,
)
_HEADS_LINES = re.compile(r"^(?:#+ .+|\*\*[^*\n]+\*\*|.+:[*_]{0,2})[ \t]*$", re.MULTILINE)


def unless_misfit(claim: Claim, reply: str, asked: str, hit: "Hit", hits: "Sequence[Hit]") -> Claim:
    """`claim` is a span of `reply`, as it was checked against `hit`, which is one of `hits`."""
    if claim.verdict != "supported":
        return claim
    said = [claim.text, _line_above(reply, claim.start)]
    evidence = " ".join(span.text for span in claim.evidence)
    start = hit.text.find(claim.evidence[-1].text) if claim.evidence else 0
    headings = [*reversed(hit.heading.split(" > ")), hit.title]
    told = [evidence, _line_above(hit.text, max(start, 0)), *headings]
    for kind in _KINDS_OF_GROUP:
        meant, covered = _groups(kind, [*said, asked]), _groups(kind, told)
        if meant and covered and set(meant).isdisjoint(covered):
            reason = f"The passage that says this is about {covered[0]}, not {meant[-1]}."
            # A sentence that names no group may be true, though it is not what was asked.
            verdict: Verdict = "unsupported" if _groups(kind, said) else "unchecked"
            return replace(claim, verdict=verdict, reason=reason)
    whole = " ".join(said)
    is_over = claim.evidence and all(span.text.startswith(_OF_THE_PAST) for span in claim.evidence)
    is_chart = hit.heading.startswith(("Past problems", "Results > "))
    if is_chart and is_over and _SAYS_NOW.search(whole) and not _SAYS_THEN.search(whole):
        return replace(claim, verdict="unsupported", reason="The chart has this of the past only.")
    if _allows_the_forbidden(whole, evidence, hit) or _is_another_sections(claim, whole, hit, hits):
        reason = f"The passage has this under “{hit.heading or hit.title}”."
        return replace(claim, verdict="unsupported", reason=reason)
    return claim


def _line_above(text: str, start: int) -> str:
    """The last heading or lead-in before `start`. A lead-in lasts only as long as its list."""
    found = [*_HEADS_LINES.finditer(text, 0, start)]
    if not found:
        return ""
    line, between = found[-1][0], text[found[-1].end() : start]
    return line if line.startswith(("#", "**")) or "\n\n" not in between.lstrip() else ""


def _groups(kind: dict[str, re.Pattern[str]], nearest_first: Iterable[str]) -> list[str]:
    """Those in the first text that names any."""
    named = ([name for name, words in kind.items() if words.search(t)] for t in nearest_first)
    return next(filter(None, named), [])


def _allows_the_forbidden(said: str, evidence: str, hit: "Hit") -> bool:
    """Evidence with a verb of its own, such as "Use heparin instead", speaks for itself."""
    heading = hit.heading or hit.title
    if not _FORBIDS.search(heading) or _ALSO_ALLOWS.search(heading) or _USES.search(evidence):
        return False
    # A bare item says nothing, so whatever is added to it must be the heading's warning.
    adds_to_an_item = not evidence.endswith(".") and content(said) - content(evidence)
    warns = NEGATION.search(said) or _FORBIDS.search(said) or _WARNS.search(said)
    return bool(adds_to_an_item or _USES.search(said)) and not warns


def _subjects(text: str) -> set[str]:
    return {_SAME_PURPOSE.get(word, word) for word in content(text)}


def _is_another_sections(claim: Claim, said: str, hit: "Hit", hits: "Sequence[Hit]") -> bool:
    """It gives the figure under "Prophylaxis", but names "Treatment", which has its own."""

    def section(one: "Hit") -> set[str]:
        return _subjects(one.heading.rpartition(" > ")[2].partition("(")[0])

    words, known = _subjects(said), _subjects(f"{hit.title} {hit.heading} {hit.text}")
    if not any(map(str.isdigit, claim.text)) or section(hit) & words:
        return False
    rivals = (section(o) for o in hits if o.file == hit.file and any(map(str.isdigit, o.text)))
    return any(rival <= words and rival - known for rival in rivals)
