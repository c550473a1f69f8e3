"""How a query differs from its question in what it names, as when an example was copied."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import isclose

from medschool.clinic.ehr.agent.running import Runner
from medschool.clinic.ehr.agent.solving import Attempt
from medschool.clinic.ehr.engines.words import NO_WORD, words_in
from medschool.clinic.ehr.knowledge.matching import stems
from medschool.clinic.ehr.knowledge.names import names_a_patient
from medschool.clinic.ehr.literals import Literal
from medschool.clinic.ehr.memory.mentions import figures, longest_first
from medschool.clinic.ehr.memory.units import converted
from medschool.clinic.ehr.outline import T
from medschool.clinic.ehr.records import Column
from medschool.clinic.ehr.values import Values, folded

_NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?")
_EXACT = (T.EQ, T.NEQ, T.IN)


def straying(question: str, attempt: Attempt, runner: Runner) -> str | None:
    """The first difference, for the asker."""
    assert attempt.ran
    text, literals = _operative(attempt, runner), runner.literals_in(attempt.ran.queries)
    ignored = list(_ignored_numbers(question, text))
    ignored += _ignored_values(question, text, literals, runner)
    if ignored:
        return f"The model's query may ignore “{ignored[0]}”."
    for one in literals:
        of_patient = one.column and one.direct and names_a_patient(one.column) and one.text in text
        if of_patient and one.text.casefold() not in question.casefold():
            return "The model's query is about a patient whom the question doesn't name."
    if runner.values and (missed := next(_missed_spellings(literals, runner.values), None)):
        return f"The model's query misses the rows that are spelt “{missed}”."
    return None


def _operative(attempt: Attempt, runner: Runner) -> str:
    """Without comments and labels, where a query can claim what it doesn't do."""
    text = attempt.written.text
    if attempt.written.kind == "python":
        return re.sub(r"(?m)(?:^|\s)# .*", "", text)
    words = words_in(text, runner.database.dialect)
    columns = runner.database.schema.columns()
    names = {name.lower() for column in columns for name in (column.table, column.name)}
    kept = [word for word in words if not word.is_name or word.key in names]
    return "".join(
        " " * (before.end != word.start) + word.text for before, word in pairwise([NO_WORD, *kept])
    )


def _ignored_numbers(question: str, text: str) -> Iterator[str]:
    used = [float(number) for number in _NUMBER.findall(text.replace(",", " "))]
    for mention in longest_first(figures(question, None)):
        # "Twice" may well be `> 1`, and "the two" a self-join.
        in_words = mention.text[0].isalpha() and mention.shape == "count" and mention.value != "2"
        if in_words and _is_unused(float(mention.value), question[mention.end :], used):
            yield mention.text
    for match in _NUMBER.finditer(question):
        if _is_unused(float(match[0].replace(",", "")), question[match.end() :], used):
            yield match[0]


def _is_unused(number: float, following: str, used: Sequence[float]) -> bool:
    forms = [number, *converted(number, following)]
    return number not in (0, 1) and not any(isclose(form, one) for form in forms for one in used)


def _ignored_values(
    question: str, text: str, literals: Sequence[Literal], runner: Runner
) -> Iterator[str]:
    """Also "heparin flush", where the query looks only for the stored value "heparin"."""
    used = set(stems(text))
    for match in runner.matcher.named(question) if runner.values else ():
        named = set(stems(match.words))
        exact = [one for one in literals if one.column == match.column and one.operator in _EXACT]
        narrowed = bool(exact) and not named <= used
        if runner.matcher.is_telling(match.words) and (narrowed or used.isdisjoint(named)):
            yield match.words


def _missed_spellings(literals: Sequence[Literal], values: Values) -> Iterator[str]:
    """A count of 'Heparin' is too low where some rows have 'HEPARIN'."""
    sought: dict[Column, set[str]] = defaultdict(set)
    for one in literals:
        exact = one.direct and not one.folding and one.operator in _EXACT
        # In a short code, as 'mM' and 'mm', the case may be the meaning.
        if exact and one.column and one.column.kind == "text" and len(one.text) > 2:
            sought[one.column].add(one.text)
    for column, texts in sought.items():
        for text in texts:
            yield from (s for s in values.of(column).get(folded(text), ()) if s not in texts)
