"""Queries with a constant that may suit only the value that they were confirmed with.

"High glucose" may have become `value > 140` or `units = 'mg/dL'`, and neither holds for sodium.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from medschool.clinic.ehr.knowledge.names import names_a_patient, words_in
from medschool.clinic.ehr.literals import Literal
from medschool.clinic.ehr.memory.links import Link, loose_literals
from medschool.clinic.ehr.memory.mentions import Mention
from medschool.clinic.ehr.memory.patterns import Core, Variable
from medschool.clinic.ehr.memory.units import CONSTANTS
from medschool.clinic.ehr.values import Values

# A column with no more values than this sorts rows into kinds, as sex or class of visit does.
_CATEGORIES = 12
_OF_A_TERM = frozenset({"code", "codes", "unit", "units", "uom", "valueuom"})


def has_thresholds(literals: Sequence[Literal], links: Sequence[Link]) -> bool:
    """Whether a measure is held against a number that the question doesn't give."""
    for literal in loose_literals(literals, links):
        if literal.quoted or not literal.number or literal.use in ("layout", "limit"):
            continue
        if literal.direct:
            return True
        timed = literal.column and literal.column.kind == "time"
        if literal.use == "compared" and not timed and literal.number not in (1, 2):
            return True
    return False


def has_terms(literals: Sequence[Literal], links: Sequence[Link], values: Values) -> bool:
    """Whether it has a factor, a code, a unit or a term such as a drug, that the question lacks."""
    for literal in loose_literals(literals, links):
        if literal.use == "operand" and literal.number and literal.number not in CONSTANTS:
            return True
        if literal.quoted and (column := literal.column) and column.kind == "text":
            of_a_term = _OF_A_TERM.intersection(words_in(column.name).split())
            if of_a_term or not 0 < len(values.of(column)) <= _CATEGORIES:
                return True
    return False


def subjects_of(links: Iterable[Link]) -> frozenset[Mention]:
    """The values that say what is asked about. Neither whose it is, nor how much or when."""
    return frozenset(
        link.mention
        for link in links
        if link.mention.shape in ("text", "identifier")
        and (column := link.literal.column)
        and link.literal.is_match
        and not names_a_patient(column)
    )


class Particulars:
    """A value may change once its query has been confirmed with two."""

    def __init__(self) -> None:
        self._confirmed: dict[Core, dict[Variable, set[str]]] = {}

    def add(self, core: Core, subjects: Iterable[tuple[Variable, Mention]]) -> None:
        confirmed = self._confirmed.setdefault(core, defaultdict(set))
        for variable, mention in subjects:
            confirmed[variable].add(mention.value)

    def untried(self, core: Core, values: Mapping[Variable, Mention]) -> Iterator[Mention]:
        for variable, confirmed in self._confirmed.get(core, {}).items():
            mention = values.get(variable)
            if mention and len(confirmed) == 1 and mention.value not in confirmed:
                yield mention
