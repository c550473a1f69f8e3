"""A description as a model reads it: whole, or what bears on a question within some room."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from medschool.clinic.ehr.knowledge.description import Knowledge
from medschool.clinic.ehr.knowledge.matching import stems
from medschool.clinic.ehr.knowledge.names import is_key, words_in
from medschool.clinic.ehr.knowledge.probing import probe
from medschool.clinic.ehr.outline import quoted_name, string_literal
from medschool.clinic.ehr.records import Column, Database, Table

_ROWS_SHOWN, _LONGEST_CELL = 2, 80
_LONGEST_VALUE = 300


def literal(value: str) -> str:
    """On one line, so that it can't pass for a part of the prompt."""
    return string_literal(re.sub(r"\s|`{3,}", " ", value[:_LONGEST_VALUE]))


def listed(values: Iterable[str]) -> str:
    return ", ".join(map(literal, values))


class Teller:
    """Given `rows_from`, each table comes with its first rows."""

    def __init__(self, knowledge: Knowledge, rows_from: Database | None = None) -> None:
        self.knowledge, self._rows_from = knowledge, rows_from
        self._joins = knowledge.joins()
        self._targets: dict[Column, list[Column]] = {}
        for column, to in self._joins:
            self._targets.setdefault(column, []).append(to)
        self._stems = cache(self._stems_of)
        self.tables = {t: self.table(t, knowledge.columns(t)) for t in knowledge.tables()}
        self.whole = "\n".join(self.tables.values())
        self.names = ", ".join(table.sql for table in self.tables)

    def table(self, table: Table, columns: Sequence[Column]) -> str:
        lines = [_noted(table.sql, self.knowledge[table].about), *map(self._column, columns)]
        if more := len(self.knowledge.columns(table)) - len(columns):
            lines.append(f"  ({more} more columns)")
        if self._rows_from and columns:
            names = ", ".join(quoted_name(column.name) for column in columns)
            rows = probe(self._rows_from, f"SELECT {names} FROM {table.sql} LIMIT {_ROWS_SHOWN}")
            lines += [f"  row: {', '.join(map(_cell, row))}" for row in rows]
        return "\n".join(lines)

    def relevant(self, question: str, used: Collection[Column], room: int) -> str:
        """At most `room` characters. `used` hold the question's values, or served its examples."""
        asked = set(stems(question))
        worth = {
            column: 3 * (column in used) + len(asked & self._stems(column))
            for column in self.knowledge.shown()
        }
        scores: Counter[Table] = Counter()
        for table in self.tables:
            best = sorted((worth[c] for c in self.knowledge.columns(table)), reverse=True)
            scores[table] = 3 * len(asked & self._stems(table)) + sum(best[:3])
        told: list[str] = []
        most = room // 2  # so that one wide table leaves room for those that it joins
        for table in self._with_links([table for table, _ in scores.most_common()]):
            text = self._within(table, worth, min(most, room))
            if not text:
                break
            told.append(text)
            room -= len(text) + 1
        return "\n".join(told)

    def _within(self, table: Table, worth: dict[Column, int], room: int) -> str:
        if len(self.tables[table]) <= room:
            return self.tables[table]
        columns = self.knowledge.columns(table)
        ranked = sorted(columns, key=lambda c: -worth[c] - 1.5 * (c in self._targets or is_key(c)))
        count = min(len(ranked), room // len("  a INT\n"))
        while count > 0:
            kept = set(ranked[:count])
            text = self.table(table, [column for column in columns if column in kept])
            if len(text) <= room:
                return text
            count = min(count - 1, count * room // len(text) + 1)
        return ""

    def _with_links(self, ranked: Sequence[Table]) -> list[Table]:
        """After each table, one that joins it to those before, if it takes one."""
        joined: dict[str, set[str]] = {table.name: set() for table in ranked}
        for column, to in self._joins:
            joined[column.table].add(to.table)
            joined[to.table].add(column.table)
        order: dict[str, Table] = {}
        for table in ranked:
            near, links = joined[table.name], []
            if near.isdisjoint(order):
                links = [t for t in ranked if t.name in near and joined[t.name] & order.keys()]
            order |= {one.name: one for one in (table, *links[:1])}
        return list(order.values())

    def _stems_of(self, subject: Table | Column) -> frozenset[str]:
        return frozenset(stems(f"{words_in(subject.name)} {self.knowledge[subject].about}"))

    def _column(self, column: Column) -> str:
        note = self.knowledge[column]
        name = column.name if re.fullmatch(r"[a-z_]\w*", column.name) else quoted_name(column.name)
        parts = [name, column.type, *(f"-> {to}" for to in self._targets.get(column, ()))]
        if note.format:
            parts.append(f"written as {literal(note.format)}")
        if note.typical:
            parts.append(f"e.g. {listed(note.typical)}")
        return "  " + _noted(" ".join(parts), note.about)


def _noted(text: str, about: str) -> str:
    return re.sub(r"\s", " ", f"{text} -- {about.strip()}" if about else text)


def _cell(value: object) -> str:
    return (
        literal(value[:_LONGEST_CELL])
        if isinstance(value, str)
        else json.dumps(value)[:_LONGEST_CELL]
    )
