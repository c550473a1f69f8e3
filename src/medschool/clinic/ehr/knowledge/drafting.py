"""A first description, from the data alone."""

from medschool.clinic.ehr.knowledge.description import Knowledge, Note
from medschool.clinic.ehr.knowledge.joins import find_joins
from medschool.clinic.ehr.knowledge.sharing import Census, Sharing
from medschool.clinic.ehr.records import Column, Database, Table

WHOLE_LIST = 12
"""A column with no more values than this has them all listed, but for the rare."""
_EXAMPLES = 3


def draft(database: Database) -> Knowledge:
    joins = find_joins(database)
    sharing = Sharing(database, joins)
    notes: dict[Table | Column, Note] = dict.fromkeys(database.schema.tables, Note())
    for column in database.schema.columns():
        vocabulary = sharing.is_vocabulary(column)
        notes[column] = Note(
            joins=tuple(to for of, to in joins if of == column),
            vocabulary=vocabulary,
            typical=_typical(sharing.census(column)) if vocabulary else (),
        )
    return Knowledge(database.schema, notes)


def _typical(census: Census) -> tuple[str, ...]:
    return census.common if census.distinct <= WHOLE_LIST else census.common[:_EXAMPLES]
