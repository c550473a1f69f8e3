"""A first description, from the data alone."""

import re

from medschool.clinic.ehr.knowledge.description import Knowledge, Note
from medschool.clinic.ehr.knowledge.joins import find_joins
from medschool.clinic.ehr.knowledge.probing import probe, source
from medschool.clinic.ehr.knowledge.sharing import Census, Sharing
from medschool.clinic.ehr.outline import quoted_name
from medschool.clinic.ehr.records import Column, Database, Table

WHOLE_LIST = 12
"""A column with no more values than this has them all listed, but for the rare."""
_EXAMPLES = 3
_TIME = re.compile(r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4})(?:[ T][\d:.+Z-]{5,25})?")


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
            format=_format(column, database),
        )
    return Knowledge(database.schema, notes)


def _typical(census: Census) -> tuple[str, ...]:
    return census.common if census.distinct <= WHOLE_LIST else census.common[:_EXAMPLES]


def _format(column: Column, database: Database) -> str:
    """Compared as text with a time in another format, it would give a wrong count and no error."""
    if column.kind != "text" and (column.kind, database.dialect) != ("time", "sqlite"):
        return ""
    text = f"CAST({quoted_name(column.name)} AS TEXT)"
    first = (
        f"SELECT substr({text}, 1, 50) FROM {source(database, column)} WHERE {text} != '' LIMIT 1"
    )
    times = [value for (value,) in probe(database, first) if _TIME.fullmatch(value)]
    return re.sub(r"\d", "0", times[0]) if times else ""
