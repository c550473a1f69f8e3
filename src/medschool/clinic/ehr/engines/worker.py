"""The process that holds a connection. It speaks JSON on its standard input and output."""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, Protocol

from medschool.clinic.ehr.engines.catalogue import Catalogue
from medschool.clinic.ehr.engines.failures import failed, too_hungry
from medschool.clinic.ehr.engines.places import head_of
from medschool.clinic.ehr.engines.results import Collector
from medschool.clinic.ehr.records import Dialect
from medschool.errors import InputError, MedschoolError


class Session(Protocol):
    """An engine's own defences are all here, and hold without the parser."""

    def catalogue(self) -> Catalogue: ...

    def read(self, sql: str, seconds: float, into: Collector) -> None: ...


def serve() -> None:
    requests, replies = Connection(os.dup(0)), Connection(os.dup(1))
    os.dup2(2, 1)  # whatever a library prints must not enter a reply
    # No daemon, so it also tidies up when the parent's end shows first as a closed pipe.
    threading.Thread(target=_end_with, args=[int(sys.argv[1]), sys.argv[2]]).start()

    def reply(value: object) -> None:
        replies.send_bytes(json.dumps(value).encode())

    session: Session | None = None
    while True:
        request = json.loads(requests.recv_bytes())
        with _errors_sent(reply):
            if session is None:
                engine = import_module(f"{__package__}.on_{_dialect(request.get('path'))}")
                session = engine.Session(request)
                reply({})
            elif "sql" in request:
                found = Collector(request["rows"])
                session.read(request["sql"], request["seconds"], found)
                reply({"columns": found.columns, "rows": found.rows, "cut": found.cut})
                del found
            else:
                reply(vars(session.catalogue()))


def _dialect(path: str | None) -> Dialect:
    if path is None:
        return "postgres"
    head = head_of(path)
    if head.startswith(b"SQLite format 3\0"):
        return "sqlite"
    if head[8:12] == b"DUCK":
        return "duckdb"
    raise InputError(
        f"{path} is neither a SQLite nor a DuckDB database. `medschool ehr load` makes one of "
        "CSV, Parquet or FHIR files."
    )


@contextmanager
def _errors_sent(reply: Callable[[Any], None]) -> Iterator[None]:
    try:
        yield
        return
    except MedschoolError as known:
        error = known
    except MemoryError:
        error = too_hungry()
    except Exception as other:
        error = failed(f"{type(other).__name__}: {other}")
    texts = [str(error), *([error.for_model] if hasattr(error, "for_model") else [])]
    reply({"error": type(error).__name__, "texts": texts})


def _end_with(parent: int, folder: str) -> None:
    """Neither an endless query nor the rows that it spilt may outlive a parent that was killed."""
    while os.getppid() == parent:
        time.sleep(0.5)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    serve()
