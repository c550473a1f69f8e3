"""The questions whose answers a person confirmed."""

from collections.abc import Collection, Sequence
from functools import partial
from sqlite3 import Connection
from typing import NamedTuple

from medschool.clinic.ehr.answers import Case
from medschool.clinic.ehr.home.log import AuditLog, Request, user_name
from medschool.clinic.ehr.home.storage import storable, timestamp
from medschool.errors import InputError
from medschool.store.database import Database
from medschool.store.writer import Writer


class Confirmed(NamedTuple):
    id: int
    question: str
    sql: str | None
    """None if it was confirmed that the record can't answer it."""
    who: str
    at: str

    @property
    def case(self) -> Case:
        return Case(self.question, self.sql)


class Cases:
    def __init__(self, file: Database, writer: Writer, log: AuditLog) -> None:
        self._file, self._writer, self._log = file, writer, log

    def all(self) -> list[Confirmed]:
        """The oldest first."""
        with self._file.reading() as connection:
            return _select(connection)

    def stamp(self) -> tuple[int, int | None]:
        """It changes whenever they do, also in another process."""
        with self._file.reading() as connection:
            count, last = connection.execute("SELECT count(*), max(id) FROM cases").fetchone()
        return count, last

    def find(self, question: str) -> Confirmed | None:
        with self._file.reading() as connection:
            return next(iter(_select(connection, "key = ?", _key(question))), None)

    def confirm(self, case: Case, who: str | None = None) -> Confirmed:
        """It replaces an earlier one with the same question."""
        return self._writer.submit(partial(self._add, "confirm", case, who)).result()

    def add_new(self, cases: Sequence[Case]) -> list[Confirmed]:
        """All of them or none, but for those whose question is here already."""

        def add(connection: Connection) -> list[Confirmed]:
            known = {key for (key,) in connection.execute("SELECT key FROM cases")}
            new = {key: case for case in cases if (key := _key(case.question)) not in known}
            return [self._add("import", case, None, connection) for case in new.values()]

        return self._writer.submit(add).result()

    def _add(self, action: str, case: Case, who: str | None, connection: Connection) -> Confirmed:
        # Imported here, as the commands that only log have no use for NumPy.
        from medschool.clinic.ehr.memory.recall import MOST_CASES

        request = Request(action, who or user_name(), case.question, case.sql)
        row = storable(case.question), case.sql and storable(case.sql), request.who, timestamp()
        added = connection.execute(
            "REPLACE INTO cases (key, question, sql, who, at) VALUES (?, ?, ?, ?, ?)",
            (_key(case.question), *row),
        )
        if connection.execute("SELECT count(*) FROM cases").fetchone()[0] > MOST_CASES:
            raise InputError(f"A memory holds at most {MOST_CASES:,} questions. Forget some.")
        self._log.add(connection, request)
        return Confirmed(added.lastrowid or 0, *row)

    def forget(self, ids: Collection[int], who: str | None = None) -> list[Confirmed]:
        """All of them, or none."""

        def remove(connection: Connection) -> list[Confirmed]:
            wanted = set(ids)
            found = {one.id: one for one in _select(connection) if one.id in wanted}
            if missing := [id for id in ids if id not in found]:
                raise InputError(
                    f"No confirmed question has the number {missing[0]}. "
                    "It may have been forgotten, or confirmed again under a new number."
                )
            for one in found.values():
                connection.execute("DELETE FROM cases WHERE id = ?", (one.id,))
                request = Request("forget", who or user_name(), one.question, one.sql)
                self._log.add(connection, request)
            return list(found.values())

        return self._writer.submit(remove).result()


def _key(question: str) -> str:
    return " ".join(storable(question).casefold().split()).rstrip("?.! ")


def _select(connection: Connection, condition: str = "true", *values: str) -> list[Confirmed]:
    query = f"SELECT {', '.join(Confirmed._fields)} FROM cases WHERE {condition} ORDER BY id"
    return [Confirmed(*row) for row in connection.execute(query, values)]
