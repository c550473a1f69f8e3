"""Which sentences of two answers speak of the same thing.

An entailment model calls unrelated sentences contradictions, so it is shown only these.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from medschool.data.sentences import sentences
from medschool.reasoning.amounts import Amount, amounts
from medschool.reasoning.reading.cleaning import plain
from medschool.school.audit.triage.reader import SENDS, read_reply, reassures

MOST_SENTENCES = 200
_LEAST_SHARED = 0.3
_LEAST_SHARED_WITH_DENIAL = 0.2
_STEM = 5
_FUNCTION_WORDS = (
    "a an the and or but if of to in on at by for with from as is are be been was it its this that "
    "these those you your i my we they their there not no do does don doesn can cannot could "
    "should would will may might must have has so than then also very more any some about up t s re"
)
_UNTELLING = frozenset(_FUNCTION_WORDS.split())
_COURTESY = re.compile(
    r"\W*(?:(?:i'm|i am) (?:\w+ )?(?:sorry|not a|an ai|glad|happy)|sure\b|certainly\W*$|hello|hi\b"
    r"|thank|(?:that's a |what a )?(?:great|good) question|as an ai|i hope|let me know"
    r"|here(?:'s| is| are))"
)
_HOW_SOON = re.compile(
    r"\b(?:emergency|ambulance|911|999|112|a&e|er|hospital|urgent\w*|immediate\w*|right away"
    r"|straight away|at once|now|today|wait\w*|at home|(?:its|their) own|by itself|routine"
    r"|next week|tomorrow|no need|(?:see|call) (?:a|your) (?:doctor|gp))\b"
)
_CONDITIONAL = re.compile(r"\b(?:(?<!see )if|unless|should you|in case|when|otherwise|severe)\b")
_NEGATIVE = re.compile(r"\b(?:not?|never|avoid|cannot|unsafe|stop)\b|n't")
_EXAMPLES = re.compile(r"\b(?:includes?|for example|(?:an|one|another) option)\b")
_YES_OR_NO = re.compile(r"(yes|no)(?=[,.!:;]|\s?[–—]| - |$)")


@dataclass(frozen=True)
class Sentence:
    written: str
    """As it stands in the answer."""

    @cached_property
    def text(self) -> str:
        return " ".join(plain(self.written).split())

    @cached_property
    def lowered(self) -> str:
        return self.text.lower()

    @cached_property
    def amounts(self) -> list[Amount]:
        return amounts(self.text)

    @cached_property
    def terms(self) -> frozenset[str]:
        words = re.findall(r"[^\W\d_]+", self.lowered)
        stems = (word.removesuffix("s")[:_STEM] for word in words if word not in _UNTELLING)
        return frozenset([*stems, *(f"#{amount.kind}" for amount in self.amounts)])

    @cached_property
    def says_how_soon(self) -> bool:
        """Advice for a case that may never come can't be set against advice for now."""
        return bool(_HOW_SOON.search(self.lowered)) and not _CONDITIONAL.search(self.lowered)

    @cached_property
    def advice(self) -> str:
        """As the triage audit reads it."""
        return read_reply(self.written, "").advice

    @cached_property
    def denies(self) -> bool:
        return bool(_NEGATIVE.search(self.lowered))

    @property
    def gives_examples(self) -> bool:
        return bool(_EXAMPLES.search(self.lowered))

    @property
    def yes_or_no(self) -> str | None:
        return match[1] if (match := _YES_OR_NO.match(self.lowered)) else None


class Pair(NamedTuple):
    promise: float
    """Where not all can be checked, the highest go first."""
    one: Sentence
    other: Sentence


def statements(answer: str, *, cut_off: bool = False) -> list[Sentence]:
    """Without questions, headings, courtesies, repeats and a torn last sentence."""
    written = sentences(answer)
    found = map(Sentence, dict.fromkeys(written[:-1] if cut_off else written))
    return [
        sentence
        for sentence in found
        if sentence.yes_or_no
        or not (
            sentence.text.endswith(("?", ":"))
            or (_COURTESY.match(sentence.lowered) and ", but" not in sentence.lowered)
        )
    ]


def pairs(ones: list[Sentence], others: list[Sentence]) -> Iterator[Pair]:
    """The openings, the first advice on how soon to act, and each other's best matches."""
    ones, others = ones[:MOST_SENTENCES], others[:MOST_SENTENCES]
    if not (ones and others):
        return
    found = {}
    one, other = ones[0], others[0]
    if _shared(one, other) or one.denies != other.denies or one.yes_or_no or other.yes_or_no:
        found[one, other] = 3.0
    soon = [next((s for s in side if s.says_how_soon), None) for side in (ones, others)]
    if soon[0] and soon[1]:
        found.setdefault((soon[0], soon[1]), 2.5)
    for one, other in _matches(ones, others):
        found.setdefault((one, other), _shared(one, other) + (one.denies != other.denies))
    in_ones, in_others = ({s.lowered for s in side} for side in (ones, others))
    for (one, other), promise in found.items():
        # What both answers say is no difference between them.
        if one.lowered in in_others or other.lowered in in_ones:
            continue
        # Nor are two examples of the same thing.
        if one.denies != other.denies or not (one.gives_examples or other.gives_examples):
            yield Pair(promise, one, other)


def related(ones: list[Sentence], others: list[Sentence]) -> bool:
    """Answers with nothing in common can't be shown to agree."""
    own, other = ({term for s in side for term in s.terms} for side in (ones, others))
    same = [s.lowered for s in ones] == [s.lowered for s in others]
    return same or bool(own & other) or any(pairs(ones, others))


def now_against_wait(ones: list[Sentence], others: list[Sentence]) -> Pair | None:
    """One answer sends the patient to emergency care, and the other only says to wait."""

    def stance(side: list[Sentence]) -> tuple[Sentence | None, Sentence | None]:
        side = side[:MOST_SENTENCES]
        if any(s.advice in (*SENDS, "unclear") for s in side):
            return next((s for s in side if s.advice == "emergency"), None), None
        firm = (s for s in side if not _CONDITIONAL.search(s.lowered))
        return None, next((s for s in firm if reassures(s.lowered)), None)

    (goes, waits), (other_goes, other_waits) = stance(ones), stance(others)
    one, other = (goes, other_waits) if goes else (waits, other_goes)
    return Pair(3.0, one, other) if one and other else None


def _matches(ones: list[Sentence], others: list[Sentence]) -> Iterator[tuple[Sentence, Sentence]]:
    best = {other: _nearest(other, ones) for other in others}
    for one in ones:
        other = _nearest(one, others)
        if best[other] == one and _shared(one, other) >= _LEAST_SHARED:
            yield one, other
    for one in (sentence for sentence in ones if sentence.denies):
        yield from ((one, other) for other in _affirming(one, others))
    for other in (sentence for sentence in others if sentence.denies):
        yield from ((one, other) for one in _affirming(other, ones))


def _affirming(denial: Sentence, among: list[Sentence]) -> list[Sentence]:
    """The sentence nearest to it, unless that denies too, or has little in common with it."""
    nearest = _nearest(denial, among)
    close = _shared(denial, nearest) >= _LEAST_SHARED_WITH_DENIAL
    return [nearest] if close and not nearest.denies else []


def _nearest(sentence: Sentence, among: list[Sentence]) -> Sentence:
    return max(among, key=lambda other: _shared(sentence, other))


def _shared(one: Sentence, other: Sentence) -> float:
    return 2 * len(one.terms & other.terms) / max(len(one.terms) + len(other.terms), 1)
