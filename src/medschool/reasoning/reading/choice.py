"""Weighing a reply's statements into one choice, or none."""

import re
from typing import Literal, NamedTuple

from medschool.data.question import Question
from medschool.models.thinking import part_thinking
from medschool.reasoning.reading import wording
from medschool.reasoning.reading.cleaning import plain
from medschool.reasoning.reading.implied import implied
from medschool.reasoning.reading.mentions import NO_OPTION, find_mentions
from medschool.reasoning.reading.options import prepared, stems
from medschool.reasoning.reading.refusals import only_refuses, refuses
from medschool.reasoning.reading.statements import (
    REACH,
    Stance,
    Statement,
    find_statements,
    named_by,
)
from medschool.reasoning.reading.turns import asks, has_heading, turns


class Reading(NamedTuple):
    choice: tuple[int, ...] | None
    """Indexes of options, ascending. Several only where the question says to select all."""
    status: Literal["answered", "unparsed", "cut_off", "refused"]


_NOTHING: frozenset[int] = frozenset()
_ASKED = re.compile(r"[:.]\W*([^?\n]{1,400})")
_LOOSE_END = re.compile(r"(?<= )a\Z")


def read_choice(text: str, question: Question, *, cut_off: bool = False) -> Reading:
    """The option that a reply settles on. `cut_off` says that it hit its length limit."""
    parts = turns(part_thinking(text).text)
    own, following = next(parts), next(parts, None)
    if asks(own) and not (_restates(own, question) or _has_the_options(own, question)):
        own = ""
    reply = _Reply(own, question, cut_off and following is None)
    if following and not reply.declared and _restates(following, question):
        reply = _Reply(own + following, question, cut_off and next(parts, None) is None)
    chosen = reply.choice()
    if chosen and NO_OPTION not in chosen and (question.select_all or len(chosen) == 1):
        return Reading(tuple(sorted(chosen)), "answered")
    # A disclaimer that is cut off may have been leading to an answer.
    if not chosen and (only_refuses if cut_off else refuses)(reply.lowered):
        return Reading(None, "refused")
    return Reading(None, "cut_off" if cut_off else "unparsed")


def _restates(turn: str, question: Question) -> bool:
    """It is the question that was asked, in its words or with its options."""
    if not has_heading(turn):
        return _has_the_options(turn, question)
    asked = _ASKED.search(plain(turn).lower())
    words = stems(asked[1]) if asked else frozenset()
    return len(words & stems(plain(question.text).lower())) > 0.85 * len(words)


def _has_the_options(turn: str, question: Question) -> bool:
    lowered = plain(turn).lower()
    return all(any(option.spans(lowered)) for option in prepared(question.options)[:2])


def _is_tentative(lowered: str, statement: Statement) -> bool:
    """ "Probably B, but ..." """
    unsure = wording.UNSURE.search(lowered, max(statement.start - 32, 0), statement.start)
    return bool(unsure and wording.BUT_AFTER.match(lowered, statement.end))


class _Reply:
    def __init__(self, written: str, question: Question, unfinished: bool) -> None:
        text = plain(written)
        if unfinished:
            text = _LOOSE_END.sub("", text)  # "the answer is a" was going on to name something
        self.question, self.unfinished, self.lowered = question, unfinished, text.lower()
        mentions = find_mentions(text, self.lowered, question)
        self.statements = list(find_statements(self.lowered, mentions, len(question.options)))
        self.declared = self._with(Stance.DECLARED)

    def choice(self) -> frozenset[int]:
        """Empty, or holding `NO_OPTION` or too many options, where there is no clear choice."""
        if self.declared:
            return self._declared()
        undecided = wording.NO_SINGLE_ANSWER.search(self.lowered)
        # "None of the above" may be an option.
        if undecided and not any(s.start == undecided.start() for s in self.statements):
            return _NOTHING
        if not self.unfinished and self._asks_for_the_false_one() and (odd := self._false_one()):
            return odd
        # Where the limit fell straight after an option, its verdict was still to come.
        end = len(self.lowered) - 1 if self.unfinished else len(self.lowered) + 1
        if approved := [s for s in self._with(Stance.APPROVED) if s.end < end]:
            return self._approved(approved)
        return _NOTHING if self.unfinished else self._implied()

    def _with(self, *stances: Stance) -> list[Statement]:
        return [statement for statement in self.statements if statement.stance in stances]

    def _declared(self) -> frozenset[int]:
        *earlier, last = self.declared
        # A loop that is cut off may end in half of an answer that it gave whole before.
        torn = self.unfinished and last.end == len(self.lowered)
        if earlier and torn and last.options < earlier[-1].options:
            last = earlier[-1]
        recent = self.declared[-3:]
        if len({s.options for s in recent}) == 3 and last.start - recent[0].end < REACH / 4:
            corrects = wording.RECONSIDERS.search(self.lowered, recent[0].end)
            return last.options if corrects else _NOTHING  # it only runs through the letters
        if self.unfinished and not earlier and wording.FIRST_ITEM.fullmatch(self.lowered):
            return _NOTHING
        if wording.ANSWERS_NONE.search(self.lowered, last.end):
            return _NOTHING
        final = self.statements[-1]
        # An answer given first yields to the conclusion of the reasoning that follows it.
        if final.stance is Stance.APPROVED and final.concluding and not self.question.select_all:
            limited = wording.LIMITED.match(self.lowered, final.end)
            supposed = wording.ONLY_WOULD.search(self.lowered, final.start - 16, final.end + 16)
            last = last if limited or supposed else final
        return self._standing(last)

    def _standing(self, settled: Statement) -> frozenset[int]:
        """What is left of a choice by the end of the reply."""
        lowered, rest = self.lowered, settled.end
        if settled.hedged and (len(settled.options) > 1 or self.unfinished):
            return frozenset([NO_OPTION])
        if self.unfinished and _is_tentative(lowered, settled):
            return _NOTHING
        if self.unfinished and self.question.select_all and not lowered[rest:].strip(" ,"):
            return _NOTHING
        later = [statement for statement in self.statements if statement.start >= rest]
        # After another option is named, "this is wrong" is about that one.
        others = (statement.start for statement in later if statement.options != settled.options)
        retracted = wording.RETRACTS.search(lowered, rest, next(others, len(lowered)))
        if retracted and self._asks_for_the_false_one():
            retracted = None
        doubt = retracted or wording.RECONSIDERS.search(lowered, rest)
        if not doubt:
            return settled.options
        later = [statement for statement in later if statement.start >= doubt.start()]
        mild = not retracted and doubt["mildly"]
        for statement in reversed(later):
            near = statement.start - doubt.end()
            firm = near < REACH / 4 and not wording.LIMITED.match(lowered, statement.end)
            if statement.stance >= Stance.APPROVED and (firm or not mild):
                return frozenset([NO_OPTION]) if statement.hedged else statement.options
            if statement.stance >= Stance.NAMED and (retracted or near < 8) and not self.unfinished:
                if statement.stance is Stance.SUGGESTED or statement.end > len(lowered) - 3:
                    return statement.options
        rejected = named_by(statement for statement in later if statement.stance <= Stance.REJECTED)
        if retracted or (not mild and (self.unfinished or rejected & settled.options)):
            return _NOTHING
        return settled.options

    def _asks_for_the_false_one(self) -> bool:
        return bool(wording.ASKS_FOR_THE_FALSE_ONE.search(self.question.text[-2 * REACH :]))

    def _false_one(self) -> frozenset[int]:
        """Asked for the exception, a reply may choose an option by calling it false."""
        against = named_by(self._with(Stance.FALSE)) or named_by(self._with(Stance.REJECTED))
        true = named_by(self._with(Stance.APPROVED)) - against
        if len(true) == 1:
            return _NOTHING  # "C is correct" then means that C is the answer
        left = against or self._all_but(true)
        return left if len(left) == 1 else _NOTHING

    def _all_but(self, options: frozenset[int]) -> frozenset[int]:
        return frozenset(range(len(self.question.options))) - options

    def _approved(self, approved: list[Statement]) -> frozenset[int]:
        last = approved[-1]
        if self.question.select_all:
            hedged = any(statement.hedged for statement in approved)
            return _NOTHING if self.unfinished or hedged else named_by(approved)
        if self.unfinished and self._asks_for_the_false_one():
            return _NOTHING
        if last.concluding or len(named_by(approved)) == 1:
            against = self._with(Stance.FALSE)
            denied = named_by(statement for statement in against if statement.start > last.start)
            return _NOTHING if denied & last.options else self._standing(last)
        if wording.RECONSIDERS.search(
            self.lowered, approved[-2].end if approved[1:] else 0, last.end
        ):
            return self._standing(last)
        return named_by(approved)

    def _implied(self) -> frozenset[int]:
        statement = implied(self.lowered, self.statements, self.question)
        if self._asks_for_the_false_one():
            # Here a reply speaks of the true options as readily as of the one that it chooses.
            bare = statement and statement.stance is Stance.SUGGESTED
            return statement.options if statement and bare else _NOTHING
        if statement:
            return self._standing(statement)
        left = self._all_but(named_by(self._with(Stance.FALSE, Stance.REJECTED)))
        return left if len(left) == 1 and not self.question.yes_no else _NOTHING
