"""Confirmed questions as patterns, and new ones as words and values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.literals import literals_of
from medschool.clinic.ehr.memory import links as linking
from medschool.clinic.ehr.memory.mentions import (
    Mention,
    day_orders,
    figures,
    longest_first,
    stored_mentions,
)
from medschool.clinic.ehr.memory.particulars import has_terms, has_thresholds, subjects_of
from medschool.clinic.ehr.memory.patterns import (
    MARKS,
    Pattern,
    Variable,
    pattern_of,
    variables_of,
)
from medschool.clinic.ehr.memory.senses import Gives, gives_of
from medschool.clinic.ehr.outline import Outline
from medschool.clinic.ehr.records import Column, Database
from medschool.clinic.ehr.values import Finder, Values


@dataclass(frozen=True)
class Solved:
    pattern: Pattern
    variables: dict[Mention, Variable]
    has_thresholds: bool
    gives: Gives
    particular: frozenset[Mention] = frozenset()
    """The values that a threshold, a code or a unit in its query may have been chosen for."""


class Reader:
    """Tells a question's values from its wording."""

    def __init__(self, finder: Finder, plain: frozenset[str], day_first: bool | None) -> None:
        """`plain` has the phrases that some column holds, but questions use as mere words."""
        self._finder, self._plain, self._day_first = finder, plain, day_first

    def possible(self, question: str) -> list[Mention]:
        return [*stored_mentions(question, self._finder), *figures(question, self._day_first)]

    def mentions(self, question: str) -> list[Mention]:
        return longest_first([m for m in self.possible(question) if m.text not in self._plain])


def read_cases(
    cases: Sequence[Case], database: Database, values: Values
) -> tuple[Reader, list[Solved | None]]:
    """A case is not solved if it has no query, or one that can't be used again."""
    schema = database.schema
    usable = {n: c for n, c in enumerate(cases) if c.sql and not re.search("|".join(MARKS), c.sql)}
    orders = Counter(
        order for c in usable.values() for order in day_orders(c.question, c.sql or "")
    )
    day_first = next(iter(orders)) if len(orders) == 1 else None
    settings, found = linking.Settings(), {}
    for number, case in usable.items():
        outline = Outline(case.sql or "", database.dialect)
        literals = literals_of(outline, schema)
        texts = list(linking.named_texts(case.question, literals))
        # Digits are a number, but for the beginning of a code in a LIKE.
        parts = (t.mention for t in texts if t.form.startswith("part") and t.mention.text.isdigit())
        numbers = figures(case.question, day_first)
        mentions = longest_first([*parts, *numbers, *(t.mention for t in texts)])
        links = [link for link in texts if link.mention in mentions]
        links += linking.named_figures(mentions, literals, outline)
        settings.count(literals, links)
        found[number] = outline, literals, links

    solved: list[Solved | None] = [None] * len(cases)
    for number, (outline, literals, links) in found.items():
        links = linking.sure_links(cases[number].question, links, literals, settings)
        if linking.goes_stale(cases[number].question, literals, links):
            continue
        pattern = pattern_of(outline, schema, links)
        bounded, subjects = has_thresholds(literals, links), subjects_of(links)
        if subjects and not (bounded or has_terms(literals, links, values)):
            subjects = frozenset()
        variables, gives = variables_of(links), gives_of(outline, schema)
        solved[number] = Solved(pattern, variables, bounded, gives, subjects)

    used = [mention for one in solved if one for mention in one.variables]
    columns: set[Column] = {column for mention in used for column in mention.stored}
    finder = Finder(values, sorted(columns, key=str))
    balance = Counter(mention.text for mention in used)
    for case, one in zip(cases, solved, strict=True):
        for mention in longest_first(stored_mentions(case.question, finder)) if one else ():
            balance[mention.text] -= not any(map(mention.overlaps, one.variables if one else ()))
    plain = frozenset(text for text, count in balance.items() if count < 0)
    return Reader(finder, plain, day_first), solved
