"""The audit log: who asked what and when, and every query that ran. It holds no result rows."""

import getpass
import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from sqlite3 import Connection
from typing import NamedTuple

from medschool.clinic.ehr.home.storage import storable, timestamp
from medschool.errors import MedschoolError
from medschool.store.database import Database
from medschool.store.writer import Writer

QUERY = "query"
"""The action of an entry that the engine made, and not a person."""
REMEMBER = "remember"
"""Nor this one, under which the memory reads the values that its questions use."""


class Entry(NamedTuple):
    at: str
    who: str
    database: str
    action: str
    question: str | None
    sql: str | None
    outcome: str
    """One word. An error's message may quote the record, so it is not kept."""
    rows: int | None


@dataclass
class Request:
    """One thing that a person did. Whoever carries it out fills in how it ended."""

    action: str
    who: str
    question: str | None
    sql: str | None = None
    outcome: str = "done"
    rows: int | None = None
    writes: list[Future[int]] = field(default_factory=list)

    def wait(self) -> None:
        """Raises `StoreError` unless all of its entries are on disk."""
        for write in self.writes:
            write.result()


_current: ContextVar[Request | None] = ContextVar("request", default=None)
_running: ContextVar[int] = ContextVar("the entry of the query that is running")


@cache
def user_name() -> str:
    """By the account, where there is one: a variable such as USER is anyone's to set."""
    try:
        import pwd

        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"
    except ImportError:
        return getpass.getuser()


class AuditLog:
    def __init__(self, file: Database, writer: Writer, identity: str) -> None:
        self._file, self._writer, self._identity = file, writer, identity

    def begin_query(self, sql: str) -> None:
        """It is on disk before it runs, so a process that is killed meanwhile can't hide it."""
        about = _current.get() or Request(QUERY, user_name(), None)
        begun = Request(QUERY, about.who, about.question, sql, "unfinished")
        _running.set(self._write(begun).result())

    def end_query(self, sql: str, outcome: str, rows: int | None) -> None:
        """Within a request it doesn't wait for the disk, as the request does that once for all."""
        update = "UPDATE log SET sql = ?, outcome = ?, rows = ? WHERE id = ?"
        values = storable(sql), outcome, rows, _running.get()
        write = self._writer.submit(lambda connection: connection.execute(update, values).rowcount)
        if request := _current.get():
            request.writes.append(write)
        else:
            write.result()

    @contextmanager
    def about(
        self, action: str, question: str | None = None, who: str | None = None
    ) -> Iterator[Request]:
        """Queries within are logged as this request's. It ends when all are on disk."""
        request = Request(action, who or user_name(), question)
        try:
            with self.during(request):
                yield request
        finally:
            request.wait()

    @contextmanager
    def during(self, request: Request) -> Iterator[None]:
        """For an event loop, which must not block. Show nothing before `request.wait()` returns."""
        token = _current.set(request)
        try:
            yield
        except MedschoolError as error:
            request.outcome = error.kind
            raise
        except BaseException as error:
            request.outcome = "failed" if isinstance(error, Exception) else "stopped"
            raise
        finally:
            _current.reset(token)
            request.writes.append(self._write(request))

    def add(self, connection: Connection, request: Request) -> None:
        """As a part of another change, so that neither is made without the other."""
        _insert(self._entry(request), connection)

    def entries(self, last: int | None = None, *, queries: bool = True) -> list[Entry]:
        """The oldest first."""
        with self._file.reading() as connection:
            rows = connection.execute(
                f"SELECT {', '.join(Entry._fields)} FROM log WHERE ? OR action NOT IN (?, ?) "
                "ORDER BY id DESC LIMIT ?",
                (queries, QUERY, REMEMBER, last or -1),
            )
            return [Entry(*row) for row in rows][::-1]

    def _write(self, request: Request) -> Future[int]:
        return self._writer.submit(partial(_insert, self._entry(request)))

    def _entry(self, r: Request) -> Entry:
        values = timestamp(), r.who, self._identity, r.action, r.question, r.sql, r.outcome, r.rows
        return Entry._make(storable(v) if isinstance(v, str) else v for v in values)


def _insert(entry: Entry, connection: Connection) -> int:
    names, marks = ", ".join(Entry._fields), ", ".join("?" * len(entry))
    return connection.execute(f"INSERT INTO log ({names}) VALUES ({marks})", entry).lastrowid or 0
