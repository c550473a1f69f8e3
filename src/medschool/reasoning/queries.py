"""What a library is searched for: the question and, for a follow-up, what it refers to."""

import re

from medschool.data.question import Question
from medschool.reasoning.language import is_foreign

# About what the search's models read. A case ends on its question, so the end is kept.
LONGEST_QUERY = 1200
_EARLIER_QUESTIONS = 3

_WORD = re.compile(r"[^\W\d_]{2,}")
_CLAUSE_BEFORE = re.compile(r".*(?:[.?!;]\s|\band\b|,)", re.IGNORECASE | re.DOTALL)
_GOES_ON = re.compile(
    r"^\W*(and|but|also|or|so|then|what if|even)\b|\b(what|how) about\b"
    r"|\b(instead|the same|as well|you (said|mentioned)|the (former|latter|other)|too\W*$)",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b((?<!\bis )it|its|they|them|their|this|these|those|he|she|him|his|her|either|both"
    r"|(which|that|first|second|last) one)\b"
    r"|\bis it\b(?! (\w+ ){1,4}(to|that)\b)|\b(is|does|of|for|about|with|mean) that\b|\bthat\W*$",
    re.IGNORECASE,
)
# What can be asked of any illness or drug.
_ASPECTS = (
    "dose|dosage|dosing|effect|symptom|sign|cause|treatment|cure|test|risk|complication|prognosis"
    "|outlook|alternative|contraindication|interaction|option|drug|medicine|medication|condition"
    "|disease|illness|diagnosis|therapy|duration|target|result"
)
# "The dose in kidney failure" does not say of what.
_BARE_ASPECT = re.compile(
    rf"\b(?:the|any)((?: [\w-]+){{0,3}}?) (?:{_ASPECTS})s?\b(?! (?:\w+ ){{0,2}}(?:of|for|between))",
    re.IGNORECASE,
)
_GENERAL = re.compile(
    rf"({_ASPECTS}|what|which|who|when|where|why|how|is|are|was|were|be|been|do|doe|did|can|could"
    "|should|would|will|may|might|must|have|ha|had|the|an|any|some|there|that|my|me|we|our|you"
    "|your|of|for|in|on|at|to|by|with|without|from|about|after|before|during|if|or|and|not|no|yes"
    "|much|many|long|often|soon|more|most|else|other|per|day|daily|week|year|old|please|tell|thank"
    "|explain|ok|okay|give|given|take|taken|taking|use|used|need|needed|know|mean|happen|last|work"
    "|start|starting|stop|treat|treated|prevent|prevented|diagnosed|check|monitor|avoid|side|safe"
    "|serious|dangerous|common|usual|normal|main|best|first|line|next|maximum|minimum|recommended"
    "|typical|early|term|child|children|kid|baby|adult|elderly|patient|people|women|men|pregnant"
    "|pregnancy|breastfeeding|doctor|see|detail|example|simpler|again|level|checked"
    "|monitored|warning|surgery|operation|diet|food|exercise|smoking|alcohol|make|thing|worse|better"
    "|help|get|go|come|back|home|hospital|recovery|contagious|hereditary|fatal|cost|tablet|pill)s?",
    re.IGNORECASE,
)


def query_for(question: Question) -> str:
    """Never the options, the exemplars or a system prompt. Nor replies, which may be wrong."""
    asked = [turn.content for turn in question.messages if turn.role == "user"]
    parts = [f"{question.context}\n{question.text}".strip()[-LONGEST_QUERY:]]
    while asked and refers_back(parts[0]):
        parts.insert(0, asked.pop().strip()[-LONGEST_QUERY:])
    if len(parts) > _EARLIER_QUESTIONS + 1:  # the first names the subject
        parts = [parts[0], *parts[-_EARLIER_QUESTIONS:]]
    if len(query := "\n".join(parts)) <= LONGEST_QUERY:
        return query
    return "\n".join(part[-LONGEST_QUERY // len(parts) :] for part in parts)


def refers_back(text: str) -> bool:
    """In doubt it does: searched alone, a follow-up finds the dose of some other drug."""
    if is_foreign(text) or _GOES_ON.search(text) or not names_something(text):
        return True
    found = [*_POINTS_BACK.finditer(text)]
    found += (m for m in _BARE_ASPECT.finditer(text) if not names_something(m[1]))
    if not found:
        return False
    before = _CLAUSE_BEFORE.match(text[: min(match.start() for match in found)])
    return not (before and names_something(before[0]))  # "What is gout, and is it serious?"


def names_something(text: str) -> bool:
    return not all(map(_GENERAL.fullmatch, _WORD.findall(text)))
