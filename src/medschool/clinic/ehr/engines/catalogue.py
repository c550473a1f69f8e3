"""What an engine says of its database: tables, keys, and what a query must not name."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from medschool.clinic.ehr.engines.words import double_quoted
from medschool.clinic.ehr.records import Column, Dialect, Kind, Schema, Table


class Field(NamedTuple):
    schema: str
    table: str
    on_path: bool
    """Its table is found without the schema's name."""
    name: str
    type: str
    kind: Kind


@dataclass(frozen=True)
class Catalogue:
    """It crosses a pipe as JSON."""

    dialect: Dialect
    name: str
    fields: list[Field]
    keys: list[list[str]]
    """A schema, table and column, and the three that they point to."""
    internal: list[str]
    """The engine's own tables and views."""
    harmless: list[str]
    """Functions, and keywords that look like one."""
    forbidden: list[str]
    """All other functions."""
    unary: list[str] = field(default_factory=list)
    """Forbidden functions that `value.name` would call."""
    parts: list[list[str]] = field(default_factory=list)
    """The schema and name of tables that may be read but aren't listed, such as partitions."""

    def tables(self) -> set[tuple[str, str]]:
        return {(s.lower(), t.lower()) for s, t in [*(f[:2] for f in self.fields), *self.parts]}

    def schema(self) -> Schema:
        grouped: dict[tuple[str, str, bool], list[Field]] = {}
        for found in map(Field._make, self.fields):
            grouped.setdefault(found[:3], []).append(found)
        namesakes = Counter(table.lower() for _, table, _ in grouped)
        tables = []
        columns: dict[tuple[str, ...], Column] = {}
        for (schema, table, on_path), fields in grouped.items():
            name = table if on_path or namesakes[table.lower()] == 1 else f"{schema}.{table}"
            own = {_key(schema, table, f.name): Column(name, *f[3:]) for f in fields}
            columns |= own
            # DuckDB finds "omop"."person" ambiguous in omop.duckdb.
            within = [self.name] * (schema.lower() == self.name.lower())
            written = double_quoted(table) if on_path else double_quoted(*within, schema, table)
            tables.append(Table(name, tuple(own.values()), written))
        ends = [(columns.get(_key(*key[:3])), columns.get(_key(*key[3:]))) for key in self.keys]
        joins = dict.fromkeys((start, end) for start, end in ends if start and end)
        return Schema(tuple(tables), tuple(joins))


def _key(*names: str) -> tuple[str, ...]:
    return tuple(name.lower() for name in names)
