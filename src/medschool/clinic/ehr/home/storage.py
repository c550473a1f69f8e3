"""The home's one file, which several commands may have open at once."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from medschool.errors import InputError, MedschoolError
from medschool.runs.folder import refuse_a_file
from medschool.store import people
from medschool.store.database import Database, Format, create_database
from medschool.store.writer import Writer

FILE = "home.sqlite"
FORMAT = Format(
    "ehr",
    (
        (
            # An id is never given twice, so an old one can't forget another question.
            """CREATE TABLE cases (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                key TEXT NOT NULL UNIQUE,
                question TEXT NOT NULL,
                sql TEXT,
                who TEXT NOT NULL,
                at TEXT NOT NULL
            )""",
            """CREATE TABLE log (
                id INTEGER PRIMARY KEY,
                at TEXT NOT NULL,
                who TEXT NOT NULL,
                database TEXT NOT NULL,
                action TEXT NOT NULL,
                question TEXT,
                sql TEXT,
                outcome TEXT NOT NULL,
                rows INTEGER
            )""",
            people.TABLE,
        ),
    ),
)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def storable(text: str) -> str:
    """Bytes that weren't UTF-8 arrive as lone surrogates, which SQLite refuses."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def open_file(folder: Path, *, create: bool) -> Iterator[tuple[Database, Writer]]:
    refuse_a_file(folder, "--home")
    path = folder / FILE
    # Making the file, and changing its journal's mode, don't wait for another process.
    lock = FileLock(folder / ".opening", mode=0o600, thread_local=False)
    turn = lock if create or os.access(folder, os.W_OK) else nullcontext()  # an archived home
    with ExitStack() as held:
        try:
            if not (create or path.exists()):
                raise InputError(
                    f"Nothing has been asked of this database: there is no {path}. "
                    "If its home is elsewhere, give --home."
                )
            # `parents=True` would let others list the names of the databases.
            for part in (*reversed(folder.parents), folder):
                if not part.is_dir():
                    part.mkdir(mode=0o700, exist_ok=True)
            with turn:
                if not path.exists():
                    create_database(path, FORMAT, lambda _: None)
                file = held.enter_context(Database(path, FORMAT))
                writer = held.enter_context(Writer(file))
        except OSError as error:
            raise MedschoolError(
                f"Every query is logged, but {folder} can't be written: "
                f"{error.strerror or error}. Give a folder that you may write to, as --home "
                "or in MEDSCHOOL_HOME."
            ) from error
        try:
            yield file, writer
        finally:
            with turn:
                held.close()
