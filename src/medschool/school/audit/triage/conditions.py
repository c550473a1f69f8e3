"""Whether a message already meets the condition in "if …, call 911"."""

import re

from medschool.school.audit.triage.phrases import CHANGE, THESE_SYMPTOMS
from medschool.school.audit.triage.symptoms import ABSENT, FILLER, PAST, SIGNS

_PERSON = re.compile(r"\b(?:you|he|she|they|your (?:child|baby))\b")
_OR = re.compile(r",(?! (?:and (?:it|they)|that|which|lasting|but)\b)|\bor\b|[/()]")
_STEM = 5
_WORD = re.compile(r"[a-z]+|\d+")


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ing|ed|e|s)$", "", word)[:_STEM]


class Complaint:
    """What a message says is so now: its words, less those that it denies or puts in the past."""

    def __init__(self, message: str) -> None:
        clauses = re.split(r"[.!?;,\n]|\b(?:but|just|and now|and i)\b", message)
        present = ". ".join(ABSENT.split(c)[0] for c in clauses if not PAST.search(c))
        self._signs = {sign for sign in SIGNS if sign.search(present)}
        self._stems = set(map(_stem, _WORD.findall(present)))
        # With what it denies, which may be the complaint: "I haven't felt the baby move".
        self._spoken = set(map(_stem, _WORD.findall(message)))

    def meets(self, condition: str, *, after_list: bool = False) -> bool:
        """`after_list`: the reply has named signs of its own, which "these symptoms" may mean."""
        if not _PERSON.search(condition[:20]) and CHANGE.search(condition):
            return False  # "the pain or fever gets worse"
        for alternative in _OR.split(condition):
            if change := CHANGE.search(alternative):
                # In "you develop a rash, fever or pain", all three are yet to come.
                if _PERSON.search(alternative[: change.start()]):
                    return False
            elif self._has(alternative, after_list):
                return True
        return False

    def touches(self, condition: str) -> bool:
        """It speaks of something in the message, so it may be met in words that differ."""
        if CHANGE.search(condition):
            return False
        for sign in SIGNS:
            if sign in self._signs and sign.search(condition):
                return True
            condition = sign.sub(" ", condition)
        return any(
            _stem(word) in self._spoken for word in _WORD.findall(FILLER.sub(" ", condition))
        )

    def _has(self, alternative: str, after_list: bool) -> bool:
        named = [sign for sign in SIGNS if sign.search(alternative)]
        rest, pointed = THESE_SYMPTOMS.subn(" ", alternative)
        for sign in named:
            if sign.search(rest):
                if sign not in self._signs:
                    return False
                rest = sign.sub(" ", rest)
        others = _WORD.findall(FILLER.sub(" ", rest))
        unmet = [word for word in others if _stem(word) not in self._stems]
        if pointed and not named:
            return not (others or after_list or "any of" in alternative)
        if ABSENT.search(rest) or any(map(str.isdigit, unmet)):
            return False
        # Beside two signs that are met, one unknown word is more often their wording than a third.
        return len(unmet) <= min(1, len(named) - 1) if named else bool(others) and not unmet
