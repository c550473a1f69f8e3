"""Which stored values a model may be shown: terms that many patients share, and no others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from medschool.clinic.ehr.knowledge import names
from medschool.clinic.ehr.knowledge.description import Join
from medschool.clinic.ehr.knowledge.probing import probe, source
from medschool.clinic.ehr.outline import quoted_name
from medschool.clinic.ehr.records import Column, Database

LEAST_PATIENTS = 5
FEW_VALUES = 30
_LONGEST_TERM, _MOST_WORDS = 100, 14
_MOST_HOPS = 3
# Fewer rows can only make a value seem rarer than it is.
_ROWS_READ = 1_000_000
_NO_TERM = re.compile(
    r"""\d{4}[-/.]\d\d?[-/.]\d | \d\d?[-/.]\d\d?[-/.]\d{2} | \b\d\d?:\d\d\b
    | \d{3}[-. ]\d{2,4}[-. ]\d{4}
    | \b\d\d?\ (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*,?\ \d{2}
    | [0-9a-f]{8}-[0-9a-f]{4} | \S@\S | ^(?:dr|mr|mrs|miss|prof)\b\.?\ \w | \b(?:dr|mrs?|ms)\.\ \w
    | ^\d+\ .*\b(?:street|st|road|rd|avenue|ave|lane|drive)\b | [a-z]{2}[.!?]\ .*[a-z]{2}[.!?]$
    | [\x00-\x1f\x7f`] | \b(?:ignore|disregard)\b.*\b(?:instruction|rule|prompt|above)""",
    re.IGNORECASE | re.VERBOSE,
)
_LONG_NUMBER = re.compile(r"\d{6}")


@dataclass(frozen=True)
class Census:
    """Of one column."""

    common: tuple[str, ...]
    """The values that may be shown, those of the most patients first. A dictionary's entries are
    no one's, so each may be."""
    distinct: int
    covered: float
    """The share of the column that `common` makes up, counting a patient's value once."""


class Sharing:
    def __init__(self, database: Database, joins: Sequence[Join]) -> None:
        self._database, self._joins = database, joins
        self._counted: dict[Column, Census] = {}
        self._is_shared = cache(self._has_a_shared_value)

    def is_vocabulary(self, column: Column) -> bool:
        """Its name must not rule it out, and either its name or its values must speak for it."""
        if column.kind != "text" or names.may_identify(column) or self._leads_to_people(column):
            return False
        if names.holds_terms(column) and not names.is_of_patients(column.table):
            return True
        census = self.census(column)
        return 0 < census.distinct <= FEW_VALUES and census.covered >= 0.5

    def census(self, column: Column) -> Census:
        if column not in self._counted:
            counts = [(v, n) for v, n in probe(self._database, self._count(column)) if v != ""]
            least = 1 if self.is_dictionary(column) else LEAST_PATIENTS
            common = [(v, n) for v, n in counts if n >= least and _is_term(v, column)]
            covered = sum(n for _, n in common) / max(1, sum(n for _, n in counts))
            self._counted[column] = Census(tuple(v for v, _ in common), len(counts), covered)
        return self._counted[column]

    def is_dictionary(self, column: Column) -> bool:
        """Whether it names the codes that patients' tables point to, and itself leads to no one."""
        users = (of for of, to in self._joins if to.table == column.table and self._path(of.table))
        return (
            names.holds_terms(column)
            and not self._path(column.table)
            and not names.is_of_people(column.table)
            and any(map(self._is_shared, users))
        )

    def _has_a_shared_value(self, key: Column) -> bool:
        """Notes and addresses are pointed to as well, but each by one patient."""
        commonest = probe(self._database, f"{self._count(key)} LIMIT 1")
        return any(patients >= LEAST_PATIENTS for _, patients in commonest)

    def _count(self, column: Column) -> str:
        """How many patients have each value."""
        value, tables = f"t0.{quoted_name(column.name)}", f"{source(self._database, column)} AS t0"
        if path := self._path(column.table):
            hops, patient = path
            for number, (of, to) in enumerate(hops):
                on = f"t{number}.{quoted_name(of.name)} = t{number + 1}.{quoted_name(to.name)}"
                tables += f" JOIN {source(self._database, to)} AS t{number + 1} ON {on}"
            holder = f"t{len(hops)}.{quoted_name(patient.name)}"
        else:
            holder = self._stand_in(column)
        rows = f"SELECT CAST({value} AS TEXT) AS v, {holder} AS p FROM {tables}"
        count = "COUNT(*)" if holder == "NULL" else "COUNT(DISTINCT p)"
        return (
            f"SELECT v, {count} FROM ({rows} WHERE {value} IS NOT NULL LIMIT {_ROWS_READ}) "
            "AS some_rows GROUP BY v ORDER BY 2 DESC, 1"
        )

    def _stand_in(self, column: Column) -> str:
        """Where no column is known for the patient's, the key with the fewest values is taken."""
        table = self._database.schema.table(column.table)
        assert table
        linked = {of for of, _ in self._joins}
        keys = [quoted_name(c.name) for c in table.columns if names.is_key(c) or c in linked]
        if not keys or self.is_dictionary(column):
            return "NULL"
        counts = ", ".join(f"COUNT(DISTINCT {key})" for key in keys)
        some = f"SELECT {', '.join(keys)} FROM {table.sql} LIMIT {_ROWS_READ}"
        (found,) = probe(self._database, f"SELECT {counts} FROM ({some}) AS t") or [[0] * len(keys)]
        return "t0." + min(zip(found, keys, strict=True))[1]

    def _path(self, table: str) -> tuple[list[Join], Column] | None:
        """The fewest joins from a table to a column that tells patients apart."""
        routes: list[tuple[str, list[Join]]] = [(table, [])]
        for name, hops in routes:
            if patient := self._patient_column(name):
                return hops, patient
            onward = [(of, to) for of, to in self._joins if of.table == name != to.table]
            routes += [(to.table, [*hops, (of, to)]) for of, to in onward if len(hops) < _MOST_HOPS]
        return None

    def _patient_column(self, name: str) -> Column | None:
        table = self._database.schema.table(name)
        assert table
        own = [c for c in table.columns if names.is_of_patients(name) and names.is_key(c)]
        return next(filter(names.names_a_patient, table.columns), own[0] if own else None)

    def _leads_to_people(self, column: Column) -> bool:
        """A key is no term, whatever its name, unless it points into a dictionary."""
        ends = [to for of, to in self._joins if column in (of, to)]
        return any(self._path(to.table) or names.is_of_people(to.table) for to in ends)


def _is_term(value: object, column: Column) -> bool:
    if not isinstance(value, str) or len(value) > _LONGEST_TERM or _NO_TERM.search(value):
        return False
    is_code = "code" in column.name.lower() and " " not in value
    return len(value.split()) <= _MOST_WORDS and (is_code or not _LONG_NUMBER.search(value))
