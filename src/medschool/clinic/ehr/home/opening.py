"""Opening a home, and a database whose every query goes to that home's log."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from medschool.clinic.ehr.engines import QueryRecord, open_database
from medschool.clinic.ehr.home.cases import Cases
from medschool.clinic.ehr.home.log import AuditLog
from medschool.clinic.ehr.home.place import home_of
from medschool.clinic.ehr.home.storage import open_file
from medschool.clinic.ehr.records import Database, Limits, Rows
from medschool.data.sources import Source
from medschool.store import database as store
from medschool.store.writer import Writer


class Home(NamedTuple):
    folder: Path
    cases: Cases
    log: AuditLog
    file: store.Database
    writer: Writer

    @property
    def knowledge(self) -> Path:
        """Where the database's description is, unless `--knowledge` names another."""
        return self.folder / "knowledge.toml"


@contextmanager
def open_home(identity: str, home: Source | None = None, *, create: bool) -> Iterator[Home]:
    folder = home_of(identity, home)
    with open_file(folder, create=create) as (file, writer):
        log = AuditLog(file, writer, identity)
        yield Home(folder, Cases(file, writer, log), log, file, writer)


@contextmanager
def open_logged(
    where: Source, home: Source | None = None, now: datetime | None = None
) -> Iterator[tuple[Database, Home]]:
    def log(record: QueryRecord) -> None:
        kept.log.end_query(record.sql, record.outcome, record.rows)

    # The database comes first, so that a mistyped name leaves no home behind.
    with (
        open_database(where, now=now, log=log) as database,
        open_home(database.identity, home, create=True) as kept,
    ):
        yield _Logged(database, kept.log), kept


class _Logged:
    def __init__(self, database: Database, log: AuditLog) -> None:
        self._database, self._log = database, log
        self.dialect, self.schema = database.dialect, database.schema
        self.identity = database.identity

    def pinned(self, sql: str) -> str:
        return self._database.pinned(sql)

    def run(self, sql: str, limits: Limits | None = None) -> Rows:
        self._log.begin_query(sql)
        return self._database.run(sql, limits)
