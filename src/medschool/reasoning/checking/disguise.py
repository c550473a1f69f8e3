"""Hiding a claim's subject from the entailment model, which then has only the source to go by.

Otherwise a source that merely names scoliosis seems to say all that the model knows of it.
"""

import re

from medschool.reasoning.checking.stance import NEGATION
from medschool.reasoning.checking.words import content

_WORD = re.compile(r"[^\W\d_]{3,}")
_SUBJECT = re.compile(r"(?:An? |The )?([^\W\d_]{4,})")
_MADE_UP = "zelmar"


def disguised(premise: str, hypothesis: str) -> tuple[str, str]:
    """With a made-up word, in both, for the hypothesis's first. Unchanged unless both have it."""
    first = _SUBJECT.match(hypothesis)
    subject = content(first[1]) if first and not NEGATION.search(first[1]) else set()
    if not subject & content(premise):
        return premise, hypothesis

    def hidden(word: re.Match[str]) -> str:
        if content(word[0]) != subject:
            return word[0]
        return _MADE_UP.title() if word[0][0].isupper() else _MADE_UP

    return _WORD.sub(hidden, premise), _WORD.sub(hidden, hypothesis)
