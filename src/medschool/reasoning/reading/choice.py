"""The choice and the status of a reply to a multiple-choice question."""

import re
from itertools import islice
from typing import Literal, NamedTuple

from medschool.data.question import LETTERS, Question
from medschool.models.thinking import part_thinking
from medschool.reasoning.reading.cleaning import plain
from medschool.reasoning.reading.mentions import NO_OPTION
from medschool.reasoning.reading.options import prepared, stems
from medschool.reasoning.reading.refusals import only_refuses, refuses
from medschool.reasoning.reading.turns import asks, has_heading, turns
from medschool.reasoning.reading.weighing import Weighed


class Reading(NamedTuple):
    choice: tuple[int, ...] | None
    """Indexes of options, ascending. Several only where the question says to select all."""
    status: Literal["answered", "unparsed", "cut_off", "refused"]


# A restated question may lose or gain a word. An invented one may differ in only two.
_SAME_WORDS = 0.85
_MOST_RESTATEMENTS = 4
_ASKED = re.compile(r"[:.]\W*([^?\n]{1,400})")


def read_choice(text: str, question: Question, *, cut_off: bool = False) -> Reading:
    """The option that a reply settles on. `cut_off` says that it hit its length limit."""
    reply = _own_turn(part_thinking(text).text, question, cut_off)
    chosen = reply.choice()
    if chosen and NO_OPTION not in chosen and (question.select_all or len(chosen) == 1):
        return Reading(tuple(sorted(chosen)), "answered")
    # A disclaimer that is cut off may have been leading to an answer.
    if not chosen and (only_refuses if cut_off else refuses)(reply.lowered):
        return Reading(None, "refused")
    return Reading(None, "cut_off" if cut_off else "unparsed")


def _own_turn(text: str, question: Question, cut_off: bool) -> Weighed:
    """The reply without invented questions. Until it has answered, it may restate its own."""
    own, *later = islice(turns(text), _MOST_RESTATEMENTS + 2)
    if asks(own) and not (_has_the_words(own, question) or _has_the_options(own, question)):
        return Weighed("", question, False)
    reply = Weighed(own, question, cut_off and not later)
    for number, turn in enumerate(later[:_MOST_RESTATEMENTS], 1):
        if reply.declared or not _restates(turn, question):
            break
        own += turn
        reply = Weighed(own, question, cut_off and number == len(later))
    return reply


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
