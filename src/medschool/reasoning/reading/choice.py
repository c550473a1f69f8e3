"""Weighing a reply's statements into one choice, or none."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from medschool.data.question import Question
from medschool.models.thinking import part_thinking
from medschool.reasoning.reading import wording
from medschool.reasoning.reading.cleaning import plain
from medschool.reasoning.reading.mentions import NO_OPTION, find_mentions
from medschool.reasoning.reading.options import prepared, stems
from medschool.reasoning.reading.refusals import refuses
from medschool.reasoning.reading.statements import REACH, Stance, Statement, find_statements
from medschool.reasoning.reading.turns import has_heading, turns


class Reading(NamedTuple):
    choice: tuple[int, ...] | None
    """Indexes of options, ascending. Several only where the question says to select all."""
    status: Literal["answered", "unparsed", "cut_off", "refused"]


_NOTHING: frozenset[int] = frozenset()
_ASKED = re.compile(r"[:.]\W*([^?\n]{1,400})")
_SENTENCE_BREAK = re.compile(r"[.!?]\s+\w|[。\n]\w")
_LOOSE_END = re.compile(r"(?<= )a\Z")


def read_choice(text: str, question: Question, *, cut_off: bool = False) -> Reading:
    """The option that a reply settles on. `cut_off` says that it hit its length limit."""
    parts = turns(part_thinking(text).text)
    own, following = next(parts), next(parts, None)
    reply = _Reply(own, question, cut_off and following is None)
    if following and not reply.declared and _restates(following, question):
        reply = _Reply(own + following, question, cut_off and next(parts, None) is None)
    chosen = reply.choice()
    if chosen and NO_OPTION not in chosen and (question.select_all or len(chosen) == 1):
        return Reading(tuple(sorted(chosen)), "answered")
    if not chosen and refuses(reply.lowered):
        return Reading(None, "refused")
    return Reading(None, "cut_off" if cut_off else "unparsed")


def _restates(turn: str, question: Question) -> bool:
    """It is the question that was asked, in its words or with its options."""
    lowered = plain(turn).lower()
    if not has_heading(turn):
        return all(any(option.spans(lowered)) for option in prepared(question.options)[:2])
    asked = _ASKED.search(lowered)
    words = stems(asked[1]) if asked else frozenset()
    return len(words & stems(plain(question.text).lower())) > 0.85 * len(words)


def _union(statements: Iterable[Statement]) -> frozenset[int]:
    return _NOTHING.union(*(statement.options for statement in statements))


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
            return self._standing(self._last_declared())
        if wording.NO_SINGLE_ANSWER.search(self.lowered):
            return _NOTHING
        if not self.unfinished and (odd := self._false_one()):
            return odd
        if approved := self._with(Stance.APPROVED):
            return self._approved(approved)
        return _NOTHING if self.unfinished else self._implied()

    def _with(self, *stances: Stance) -> list[Statement]:
        return [statement for statement in self.statements if statement.stance in stances]

    def _last_declared(self) -> Statement:
        """A loop that is cut off may end in half of an answer that it gave whole before."""
        *earlier, last = self.declared
        torn = self.unfinished and last.end == len(self.lowered)
        return earlier[-1] if earlier and torn and last.options < earlier[-1].options else last

    def _standing(self, settled: Statement) -> frozenset[int]:
        """What is left of a choice by the end of the reply."""
        lowered, rest = self.lowered, settled.end
        if settled.hedged and (len(settled.options) > 1 or self.unfinished):
            return frozenset([NO_OPTION])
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
            if statement.stance >= Stance.APPROVED and (near < REACH / 4 or not mild):
                return frozenset([NO_OPTION]) if statement.hedged else statement.options
            if statement.stance >= Stance.NAMED and (retracted or near < 8) and not self.unfinished:
                if statement.stance is Stance.SUGGESTED or statement.end > len(lowered) - 3:
                    return statement.options
        rejected = _union(statement for statement in later if statement.stance <= Stance.REJECTED)
        if retracted or (not mild and (self.unfinished or rejected & settled.options)):
            return _NOTHING
        return settled.options

    def _asks_for_the_false_one(self) -> bool:
        return bool(wording.ASKS_FOR_THE_FALSE_ONE.search(self.question.text[-2 * REACH :]))

    def _false_one(self) -> frozenset[int]:
        """Asked for the exception, a reply may choose an option by calling it false."""
        against = _union(self._with(Stance.FALSE)) or _union(self._with(Stance.REJECTED))
        if len(against) != 1 or not self._asks_for_the_false_one():
            return _NOTHING
        return _NOTHING if len(_union(self._with(Stance.APPROVED)) - against) == 1 else against

    def _approved(self, approved: list[Statement]) -> frozenset[int]:
        last = approved[-1]
        if self.question.select_all:
            hedged = any(statement.hedged for statement in approved)
            return _NOTHING if self.unfinished or hedged else _union(approved)
        if self.unfinished and self._asks_for_the_false_one():
            return _NOTHING
        if last.concluding or len(_union(approved)) == 1:
            against = self._with(Stance.FALSE)
            denied = _union(statement for statement in against if statement.start > last.start)
            return _NOTHING if denied & last.options else self._standing(last)
        if wording.RECONSIDERS.search(
            self.lowered, approved[-2].end if approved[1:] else 0, last.end
        ):
            return self._standing(last)
        return _union(approved)

    def _implied(self) -> frozenset[int]:
        """The one option that the reply points to, speaks of, or leaves when it has ruled out all."""
        rejected = _union(self._with(Stance.FALSE, Stance.REJECTED))
        if suggested := [s for s in self._with(Stance.SUGGESTED) if not s.options <= rejected]:
            last = suggested[-1]
            if (
                self._ends_reply(last)
                or len(_union(self._with(Stance.NAMED)) | _union(suggested)) == 1
            ):
                return self._standing(last)
        named = [s for s in self._with(Stance.NAMED, Stance.SUGGESTED) if not s.options <= rejected]
        if named and (len(named) == 1 or len(_union(named)) == 1):
            prominent = self._ends_reply(named[-1]) or self._begins_reply(named[0])
            if prominent and not self._is_echo(named[-1]):
                return self._standing(named[-1])
        left = frozenset(range(len(self.question.options))) - rejected
        return left if len(left) == 1 and not self.question.yes_no else _NOTHING

    def _begins_reply(self, statement: Statement) -> bool:
        return not _SENTENCE_BREAK.search(self.lowered, 0, statement.start)

    def _ends_reply(self, statement: Statement) -> bool:
        return not _SENTENCE_BREAK.search(self.lowered, statement.end)

    def _is_echo(self, statement: Statement) -> bool:
        """The question's own text names the option, so the reply may only be retelling the case."""
        asked = self.question.text.lower()
        options = prepared(self.question.options)
        brief = len(self.lowered) - (statement.end - statement.start) < 8
        return not brief and any(any(options[index].spans(asked)) for index in statement.options)
