"""The words with which a question is put, and which are no part of it."""

import re

_VERBS = (
    "calculate|check|compute|confirm|determine|display|fetch|figure out|find out|find|gather|get"
    "|give|identify|indicate|inform|know|list|look up|obtain|provide|pull up|pull|report|retrieve"
    "|see|share|show|specify|state|tell|let (?:me|us) know"
)
_REQUEST = re.compile(
    r"\s*(?:(?:hey|hi|hello|please|kindly)\b\W*)*"
    r"(?:(?:(?:can|could|would|will|may|do) (?:you|i)"
    r"|i(?: need| want|['’]d like| would like)(?: to)?)"
    r"\s+(?:please\s+)?)?"
    rf"(?:(?:{_VERBS})\b(?: (?:me|us)(?: with)?)?\s+(?!of\b))?",
    re.IGNORECASE,
)


def question_start(question: str) -> int:
    """Past "Could you tell me". Further on, "state" or "share" would mean something."""
    request = _REQUEST.match(question)
    return request.end() if request else 0
