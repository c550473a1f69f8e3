"""A `Database`: the parser's check, the present written in, the engine, and the log."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from time import perf_counter
from typing import Literal

from medschool.clinic.ehr.engines.guard import Guard
from medschool.clinic.ehr.engines.places import Place, locate
from medschool.clinic.ehr.engines.present import local, with_present
from medschool.clinic.ehr.engines.workers import Workers
from medschool.clinic.ehr.records import Database, Limits, Rows
from medschool.errors import RefusedError

MEMORY_GB = 4.0

Outcome = Literal["ran", "cut", "refused", "failed", "stopped"]


@dataclass(frozen=True)
class QueryRecord:
    """It holds no row and no engine's message."""

    sql: str
    """As it was sent, or as it was given if it was refused."""
    outcome: Outcome
    rows: int | None
    seconds: float


Log = Callable[[QueryRecord], None]


@contextmanager
def open_database(
    where: str | os.PathLike[str],
    *,
    now: datetime | None = None,
    log: Log | None = None,
    memory: float = MEMORY_GB,
) -> Iterator[Database]:
    """A SQLite or DuckDB file, or a postgresql:// URL. Raises `InputError` if it won't open.

    `log` is called on the querying thread, before any row is given out. `memory` is in GB.
    """
    place = locate(where)
    with closing(Workers(place, int(memory * 1e9))) as workers:
        yield _Opened(place, workers, now and local(now), log)


class _Opened:
    def __init__(
        self, place: Place, workers: Workers, now: datetime | None, log: Log | None
    ) -> None:
        self._workers, self._now, self._log = workers, now, log
        catalogue = workers.catalogue()
        self.dialect, self.identity = catalogue.dialect, place.identity
        self.schema = catalogue.schema()
        self._check = lru_cache(1024)(Guard(catalogue).check)

    def pinned(self, sql: str) -> str:
        return with_present(sql, self.dialect, self.schema, self._now or datetime.now())

    def run(self, sql: str, limits: Limits | None = None) -> Rows:
        outcome: Outcome = "failed"
        count, began = None, perf_counter()
        try:
            self._check(sql)
            sql = self.pinned(sql)
            found = self._workers.read(sql, limits or Limits())
            outcome, count = "cut" if found.cut else "ran", len(found.rows)
            return found
        except RefusedError:
            outcome = "refused"
            raise
        except KeyboardInterrupt:
            outcome = "stopped"
            raise
        finally:
            if self._log:
                storable = sql.encode(errors="replace").decode()
                self._log(QueryRecord(storable, outcome, count, perf_counter() - began))
