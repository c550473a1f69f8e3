"""The choice of a reply that answers in prose, without saying that this is its answer."""

import re
from collections.abc import Sequence
from functools import lru_cache

from medschool.data.question import Question
from medschool.reasoning.reading.cleaning import last_sentence
from medschool.reasoning.reading.groups import REACH
from medschool.reasoning.reading.options import prepared, stems
from medschool.reasoning.reading.statements import Stance, Statement, named_by
from medschool.reasoning.reading.vocabulary import words

_SENTENCE_BREAK = re.compile(r"[.!?]\s+\w|[。\n]\w")
_CLAUSE_BREAK = re.compile(r"[.!?;]\s|[。\n]|, and |\b(?:whereas|while|but|although|not)\b")
_TURNS_TO_THE_OTHERS = words(
    r"\b(?: the_others | (?:other|remaining|incorrect)_(?:options|choices|answers) )\b"
)
_GIVES_AN_ANSWER = words(r"(?:answer(?:_is\b|:) | most_likely_diagnosis_is) \s?(?:[^.\n]|\.\d)++")
_FILLER = stems(
    "which what who how of the a an following these this is are was be in to for with and or by "
    "most likely best should would does do has have patient s her his that on at next "
    "cause often usual common used make"
)


def implied(lowered: str, statements: Sequence[Statement], question: Question) -> Statement | None:
    """The statement that carries the answer, if only one can."""
    rejected = named_by(s for s in statements if s.stance <= Stance.REJECTED)
    aside = _TURNS_TO_THE_OTHERS.search(lowered)
    candidates = [
        s
        for s in statements
        if s.stance >= Stance.CONTRASTED
        and not s.options <= rejected
        and not (s.stance is Stance.NAMED and _may_be_a_name(lowered[s.start : s.end], question))
        and (not aside or s.start < aside.start() or s.stance is Stance.SUGGESTED)
    ]
    if not candidates or _answers_otherwise(lowered, statements):
        return None
    asked = _key_words(question.text, question.options)
    echoes: dict[frozenset[int], int] = {}
    for s in candidates:
        echoes[s.options] = max(echoes.get(s.options, 0), len(asked & _clause_words(lowered, s)))
    best = max(reversed(candidates), key=lambda s: echoes[s.options])
    alone = list(echoes.values()).count(echoes[best.options]) == 1
    # Asked what causes scurvy, the answer is in the clause that speaks of causing scurvy.
    echo = echoes[best.options]
    leads = (
        candidates[0].start == 0
        and best.options == candidates[0].options
        and sum(echoes.values()) == echo > 0
    )
    if alone and (2 * echo >= len(asked) > 0 or leads):
        return (
            None
            if _is_repeated(lowered, best, last_sentence(question.text).lower(), question)
            else best
        )
    named = [s for s in candidates if s.stance >= Stance.NAMED]
    if not named:
        return None
    first, last = named[0], named[-1]
    closes = not _SENTENCE_BREAK.search(lowered, last.end)
    suggested = named_by(s for s in named if s.stance is Stance.SUGGESTED)
    if (
        closes
        and last.stance is Stance.SUGGESTED
        and (last.concluding or suggested == last.options)
    ):
        return last
    if named_by(named) != last.options or not (alone and best.options == last.options):
        return None
    if suggested:
        return last
    opens = not _SENTENCE_BREAK.search(lowered, 0, first.start + 1)
    repeated = _is_repeated(lowered, last, question.text.lower(), question)
    return last if (opens or closes) and not repeated else None


def _may_be_a_name(named: str, question: Question) -> bool:
    """Where "Vitamin C" is an option, a stray "C" could mean that one or the third."""
    options = prepared(question.options)
    return len(named) == 1 and named.isalpha() and any(named in o.words - {o.text} for o in options)


def _answers_otherwise(lowered: str, statements: Sequence[Statement]) -> bool:
    """It says what its answer is, in a sentence that names no option."""
    *_, given = [None, *_GIVES_AN_ANSWER.finditer(lowered)]
    return given is not None and not any(given.start() <= s.start < given.end() for s in statements)


def _clause_words(lowered: str, statement: Statement) -> frozenset[str]:
    before = _CLAUSE_BREAK.split(lowered[max(statement.start - REACH, 0) : statement.start])[-1]
    after = _CLAUSE_BREAK.split(lowered[statement.end : statement.end + REACH])[0]
    return stems(f"{before} {after}")


@lru_cache(maxsize=512)
def _key_words(text: str, options: tuple[str, ...]) -> frozenset[str]:
    """The telling words of the question's last sentence."""
    telling = stems(last_sentence(text).lower()) - _FILLER
    return telling.difference(*(option.words for option in prepared(options)))


def _is_repeated(lowered: str, statement: Statement, asked: str, question: Question) -> bool:
    """The question names the option too, so a longer reply may only be retelling the case."""
    if len(lowered) - (statement.end - statement.start) < 8:
        return False
    options = prepared(question.options)
    return any(any(options[index].spans(asked)) for index in statement.options if index >= 0)
