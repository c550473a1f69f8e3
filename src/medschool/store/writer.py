"""Changes to a database from many callers, each on disk before it is confirmed."""

import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from sqlite3 import Connection
from typing import Any, Self, TypeVar

from medschool.store.database import Database, StoreError, connect, explained

Result = TypeVar("Result")
_Job = tuple[Callable[[Connection], Any], Future[Any]]


class Writer:
    """One thread makes all changes. Those that wait together share one flush to disk.

    Use it with `with`. Meanwhile the file has a write-ahead log beside it, so that readers and the
    writer never wait for each other. Afterwards it is one file again, which can be copied alone.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: SimpleQueue[_Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._open, self._gate = False, threading.Lock()

    def __enter__(self) -> Self:
        with explained(self._database.path):
            self._connection = connect(self._database.path)
            self._connection.execute("PRAGMA journal_mode = WAL")
        self._open = True
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._gate:
            self._open = False
            self._waiting.put(None)
        self._thread.join()
        self._database.close()
        with suppress(sqlite3.Error):  # another process still reads it, and will fold the log in
            self._connection.execute("PRAGMA busy_timeout = 0")
            self._connection.execute("PRAGMA journal_mode = DELETE")
        self._connection.close()

    def submit(self, change: Callable[[Connection], Result]) -> Future[Result]:
        """The future has a result once the change is on disk. If it fails, nothing was changed."""
        future: Future[Result] = Future()
        with self._gate:
            if not self._open:
                raise StoreError(f"{self._database.path} is closed.")
            self._waiting.put((change, future))
        return future

    def _work(self) -> None:
        while True:
            waiting = [self._waiting.get()]
            waiting += [self._waiting.get() for _ in range(self._waiting.qsize())]
            if jobs := [job for job in waiting if job and job[1].set_running_or_notify_cancel()]:
                self._commit(jobs)
            if waiting[-1] is None:
                return

    def _commit(self, jobs: list[_Job]) -> None:
        try:
            with explained(self._database.path):
                self._connection.execute("BEGIN IMMEDIATE")
                outcomes = [self._attempt(change) for change, _ in jobs]
                self._connection.execute("COMMIT")
        except Exception as error:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            outcomes = [(None, error)] * len(jobs)
        for (_, future), (result, failure) in zip(jobs, outcomes, strict=True):
            if failure is None:
                future.set_result(result)
            else:
                future.set_exception(failure)

    def _attempt(self, change: Callable[[Connection], Any]) -> tuple[Any, Exception | None]:
        """One caller's mistake undoes that change alone. A failing disk undoes them all."""
        self._connection.execute("SAVEPOINT change")
        try:
            result, failure = change(self._connection), None
        except sqlite3.OperationalError:
            raise
        except Exception as error:
            self._connection.execute("ROLLBACK TO change")
            result, failure = None, error
        self._connection.execute("RELEASE change")
        return result, failure
