"""Joins that a database doesn't declare: suggested by names, and then checked against the data."""

from collections.abc import Sequence
from functools import cache

from medschool.clinic.ehr.knowledge.description import Join
from medschool.clinic.ehr.knowledge.names import is_key, is_of_patients, names_a_patient, words_in
from medschool.clinic.ehr.knowledge.probing import probe, source
from medschool.clinic.ehr.outline import quoted_name
from medschool.clinic.ehr.records import Column, Database, Schema, Table

_ROWS_CHECKED = 20_000
_LEAST_FOUND = 0.95


def find_joins(database: Database) -> list[Join]:
    schema = database.schema
    joins = list(schema.joins)
    declared = {column for column, _ in joins}
    keys = [c for c in schema.columns() if c.name.lower() == "id" or _is_home(c)]

    @cache
    def is_unique(column: Column) -> bool:
        name, table = quoted_name(column.name), source(database, column)
        # The first rows rule most columns out, without a pass over a large table.
        first = f"(SELECT {name} FROM {table} LIMIT {_ROWS_CHECKED}) AS first_rows"
        counts = f"SELECT COUNT(*) > 0 AND COUNT(DISTINCT {name}) = COUNT(*) FROM "
        return all(probe(database, counts + rows) == [[True]] for rows in (first, table))

    for column in schema.columns():
        if column in declared:
            continue
        for target in _suggested(column, schema, keys):
            # Of two tables with a row for each patient, the one named for the key is pointed to.
            backwards = (target, column) in joins or (_is_home(column) and not _is_home(target))
            if not backwards and is_unique(target) and _is_within(column, target, database):
                joins.append((column, target))
                break
    return joins


def _suggested(column: Column, schema: Schema, keys: Sequence[Column]) -> list[Column]:
    """The likeliest first. `keys` are the tables' own."""
    found = [
        other
        for other in keys
        if other.table != column.table and other.kind == column.kind and _points_to(column, other)
    ]
    is_code = words_in(column.name).rpartition(" ")[2] == "code"
    if is_code or _is_shared_key(column):
        # A code points to a dictionary, and not to patients' rows that happen to have it once.
        tables = [t for t in schema.tables if not (is_code and _has_patients(t))]
        namesakes = (schema.column(table.name, column.name) for table in tables)
        found += [c for c in namesakes if c and c != column and c.kind == column.kind]
    return sorted(dict.fromkeys(found), key=lambda other: not _is_home(other))


def _is_shared_key(column: Column) -> bool:
    """Every table numbers its own rows from 1, so such numbers match by chance."""
    word = words_in(column.name).replace(" ", "")
    return is_key(column) and word not in ("id", "rowid", "key", "no", "num", "number", "seqnum")


def _has_patients(table: Table) -> bool:
    return any(map(names_a_patient, table.columns))


def _is_home(column: Column) -> bool:
    """As `patients.subject_id`, `patients.id` or `concept.concept_id`."""
    if is_of_patients(column.table) and names_a_patient(column):
        return True
    return is_key(column) and _subject(column) in ("", _singular(column.table))


def _points_to(column: Column, key: Column) -> bool:
    if names_a_patient(column) and is_of_patients(key.table):
        return True
    return f" {_subject(column)}".endswith(f" {_singular(key.table)}")


def _subject(column: Column) -> str:
    words = words_in(column.name)
    return (words.rpartition(" ")[0] or words.removesuffix("id")) if is_key(column) else words


def _singular(table: str) -> str:
    words = words_in(table)
    return words[:-3] + "y" if words.endswith("ies") else words.removesuffix("s")


def _is_within(column: Column, target: Column, database: Database) -> bool:
    name, key = quoted_name(column.name), quoted_name(target.name)
    some = f"SELECT {name} AS v FROM {source(database, column)} WHERE {name} IS NOT NULL"
    counts = probe(
        database,
        f"SELECT COUNT(*), COUNT(b.{key}) FROM ({some} LIMIT {_ROWS_CHECKED}) AS a "
        f"LEFT JOIN {source(database, target)} AS b ON b.{key} = a.v",
    )
    return any(total and found >= _LEAST_FOUND * total for total, found in counts)
