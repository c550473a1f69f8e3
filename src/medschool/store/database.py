"""One SQLite file that only its owner can read, with a format version and migrations."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Self

from medschool.errors import InputError, MedschoolError, RefusedError
from medschool.runs.folder import replacing
from medschool.runs.log import owner_only

BUSY_SECONDS = 10.0


@dataclass(frozen=True)
class Format:
    job: str
    steps: tuple[tuple[str, ...], ...]
    """SQL statements. The first step makes version 1, and each later one the next.
    A released step never changes."""

    @property
    def version(self) -> int:
        return len(self.steps)

    @property
    def application_id(self) -> int:
        return zlib.crc32(f"medschool {self.job}".encode()) >> 1


class StoreError(MedschoolError):
    """The file could not be read or written. A change that raises it was not made."""


def create_database(path: Path, format: Format, fill: Callable[[Connection], None]) -> None:
    """The file appears whole, or not at all."""
    with explained(path), replacing(path) as partial:
        os.close(owner_only(str(partial), os.O_CREAT | os.O_TRUNC | os.O_WRONLY))
        with closing(connect(partial)) as connection:
            connection.execute("PRAGMA journal_mode = MEMORY")
            connection.execute(f"PRAGMA application_id = {format.application_id}")
            _migrate(connection, format)
            connection.execute("BEGIN")
            fill(connection)
            connection.execute("COMMIT")


class Database:
    """An existing file, brought up to `format`. Any thread may read; a `Writer` changes it."""

    def __init__(self, path: Path, format: Format) -> None:
        self.path = path
        self._readers: dict[int, Connection] = {}
        with explained(path), closing(connect(path)) as connection:
            (application,) = connection.execute("PRAGMA application_id").fetchone()
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if application != format.application_id:
                raise InputError(f"{path} was not written by `medschool {format.job}`.")
            if version > format.version:
                raise RefusedError(f"A newer medschool wrote {path}. Upgrade to open it.")
            if version < format.version:
                _migrate(connection, format)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Every query within sees the file as it was at the first. Don't await inside."""
        with explained(self.path):
            thread = threading.get_ident()
            if thread not in self._readers:
                self._readers[thread] = connect(self.path)
                self._readers[thread].execute("PRAGMA query_only = ON")
            connection = self._readers[thread]
            connection.execute("BEGIN")
            try:
                yield connection
            finally:
                connection.rollback()

    def close(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()


def connect(path: Path) -> Connection:
    # `mode=rw` never makes a missing file, and opens a write-protected one for reading.
    # In a write-protected archive, SQLite could not make the log that the file may ask for.
    archived = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?{'immutable=1&mode=ro' if archived else 'mode=rw'}",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    # A commit returns only when it is on the disk itself, also on macOS.
    for setting in ("synchronous = FULL", "fullfsync = ON", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {setting}")
    return connection


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise InputError(f"{path} is damaged or is not medschool's. Use a backup.") from error
        if not isinstance(error, sqlite3.OperationalError):
            raise
        advice = {
            sqlite3.SQLITE_FULL: "Free some space on its disk.",
            sqlite3.SQLITE_BUSY: "Close the other program that has it open.",
        }.get(code, "Check its disk, and that the file is yours: only its owner can use it.")
        raise StoreError(f"Can't use {path}: {error}. {advice}") from error


def _migrate(connection: Connection, format: Format) -> None:
    """All steps or none. Of two processes that try at once, the second finds nothing to do."""
    connection.execute("BEGIN IMMEDIATE")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    for step in format.steps[version:]:
        for statement in step:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {format.version}")
    connection.execute("COMMIT")
