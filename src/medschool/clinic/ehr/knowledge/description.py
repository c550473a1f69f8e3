"""A database's description, whether it was drafted or read from a file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from medschool.clinic.ehr.records import Column, Schema, Table

Join = tuple[Column, Column]
"""A column, and the one that it points to."""


@dataclass(frozen=True)
class Note:
    """On a table or a column."""

    about: str = ""
    hidden: bool = False
    """No model is told of it."""
    joins: tuple[Column, ...] = ()
    vocabulary: bool = False
    """Its values are terms, such as drugs, and so may be matched to a question's words."""
    typical: tuple[str, ...] = ()
    format: str = ""
    """Of times that are stored as text, with a 0 for each digit."""
    described_by: str = ""
    """The model that was asked about a table. None is asked again, so a deleted text stays so."""


@dataclass(frozen=True)
class Knowledge:
    schema: Schema
    notes: Mapping[Table | Column, Note] = field(default_factory=dict)
    conventions: str = ""
    """What holds for the whole database, such as what counts as a readmission."""

    def __getitem__(self, subject: Table | Column) -> Note:
        return self.notes.get(subject, Note())

    def tables(self) -> list[Table]:
        return [table for table in self.schema.tables if not self[table].hidden]

    def columns(self, table: Table) -> list[Column]:
        return [column for column in table.columns if not self[column].hidden]

    def shown(self) -> Iterator[Column]:
        return (column for table in self.tables() for column in self.columns(table))

    def joins(self) -> list[Join]:
        shown = dict.fromkeys(self.shown())
        return [(column, to) for column in shown for to in self[column].joins if to in shown]

    def bare(self) -> "Knowledge":
        """Names and types alone. What was hidden stays so."""
        hidden = {subject: Note(hidden=True) for subject, note in self.notes.items() if note.hidden}
        return Knowledge(self.schema, hidden)
