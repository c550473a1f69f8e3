"""Amounts that a source does not state, but that follow from those it does."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from medschool.reasoning.amounts import Amount
from medschool.reasoning.checking.document import Statement
from medschool.reasoning.checking.facts import Fact


def is_implied(fact: Fact, near: Sequence[Statement]) -> bool:
    if not isinstance(amount := fact.value, Amount) or amount.low != amount.high:
        return False
    return any(math.isclose(amount.high, value) for told in near for value in _follow(fact, told))


def _follow(fact: Fact, told: Statement) -> Iterator[float]:
    own = [f for f in told.facts if not (f.drug and fact.drug) or f.drug == fact.drug]

    def values(kind: str) -> set[float]:
        return {f.value.high for f in own if f.kind == kind and isinstance(f.value, Amount)}

    if fact.kind == "frequency" and not values("frequency"):
        # "At bedtime" is once a day, "morning and night" twice, and "a day" is "daily".
        yield len({f.value for f in own if f.kind == "time of day"}) or " a day" in told.text
    elif fact.kind == "time":  # "weekly x8" lasts eight weeks
        yield from (
            24 * n / rate for n, rate in product(values("times"), values("frequency") - {0})
        )
        # "4-hourly" leaves four hours between doses, and "a day" is 24 hours.
        yield from (24 / rate for rate in values("frequency") - {0} if fact.role != "lasting")
        yield 24 * (" a day" in told.text and fact.role != "lasting")
    elif fact.kind == "mass" and fact.drug:
        yield from (mass * n for mass, n in product(values("mass"), values("tablets")))
        # The "daily" of a day's total is no count of doses.
        yield from (day / max(values("frequency") | {1}) for day in values("mass/day"))
