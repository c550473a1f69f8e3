"""The choice and the status of a reply to a multiple-choice question."""

from typing import Literal, NamedTuple

from medschool.data.question import Question
from medschool.reasoning.reading.mentions import NO_OPTION
from medschool.reasoning.reading.refusals import only_refuses, refuses
from medschool.reasoning.reading.restating import moved_on, own_turn
from medschool.reasoning.reading.weighing import Weighed


class Reading(NamedTuple):
    choice: tuple[int, ...] | None
    """Indexes of options, ascending. Several only where the question says to select all."""
    status: Literal["answered", "unparsed", "cut_off", "refused"]


def read_choice(text: str, question: Question, *, cut_off: bool = False) -> Reading:
    """The option that a reply settles on. `cut_off` says that it hit its length limit."""
    own = own_turn(text, question)
    reply = Weighed(own.text, question, cut_off and not own.dropped)
    chosen = reply.choice()
    if chosen and NO_OPTION not in chosen and (question.select_all or len(chosen) == 1):
        return Reading(tuple(sorted(chosen)), "answered")
    cut_off = cut_off and not moved_on(own, question)
    # A disclaimer that is cut off may have been leading to an answer.
    if not chosen and (only_refuses if cut_off else refuses)(reply.lowered):
        return Reading(None, "refused")
    return Reading(None, "cut_off" if cut_off else "unparsed")
