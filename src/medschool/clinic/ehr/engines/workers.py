"""Queries run in processes of their own, which are ended at a limit or by Ctrl-C.

In this process no limit would hold: the engines can't be interrupted inside a function, and
DuckDB's memory limit doesn't count a value such as `repeat('x', 4000000000)`.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import Pipe
from time import monotonic
from typing import Any

import psutil

from medschool.clinic.ehr.engines.catalogue import Catalogue
from medschool.clinic.ehr.engines.failures import too_hungry, too_slow
from medschool.clinic.ehr.engines.places import Place
from medschool.clinic.ehr.records import (
    InvalidQueryError,
    Limits,
    QueryError,
    Rows,
    UnreachableError,
)
from medschool.errors import InputError, RefusedError

MOST_AT_ONCE = 4
_SECONDS_TO_OPEN = 120
_SECONDS_BETWEEN_LOOKS = 0.02
_ERRORS = {
    e.__name__: e
    for e in (InputError, RefusedError, QueryError, InvalidQueryError, UnreachableError)
}


class _Worker:
    def __init__(self, memory: int) -> None:
        self._memory = memory
        self.folder = tempfile.TemporaryDirectory(prefix="medschool-ehr-")
        """For rows that an engine spills to disk. Only its owner can read it."""
        self._pipe, theirs = Pipe()
        command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(os.getpid()), self.folder.name],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,
            )
        self._watched = psutil.Process(self._process.pid)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        try:
            self._pipe.send_bytes(json.dumps(request).encode())
            self._wait(seconds)
            reply: dict[str, Any] = json.loads(self._pipe.recv_bytes())
        except BaseException as error:
            self.close()
            if isinstance(error, EOFError | OSError | psutil.Error):
                raise QueryError("The database's engine ended during the query.") from error
            raise
        if "error" in reply:
            raise _ERRORS[reply["error"]](*reply["texts"])
        return reply

    def _wait(self, seconds: float) -> None:
        end = monotonic() + seconds
        while not self._pipe.poll(min(seconds, _SECONDS_BETWEEN_LOOKS)):
            if monotonic() >= end:
                raise too_slow(seconds)
            if self._watched.memory_info().rss > self._memory:
                raise too_hungry()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._pipe.close()
        self.folder.cleanup()


class Workers:
    """One starts when a query finds none free. They don't parse: see `Guard`."""

    def __init__(self, place: Place, memory: int) -> None:
        self._place, self._memory = place, memory
        self._turns = threading.Semaphore(MOST_AT_ONCE)
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._closed = False

    def catalogue(self) -> Catalogue:
        with self._lent() as worker:
            return Catalogue(**worker.ask({}, _SECONDS_TO_OPEN))

    def read(self, sql: str, limits: Limits) -> Rows:
        request = {"sql": sql, "rows": limits.rows, "seconds": limits.seconds}
        try:
            with self._lent() as worker:
                return Rows(**worker.ask(request, limits.seconds), sql=sql)
        except InputError as error:  # it opened before, so the input was right
            raise UnreachableError(str(error), "The database can't be reached.") from error

    def close(self) -> None:
        """A query that is running fails."""
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()
            for worker in self._busy:
                worker.kill()

    @contextmanager
    def _lent(self) -> Iterator[_Worker]:
        with self._turns:
            worker, is_new = self._take()
            connected = not is_new
            try:
                if is_new:
                    own = {"memory": str(self._memory), "folder": worker.folder.name}
                    worker.ask(self._place.settings | own, _SECONDS_TO_OPEN)
                    connected = True
                yield worker
            finally:
                with self._lock:
                    self._busy.remove(worker)
                    if connected and worker.alive:
                        self._idle.append(worker)
                    else:
                        worker.close()

    def _take(self) -> tuple[_Worker, bool]:
        with self._lock:
            if self._closed:
                raise QueryError("The database has been closed.")
            while self._idle and not self._idle[-1].alive:
                self._idle.pop().close()
            is_new = not self._idle
            worker = _Worker(self._memory) if is_new else self._idle.pop()
            self._busy.add(worker)
            return worker, is_new
