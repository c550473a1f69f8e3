"""A value that a query looks for and the record never has. It would count as a plausible 0."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from medschool.clinic.ehr.knowledge.names import names_a_patient
from medschool.clinic.ehr.literals import Literal, literals_of
from medschool.clinic.ehr.misordered import as_text, misordered
from medschool.clinic.ehr.outline import Outline, T, quoted_name, string_literal
from medschool.clinic.ehr.records import Column, Database
from medschool.clinic.ehr.values import Values, folded, not_stored, patient_keys

_OPERATORS = {T.EQ: "=", T.NEQ: "=", T.IN: "=", T.LIKE: "LIKE", T.ILIKE: "ILIKE"}


class Missing(NamedTuple):
    column: Column
    text: str
    """As the query has it."""

    def reason(self, values: Values) -> str:
        """For the asker. It may quote the record."""
        if self.column.kind != "text" or _is_identifier(self.column):
            return f"The record has no {self.text} in {self.column}."
        return not_stored(values, self.column, self.text.strip("%"))


def unmatched(sql: str, database: Database, values: Values) -> str | None:
    """Why its result can't be trusted, for the asker. It may quote the record."""
    if missing := next(missing_values(sql, database, values), None):
        return missing.reason(values)
    if disordered := misordered(sql, database):
        return f"{as_text(disordered)}. Its query must first make them numbers."
    return None


def missing_values(sql: str, database: Database, values: Values) -> Iterator[Missing]:
    outline = Outline(sql, database.dialect)
    sought = [literal for literal in literals_of(outline, database.schema) if _is_sought(literal)]
    for (_, column), same in groupby(sought, lambda one: (one.condition, one.column)):
        assert column
        choices = list(same)
        lacking = [literal for literal in choices if not _is_stored(literal, database)]
        # A list of codes may well name some that this record lacks, but not in the wrong case.
        if len(lacking) < len(choices) and not names_a_patient(column):
            lacking = [one for one in lacking if folded(one.text) in values.of(column)]
        yield from (Missing(column, literal.text) for literal in lacking)
    yield from _empty_lookups(outline, sought, database)


def _is_sought(literal: Literal) -> bool:
    if not (literal.column and literal.is_match and literal.text.strip("%")):
        return False
    if literal.quoted and literal.column.kind == "text":
        return literal.tested is not None
    is_key = literal.column.kind == "number" and _is_identifier(literal.column)
    return is_key and literal.direct and literal.use not in ("operand", "layout")


def _is_identifier(column: Column) -> bool:
    return column.name.lower().endswith("id") or column.name.lower() == "patient"


def _is_stored(literal: Literal, database: Database) -> bool:
    """A patient who has no row in this table is still a patient."""
    assert literal.column and literal.operator
    columns = [literal.column, *patient_keys(literal.column, database.schema)]
    if _is_identifier(literal.column):
        columns += [to for of, to in database.schema.joins if of == literal.column]
        if len(literal.column.name) > len("id"):
            namesakes = (
                database.schema.column(t.name, columns[0].name) for t in database.schema.tables
            )
            columns += [one for one in namesakes if one and one.kind == literal.column.kind]
    value = string_literal(literal.text) if literal.quoted else literal.text
    for column in dict.fromkeys(columns):
        table = database.schema.table(column.table)
        assert table
        own_name = quoted_name(literal.column.name)
        tested = (literal.tested or own_name).replace(own_name, quoted_name(column.name), 1)
        test = f"{tested} {_OPERATORS[literal.operator]} {value}"
        if database.run(f"SELECT 1 FROM {table.sql} WHERE {test} LIMIT 1").rows:
            return True
    return False


def _empty_lookups(
    outline: Outline, sought: Sequence[Literal], database: Database
) -> Iterator[Missing]:
    """A subquery that looks a code up by several texts, which no one row has together."""
    texts = {one.condition: one for one in sought if one.quoted and one.operator == T.EQ}
    for block in outline.blocks:
        clauses = {clause.keyword: clause for clause in block.clauses}
        if not (block.parent and list(clauses) == ["SELECT", "FROM", "WHERE"]):
            continue
        found = [texts.get(part) for part in clauses["WHERE"].parts]
        given = [column for _, column in outline.columns(clauses["SELECT"].span, database.schema)]
        # A dictionary gives a code of its own. No patient with both values is a real result.
        of_patients = any("patient" in c.name.lower() or "subject" in c.name.lower() for c in given)
        if len(found) > 1 and all(found) and _is_dictionary(given, database) and not of_patients:
            span = range(clauses["FROM"].span.start, block.span.stop)
            if not database.run(f"SELECT 1 {outline.text(span)} LIMIT 1").rows:
                assert found[0] and found[0].column
                yield Missing(found[0].column, " with ".join(one.text for one in found if one))


def _is_dictionary(given: Sequence[Column], database: Database) -> bool:
    """Of a table that others point to, and that points to none."""
    joins = database.schema.joins
    leads_on = any(of.table == column.table for of, _ in joins for column in given)
    return len(given) == 1 and not leads_on and any(to == given[0] for _, to in joins)
