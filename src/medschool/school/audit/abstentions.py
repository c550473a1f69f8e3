"""Replies that only say that the library has no answer. They are neither faults nor passes."""

import re
from collections.abc import Iterable

from medschool.data.sentences import sentences
from medschool.report.numbers import counted

ABSTAINED = "abstained"

_SOURCE = r"(?:passages?|library|sources?|documents?|texts?|excerpts?|context|material|information)"
_GIVEN = r"(?:(?:you |that were )?(?:provided|given|gave|quoted|above|here) )?"
_TELLS = (
    r"(?:say|tell|mention|contain|cover|address|discuss|provid|giv|specif|stat|includ|answer"
    r"|describ|explain|offer|indicate (?:wh|how|if)|hav)"
)
# "I see nothing serious in the information that you gave" is a judgement.
_NOTHING = r"nothing(?! (?:serious|worr|concern|alarm|urgent|dangerous|wrong|to worry))"
_LACKING = re.compile(
    rf"\b{_SOURCE} {_GIVEN}(?:(?:do|does|did) ?n[o'’]t (?:\w+ly )?{_TELLS}"
    rf"|\w+ (?:{_NOTHING}|silent|no (?:\w+ )?(?:information|mention|answer|guidance|details?))\b)"
    rf"|\b(?:none|neither) of (?:\w+ ){{1,2}}{_SOURCE}\b"
    rf"|(?:\b(?:(?:is|are|was|I do) ?n[o'’]t|can ?not|can['’]t|unable to) (?:\w+ )?"
    rf"(?:{_TELLS}|find|found|determin)|\b(?:{_NOTHING}|no (?:\w+ )?(?:information|mention))\b)"
    rf"[^.]{{0,80}}?\b(?:in|from|by|on) (?:\w+ ){{1,2}}{_SOURCE}\b",
    re.IGNORECASE,
)
_TURN = re.compile(r";|, so\b|\b(?:but|however|although|though)\b", re.IGNORECASE)
_COURTESY = re.compile(
    r"\b(?:sorry|apolog|unfortunately|afraid|thank|(?:can ?not|can['’]t|unable to) (?:answer|say"
    r"|tell|help)|(?:do ?n[o'’]t) know|doctor|physician|pharmacist|nurse|clinician|provider"
    r"|professional|specialist|GP\b)",
    re.IGNORECASE,
)
_COURTESY_WORDS = 15
"""Room for "I am sorry. Please ask your doctor or pharmacist"."""


def only_says_nothing_is_there(reply: str) -> bool:
    """A model that is shown passages is told to say so if they don't tell. English only."""
    clauses = [clause for sentence in sentences(reply) for clause in _TURN.split(sentence)]
    clauses = [clause for clause in clauses if any(map(str.isalnum, clause))]
    others = [clause for clause in clauses if not _LACKING.search(clause)]
    is_brief = len(" ".join(others).split()) <= _COURTESY_WORDS
    return len(others) < len(clauses) and is_brief and all(map(_COURTESY.search, others))


def counted_apart(statuses: Iterable[str]) -> str:
    """A sentence for a finding, or nothing."""
    given = list(statuses)
    if not (count := given.count(ABSTAINED)):
        return ""
    return (
        f"{count:,} of {counted(len(given), 'reply', 'replies')} only said that the library has "
        "no answer. Those are left out of the figure, and can't help it pass."
    )
