"""Telling a reply that restates its own question from one that invents another."""

import re
from itertools import islice
from typing import NamedTuple

from medschool.data.question import LETTERS, Question
from medschool.models.thinking import part_thinking
from medschool.reasoning.reading.cleaning import plain
from medschool.reasoning.reading.options import prepared, stems
from medschool.reasoning.reading.turns import after_heading, asks, has_heading, turns
from medschool.reasoning.reading.weighing import Weighed

# A restated question may lose or gain a word. An invented one may differ in only two.
_SAME_WORDS = 0.85
_MOST_NEW_WORDS = 2
_MOST_RESTATEMENTS = 4
_ASKED = re.compile(r"[:.]\W*([^?\n]{1,400})")
_FIRST_OPTION = re.compile(r"[?\n]\s?\(?a[.)] ([^\n]+)")


class OwnTurn(NamedTuple):
    text: str
    dropped: list[str]
    """The first few of the turns that follow it."""


def own_text(text: str, question: Question) -> str:
    """The text that `read_choice` reads: no thinking, and no invented questions or turns."""
    own = own_turn(text, question)
    return own.text.rstrip() if own.dropped else own.text


def own_turn(text: str, question: Question) -> OwnTurn:
    """Until it has answered, a reply may restate its own question."""
    own, *later = islice(turns(part_thinking(text).text), _MOST_RESTATEMENTS + 3)
    if asks(own) and not (_has_the_words(own, question) or _has_the_options(own, question)):
        return OwnTurn("", [own, *later])
    for _ in range(_MOST_RESTATEMENTS):
        if not (later and _restates(later[0], question)) or Weighed(own, question, False).declared:
            break
        own += later.pop(0)
    return OwnTurn(own, later)


def moved_on(own: OwnTurn, question: Question) -> bool:
    """A reply that was cut off had by then plainly left its own question."""
    invented = [turn for turn in own.dropped if not _restates(turn, question)]
    if not invented:
        return False
    return invented[0] is not own.dropped[-1] or not _too_early_to_tell(invented[0], question)


def _too_early_to_tell(torn: str, question: Question) -> bool:
    lowered = plain(after_heading(torn)).lower()
    if listed := _FIRST_OPTION.search(lowered):
        first = prepared(question.options)[0].text
        return first.startswith(listed[1]) or listed[1].startswith(first)
    if "?" in lowered or "\n" in lowered:
        return False
    whole_words = lowered.rpartition(" ")[0]
    return len(stems(whole_words) - stems(plain(question.text).lower())) <= _MOST_NEW_WORDS


def _restates(turn: str, question: Question) -> bool:
    if not has_heading(turn):
        return _has_the_options(turn, question)
    if _has_the_words(turn, question):
        return True
    # A paraphrase lists no options, and is answered with one of this question's.
    lowered = plain(turn).lower()
    labels = zip(LETTERS.lower(), prepared(question.options), strict=False)
    return not asks(turn) and any(
        f"{letter}{gap}{option.text}" in lowered
        for letter, option in labels
        for gap in (". ", ") ")
    )


def _has_the_words(turn: str, question: Question) -> bool:
    asked = _ASKED.search(plain(turn).lower())
    used = stems(asked[1]) if asked else frozenset()
    return len(used & stems(plain(question.text).lower())) > _SAME_WORDS * len(used)


def _has_the_options(turn: str, question: Question) -> bool:
    lowered = plain(turn).lower()
    return all(any(option.spans(lowered)) for option in prepared(question.options)[:2])
