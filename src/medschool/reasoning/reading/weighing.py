"""Weighing a reply's statements into the options that it settles on."""

import re

from medschool.data.question import Question
from medschool.reasoning.reading.cleaning import last_sentence, plain
from medschool.reasoning.reading.groups import REACH
from medschool.reasoning.reading.implied import implied
from medschool.reasoning.reading.mentions import NO_OPTION, find_mentions
from medschool.reasoning.reading.statements import Stance, Statement, find_statements, named_by
from medschool.reasoning.reading.vocabulary import words

Options = frozenset[int]
_NOTHING: Options = frozenset()
_UNDECIDED: Options = frozenset([NO_OPTION])
_NEAR = 40

_ASKS_FOR_THE_FALSE_ONE = words(
    r"""\b(?: EXCEPT | NOT | FALSE | LEAST | INCORRECT )\b
    | (?i: \bexcept\W{0,4}\Z | \b(?: sauf | excepto | fausses? | not_true | least_likely )\b
         | (?:\A|\bwhich_of_) (?:(?!\b(?:who|that|but|and|if|s?he)\b|,).){0,70}?
           \b(?: not | false(?![-_](?:pos|neg)) | incorrect | untrue )\b )
    | 错误的是 | 不正确 | 不包括 | 不属于 | 誤っている"""
)
_ANSWERS_NONE = words(r"answer(?:_is|:)_(?: none | unknown | unclear | not_(?:listed|among) )\b")
_NO_SINGLE_ANSWER = words(
    r"""\bnone_of_(?:the|these|them)(?:_(?:above|given|listed|provided|options|choices|answers?))*
        (?: _?[.\n] | \Z | _(?:is|are)_(?:\w+ly_)?(?:correct|right) | _(?:fits?|appl|match) )
    | (?:not|n't)_(?:listed|among_the|one_of_the_(?:options|choices)|an_option)(?!.{0,300}closest)
    | no_correct_(?:answer|option) | (?:can't|cannot|unable_to)_(?:decide|choose|separate)
    | i_(?:don't|do_not)_know\.?\Z"""
)
_RECONSIDERS = words(
    r"""\b(?: wait(?=[,.!:_]++(?!for|until|and|\d)) | hold_on | hmm+ | reconsider | (?:edit|update):
    | (?:up)?on_(?:second|closer|further|reflection|review) | re-?(?:read|evaluat|examin)ing
    | let_me_(?:re(?:think|check|consider|visit|-)|double|check|think|verify)
    | (?P<mildly>(?<=[.\n]_)no(?=,)|(?<=\n)no(?=,)|actually|instead|i_mean|sorry) )"""
)
_RETRACTS = words(
    r"""\b(?: scratch_that | i_was_wrong | i_made_(?:a_mistake|an_error) | i_misread | correction:
    | (?:(?<=[.\n])|(?<=[.,!]_)|(?<=so_)) (?:that|this)(?:'s|_is|_was|_can't_be)
      _(?:wrong|incorrect|not_(?:right|correct)|a_mistake) )"""
)
# "D is the best choice in heart failure" may be about another patient.
_LIMITED_AFTER = words(
    r"[^.\n]{0,60}?\b(?:for|in|when|with|only|after|if|to)\b(?!_this|_the_question)"
)
_COMPARES_AFTER = words(r"[^.\n]{0,16}\b(?:more|better)\b")
_UNSURE = words(r"(?:is|'s)_(?:likely|probably) | i_think | seems")
_BUT_AFTER = words(r"\)?[,.]?_(?:but|although|though|however)\b")
_FIRST_ITEM = words(r"\(?a[.)]_[^\n.:–—]+?(?::|_[-–—])_[^\n]*+")
_LOOSE_END = re.compile(r"(?<= )a\Z")


class Weighed:
    """One turn of a reply. `unfinished` says that the length limit fell inside it."""

    def __init__(self, written: str, question: Question, unfinished: bool) -> None:
        text = plain(written)
        if unfinished:
            text = _LOOSE_END.sub("", text)  # "the answer is a" was going on to name something
        self.question, self.unfinished, self.lowered = question, unfinished, text.lower()
        mentions = find_mentions(text, self.lowered, question)
        self.statements = list(find_statements(self.lowered, mentions, len(question.options)))
        self.declared = self._with(Stance.DECLARED)

    def choice(self) -> Options:
        """Empty, or holding `NO_OPTION` or too many options, where there is no clear choice."""
        if self.declared:
            return self._by_declaration()
        undecided = _NO_SINGLE_ANSWER.search(self.lowered)
        # "None of the above" may be an option.
        if undecided and not any(s.start == undecided.start() for s in self.statements):
            return _NOTHING
        approved = self._with(Stance.APPROVED)
        if self.unfinished:
            open_ended = self.question.select_all or self._asks_for_the_false_one()
            firm = [] if open_ended else list(filter(self._is_firm, approved))
            return self._by_approval(firm) if firm else _NOTHING
        if self._asks_for_the_false_one() and (false := self._false_one(approved)):
            return false
        return self._by_approval(approved) if approved else self._by_implication()

    def _by_declaration(self) -> Options:
        lowered, (*earlier, last) = self.lowered, self.declared
        # A loop that is cut off may end in half of an answer that it gave whole before.
        torn = self.unfinished and last.end >= len(lowered) - 1
        if earlier and torn and last.options < earlier[-1].options:
            return earlier[-1].options
        recent = self.declared[-3:]
        if len({s.options for s in recent}) == 3 and last.start - recent[0].end < _NEAR:
            corrects = _RECONSIDERS.search(lowered, recent[0].end)
            return last.options if corrects else _NOTHING  # it only runs through the letters
        starts_a_list = self.unfinished and not earlier and _FIRST_ITEM.fullmatch(lowered[:2000])
        if starts_a_list or _ANSWERS_NONE.search(lowered, last.end):
            return _NOTHING
        # An answer given first yields to the conclusion of the reasoning that follows it.
        final = self.statements[-1]
        concludes = final.stance is Stance.APPROVED and final.concluding and self._is_firm(final)
        supposed = "would" in lowered[max(final.start - 16, 0) : final.end + 16]
        return self._standing(
            final if concludes and not (supposed or self.question.select_all) else last
        )

    def _by_approval(self, approved: list[Statement]) -> Options:
        last = approved[-1]
        if self.question.select_all:
            return _UNDECIDED if any(s.hedged for s in approved) else named_by(approved)
        if any(s.start > last.start and s.options & last.options for s in self._with(Stance.FALSE)):
            return _NOTHING
        if last.concluding or named_by(approved) == last.options:
            return self._standing(last)
        revised = _RECONSIDERS.search(self.lowered, approved[-2].end, last.end)
        return self._standing(last) if revised else _UNDECIDED

    def _false_one(self, approved: list[Statement]) -> Options:
        """Asked for the exception, a reply may choose an option by calling it false."""
        against = named_by(self._with(Stance.FALSE)) or named_by(self._with(Stance.REJECTED))
        true = named_by(approved) - against
        if len(true) == 1:
            return _NOTHING  # "C is correct" then means that C is the answer
        left = against or self._all_but(true)
        return left if len(left) == 1 else _NOTHING

    def _by_implication(self) -> Options:
        statement = implied(self.lowered, self.statements, self.question)
        if self._asks_for_the_false_one():
            # Here a reply speaks of the true options as readily as of the one that it chooses.
            points = statement is not None and statement.stance is Stance.SUGGESTED
            return self._standing(statement) if statement and points else _NOTHING
        if statement:
            return self._standing(statement)
        left = self._all_but(named_by(self._with(Stance.FALSE, Stance.REJECTED)))
        return left if len(left) == 1 and not self.question.yes_no else _NOTHING

    def _standing(self, settled: Statement) -> Options:
        """What is left of a choice by the end of the reply."""
        if settled.hedged and (len(settled.options) > 1 or self.unfinished):
            return _UNDECIDED
        if self.unfinished and self._was_going_on(settled):
            return _NOTHING
        later = [s for s in self.statements if s.start >= settled.end]
        # After another option is named, "this is wrong" is about that one.
        others = (s.start for s in later if s.options != settled.options)
        retracted = _RETRACTS.search(self.lowered, settled.end, next(others, len(self.lowered)))
        if retracted and not self._asks_for_the_false_one():
            return self._replacement(retracted, later) or _NOTHING
        if not (doubt := _RECONSIDERS.search(self.lowered, settled.end)):
            return settled.options
        if doubt["mildly"]:  # "actually" is as often no more than a filler
            near = [s for s in later if s.start < doubt.end() + _NEAR and self._is_firm(s)]
            return self._replacement(doubt, near) or settled.options
        if replacement := self._replacement(doubt, later):
            return replacement
        rejected = named_by(s for s in later if s.stance <= Stance.REJECTED)
        return _NOTHING if self.unfinished or rejected & settled.options else settled.options

    def _replacement(self, doubt: re.Match[str], later: list[Statement]) -> Options:
        """What the reply settles on after it has had second thoughts."""
        for statement in reversed(later):
            closes = statement.end >= len(self.lowered) - 2 and not self.unfinished
            least = Stance.NAMED if closes else Stance.APPROVED
            if statement.start >= doubt.start() and statement.stance >= least:
                return _UNDECIDED if statement.hedged else statement.options
        return _NOTHING

    def _is_firm(self, statement: Statement) -> bool:
        """It is about this case, and no mere comparison or verdict that was still to come."""
        lowered, end = self.lowered, statement.end
        if self.unfinished and (end >= len(lowered) - 1 or _COMPARES_AFTER.match(lowered, end)):
            return False
        return not _LIMITED_AFTER.match(lowered, end)

    def _was_going_on(self, statement: Statement) -> bool:
        """The limit fell inside "probably B, but ...", or inside a list of answers."""
        lowered, start, end = self.lowered, statement.start, statement.end
        if self.question.select_all and not lowered[end : end + REACH].strip(" ,"):
            return True
        unsure = _UNSURE.search(lowered, max(start - _NEAR, 0), start)
        return bool(unsure and _BUT_AFTER.match(lowered, end))

    def _with(self, *stances: Stance) -> list[Statement]:
        return [statement for statement in self.statements if statement.stance in stances]

    def _all_but(self, options: Options) -> Options:
        return frozenset(range(len(self.question.options))) - options

    def _asks_for_the_false_one(self) -> bool:
        return bool(_ASKS_FOR_THE_FALSE_ONE.search(last_sentence(self.question.text)))
