"""Amounts that a source does not state, but that follow from those it does."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product

from medschool.reasoning.amounts import Amount
from medschool.reasoning.checking.document import Statement
from medschool.reasoning.checking.facts import Fact

_A_GAP = re.compile(r" (?:apart|between)\b")
_A_COUNT_IN = re.compile(r"\b(?:doses?|times|tablets?|once|twice) (?:in|within)(?: any)? $")


def is_implied(fact: Fact, near: Sequence[Statement], claim: Statement | None = None) -> bool:
    """`claim` is the statement that has `fact`."""
    if not isinstance(amount := fact.value, Amount) or amount.low != amount.high:
        return False
    following = (value for told in near for value in _follow(fact, told, claim))
    return any(math.isclose(amount.high, value) for value in following)


def _follow(fact: Fact, told: Statement, claim: Statement | None) -> Iterator[float]:
    own = [f for f in told.facts if not (f.drug and fact.drug) or f.drug == fact.drug]

    def values(kind: str) -> set[float]:
        return {f.value.high for f in own if f.kind == kind and isinstance(f.value, Amount)}

    rates = values("frequency") - {0}
    if fact.kind == "frequency" and not values("frequency"):
        # "At bedtime" is once a day, "morning and night" twice, and "a day" is "daily".
        yield len({f.value for f in own if f.kind == "time of day"}) or " a day" in told.text
    elif fact.kind == "time":  # "weekly x8" lasts eight weeks
        yield from (24 * n / rate for n, rate in product(values("times"), rates))
        if claim and _A_GAP.match(claim.text, fact.end):
            yield from (24 / rate for rate in rates)
        if claim and _A_COUNT_IN.search(claim.text, 0, fact.start) and " a day" in told.text:
            yield 24
    elif fact.kind == "mass" and fact.drug:
        yield from (mass * n for mass, n in product(values("mass"), values("tablets")))
        # The "daily" of a day's total is no count of doses.
        yield from (day / n for day, n in product(values("mass/day"), rates - {1}))
