"""The rows that a SELECT reads, and what each of its names stands for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from sqlglot import exp

from medschool.clinic.ehr.outline import Clause
from medschool.clinic.ehr.records import Column, Table
from medschool.clinic.ehr.steps.names import column_label, listed, plural, table_noun
from medschool.clinic.ehr.steps.syntax import Node

Sort = Literal["time", "day", "whole", "number", "text", "other"]
TIMES = ("time", "day")
Role = Literal["shown", "table", "list", "value", "test"]
"""What is made of a query: the answer, a source, what IN searches, one value, or an EXISTS."""


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    sort: Sort = "other"
    column: Column | None = None
    """The stored one, if it is passed on as it is."""
    is_rank: bool = False


@dataclass
class Relation:
    noun: str
    """For one row."""
    fields: list[Field]
    step: str = ""
    """The mark of the step that gives it. A table has none."""
    single: bool = False
    """It has one row at most."""
    paired: bool = False
    """It came of a join, so its rows may repeat what `noun` names."""

    @property
    def labels(self) -> str:
        return listed([f"the {field.label}" for field in self.fields]) or "the values"

    @property
    def rows(self) -> str:
        return f"the {plural(self.noun)}" + (f" from step {self.step}" if self.step else "")


@dataclass(eq=False)
class Source:
    alias: str
    """As the query writes it."""
    relation: Relation
    step: str = ""
    """The mark of the step that brings it in."""

    def field(self, name: str) -> Field | None:
        return next((f for f in self.relation.fields if f.name.lower() == name.lower()), None)

    def has(self, label: str) -> bool:
        return any(field.label == label for field in self.relation.fields)

    def is_named(self, qualifier: str) -> bool:
        return qualifier.lower() in ("", self.alias.strip("\"`[]'").lower())


@dataclass
class Item:
    """Of a SELECT list."""

    span: range
    node: Node | None
    """Without its alias. None if it can't be parsed."""
    alias: str = ""
    field: Field | None = None
    """Once a step has worked it out."""


@dataclass(eq=False)
class Scope:
    """One SELECT."""

    parent: "Scope | None"
    clauses: dict[str, Clause]
    role: Role
    sources: list[Source] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    keys: list[Node] = field(default_factory=list)
    """Of GROUP BY."""
    shared: set[str] = field(default_factory=set)
    """The columns of USING."""
    alike: dict[str, set[Source]] = field(default_factory=dict)
    """By a column's label, the sources in which joins have made it equal."""
    step: str = ""
    """The mark of its latest step."""
    single: bool = False
    """The steps so far leave one row at most."""
    summed_up: bool = False
    """The steps so far have made groups of its rows, or one row of them all."""
    reaches: "list[Scope]" = field(default_factory=list)
    """The outer ones whose rows it depends on."""

    @property
    def noun(self) -> str:
        if self.summed_up:
            return "group" if "GROUP BY" in self.clauses else "result"
        return self.sources[0].relation.noun if self.sources else "row"

    @property
    def counted(self) -> str:
        """After a join, a row is no longer one of the first table's."""
        whole = len(self.sources) == 1 and not self.sources[0].relation.paired
        return self.sources[0].relation.noun if whole else "row"

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def own(self, node: Node) -> tuple[Source, Field] | None:
        if not isinstance(node, exp.Column):
            return None
        for source in self.sources:
            if source.is_named(node.table) and (found := source.field(node.name)):
                return source, found
        return None

    def item(self, node: Node) -> Item | None:
        """The one whose alias it is."""
        if not isinstance(node, exp.Column) or node.table:
            return None
        named = (item for item in self.items if item.alias.lower() == node.name.lower())
        return next((item for item in named if not _within(node, item.node)), None)

    def find(self, node: Node) -> "tuple[Scope, Source, Field] | None":
        for scope in self.outwards():
            if found := scope.own(node):
                return scope, *found
            if scope.item(node):
                break
        return None

    def depend_on(self, outer: "Scope") -> None:
        for scope in self.outwards():
            if scope is outer:
                return
            scope.reaches.append(outer)

    def letter(self, source: Source) -> str:
        """Of one of several like sources. A "second admission" would seem to be a patient's."""
        alike = [one for one in self.sources if one.relation.noun == source.relation.noun]
        return chr(ord("A") + alike.index(source)) if len(alike) > 1 else ""

    def title(self, source: Source) -> str:
        """Tells it from the other sources."""
        return f"{source.relation.noun} {self.letter(source)}".strip()

    def is_clear(self, found: Field, bare: bool = False) -> bool:
        """Its label could mean no column with another value. A `bare` name has no table's."""
        holders = {source for source in self.sources if source.has(found.label)}
        shared = bare and found.name.lower() in self.shared
        return shared or len(holders) == 1 or holders <= self.alike.get(found.label, set())

    def label(self, source: Source, found: Field, bare: bool = False) -> str:
        """Tells it from the other sources' columns."""
        label, noun = found.label, source.relation.noun
        if len(self.sources) == 1:
            return label
        telling = label.startswith(noun) or label.endswith(" ID") or not found.column
        if self.is_clear(found, bare) and (telling or source.relation.step or bare):
            return label
        if label == f"{noun} ID":
            label = "own ID"
        awkward = "’" in label or label.startswith(noun) or noun.endswith("s")
        if self.letter(source) or awkward or source.relation.paired:
            return f"{found.label} of {'the ' * (not self.letter(source))}{self.title(source)}"
        return f"{noun}’s {label}"

    def lasting_label(self, source: Source, found: Field, bare: bool = False) -> str:
        """For the steps of the queries that read this one."""
        return found.label if self.is_clear(found, bare) else self.label(source, found)


def table_relation(table: Table) -> Relation:
    labels = [column_label(column.name) for column in table.columns]
    fields = [
        Field(
            column.name, label if labels.count(label) == 1 else column.name, _sort(column), column
        )
        for column, label in zip(table.columns, labels, strict=True)
    ]
    return Relation(table_noun(table.name), fields)


def _sort(column: Column) -> Sort:
    declared = column.type.lower()
    if column.kind == "time":
        return "day" if declared == "date" else "time"
    return "whole" if column.kind == "number" and "int" in declared else column.kind


def _within(node: Node, outer: Node | None) -> bool:
    return outer is not None and any(one is node for one in outer.walk())
